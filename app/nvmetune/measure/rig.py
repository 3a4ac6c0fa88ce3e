"""The targets while a study holds them: scratch files, and the helper's lease on drives."""

import contextlib
import os
import threading
from collections.abc import Callable

from nvmetune.bus.client import HelperClient
from nvmetune.measure import scratch
from nvmetune.measure.consent import AskSerial, confirm_drive
from nvmetune.measure.fio_reports import Sample
from nvmetune.measure.jobs import FioFailed, HelpersJob, Job, OwnJob, follow
from nvmetune.measure.outline import DEFAULT_ENGINES, Outline
from nvmetune.measure.targets import Target
from nvmetune.units import MIB
from nvmetune_core.errors import Error, Failed, cause
from nvmetune_core.fio.job import fill_text, job_text, open_file
from nvmetune_core.fio.workload import Workload
from nvmetune_core.records import DriveRequest

_PROBE_MS = 50


class Rig(contextlib.ExitStack):
    def __init__(self, outline: Outline, stop: threading.Event) -> None:
        super().__init__()
        self._outline, self._stop, self._program = outline, stop, outline.host.fio().program
        self._helper: HelperClient | None = None
        self._files: dict[str, int] = {}
        self.blank_shares: dict[str, float] = {}

    def claim_drives(self, ask: AskSerial) -> None:
        """The one password of a study, and every confirmation, come here: before any waiting."""
        outline = self._outline
        drives = [target for target in outline.targets if target.is_drive and outline.uses_drives]
        if not drives:
            return
        helper = self._helper = self.enter_context(outline.host.helper())
        helper.acquire_lease(
            [
                DriveRequest(t.wwid, t.name, "write" if t in outline.erased else "read")
                for t in drives
            ],
            sorted({"randread", *(trial.workload.pattern for trial in outline.trials)}),
        )
        self.callback(self._release, helper)
        for target in outline.erased:
            confirm_drive(helper, target, "write", ask)
        self.blank_shares = {target.path: helper.blank_share(target.wwid) for target in drives}

    def fill(self, target: Target, on_share: Callable[[float], None]) -> None:
        descriptor = self._files[target.path] = scratch.create(target.path, target.mount)
        self.callback(os.close, descriptor)
        try:
            scratch.reserve(descriptor, target.span_bytes)
            job = OwnJob(self._program, fill_text(descriptor, target.span_bytes), descriptor, False)
            follow(job, self._stop, lambda sample: on_share(sample.ios * MIB / target.span_bytes))
        except (FioFailed, OSError) as error:
            reason = error.reason if isinstance(error, FioFailed) else cause(error)
            raise Failed(
                f"The scratch file in {target.name} could not be written: {reason}. "
                "Choose a smaller size, or another folder."
            ) from None

    def best_engine(self, target: Target) -> tuple[str, list[str]]:
        """Tries each for a moment. Returns the first that works, and why those before it do not."""
        refusals = []
        outline = self._outline
        workloads = [t.workload for t in outline.trials if outline.targets[t.target] is target]
        for engine in DEFAULT_ENGINES:
            distortions = (
                outline.host.fio().distortion(w._replace(engine=engine)) for w in workloads
            )
            if distortion := next(filter(None, distortions), None):
                refusals.append(distortion)
                continue
            probe = Workload(
                "randread", engine, max(4096, target.block_bytes), 1, 1, _PROBE_MS, 0, ()
            )
            try:
                self.run(target, probe, lambda _: None)
            except FioFailed as error:
                refusals.append(f"{engine} does not work here ({error.reason})")
            else:
                return engine, refusals
        raise Failed(f"fio cannot read {target.name}: {'; '.join(refusals)}.")

    def run(
        self, target: Target, workload: Workload, on_sample: Callable[[Sample], None]
    ) -> Sample:
        def checked(sample: Sample) -> None:
            # A drive that is gone reads as empty. fio counts that as success, at a fantastic rate.
            for tally in sample.tallies.values():
                if tally.moved_bytes / workload.block_bytes < 0.95 * tally.ios - 2 * workload.depth:
                    raise FioFailed("requests returned less data than was asked for")
            on_sample(sample)

        return follow(self._start(target, workload), self._stop, checked)

    def _start(self, target: Target, workload: Workload) -> Job:
        if workload.engine == "null":
            return OwnJob(self._program, repeatable_job(target, workload), None, False)
        if target.is_drive and self._helper:
            return HelpersJob(self._helper, target.wwid, workload)
        descriptor = self._files[target.path]
        text = job_text(workload, open_file(descriptor), target.span_bytes)
        return OwnJob(self._program, text, descriptor, read_only=not workload.writes)

    @staticmethod
    def _release(helper: HelperClient) -> None:
        # Closing would end the lease too, but we would not know when. A dead helper holds none.
        with contextlib.suppress(Error):
            helper.release_lease()


def repeatable_job(target: Target, workload: Workload) -> str:
    """The same run as a job file that needs no nvmetune."""
    remark, options = "", ["filename=nvmetune-scratch.tmp", "overwrite=1", "unlink=1"]
    if workload.engine == "null":
        options = []
    elif target.is_drive and workload.writes:
        # Device names move between boots, so a job that destroys data never carries one.
        remark = "; This DESTROYS the data on the drive that the variable DEVICE names.\n"
        options = ["filename=${DEVICE}", "allow_file_create=0"]
    elif target.is_drive:
        options = [f"filename={target.path}", "allow_file_create=0"]
    return job_text(workload, options, target.span_bytes) + remark
