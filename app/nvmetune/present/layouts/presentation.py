"""What a layout shows in its own way. Whatever it leaves out is shown as for any result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nvmetune.present.charts.model import Chart
from nvmetune.present.tables.model import Table
from nvmetune.results.model import Point, Result


class Figure(NamedTuple):
    """It stands in large type, so it is neither void nor unproven."""

    value: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """Those that take points get only the sound ones, and at least one."""

    answer: Callable[[Result, list[Point]], str] | None = None
    #: What it can say where no point is sound, if anything. Why they are void follows it.
    answer_without_figures: Callable[[Result], str] | None = None
    figures: Callable[[Result, list[Point]], list[Figure]] | None = None
    #: They come before the tables that every result has.
    tables: Callable[[Result], list[Table]] | None = None
    #: In place of the charts along the study's axis. The first is drawn during the run too.
    charts: Callable[[Sequence[Point]], list[Chart]] | None = None
    #: In place of every other chart, for a result that is no benchmark.
    only_charts: Callable[[Result], list[Chart]] | None = None
    #: Whether the tables of a benchmark's figures are left out.
    has_only_own_tables: bool = False
