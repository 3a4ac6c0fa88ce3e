"""The kernel's backend, held to a time and an amount of writes however slow the drive is."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nvmetune.causes.looking import Looker
from nvmetune.errors import BadInput
from nvmetune.machine.look.model import Look
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backend import Backend, Measurement, Needs, OnSample
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.beside import StreamLoad, streams_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job, Load
from nvmetune.measure.option import Option
from nvmetune.measure.processes import OwnProcess, Process, follow
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.wear import Writing
from nvmetune.results.why_caveats import CUT_OFF
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.errors import Failed
from nvmetune_core.fio.job import fill_text
from nvmetune_core.fio.process import fio_launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import Order
from nvmetune_core.records import ProcessExit

#: The rest of a minute is for starting, for the second look and for saving.
LOADING_S = 49.0
MOST_WRITES_BYTES = 20 * 10**9
LARGEST_SCRATCH_BYTES = 8 * GIB
#: What a run gets beyond its own length, to start and to finish what it has in flight.
GRACE_S = 3.0
_FILLING_S = 6.0
_TRYING_AN_ENGINE_S = 5.0
_RATES_OF_A_COPY = ("background_mb_s", "drive_write_mb_s")


class OverBudget(Failed):
    """A step gave no figure within its time, or would have written too much."""


class BoundedBackend(KernelBackend):
    """It looks at the target first, while that is still as its owner left it."""

    explains_ceilings = False

    def __init__(self, context: StudyContext) -> None:
        super().__init__(context)
        self._ends_s = time.monotonic() + LOADING_S
        self._written_bytes = 0.0
        self._filled_bytes = 0
        self._was_cut_off = False
        self._why_nothing_runs = ""

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        if option in (options.SECONDS, options.FULL):
            return None
        if option is options.SIZE:
            words = "of the scratch file, up to 8G; default: 1G"
            return replace(option, help=words, verify=_check_size)
        return option

    @classmethod
    def runner_of(cls, load: Load) -> type[Backend]:
        return cls

    def why_not(self, job: Job) -> str | None:
        return self._why_nothing_runs or super().why_not(job)

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        needs = super().needs(schedule, jobs)
        rest_bytes = [(each, MOST_WRITES_BYTES - each.span_bytes) for each in needs.filled]
        needs.writings = [Writing(folder, rest, rest) for folder, rest in rest_bytes]
        return needs

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        self.session = session
        (target,) = self.context.targets
        if not target.is_folder:  # The time for typing a password does not count.
            self._ends_s = time.monotonic() + LOADING_S
        session.say_preparing("Looking at the drive, and at what else uses it")
        looker = Looker(self.context.host, self.context.machine, target, clock=time)
        self._keep(looker.first())
        try:
            super().open(session, jobs)
        except OverBudget as error:
            self._why_nothing_runs = str(error)
        # Registered last, it comes before the scratch file is freed.
        session.held.callback(self._look_again, looker)
        if self._filled_bytes and self._filled_bytes < target.span_bytes:
            self._use_only_what_was_written(target, self._filled_bytes)
        return self.context

    @property
    def seconds_left(self) -> float:
        return self._ends_s - time.monotonic()

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        self._was_cut_off = False
        measurements = super().run(job, on_sample)
        if not self._was_cut_off:
            return measurements
        found = [CUT_OFF()] if self.seconds_left > 0 else []  # Otherwise only the minute was over.
        return [
            replace(each, caveats=[*each.caveats, *found], figures=_without_the_copy(each.figures))
            for each in measurements
        ]

    def start(self, target: Target, load: StreamLoad) -> Process:
        seconds = (load.runtime_ms + load.ramp_ms) / 1000 + GRACE_S
        if not self._is_open:
            seconds = _TRYING_AN_ENGINE_S
        return self._bounded(super().start(target, load), seconds)

    def run_stream(self, target: Target, load: StreamLoad, on_sample: OnSample) -> Sample:
        most_bytes = most_written_bytes(load)
        if self._written_bytes + most_bytes > MOST_WRITES_BYTES:
            raise OverBudget(f"The test keeps its writes under {format_size(MOST_WRITES_BYTES)}.")
        self._written_bytes += most_bytes
        last: Sample | None = None

        def remembered(sample: Sample) -> None:
            nonlocal last
            last = sample
            on_sample(sample)

        try:
            return super().run_stream(target, load, remembered)
        except OverBudget:
            if not last or not last.tallies:
                raise
            self._was_cut_off = True
            return last

    def _look_again(self, looker: Looker) -> None:
        if not self.session.stop.is_set():
            self._keep(looker.second())

    def _keep(self, look: Look) -> None:
        self.session.result.look = look
        self.session.result.private_names |= look.private_names

    def _fill(self, folder: Target, descriptor: int) -> None:
        session = self.session
        activity = f"Writing the scratch file in {folder.name}"
        self._written_bytes += folder.span_bytes

        def on_sample(sample: Sample) -> None:
            self._filled_bytes = sample.requests * MIB
            session.say_preparing(activity, self._filled_bytes / folder.span_bytes)

        session.say_preparing(activity)
        session.conditioning.note_write(folder, Order.SEQUENTIAL)
        text = fill_text(descriptor, folder.span_bytes)
        launch = fio_launch(self.context.host.fio().program, text, [descriptor], read_only=False)
        with contextlib.suppress(OverBudget):
            follow(self._bounded(OwnProcess(launch), _FILLING_S), session.stop, on_sample)
            self._filled_bytes = folder.span_bytes
        if not self._filled_bytes:
            raise OverBudget(f"Not even 1 MiB could be written in {_FILLING_S:.0f} seconds.")

    def _use_only_what_was_written(self, folder: Target, written_bytes: int) -> None:
        """The rest would read falsely fast."""
        self.context = replace(self.context, targets=[replace(folder, span_bytes=written_bytes)])
        self.session.result.targets[0].span_bytes = written_bytes
        self.session.note(
            f"The scratch file has the {format_size(written_bytes, binary=True)} that could be "
            f"written in {_FILLING_S:.0f} seconds."
        )

    def _bounded(self, process: Process, seconds: float) -> Process:
        return _BoundedProcess(process, min(seconds, self.seconds_left))


def _without_the_copy(figures: Mapping[str, float]) -> dict[str, float]:
    """Its last report can be seconds old, and from before anything had to reach the drive."""
    return {name: value for name, value in figures.items() if name not in _RATES_OF_A_COPY}


def _check_size(size_bytes: int) -> None:
    if not MIB <= size_bytes <= LARGEST_SCRATCH_BYTES:
        raise BadInput(
            f"The size must be from 1M to 8G, since this test writes at most "
            f"{format_size(MOST_WRITES_BYTES)}. `nvmetune run quick` takes a larger one."
        )


def most_written_bytes(load: Load) -> int:
    return sum(_most_bytes(stream) for stream in streams_of(load) if stream.writes)


def _most_bytes(stream: Stream) -> int:
    """A stream of such a study that writes has a limit in bytes, or pauses after each request."""
    if stream.most_bytes:
        return stream.most_bytes
    return (stream.runtime_ms * 1000 // stream.pause_us + 1) * stream.block_bytes


class _BoundedProcess:
    def __init__(self, process: Process, seconds: float) -> None:
        self._process = process
        self._seconds = max(seconds, 0)
        self._ends_s = time.monotonic() + seconds

    @property
    def is_stopped(self) -> bool:
        return self._process.is_stopped

    def read_reports(self) -> list[bytes] | None:
        if time.monotonic() > self._ends_s:
            raise OverBudget(f"No request was answered within {self._seconds:.0f} seconds.")
        return self._process.read_reports()

    def finish(self, kill: bool) -> ProcessExit:
        return self._process.finish(kill)
