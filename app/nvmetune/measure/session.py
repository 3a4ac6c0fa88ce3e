"""Runs a schedule on its backends: progress, stopping, the write limit, saving and resuming."""

import contextlib
import itertools
import logging
import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nvmetune.bus.desktop import keeping_awake
from nvmetune.causes.explaining import explain
from nvmetune.measure import arms, briefing, cores, limiting, options, sparing
from nvmetune.measure.backend import Backend, Measurement, OnSample
from nvmetune.measure.conditioning import Conditioning
from nvmetune.measure.context import StudyContext
from nvmetune.measure.following import RunFollower, StudyCourse, Until
from nvmetune.measure.health import CriticalWarning, HealthGate
from nvmetune.measure.heat_watch import HeatWatch
from nvmetune.measure.interleaving import interleave, looks_for
from nvmetune.measure.job import Job
from nvmetune.measure.lease import Lease
from nvmetune.measure.likeness import FirstSettings
from nvmetune.measure.new_result import new_result
from nvmetune.measure.points import PointLog
from nvmetune.measure.power import PowerMeter
from nvmetune.measure.processes import LoadFailed, Stopped
from nvmetune.measure.progress import Progress, StudyClock
from nvmetune.measure.run_log import keeping_a_log
from nvmetune.measure.schedule import Schedule, make_schedule
from nvmetune.measure.wear import WriteBudget
from nvmetune.results import caveats
from nvmetune.results.keeper import ResultKeeper
from nvmetune.results.model import Point, Result, RunFigures, Skipped, Slice, Verdict
from nvmetune.tuning.consent import AskSerial
from nvmetune_core.errors import Error, Failed, Refused
from nvmetune_core.tunables.tunable import Change

PILOT_MS = 1000
_PILOT_WARM_UP_MS = 200
_log = logging.getLogger(__name__)

_MOST_TRIES = 3
_DISTURBANCES = (caveats.PAUSED, caveats.JOBS_APART, caveats.SETTING_CHANGED)


class _Run(NamedTuple):
    measurements: Sequence[Measurement]
    slices: Sequence[Slice]
    watts: float | None


@dataclass
class User:
    """How a session reaches whoever started it. Each is called on the session's thread."""

    ask_serial: AskSerial
    on_progress: Callable[[Progress], None] = lambda _: None
    #: Whether to load a drive despite its warning.
    ask_despite_health: Callable[[CriticalWarning], bool] = lambda _: False
    #: For what must be read at once, beside the progress.
    tell: Callable[[str], None] = lambda _: None
    #: Called once the password and the confirmations are in.
    on_no_more_questions: Callable[[], None] = lambda: None


class Ending(NamedTuple):
    result: Result
    stopped: bool
    error: Error | None
    #: Where the result now is.
    paths: list[str]


class Session:
    """`run` blocks, and another thread may set `stop`. The rest is for studies and backends."""

    def __init__(
        self,
        schedule: Schedule,
        user: User,
        *,
        output: str | None = None,
        may_write_much: bool = False,
        force_output: bool = False,
    ) -> None:
        self.schedule = schedule
        self.user = user
        self.stop = threading.Event()
        self.dice = random.Random()
        self.clock = StudyClock()
        self.heat = HeatWatch(schedule.context.host.system)
        self.conditioning = Conditioning()
        self.write_budget = WriteBudget(schedule.write_plan.headroom, is_lifted=may_write_much)
        #: What is registered here is released when the study ends, however it ends.
        self.held = contextlib.ExitStack()
        self._may_write_much = may_write_much
        self._keeper = ResultKeeper(
            self.context.study.name, output, force_output, resumes=self.context.request.resumes
        )
        self.result_path = self._keeper.planned_path
        self._backends = schedule.new_backends()
        self._first_settings = FirstSettings()
        self._read_backs: dict[tuple[Change, ...], arms.ReadBack] = {}
        self._may_ask = True
        self._logs: dict[str, PointLog] = {}
        #: By each point's label, that of its job: a job can have several points.
        self._planned_as: dict[str, str] = {}
        #: The runs of a resumed study, which `measure` gives again without measuring.
        self._kept_runs: dict[str, list[RunFigures]] = {}

    @property
    def context(self) -> StudyContext:
        return self.schedule.context

    def run(self) -> Ending:
        self.result = new_result(self.schedule)
        with keeping_a_log(self.result):
            return self._run_and_save(self.result)

    def _run_and_save(self, result: Result) -> Ending:
        self.health = HealthGate(result, self.user.ask_despite_health)
        self.lease = Lease(self)
        self._kept_runs = {point.label: list(point.each_run) for point in result.points}
        self.course = StudyCourse(result)
        stopped = False
        error = None
        try:
            self._refuse_without_consent()
            self._keeper.claim()
            with keeping_awake(), self.held:
                self._open()
                if self.schedule.lifted:
                    self.lease.lift(self.schedule.lifted)
                self.clock = StudyClock()
                (self.schedule.conduct or Session.run_schedule)(self)
            result.complete = True
        except (Stopped, KeyboardInterrupt):
            stopped = True
            result.ended_by = "It was stopped."
        except Error as caught:
            _log.debug("The study failed.", exc_info=True)
            error = caught
            result.ended_by = str(caught)
        self._save()
        return Ending(result, stopped, error or self._keeper.error, self._keeper.paths)

    def run_schedule(self) -> None:
        if self.schedule.contrasts:
            interleave(self, self.schedule.contrasts, looks_for(self.context[options.REPEATS]))
        else:
            self.run_in_rounds(self.schedule.jobs)

    def run_in_rounds(self, jobs: Sequence[Job]) -> None:
        """Round by round, so that drift spreads over the points.

        One backend finishes before the next begins, which may take the drives away from it.
        """
        repeats = self.context.repeats
        self.clock.expect(sum(job.seconds for job in jobs) * repeats)
        stages = sorted({job.stage for job in jobs})
        for backend, stage in itertools.product(self._backends, stages):
            own = [job for job in jobs if job.backend is backend and job.stage == stage]
            for job in own:
                self.measure(job, leaves_out_void=True)
            for job in self.schedule.reserve:
                if job.backend is backend and self.schedule.is_wanted(job, self.result):
                    self.clock.add_runs(job.seconds * repeats)
                    self.measure(job, leaves_out_void=True)
                    own.append(job)
            for _ in range(repeats - 1):
                for job in own:
                    self.measure(job, leaves_out_void=True)

    def measure(
        self, job: Job, until: Until | None = None, leaves_out_void: bool = False
    ) -> RunFigures:
        """Runs the job once, adds that to its point, and saves. `until` may end the run early.

        A void run voids its point, whose study may have used its figures, unless `leaves_out_void`.
        """
        if self.runs_kept(job):
            self.clock.drop_run(job.seconds)
            return self._kept_runs[job.label].pop(0)
        measurements, slices, watts = self._undisturbed_run(job, until)
        runs = []
        for each in measurements:
            own_slices = slices if each.job.key == job.key else each.slices
            log = self._logs[each.job.label] = self._log_of(each.job)
            runs.append(log.add(each, own_slices, watts, leaves_out_void))
            self._planned_as[each.job.label] = job.label
            self.result.points = self._in_order(log.point())
        self.clock.count_run(job.seconds)
        if self.context.study.saves_each_run:
            self._save()
        return runs[0]

    def read_back(self, job: Job) -> arms.ReadBack:
        """Just after one of its runs, while its changes are still in force."""
        changes = job.every_change
        if changes and changes not in self._read_backs:
            self._read_backs[changes] = arms.read_back(
                changes, self._backends[job.backend].helpers()
            )
        return self._read_backs.get(changes, arms.ReadBack())

    def rate_of(self, job: Job) -> float:
        """Requests a second in its slower direction, from a short run that is not kept."""
        self.say_measuring(f"Finding the rate of {job.label}")
        pilot = replace(job, load=job.load.lasting(PILOT_MS, _PILOT_WARM_UP_MS))
        self._backends[job.backend].set_up(pilot)
        sample = self._run(pilot, lambda _: None)[0].sample
        return min(tally.samples / tally.seconds for tally in sample.tallies.values())

    def backend(self, kind: type[Backend]) -> Backend:
        return self._backends[kind]

    def runs_kept(self, job: Job) -> int:
        return len(self._kept_runs.get(job.label, ()))

    def point(self, job: Job) -> Point:
        return next(point for point in self.result.points if point.label == job.label)

    def publish(self, verdicts: Sequence[Verdict]) -> None:
        """They replace any earlier ones of the same contrast, in its place."""
        labels = [verdict.label for verdict in (*self.result.verdicts, *verdicts)]
        others = [each for each in self.result.verdicts if each.label != verdicts[0].label]
        self.result.verdicts = sorted([*others, *verdicts], key=lambda v: labels.index(v.label))

    def note(self, *notes: str) -> None:
        self.result.notes = list(dict.fromkeys([*self.result.notes, *notes]))

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def no_more_questions(self) -> None:
        """A backend calls this before long work. The user may then leave."""
        if self._may_ask:
            self._may_ask = False
            self.user.on_no_more_questions()

    def say_preparing(self, activity: str, share_done: float = 0) -> None:
        self.user.on_progress(self.course.progress(activity, share_done, None))

    def say_measuring(self, activity: str) -> None:
        self.user.on_progress(self.course.progress(activity, *self.clock.estimate(0)))

    def _refuse_without_consent(self) -> None:
        if any(hazard.needs_yes for hazard in self.schedule.hazards) and not self._may_write_much:
            raise Refused(
                f"{briefing.hazards(self.schedule)} Nothing was written. If that is meant, add "
                "--yes; or choose a smaller or shorter study."
            )

    def _open(self) -> None:
        """The backends learn more as they open, so the study then schedules again."""
        self.say_preparing("Getting ready")
        self.lease.acquire(self.schedule.needs)
        context = self.context
        for kind, backend in self._backends.items():
            backend.context = context
            context = backend.open(self, self.schedule.jobs_on(kind))
        self.no_more_questions()
        self.note(*briefing.terms(self.schedule, self._may_write_much))
        unfit = self.lease.unfit
        self.schedule = make_schedule(context, self._backends, list(unfit))
        self.note(*self.schedule.notes)
        self.result.skipped = [
            *self.schedule.skipped,
            *(Skipped(target.name, reason) for target, reason in unfit.items()),
        ]

    def _undisturbed_run(self, job: Job, until: Until | None) -> _Run:
        for _ in range(_MOST_TRIES - 1):
            run = self._watched_run(job, until)
            if not self._is_worth_repeating(run.measurements[0]):
                return run
            self.say_measuring(f"{job.label} was disturbed, and is measured again")
        return self._watched_run(job, until)

    def _watched_run(self, job: Job, until: Until | None) -> _Run:
        self._backends[job.backend].set_up(job)
        if not until:  # That decides at each report, by the run's fine course.
            job = sparing.reporting_seldom(job)
        meter = PowerMeter(self.lease.energy)
        follower = RunFollower(self, job, [self._log_of(part) for part in job.points], until)
        follower.begin()
        measured = self._run(job, follower.see)
        follower.end()
        measurements = []
        for each in measured:
            found = [*each.caveats, *follower.continuity.caveats()]
            measurements.append(self._first_settings.judged(replace(each, caveats=found)))
        return _Run(measurements, follower.timeline.slices, meter.watts())

    def _is_worth_repeating(self, measurement: Measurement) -> bool:
        """A long write has changed its drive, and a setting that stays changed spoils any try."""
        if self.context.study.writes_at_length and "write" in measurement.sample.tallies:
            return False
        disturbances = {kind.id for kind in _DISTURBANCES}
        is_disturbed = any(caveat.id in disturbances for caveat in measurement.caveats)
        return is_disturbed and not self._first_settings.moved(measurement)

    def _run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        _log.debug("Running %s: %s", job.label, job.load)
        with cores.keeping_off(self.context.machine, job.load.cpus):
            try:
                return self._backends[job.backend].run(job, on_sample)
            except LoadFailed as error:
                raise Failed(
                    f"The load failed at {job.label} with {job.load.engine}: {error.reason}. Try "
                    "another engine; `journalctl -k` may say more."
                ) from None

    def _log_of(self, job: Job) -> PointLog:
        if job.label in self._logs:
            return self._logs[job.label]
        earlier = next((each for each in self.result.points if each.label == job.label), None)
        return PointLog(job, self.result.targets, self.context.machine.kernel.release, earlier)

    def _in_order(self, new: Point) -> list[Point]:
        """Runs come in a random order. Points are listed as they were planned, the rest after."""
        planned = dict.fromkeys([*self._kept_runs, *(job.label for job in self.schedule.every_job)])
        places = {label: place for place, label in enumerate(planned)}
        points = {point.label: point for point in (*self.result.points, new)}

        def place_of(point: Point) -> int:
            return places.get(self._planned_as.get(point.label, point.label), len(places))

        return sorted(points.values(), key=place_of)

    def _save(self) -> None:
        context = self.context
        if context.study.summarise:
            context.study.summarise(self.result, self.schedule)
        limiting.judge(self.result, self.schedule)
        is_explained = context.backend.explains_ceilings and not self.result.verdicts
        self.result.explanation = explain(self.result) if is_explained else None
        self._keeper.save(self.result)
