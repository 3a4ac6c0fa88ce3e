"""Small reads and commits, alone and beside a large buffered writer."""

from collections.abc import Sequence

from nvmetune.present.charts.axes import latency_axis, names_axis
from nvmetune.present.charts.model import BLUE, GREY, RED, Chart, Series, Style
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.standing import standing_points
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, number_cell
from nvmetune.present.verdict_words import how_sure, refusal_sentence
from nvmetune.results import judging
from nvmetune.results.keys import Facet
from nvmetune.results.model import Point, Result, VerdictKind
from nvmetune.results.stalls import (
    Stall,
    is_beside_writer,
    is_probe,
    longest_us,
    stalls_of,
    under_schedulers,
    wait_us,
    writer_mb_s,
)
from nvmetune.units import format_latency, join_words


def slowing_sentences(points: Sequence[Point]) -> str:
    """Empty until a load has been measured on both sides."""
    stalls = stalls_of(points)
    if not stalls:
        return ""
    slowed = ", and ".join(map(_slowing, stalls))
    longest = max(stalls, key=lambda stall: stall.longest_us)
    return (
        f"Beside a large copy, {slowed}. The longest stall was "
        f"{format_latency(longest.longest_us)}, among the {_requests(longest.beside)}."
    )


def ranking_sentence(result: Result) -> str:
    """The schedulers from the quickest to the slowest, and how sure that order is."""
    deciding = [verdict for verdict in result.verdicts if verdict.primary]
    ranked = under_schedulers(standing_points(result))
    if len(ranked) < 2:
        return refusal_sentence(deciding)
    order = join_words(f"{format_latency(wait_us(each))} with {each.series}" for each in ranked)
    with_first = [v for v in deciding if ranked[0].label in (v.before_label, v.after_label)]
    unsure = list(filter(judging.is_unconfirmed, with_first))
    if all(verdict.verdict.is_a_change for verdict in with_first):
        outcome = f"So {ranked[0].series} is the best of them here."
    elif unsure:
        outcome = f"That puts {ranked[0].series} first, {how_sure(unsure)}."
    elif any(verdict.verdict is VerdictKind.NO_DIFFERENCE for verdict in with_first):
        outcome = "The first two lie within 2% of each other."
    else:
        outcome = ""
    sentences = f"Small reads beside a copy take {order}.", outcome, refusal_sentence(deciding)
    return " ".join(filter(None, sentences))


def _requests(point: Point) -> str:
    return "flushes" if point.sync else "small reads"


def _times(stall: Stall) -> str:
    return (
        f"{stall.times_slower:,.0f}" if stall.times_slower >= 9.95 else f"{stall.times_slower:.1f}"
    )


def _slowing(stall: Stall) -> str:
    how = f"{_times(stall)} times as long" if stall.is_slowed else "hardly any longer"
    if stall.times_slower <= 1:
        how = "no longer"
    alone, beside = (format_latency(wait_us(point)) for point in (stall.alone, stall.beside))
    return f"{_requests(stall.beside)} take {how} ({beside} against {alone} alone)"


def _answer(_: Result, points: list[Point]) -> str:
    return slowing_sentences(points) or (
        "No load has figures both alone and beside the copy, so nothing can be compared."
    )


def _figures(_: Result, points: list[Point]) -> list[Figure]:
    figures = []
    for stall in stalls_of(points):
        requests = _requests(stall.beside)
        figures += [
            Figure(f"{_times(stall)}×", f"as long for {requests}, beside a copy"),
            Figure(format_latency(stall.longest_us), f"the longest stall of {requests}"),
        ]
    return figures


def _latency_cell(latency_us: float) -> Cell:
    return Cell(format_latency(latency_us), latency_us)


def _stalls_table(result: Result) -> Table:
    rows: list[Row] = [
        [
            stall.beside.key.get(Facet.LOAD, stall.beside.label),
            _latency_cell(wait_us(stall.alone)),
            _latency_cell(wait_us(stall.beside)),
            Cell(f"{_times(stall)}×", stall.times_slower),
            _latency_cell(longest_us(stall.alone)),
            _latency_cell(stall.longest_us),
            number_cell(stall.writer_mb_s),
        ]
        for stall in stalls_of(result.points)
    ]
    header = [
        "Request",
        "Mean alone",
        "Mean beside",
        "Slower",
        "Longest alone",
        "Longest beside",
        "Copy, MB/s",
    ]
    note = (
        "One request is made at a time, with a millisecond between. A flush's mean includes the "
        "write before it."
    )
    return Table("Alone and beside a copy", header, rows, note)


def _schedulers_table(result: Result) -> Table:
    rows: list[Row] = []
    for point in under_schedulers(standing_points(result)):
        tail_us = point.read.percentiles_us.get("99") if point.read else None
        rows.append(
            [
                point.series,
                _latency_cell(wait_us(point)),
                _latency_cell(tail_us) if tail_us else NOTHING,
                _latency_cell(longest_us(point)),
                number_cell(writer_mb_s(point)),
            ]
        )
    header = ["Scheduler", "Mean", "p99", "Longest", "Copy, MB/s"]
    note = "The quickest comes first. The verdicts say which of the differences are sure."
    return Table("Small reads beside a copy, by scheduler", header, rows, note)


def _row_name(point: Point) -> str:
    name = _requests(point).capitalize()
    if Facet.ARM in point.key:
        return f"{name} beside a copy, {point.series}"
    return f"{name} beside a copy" if is_beside_writer(point) else f"{name} alone"


def _charts(points: Sequence[Point]) -> list[Chart]:
    probes = [point for point in points if is_probe(point) and wait_us(point)]
    if not probes:
        return []
    rows = [-place for place in range(len(probes))]
    means = list(map(wait_us, probes))
    longest = list(map(longest_us, probes))
    series: list[Series] = []
    for row, mean_us, most_us in zip(rows, means, longest, strict=True):
        is_first = not series
        series.append(Series(xs=[mean_us, most_us], ys=[row, row], colour=GREY))
        for name, latency_us, colour in (("mean", mean_us, BLUE), ("longest", most_us, RED)):
            series.append(
                Series(
                    name=name if is_first else "",
                    xs=[latency_us],
                    ys=[row],
                    colour=colour,
                    style=Style.MARKERS,
                )
            )
    chart = Chart(
        title="How long a small request waits",
        x=latency_axis("Latency", [*means, *longest]),
        y=names_axis(list(map(_row_name, probes))),
        series=series,
    )
    return [chart]


PRESENTATION = Presentation(
    answer=_answer,
    figures=_figures,
    tables=lambda result: [_stalls_table(result), _schedulers_table(result)],
    charts=_charts,
)
