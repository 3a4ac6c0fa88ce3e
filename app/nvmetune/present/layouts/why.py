"""The grid and the probes of `why`. Each face draws the answer itself, from `answer_words`."""

from collections.abc import Sequence

from nvmetune.present.charts import rates
from nvmetune.present.charts.model import Chart
from nvmetune.present.layouts.presentation import Presentation
from nvmetune.present.tables.waits import waits_table
from nvmetune.results.keys import Facet
from nvmetune.results.model import Point, Result


def _headline(result: Result) -> str:
    return result.answer.headline if result.answer else ""


def _charts(points: Sequence[Point]) -> list[Chart]:
    """The probes' few points say more in their table."""
    grid = [point for point in points if Facet.DIRECTION in point.key]
    return [rates.as_bars(grid or points, rates.IOPS)]


PRESENTATION = Presentation(
    answer=lambda result, _: _headline(result),
    answer_without_figures=_headline,
    figures=lambda *_: [],
    tables=lambda result: [waits_table(result)],
    charts=_charts,
)
