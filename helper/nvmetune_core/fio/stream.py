"""One stream of requests, as named values that root can check. A load is a list of streams."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.fio.arrivals import Arrivals, offered_at_random, to_ask_at_random
from nvmetune_core.fio.engines import ENGINES, Engine, Program
from nvmetune_core.fio.workloads import (
    APPEND_FILE_BYTES,
    WORKLOADS,
    WORKLOADS_IN_WORDS,
    Order,
    Workload,
)
from nvmetune_core.machine.cpus import MOST_CPUS

T = TypeVar("T")
MOST_JOBS = 512
DEEPEST_QUEUE = 4096
LONGEST_RUN_MS = 7 * 24 * 3600 * 1000
LARGEST_BLOCK_BYTES = 16 << 20
RAMP_TICK_MS = 1000
USUAL_REPORT_MS = 200
SELDOM_REPORT_MS = 1000
HIGHEST_RATE_IOPS = 1_000_000_000
LONGEST_PAUSE_US = 60_000_000
_MOST_BUFFER_BYTES = 2 << 30
#: No pause comes before the first read, and fio's first report may hold the second too.
_UNTIMED_READS = 2
_ROUNDS_TO_SETTLE = 8
#: Well past that first report.
_SHORTEST_PAUSING_MS = 600


class Stream(NamedTuple):
    workload: str
    engine: str
    block_bytes: int
    jobs: int
    iodepth: int
    runtime_ms: int
    ramp_ms: int = 0
    cpus: tuple[int, ...] = ()
    #: It ends after this much, if that comes before its time. 0 sets no such limit.
    most_bytes: int = 0
    #: The requests a second that all of its jobs offer together. With 0 they go at full tilt.
    rate_iops: int = 0
    #: From 3.42 on, fio ends a warm-up only on a tick. `ramp_ms` is the time that it then takes.
    ramp_ends_on_tick: bool = False
    arrivals: Arrivals = Arrivals.EVEN
    #: How long each job waits after each read or write.
    pause_us: int = 0
    #: Whether it times how the drive wakes, so that a read counts only after a quiet pause.
    times_waking: bool = False
    #: Of a buffered workload's own file. With 0, see `own_file_bytes`.
    file_bytes: int = 0
    #: Whether it only runs beside another stream. The first of them to end ends the rest.
    in_background: bool = False
    #: Its drives and its jobs are both cut, in their order, into this many equal groups. With 0,
    #: each job uses every drive.
    drive_groups: int = 0
    #: The time between two of fio's reports. In a load of several streams, the shortest counts.
    report_ms: int = USUAL_REPORT_MS

    @property
    def kind(self) -> Workload:
        return WORKLOADS[self.workload]

    @property
    def depth(self) -> int:
        return self.jobs * self.iodepth

    @property
    def writes(self) -> bool:
        return self.kind.writes

    @property
    def order(self) -> Order:
        return self.kind.order

    @property
    def traits(self) -> Engine:
        return ENGINES[self.engine]

    @property
    def uses_spdk(self) -> bool:
        return self.traits.spdk

    @property
    def own_cpus(self) -> tuple[int, ...]:
        """The jobs take them in turn. Any others are for their kernel threads."""
        return self.cpus[: self.jobs]

    @property
    def jobs_of_a_group(self) -> int:
        return self.jobs // (self.drive_groups or 1)

    def drives_of_a_job(self, drives: int) -> int:
        return max(1, drives // (self.drive_groups or 1))

    def groups_of(self, drives: Sequence[T]) -> list[Sequence[T]]:
        size = self.drives_of_a_job(len(drives))
        return [drives[start : start + size] for start in range(0, len(drives), size)]

    def cpus_of_group(self, group: int) -> list[int]:
        own = self.own_cpus
        jobs = range(group * self.jobs_of_a_group, (group + 1) * self.jobs_of_a_group)
        return sorted({own[job % len(own)] for job in jobs}) if own else []

    @property
    def warms_up(self) -> bool:
        """A warm-up would use up a new file, leave dirty pages behind, or waste a pause."""
        return not (self.kind.buffered or self.times_waking)

    @property
    def rates_of_a_job(self) -> tuple[float, float]:
        """Its share of the offered reads, and of the offered writes."""
        read_percent = self.kind.read_percent
        each = self.rate_iops / self.jobs / 100
        return each * read_percent, each * (100 - read_percent)

    @property
    def least_random_iops(self) -> int:
        """Each job offers at least one request a second in each of its directions."""
        percents = (self.kind.read_percent, 100 - self.kind.read_percent)
        return math.ceil(self.jobs * 100 / min(filter(None, percents)))

    def own_file_bytes(self, span_bytes: int) -> int:
        """Of the file that a buffered workload writes, beside a scratch file of this size."""
        if self.kind.appends:
            return self.file_bytes or min(span_bytes, APPEND_FILE_BYTES * self.jobs)
        return self.file_bytes or span_bytes

    def offering(self, rate_iops: int, arrivals: Arrivals = Arrivals.EVEN) -> "Stream":
        """The same at this rate, or at the nearest that fio can offer at random."""
        stream = self._replace(rate_iops=rate_iops, arrivals=arrivals)
        if arrivals is Arrivals.EVEN:
            return stream
        stream = stream._replace(rate_iops=max(rate_iops, self.least_random_iops))
        for _ in range(_ROUNDS_TO_SETTLE):  # In a mix, a step in one direction moves the other.
            asked = [to_ask_at_random(rate) for rate in stream.rates_of_a_job if rate]
            stream = stream._replace(
                rate_iops=round(self.jobs * sum(map(offered_at_random, asked)))
            )
        return stream

    def pausing(self, pause_us: int, reads: int) -> "Stream":
        """The same with a pause after each read, for long enough to time this many of them."""
        runtime_ms = math.ceil((reads + _UNTIMED_READS - 0.5) * pause_us / 1000)
        paused = self._replace(pause_us=pause_us, times_waking=True)
        return paused.lasting(max(runtime_ms, _SHORTEST_PAUSING_MS), 0)

    def lasting(self, runtime_ms: int, ramp_ms: int) -> "Stream":
        """The same for another time, rounded up to what its engine can count."""
        step_ms = self.traits.time_step_ms
        ramp_step_ms = RAMP_TICK_MS if self.ramp_ends_on_tick else step_ms
        return self._replace(
            runtime_ms=math.ceil(runtime_ms / step_ms) * step_ms,
            ramp_ms=math.ceil(ramp_ms / ramp_step_ms) * ramp_step_ms if self.warms_up else 0,
        )

    def check(self) -> None:
        if self.workload not in WORKLOADS:
            raise InvalidRequest(
                f"There is no workload '{printable(self.workload)}'. Choose from "
                f"{WORKLOADS_IN_WORDS}."
            )
        if self.engine not in ENGINES:
            raise InvalidRequest(
                f"There is no engine '{printable(self.engine)}'. Choose from {', '.join(ENGINES)}."
            )
        if reason := self.why_not_its_engine():
            raise InvalidRequest(reason)
        self._check_bounds()
        self._check_pace()

    def why_not_its_engine(self) -> str | None:
        suitable = self.kind.only_engines
        if suitable and self.engine not in suitable:
            return (
                f"The workload {self.workload} takes the engine {' or '.join(suitable)}, not "
                f"{self.engine}."
            )
        if (self.rate_iops or self.pause_us) and self.traits.program is not Program.FIO:
            return f"{self.engine} can only go at full tilt. Use one of fio's engines."
        return None

    def _check_bounds(self) -> None:
        for what, value, least, most in (
            ("block size in bytes", self.block_bytes, 512, LARGEST_BLOCK_BYTES),
            ("number of jobs", self.jobs, 1, MOST_JOBS),
            ("depth of one job", self.iodepth, 1, DEEPEST_QUEUE if self.traits.queued else 1),
            ("memory for buffers in bytes", self.depth * self.block_bytes, 1, _MOST_BUFFER_BYTES),
            ("run time in milliseconds", self.runtime_ms, 10, LONGEST_RUN_MS),
            ("warm-up in milliseconds", self.ramp_ms, 0, LONGEST_RUN_MS if self.warms_up else 0),
            ("limit in bytes", self.most_bytes, 0, 1 << 60),
            ("rate in requests a second", self.rate_iops, 0, HIGHEST_RATE_IOPS),
            ("pause in microseconds", self.pause_us, 0, LONGEST_PAUSE_US),
            ("size of its own file", self.file_bytes, 0, 1 << 60 if self.kind.buffered else 0),
            ("number of groups of drives", self.drive_groups, 0, self.jobs),
            ("milliseconds between reports", self.report_ms, USUAL_REPORT_MS, SELDOM_REPORT_MS),
            ("number of CPUs", len(self.cpus), 0, MOST_JOBS),
            ("CPU number", max(self.cpus, default=0), 0, MOST_CPUS - 1),
        ):
            if not least <= value <= most:
                raise InvalidRequest(
                    f"The {what} must be from {least:,} to {most:,}, not {value:,}."
                )
        if self.jobs % (self.drive_groups or 1):
            raise InvalidRequest("Each group of drives must get the same number of jobs.")
        if self.block_bytes % 512 and not self.kind.buffered:
            raise InvalidRequest(
                f"The block size must be a multiple of 512, not {self.block_bytes}."
            )

    def _check_pace(self) -> None:
        if self.arrivals is Arrivals.RANDOM and not self.rate_iops:
            raise InvalidRequest("Random arrivals need an offered rate.")
        if self.pause_us and (self.iodepth > 1 or self.rate_iops):
            raise InvalidRequest("A pause goes only with a depth of 1, and with no offered rate.")
        if self.times_waking and (self.writes or self.jobs > 1 or not self.pause_us):
            raise InvalidRequest("Only one read at a time can be timed after a pause.")
