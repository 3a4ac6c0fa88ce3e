"""What `why` measured beside the grid, and two of its tests side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from nvmetune.present.tables.model import Cell, Row, Table, number_cell
from nvmetune.results import commits, sleep_states, stalls
from nvmetune.results.keys import Facet
from nvmetune.results.model import Result
from nvmetune.results.soundness import sound
from nvmetune.units import format_latency


class _Wait(NamedTuple):
    title: str
    latency_us: float


def waits_table(result: Result) -> Table:
    rows: list[Row] = [[wait.title, _latency_cell(wait.latency_us)] for wait in _waits(result)]
    return Table("Everyday waits", ["One small request", "Takes"], rows, sortable=False)


def before_and_after_table(before: Result, after: Result) -> Table:
    rows: list[Row] = []
    earlier_rates = _rates(before)
    for label, mb_s in _rates(after).items():
        if was := earlier_rates.get(label):
            rows.append(
                [f"{label}, MB/s", number_cell(was), number_cell(mb_s), _change(mb_s / was)]
            )
    earlier_waits = dict(_waits(before))
    for title, latency_us in _waits(after):
        if was := earlier_waits.get(title):
            cells = _latency_cell(was), _latency_cell(latency_us), _change(was / latency_us)
            rows.append([title, *cells])
    note = "Two short tests differ a little by chance. `nvmetune run prove` tells a small gain."
    return Table("Before and after", ["Test", "Before", "After", "Now"], rows, note, sortable=False)


def _rates(result: Result) -> dict[str, float]:
    grid = [point for point in sound(result.points) if Facet.DIRECTION in point.key]
    return {point.label: point.mb_s for point in grid}


def _waits(result: Result) -> Iterator[_Wait]:
    points = result.points
    if flush := commits.of_one_writer([each for each in points if not stalls.is_probe(each)]):
        yield _Wait("Saving safely", flush.commit_us)
    for stall in stalls.stalls_of(points):
        what = "Saving safely" if stall.is_flush else "Reading"
        if not stall.is_flush:
            yield _Wait(what, stalls.wait_us(stall.alone))
        yield _Wait(f"{what} beside a large copy", stalls.wait_us(stall.beside))
    for point in sleep_states.paused_points(points)[1:][-1:]:
        pause = sleep_states.pause_words(sleep_states.pause_ms(point))
        yield _Wait(f"Reading after {pause} of quiet", sleep_states.median_us(point))


def _latency_cell(latency_us: float) -> Cell:
    return Cell(format_latency(latency_us), latency_us)


def _change(times_faster: float) -> Cell:
    words = "about the same"
    if times_faster >= 2:
        words = f"{times_faster:,.1f} × as fast"
    elif times_faster >= 1.1:
        words = f"{times_faster - 1:.0%} faster"
    elif times_faster <= 0.9:
        words = f"{1 - times_faster:.0%} slower"
    return Cell(words, times_faster)
