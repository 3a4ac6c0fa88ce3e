"""Step 3: a study, drawn while it runs; or the drives' own load."""

import queue
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from nvmetune.bus.desktop import notify
from nvmetune.gui import dialogs
from nvmetune.gui.live_charts import LiveCharts
from nvmetune.gui.measure_form import MeasureForm
from nvmetune.gui.state import WindowState
from nvmetune.gui.tuning import Tuning
from nvmetune.gui.usual_values import usual_values
from nvmetune.gui.widgets import Banner, Part, button, column, frame, label, row
from nvmetune.gui.work import Latest
from nvmetune.machine.target import SPDK_NULL
from nvmetune.measure import briefing
from nvmetune.measure.health import CriticalWarning
from nvmetune.measure.processes import Stopped
from nvmetune.measure.progress import Progress
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Ending, Session, User
from nvmetune.present.charts.axes import shortened
from nvmetune.present.charts.model import Chart
from nvmetune.present.headline import headline
from nvmetune.results.ceilings import rate_text
from nvmetune.results.model import Point, Result
from nvmetune.studies import STUDIES
from nvmetune.studies.planning import plan_study
from nvmetune.studies.resuming import request_to_resume
from nvmetune.units import count, format_duration, format_latency, format_number, join_words
from nvmetune.use_case import UseCase
from nvmetune_core.errors import Error

if TYPE_CHECKING:
    from nvmetune.gui.plots import ChartGrid
    from nvmetune.gui.watch_view import WatchView

_BAR_STEPS = 1000
_CLOSING_WAIT_S = 5
_LONGEST_BRIEFING = 700
_NO_CHARTS = "The curves are drawn here while it measures."
_ABOUT_WATCHING = "What the drive is doing right now, and for whom. It starts no load."


class MeasurePage(QWidget):
    measured = Signal(object)

    def __init__(self, state: WindowState, tuning: Tuning) -> None:
        super().__init__()
        self._state = state
        self._tuning = tuning
        self._planning = Latest(state.worker)
        self._schedule: Schedule | None = None
        self._session: Session | None = None
        self._thread: threading.Thread | None = None
        self._newest: Progress | None = None
        self._live: LiveCharts | None = None
        #: The study whose curves are in the charts.
        self._drawn_study = ""
        self._last_points: list[Point] = []
        self.charts: ChartGrid | None = None
        self.watch_view: WatchView | None = None

        self.form = MeasureForm(state)
        self._subtitle = label(role="muted")
        self.outline_notice = Banner()
        self.rate_label = label(role="figure", wrap=False)
        self.progress_label = label()
        self._bar = QProgressBar(maximum=_BAR_STEPS)
        self._bar.setTextVisible(False)
        self.start_button = button("&Start", self._on_start, "primary")
        self.stop_button = button("&Stop", self._stop, "primary")
        self.watch_button = button("Watc&h only", self._watch)
        self.watch_button.setToolTip(_ABOUT_WATCHING)
        heading = row(
            label("Measure", "title", wrap=False), self._subtitle, gap=18, grow=self._subtitle
        )
        status = column(self.outline_notice, self.progress_label, self._bar, gap=5)
        buttons = self.watch_button, self.start_button, self.stop_button
        controls = row(self.rate_label, status, *buttons, grow=status)
        self.rate_label.setMinimumWidth(self.fontMetrics().height() * 13)
        self._no_charts = label(_NO_CHARTS, "muted")
        self._no_charts.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._chart_place = column(self._no_charts)
        bench = column(self.form, controls, self._chart_place, grow=self._chart_place)
        self._bench = frame(bench, "", (0, 0))
        self._body = column(self._bench)
        self.setLayout(column(heading, self._body, grow=self._body))
        self.form.changed.connect(self._plan)
        state.overview_changed.connect(self.form.offer_targets)
        state.choice_changed.connect(self._plan)
        state.activity_changed.connect(self._update_controls)

    @property
    def is_running(self) -> bool:
        return self._session is not None

    @property
    def is_planning(self) -> bool:
        return self._planning.pending

    def showEvent(self, _: QShowEvent) -> None:
        self._plan()
        self._draw_what_is_new()

    def draw(self, charts: list[Chart]) -> None:
        """The plotting library is loaded only now, since it takes longer than all the window."""
        if self.charts is None:
            from nvmetune.gui.plots import ChartGrid

            self.charts = ChartGrid()
            self._chart_place.addWidget(self.charts)
        self._show_charts(True)
        self.charts.draw(charts)

    def _show_charts(self, are_shown: bool) -> None:
        self._no_charts.setVisible(not are_shown)
        if self.charts:
            self.charts.setVisible(are_shown)

    def start(self, schedule: Schedule) -> None:
        """For a study that the user has agreed to elsewhere."""
        self._end_watch_for_a_study()
        self.form.choose_study(schedule.context.study.name)
        self._run(schedule, None)

    def resume_result(self, result: Result, path: str) -> None:
        self._end_watch_for_a_study()
        self.form.choose_study(result.study)
        self._state.worker.start(
            lambda: plan_study(self._state.host, request_to_resume(result)),
            lambda schedule: self._confirm_writing(schedule, path),
            self._state.complain,
        )

    def run_again(self, request: StudyRequest, on_start: Callable[[], object]) -> None:
        def ask(schedule: Schedule) -> None:
            targets = join_words(target.name for target in schedule.context.targets)
            body: list[Part] = [label(f"On {targets}. {briefing.describe(schedule)}")]
            if erased := _erasing(schedule):
                body.append(Banner(erased, "bad"))
            if schedule.hazards:
                body.append(Banner(briefing.hazards(schedule), "warning"))
            title = f"Run “{schedule.context.study.title}” again?"
            dialogs.confirm(self.window(), title, body, "Start", lambda: start(schedule))

        def start(schedule: Schedule) -> None:
            on_start()
            self.start(schedule)

        host = self._state.host
        self._state.act("Planning", lambda: plan_study(host, request), ask)

    def _watch(self) -> None:
        if self.watch_view is None:
            from nvmetune.gui.watch_view import WatchView

            self.watch_view = WatchView(self._state)
            self.watch_view.ended.connect(self._on_watch_ended)
            self._body.addWidget(self.watch_view)
        self._state.told.emit("", "note")
        self.watch_view.start([name for name in self.form.target.chosen if name != SPDK_NULL])
        self._show_watch(True)
        self.watch_view.stop_button.setFocus()

    def _show_watch(self, is_shown: bool) -> None:
        assert self.watch_view
        self._bench.setVisible(not is_shown)
        self.watch_view.setVisible(is_shown)
        self._plan()

    def _end_watch_for_a_study(self) -> None:
        if self.watch_view and self.watch_view.is_running:
            self.watch_view.stop()
            self._show_watch(False)

    def _on_watch_ended(self, ending: Ending | None) -> None:
        gave_way = not self._bench.isHidden()
        self._show_watch(False)
        self._update_controls()
        if ending and not gave_way:
            self.measured.emit(ending)

    def _plan(self) -> None:
        """Tries the target, so it waits until the user has come to this step."""
        host = self._state.host
        if self._bench.isHidden():
            self._subtitle.setText(_ABOUT_WATCHING)
            return
        study = self.form.study.currentData()
        self._subtitle.setText(STUDIES[study].summary)
        if not self._session:
            self._show_charts(study == self._drawn_study)
        if self._state.overview is None or self._session or not self.isVisible():
            return
        try:
            request = self.form.request()
        except Error as caught:
            error = caught
            self._planning.ask(lambda: error, self._on_refusal, self._on_refusal)
        else:
            self._planning.ask(
                lambda: plan_study(host, request), self._on_schedule, self._on_refusal
            )
        self._update_controls()

    def _on_schedule(self, schedule: Schedule) -> None:
        words = [briefing.describe(schedule), *briefing.remarks(schedule)]
        tone = "note"
        if schedule.needs_helper and self._state.helper_missing:
            self._schedule = None
            self.outline_notice.say(
                "Drives, volumes and changing settings take the root helper. Install it in step 2.",
                "warning",
            )
        else:
            if erased := _erasing(schedule):
                words.insert(0, erased)
                tone = "bad"
            self._schedule = schedule
            self.outline_notice.say(shortened(" ".join(words), _LONGEST_BRIEFING), tone)
        self.form.show_usual_values(usual_values(schedule))
        self._update_controls()

    def _on_refusal(self, error: Error) -> None:
        self._schedule = None
        self.outline_notice.say(str(error), "warning")
        self._update_controls()

    def _update_controls(self) -> None:
        if not self._state.activity:
            self._session = None
        running = self._session is not None
        self.form.setVisible(not running)  # A study that goes on need not be the form's.
        self.outline_notice.setVisible(not running and bool(self.outline_notice.text))
        for widget in (self.rate_label, self.progress_label, self._bar, self.stop_button):
            widget.setVisible(running)
        self.start_button.setVisible(not running)
        is_for_drives = self._state.settings.use_case not in (UseCase.NETWORK, UseCase.MEMORY)
        self.watch_button.setVisible(is_for_drives and not running)
        self.watch_button.setEnabled(not (self.watch_view and self.watch_view.is_running))
        ready = self._schedule is not None and not self.is_planning
        self.start_button.setEnabled(ready and self._state.idle)

    def _on_start(self) -> None:
        assert self._schedule
        self._confirm_writing(self._schedule, None)

    def _confirm_writing(self, schedule: Schedule, output: str | None) -> None:
        if schedule.hazards:
            body = [label(f"{briefing.describe(schedule)} {briefing.hazards(schedule)}")]
            dialogs.confirm(self, "Go on?", body, "Start", lambda: self._run(schedule, output))
        else:
            self._run(schedule, output)

    def _run(self, schedule: Schedule, output: str | None) -> None:
        is_another_run = schedule.context.study.name == self._drawn_study and not output
        earlier = self._last_points if is_another_run else []
        live = self._live = LiveCharts(schedule, earlier)

        def on_progress(progress: Progress) -> None:
            if live.see(progress):
                self._newest = progress
                self._state.worker.post(self._show_progress)

        user = User(
            ask_serial=self._tuning.ask_serial,
            on_progress=on_progress,
            ask_despite_health=lambda warning: self._ask_despite(warning, schedule),
        )
        is_confirmed = bool(schedule.hazards)
        self._session = Session(schedule, user, output=output, may_write_much=is_confirmed)
        self._drawn_study = schedule.context.study.name
        self.rate_label.clear()
        self.draw(live.charts)
        self.form.remember()
        self.stop_button.setEnabled(True)
        self._thread = self._state.act("Measuring", self._session.run, self._on_ending)
        self.stop_button.setFocus()

    def _ask_despite(self, warning: CriticalWarning, schedule: Schedule) -> bool:
        """For the study's thread, which waits for the answer."""
        answers: queue.SimpleQueue[int] = queue.SimpleQueue()
        others_go_on = schedule.context.study.spares_the_rest and len(schedule.context.targets) > 1

        def ask() -> None:
            body = [Banner(warning.advice, "bad")]
            dialog = dialogs.Dialog(self, "Measure this drive?", body, "Measure it all the same")
            if others_go_on:
                dialog.cancel_button.setText("Leave it out")
            dialog.finished.connect(answers.put)
            dialog.open()

        self._state.worker.post(ask)
        agreed = bool(answers.get())
        if not agreed and not others_go_on:
            raise Stopped
        return agreed

    def _show_progress(self) -> None:
        """A slow screen skips pictures. It never falls behind."""
        progress = self._newest
        self._newest = None
        if progress is None:
            return
        words = [progress.activity]
        if progress.timeline and progress.running and not progress.is_warm_up:
            piece = progress.timeline[-1]
            rate = rate_text(progress.running, piece.iops)
            if self._state.settings.use_case == UseCase.MEMORY:
                rate = f"{format_number(piece.iops)} accesses/s"
            self.rate_label.setText(rate)
            words.append(format_latency(piece.mean_us))
        else:
            self.rate_label.clear()
        if progress.seconds_left is not None:
            words.append(f"{format_duration(progress.seconds_left)} left")
        self.progress_label.setText("  ·  ".join(words))
        self._bar.setValue(round(progress.share_done * _BAR_STEPS))
        self._draw_what_is_new()

    def _draw_what_is_new(self) -> None:
        is_in_sight = self.isVisible() and not self.window().isMinimized()
        if self._live and self.charts and is_in_sight:
            self.charts.draw(self._live.charts)

    def _on_ending(self, ending: Ending) -> None:
        if self._live and self.charts:
            self._live.catch_up()
            self.charts.draw(self._live.charts)
        self._live = None
        points = self._last_points = ending.result.points
        kept = f" Step 4 has the {count(len(points), 'finished point')}." if points else ""
        if ending.error:
            self._state.complain(type(ending.error)(f"{ending.error}{kept}"))
        elif ending.stopped:
            self._state.told.emit(f"Stopped.{kept}", "note")
        if not ending.stopped and not self.isActiveWindow():
            title = "The study failed" if ending.error else "The study has finished"
            body = str(ending.error or headline(ending.result).answer)
            threading.Thread(target=notify, args=(title, body), daemon=True).start()
        if points or ending.result.complete:
            self.measured.emit(ending)

    def _stop(self) -> None:
        if self._session:
            self._session.stop.set()
            self.stop_button.setEnabled(False)

    def stop_and_wait(self) -> None:
        """Gives a running study the time to save what it has."""
        self._stop()
        if self.watch_view:
            self.watch_view.stop_and_wait()
        if self._thread:
            self._thread.join(_CLOSING_WAIT_S)


def _erasing(schedule: Schedule) -> str:
    names = [each.name for each in schedule.needs.erased]
    return f"This destroys all data on {join_words(names)}." if names else ""
