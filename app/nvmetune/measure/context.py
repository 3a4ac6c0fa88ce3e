"""All that a study may base its schedule on, and the usual ways to make loads and jobs of that."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from nvmetune.files import shown_path
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.beside import Beside, streams_of
from nvmetune.measure.cores import load_cpus
from nvmetune.measure.job import Job, Load
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.study import QUICK_WARM_UP_S, Study
from nvmetune.quantities import show_pause
from nvmetune.results.keys import Axis, Facet, Key
from nvmetune.spdk import for_drives
from nvmetune.units import MIB, format_size
from nvmetune_core.fio.engines import ENGINES, Program
from nvmetune_core.fio.stream import MOST_JOBS, Stream
from nvmetune_core.fio.workloads import WORKLOADS, Order
from nvmetune_core.spdk.parts import Spdk
from nvmetune_core.tunables.tunable import Change

if TYPE_CHECKING:
    from nvmetune.measure.backend import Backend

T = TypeVar("T")
#: The best first.
DEFAULT_ENGINES = ("io_uring", "libaio", "psync")
_GUIDE_MOST_JOBS = 8
_USUAL_BLOCK_BYTES = {Order.RANDOM: 4096, Order.SEQUENTIAL: 128 << 10}


def usual_block_bytes(workload: str) -> int:
    kind = WORKLOADS[workload]
    return kind.block_bytes or _USUAL_BLOCK_BYTES[kind.order]


def block_words(block_bytes: int) -> str:
    """As a label has them: 4K, 1M, or 2300 B."""
    if block_bytes % 512:
        return f"{block_bytes} B"
    return format_size(block_bytes, binary=True).replace(" KiB", "K").replace(" MiB", "M")


class Timing(NamedTuple):
    runtime_ms: int
    ramp_ms: int


class PollingPair(NamedTuple):
    """One engine, waiting in each of two ways."""

    interrupts: str
    polling: str


@dataclass(frozen=True, kw_only=True)
class StudyContext:
    host: Host
    machine: Machine
    study: Study
    request: StudyRequest
    #: The one that found the targets.
    backend: "type[Backend]"
    targets: Sequence[Target]
    #: The one that was asked for, or the best. A session may find that only another works.
    engine: str = DEFAULT_ENGINES[0]
    #: Why targets of a study that is resumed cannot be used now.
    absent: tuple[str, ...] = ()

    def __getitem__(self, option: Option[T]) -> T | None:
        return self.request[option]

    @property
    def profile(self) -> str:
        return self[options.PROFILE] or ""

    @property
    def block_bytes(self) -> int | None:
        """The size that was asked for. A study is scheduled for one of a list at a time."""
        return self[options.BLOCK_SIZE] or next(iter(self[options.BLOCK_SIZES] or ()), None)

    @property
    def repeats(self) -> int:
        """A run whose length the user has chosen is made once, unless they say how often."""
        if self[options.FULL]:
            usual = self.study.length.full_repeats
        else:
            usual = 1 if self[options.SECONDS] else self.study.length.quick_repeats
        return self[options.REPEATS] or usual

    @property
    def timing(self) -> Timing:
        length = self.study.length
        is_full = self[options.FULL]
        seconds = self[options.SECONDS] or (length.full_s if is_full else length.quick_s)
        warm_up_s = min(seconds / 5, length.full_warm_up_s if is_full else QUICK_WARM_UP_S)
        if is_full and not self[options.SECONDS]:
            warm_up_s = length.full_warm_up_s
        if (chosen_s := self[options.WARM_UP]) is not None:
            warm_up_s = chosen_s
        return Timing(round(seconds * 1000), round(warm_up_s * 1000))

    @property
    def drives(self) -> list[PlacedDrive]:
        return list({d.drive.name: d for target in self.targets for d in target.drives}.values())

    @property
    def target_count(self) -> int:
        """Absent ones included."""
        return len(self.request.targets)

    def place_of(self, target: Target) -> int:
        """Its place among the result's targets, which has the absent ones too."""
        if not self.request.resumes:
            return list(self.targets).index(target)
        summary = target.summary()
        return [shown_path(name) for name in self.request.targets].index(
            summary.wwid or summary.path
        )

    def name_of(self, target: Target) -> str:
        """Its name when the study began: drives can swap names before a resume."""
        earlier = self.request.resumes
        if not earlier or not target.is_device:
            return target.name
        return earlier.targets[self.place_of(target)].path.removeprefix("/dev/")

    @functools.cached_property
    def spdk(self) -> Spdk:
        return for_drives(self.host)

    def spdk_engine(self, *best_first: str) -> str:
        engines = (*best_first, *(name for name, engine in ENGINES.items() if engine.spdk))
        return next((name for name in engines if not self.spdk.problem_with(name)), engines[0])

    @property
    def polling_pair(self) -> PollingPair:
        version = self.machine.kernel.version
        if version and version < (5, 1):
            return PollingPair("pvsync2", "pvsync2-polled")
        return PollingPair("io_uring", "io_uring-polled")

    def why_no_polling(self, target: Target, engine: str | None = None) -> str | None:
        is_queued = ENGINES[engine or self.polling_pair.polling].queued
        if not is_queued and not self.machine.kernel.polls_synchronously:
            return "This kernel lets pvsync2 ask for polling, and then uses interrupts."
        read = self.host.system.read
        polls = [read(f"{r.namespace.path_folder}/queue/io_poll") == "1" for r in target.routes]
        if not polls or not all(polls):
            return f"{target.name} has no NVMe poll queues. The checklist's Polling provides them."
        return None

    def stream(
        self,
        target: Target,
        depth: int,
        workload: str | None = None,
        *,
        engine: str | None = None,
        block_bytes: int | None = None,
        jobs: int | None = None,
        cpus: Sequence[int] | None = None,
    ) -> Stream:
        """What is left out comes from the options, and then from the guide."""
        workload = workload or self[options.WORKLOAD] or "randread"
        engine = engine or self.engine_for(workload)
        traits = ENGINES[engine]
        cpus = cpus or load_cpus(self.machine, target)
        if not traits.queued:
            jobs = min(depth, MOST_JOBS)
        elif not jobs:
            # The guide's way to a depth: more jobs first, up to eight or the cores there are.
            most_jobs = max(1, min(_GUIDE_MOST_JOBS, len(cpus) // traits.cores_per_job))
            jobs = max(number for number in range(1, most_jobs + 1) if depth % number == 0)
        stream = Stream(
            workload=workload,
            engine=engine,
            block_bytes=block_bytes or self.block_bytes or usual_block_bytes(workload),
            jobs=jobs,
            iodepth=math.ceil(depth / jobs),
            runtime_ms=0,
            ramp_ends_on_tick=traits.program is Program.FIO and self._fio_ticks(target),
            cpus=tuple(cpus[: jobs * traits.cores_per_job]),
        ).lasting(self.timing.runtime_ms, self.timing.ramp_ms)
        for option in self.study.options:
            value = self[option]
            if option.shapes and value is not None:
                stream = option.shapes(stream, value)
        return stream

    def copying(self, target: Target, most_bytes: int = 0) -> Stream:
        """A large buffered writer, to run `Beside` another stream. No option changes it."""
        # The other stream takes the first CPUs. Bare fio would let the writer share them.
        cpus = load_cpus(self.machine, target)[1:]
        return Stream(
            workload="copy",
            engine=WORKLOADS["copy"].only_engines[0],
            block_bytes=usual_block_bytes("copy"),
            jobs=1,
            iodepth=1,
            runtime_ms=self.timing.runtime_ms,
            cpus=tuple(cpus[-1:]),
            most_bytes=most_bytes,
        )

    def _fio_ticks(self, target: Target) -> bool:
        """Another machine's fio is not known yet. Jobs that start apart there are run again."""
        return target.is_storage and self.host.fio_for(target).ends_warm_up_on_tick

    def engine_for(self, workload: str, usual: str | None = None) -> str:
        suitable = WORKLOADS[workload].only_engines
        if suitable and not self[options.ENGINE]:
            return suitable[0]
        return usual or self.engine

    # The loads of the studies that try settings. Another kind of target has others.

    @property
    def further_profiles(self) -> tuple[str, ...]:
        """Those whose settings a search tries too."""
        return ("throughput",)

    def load(self, target: Target, depth: int) -> Load:
        return self.stream(target, depth)

    def busy_depth(self, target: Target) -> int:
        return 32

    def everyday_loads(self, target: Target) -> Sequence[Load]:
        return [
            self.stream(target, 1, "randread"),
            self.stream(target, 32, "randread"),
            self.stream(target, 8, "read", block_bytes=MIB, jobs=1),
        ]

    def guide_loads(self, target: Target, read_engine: str | None = None) -> Sequence[Load]:
        """The two that the guide's tables have: one read at a time, and writes at 4 x 4."""
        both = [
            self.stream(target, 1, "randread", engine=read_engine),
            self.stream(target, 16, "randwrite", jobs=4),
        ]
        wanted = [each for each in both if self[options.WORKLOAD] in (None, each.workload)]
        return wanted or [self.stream(target, 1)]

    def key_of(self, load: Load) -> Key:
        words = f"{block_words(load.block_bytes)} {WORKLOADS[load.workload].title}"
        for stream in streams_of(load)[:1]:
            if stream.times_waking:
                words += f" after {show_pause(stream.pause_us)}"
        if isinstance(load, Beside):
            words += " beside a writer"
        key = {Facet.LOAD: words, Facet.DEPTH: f"QD {load.jobs * load.iodepth}"}
        if load.rate_iops and not self[options.RATE]:  # The option holds for every load.
            key[Facet.STEP] = f"{load.rate_iops} IOPS offered"
        return key

    def job(
        self,
        key: Key,
        target: Target,
        load: Load,
        *,
        series: str = "",
        x: float | None = None,
        axis: Axis = Axis.NONE,
        chart: str = "",
        changes: Sequence[Change] = (),
    ) -> Job:
        return Job(
            key=key,
            target=target,
            load=load,
            backend=self.backend.runner_of(load),
            series=series,
            x=x,
            axis=axis,
            chart=chart,
            changes=tuple(changes),
        )

    def job_on(self, target: Target, key: Key, load: Load, x: float | None = None) -> Job:
        """A job that each target gets. With several targets, each has a curve of its own."""
        if len(self.targets) == 1:
            return self.job(key, target, load, x=x)
        name = self.name_of(target)
        return self.job({**key, Facet.TARGET: name}, target, load, series=name, x=x)

    def arm(self, name: str, target: Target, load: Load, changes: Sequence[Change] = ()) -> Job:
        """One side of a contrast."""
        key = {**self.key_of(load), Facet.ARM: name}
        return self.job(key, target, load, series=name, changes=changes)
