"""One result, top to bottom: verdict, figures, charts, tables, warnings."""

from collections.abc import Iterator, Sequence

from PySide6.QtWidgets import QWidget

from nvmetune.charts.model import Chart
from nvmetune.gui.widgets import Notice, Part, column, facts, frame, label, row, table
from nvmetune.results import tables, verdict
from nvmetune.results.model import Result

_MOST_ROWS = 200


def parts_of(result: Result, charts: Sequence[Chart]) -> Iterator[Part]:
    subject, sentence, figures, caveats = verdict.headline(result)
    yield column(label(subject, "heading"), label(sentence, "lead"), gap=3)
    yield row(*map(_figure, figures), gap=8)
    if caveats:
        voided = any(figure.voided for figure in figures)
        lead = ["† Do not quote these as the drive's figures."] * voided
        yield Notice("\n".join(lead + caveats), "warning")
    if result.points:
        yield _chart_grid(charts)
        yield _table("Figures", tables.figures_table(result))
        yield _table(
            "Latency percentiles in µs", tables.percentile_table(result), tables.PERCENTILE_KEY
        )
    if warnings := verdict.warnings_by_text(result):
        yield frame(column(label("Warnings", "heading"), table(("Warning", "Points"), warnings)))
    about = [("Measured on", target.description) for target in result.targets]
    about += [("Checklist", line) for line in [verdict.checklist_sentence(result)] if line]
    about += [("Tuning", f"{c.title}: {c.after}, {c.remark}") for c in result.changes or ()]
    about += [("Note", note) for note in result.notes]
    if about:
        yield frame(column(label("Circumstances", "heading"), facts(about)))


def _figure(figure: verdict.Figure) -> QWidget:
    value = label(figure.value + " †" * figure.voided, "figure", "warning" * figure.voided)
    return frame(column(value, label(figure.meaning, "small"), gap=0), margins=(14, 8))


def _chart_grid(charts: Sequence[Chart]) -> QWidget:
    from nvmetune.gui.plots import ChartGrid

    grid = ChartGrid()
    grid.draw(charts)
    grid.setFixedHeight(grid.fontMetrics().height() * 17 * -(-len(charts) // 2))
    return grid


def _table(title: str, content: tables.Table, *notes: str) -> QWidget:
    if len(content.rows) > _MOST_ROWS:
        notes += (f"These are the first {_MOST_ROWS} rows. The PDF and the CSV hold them all.",)
    grid = table(content.header, content.rows[:_MOST_ROWS], numeric=True)
    return frame(column(label(title, "heading"), grid, *(label(note, "small") for note in notes)))
