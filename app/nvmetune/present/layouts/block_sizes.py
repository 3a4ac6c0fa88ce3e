"""The smallest block that reaches full speed, at each depth."""

from collections.abc import Sequence

from msgspec.structs import replace

from nvmetune.present.charts import rates
from nvmetune.present.charts.model import Chart
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, number_cell
from nvmetune.results import caveats
from nvmetune.results.curves import KNEE_SHARE
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import sound
from nvmetune.units import format_latency, format_number, format_size

#: The points of one depth, from the smallest block up.
_Curve = Sequence[Point]


def verdict_sentences(points: Sequence[Point]) -> str:
    """Of the deepest queue and the shallowest. Empty where no point is sound."""
    curves = _curves(sound(points))
    return " ".join(dict.fromkeys(map(_sentence, [*curves[-1:], *curves[:1]])))


def _curves(points: Sequence[Point]) -> list[_Curve]:
    by_size = sorted(points, key=lambda point: point.block_size)
    depths = sorted({point.depth for point in points})
    return [[point for point in by_size if point.depth == depth] for depth in depths]


def _at_full_speed(curve: _Curve) -> Point | None:
    """A curve that still rises at its end has none, and nor has one at an offered rate."""
    if curve[0].offered_iops:
        return None
    top_mb_s = max(point.mb_s for point in curve)
    return next((point for point in curve[:-1] if point.mb_s >= KNEE_SHARE * top_mb_s), None)


def _sentence(curve: _Curve) -> str:
    largest = curve[-1]
    depth = f"With {largest.depth} requests in flight" if largest.depth > 1 else "One at a time"
    if largest.offered_iops:
        return f"{depth}, {_at_an_offered_rate(curve)}"
    if len(curve) == 1:
        return f"{depth}, blocks of {_size(largest)} reach {_speed_and_time(largest)}."
    if enough := _at_full_speed(curve):
        return (
            f"{depth}, {_size(enough)} is the smallest block that reaches full speed: "
            f"{_speed_and_time(enough)}. At {_size(largest)} it is {_speed_and_time(largest)}."
        )
    return f"{depth}, the speed is still rising at {_size(largest)}: {_speed_and_time(largest)}."


def _at_an_offered_rate(curve: _Curve) -> str:
    offered = f"{curve[0].offered_iops:,} requests a second"
    met = [point for point in curve if point.met_its_offered_rate]
    if not met:
        return f"it served the offered {offered} at no size."
    times = dict.fromkeys(f"{_time(point)} at {_size(point)}" for point in (met[0], met[-1]))
    words = f"each of {offered} takes {', and '.join(times)}."
    if behind := [point for point in curve if not point.met_its_offered_rate]:
        words += f" The rate was not met at {_size(behind[0])}."
    return words


def _size(point: Point) -> str:
    return format_size(point.block_size, binary=True)


def _time(point: Point) -> str:
    return format_latency(_whole_us(point))


def _whole_us(point: Point) -> float:
    """With the flush, where each write waits for one."""
    flush_us = point.sync.mean_us if point.sync else None
    return point.mean_us + (flush_us or 0)


def _speed_and_time(point: Point) -> str:
    how = " in a burst" if point.has(caveats.BURST) else ""
    return f"{format_number(point.mb_s)} MB/s{how}, and {_time(point)} a request"


def _figures(_: Result, points: list[Point]) -> list[Figure]:
    figures = []
    if enough := _at_full_speed(_curves(points)[-1]):
        figures.append(Figure(_size(enough), f"is enough for full speed ({enough.series})"))
    fastest = max(points, key=lambda point: point.mb_s)
    busiest = max(points, key=lambda point: point.iops)
    quickest = min(points, key=_whole_us)
    return [
        *figures,
        Figure(f"{format_number(fastest.mb_s)} MB/s", _how(fastest)),
        Figure(format_number(busiest.iops), f"IOPS {_how(busiest)}"),
        Figure(_time(quickest), f"mean latency ({quickest.label})"),
    ]


def _how(point: Point) -> str:
    if point.met_its_offered_rate:
        return f"at the offered rate ({point.label})"
    return f"{'in a burst' if point.has(caveats.BURST) else 'at best'} ({point.label})"


def _tables(result: Result) -> list[Table]:
    """With many depths it would be too wide, and the usual table has them all."""
    curves = _curves(sound(result.points))
    if len(curves) > 2:
        curves = [curves[0], curves[-1]]
    header = ["Block"]
    for curve in curves:
        header += [f"{curve[0].series}: {figure}" for figure in ("MB/s", "IOPS", "µs")]
    rows = []
    for size in sorted({point.block_size for curve in curves for point in curve}):
        row: Row = [Cell(format_size(size, binary=True), size)]
        for curve in curves:
            row += _cells(next((point for point in curve if point.block_size == size), None))
        rows.append(row)
    return [Table("By block size", header, rows, "Times are means.")]


def _cells(point: Point | None) -> Row:
    if point is None:
        return [NOTHING] * 3
    return [number_cell(point.mb_s), number_cell(point.iops), number_cell(_whole_us(point))]


def _charts(points: Sequence[Point]) -> list[Chart]:
    enough = [_at_full_speed(curve) for curve in _curves(points)]
    marked = [replace(point, knee=point in enough) for point in points]
    return [
        rates.speed_by_block_size(marked),
        rates.latency_by_block_size(points),
        rates.iops_by_block_size(points),
    ]


PRESENTATION = Presentation(
    answer=lambda _, points: verdict_sentences(points),
    figures=_figures,
    tables=_tables,
    charts=_charts,
)
