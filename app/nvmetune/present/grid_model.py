"""The usual grid of speeds, for every face that draws it in large type."""

from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.present.tables.model import NOTHING

KEY = "SEQ is sequential and RND random. Q is the queue's depth, and T the number of threads."
#: Each test's name for an owner, in the order in which they are shown.
TITLES = {
    "SEQ1M Q8T1": "Large files",
    "SEQ1M Q1T1": "One file",
    "RND4K Q32T1": "Many small",
    "RND4K Q1T1": "One small",
    "RND4K Q32T16": "Many programs",
}


class GridCell(NamedTuple):
    text: str = NOTHING
    #: None where it is void, or was not measured.
    mb_s: float | None = None


class GridRow(NamedTuple):
    test: str
    read: GridCell = GridCell()
    write: GridCell = GridCell()

    @property
    def title(self) -> str:
        return TITLES.get(self.test, "Deeper queue")


class Grid(NamedTuple):
    rows: Sequence[GridRow]
    writes_are_bursts: bool = False
    #: The box's best figure. A full bar is this, or the fastest cell where that is more.
    rated_mb_s: float = 0

    @property
    def header(self) -> tuple[str, str]:
        return "Read MB/s", "Write MB/s (burst)" if self.writes_are_bursts else "Write MB/s"

    def share_of(self, cell: GridCell) -> float:
        speeds = [each.mb_s or 0 for row in self.rows for each in (row.read, row.write)]
        return (cell.mb_s or 0) / (max([self.rated_mb_s, *speeds]) or 1)


EMPTY_GRID = Grid([GridRow(test) for test in TITLES])
