"""Latency, and the rate that was served, against the rate that was offered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from nvmetune.present.charts.axes import ChartAxis, latency_axis, linear_axis, named_notation
from nvmetune.present.charts.model import (
    BLUE,
    CYAN,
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
from nvmetune.results.keys import Axis
from nvmetune.results.load_curve import Outcome, Step, highest_kept, peak_of, steps_of
from nvmetune.results.model import Point

_A_SECOND = named_notation("a second")
_PERCENTILES = {"50": BLUE, "99": ORANGE, "99.9": PURPLE}


def latency_against_offer(points: Sequence[Point]) -> Chart:
    steps = steps_of(points)
    marks = _peak_mark(points)
    x_axis = _offer_axis(steps, marks)
    series = [
        _percentile_series(f"p{name}", steps, name, colour) for name, colour in _PERCENTILES.items()
    ]
    bound = _series("p99 + wait", steps, lambda step: step.bound_us, CYAN)
    series.append(replace(bound, style=Style.LINE, dashed=True))
    if wanted_us := next((step.wanted_us for step in steps if step.wanted_us), None):
        across = [x_axis.low, x_axis.high]
        series.append(
            Series(name="Wanted", xs=across, ys=[wanted_us] * 2, colour=GREEN, dashed=True)
        )
    if kept := highest_kept(steps):
        series.append(_rings("", [kept], lambda step: step.bound_us, GREEN))
    series.append(_not_met(steps, lambda step: step.percentile_us("50")))
    return _latency_chart("Latency against the offered rate", x_axis, series, marks)


def served_against_offer(points: Sequence[Point]) -> Chart:
    steps = steps_of(points)
    offers = [step.offered_iops for step in steps]
    series = [
        Series(name="Offered", xs=offers, ys=offers, colour=GREY, dashed=True),
        _series("Served", steps, lambda step: step.served_iops, BLUE),
        _not_met(steps, lambda step: step.served_iops),
    ]
    return Chart(
        title="Served against offered",
        x=_offer_axis(steps, ()),
        y=linear_axis("Served a second", (y for each in series for y in each.ys), _A_SECOND),
        series=[each for each in series if each.xs],
    )


def p99_against_offer(curves: Mapping[str, Sequence[Point]]) -> Chart:
    """For several results together."""
    steps = {name: steps_of(points) for name, points in curves.items()}
    series = [
        _percentile_series(name, curve, "99", colour)
        for colour, (name, curve) in enumerate(steps.items())
    ]
    every = [step for curve in steps.values() for step in curve]
    series.append(_not_met(every, lambda step: step.percentile_us("99")))
    return _latency_chart("p99 against the offered rate", _offer_axis(every, ()), series, ())


def _latency_chart(
    title: str, x_axis: ChartAxis, series: Sequence[Series], marks: Sequence[Mark]
) -> Chart:
    return Chart(
        title=title,
        x=x_axis,
        y=latency_axis("Latency", (y for each in series for y in each.ys)),
        series=[each for each in series if each.xs],
        marks=marks,
    )


def _peak_mark(points: Sequence[Point]) -> list[Mark]:
    peak = peak_of(points)
    return [Mark(name="Peak", x=peak.iops)] if peak else []


def _offer_axis(steps: Iterable[Step], marks: Iterable[Mark]) -> ChartAxis:
    rates = [*(step.offered_iops for step in steps), *(mark.x for mark in marks)]
    return linear_axis(Axis.OFFERED_RATE.value, rates, _A_SECOND)


def _percentile_series(name: str, steps: Sequence[Step], percentile: str, colour: int) -> Series:
    return _series(name, steps, lambda step: step.percentile_us(percentile), colour)


def _not_met(steps: Sequence[Step], y_of: Callable[[Step], float | None]) -> Series:
    behind = [step for step in steps if step.outcome is Outcome.RATE_NOT_MET]
    return _rings("Not met", behind, y_of, RED)


def _rings(
    name: str, steps: Sequence[Step], y_of: Callable[[Step], float | None], colour: int
) -> Series:
    return replace(_series(name, steps, y_of, colour), style=Style.RINGS)


def _series(
    name: str, steps: Sequence[Step], y_of: Callable[[Step], float | None], colour: int
) -> Series:
    known = [(step.offered_iops, y) for step in steps if (y := y_of(step))]
    return Series(
        name=name,
        xs=[x for x, _ in known],
        ys=[y for _, y in known],
        colour=colour,
        style=Style.MARKERS,
    )
