"""The kinds of request that a stream can make. `--workload` takes their names."""

from typing import NamedTuple

from nvmetune_core.ids import Id

#: The mean size of a write to etcd's log, and the amount that its check of a disk writes.
APPEND_BYTES = 2300
APPEND_FILE_BYTES = 22 << 20
_ONE_AT_A_TIME = ("psync", "pvsync2")


class Order(Id):
    RANDOM = "random"
    SEQUENTIAL = "sequential"


class Workload(NamedTuple):
    title: str
    order: Order
    read_percent: int
    #: Where only some engines measure it truly, those, the best first.
    only_engines: tuple[str, ...] = ()
    #: Whether each write is followed by a flush, and waits for it.
    flushes: bool = False
    #: Whether it writes as ordinary programs do: through the page cache, to a new file of its own.
    buffered: bool = False
    #: Its block size, where that is not the one that is usual for its order.
    block_bytes: int = 0

    @property
    def appends(self) -> bool:
        """Whether it ends with its file. Writing a block again would make its flush cheaper."""
        return self.buffered and self.flushes

    @property
    def reads(self) -> bool:
        return self.read_percent > 0

    @property
    def writes(self) -> bool:
        return self.read_percent < 100

    @property
    def directions(self) -> list[str]:
        """Those that its points have figures for."""
        present = {"read": self.reads, "write": self.writes, "sync": self.flushes}
        return [direction for direction, is_present in present.items() if is_present]

    @property
    def fio_options(self) -> list[str]:
        prefix = "rand" if self.order is Order.RANDOM else ""
        if self.reads and self.writes:
            options = [f"rw={prefix}rw", f"rwmixread={self.read_percent}"]
        else:
            options = [f"rw={prefix}read" if self.reads else f"rw={prefix}write"]
        if self.flushes:
            options.append("fdatasync=1")
        return options


def _mixes() -> dict[str, Workload]:
    """`randrw90` and `rw90` read 90%, and write the rest."""
    return {
        f"{name}{percent}": Workload(f"{order} {percent}/{100 - percent}", order, percent)
        for name, order in (("randrw", Order.RANDOM), ("rw", Order.SEQUENTIAL))
        for percent in range(1, 100)
    }


WORKLOADS = {
    "randread": Workload("random read", Order.RANDOM, read_percent=100),
    "read": Workload("sequential read", Order.SEQUENTIAL, read_percent=100),
    "randwrite": Workload("random write", Order.RANDOM, read_percent=0),
    "write": Workload("sequential write", Order.SEQUENTIAL, read_percent=0),
    **_mixes(),
    # With a queue, a flush would not wait for the write before it.
    "flush": Workload(
        "write and flush", Order.RANDOM, read_percent=0, only_engines=_ONE_AT_A_TIME, flushes=True
    ),
    "append": Workload(
        "append and flush",
        Order.SEQUENTIAL,
        read_percent=0,
        only_engines=_ONE_AT_A_TIME,
        flushes=True,
        buffered=True,
        block_bytes=APPEND_BYTES,
    ),
    "copy": Workload(
        "buffered write",
        Order.SEQUENTIAL,
        read_percent=0,
        only_engines=_ONE_AT_A_TIME,
        buffered=True,
        block_bytes=1 << 20,
    ),
}
#: For menus and messages. One mix stands for all of them.
USUAL_WORKLOADS = ("randread", "read", "randwrite", "write", "randrw70", "flush", "append", "copy")
WORKLOADS_IN_WORDS = f"{', '.join(USUAL_WORKLOADS)}, or any mix such as randrw90 or rw50"
