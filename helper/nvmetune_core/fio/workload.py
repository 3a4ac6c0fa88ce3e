"""One run of fio, as values that root can check."""

from typing import NamedTuple

from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.machine.cpus import MOST_CPUS


class Pattern(NamedTuple):
    title: str
    options: tuple[str, ...]
    writes: bool


class Engine(NamedTuple):
    options: tuple[str, ...]
    queued: bool = True  # A synchronous engine has one request in flight for each thread.
    polled: bool = False  # By the kernel's poll queues.
    spdk: bool = False

    @property
    def has_kernel_thread(self) -> bool:
        return "sqthread_poll=1" in self.options

    @property
    def locks_buffers(self) -> bool:
        return "fixedbufs=1" in self.options


PATTERNS = {
    "randread": Pattern("random read", ("rw=randread",), writes=False),
    "read": Pattern("sequential read", ("rw=read",), writes=False),
    "randwrite": Pattern("random write", ("rw=randwrite",), writes=True),
    "write": Pattern("sequential write", ("rw=write",), writes=True),
    "randrw70": Pattern("random 70% read, 30% write", ("rw=randrw", "rwmixread=70"), writes=True),
}

ENGINES = {
    "io_uring": Engine(("ioengine=io_uring",)),
    "io_uring-polled": Engine(("ioengine=io_uring", "hipri=1"), polled=True),
    "io_uring-fixedbufs": Engine(("ioengine=io_uring", "fixedbufs=1")),
    "io_uring-registerfiles": Engine(("ioengine=io_uring", "registerfiles=1")),
    "io_uring-sqpoll": Engine(("ioengine=io_uring", "registerfiles=1", "sqthread_poll=1")),
    "io_uring-all": Engine(
        ("ioengine=io_uring", "fixedbufs=1", "registerfiles=1", "sqthread_poll=1", "hipri=1"),
        polled=True,
    ),
    "libaio": Engine(("ioengine=libaio",)),
    "libaio-batched": Engine(
        ("ioengine=libaio", "iodepth_batch=8", "iodepth_batch_complete_max=32")
    ),
    "pvsync2": Engine(("ioengine=pvsync2",), queued=False),
    "pvsync2-polled": Engine(("ioengine=pvsync2", "hipri=1"), queued=False, polled=True),
    "psync": Engine(("ioengine=psync",), queued=False),
    "spdk-perf": Engine((), spdk=True),
    "spdk-bdevperf": Engine((), spdk=True),
    "spdk-fio-nvme": Engine(("ioengine=spdk",), spdk=True),
    "spdk-fio-bdev": Engine(("ioengine=spdk_bdev",), spdk=True),
    "null": Engine(("ioengine=null",)),
}

MOST_JOBS = 512
DEEPEST_QUEUE = 4096
LONGEST_RUN_MS = 7 * 24 * 3600 * 1000
LARGEST_BLOCK_BYTES = 16 << 20
_MOST_BUFFER_BYTES = 2 << 30


class Workload(NamedTuple):
    pattern: str
    engine: str
    block_bytes: int
    jobs: int
    iodepth: int
    runtime_ms: int
    ramp_ms: int
    cpus: tuple[int, ...]
    #: It ends after this much, if that comes before its time. 0 sets no such limit.
    most_bytes: int = 0

    @property
    def depth(self) -> int:
        return self.jobs * self.iodepth

    @property
    def writes(self) -> bool:
        return PATTERNS[self.pattern].writes

    @property
    def uses_spdk(self) -> bool:
        return ENGINES[self.engine].spdk

    def check(self) -> None:
        for kind, name, known in (
            ("workload", self.pattern, PATTERNS),
            ("engine", self.engine, ENGINES),
        ):
            if name not in known:
                raise InvalidRequest(
                    f"There is no {kind} '{printable(name)}'. Choose from {', '.join(known)}."
                )
        for what, value, least, most in (
            ("block size in bytes", self.block_bytes, 512, LARGEST_BLOCK_BYTES),
            ("number of jobs", self.jobs, 1, MOST_JOBS),
            (
                "depth of one job",
                self.iodepth,
                1,
                DEEPEST_QUEUE if ENGINES[self.engine].queued else 1,
            ),
            ("memory for buffers in bytes", self.depth * self.block_bytes, 1, _MOST_BUFFER_BYTES),
            ("run time in milliseconds", self.runtime_ms, 10, LONGEST_RUN_MS),
            ("warm-up in milliseconds", self.ramp_ms, 0, LONGEST_RUN_MS),
            ("limit in bytes", self.most_bytes, 0, 1 << 60),
            ("number of CPUs", len(self.cpus), 0, MOST_JOBS),
            ("CPU number", max(self.cpus, default=0), 0, MOST_CPUS - 1),
        ):
            if not least <= value <= most:
                raise InvalidRequest(
                    f"The {what} must be from {least:,} to {most:,}, not {value:,}."
                )
        if self.block_bytes % 512:
            raise InvalidRequest(
                f"The block size must be a multiple of 512, not {self.block_bytes}."
            )
