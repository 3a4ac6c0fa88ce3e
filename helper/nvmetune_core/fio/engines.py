"""The ways in which requests reach a drive, and the traits that other code goes by."""

from typing import NamedTuple

from nvmetune_core.ids import Id


class Reach(Id):
    """What an engine's requests go through."""

    KERNEL = "kernel"
    SPDK = "spdk"
    NOTHING = "nothing"


class Program(Id):
    FIO = "fio"
    PERF = "perf"
    BDEVPERF = "bdevperf"


class Engine(NamedTuple):
    fio_options: tuple[str, ...] = ()
    reach: Reach = Reach.KERNEL
    program: Program = Program.FIO
    #: Whether one job can have several requests in flight.
    queued: bool = True
    uses_io_uring: bool = False
    #: Whether it waits on the kernel's poll queues, in place of interrupts.
    polled: bool = False
    #: Whether a kernel thread submits for each job, on a core of its own.
    has_kernel_thread: bool = False
    locks_buffers: bool = False
    #: Whether it goes through SPDK's block layer, which needs a configuration file.
    uses_bdevs: bool = False
    #: Whether it can prove itself to a target over the network.
    takes_a_key: bool = True
    #: Its run times are multiples of this.
    time_step_ms: int = 1

    @property
    def spdk(self) -> bool:
        return self.reach is Reach.SPDK

    @property
    def touches_drive(self) -> bool:
        return self.reach is not Reach.NOTHING

    @property
    def latencies_come_last(self) -> bool:
        """Whether it tells only its rate while it runs."""
        return self.program is not Program.FIO

    @property
    def spins(self) -> bool:
        """Whether it keeps its cores full however fast the drive is."""
        return self.polled or self.has_kernel_thread or self.spdk

    @property
    def cores_per_job(self) -> int:
        return 2 if self.has_kernel_thread else 1


def _io_uring(
    polled: bool = False,
    fixed_buffers: bool = False,
    registered_files: bool = False,
    kernel_thread: bool = False,
) -> Engine:
    switches = {
        "fixedbufs": fixed_buffers,
        "registerfiles": registered_files,
        "sqthread_poll": kernel_thread,
        "hipri": polled,
    }
    return Engine(
        ("ioengine=io_uring", *(f"{name}=1" for name, is_on in switches.items() if is_on)),
        uses_io_uring=True,
        polled=polled,
        has_kernel_thread=kernel_thread,
        locks_buffers=fixed_buffers,
    )


_BATCHED = ("iodepth_batch=8", "iodepth_batch_complete_max=32")
ENGINES = {
    "io_uring": _io_uring(),
    "io_uring-polled": _io_uring(polled=True),
    "io_uring-fixedbufs": _io_uring(fixed_buffers=True),
    "io_uring-registerfiles": _io_uring(registered_files=True),
    "io_uring-sqpoll": _io_uring(registered_files=True, kernel_thread=True),
    "io_uring-all": _io_uring(
        polled=True, fixed_buffers=True, registered_files=True, kernel_thread=True
    ),
    "libaio": Engine(("ioengine=libaio",)),
    "libaio-batched": Engine(("ioengine=libaio", *_BATCHED)),
    "pvsync2": Engine(("ioengine=pvsync2",), queued=False),
    "pvsync2-polled": Engine(("ioengine=pvsync2", "hipri=1"), queued=False, polled=True),
    "psync": Engine(("ioengine=psync",), queued=False),
    "spdk-perf": Engine(reach=Reach.SPDK, program=Program.PERF, time_step_ms=1000),
    "spdk-bdevperf": Engine(
        reach=Reach.SPDK, program=Program.BDEVPERF, uses_bdevs=True, time_step_ms=1000
    ),
    "spdk-fio-nvme": Engine(("ioengine=spdk",), reach=Reach.SPDK, takes_a_key=False),
    "spdk-fio-bdev": Engine(("ioengine=spdk_bdev",), reach=Reach.SPDK, uses_bdevs=True),
    "spdk-fio-bdev-batched": Engine(
        ("ioengine=spdk_bdev", *_BATCHED), reach=Reach.SPDK, uses_bdevs=True
    ),
    "null": Engine(("ioengine=null",), reach=Reach.NOTHING),
}
