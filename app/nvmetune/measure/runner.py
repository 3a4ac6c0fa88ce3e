"""The one runner. It measures an outline's points, and saves the result after each run."""

import socket
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from nvmetune.checklist import profiles
from nvmetune.checklist.changes import change_lines
from nvmetune.measure import cautions, cores
from nvmetune.measure.consent import AskSerial
from nvmetune.measure.fio_reports import Sample
from nvmetune.measure.jobs import FioFailed, Stopped
from nvmetune.measure.outline import WRITE_BUDGET_BYTES, Outline, runnable_trials
from nvmetune.measure.points import PointRecord, Slicer
from nvmetune.measure.request import Trial
from nvmetune.measure.rig import Rig, repeatable_job
from nvmetune.measure.studies import Setup
from nvmetune.measure.targets import Target
from nvmetune.measure.watch import Watch
from nvmetune.results.model import FORMAT, Point, Result, Slice
from nvmetune.results.store import ResultKeeper
from nvmetune.results.tally import Timeline
from nvmetune.units import format_size
from nvmetune_core import __version__
from nvmetune_core.errors import Error, Failed, Refused

_GONE_STATES = ("deleting", "deleting (no IO)", "dead")


class Progress(NamedTuple):
    activity: str
    #: Of the measuring; or of filling a scratch file, while `seconds_left` is None.
    share_done: float
    seconds_left: float | None
    #: The finished points, and then the running one as it stands.
    points: Sequence[Point] = ()
    timeline: Sequence[Slice] = ()


class Outcome(NamedTuple):
    result: Result
    stopped: bool
    error: Error | None
    #: Where the result now is.
    paths: list[str]


class Runner:
    """`run` blocks. Another thread may set `stop`."""

    def __init__(
        self,
        outline: Outline,
        ask_serial: AskSerial,
        on_progress: Callable[[Progress], None],
        output: str | None = None,
        may_write_much: bool = False,
    ) -> None:
        self.stop = threading.Event()
        self._outline, self._ask_serial, self._report = outline, ask_serial, on_progress
        self._keeper = ResultKeeper(output)
        self._write_budget = None if may_write_much or outline.erased else WRITE_BUDGET_BYTES
        self._written_bytes = float(outline.fill_bytes)
        self._points: dict[str, Point] = {}
        self._timeline = Timeline()
        self._began = self._planned_s = self._done_s = 0.0

    def run(self) -> Outcome:
        result, stopped, error = self._new_result(), False, None
        try:
            self._check_write_budget(0)
            with Rig(self._outline, self.stop) as rig:
                self._report(Progress("Getting ready", 0, None))
                rig.claim_drives(self._ask_serial)
                self._measure_all(rig, result, self._prepare(rig, result))
            result.complete = True
        except (Stopped, KeyboardInterrupt):
            stopped, result.ended_by = True, "It was stopped."
        except Error as caught:
            error, result.ended_by = caught, str(caught)
        self._keeper.save(result)
        return Outcome(result, stopped, error or self._keeper.error, self._keeper.paths)

    def _new_result(self) -> Result:
        outline = self._outline
        host, machine, profile = outline.host, outline.machine, outline.request.profile
        names = {placed.drive.name for target in outline.targets for placed in target.drives}
        drives = [placed for placed in machine.drives if placed.drive.name in names]
        try:
            status = host.status()
        except Error:
            status = None
        return Result(
            FORMAT,
            outline.study.name,
            False,
            host.summary(machine),
            [],
            title=outline.study.title,
            started=datetime.now().astimezone().isoformat(timespec="seconds"),
            nvmetune_version=__version__,
            host_name=socket.gethostname(),
            targets=[target.summary() for target in outline.targets],
            axis=outline.study.axis,
            profile=profile,
            findings=profiles.check(host, machine, profile, drives),
            changes=change_lines(machine, status.settings) if status else None,
        )

    def _prepare(self, rig: Rig, result: Result) -> list[Trial]:
        outline, engines = self._outline, []
        for target in outline.targets:
            if outline.uses_drives and not target.is_drive:
                self._fill(rig, target)
            elif outline.request.size_bytes and outline.uses_drives:
                result.notes.append(f"The size is a scratch file's. All of {target.name} was used.")
            engines.append(outline.request.engine or self._choose_engine(rig, result, target))
        setup = Setup(outline.request, outline.machine, outline.targets, engines)
        trials, skipped = runnable_trials(outline.host, outline.study, setup)
        result.notes = list(dict.fromkeys([*result.notes, *skipped]))
        return trials

    def _fill(self, rig: Rig, target: Target) -> None:
        activity = f"Writing the scratch file in {target.name}"
        self._report(Progress(activity, 0, None))
        rig.fill(target, lambda share: self._report(Progress(activity, share, None)))

    def _choose_engine(self, rig: Rig, result: Result, target: Target) -> str:
        engine, refusals = rig.best_engine(target)
        if "engine" not in self._outline.study.ignores:
            because = f", since {' and '.join(refusals)}" if refusals else ", the best engine here"
            result.notes.append(f"Measured with {engine}{because}.")
        return engine

    def _measure_all(self, rig: Rig, result: Result, trials: list[Trial]) -> None:
        records = [self._new_record(rig, result, trial) for trial in trials]
        self._planned_s = sum(trial.seconds for trial in trials) * self._outline.repeats
        self._began = time.monotonic()
        # Round by round, so that drift spreads over all the points.
        for _ in range(self._outline.repeats):
            for record in records:
                self._measure(rig, record)
                self._points[record.trial.label] = record.point()
                result.points = list(self._points.values())
                self._keeper.save(result)

    def _new_record(self, rig: Rig, result: Result, trial: Trial) -> PointRecord:
        target, workload = self._outline.targets[trial.target], trial.workload
        known = [
            *cautions.about_target(self._outline.machine, target, workload),
            *cautions.about_findings(result.findings, target),
            *cautions.about_blank_blocks(rig.blank_shares.get(target.path, 0), workload),
        ]
        return PointRecord(trial, repeatable_job(target, workload), known)

    def _measure(self, rig: Rig, record: PointRecord) -> None:
        trial, outline = record.trial, self._outline
        target, workload = outline.targets[trial.target], trial.workload
        watch, slicer = Watch(outline.host.system, target, workload), Slicer()
        started, slices = time.monotonic(), Timeline()

        def on_sample(sample: Sample) -> None:
            self._check_presence(target, trial)
            now, points = time.monotonic(), dict(self._points)
            if piece := slicer.cut(sample, now - self._began):
                self._timeline.add(piece)
                if sample.tallies:
                    slices.add(piece)
            if sample.tallies:
                watch.under_load()
                self._check_write_budget(self._bytes_written(sample, trial))
                points[trial.label] = record.point(running=sample)
            done_s = self._done_s + min(now - started, trial.seconds)
            activity = f"{'Measuring' if sample.tallies else 'Warming up for'} {trial.label}"
            state = done_s / self._planned_s, self._planned_s - done_s, list(points.values())
            self._report(
                Progress(f"{activity} with {workload.engine}", *state, self._timeline.slices)
            )

        try:
            with cores.keeping_off(outline.machine, workload.cpus):
                last = rig.run(target, workload, on_sample)
        except FioFailed as error:
            raise self._explained(error, target, trial) from None
        record.samples.append(last)
        record.observations.append(watch.finish(last))
        for piece in slices.slices:
            record.timeline.add(piece)
        self._done_s += trial.seconds
        self._written_bytes += self._bytes_written(last, trial)

    def _check_presence(self, target: Target, trial: Trial) -> None:
        system = self._outline.host.system
        for route in target.routes:
            state = system.read(f"{route.drive.folder}/state")
            if not system.exists(route.namespace.path_folder) or state in _GONE_STATES:
                raise Failed(
                    f"The drive {route.namespace.name} vanished during {trial.label}. Check its "
                    "slot, and the kernel's log (`journalctl -k`)."
                )

    def _explained(self, error: FioFailed, target: Target, trial: Trial) -> Error:
        self._check_presence(target, trial)
        advice = (
            "Try another engine."
            if self._outline.request.engine
            else "`journalctl -k` may say more."
        )
        return Failed(
            f"fio failed at {trial.label} with {trial.workload.engine}: {error.reason}. {advice}"
        )

    def _bytes_written(self, sample: Sample, trial: Trial) -> float:
        tally = sample.tallies.get("write")
        if not tally or not self._outline.uses_drives:
            return 0
        return tally.moved_bytes * (1 + trial.workload.ramp_ms / 1e3 / tally.seconds)

    def _check_write_budget(self, running_bytes: float) -> None:
        if self._write_budget and self._written_bytes + running_bytes > self._write_budget:
            raise Refused(
                f"Writing over {format_size(self._write_budget)} wears the drive, and needs a yes. "
                "Give --yes, or choose a smaller or shorter study."
            )
