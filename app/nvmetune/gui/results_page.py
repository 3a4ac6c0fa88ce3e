"""Step 4: this result or an earlier one, and its report."""

import os
import re

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from nvmetune.charts.model import Chart
from nvmetune.charts.standard import standard_charts
from nvmetune.gui import dialogs, result_view
from nvmetune.gui.measure_page import MOST_CURVES
from nvmetune.gui.session import Session
from nvmetune.gui.widgets import STRETCH, Notice, Sheet, button, column, label, row
from nvmetune.gui.work import Latest
from nvmetune.measure.targets import shown_path
from nvmetune.report.export import write_report
from nvmetune.results import store
from nvmetune.results.model import Result


class ResultsPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._drawing = session, Latest(session.worker)
        self._listed: list[store.Stored] = []
        self._history_asked = False
        self.shown: Result | None = None
        self.history, self._sheet = QComboBox(), Sheet()
        self.history.setAccessibleName("Earlier results")
        self.history.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.history.currentIndexChanged.connect(self._show)
        self.open_button = button("&Open…", lambda: dialogs.choose_result(self, self._open))
        self.identify = QCheckBox("&Include serial numbers and the host name")
        self.csv_button = button("Export &CSV", lambda: self._export("csv"))
        self.pdf_button = button("&Export PDF", lambda: self._export("pdf"), "primary")
        title = label("Results", "title", wrap=False)
        top = row(title, self.history, self.open_button, grow=self.history)
        exports = row(STRETCH, self.identify, self.csv_button, self.pdf_button)
        self.setLayout(column(top, self._sheet, exports, grow=self._sheet))
        self._show()

    def showEvent(self, _: QShowEvent) -> None:
        if not self._history_asked:
            self._history_asked = True
            self._session.worker.start(store.history, self._add_earlier, self._session.complain)

    def add(self, result: Result, path: str) -> None:
        stored = store.Stored(path, result, None)
        self._listed.insert(0, stored)
        self.history.insertItem(0, _title(stored))
        self.history.setCurrentIndex(0)

    def _add_earlier(self, earlier: list[store.Stored]) -> None:
        known = {stored.path for stored in self._listed}
        for stored in (stored for stored in earlier if stored.path not in known):
            self._listed.append(stored)
            self.history.addItem(_title(stored))

    def _open(self, path: str) -> None:
        self._session.worker.start(
            lambda: store.load(path), lambda result: self.add(result, path), self._session.complain
        )

    def _show(self) -> None:
        stored = self._listed[self.history.currentIndex()] if self._listed else None
        result = stored.result if stored else None
        self.shown = None
        self.history.setEnabled(bool(stored))
        for each in (self.csv_button, self.pdf_button, self.identify):
            each.setEnabled(False)

        def charts() -> list[Chart]:
            return standard_charts(result.points, result.axis, MOST_CURVES) if result else []

        def on_done(drawn: list[Chart]) -> None:
            if result:
                self._sheet.fill(*result_view.parts_of(result, drawn))
            elif stored:
                self._sheet.fill(Notice(stored.problem or "", "bad"))
            else:
                self._sheet.fill(label("Nothing has been measured yet. Step 3 does that.", "lead"))
            self.shown = result
            for each in (self.csv_button, self.pdf_button, self.identify):
                each.setEnabled(result is not None)

        self._drawing.ask(charts, on_done, self._session.complain)

    def _export(self, kind: str) -> None:
        result, identify = self.shown, self.identify.isChecked()
        assert result

        def write(path: str) -> None:
            self._session.worker.start(
                lambda: write_report([result], path, kind, identify),
                lambda _: self._session.told.emit(f"The report is in {shown_path(path)}", "good"),
                self._session.complain,
            )

        name = re.sub(r"[^0-9A-Za-z]+", "-", f"nvmetune {result.study} {result.started[:16]}")
        dialogs.choose_file_to_save(self, "Export", f"{name.strip('-')[:80]}.{kind}", write)


def _title(stored: store.Stored) -> str:
    if not (result := stored.result):
        return f"{shown_path(os.path.basename(stored.path))} (cannot be opened)"
    subject = ", ".join(target.title for target in result.targets)
    when = result.started[:16].replace("T", " ")
    words = when, result.title or result.study, subject, "not finished" * (not result.complete)
    return "  ·  ".join(filter(None, words))
