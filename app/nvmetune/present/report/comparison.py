"""Several results held against the first: the curves, the verdicts, and what differed."""

from collections.abc import Iterator, Sequence

from reportlab.platypus import Flowable

from nvmetune.present.charts.standard import overlay_charts
from nvmetune.present.legends import legend_names
from nvmetune.present.method import method_line
from nvmetune.present.report import first_page
from nvmetune.present.report.blocks import advice, section, table, text, titled_table
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.drawings import ChartDrawing
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results.comparing import Comparison, compare_with_first, letter
from nvmetune.results.model import Result
from nvmetune_core import __version__

_MOST_CURVES = 8
_CHARTS_IN_FRONT = 2
_MOST_LATER_CHARTS = 3
#: With more rows than this, only the figure that decides each comparison is listed.
_MOST_ROWS = 24


class ComparisonReport:
    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self.comparisons = compare_with_first(results)
        self.byline = f"nvmetune {__version__}"
        self.warnings = list(
            dict.fromkeys(line for _, each in self.comparisons for line in each.warnings)
        )
        self.charts = [each for each in overlay_charts(results, _MOST_CURVES) if each.series]

    @property
    def sentences(self) -> list[str]:
        return [f"{title}. {verdicts_sentence(each.verdicts)}" for title, each in self.comparisons]

    @property
    def legend(self) -> list[tuple[str, str]]:
        names = legend_names(self._results)
        return [(name, each.caption) for name, each in zip(names, self._results, strict=True)]

    @property
    def unrelated(self) -> list[Result]:
        """Those of which the comparison says nothing, since it has no figure of theirs."""
        first, *others = self._results
        judged = zip(others, self.comparisons, strict=True)
        alone = [result for result, (_, comparison) in judged if not _has_figures(comparison)]
        return [first, *alone] if len(alone) == len(others) else alone

    def first_page(self, cover: Cover) -> Flowable:
        legend = [[text(name, "cell-strong"), caption] for name, caption in self.legend]
        return first_page.on_one_page(
            [
                *first_page.top(cover, "Comparison", self.byline),
                table((), legend, (1, 3)),
                *(text(sentence, "verdict") for sentence in self.sentences),
                *(ChartDrawing(chart, 235) for chart in self.charts[:_CHARTS_IN_FRONT]),
                *(text(line, "muted") for line in self.warnings),
            ]
        )

    def appendix(self) -> Iterator[Flowable]:
        for title, comparison in self.comparisons:
            verdicts = comparison.verdicts
            if len(verdicts) > _MOST_ROWS:
                verdicts = [verdict for verdict in verdicts if verdict.primary]
            if verdicts:
                yield from titled_table(verdicts_table(verdicts, title))
            remarks = [each for each in comparison_remarks(comparison) if each not in self.warnings]
            if remarks:
                yield from section(f"{title}: what to know", *map(advice, remarks))
        methods = [[letter(n), method_line(each)] for n, each in enumerate(self._results)]
        yield from section("How each was measured", table((), methods, (1, 16)))
        later = self.charts[_CHARTS_IN_FRONT:][-_MOST_LATER_CHARTS:]
        yield from (ChartDrawing(chart, 205) for chart in later)


def _has_figures(comparison: Comparison) -> bool:
    return any(verdict.change_percent is not None for verdict in comparison.verdicts)
