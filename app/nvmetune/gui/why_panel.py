"""The top of step 1: the verdict, the cards, the grid, and the one click that fills it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from nvmetune.errors import BadInput
from nvmetune.gui import dialogs
from nvmetune.gui.box_fields import BoxFields
from nvmetune.gui.card_view import CardView
from nvmetune.gui.grid_view import GridView
from nvmetune.gui.overview import Overview, identity_of
from nvmetune.gui.state import WindowState
from nvmetune.gui.widgets import STRETCH, button, column, frame, label, row, set_tone
from nvmetune.machine.obstacles import is_readable
from nvmetune.machine.target import shown_path
from nvmetune.present import cards
from nvmetune.present.cards import Statement, Tone
from nvmetune.present.grid_model import EMPTY_GRID
from nvmetune.results.ratings import parse_rated, show_rated
from nvmetune.units import format_duration

if TYPE_CHECKING:
    from nvmetune.gui.tuning import Tuning
    from nvmetune.gui.why_tests import Answered, WhyTests
    from nvmetune.measure.progress import Progress

_BAR_STEPS = 1000
_CLOSING_WAIT_S = 5
_OF_ANY_FOLDER = Statement("A test tells how fast the disk under a folder is, and why.", Tone.NOTE)
_NO_NVME = Statement("This machine has no NVMe drive. Any folder can be tested.", Tone.NOTE)
_TESTING = Statement("Testing…", Tone.NOTE)


class WhyPanel(QWidget):
    """What it needs for a test is loaded at the first click, for a quick start."""

    #: A result, and where it is kept.
    tested = Signal(object, str)
    checklist_wanted = Signal()
    slots_wanted = Signal()

    def __init__(self, state: WindowState, tuning: "Callable[[], Tuning]") -> None:
        super().__init__()
        self._state = state
        self._tuning = tuning
        self._tests: WhyTests | None = None
        self._thread: threading.Thread | None = None
        self._drive: str | None = None
        self._own_folder: str | None = None
        self._answered: Answered | None = None
        self.verdict = label(role="title")
        self.checklist_button = button("Show", self.checklist_wanted.emit, "link")
        self.checklist_button.setAccessibleName("Show the settings")
        self._cards = CardView(), CardView(), CardView(self.checklist_button)
        card_row = row(*self._cards, gap=8)
        for place in range(len(self._cards)):
            card_row.setStretch(place, 1)
        self._card_row = frame(card_row, "", (0, 0))
        self.grid = GridView()
        self._chain = label(role="strong")
        self._answer_place = column()
        self._answer_card = frame(self._answer_place)
        bench = row(column(self.grid, STRETCH, gap=0), self._controls(), gap=20)
        bench.setStretch(0, 1)
        test_card = frame(column(bench, self._chain, gap=8), margins=(14, 10))
        self.setLayout(column(self.verdict, self._card_row, test_card, self._answer_card, gap=8))
        state.overview_changed.connect(self._on_overview)
        state.rated_changed.connect(self._recall_rating)
        state.activity_changed.connect(self._update_controls)
        self._update_controls()

    def _controls(self) -> QWidget:
        self.box = BoxFields()
        self.box.edited.connect(self._on_rating)
        self._share = label(role="figure", wrap=False)
        self._share_bar = _bar("Share of the rated speed")
        self.test_button = button("", self.test, "primary")
        self.test_button.setMinimumHeight(self.fontMetrics().height() * 2 + 4)
        self.folder_button = button("Another folder…", self._ask_for_folder, "link")
        self._where = label(role="small")
        self.progress_label = label(role="small")
        self._progress_bar = _bar("Progress")
        self.picture_button = button("Copy picture", lambda: self._tested().copy_picture())
        self.pdf_button = button("Save PDF", lambda: self._tested().save_pdf())
        controls = column(
            self.box,
            self._share,
            self._share_bar,
            STRETCH,
            self.progress_label,
            self._progress_bar,
            self._where,
            row(self.folder_button, STRETCH),
            self.test_button,
            row(self.picture_button, self.pdf_button, gap=6),
            gap=4,
        )
        made = frame(controls, "", (0, 0))
        made.setFixedWidth(self.fontMetrics().height() * 15)
        return made

    def _tested(self) -> "WhyTests":
        assert self._tests
        return self._tests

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
        if (rated := self._typed_rating()) is None:
            return
        self.setFocus()  # Or the button, as it is disabled, would hand it to a field.
        self.show_progress(None)
        self._thread = self._tests.start(self.target, rated)
        self.grid.show_grid(EMPTY_GRID)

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
        self._progress_bar.setValue(
            round(progress.share_done * _BAR_STEPS) if progress and is_measuring else 0
        )

    def show_answer(self, answered: "Answered | None") -> None:
        if self._answered and answered is not self._answered:
            self._answered.causes.hide()
            self._answered.causes.deleteLater()
        self._answered = answered
        self.grid.show_grid(answered.grid if answered else EMPTY_GRID)
        if answered:
            self._answer_place.addWidget(answered.causes)
        self._update_controls()

    def show_last_answer(self) -> None:
        self.show_answer(self._answered)

    def _typed_rating(self) -> dict[str, float] | None:
        """None where it cannot be read, which the user is told."""
        try:
            rated = self.box.rated()
        except BadInput as error:
            self._state.complain(error)
            return None
        self.box.show_rated(rated)
        if not self._own_folder:
            self._state.remember_rated(self._drive or "", show_rated(rated))
        return rated

    def _on_rating(self) -> None:
        if (rated := self._typed_rating()) is None:
            return
        self._state.told.emit("", "note")
        if self._tests:
            self._tests.judge_again(rated)
        self._update_controls()

    def _recall_rating(self) -> None:
        self.box.show_rated(self._remembered_rating())

    def _remembered_rating(self) -> dict[str, float]:
        """Another folder can lie on another disk. Step 3 keeps what was typed, right or wrong."""
        if self._own_folder or self._drive is None:
            return {}
        try:
            return parse_rated(self._state.rated_text(self._drive))
        except BadInput:
            return {}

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
            self._forget()

    def _forget(self) -> None:
        if self._tests:
            self._tests.forget()
        self._recall_rating()
        self.show_answer(None)

    def _show_cards(self) -> Statement:
        """Returns what they come to."""
        overview = self._state.overview
        drive = overview.drive_summary if overview and not self._own_folder else None
        self._card_row.setVisible(drive is not None)
        if not overview or not drive:
            return _NO_NVME if overview and not overview.machine.drives else _OF_ANY_FOLDER
        health = cards.health_card(overview.health)
        slot = cards.slot_card(drive, self._remembered_rating().get("read"))
        settings = cards.settings_card(overview.findings, overview.tried_in_vain)
        for view, card in zip(self._cards, (health, slot, settings), strict=True):
            view.show_card(card)
        return cards.verdict_of_looking(drive, health, slot)

    def _show_verdict(self) -> None:
        answered = None if self.is_running else self._answered
        verdict = self._show_cards()
        if self.is_running:
            verdict = _TESTING
        elif answered and verdict.tone is not Tone.BAD:
            verdict = answered.verdict
        self.verdict.setText(verdict.text)
        set_tone(self.verdict, "" if verdict.tone is Tone.NOTE else verdict.tone)
        self._chain.setText(answered.chain if answered else "")
        self._chain.setVisible(bool(self._chain.text()))
        share = answered.share if answered else None
        self._share.setVisible(share is not None)
        self._share_bar.setVisible(share is not None)
        if answered and share is not None:
            self._share.setText(f"{answered.share_words} of the box")
            self._share_bar.setValue(round(min(share, 1) * _BAR_STEPS))

    def _update_controls(self) -> None:
        target = self.target
        is_idle = self._state.idle
        has_answer = self._answered is not None and not self.is_running
        self._show_verdict()
        self.test_button.setText("&Test again, 1 min" if has_answer else "&Test this drive, 1 min")
        self.test_button.setEnabled(is_idle and target is not None)
        self.folder_button.setEnabled(is_idle)
        self.box.set_read_only(self.is_running)
        for widget in (self.progress_label, self._progress_bar):
            widget.setVisible(self.is_running)
        for part in (self._answer_card, self.picture_button, self.pdf_button):
            part.setVisible(has_answer)
        self._answer_card.setEnabled(is_idle)
        self._where.setText(_where_it_tests(target))
        self._where.setVisible(not self.is_running)
        self.folder_button.setVisible(not self.is_running)


def _bar(name: str) -> QProgressBar:
    bar = QProgressBar(maximum=_BAR_STEPS)
    bar.setTextVisible(False)
    bar.setAccessibleName(name)
    return bar


def _where_it_tests(target: str | None) -> str:
    if target is None:
        return "Choose a folder on the drive that you want tested."
    if target.startswith("/dev/"):
        return f"Only reads {target}, with a password. A folder on it tells more."
    return f"Writes up to 20 GB in {shown_path(target)}, and leaves nothing."
