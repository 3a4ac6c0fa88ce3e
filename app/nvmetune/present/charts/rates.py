"""Rates against time, against a study's own axis and against latency."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from nvmetune.present.charts.axes import (
    LATENCY,
    ChartAxis,
    Notation,
    block_size_axis,
    counting_axis,
    doubling_axis,
    latency_axis,
    linear_axis,
    named_notation,
    names_axis,
    short_number,
    time_axis,
)
from nvmetune.present.charts.commits import commits_chart
from nvmetune.present.charts.model import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Chart,
    Mark,
    Series,
    Style,
)
from nvmetune.present.charts.offered import p99_against_offer
from nvmetune.results.commits import commits_of
from nvmetune.results.keys import Axis
from nvmetune.results.model import SYNC, Drop, Point, Slice

#: Axes that go up by ones. The others double.
_COUNTED_AXES = (Axis.DRIVES, Axis.CORES, Axis.CONNECTIONS, Axis.WORKERS)
_LONGEST_PAUSE_S = 3
_MOST_RINGS = 40
_MOST_SIDES = 4
#: A limit further above the peak than this would flatten the curve, so the title gives it.
_FARTHEST_LIMIT = 3
CELSIUS = Notation("{:.0f} °C".format)
_ROUND = Notation("round {:g}".format, whole=True)


class Rate(NamedTuple):
    """What a chart counts for each second."""

    title: str
    unit: Notation

    def axis(self, values: Iterable[float]) -> ChartAxis:
        return linear_axis(self.title, values, self.unit)


IOPS = Rate("IOPS", named_notation("IOPS"))
#: For paging, half of whose accesses are no I/O at all.
ACCESSES = Rate("Accesses/s", named_notation("accesses/s"))
SPEED = Rate("MB/s", named_notation("MB/s"))


def over_time(
    timelines: Sequence[tuple[str, Sequence[Slice]]], rate: Rate = IOPS, planned_s: float = 0
) -> Chart:
    every = [piece for _, slices in timelines for piece in slices]
    series = [
        Series(
            name=name if number == 0 else "",
            xs=[piece.at_s for piece in stretch],
            ys=[piece.iops for piece in stretch],
            colour=colour,
        )
        for colour, (name, slices) in enumerate(timelines)
        for number, stretch in enumerate(stretches(slices))
    ]
    return Chart(
        title=f"{rate.title} over time",
        x=time_axis(max([planned_s, *(piece.at_s for piece in every)])),
        y=rate.axis(piece.iops for piece in every),
        series=series,
    )


def stretches(slices: Sequence[Slice]) -> list[Sequence[Slice]]:
    """No line is drawn across a long pause, in which nothing was measured."""
    if not slices:
        return []
    longest_s = max(_LONGEST_PAUSE_S, slices[-1].at_s / 30)
    pauses = (later.at_s - later.seconds - earlier.at_s for earlier, later in pairwise(slices))
    breaks = [place for place, pause_s in enumerate(pauses, 1) if pause_s > longest_s]
    return [slices[start:end] for start, end in pairwise([0, *breaks, len(slices)])]


def writing_over_time(slices: Sequence[Slice], block_bytes: int, drop: Drop | None) -> Chart:
    def speed_series(name: str, some: Sequence[Slice], colour: int, style: Style) -> Series:
        return Series(
            name=name,
            xs=[piece.at_s for piece in some],
            ys=[piece.iops * block_bytes / 1e6 for piece in some],
            colour=colour,
            style=style,
        )

    speeds = speed_series("MB/s", slices, BLUE, Style.LINE)
    series = [speeds]
    if hot := [piece for piece in slices if piece.hot]:
        ringed = hot[:: math.ceil(len(hot) / _MOST_RINGS)]
        series.append(speed_series("At its temperature limit", ringed, RED, Style.RINGS))
    degrees = {piece.at_s: piece.celsius for piece in slices if piece.celsius is not None}
    right = None
    if degrees:
        right = linear_axis("°C (dashed)", degrees.values(), CELSIUS)
        series.append(
            Series(
                name="°C",
                xs=list(degrees),
                ys=list(degrees.values()),
                colour=ORANGE,
                dashed=True,
                on_right=True,
            )
        )
    return Chart(
        title="Writing over time",
        x=time_axis(max(speeds.xs, default=0)),
        y=SPEED.axis(speeds.ys),
        right=right,
        series=series,
        marks=[Mark(name="Drop", x=drop.at_s, colour=RED)] if drop else [],
    )


def convergence(points: Sequence[Point]) -> Chart:
    series = []
    for colour, point in enumerate(points):
        rates = [sum(stats.iops for stats in run.values()) for run in point.each_run]
        outcome = "steady" if point.steady else "not reached"
        series.append(
            Series(
                name=f"{point.series} {outcome}".strip(),
                xs=range(1, len(rates) + 1),
                ys=rates,
                colour=colour,
                style=Style.MARKERS,
            )
        )
    return Chart(
        title="Towards steady state",
        x=linear_axis("Round", [len(each.xs) for each in series], _ROUND),
        y=IOPS.axis(y for each in series for y in each.ys),
        series=series,
    )


def as_bars(points: Sequence[Point], rate: Rate) -> Chart:
    if points and len(commits := commits_of(points)) == len(points):
        return commits_chart(commits)
    if len({point.block_size for point in points}) > 1:  # Their IOPS have nothing in common.
        return _speeds_as_bars(points)
    return Chart(
        title=rate.title,
        x=rate.axis(point.iops for point in points),
        y=names_axis([point.label for point in points]),
        series=_bars(points, _sides(points) or [""] * len(points), lambda point: point.iops),
    )


def _speeds_as_bars(points: Sequence[Point]) -> Chart:
    directions = [" and ".join(name for name in each.directions if name != SYNC) for each in points]
    return Chart(
        title=SPEED.title,
        x=SPEED.axis(point.mb_s for point in points),
        y=names_axis([point.label for point in points]),
        series=_bars(points, _sides(points) or directions, lambda point: point.mb_s),
    )


def _sides(points: Sequence[Point]) -> list[str] | None:
    """Each point's side of a comparison, where there are a few."""
    sides = [point.series for point in points]
    return sides if all(sides) and 1 < len(set(sides)) <= _MOST_SIDES else None


def _bars(
    points: Sequence[Point], names: Sequence[str], length_of: Callable[[Point], float]
) -> list[Series]:
    """Points of one name have one colour."""
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[name].append(place)
    return [
        Series(
            name=name,
            xs=[length_of(points[place]) for place in own],
            ys=[-place for place in own],
            colour=colour,
            style=Style.BARS,
        )
        for colour, (name, own) in enumerate(places.items())
    ]


def along_axis(
    points: Sequence[Point], axis: Axis, rate: Rate, planned_xs: Sequence[float] = ()
) -> Chart:
    if axis is Axis.BLOCK_SIZE:
        return speed_by_block_size(points)
    if axis is Axis.OFFERED_RATE:
        return p99_against_offer(_curves(points))
    series = _rates_and_latencies(points, rate)
    if knees := [point for point in points if point.knee]:
        rates = [point.iops for point in knees]
        series.append(Series(name="Knee", xs=_xs(knees), ys=rates, colour=GREEN, style=Style.RINGS))

    title = f"{rate.title} and latency against {axis.value.lower()}"
    peak = max((point.iops for point in points), default=0)
    limits = sorted({(p.x or 0, _link_limit(p, points)) for p in points if p.link_limit_iops})
    near = {x: limit for x, limit in limits if limit <= _FARTHEST_LIMIT * peak}
    curves_agree = len(dict(limits)) == len(limits)
    if near and curves_agree:
        series.append(
            Series(
                name="Link limit", xs=list(near), ys=list(near.values()), colour=GREY, dashed=True
            )
        )
    elif limits and axis in _COUNTED_AXES:
        _, last_limit = limits[-1]
        title += f" (link limit: {short_number(float(f'{last_limit:.4g}'))})"

    make_axis = counting_axis if axis in _COUNTED_AXES else doubling_axis
    return Chart(
        title=title,
        x=make_axis(axis.value, [*planned_xs, *_xs(points)]),
        y=rate.axis(y for each in series if not each.on_right for y in each.ys),
        right=_mean_axis("Mean (dashed)", points),
        series=series,
    )


def _rates_and_latencies(points: Sequence[Point], rate: Rate) -> list[Series]:
    """Several curves are told apart by colour. A single one's rate and latency are."""
    curves = _curves(points)
    single = len(curves) == 1
    series = []
    for colour, (name, curve) in enumerate(curves.items()):
        rates = Series(
            name=rate.title if single else name,
            xs=_xs(curve),
            ys=[point.iops for point in curve],
            colour=colour,
            style=Style.MARKERS,
        )
        latencies = Series(
            name="Latency" if single else "",
            xs=_xs(curve),
            ys=[point.mean_us for point in curve],
            colour=ORANGE if single else colour,
            style=Style.MARKERS,
            dashed=True,
            on_right=True,
        )
        series += [rates, latencies]
    flushes = _flush_series(curves, lambda point: point.x or 0)
    return [*series, *(replace(each, on_right=True) for each in flushes)]


def _flush_series(curves: dict[str, list[Point]], x_of: Callable[[Point], float]) -> list[Series]:
    """A flush is no part of a point's own latency, and often takes far longer."""
    single = len(curves) == 1
    series = []
    for place, (name, curve) in enumerate(curves.items()):
        if flushes := _flushes(curve):
            series.append(
                Series(
                    name="Flush" if single else f"{name} flush".strip(),
                    xs=[x_of(point) for point, _ in flushes],
                    ys=[mean_us for _, mean_us in flushes],
                    colour=PURPLE if single else len(curves) + place,
                    style=Style.MARKERS,
                    dashed=True,
                )
            )
    return series


def _flushes(points: Sequence[Point]) -> list[tuple[Point, float]]:
    return [(point, point.sync.mean_us) for point in points if point.sync and point.sync.mean_us]


def speed_by_block_size(points: Sequence[Point]) -> Chart:
    series = _by_block_size(points, lambda point: point.mb_s)
    if knees := [point for point in points if point.knee]:
        speeds = [point.mb_s for point in knees]
        series.append(
            Series(name="Full speed", xs=_xs(knees), ys=speeds, colour=GREEN, style=Style.RINGS)
        )
    return Chart(
        title="MB/s against block size",
        x=block_size_axis(_xs(points)),
        y=SPEED.axis(point.mb_s for point in points),
        series=series,
    )


def latency_by_block_size(points: Sequence[Point]) -> Chart:
    series = _by_block_size(points, lambda point: point.mean_us)
    series += _flush_series(_curves(points), lambda point: point.x or 0)
    return Chart(
        title="Latency against block size",
        x=block_size_axis(_xs(points)),
        y=latency_axis("Mean latency", (y for each in series for y in each.ys)),
        series=series,
    )


def iops_by_block_size(points: Sequence[Point]) -> Chart:
    return Chart(
        title="IOPS against block size",
        x=block_size_axis(_xs(points)),
        y=IOPS.axis(point.iops for point in points),
        series=_by_block_size(points, lambda point: point.iops),
    )


def _by_block_size(points: Sequence[Point], y_of: Callable[[Point], float]) -> list[Series]:
    return [
        Series(
            name=name, xs=_xs(curve), ys=list(map(y_of, curve)), colour=colour, style=Style.MARKERS
        )
        for colour, (name, curve) in enumerate(_curves(points).items())
    ]


def latency_against_rate(points: Sequence[Point], rate: Rate) -> Chart:
    series = [
        Series(
            name=name,
            xs=[point.iops for point in curve],
            ys=[point.mean_us for point in curve],
            colour=colour,
            style=Style.MARKERS,
        )
        for colour, (name, curve) in enumerate(_curves(points).items())
    ]
    series += _flush_series(_curves(points), lambda point: point.iops)
    rates = [point.iops for point in points]
    limits = {_link_limit(point, points) for point in points}
    limit = limits.pop() if len(limits) == 1 else None
    marks = []
    if limit and limit <= _FARTHEST_LIMIT * max(rates):
        marks.append(Mark(name="Link limit", x=limit))
    return Chart(
        title=f"Latency against {rate.title}",
        x=rate.axis([*rates, *(mark.x for mark in marks)]),
        y=_mean_axis("Mean latency", points),
        series=series,
        marks=marks,
    )


def _link_limit(point: Point, points: Sequence[Point]) -> float:
    """0 where it is not known. It is an estimate, which a rate above it corrects."""
    if not point.link_limit_iops:
        return 0
    rates = [other.iops for other in points if other.link_limit_iops == point.link_limit_iops]
    return max(point.link_limit_iops, *rates)


def _xs(points: Sequence[Point]) -> list[float]:
    return [point.x or 0 for point in points]


def _curves(points: Sequence[Point]) -> dict[str, list[Point]]:
    curves = defaultdict(list)
    for point in points:
        curves[point.series].append(point)
    return {name: sorted(curve, key=lambda point: point.x or 0) for name, curve in curves.items()}


def _mean_axis(title: str, points: Sequence[Point]) -> ChartAxis:
    means_us = [point.mean_us for point in points]
    means_us += [mean_us for _, mean_us in _flushes(points)]
    return linear_axis(title, means_us, LATENCY)
