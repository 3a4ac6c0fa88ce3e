"""Step 4: the library, the chosen result or several compared, and the report."""

import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from nvmetune.checklist.finding import FIX
from nvmetune.files import UnusableFile
from nvmetune.gui import dialogs, result_view
from nvmetune.gui.export_bar import ExportBar
from nvmetune.gui.library_model import Listed
from nvmetune.gui.library_view import LibraryView
from nvmetune.gui.state import WindowState
from nvmetune.gui.tuning import Tuning
from nvmetune.gui.widgets import Banner, Part, Sheet, button, column, frame, label, row
from nvmetune.gui.work import InTurns, Latest
from nvmetune.importing.files import import_files
from nvmetune.present.charts.model import MOST_CURVES_ON_SCREEN, Chart
from nvmetune.present.charts.standard import overlay_charts, result_charts
from nvmetune.present.headline import offer_lines
from nvmetune.present.standing import standing_offer
from nvmetune.results import library, naming, store
from nvmetune.results.comparing import Comparison, compare_with_first
from nvmetune.results.keeper import keep_import
from nvmetune.results.model import Result
from nvmetune.studies.resuming import (
    can_run_again,
    request_to_run_again,
    runs_to_confirm,
    why_not_resumable,
)
from nvmetune.units import count, some_of

if TYPE_CHECKING:
    from nvmetune.gui.plots import ChartGrid

_MOST_COMPARED = 8
_NEXT_STEP = "next-step"
_NOTHING_YET = (
    "Nothing has been measured yet. Step 1 tests a drive. To read fio's own output, drop it here."
)
_HOW_TO_CHOOSE = "Choose a result above. With Ctrl, choose another to compare them."


class _Worked(NamedTuple):
    results: list[Result]
    charts: list[Chart]
    comparisons: list[tuple[str, Comparison]]
    #: Why there is no result to show.
    problem: str = ""


class ResultsPage(QWidget):
    resume_wanted = Signal(object, str)
    another_run_wanted = Signal(object)
    checklist_wanted = Signal()

    def __init__(self, state: WindowState, tuning: Tuning) -> None:
        super().__init__()
        self._state = state
        self._tuning = tuning
        self._drawing = Latest(state.worker)
        self._building = InTurns(self)
        self._library_asked = False
        #: One result, or those that are being compared.
        self.shown: Sequence[Result] = ()
        self.charts: QWidget | None = None
        self._sheet = Sheet()
        self.library = LibraryView()
        self.library.chosen_changed.connect(self._show_chosen)
        self._stored = self.library.stored
        self._library_card = frame(column(self.library), margins=(4, 3))
        self.search = QLineEdit(placeholderText="Search. Ctrl and a click compares two.")
        self.search.setAccessibleName("Search the results")
        self.search.textChanged.connect(self.library.search)
        self.again_button = button("Run a&gain…", self._ask_to_run_again)
        self.name_button = button("N&ame…", self._ask_for_name)
        self.delete_button = button("&Delete…", self._ask_to_delete)
        self.open_button = button("&Open…", self._ask_for_file)
        self.exports = ExportBar(state, lambda: self.shown)
        title = label("Results", "title", wrap=False)
        buttons = self.again_button, self.name_button, self.delete_button, self.open_button
        top = row(title, self.search, *buttons, grow=self.search)
        parts = top, self._library_card, self._sheet, self.exports
        self.setLayout(column(*parts, gap=8, grow=self._sheet))
        state.activity_changed.connect(self._update_controls)
        self._update_controls()

    def showEvent(self, _: QShowEvent) -> None:
        self._sheet.setFocus()  # So that PageDown scrolls the result.
        if not self._library_asked:
            self._library_asked = True
            self._state.worker.start(library.entries, self._add_earlier, self._state.complain)

    def add(self, result: Result, path: str) -> None:
        self.search.clear()
        self._sheet.fill()  # What it shows would pass for the new result, until that is drawn.
        with QSignalBlocker(self.library):
            self._stored.put_first(Listed(path, library.summary_of(result), held=result))
            self.library.choose(0)
        self._show_chosen()

    def _add_earlier(self, earlier: list[library.Entry]) -> None:
        was_empty = not self._stored.rowCount()
        self._stored.add_earlier(earlier)
        if was_empty and earlier:
            self.library.choose(self._stored.first_readable_row())
        elif was_empty:
            self._sheet.fill(label(_NOTHING_YET, "lead"))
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
            self._state.told.emit("", "note")
            for result, path in found:
                self.add(result, path)

        self._state.worker.start(read, list_them, self._state.complain)

    def _chosen_path(self) -> str:
        """Empty during a comparison, and for a result that could not be saved."""
        chosen = self.library.chosen
        return chosen[0].path if len(chosen) == 1 else ""

    def _deletable(self) -> list[Listed]:
        """A file that was opened from elsewhere is its owner's to delete."""
        return [each for each in self.library.chosen if library.holds(each.path)]

    def _ask_to_delete(self) -> None:
        doomed = self._deletable()

        def delete() -> None:
            for each in doomed:
                work = partial(library.delete, each.path)
                self._state.worker.start(work, partial(forget, each.path), self._state.complain)

        def forget(path: str, _: None) -> None:
            with QSignalBlocker(self.library):
                self._stored.remove(path)
            self._show_chosen()

        captions = [each.summary.caption or each.summary.problem or "" for each in doomed]
        body = [label(some_of(captions)), label("That cannot be undone.", "muted")]
        dialogs.confirm(self, f"Delete {count(len(doomed), 'result')}?", body, "Delete", delete)

    def _ask_to_run_again(self, runs: int | None = None) -> None:
        work = partial(request_to_run_again, self.shown[0], runs)
        self._state.worker.start(work, self.another_run_wanted.emit, self._state.complain)

    def _ask_for_name(self) -> None:
        path = self._chosen_path()

        def show_named(result: Result) -> None:
            self._stored.update(Listed(path, library.summary_of(result)))
            self._show_chosen()

        def rename(name: str, note: str) -> None:
            work = partial(naming.rename, path, name, note)
            self._state.worker.start(work, show_named, self._state.complain)

        dialogs.ask_name(self, self.shown[0].name, self.shown[0].note, rename)

    def _show_chosen(self) -> None:
        chosen = self.library.chosen
        path = self._chosen_path()

        def work_out() -> _Worked:
            if len(chosen) > _MOST_COMPARED:
                problem = f"At most {_MOST_COMPARED} results can be compared at once."
                return _Worked(results=[], charts=[], comparisons=[], problem=problem)
            try:
                results = [each.open() for each in chosen]
            except UnusableFile as error:
                return _Worked(results=[], charts=[], comparisons=[], problem=str(error))
            comparisons = compare_with_first(results) if len(results) > 1 else []
            return _Worked(results, _charts(results), comparisons)

        def show(worked: _Worked) -> None:
            self._building.start(self._build(worked, path))

        self.shown = ()
        self._building.cancel()
        self._update_controls()
        self._drawing.ask(work_out, show, self._state.complain)

    def _build(self, worked: _Worked, path: str) -> Iterator[None]:
        from nvmetune.gui.plots import ChartGrid

        charts = ChartGrid()
        yield from charts.lay_out(worked.charts)
        yield from self._sheet.fill_in_turns(self._parts(worked, charts, path))
        self.shown = worked.results
        self.charts = charts
        self._update_controls()

    def _parts(self, worked: _Worked, charts: "ChartGrid", path: str) -> Iterable[Part]:
        results = worked.results
        if worked.comparisons:
            return result_view.parts_of_comparison(results, worked.comparisons, charts)
        if results:
            return result_view.parts_of(
                results[0], charts, list(self._next_steps(results[0], path))
            )
        if worked.problem:
            return [Banner(worked.problem, "bad")]
        return [label(_HOW_TO_CHOOSE if self._stored.rowCount() else _NOTHING_YET, "lead")]

    def _next_steps(self, result: Result, path: str) -> Iterator[Part]:
        def action(text: str, call: Callable[[], object], role: str = "") -> QWidget:
            made = button(text, call, role)
            made.setObjectName(_NEXT_STEP)
            return made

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
        elif runs := runs_to_confirm(result):
            yield Banner(
                f"{runs} runs of each side should tell a change from noise.",
                "note",
                action("Measure &longer…", partial(self._ask_to_run_again, runs)),
            )
        elif fixable := self._worth_trying(result):
            yield Banner(
                f"The checklist found {count(fixable, 'setting')} worth trying.",
                "note",
                action("Open the chec&klist", self.checklist_wanted.emit),
            )

    def _worth_trying(self, result: Result) -> int:
        """A verdict or an answer has said what is worth changing, and says it better."""
        overview = self._state.overview
        if result.verdicts or result.answer or not overview:
            return 0
        fixable = (each for each in result.findings or () if each.status == FIX)
        return sum(each.id not in overview.tried_in_vain for each in fixable)

    def _update_controls(self) -> None:
        is_ready = self._state.idle and self._state.overview is not None
        lone = self.shown[0] if len(self.shown) == 1 else None
        is_own = lone is not None and lone.host_name == socket.gethostname()
        self._library_card.setVisible(self._stored.rowCount() > 0)
        self.search.setEnabled(self._stored.rowCount() > 0)
        self.again_button.setEnabled(bool(is_ready and lone and is_own and can_run_again(lone)))
        self.name_button.setEnabled(bool(lone and self._chosen_path()))
        self.delete_button.setEnabled(bool(self._deletable()))
        self.exports.setEnabled(bool(self.shown))
        for step in self._sheet.findChildren(QWidget, _NEXT_STEP):
            step.setEnabled(is_ready)


def _charts(results: Sequence[Result]) -> list[Chart]:
    if len(results) > 1:
        return overlay_charts(results, MOST_CURVES_ON_SCREEN)
    charts = [
        chart
        for each in results
        if each.points
        for chart in result_charts(each, MOST_CURVES_ON_SCREEN)
    ]
    # Those of chosen points come last, right above the table that chooses them.
    return sorted(charts, key=lambda chart: chart.is_of_chosen_points)
