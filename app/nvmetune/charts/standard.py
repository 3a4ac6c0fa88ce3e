"""The four charts of every study, live and afterwards."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nvmetune.charts.model import (
    Axis,
    Chart,
    Series,
    category_axis,
    doubling_axis,
    latency_axis,
    linear_axis,
    short_latency,
)
from nvmetune.results.histogram import FEWEST_BEYOND, SOLID_BEYOND, Histogram
from nvmetune.results.model import Point, Slice

_BUCKETS_PER_DOUBLING = 6
_NINES = ("0", "90", "99", "99.9", "99.99", "99.999", "99.9999", "99.99999")
_NINES_STEP = 0.02


def iops_over_time(slices: Sequence[Slice], planned_s: float = 0) -> Chart:
    times, rates = [piece.at_s for piece in slices], [piece.iops for piece in slices]
    longest_s = max([planned_s, *times])
    unit, size = (
        ("hours", 3600)
        if longest_s > 10800
        else ("minutes", 60)
        if longest_s > 300
        else ("seconds", 1)
    )
    return Chart(
        "IOPS over time",
        linear_axis(unit.capitalize(), [longest_s / size]),
        linear_axis("IOPS", rates),
        [Series("", [at_s / size for at_s in times], rates, 0)],
    )


def along_axis(points: Sequence[Point], axis: str, planned_xs: Sequence[float] = ()) -> Chart:
    """IOPS and mean latency against the study's axis, or as bars where it has none."""
    points = [point for point in points if point.iops]
    if not axis:
        return Chart(
            "IOPS",
            category_axis([point.label for point in points]),
            linear_axis("IOPS", (point.iops for point in points)),
            [Series("", range(len(points)), [point.iops for point in points], 0, "bars")],
        )
    curves = defaultdict(list)
    for point in sorted(points, key=lambda point: point.x or 0):
        curves[point.series].append(point)
    series = []
    for colour, (name, curve) in enumerate(curves.items()):
        xs, single = [point.x or 0 for point in curve], len(curves) == 1
        series += [
            Series(
                "IOPS" if single else name, xs, [point.iops for point in curve], colour, "markers"
            ),
            Series(
                "Mean latency (right)" if single else "",
                xs,
                [point.mean_us for point in curve],
                colour + single,
                "markers",
                dashed=True,
                on_right=True,
            ),
        ]
    return Chart(
        f"IOPS and latency against {axis.lower()}",
        doubling_axis(axis, [*planned_xs, *(point.x or 0 for point in points)]),
        linear_axis("IOPS", (point.iops for point in points)),
        series,
        linear_axis("Mean latency (dashed)", (point.mean_us for point in points), short_latency),
    )


def latency_histogram(points: Sequence[Point], most: int) -> Chart:
    series = []
    for colour, name, latencies in _histograms(points, most):
        buckets: Counter[int] = Counter()
        for latency_ns, hits in latencies.items():
            buckets[math.floor(math.log2(max(latency_ns, 1)) * _BUCKETS_PER_DOUBLING)] += hits
        xs, ys, samples = [], [], sum(buckets.values())
        for bucket in range(min(buckets) - 1, max(buckets) + 2):
            xs.append(2 ** ((bucket + 0.5) / _BUCKETS_PER_DOUBLING) / 1e3)
            ys.append(100 * buckets[bucket] / samples)
        series.append(Series(name, xs, ys, colour))
    return Chart(
        "Latency histogram",
        latency_axis("Latency", (x for each in series for x in each.xs)),
        linear_axis("Share of requests", (max(each.ys) for each in series), "{:g}%".format),
        series,
    )


def percentile_curve(points: Sequence[Point], most: int) -> Chart:
    series = []
    for colour, name, latencies in _histograms(points, most):
        curve = list(_tail(latencies))
        solid = [(x, y) for x, y, beyond in curve if beyond >= SOLID_BEYOND]
        thin = solid[-1:] + [(x, y) for x, y, beyond in curve if beyond < SOLID_BEYOND]
        for part, label, dashed in ((solid, name, False), (thin, "" if solid else name, True)):
            if part:
                series.append(
                    Series(label, [x for x, _ in part], [y for _, y in part], colour, dashed=dashed)
                )
    nines = max(2, math.ceil(max((each.xs[-1] for each in series), default=0)))
    ticks = list(enumerate(_NINES[: nines + 1]))
    return Chart(
        "Latency percentiles",
        Axis("Percentile (dashed: few samples)", 0, nines + 0.2, ticks),
        latency_axis("Latency", (y for each in series for y in each.ys)),
        series,
    )


def standard_charts(
    points: Sequence[Point],
    axis: str,
    most_curves: int,
    timeline: Sequence[Slice] | None = None,
    planned_s: float = 0,
    planned_xs: Sequence[float] = (),
) -> list[Chart]:
    if timeline is None:
        timeline = sorted((s for point in points for s in point.timeline), key=lambda s: s.at_s)
    return [
        iops_over_time(timeline, planned_s),
        along_axis(points, axis, planned_xs),
        latency_histogram(points, most_curves),
        percentile_curve(points, most_curves),
    ]


def _histograms(points: Sequence[Point], most: int) -> list[tuple[int, str, Histogram]]:
    """The first, the last, and an even choice between them."""
    found = [
        (point.label if len(point.parts) == 1 else f"{point.label} {name}", stats.histogram_ns)
        for point in points
        for name, stats in point.directions.items()
        if any(stats.histogram_ns.values())
    ]
    last = len(found) - 1
    chosen = sorted({round(n * last / (most - 1)) for n in range(most)}) if found else []
    return [(index, *found[index]) for index in chosen]


def _tail(latencies: Histogram) -> Iterator[tuple[float, float, int]]:
    """Nines, microseconds and samples beyond, as far as a percentile may be shown."""
    samples = beyond = sum(latencies.values())
    previous = -1.0
    for latency_ns in sorted(latencies):
        if samples < FEWEST_BEYOND:
            return
        beyond -= latencies[latency_ns]
        nines = math.log10(samples / max(beyond, FEWEST_BEYOND))
        if nines - previous >= _NINES_STEP or beyond <= FEWEST_BEYOND:
            previous = nines
            yield nines, max(latency_ns, 1) / 1e3, beyond
        if beyond <= FEWEST_BEYOND:
            return
