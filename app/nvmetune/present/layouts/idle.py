"""The first read after each pause, and the sleep states that it shows."""

from collections.abc import Sequence
from dataclasses import replace

from nvmetune.present.charts.axes import Notation, doubling_axis, latency_axis
from nvmetune.present.charts.model import BLUE, GREY, ORANGE, Chart, Series, Style
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, count_cell
from nvmetune.results import caveats
from nvmetune.results.model import Point, Result
from nvmetune.results.sleep_states import (
    FEWEST_READS,
    LEAST_WAKE_US,
    SleepState,
    is_paused,
    median_us,
    pause_ms,
    pause_words,
    paused_points,
    pauses_dropped,
    pauses_kept,
    sleep_states,
)
from nvmetune.units import count, format_latency, join_words

_MOST_STATES_IN_LARGE_TYPE = 3
_PAUSE = Notation(pause_words, pause_words)


def _answer(result: Result, points: list[Point]) -> str:
    paused = paused_points(points)
    if len(paused) < 2:
        found = "There are too few undisturbed pauses of different lengths to show sleep states."
    elif states := sleep_states(points):
        found = _states_sentence(paused[0], states)
        if paused[0].has(caveats.VIRTUAL_MACHINE):
            found += " In a virtual machine, what wakes may be the host."
    else:
        found = _no_states_sentence(paused)
    return " ".join(filter(None, [found, _unmeasured_sentence(result), _dropped_sentence(result)]))


def _states_sentence(awake: Point, states: Sequence[SleepState]) -> str:
    steps = (
        f"{format_latency(state.read_us)} after {pause_words(state.by_ms)}" for state in states
    )
    return (
        f"The drive shows {count(len(states), 'sleep state')}. A read takes "
        f"{format_latency(median_us(awake))} after a pause of {pause_words(pause_ms(awake))}, but "
        f"{join_words(steps)}."
    )


def _no_states_sentence(paused: Sequence[Point]) -> str:
    shortest, longest = (
        f"{format_latency(median_us(point))} after a pause of {pause_words(pause_ms(point))}"
        for point in (paused[0], paused[-1])
    )
    return f"The drive shows no sleep state. A read takes {shortest}, and {longest}."


def _unmeasured_sentence(result: Result) -> str:
    lacking = [
        pause_words(pause_ms(point))
        for point in _paused(result)
        if pauses_kept(point) < FEWEST_READS and pauses_dropped(point)
    ]
    if not lacking:
        return ""
    return f"The drive seldom rested for {join_words(lacking)}, so a state could hide there."


def _dropped_sentence(result: Result) -> str:
    dropped = sum(map(pauses_dropped, _paused(result)))
    if not dropped:
        return ""
    pauses = dropped + sum(map(pauses_kept, _paused(result)))
    verb = "was" if dropped == 1 else "were"
    return (
        f"{dropped:,} of {count(pauses, 'pause')} {verb} dropped, since something else used the "
        "drive."
    )


def _paused(result: Result) -> list[Point]:
    return sorted(filter(is_paused, result.points), key=pause_ms)


def _figures(_: Result, points: list[Point]) -> list[Figure]:
    def first_read(point: Point) -> Figure:
        pause = pause_words(pause_ms(point))
        return Figure(format_latency(median_us(point)), f"for a read after a pause of {pause}")

    paused = paused_points(points)
    if len(paused) < 2:
        return list(map(first_read, paused))
    states = sleep_states(points)
    if not states:
        return [first_read(paused[0]), first_read(paused[-1])]
    wakes = [
        Figure(format_latency(state.wake_us), f"to wake after {pause_words(state.by_ms)}")
        for state in states[-_MOST_STATES_IN_LARGE_TYPE:]
    ]
    return [first_read(paused[0]), *wakes]


def _latency_cell(latency_us: float) -> Cell:
    return Cell(format_latency(latency_us), latency_us)


def _states_table(result: Result) -> Table:
    rows: list[Row] = [
        [
            f"State {number}",
            f"{pause_words(state.after_ms)} to {pause_words(state.by_ms)}",
            _latency_cell(state.read_us),
            _latency_cell(state.wake_us),
        ]
        for number, state in enumerate(sleep_states(result.points), 1)
    ]
    note = (
        "A state is the drive's own (APST) or its link's (ASPM). To see what turning them off "
        "gains, run prove with --only apst,aspm."
    )
    header = ["Sleep state", "Begins after", "First read", "Time to wake"]
    return Table("Sleep states", header, rows, note, wordy=2)


def _pauses_table(result: Result) -> Table:
    usable = paused_points(result.points)
    rows: list[Row] = []
    for point in _paused(result):
        figures: Row = [NOTHING] * 3
        if point in usable and point.read:
            times = median_us(point) / median_us(usable[0])
            figures = [
                _latency_cell(median_us(point)),
                _latency_cell(point.read.max_us or 0),
                Cell(f"{times:,.1f}×", times),
            ]
        pause = Cell(pause_words(pause_ms(point)), pause_ms(point))
        counts = count_cell(pauses_kept(point)), count_cell(pauses_dropped(point))
        rows.append([pause, *figures, *counts])
    note = (
        "A pause in which anything else used the drive is dropped. A step counts as a sleep state "
        f"where it doubles the latency, adds {format_latency(LEAST_WAKE_US)} or more, and stays "
        "for all longer pauses."
    )
    header = ["Pause", "Median", "Slowest", "Against the first", "Pauses kept", "Dropped"]
    return Table("The first read after a pause", header, rows, note)


def _charts(points: Sequence[Point]) -> list[Chart]:
    paused = paused_points(points)
    if not paused:
        return []
    pauses = list(map(pause_ms, paused))
    medians = list(map(median_us, paused))
    slowest = [point.read.max_us or 0 for point in paused if point.read]
    series = [
        Series(name="median", xs=pauses, ys=medians, colour=BLUE, style=Style.MARKERS),
        Series(name="slowest", xs=pauses, ys=slowest, colour=GREY, dashed=True),
    ]
    if states := sleep_states(points):
        xs = [state.by_ms for state in states]
        ys = [state.read_us for state in states]
        series.append(Series(name="sleep state", xs=xs, ys=ys, colour=ORANGE, style=Style.RINGS))
    chart = Chart(
        title="The first read after a pause",
        x=replace(doubling_axis("Pause", pauses), unit=_PAUSE),
        y=latency_axis("Latency", [*medians, *slowest]),
        series=series,
    )
    return [chart]


PRESENTATION = Presentation(
    answer=_answer,
    answer_without_figures=_dropped_sentence,
    figures=_figures,
    tables=lambda result: [_states_table(result), _pauses_table(result)],
    charts=_charts,
)
