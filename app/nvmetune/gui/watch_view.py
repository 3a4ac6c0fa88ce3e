"""The drives' own load, live. It is no activity of the window's, so Apply and Undo stay open."""

import threading
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QScrollArea, QWidget

from nvmetune.gui.plots import ChartGrid
from nvmetune.gui.state import WindowState
from nvmetune.gui.widgets import STRETCH, Banner, button, column, frame, label, row
from nvmetune.measure.session import Ending
from nvmetune.measure.watching.watch import Watch
from nvmetune.present.charts.model import Chart
from nvmetune.present.tables.model import Table
from nvmetune.present.watching import Glimpse
from nvmetune_core.errors import Error

_CLOSING_WAIT_S = 10
_LEAST_CHART_LINES = 20


class _LiveTable(QFrame):
    """Its cells keep their places, and only their texts change."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._title = label(role="strong", wrap=False)
        self._empty = label(role="muted")
        self._cells: dict[tuple[int, int], QLabel] = {}
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(1)
        layout = column(self._title, self._grid, self._empty, STRETCH, gap=2)
        layout.setContentsMargins(10, 7, 10, 7)
        self.setLayout(layout)

    def draw(self, table: Table, if_empty: str = "") -> None:
        self._title.setText(table.title)
        self._title.setToolTip(table.note)
        self._empty.setText(if_empty)
        self._empty.setVisible(not table.cells)
        lines = [table.header, *table.rows] if table.cells else []
        texts = {
            (n, place): text for n, line in enumerate(lines) for place, text in enumerate(line)
        }
        for position in texts.keys() - self._cells.keys():
            self._add_cell(*position)
        for position, cell in self._cells.items():
            cell.setText(texts.get(position, ""))
            cell.setVisible(position in texts)

    def _add_cell(self, line: int, place: int) -> None:
        cell = self._cells[line, place] = label(role="" if line else "small", wrap=False)
        if place:
            cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        else:
            cell.setMinimumWidth(1)  # A long name gives way before the figures do.
        self._grid.addWidget(cell, line, place)


class WatchView(QWidget):
    #: With the ending, or with None where the watch failed.
    ended = Signal(object)

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._newest: tuple[Glimpse, list[Chart]] | None = None
        self.status = label()
        self.stop_button = button("&Stop and explain", self.stop, "primary")
        self._warnings = Banner()
        self._notes = label(role="small")
        self._activity = _LiveTable()
        self._latency = _LiveTable()
        self._sources = _LiveTable()
        self.charts = ChartGrid()
        self.charts.setFixedHeight(0)  # Until it is known what the tables take.
        tables = row(self._sources, self._latency)
        parts = self._warnings, self._activity, tables, self.charts, self._notes
        self._body = frame(column(*parts, gap=8, grow=self.charts), "", (0, 0))
        sheet = self._sheet = QScrollArea(widgetResizable=True)
        sheet.setFrameShape(QFrame.Shape.NoFrame)
        sheet.setWidget(self._body)
        controls = row(self.status, self.stop_button, grow=self.status)
        self.setLayout(column(controls, sheet, grow=sheet))

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def start(self, targets: Sequence[str]) -> None:
        stop = self._stop = threading.Event()

        def on_glimpse(glimpse: Glimpse) -> None:
            self._newest = glimpse, glimpse.charts()
            self._state.worker.post(self._show_newest)

        def work() -> Ending:
            watch = Watch(self._state.host, targets)
            watch.stop = stop
            watch.open()
            return watch.run(on_glimpse)

        self.status.setText("Getting ready to watch…")
        self._body.hide()
        self.stop_button.setEnabled(True)
        self._thread = self._state.worker.start(work, self._on_ending, self._on_error)

    def stop(self) -> None:
        self._stop.set()
        self.stop_button.setEnabled(False)

    def stop_and_wait(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join(_CLOSING_WAIT_S)

    def _show_newest(self) -> None:
        newest = self._newest
        self._newest = None
        if newest is None:
            return
        glimpse, charts = newest
        self.status.setText(f"{glimpse.status} You can apply or undo changes meanwhile.")
        self._warnings.say("\n".join(glimpse.warnings), "warning")
        self._notes.setText(" ".join(glimpse.notes))
        self._notes.setVisible(bool(glimpse.notes))
        self._activity.draw(glimpse.activity_table())
        self._sources.draw(glimpse.sources_table(), "No program or unit was seen just now.")
        self._latency.draw(glimpse.latency_table(), "There were no requests.")
        self._latency.setVisible(glimpse.is_tracing)
        self.charts.draw(charts)
        self._body.show()
        self._fit_charts()

    def _fit_charts(self) -> None:
        """They take the room that the tables leave. The page scrolls only if that is too little."""
        others = self._body.heightForWidth(self._body.width()) - self.charts.height()
        least = self.fontMetrics().height() * _LEAST_CHART_LINES
        self.charts.setFixedHeight(max(least, self._sheet.viewport().height() - others))

    def _on_ending(self, ending: Ending) -> None:
        self._thread = None
        if ending.error:
            self._state.complain(ending.error)
        self.ended.emit(ending)

    def _on_error(self, error: Error) -> None:
        self._thread = None
        self._state.complain(error)
        self.ended.emit(None)
