"""The Test button: one click for an answer, one for each fix, and one to test again."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QProgressBar, QWidget

from nvmetune.gui import dialogs
from nvmetune.gui.overview import Overview, identity_of
from nvmetune.gui.state import WindowState
from nvmetune.gui.widgets import STRETCH, button, column, frame, label, row
from nvmetune.machine.obstacles import is_readable
from nvmetune.machine.target import shown_path
from nvmetune.units import format_duration

if TYPE_CHECKING:
    from nvmetune.gui.tuning import Tuning
    from nvmetune.gui.why_tests import WhyTests
    from nvmetune.measure.progress import Progress

_BAR_STEPS = 1000
_CLOSING_WAIT_S = 5


class WhyPanel(QFrame):
    """What it needs for a test is loaded at the first click, for a quick start."""

    #: A result, and where it is kept.
    tested = Signal(object, str)

    def __init__(self, state: WindowState, tuning: "Callable[[], Tuning]") -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._state = state
        self._tuning = tuning
        self._tests: WhyTests | None = None
        self._thread: threading.Thread | None = None
        self._drive = ""
        self._own_folder: str | None = None
        self._shown: QWidget | None = None
        self.test_button = button("", self.test, "primary")
        self.folder_button = button("Another folder…", self._ask_for_folder, "link")
        self.rated = QLineEdit(placeholderText="such as 7450/6900 MB/s")
        self.rated.setAccessibleName("On the box")
        self.rated.setMaximumWidth(self.fontMetrics().height() * 13)
        self.rated.editingFinished.connect(self._judge_again)
        self._where = label(role="small")
        self.progress_label = label()
        self._bar = QProgressBar(maximum=_BAR_STEPS)
        self._bar.setTextVisible(False)
        self._progress = frame(column(self.progress_label, self._bar, gap=5), "", (0, 0))
        self._answer_place = column()
        controls = row(
            self.test_button, STRETCH, label("On the box", "muted", wrap=False), self.rated
        )
        place = row(self._where, self.folder_button, grow=self._where)
        layout = column(column(controls, place, gap=4), self._progress, self._answer_place)
        layout.setContentsMargins(14, 12, 14, 12)
        self.setLayout(layout)
        state.overview_changed.connect(self._on_overview)
        state.activity_changed.connect(self._update_controls)
        self._update_controls()

    @property
    def target(self) -> str | None:
        """A folder on the chosen drive. One that has none of the user's is only read."""
        overview = self._state.overview
        if not overview or self._own_folder or overview.folder or not overview.drive:
            return self._own_folder or (overview.folder if overview else None)
        spaces = (route.namespace for route in overview.drive.routes if is_readable(route))
        return next((f"/dev/{space.name}" for space in spaces), None)

    @property
    def is_running(self) -> bool:
        return bool(self._tests and self._tests.is_running)

    def test(self) -> None:
        from nvmetune.gui.why_tests import WhyTests

        if not self._tests:
            self._tests = WhyTests(self._state, self._tuning(), self)
        assert self.target
        self.setFocus()  # Or the button, as it is disabled, would hand it to the field.
        self.show_progress(None)
        self._thread = self._tests.start(self.target, self.rated.text())

    def stop_and_wait(self) -> None:
        if self.is_running and self._thread:
            self._state.cancel()
            self._thread.join(_CLOSING_WAIT_S)

    def show_progress(self, progress: "Progress | None") -> None:
        words = [progress.activity if progress else "Getting ready"]
        if progress and progress.seconds_left is not None:
            words.append(f"at most {format_duration(progress.seconds_left)} left")
        self.progress_label.setText("  ·  ".join(words))
        is_measuring = progress and progress.seconds_left is not None
        self._bar.setValue(
            round(progress.share_done * _BAR_STEPS) if progress and is_measuring else 0
        )

    def show_answer(self, view: QWidget | None) -> None:
        if self._shown:
            self._shown.hide()
            self._shown.deleteLater()
        self._shown = view
        if view:
            self._answer_place.addWidget(view)
        self._update_controls()

    def _judge_again(self) -> None:
        if self._tests and self.rated.isModified():
            self.rated.setModified(False)
            self._tests.judge_again(self.rated.text())

    def _ask_for_folder(self) -> None:
        dialogs.choose_folder(self, self._use_folder)

    def _use_folder(self, folder: str) -> None:
        self._own_folder = folder
        self._forget()

    def _on_overview(self, overview: Overview) -> None:
        drive = identity_of(overview.drive) if overview.drive else ""
        if drive != self._drive:
            self._drive = drive
            self._own_folder = None
            self.rated.clear()
            self._forget()

    def _forget(self) -> None:
        if self._tests:
            self._tests.forget()
        self.show_answer(None)

    def _update_controls(self) -> None:
        target = self.target
        is_idle = self._state.idle
        self.test_button.setText("&Test again, 1 min" if self._shown else "&Test this drive, 1 min")
        self.test_button.setEnabled(is_idle and target is not None)
        self.folder_button.setEnabled(is_idle)
        self.rated.setReadOnly(self.is_running)
        self._progress.setVisible(self.is_running)
        if self._shown:
            self._shown.setEnabled(is_idle)
        self._where.setText(_where_it_tests(target))


def _where_it_tests(target: str | None) -> str:
    if target is None:
        return "Choose a folder on the drive that you want tested."
    if target.startswith("/dev/"):
        return f"It only reads {target}, which takes a password. A folder on it would tell more."
    return f"It writes up to 20 GB in {shown_path(target)}, and leaves nothing behind."
