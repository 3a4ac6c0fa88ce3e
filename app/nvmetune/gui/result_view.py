"""A result or a comparison, top to bottom: verdict, figures, charts, tables, warnings."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from nvmetune.gui.answer_view import AnswerView, verdict_parts
from nvmetune.gui.grid_view import GridView
from nvmetune.gui.table_view import TableView
from nvmetune.gui.widgets import Banner, Part, column, facts, frame, label, row
from nvmetune.present import headline
from nvmetune.present.answer_words import is_its_answer, reservations
from nvmetune.present.chain import chain_of
from nvmetune.present.charts.latency import spread_charts
from nvmetune.present.charts.model import LIGHT_COLOURS
from nvmetune.present.grid import grid_of
from nvmetune.present.layouts.presentation import Figure
from nvmetune.present.legends import legend_names
from nvmetune.present.tables.figures import grid_table, percentile_table, points_of_the_rows
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.standard import tables_of
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results.comparing import Comparison
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result

if TYPE_CHECKING:
    from nvmetune.gui.plots import ChartGrid


def parts_of(result: Result, charts: "ChartGrid", next_steps: Sequence[Part]) -> Iterator[Part]:
    lead = headline.headline(result)
    words = [label(lead.subject, "heading")]
    words += [label(text, "muted") for text in (result.name, result.note) if text]
    if not is_its_answer(result):
        words.append(label(lead.answer, "lead"))
    if lead.explanation:
        words.append(label(lead.explanation))
    yield column(*words, gap=3)
    grid = grid_of(result)
    if result.answer:
        yield frame(column(*verdict_parts(result), AnswerView(result)))
    if grid.rows:
        chain = chain_of(result)
        yield frame(column(GridView(grid), *([label(chain.text, "muted")] if chain else [])))
    else:
        yield row(*map(_figure, lead.figures), gap=8)
    if lines := reservations(result) if is_its_answer(result) else lead.reservations:
        yield Banner("\n".join(lines), "warning")
    yield from next_steps
    found = [table for table in tables_of(result) if table != grid_table(result)]
    # Where the first table is the answer, it stands above the charts.
    first = 1 if result.limits or result.layout is Layout.WHY else 0
    yield from map(_table, found[:first])
    yield charts
    percentiles = percentile_table(result)
    if percentiles in found:
        yield _chooser(result, percentiles, charts)
    yield from (_table(table) for table in found[first:] if table != percentiles)
    if warnings := headline.warnings_by_text(result):
        yield _card("Warnings", TableView(("Warning", "Points"), warnings))
    about = [("Measured on", target.description) for target in result.targets]
    if checklist := headline.checklist_sentence(result):
        about.append(("Checklist", checklist))
    about += [("Tuning", f"{c.title}: {c.after}, {c.remark}") for c in result.changes or ()]
    about += [("Preconditioning", line) for line in headline.preconditioning(result)]
    about += [("Note", note) for note in headline.remarks(result)]
    if about:
        yield frame(column(label("Circumstances", "heading"), facts(about)))


def parts_of_comparison(
    results: Sequence[Result], comparisons: Sequence[tuple[str, Comparison]], charts: QWidget
) -> Iterator[Part]:
    captions = (result.caption for result in results)
    yield frame(facts(zip(legend_names(results), captions, strict=True)))
    for title, comparison in comparisons:
        yield label(f"{title}. {verdicts_sentence(comparison.verdicts)}", "lead")
    yield charts
    for title, comparison in comparisons:
        if remarks := comparison_remarks(comparison):
            yield Banner("\n".join(remarks), "warning")
        if comparison.verdicts:
            yield _table(verdicts_table(comparison.verdicts, title))


def _chooser(result: Result, percentiles: Table, charts: "ChartGrid") -> QWidget:
    """The table whose chosen rows are drawn in the two charts above it."""
    view = TableView(percentiles.header, percentiles.cells, percentiles.wordy)
    points = points_of_the_rows(result)

    def draw_the_chosen() -> None:
        chosen = [points[row] for row in view.chosen_rows()] or points
        chosen = [point for point in chosen if not point.is_void]
        charts.draw_chosen_points(spread_charts(chosen, len(LIGHT_COLOURS)))

    view.selectionModel().selectionChanged.connect(draw_the_chosen)
    note = percentiles.note
    if any(each.chart and each.chart.is_of_chosen_points for each in charts.views):
        note = f"Choose rows, several with Ctrl, to draw them in the charts above. {note}"
    return _card(percentiles.title, view, note)


def _figure(figure: Figure) -> QWidget:
    value = label(figure.value, "figure")
    return frame(column(value, label(figure.meaning, "small"), gap=0), margins=(14, 8))


def _table(content: Table) -> QWidget:
    view = TableView(content.header, content.cells, content.wordy, content.sortable)
    return _card(content.title, view, content.note)


def _card(title: str, view: TableView, note: str = "") -> QWidget:
    view.setAccessibleName(title)
    parts = column(label(title, "heading"), view, gap=6)
    if note:
        parts.addWidget(label(note, "small"))
    return frame(parts)
