"""What `why` measured beside the grid, and two of its tests side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from nvmetune.present.tables.model import Cell, Row, Table, number_cell
from nvmetune.results import commits, sleep_states, stalls
from nvmetune.results.keys import Facet
from nvmetune.results.model import Result
from nvmetune.results.soundness import sound
from nvmetune.units import count, format_latency

#: How many times faster or slower a figure must be to count as changed.
_NOTABLE = 1.1


class _Pair(NamedTuple):
    title: str
    before: Cell
    after: Cell
    times_faster: float

    @property
    def distance(self) -> float:
        return max(self.times_faster, 1 / self.times_faster)


class _Wait(NamedTuple):
    title: str
    latency_us: float


def waits_table(result: Result) -> Table:
    rows: list[Row] = [[wait.title, _latency_cell(wait.latency_us)] for wait in _waits(result)]
    return Table("Everyday waits", ["One small request", "Takes"], rows, sortable=False)


def before_and_after_table(before: Result, after: Result) -> Table:
    """The greatest change comes first. What stayed the same is only counted, but for one row."""
    pairs = sorted(_pairs(before, after), key=lambda pair: -pair.distance)
    changed = [pair for pair in pairs if pair.distance >= _NOTABLE] or pairs[:1]
    rows: list[Row] = [[p.title, p.before, p.after, _change(p.times_faster)] for p in changed]
    note = "Two short tests can differ by a tenth by chance."
    if same := len(pairs) - len(changed):
        note = f"{count(same, 'other figure')} stayed about the same. {note}"
    return Table("Before and after", ["Test", "Before", "After", "Now"], rows, note, sortable=False)


def _pairs(before: Result, after: Result) -> Iterator[_Pair]:
    earlier_rates = _rates(before)
    for label, mb_s in _rates(after).items():
        if was := earlier_rates.get(label):
            yield _Pair(f"{label}, MB/s", number_cell(was), number_cell(mb_s), mb_s / was)
    earlier_waits = dict(_waits(before))
    for title, latency_us in _waits(after):
        if was := earlier_waits.get(title):
            yield _Pair(title, _latency_cell(was), _latency_cell(latency_us), was / latency_us)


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
        words = f"{float(f'{times_faster:.2g}'):,g} × as fast"
    elif times_faster >= _NOTABLE:
        words = f"{times_faster - 1:.0%} faster"
    elif times_faster <= 1 / _NOTABLE:
        words = f"{1 - times_faster:.0%} slower"
    return Cell(words, times_faster)
