"""The one window: the step rail, the steps, and what must stay in sight on all of them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QButtonGroup, QDialog, QStackedWidget, QWidget

from nvmetune.glossary import terms_in
from nvmetune.gui import dialogs
from nvmetune.gui.machine_page import MachinePage
from nvmetune.gui.overview import Overview
from nvmetune.gui.state import WindowState
from nvmetune.gui.table_view import TableView
from nvmetune.gui.theme import style_sheet
from nvmetune.gui.widgets import STRETCH, Banner, Label, button, column, facts, frame, label, row
from nvmetune.host import Host
from nvmetune.tuning.changes import restart_report, status_sentence
from nvmetune_core import __version__
from nvmetune_core.records import Notice

if TYPE_CHECKING:
    from nvmetune.gui.checklist_page import ChecklistPage
    from nvmetune.gui.measure_page import MeasurePage
    from nvmetune.gui.results_page import ResultsPage
    from nvmetune.gui.tuning import Tuning
    from nvmetune.measure.request import StudyRequest
    from nvmetune.measure.schedule import Schedule
    from nvmetune.measure.session import Ending
    from nvmetune.results.model import Result

Page = TypeVar("Page", bound=QWidget)
STEPS = ("machine", "checklist", "measure", "results")
_TITLES = ("Drive", "Checklist", "Measure", "Results")
_NOT_REMEMBERED = (
    "Your choices are not remembered meanwhile. No tuning and no result depends on that file."
)


class Window(QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self.setWindowTitle("nvmetune")
        self.setAcceptDrops(True)
        self._restyle()
        self.state = state = WindowState(host, self)
        self._notices_told: set[Notice] = set()
        self._closing = False
        self._pages = QStackedWidget()
        self.step = STEPS[0]
        self._notice_action: Callable[[], object] = lambda: None
        self.notice_button = button("", lambda: self._notice_action(), "link")  # noqa: PLW0108
        self.notice_button.hide()
        dismiss = button("Dismiss", lambda: self.notice.say(""), "link")
        self.notice = Banner("", "note", self.notice_button, dismiss)
        self.update_button = button("U&pdate the helper", self._update_helper)
        self.mismatch_notice = Banner("", "warning", self.update_button)
        notices = self.mismatch_notice, self.notice
        content = frame(column(*notices, self._pages, grow=self._pages), "", (16, 10))
        right = column(content, self._footer(), gap=0, grow=content)
        self.setLayout(row(self._rail(), right, gap=0, grow=right))

        state.told.connect(self.notice.say)
        state.told.connect(self.notice_button.hide)
        state.offered.connect(self._offer_with_the_notice)
        state.overview_changed.connect(self._on_overview)
        state.test_wanted.connect(self._test_the_drive)
        state.activity_changed.connect(self._show_state)
        QShortcut(QKeySequence.StandardKey.Refresh, self, state.refresh)
        QShortcut(QKeySequence.StandardKey.HelpContents, self, self._explain)
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)
        self.go_to(state.settings.step if state.settings.step in STEPS else STEPS[0])
        if state.settings_problem:
            self.notice.say(f"{state.settings_problem} {_NOT_REMEMBERED}", "warning")
        line = self.fontMetrics().height()
        self.resize(QSize(line * 80, line * 48).boundedTo(self.screen().availableSize() * 0.95))
        self.restoreGeometry(QByteArray.fromHex(state.settings.window.encode()))
        self.next_button.setFocus()
        state.refresh()

    # Each step is made only when it is needed, for a quick start.
    @cached_property
    def _tuning(self) -> "Tuning":
        from nvmetune.gui.tuning import Tuning

        return Tuning(self.state, self)

    @cached_property
    def machine_page(self) -> MachinePage:
        page = MachinePage(self.state, lambda: self._tuning)
        page.why.tested.connect(self._on_tested)
        page.why.checklist_wanted.connect(partial(self.go_to, "checklist"))
        return self._added(page)

    @cached_property
    def checklist_page(self) -> "ChecklistPage":
        from nvmetune.gui.checklist_page import ChecklistPage

        page = ChecklistPage(self.state, self._tuning)
        page.proof_wanted.connect(self._prove)
        return self._added(page)

    @cached_property
    def measure_page(self) -> "MeasurePage":
        from nvmetune.gui.measure_page import MeasurePage

        page = MeasurePage(self.state, self._tuning)
        page.measured.connect(self._on_measured)
        return self._added(page)

    @cached_property
    def results_page(self) -> "ResultsPage":
        from nvmetune.gui.results_page import ResultsPage

        page = ResultsPage(self.state, self._tuning)
        page.resume_wanted.connect(self._resume)
        page.another_run_wanted.connect(self._run_again)
        page.checklist_wanted.connect(partial(self.go_to, "checklist"))
        return self._added(page)

    def _added(self, page: Page) -> Page:
        self._pages.addWidget(page)
        self.state.announce()
        return page

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Steps and charts are made after the footer, and would otherwise come after it."""
        for control in self._footer_controls:
            QWidget.setTabOrder(self.previousInFocusChain() or self, control)
        return super().focusNextPrevChild(forward)

    def _offer_with_the_notice(self, text: str, action: Callable[[], object]) -> None:
        self._notice_action = action
        self.notice_button.setText(text)
        self.notice_button.show()

    def go_to(self, step: str) -> None:
        if step != self.step and self.notice.property("tone") == "good":  # Its work is done.
            self.state.told.emit("", "note")
        self.step = step
        index = STEPS.index(step)
        self._pages.setCurrentWidget(getattr(self, f"{step}_page"))
        self.step_buttons[step].setChecked(True)
        self.back_button.setEnabled(index > 0)
        self.next_button.setEnabled(index < len(STEPS) - 1)
        if step != self.state.settings.step:
            self.state.remember(step=step)

    def _move(self, by: int) -> None:
        self.go_to(STEPS[STEPS.index(self.step) + by])

    def _rail(self) -> QWidget:
        self.step_buttons = {
            step: button(f"&{number}   {title}", partial(self.go_to, step), "step")
            for number, (step, title) in enumerate(zip(STEPS, _TITLES, strict=True), 1)
        }
        group = QButtonGroup(self)
        for each in self.step_buttons.values():
            each.setCheckable(True)
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            group.addButton(each)
        name = frame(column(label("nvmetune", "title", wrap=False)), "", (10, 6))
        version = frame(column(label(f"Version {__version__}", "small")), "", (10, 2))
        self.terms_button = button("Explain the terms", self._explain, "link")
        steps = column(
            name, *self.step_buttons.values(), STRETCH, self.terms_button, version, gap=4
        )
        return frame(steps, "rail", (10, 10))

    def _footer(self) -> QWidget:
        self.state_label = label(wrap=False)
        self.changes_button = button("Show", self._show_changes, "link")
        self.undo_button = button("&Undo all changes", self._undo)
        self.cancel_button = button("Cancel", self.state.cancel)
        self.back_button = button("&Back", lambda: self._move(-1))
        self.next_button = button("&Next", lambda: self._move(1))
        changes = self.cancel_button, self.changes_button, self.undo_button
        steps = self.back_button, self.next_button
        self._footer_controls = (*changes, *steps)
        return frame(row(self.state_label, *changes, STRETCH, *steps), "footer", (16, 7))

    def _show_state(self) -> None:
        state = self.state
        status = state.overview.status if state.overview else None
        changed = bool(status and (status.settings or status.kept))
        if state.activity or not state.overview:
            self.state_label.setText(f"{state.activity or 'Reading the machine'}…")
        elif status:
            self.state_label.setText(status_sentence(state.overview.machine, status))
        elif state.mismatch:
            self.state_label.setText("Earlier changes stay in force, and cannot be shown.")
        else:
            self.state_label.setText("")
        self.cancel_button.setVisible(state.stop is not None and not state.stop.is_set())
        self.update_button.setEnabled(state.idle)
        self.changes_button.setVisible(changed and not state.activity)
        self.undo_button.setVisible(changed)
        self.undo_button.setEnabled(not state.activity)

    def _on_overview(self, overview: Overview) -> None:
        self._show_mismatch()
        if not overview.status:
            return
        news = [notice for notice in overview.status.notices if notice not in self._notices_told]
        self._notices_told.update(news)
        lines = [notice.text for notice in news]
        tone = "warning"
        if self.state.settings.kept_in_boot not in ("", overview.boot_id):
            self.state.remember(kept_in_boot="")
            if report := restart_report(overview.machine, overview.status):
                tone = "good" if report.all_took and not lines else tone
                lines.insert(0, report.text)
        if lines:
            earlier = [self.notice.text] if self.notice.text else []
            self.notice.say("\n".join(earlier + lines), tone)

    def _show_mismatch(self) -> None:
        mismatch = self.state.mismatch
        if not mismatch:
            words = ""
        elif self.state.can_install_helper:  # The button is the next step, and not a command.
            words = (
                f"The root helper is version {mismatch.helper_version}, and this nvmetune is "
                f"{mismatch.app_version}. What the helper has changed stays in force. To change "
                "or undo anything, update it."
            )
        else:
            words = str(mismatch)
        self.mismatch_notice.say(words, "warning")
        self.update_button.setVisible(self.state.can_install_helper)

    def _update_helper(self) -> None:
        self._tuning.install_helper()

    def _show_changes(self) -> None:
        self._tuning.show_changes()

    def _undo(self) -> None:
        from nvmetune.gui.undoing import undo

        undo(self.state, self)

    def _explain(self) -> None:
        page = self._pages
        texts = [each.text() for each in page.findChildren(Label) if each.isVisible()]
        texts += [each.text() for each in page.findChildren(QAbstractButton) if each.isVisible()]
        for table in page.findChildren(TableView):
            if table.isVisible():
                texts += [text for cells in table.texts() for text in cells]
        terms = terms_in("\n".join(texts))
        body = frame(facts(terms)) if terms else label("This step has none just now.")
        dialogs.report(self, "The terms in this step", body)

    def _prove(self) -> None:
        from nvmetune.gui.proving import offer_proof
        from nvmetune.studies.prove import PROVE

        def start(schedule: "Schedule") -> None:
            self.go_to("measure")
            self.measure_page.start(schedule)

        offer_proof(self.state, self, self.measure_page.form.usual_request(PROVE), start)

    def _resume(self, result: "Result", path: str) -> None:
        self.go_to("measure")
        self.measure_page.resume_result(result, path)

    def _run_again(self, request: "StudyRequest") -> None:
        self.measure_page.run_again(request, on_start=partial(self.go_to, "measure"))

    def _test_the_drive(self) -> None:
        self.go_to("machine")
        if self.machine_page.why.target and not self.state.activity:
            self.machine_page.why.test()

    def _on_measured(self, outcome: "Ending") -> None:
        if outcome.result.awaits_end_of_boot:
            self.state.remember(kept_in_boot=outcome.result.awaits_end_of_boot)
        self.results_page.add(outcome.result, next(iter(outcome.paths), ""))
        if outcome.result.complete and self.step == "measure":
            self.go_to("results")

    def _on_tested(self, result: "Result", path: str) -> None:
        """Step 4 finds it in the library by itself, unless it has been opened already."""
        if "results_page" in vars(self) or not path:
            self.results_page.add(result, path)

    def _restyle(self) -> None:
        if (sheet := style_sheet()) != self.styleSheet():
            self.setStyleSheet(sheet)

    def event(self, event: QEvent) -> bool:
        kinds = QEvent.Type
        if event.type() in (kinds.ApplicationPaletteChange, kinds.ApplicationFontChange):
            self._restyle()
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.go_to("results")
        urls = event.mimeData().urls()
        self.results_page.open_files([url.toLocalFile() for url in urls if url.isLocalFile()])

    def close_now(self) -> None:
        self._closing = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        measuring = vars(self).get("measure_page")
        if measuring and measuring.is_running and not self._closing:
            event.ignore()
            body = [label("The finished points are kept, and its temporary settings go back.")]
            dialogs.confirm(
                self, "Stop the study and close?", body, "Stop and close", self.close_now
            )
            return
        self.state.remember(window=self.saveGeometry().toHex().toStdString())
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.state.close()
        if measuring:
            measuring.form.remember()
            measuring.stop_and_wait()
        if first_step := vars(self).get("machine_page"):
            first_step.why.stop_and_wait()
        event.accept()
