"""Step 4: this result, an earlier one or several compared, and the report."""

import re
import socket
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QSignalBlocker, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QWidget

from nvmetune import outputs
from nvmetune.files import UnusableFile, shown_path
from nvmetune.gui import dialogs, result_view
from nvmetune.gui.history_model import HistoryModel, Listed
from nvmetune.gui.measure_page import MOST_CURVES
from nvmetune.gui.state import WindowState
from nvmetune.gui.tuning import Tuning
from nvmetune.gui.widgets import STRETCH, Banner, Part, Sheet, button, column, label, row
from nvmetune.gui.work import Latest
from nvmetune.importing.files import import_files
from nvmetune.present.charts.model import Chart
from nvmetune.present.charts.standard import overlay_charts, result_charts
from nvmetune.present.headline import offer_lines
from nvmetune.present.report.export import write_report
from nvmetune.present.report.privacy import anonymous
from nvmetune.present.standing import standing_offer
from nvmetune.present.tables.standard import as_text
from nvmetune.results import library, naming, store
from nvmetune.results.comparing import Comparison, compare_with_first
from nvmetune.results.keeper import keep_import
from nvmetune.results.model import Result
from nvmetune.studies.resuming import why_not_resumable


class _Worked(NamedTuple):
    results: list[Result]
    charts: list[Chart]
    comparisons: list[tuple[str, Comparison]]
    #: Why there is no result to show.
    problem: str = ""


class ResultsPage(QWidget):
    resume_wanted = Signal(object, str)

    def __init__(self, state: WindowState, tuning: Tuning) -> None:
        super().__init__()
        self._state = state
        self._tuning = tuning
        self._drawing = Latest(state.worker)
        self._stored = HistoryModel(self)
        self._history_asked = False
        self._next_buttons: list[QWidget] = []
        #: One result, or those that are being compared.
        self.shown: Sequence[Result] = ()
        self.charts: QWidget | None = None
        self._sheet = Sheet()
        self.history = QComboBox()
        self.history.setModel(self._stored)
        self.history.setAccessibleName("Earlier results")
        self.history.setPlaceholderText("Choose a result")
        self.history.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.history.currentIndexChanged.connect(self._show_chosen)
        self.compare_button = button("Co&mpare…", self._ask_what_to_compare)
        self.name_button = button("N&ame…", self._ask_for_name)
        self.open_button = button("&Open…", self._ask_for_file)
        self.identify = QCheckBox("&Identify this machine")
        self.identify.setToolTip(
            "Adds paths, host names, addresses and serial numbers, which otherwise stay out."
        )
        self.vendor = QCheckBox("For a &vendor, with raw output")
        self.vendor.setToolTip("Adds the measured drive's serial number, and a zip.")
        self.copy_button = button("Copy as &text", self._copy)
        self.png_button = button("&PNG", partial(self._export, "png"))
        self.csv_button = button("&CSV", partial(self._export, "csv"))
        self.pdf_button = button("&Export PDF", partial(self._export, "pdf"), "primary")
        self._exports: tuple[QWidget, ...] = (
            self.identify,
            self.vendor,
            self.copy_button,
            self.png_button,
            self.csv_button,
            self.pdf_button,
        )
        title = label("Results", "title", wrap=False)
        buttons = self.name_button, self.compare_button, self.open_button
        top = row(title, self.history, *buttons, grow=self.history)
        self.setLayout(column(top, self._sheet, row(STRETCH, *self._exports), grow=self._sheet))
        self._sheet.fill(
            label(
                "Nothing has been measured yet. Step 3 does that. "
                "To read fio's own output, drop it here.",
                "lead",
            )
        )
        state.activity_changed.connect(self._update_controls)
        self._update_controls()

    def showEvent(self, _: QShowEvent) -> None:
        if not self._history_asked:
            self._history_asked = True
            self._state.worker.start(library.entries, self._add_earlier, self._state.complain)

    def add(self, result: Result, path: str) -> None:
        with QSignalBlocker(self.history):
            self._stored.put_first(Listed(path, library.summary_of(result), held=result))
            self.history.setCurrentIndex(0)
        self._show_chosen()

    def _add_earlier(self, earlier: list[library.Entry]) -> None:
        was_empty = not self._stored.rowCount()
        self._stored.add_earlier(earlier)
        if was_empty:
            self.history.setCurrentIndex(self._stored.first_readable_row())
        self._update_controls()

    def _ask_for_file(self) -> None:
        dialogs.choose_files_to_open(self, "Open results, of nvmetune or of fio", self.open_files)

    def open_files(self, paths: Sequence[str]) -> None:
        """nvmetune's own results are listed as they are. The others are imported together."""

        def read() -> list[tuple[Result, str]]:
            own = [path for path in paths if store.looks_like_a_result(path)]
            found = [(store.load(path), path) for path in own]
            if foreign := [path for path in paths if path not in own]:
                result = import_files(foreign)
                keeper = keep_import(result)
                found.append((result, next(iter(keeper.paths), "")))
            return found

        def list_them(found: list[tuple[Result, str]]) -> None:
            for result, path in found:
                self.add(result, path)

        self._state.worker.start(read, list_them, self._state.complain)

    def _chosen_path(self) -> str:
        """Empty during a comparison, and for a result that could not be saved."""
        place = self.history.currentIndex()
        return self._stored.stored_at(place).path if place >= 0 else ""

    def _ask_for_name(self) -> None:
        path = self._chosen_path()

        def show_named(result: Result) -> None:
            self._stored.update(Listed(path, library.summary_of(result)))
            self._show_chosen()

        def rename(name: str, note: str) -> None:
            work = partial(naming.rename, path, name, note)
            self._state.worker.start(work, show_named, self._state.complain)

        dialogs.ask_name(self, self.shown[0].name, self.shown[0].note, rename)

    def _ask_what_to_compare(self) -> None:
        listed = self._stored.readable()

        def compare(places: list[int]) -> None:
            self.history.setCurrentIndex(-1)
            self._show([listed[place] for place in reversed(places)], "")

        title = "Compare results. The lowest in this list is the baseline."
        dialogs.tick_list(
            self, title, [each.summary.caption for each in listed], "Compare", compare
        )

    def _show_chosen(self) -> None:
        if (place := self.history.currentIndex()) >= 0:
            chosen = self._stored.stored_at(place)
            self._show([chosen], chosen.path)

    def _show(self, chosen: Sequence[Listed], path: str) -> None:
        def work_out() -> _Worked:
            try:
                results = [each.open() for each in chosen]
            except UnusableFile as error:
                return _Worked(results=[], charts=[], comparisons=[], problem=str(error))
            comparisons = compare_with_first(results) if len(results) > 1 else []
            return _Worked(results, _charts(results), comparisons)

        def fill(worked: _Worked) -> None:
            from nvmetune.gui.plots import ChartGrid

            results, charts, comparisons, problem = worked
            self.shown = results
            self._next_buttons = []
            self.charts = grid = ChartGrid()
            grid.lay_out(charts)
            if comparisons:
                self._sheet.fill(*result_view.parts_of_comparison(results, comparisons, grid))
            elif results:
                steps = list(self._next_steps(results[0], path))
                self._sheet.fill(*result_view.parts_of(results[0], grid, steps))
            else:
                self._sheet.fill(Banner(problem, "bad"))
            self._update_controls()

        self.shown = ()
        self._update_controls()
        self._drawing.ask(work_out, fill, self._state.complain)

    def _next_steps(self, result: Result, path: str) -> Iterator[Part]:
        def action(text: str, call: Callable[[], object], role: str = "") -> QWidget:
            self._next_buttons.append(button(text, call, role))
            return self._next_buttons[-1]

        if result.host_name != socket.gethostname():
            return
        if offer := standing_offer(result):
            lines = offer_lines(offer)
            if offer.applied:
                lines.append("The study left the everyday ones in force until undo or restart.")
            yield Banner(
                "\n".join(lines),
                "good",
                action("Keep until &restart", partial(self._tuning.keep, offer, False)),
                action("Keep for &good", partial(self._tuning.keep, offer, True), "primary"),
            )
        if not why_not_resumable(result):
            if result.awaits_end_of_boot:
                words = "Poll queues can be judged once the machine has been restarted."
                name = "&Finish the proof"
            else:
                words = "It can go on from its last finished run."
                name = "&Resume"
            yield Banner(
                words, "note", action(name, partial(self.resume_wanted.emit, result, path))
            )

    def _copy(self) -> None:
        shown = self.shown if self.identify.isChecked() else anonymous(self.shown)
        QApplication.clipboard().setText("\n".join(map(as_text, shown)))
        self._state.told.emit("The figures are on the clipboard.", "good")

    def _update_controls(self) -> None:
        self.history.setEnabled(self._stored.rowCount() > 0)
        self.compare_button.setEnabled(len(self._stored.readable()) > 1)
        self.name_button.setEnabled(len(self.shown) == 1 and bool(self._chosen_path()))
        for each in self._exports:
            each.setEnabled(bool(self.shown))
        for step in self._next_buttons:
            step.setEnabled(self._state.idle and self._state.overview is not None)

    def _export(self, kind: str) -> None:
        results = self.shown
        identify = self.identify.isChecked()
        vendor = self.vendor.isChecked()
        worker = self._state.worker
        complain = self._state.complain

        def tell(path: str, archive: str | None) -> None:
            words = f"The report is in {shown_path(path)}"
            if archive:
                words += ", and the raw output in a zip beside it."
            self._state.told.emit(words, "good")

        def save_picture(path: str, charts: list[Chart]) -> None:
            picture = self._picture(charts)
            work = partial(outputs.write_output, path, picture, outputs.PICTURE, force=True)
            worker.start(partial(work, private=identify), partial(tell, path), complain)

        def charts_to_share() -> list[Chart]:
            return _charts(results if identify else anonymous(results))

        def write(path: str) -> None:
            # The file dialog has asked before it names a file that exists.
            if kind == "png":
                worker.start(charts_to_share, partial(save_picture, path), complain)
            else:
                work = partial(
                    write_report, results, path, kind, identify=identify, vendor=vendor, force=True
                )
                worker.start(work, partial(tell, path), complain)

        subject = "comparison" if len(results) > 1 else results[0].study
        name = re.sub(r"[^0-9A-Za-z]+", "-", f"nvmetune {subject} {results[-1].started[:16]}")
        dialogs.choose_file_to_save(self, "Export", f"{name.strip('-')[:80]}.{kind}", write)

    def _picture(self, charts: list[Chart]) -> bytes:
        """Drawn anew, since the charts on the screen name the user's folders."""
        from nvmetune.gui.plots import ChartGrid

        assert self.charts
        grid = ChartGrid()
        grid.setParent(self)  # For its font and colours. It stays hidden.
        grid.lay_out(charts)
        grid.resize(self.charts.size())
        file = QBuffer()
        grid.grab().save(file, "PNG")
        grid.deleteLater()
        return bytes(file.data().data())


def _charts(results: Sequence[Result]) -> list[Chart]:
    if len(results) > 1:
        return overlay_charts(results, MOST_CURVES)
    return [chart for each in results if each.points for chart in result_charts(each, MOST_CURVES)]
