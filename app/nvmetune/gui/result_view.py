"""A result or a comparison, top to bottom: verdict, figures, charts, tables, warnings."""

from collections.abc import Iterator, Sequence

from PySide6.QtWidgets import QWidget

from nvmetune.gui.answer_view import AnswerView
from nvmetune.gui.table_view import TableView
from nvmetune.gui.widgets import Banner, Part, column, facts, frame, label, row
from nvmetune.present import headline
from nvmetune.present.answer_words import is_its_answer, reservations
from nvmetune.present.layouts.presentation import Figure
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.standard import tables_of, tables_of_the_test
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results.comparing import Comparison, letter
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result


def parts_of(result: Result, charts: QWidget, next_steps: Sequence[Part]) -> Iterator[Part]:
    lead = headline.headline(result)
    words = [label(lead.subject, "heading")]
    words += [label(text, "muted") for text in (result.name, result.note) if text]
    if not is_its_answer(result):
        words.append(label(lead.answer, "lead"))
    if lead.explanation:
        words.append(label(lead.explanation))
    yield column(*words, gap=3)
    if result.answer:
        yield frame(column(AnswerView(result)))
    yield row(*map(_figure, lead.figures), gap=8)
    if lines := reservations(result) if is_its_answer(result) else lead.reservations:
        yield Banner("\n".join(lines), "warning")
    yield from next_steps
    found = tables_of(result)
    # Where the first table is the answer, it stands above the charts.
    first = 1 if result.limits or result.layout is Layout.GRID else 0
    first = len(tables_of_the_test(result)) or first
    yield from map(_table, found[:first])
    yield charts
    yield from map(_table, found[first:])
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
    yield frame(facts((letter(place), result.caption) for place, result in enumerate(results)))
    for title, comparison in comparisons:
        yield label(f"{title}. {verdicts_sentence(comparison.verdicts)}", "lead")
        if remarks := comparison_remarks(comparison):
            yield Banner("\n".join(remarks), "warning")
    yield charts
    for title, comparison in comparisons:
        if comparison.verdicts:
            yield _table(verdicts_table(comparison.verdicts, title))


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
