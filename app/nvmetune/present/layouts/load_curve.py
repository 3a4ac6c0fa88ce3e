"""The highest rate that keeps the wanted p99, and the latencies on the way to the peak."""

from collections.abc import Sequence
from dataclasses import replace

from nvmetune.present.charts.axes import short_latency
from nvmetune.present.charts.model import Chart
from nvmetune.present.charts.offered import (
    latency_against_offer,
    p99_against_offer,
    served_against_offer,
)
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.tables.model import Cell, Row, Table, count_cell, number_cell
from nvmetune.results import caveats
from nvmetune.results.load_curve import Outcome, Step, curves_of, highest_kept, peak_of, steps_of
from nvmetune.results.model import Point, Result
from nvmetune.units import format_latency, format_number, format_size, join_words
from nvmetune_core.fio.workloads import WORKLOADS

_MOST_FIGURES = 4
_OUTCOMES = {
    Outcome.KEPT: "kept",
    Outcome.UNSURE: "unsure",
    Outcome.MISSED: "missed",
    Outcome.RATE_NOT_MET: "rate not met",
    Outcome.TOO_FEW: "too few",
}
_ABOUT_THE_WAIT = (
    "fio does not count the time that a request waits behind slow answers. The last column bounds "
    "p99 with that wait, and decides."
)


def verdict_sentences(points: Sequence[Point]) -> str:
    """Empty where no point is sound."""
    curves = curves_of(points).items()
    return " ".join(f"{name}. {_verdict(own)}" if name else _verdict(own) for name, own in curves)


def _verdict(points: Sequence[Point]) -> str:
    steps = steps_of(points)
    peak = peak_of(points)
    sentences = []
    if kept := highest_kept(steps):
        sentences += [_kept_sentence(kept), _latency_sentence("There", kept)]
        sentences += _about_other_rates(steps, kept)
    elif steps:
        sentences += _without_a_kept_rate(steps)
    if peak:
        how = ", in a burst," if peak.has(caveats.BURST) else ""
        load = f"{format_size(peak.block_size, binary=True)} {WORKLOADS[peak.workload].title}"
        sentences.append(f"Its peak{how} is {format_number(peak.iops)} a second, of {load}.")
    if behind := _with_outcome(steps, Outcome.RATE_NOT_MET):
        sentences.append(
            f"The rate was not met at {behind[0].offered_iops:,} a second, of which it served "
            f"{format_number(behind[0].served_iops)}."
        )
    return " ".join(sentences)


def _wanted(step: Step) -> str:
    return short_latency(step.wanted_us or 0)


def _with_outcome(steps: Sequence[Step], *outcomes: Outcome) -> list[Step]:
    return [step for step in steps if step.outcome in outcomes]


def _kept_sentence(kept: Step) -> str:
    return (
        f"The highest rate that kept p99 within {_wanted(kept)} is {kept.offered_iops:,} requests "
        "a second."
    )


def _latency_sentence(where: str, step: Step) -> str:
    words = f"{where}, p99 was {format_latency(step.percentile_us('99') or 0)}"
    if not step.bound_us:
        return f"{words}, without the wait behind slow answers."
    bound = format_latency(step.bound_us)
    return f"{words}, and at most {bound} with the wait behind slow answers."


def _about_other_rates(steps: Sequence[Step], kept: Step) -> list[str]:
    place = steps.index(kept)
    sentences = []
    if unsure := _with_outcome(steps[place:], Outcome.UNSURE):
        sentences.append(f"Without that wait, it was kept at {unsure[-1].offered_iops:,} too.")
    # A drive that sleeps, or stalls now and then, can be slower at a lighter load.
    if lower := _with_outcome(steps[:place], Outcome.UNSURE, Outcome.MISSED, Outcome.RATE_NOT_MET):
        rates = join_words(f"{step.offered_iops:,}" for step in lower)
        sentences.append(f"Not every lower rate was shown to keep it: not {rates}.")
    return sentences


def _without_a_kept_rate(steps: Sequence[Step]) -> list[str]:
    if judged := _with_outcome(steps, Outcome.UNSURE, Outcome.MISSED):
        best = min(judged, key=lambda step: step.bound_us or step.percentile_us("99") or 0)
        return [
            f"No rate was shown to keep p99 within {_wanted(best)}.",
            _latency_sentence(f"At best, at {best.offered_iops:,} a second", best),
        ]
    if _with_outcome(steps, Outcome.TOO_FEW):
        return ["The runs were too short for a p99, which takes 1,000 requests at each rate."]
    return ["No offered rate was met."]


def _figures(_: Result, points: list[Point]) -> list[Figure]:
    curves = curves_of(points)
    if len(curves) > 1:
        return [
            Figure(f"{kept.offered_iops:,}", f"a second with p99 within {_wanted(kept)} ({name})")
            for name, own in curves.items()
            if (kept := highest_kept(steps_of(own)))
        ][:_MOST_FIGURES]
    figures = []
    if kept := highest_kept(steps_of(points)):
        figures += [
            Figure(f"{kept.offered_iops:,}", f"a second with p99 within {_wanted(kept)}"),
            Figure(format_latency(kept.percentile_us("99") or 0), "p99 at that rate"),
            Figure(format_latency(kept.bound_us or 0), "at most, with the wait"),
        ]
    if peak := peak_of(points):
        how = "in a burst" if peak.has(caveats.BURST) else "at the peak"
        figures.append(Figure(format_number(peak.iops), f"a second {how}"))
    return figures


def _tables(result: Result) -> list[Table]:
    curves = curves_of(result.points).items()
    return [_table(name, steps) for name, own in curves if (steps := steps_of(own))]


def _table(curve: str, steps: Sequence[Step]) -> Table:
    rows: list[Row] = [
        [
            _OUTCOMES[step.outcome],
            count_cell(step.offered_iops),
            number_cell(step.served_iops),
            *(_percentile_cell(step, name) for name in ("50", "99", "99.9")),
            number_cell(step.bound_us),
        ]
        for step in steps
    ]
    header = [f"p99 within {_wanted(steps[0])}", "Offered", "Served", "p50 µs", "p99 µs"]
    header += ["p99.9 µs", "p99 with wait µs"]
    notes = [_ABOUT_THE_WAIT]
    if _with_outcome(steps, Outcome.UNSURE):
        notes.append("Unsure: only that bound is too high.")
    if _with_outcome(steps, Outcome.TOO_FEW):
        notes.append("Too few: a p99 takes 1,000 requests.")
    if any(stats.thin for step in steps for stats in step.point.parts):
        notes.append("* Only 10 to 99 requests lie beyond it.")
    if any(len(step.point.parts) > 1 for step in steps):
        notes.append("Each latency is of reads or of writes, whichever were slower.")
    return Table(_titled(curve, "Latency at each rate"), header, rows, " ".join(notes))


def _percentile_cell(step: Step, name: str) -> Cell:
    cell = number_cell(step.percentile_us(name))
    is_thin = cell.value and any(name in stats.thin for stats in step.point.parts)
    return cell._replace(text=f"{cell.text}*") if is_thin else cell


def _titled(curve: str, title: str) -> str:
    return f"{curve}: {title}" if curve else title


def _charts(points: Sequence[Point]) -> list[Chart]:
    curves = curves_of(points)
    charts = [p99_against_offer(curves)] if len(curves) > 1 else []
    for name, own in curves.items():
        chart = latency_against_offer(own)
        charts.append(replace(chart, title=_titled(name, chart.title)))
    if len(curves) == 1 and steps_of(points):
        charts.append(served_against_offer(points))
    return charts


PRESENTATION = Presentation(
    answer=lambda _, points: verdict_sentences(points),
    figures=_figures,
    tables=_tables,
    charts=_charts,
)
