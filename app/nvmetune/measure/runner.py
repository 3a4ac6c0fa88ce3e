"""The one runner. It makes the targets ready, lets the study conduct its runs, and clears up."""

import copy
import socket
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from nvmetune.checklist import profiles
from nvmetune.checklist.changes import change_lines
from nvmetune.measure.bench import Bench, Progress
from nvmetune.measure.consent import AskSerial
from nvmetune.measure.jobs import Stopped
from nvmetune.measure.outline import DEFAULT_ENGINES, WRITE_BUDGET_BYTES, Outline, runnable_design
from nvmetune.measure.resuming import stored_form
from nvmetune.measure.rig import Rig
from nvmetune.measure.spdk_rig import NO_IOMMU
from nvmetune.measure.studies.study import Design, Setup
from nvmetune.measure.targets import Target
from nvmetune.results.ceilings import explain
from nvmetune.results.model import FORMAT, Counters, Result
from nvmetune.results.store import ResultKeeper
from nvmetune_core import __version__
from nvmetune_core.errors import Error, Failed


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
        self._keeper = ResultKeeper(outline.study.name, output)
        self.result_path = self._keeper.planned_path
        #: Called once the password and the confirmations are in.
        self.on_cleared: Callable[[], None] = lambda: None
        self._write_budget = None if may_write_much or outline.erased else WRITE_BUDGET_BYTES

    def run(self) -> Outcome:
        outline, stopped, error = self._outline, False, None
        result = copy.deepcopy(outline.request.resumes) or self._new_result()
        result.complete, result.ended_by = False, None
        try:
            with Rig(outline.host, outline.machine, self.stop, self._write_budget) as rig:
                self._report(Progress("Getting ready", 0, None))
                patterns = {trial.workload.pattern for trial in outline.trials}
                spdk = outline.spdk
                changes = outline.design.changes.union(spdk.changes if spdk else ())
                result.notes += [NO_IOMMU] if spdk and spdk.allow_uio else []
                rig.lease(outline.drives, outline.erased, patterns, changes, self._ask_serial, spdk)
                self.on_cleared()
                self._record_the_drives(rig, result)
                setup, design = self._prepare(rig, result)
                bench = Bench(
                    rig, result, design.trials, self._report, lambda: self._save(result, setup)
                )
                outline.study.conduct(bench, setup, design)
            result.complete = True
        except (Stopped, KeyboardInterrupt):
            stopped, result.ended_by = True, "It was stopped."
        except Error as caught:
            error, result.ended_by = caught, str(caught)
        self._save(result, outline.setup)
        return Outcome(result, stopped, error or self._keeper.error, self._keeper.paths)

    def _record_the_drives(self, rig: Rig, result: Result) -> None:
        """Now, and again just before the lease ends, however the study ends."""
        setup = self._outline.setup

        def read() -> dict[str, dict[str, int]]:
            return {name: each for t in setup.targets for name, each in rig.counters(t).items()}

        def note_after(counters: list[Counters]) -> None:
            after = read()
            for each in counters:
                each.after = after.get(each.drive, {})

        counters = [Counters(name, before) for name, before in read().items() if before]
        result.counters += counters
        rig.callback(note_after, counters)
        for target, summary in zip(setup.targets, result.targets, strict=False):
            summary.preconditioning = summary.preconditioning or rig.conditioning.describe(target)

    def _save(self, result: Result, setup: Setup) -> None:
        self._outline.study.annotate(result, setup)
        result.explanation = None if result.verdicts else explain(result)
        self._keeper.save(result)

    def _new_result(self) -> Result:
        outline = self._outline
        host, machine, profile = outline.host, outline.machine, outline.request.profile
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
            title=outline.design.title or outline.study.title,
            started=datetime.now().astimezone().isoformat(timespec="seconds"),
            nvmetune_version=__version__,
            host_name=socket.gethostname(),
            targets=[target.summary() for target in outline.targets],
            axis=outline.study.axis,
            profile=profile,
            rated=outline.request.rated or {},
            request=stored_form(outline.request),
            findings=profiles.check(host, machine, profile, outline.setup.drives),
            changes=change_lines(machine, status.settings) if status else None,
        )

    def _prepare(self, rig: Rig, result: Result) -> tuple[Setup, Design]:
        outline = self._outline
        if not outline.trials:
            result.skipped = outline.design.skipped
            return outline.setup, outline.design
        for target in outline.targets if outline.uses_drives else ():
            if not target.is_drive:
                self._fill(rig, target)
            elif outline.request.size_bytes and outline.study.fills:
                result.notes.append(f"The size is a scratch file's. All of {target.name} was used.")
        setup = replace(
            outline.setup, engine=outline.request.engine or self._best_engine(rig, result)
        )
        # A study's own choice of an engine may be refused too. That costs only its points.
        others = {
            (trial.target, trial.workload.engine)
            for trial in runnable_design(outline.study, setup).trials
            if trial.workload.engine != setup.engine and not trial.workload.uses_spdk
        }
        refusals = {key: reason for key in others if (reason := rig.refusal(*key))}
        design = runnable_design(
            outline.study, setup, lambda trial: refusals.get((trial.target, trial.workload.engine))
        )
        result.notes = list(dict.fromkeys([*result.notes, *design.notes]))
        result.skipped = design.skipped
        return setup, design

    def _fill(self, rig: Rig, target: Target) -> None:
        if not self._outline.study.fills:
            rig.fill(target, None)
            return
        activity = f"Writing the scratch file in {target.name}"
        self._report(Progress(activity, 0, None))
        rig.fill(target, lambda share: self._report(Progress(activity, share, None)))

    def _best_engine(self, rig: Rig, result: Result) -> str:
        """The first that works on every target, and measures each depth as it was asked for."""
        outline, refusals = self._outline, []
        targets = [
            t for t in outline.targets if not t.is_drive or t in outline.drives
        ] or outline.targets
        loads = [t.workload for t in outline.trials if t.workload.engine == outline.setup.engine]
        for engine in DEFAULT_ENGINES:
            distortions = (outline.host.fio().distortion(w._replace(engine=engine)) for w in loads)
            # Where one drive's failure spares the rest, an engine need work on only one.
            failures: Iterable[str | None] = (rig.refusal(target, engine) for target in targets)
            if outline.study.spares_the_rest:
                failures = [] if None in (found := list(failures)) else found
            if reason := next(filter(None, distortions), None) or next(
                filter(None, failures), None
            ):
                refusals.append(reason)
                continue
            if "engine" in outline.study.takes:
                why = f"since {' and '.join(refusals)}" if refusals else "the best engine here"
                result.notes.append(f"Measured with {engine}, {why}.")
            return engine
        raise Failed(f"fio cannot read the target: {'; '.join(refusals)}.")
