"""How latency is spread: its histogram, its tail, and its course over time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from nvmetune.present.charts.axes import (
    ChartAxis,
    Notation,
    Scale,
    latency_axis,
    time_axis,
)
from nvmetune.present.charts.model import LIGHT_COLOURS, Chart, Series
from nvmetune.results.histogram import (
    FEWEST_BEYOND,
    SLICE_BUCKETS_PER_DOUBLING,
    SOLID_BEYOND,
    Histogram,
    coarse,
)
from nvmetune.results.keys import Facet, label_of, without
from nvmetune.results.model import SYNC, Point, Slice

_BUCKETS_PER_DOUBLING = 6
_NINES_STEP = 0.02
#: Beyond this a percentile is too close to 100 for floating point to zoom into.
_MOST_NINES = 9
_MOST_COLUMNS = 160


class _Spread(NamedTuple):
    name: str
    colour: int
    #: A histogram's items, which can be a cache's key.
    latencies: tuple[tuple[int, int], ...]
    #: What the arms of one comparison have in common.
    group: str


class _TailPoint(NamedTuple):
    percentile: float
    latency_us: float
    samples_beyond: int


def _percentile_in_full(percentile: float) -> str:
    decimals = max(0, math.ceil(Scale.NINES.apply(percentile) - 1e-6) - 1)
    return f"p{percentile:.{decimals}f}"


def _share_in_full(percent: float) -> str:
    return f"{Decimal(f'{percent:.3g}'):f}%"


_SHARE = Notation(_share_in_full, _share_in_full)
_PERCENTILE = Notation(_percentile_in_full, "{:.13g}".format)


def spread_charts(points: Sequence[Point], most: int) -> tuple[Chart, Chart]:
    """The histogram and the percentile curve, of at most so many points."""
    every = _spreads(points, most)
    chosen = _an_even_choice(every, most)
    which = f" ({len(chosen)} of {len(every)})" if len(chosen) < len(every) else ""
    return _charts_of(tuple(chosen), which)


@lru_cache(maxsize=1)
def _charts_of(spreads: tuple[_Spread, ...], which: str) -> tuple[Chart, Chart]:
    """Cached, since a running study asks five times a second, and they change once a point."""

    def titled(chart: Chart) -> Chart:
        return replace(chart, title=chart.title + which, is_of_chosen_points=True)

    return titled(_histogram(spreads)), titled(_percentile_curve(spreads))


def _histogram(spreads: Sequence[_Spread]) -> Chart:
    series = []
    for name, colour, latencies, _ in spreads:
        counts = coarse(dict(latencies), _BUCKETS_PER_DOUBLING)
        samples = sum(counts.values())
        buckets = range(min(counts) - 1, max(counts) + 2)
        middles_us = [2 ** ((bucket + 0.5) / _BUCKETS_PER_DOUBLING) / 1e3 for bucket in buckets]
        shares = [100 * counts[bucket] / samples for bucket in buckets]
        series.append(Series(name=name, xs=middles_us, ys=shares, colour=colour))
    return Chart(
        title="Latency histogram",
        x=latency_axis("Latency", (x for each in series for x in each.xs)),
        y=_share_axis([share for each in series for share in each.ys if share]),
        series=series,
    )


def _share_axis(shares: Sequence[float]) -> ChartAxis:
    """By powers of ten, or the tail would lie on the floor. An empty bucket lies below it."""
    lowest = 10.0 ** math.floor(math.log10(min(shares, default=1) / 2))
    return ChartAxis("Share of requests", lowest, 120, _SHARE, Scale.LOG, has_values=bool(shares))


def _percentile_curve(spreads: Sequence[_Spread]) -> Chart:
    series = []
    for name, colour, latencies, _ in spreads:
        curve = list(_tail(dict(latencies)))
        solid = [each for each in curve if each.samples_beyond >= SOLID_BEYOND]
        thin = solid[-1:] + [each for each in curve if each.samples_beyond < SOLID_BEYOND]
        if solid:
            series.append(_tail_series(name, solid, colour, dashed=False))
        if thin:
            series.append(_tail_series("" if solid else name, thin, colour, dashed=True))
    farthest = max((each.xs[-1] for each in series), default=0)
    nines = max(2, math.ceil(Scale.NINES.apply(farthest) - 1e-6))
    highest = Scale.NINES.invert(nines + 0.2)
    return Chart(
        title="Latency percentiles",
        x=ChartAxis("Percentile (dashed: few samples)", 0, highest, _PERCENTILE, Scale.NINES),
        y=latency_axis("Latency", (y for each in series for y in each.ys)),
        series=series,
    )


def _tail_series(name: str, curve: Sequence[_TailPoint], colour: int, dashed: bool) -> Series:
    return Series(
        name=name,
        xs=[each.percentile for each in curve],
        ys=[each.latency_us for each in curve],
        colour=colour,
        dashed=dashed,
    )


def heat_map(slices: Sequence[Slice]) -> Chart | None:
    slices = [piece for piece in slices if any(piece.buckets.values())]
    if not slices:
        return None
    times = time_axis(max(piece.at_s for piece in slices))
    lowest = min(min(piece.buckets) for piece in slices)
    highest = max(max(piece.buckets) for piece in slices)
    rows = range(lowest, highest + 1)
    columns: list[Counter[int]] = [Counter() for _ in range(_MOST_COLUMNS)]
    column_s = times.high / _MOST_COLUMNS
    for piece in slices:
        first = max(0, round((piece.at_s - piece.seconds) / column_s))
        for column in columns[first : max(first + 1, round(piece.at_s / column_s))]:
            column.update(piece.buckets)
    low, high = (2 ** (edge / SLICE_BUCKETS_PER_DOUBLING) / 1e3 for edge in (rows.start, rows.stop))
    return Chart(
        title="Latency over time (stronger colour: more requests)",
        x=times,
        y=latency_axis("Latency", [low, high]).between(low, high),
        heat=[[column[row] / (column.total() or 1) for row in rows] for column in columns],
    )


def _spreads(points: Sequence[Point], most: int) -> list[_Spread]:
    found: list[_Spread] = []
    is_crowded = sum(len(point.directions) for point in points) > most
    for point in points:
        # It is the flush that a writer waits for.
        directions = {SYNC: point.sync} if point.sync and is_crowded else point.directions
        for direction, stats in directions.items():
            if any(stats.histogram_ns.values()):
                name = point.label if len(point.directions) == 1 else f"{point.label} {direction}"
                group = name
                if Facet.ARM in point.key:
                    group = f"{label_of(without(point.key, Facet.ARM))} {direction}"
                found.append(_Spread(name, len(found), tuple(stats.histogram_ns.items()), group))
    return found


def _an_even_choice(found: list[_Spread], most: int) -> list[_Spread]:
    """The first, the last, and some between them. An arm is never drawn without its others."""
    if len(found) <= most:
        return found
    sizes = Counter(spread.group for spread in found)
    groups = list(sizes)
    room = max(1, most // max(sizes.values()))
    kept = {groups[round(number * (len(groups) - 1) / max(1, room - 1))] for number in range(room)}
    chosen = [spread for spread in found if spread.group in kept][:most]
    if len(found) <= len(LIGHT_COLOURS):  # Each keeps its colour while a study adds more.
        return chosen
    return [spread._replace(colour=colour) for colour, spread in enumerate(chosen)]


def _tail(latencies: Histogram) -> Iterator[_TailPoint]:
    """As far as a percentile may be shown."""
    samples = sum(latencies.values())
    if samples < FEWEST_BEYOND:
        return
    beyond = samples
    previous = -1.0
    for latency_ns in sorted(latencies):
        beyond -= latencies[latency_ns]
        nines = min(math.log10(samples / max(beyond, FEWEST_BEYOND)), _MOST_NINES)
        if nines - previous >= _NINES_STEP or beyond <= FEWEST_BEYOND:
            previous = nines
            yield _TailPoint(Scale.NINES.invert(nines), max(latency_ns, 1) / 1e3, beyond)
        if beyond <= FEWEST_BEYOND:
            return
