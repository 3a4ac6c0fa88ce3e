"""Makes a study's targets ready, and holds them while it runs."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from nvmetune.measure.bench import Progress
from nvmetune.measure.consent import AskSerial
from nvmetune.measure.outline import Outline
from nvmetune.measure.planning import DEFAULT_ENGINES, runnable_design
from nvmetune.measure.rig import Rig
from nvmetune.measure.spdk_rig import NO_IOMMU
from nvmetune.measure.studies.study import Design, Setup
from nvmetune.measure.targets import Target
from nvmetune.results.model import Counters, Result
from nvmetune_core.errors import Failed


class Staged(NamedTuple):
    rig: Rig
    setup: Setup
    design: Design


@dataclass
class Stage:
    """For this machine's own drives and folders. Each other path has a stage of its own."""

    outline: Outline
    result: Result
    stop: threading.Event
    ask_serial: AskSerial
    report: Callable[[Progress], None]
    #: To call once the password and the confirmations are in.
    on_cleared: Callable[[], None]
    write_budget: int | None

    def say(self, activity: str, share: float = 0) -> None:
        self.report(Progress(activity, share, None))

    @contextlib.contextmanager
    def open(self) -> Iterator[Staged]:
        outline, result = self.outline, self.result
        with Rig(outline.host, outline.machine, self.stop, self.write_budget) as rig:
            self.say("Getting ready")
            patterns = {trial.workload.pattern for trial in outline.trials}
            spdk = outline.spdk
            changes = outline.design.changes.union(spdk.changes if spdk else ())
            result.notes += [NO_IOMMU] if spdk and spdk.allow_uio else []
            rig.lease(outline.drives, outline.erased, patterns, changes, self.ask_serial, spdk)
            self.on_cleared()
            self._record_the_drives(rig, result)
            yield Staged(rig, *self._prepare(rig, result))

    def _record_the_drives(self, rig: Rig, result: Result) -> None:
        """Now, and again just before the lease ends, however the study ends."""
        setup = self.outline.setup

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
            if not target.kind and not summary.preconditioning:
                summary.preconditioning = rig.conditioning.describe(target)

    def _prepare(self, rig: Rig, result: Result) -> tuple[Setup, Design]:
        outline = self.outline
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
        if not self.outline.study.fills:
            rig.fill(target, None)
            return
        activity = f"Writing the scratch file in {target.name}"
        self.say(activity)
        rig.fill(target, lambda share: self.say(activity, share))

    def _best_engine(self, rig: Rig, result: Result) -> str:
        """The first that works on every target, and measures each depth as it was asked for."""
        outline, refusals = self.outline, []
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
