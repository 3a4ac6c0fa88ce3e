"""The tests that the Test button makes, their fixes, and the view of the newest."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from nvmetune.causes.answering import answer
from nvmetune.causes.judged import share_words
from nvmetune.gui import sharing
from nvmetune.gui.answer_view import AnswerView
from nvmetune.gui.state import WindowState
from nvmetune.gui.table_view import TableView
from nvmetune.gui.tuning import Tuning
from nvmetune.gui.widgets import Banner, Part, button, column, label
from nvmetune.machine.target_lookup import target_to_check
from nvmetune.measure import options
from nvmetune.measure.progress import Progress
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Ending, Session, User
from nvmetune.present import answer_words
from nvmetune.present.cards import Statement
from nvmetune.present.front import front_of
from nvmetune.present.grid import filled_grid
from nvmetune.present.grid_model import EMPTY_GRID, TITLES, Grid
from nvmetune.present.report.export import ReportOptions
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.waits import before_and_after_table, waits_table
from nvmetune.results import store
from nvmetune.results.answer import FoundCause
from nvmetune.results.model import Result
from nvmetune.studies import asking_why
from nvmetune.studies.why import WHY
from nvmetune.tuning.choice import EVERYDAY_PROFILE, Choice
from nvmetune.tuning.plan import Plan

if TYPE_CHECKING:
    from nvmetune.gui.why_panel import WhyPanel

_OF_THE_SLOT = ("link", "uplink")


class Answered(NamedTuple):
    """What the panel shows of a test."""

    verdict: Statement
    grid: Grid
    #: From the box to what was measured, or else what stands in for the speeds.
    chain: str
    share: float | None
    share_words: str
    causes: QWidget


class WhyTests:
    def __init__(self, state: WindowState, tuning: Tuning, panel: "WhyPanel") -> None:
        self._state = state
        self._tuning = tuning
        self._panel = panel
        self._stop: threading.Event | None = None
        self._target = ""
        self._before: Result | None = None
        self._result: Result | None = None
        self._path = ""
        #: By each fix that was offered since the last test: the tunables that it changes.
        self._offered: dict[str, set[str]] = {}
        self._drawn_with: tuple[list[str], bool] | None = None
        state.overview_changed.connect(lambda _: self._draw_if_changed())

    @property
    def is_running(self) -> bool:
        return self._stop is not None and self._stop is self._state.stop

    def forget(self) -> None:
        """Another drive or folder was chosen, of which a running test says nothing."""
        if self.is_running:
            self._state.cancel()
        self._target = ""
        self._before = None
        self._result = None

    def start(self, target: str, rated: dict[str, float]) -> threading.Thread:
        request = StudyRequest(WHY.name, (target,)).with_default(options.RATED, rated or None)
        self._target = target
        stop = self._stop = threading.Event()

        def on_progress(progress: Progress) -> None:
            grid = filled_grid(progress.points, rated, expected=TITLES)
            self._state.worker.post(partial(show, progress, grid))

        def show(progress: Progress, grid: Grid) -> None:
            if self.is_running and target == self._target:
                self._panel.show_progress(progress)
                if progress.points:
                    self._panel.grid.show_grid(grid)

        def run(schedule: Schedule) -> Ending:
            session = Session(schedule, User(self._tuning.ask_serial, on_progress))
            session.stop = stop
            return session.run()

        work = partial(asking_why.load_or_look, self._state.host, request, run, asking_why.Saver())
        return self._state.act("Testing", work, partial(self._on_ending, target), stop)

    def judge_again(self, rated: dict[str, float]) -> None:
        """A rating that is typed afterwards needs no new test."""
        if self._result:
            result = replace(self._result, rated=rated)
            result.answer = answer(result)
            self._take_the_place_of_the_newest(result)

    def copy_picture(self) -> None:
        assert self._result
        sharing.copy_picture(self._state, [self._result], ReportOptions())

    def save_pdf(self) -> None:
        assert self._result
        sharing.export(self._state, self._panel, [self._result], "pdf", ReportOptions())

    def _on_ending(self, target: str, ending: Ending) -> None:
        if ending.stopped or target != self._target:
            self._state.told.emit("The test was stopped.", "note")
            self._panel.show_last_answer()
            return
        if ending.error:
            self._state.complain(ending.error)
        self._before = self._result
        self._result = ending.result
        self._path = next(iter(ending.paths), "")
        self._offered = {}
        self._draw()
        self._panel.tested.emit(ending.result, self._path)

    def _take_the_place_of_the_newest(self, result: Result) -> None:
        self._result = result
        self._draw()
        if self._path:
            save = partial(store.save, result, self._path)
            self._state.worker.start(save, lambda _: None, self._state.complain)

    def _applied(self) -> list[str]:
        status = self._state.overview.status if self._state.overview else None
        in_force = {setting.tunable for setting in status.settings} if status else set()
        return [fix for fix, tunables in self._offered.items() if tunables <= in_force]

    def _draw_if_changed(self) -> None:
        """Drawing anew would fold the view, and lose the keyboard's focus."""
        if self._result and self._drawn_with != (self._applied(), self._state.helper_missing):
            self._draw()

    def _draw(self) -> None:
        result = self._result
        assert result
        assert result.answer
        self._drawn_with = self._applied(), self._state.helper_missing
        further_step = None
        if result.answer.root_would_tell_more:
            further_step = self._button("Check the rest, with one &password", self._check_as_root)
        figures = list(self._figures(result))
        waits = waits_table(result)
        folded = [_table(waits)] if waits.rows else []
        front = front_of(result)
        share = result.answer.share_of_rated
        answered = Answered(
            verdict=front.verdict,
            grid=front.grid if front.grid.rows else EMPTY_GRID,
            chain=front.chain.text if front.chain else result.answer.standing,
            share=share,
            share_words=share_words(share or 0),
            causes=AnswerView(result, self._fix_button, figures, further_step, folded),
        )
        self._panel.show_answer(answered)

    def _figures(self, result: Result) -> Iterator[Part]:
        if reservations := answer_words.reservations(result):
            yield Banner("\n".join(reservations), "warning")
        if self._before:
            yield from (Banner(line, "good") for line in answer_words.gone(self._before, result))
            if (changes := before_and_after_table(self._before, result)).rows:
                yield _table(changes)

    def _fix_button(self, cause: FoundCause) -> QWidget | None:
        if cause.id in _OF_THE_SLOT:
            return button("Show the slots", self._panel.slots_wanted.emit)
        if not cause.fix:
            return None
        if cause.fix in self._applied():
            return button("Applied. Test again", self._panel.test, "primary")
        return self._button("Fix…", partial(self._offer, cause.fix))

    def _button(self, text: str, through_helper: Callable[[], None]) -> QWidget | None:
        if not self._state.helper_missing:
            return button(text, through_helper)
        if self._state.can_install_helper:
            return button("Install the helper for this", self._tuning.install_helper)
        return None

    def _offer(self, fix: str) -> None:
        state = self._state
        host = state.host
        overview = state.overview
        assert overview
        name = self._target

        def plan() -> Plan:
            target = target_to_check(host.system, overview.machine, name, captured=False)
            drives = tuple(placed.drive.name for placed in target.drives)
            choice = Choice(profile=EVERYDAY_PROFILE, drives=drives, targets=(target,), only=(fix,))
            findings = choice.findings(host, overview.machine)
            return choice.plan(overview.machine, findings, overview.status)

        def offer(made: Plan) -> None:
            if not made.changes:
                state.told.emit("That is no longer there to be changed. Test again.", "note")
                return
            self._offered[fix] = {change.tunable for change in made.changes}
            self._tuning.offer(overview, made)

        state.worker.start(plan, offer, state.complain)

    def _check_as_root(self) -> None:
        assert self._result
        work = partial(asking_why.checked_as_root, self._state.host, self._result)
        activity = "Checking the rest; a password may be asked for"
        self._state.act(activity, work, self._take_the_place_of_the_newest)


def _table(content: Table) -> Part:
    view = TableView(content.header, content.cells, content.wordy, sortable=False)
    view.setAccessibleName(content.title)
    parts = column(label(content.title, "strong"), view, gap=4)
    if content.note:
        parts.addWidget(label(content.note, "small"))
    parts.addStretch(1)
    return parts
