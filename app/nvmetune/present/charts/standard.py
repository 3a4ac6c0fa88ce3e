"""Which charts a study gets: four while it runs, and all that apply afterwards."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from nvmetune.present.charts import course, latency, rates
from nvmetune.present.charts.block_sweeps import with_block_sweeps
from nvmetune.present.charts.changes import changes_chart
from nvmetune.present.charts.model import Chart
from nvmetune.present.charts.network import network_charts
from nvmetune.present.charts.rates import ACCESSES, IOPS, SPEED, Rate
from nvmetune.present.layouts import presentation_of
from nvmetune.present.legends import legend_names
from nvmetune.present.standing import standing_points, standing_verdicts
from nvmetune.results import judging
from nvmetune.results.ceilings import LARGE_BLOCK_BYTES
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Point, Result, Slice, Verdict
from nvmetune.results.pairing import pair_points
from nvmetune.results.soundness import sound
from nvmetune.results.tally import in_megabytes

_MOST_LIVE_ROWS = 8
_MOST_ROWS = 40
_DEPTH_AXES = (Axis.DEPTH, Axis.DEPTH_PER_DRIVE)


class _Group(NamedTuple):
    """What the points of one chart share."""

    axis: Axis
    #: The study's own name for the chart, where it has several.
    chart: str


_UNGROUPED = _Group(Axis.NONE, "")


def goes_by_speed(layout: Layout, block_sizes: Iterable[int]) -> bool:
    """In IOPS, large blocks would lie flat on the floor. A user's job can mix its sizes."""
    return layout is not Layout.USERS_OWN and max(block_sizes, default=0) >= LARGE_BLOCK_BYTES


def live_charts(
    points: Sequence[Point],
    timeline: Sequence[Slice],
    verdicts: Sequence[Verdict],
    axis: str,
    most_curves: int,
    planned_s: float = 0,
    planned_xs: Sequence[float] = (),
    in_accesses: bool = False,
    layout: Layout = Layout.PLAIN,
    earlier: Sequence[Point] = (),
    in_speeds: bool = False,
) -> list[Chart]:
    """`earlier` are the points of the study's last run, whose curves stay in the main chart."""
    rate = ACCESSES if in_accesses else IOPS
    points = sound(points)
    groups = _grouped(points, axis)
    newest = next(reversed(groups), _Group(Axis(axis), ""))
    members = groups.get(newest, [])
    if verdicts:
        judged = _worth_drawing(verdicts)
        main = _of_the_last(changes_chart(judged[-_MOST_LIVE_ROWS:]), len(judged))
    elif own := _own_charts(layout, points):
        main = own[0]
    elif newest.axis is Axis.NONE:
        main = _of_the_last(rates.as_bars(members[-_MOST_LIVE_ROWS:], rate), len(members))
    else:
        planned = planned_xs if newest.axis == axis else ()
        if last_run := _grouped(sound(earlier), axis).get(newest):
            members = [*_renamed(last_run, "Last run"), *_renamed(members, "This run")]
        main = rates.along_axis(members, newest.axis, rate, planned)
    over_time = rates.over_time([("", timeline)], SPEED if in_speeds else rate, planned_s)
    return [
        course.with_heat(over_time, timeline),
        main,
        *latency.spread_charts(points, most_curves),
    ]


def _of_the_last(chart: Chart, rows: int) -> Chart:
    if rows <= _MOST_LIVE_ROWS:
        return chart
    return dataclasses.replace(chart, title=f"{chart.title} (last {_MOST_LIVE_ROWS} of {rows})")


def _of_the_first(chart: Chart, rows: int) -> Chart:
    if rows <= _MOST_ROWS:
        return chart
    return dataclasses.replace(chart, title=f"{chart.title} (first {_MOST_ROWS} of {rows})")


def _renamed(points: Sequence[Point], run: str) -> list[Point]:
    return [replace(each, series=f"{run} {each.series}".strip(), knee=False) for each in points]


def result_charts(result: Result, most_curves: int) -> list[Chart]:
    """The one that says most comes first. Void points are in none of them."""
    if only_charts := presentation_of(result.layout).only_charts:
        return only_charts(result)
    points = sound(standing_points(result))
    if not points:
        return []
    verdicts = [each for each in standing_verdicts(result) if not judging.is_refused(each)]
    timeline = _timeline(result)
    rate = _rate_of([result])
    if result.layout is Layout.LONG_WRITE:
        charts = [rates.writing_over_time(timeline, points[0].block_size, result.drop)]
    else:
        usual = with_block_sweeps(_main_charts(points, result.axis, rate), points, result.axis)
        charts = _own_charts(result.layout, points) or usual
        if result.ends:
            charts += network_charts(points, result.axis)
        if verdicts:
            judged = _worth_drawing(verdicts)
            charts.insert(0, _of_the_first(changes_chart(judged[:_MOST_ROWS]), len(judged)))
        if timeline:
            charts += _charts_over_time(result, most_curves)
    charts += [chart for chart in latency.spread_charts(points, most_curves) if chart.series]
    if heat_map := latency.heat_map(timeline):
        charts.append(heat_map)
    return charts


def _charts_over_time(result: Result, most_curves: int) -> list[Chart]:
    rate = _rate_over_time([result])
    timelines = _timelines(result, "", most_curves, rate)
    chart = rates.over_time(timelines, rate)
    if len(timelines) > 1:  # Its points ran at the same time.
        return [chart]
    points = sound(result.points)
    return [course.with_point_marks(chart, points), *filter(None, [course.cpu_and_heat(points)])]


def overlay_charts(results: Sequence[Result], most_curves: int) -> list[Chart]:
    rate = _rate_of(results)
    named = list(zip(results, legend_names(results), strict=True))
    lettered = [_lettered(result, name) for result, name in named]
    if not any(lettered):
        return []
    paired = _paired(lettered)
    # The results' points of one kind stand next to each other, and the rest after them.
    side_by_side = [point for alike in paired for point in alike]
    placed = set(map(id, side_by_side))
    rest = [point for points in lettered for point in points if id(point) not in placed]
    over_time = _rate_over_time(results)
    timelines = [
        timeline
        for result, name in named
        for timeline in _timelines(result, name, max(1, most_curves // len(results)), over_time)
    ]
    # Tails can be told apart only for one point of each: the first that they all have.
    firsts = [points[0] for points in lettered if points]
    one_of_each = next((alike for alike in paired if len(alike) == len(results)), firsts)
    return [
        *_main_charts([*side_by_side, *rest], Axis.NONE, rate),
        rates.over_time(timelines, over_time),
        *latency.spread_charts(one_of_each, max(most_curves, len(one_of_each))),
    ]


def _lettered(result: Result, mark: str) -> list[Point]:
    return [
        replace(
            point,
            label=f"{mark}: {point.label}",
            series=f"{mark} {point.series}".strip(),
            axis=point.axis or result.axis,
            knee=False,
        )
        for point in sound(result.whole_points)
    ]


def _paired(results: Sequence[Sequence[Point]]) -> list[list[Point]]:
    """Each point of the first result, with those that answer to it in the others."""
    first, *others = results
    alike = {id(point): [point] for point in first}
    for points in others:
        for pair in pair_points(first, points):
            alike[id(pair.before)].append(pair.after)
    return list(alike.values())


def _rate_of(results: Sequence[Result]) -> Rate:
    return ACCESSES if all(result.is_of_paging for result in results) else IOPS


def _rate_over_time(results: Sequence[Result]) -> Rate:
    sizes = [point.block_size for result in results for point in sound(result.points)]
    by_speed = all(goes_by_speed(result.layout, sizes) for result in results)
    return SPEED if by_speed else _rate_of(results)


def _own_charts(layout: Layout, points: Sequence[Point]) -> list[Chart]:
    charts = presentation_of(layout).charts
    return charts(points) if charts and points else []


def _main_charts(points: Sequence[Point], axis: str, rate: Rate) -> list[Chart]:
    groups = _grouped(points, axis)
    charts = []
    for group in sorted(groups, key=lambda group: group == _UNGROUPED):
        for chart in _charts_of(group, groups[group], rate):
            title = f"{group.chart}: {chart.title}" if group.chart else chart.title
            charts.append(dataclasses.replace(chart, title=title))
    return charts


def _charts_of(group: _Group, points: Sequence[Point], rate: Rate) -> list[Chart]:
    if group.axis is not Axis.NONE:
        charts = [rates.along_axis(points, group.axis, rate)]
        if group.axis in _DEPTH_AXES and len(points) > 1 and not group.chart:
            charts.append(rates.latency_against_rate(points, rate))
        return charts
    if group.chart:
        timelines = [(point.series, _from_zero(point.timeline)) for point in points]
        return [rates.over_time(timelines, rate)]
    if rounds := [point for point in points if point.steady is not None]:
        return [rates.convergence(rounds)]
    return [_of_the_first(rates.as_bars(points[:_MOST_ROWS], rate), len(points))]


def _from_zero(slices: Sequence[Slice]) -> list[Slice]:
    if not slices:
        return []
    began_s = slices[0].at_s - slices[0].seconds
    return [replace(piece, at_s=piece.at_s - began_s) for piece in slices]


def _worth_drawing(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Each comparison's deciding figure; or, of a lone comparison, all its figures."""
    deciding = [verdict for verdict in verdicts if verdict.primary]
    return deciding if len(deciding) > 1 else list(verdicts)


def _grouped(points: Sequence[Point], axis: str) -> dict[_Group, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        if point.iops:
            groups[_Group(Axis(point.axis or axis), point.chart)].append(point)
    return groups


def _timelines(result: Result, mark: str, most: int, rate: Rate) -> list[tuple[str, list[Slice]]]:
    """The jobs of a job file can run at the same time, so each has a curve of its own."""
    points = [point for point in sound(result.points) if point.timeline]
    if result.layout is not Layout.USERS_OWN or not all(Facet.STEP in p.key for p in points):
        return [(mark, _timeline(result, rate))]
    return [(f"{mark} {point.label}".strip(), point.timeline) for point in points[:most]]


def _timeline(result: Result, rate: Rate = IOPS) -> list[Slice]:
    slices = (
        in_megabytes(piece, point.block_size) if rate is SPEED else piece
        for point in sound(result.points)
        for piece in point.timeline
    )
    return sorted(slices, key=lambda piece: piece.at_s)
