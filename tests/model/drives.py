"""Made-up drives. Every figure is invented, to resemble a class of drive and no product."""

from collections.abc import Mapping
from typing import NamedTuple

GB, TB = 10**9, 10**12
#: What packet headers leave of a link, for the best of drives.
_PAYLOAD_SHARE = 0.94
_BEHIND_WRITER_US = {"none": 4000, "mq-deadline": 1500, "kyber": 400, "bfq": 300}


class Link(NamedTuple):
    speed_gts: float
    width: int = 4

    @property
    def mb_s(self):
        coding = 0.8 if self.speed_gts < 8 else 128 / 130
        return self.speed_gts * coding * self.width * 125 * _PAYLOAD_SHARE


PCIE3, PCIE4, PCIE5 = Link(8.0), Link(16.0), Link(32.0)


class FastCache(NamedTuple):
    size_bytes: int
    #: The rate of writes once it is full. It empties at this rate while nothing is written.
    sustained_mb_s: float


class SleepState(NamedTuple):
    after_idle_ms: float
    wake_us: float


class Garbage(NamedTuple):
    """Random writes slow down once they have used up the blank and the spare blocks."""

    spare_share: float
    steady_write_iops: float


class Heat(NamedTuple):
    idle_celsius: float = 38
    #: Where it would settle under full load, if it did not throttle.
    loaded_celsius: float = 62
    limit_celsius: float = 82
    time_constant_s: float = 40
    throttled_share: float = 0.35


class Drive(NamedTuple):
    model: str
    capacity_bytes: int
    link: Link
    #: As on a box: large blocks, and 4 KiB blocks, both at a depth that fills the drive.
    read_mb_s: float
    write_mb_s: float
    read_iops: float
    write_iops: float
    #: Of one request at a time, before its data moves and without the CPU's share.
    read_us: float
    write_us: float
    flush_us: float
    #: How far the slowest requests lie from the rest.
    tail: float = 0.5
    cache: FastCache | None = None
    sleep_states: tuple[SleepState, ...] = ()
    garbage: Garbage | None = None
    heat: Heat = Heat()
    #: Its slot's link, where that is not the same as its own.
    slot: Link | None = None
    #: By I/O scheduler: the microseconds that a request waits behind a flat-out buffered writer.
    behind_writer: Mapping[str, float] = _BEHIND_WRITER_US
    #: By I/O scheduler: the share of its highest rate of requests that is lost.
    scheduler_costs: Mapping[str, float] = {}

    @property
    def link_in_slot(self):
        slot = self.slot or self.link
        return Link(min(self.link.speed_gts, slot.speed_gts), min(self.link.width, slot.width))

    @property
    def true_read_mb_s(self):
        return min(self.read_mb_s, self.link_in_slot.mb_s)

    @property
    def true_write_mb_s(self):
        return min(self.write_mb_s, self.link_in_slot.mb_s)

    @property
    def true_read_iops(self):
        return min(self.read_iops, self.link_in_slot.mb_s * 1e6 / 4096)

    @property
    def true_write_iops(self):
        return min(self.write_iops, self.link_in_slot.mb_s * 1e6 / 4096)

    @property
    def rated(self):
        """Its box, as `--rated` takes it."""
        return (
            f"read={self.read_mb_s},write={self.write_mb_s},"
            f"randread={self.read_iops},randwrite={self.write_iops}"
        )


_CONSUMER_SLEEP = (SleepState(100, 1_200), SleepState(2_000, 9_500))

GEN3 = Drive(
    model="Made-up Gen3 1TB",
    capacity_bytes=1 * TB,
    link=PCIE3,
    read_mb_s=3_400,
    write_mb_s=2_500,
    read_iops=480_000,
    write_iops=420_000,
    read_us=70,
    write_us=16,
    flush_us=2_500,
    cache=FastCache(24 * GB, sustained_mb_s=900),
    sleep_states=_CONSUMER_SLEEP,
)
GEN4 = Drive(
    model="Made-up Gen4 2TB",
    capacity_bytes=2 * TB,
    link=PCIE4,
    read_mb_s=7_400,
    write_mb_s=6_900,
    read_iops=1_200_000,
    write_iops=1_100_000,
    read_us=45,
    write_us=11,
    flush_us=1_500,
    cache=FastCache(110 * GB, sustained_mb_s=1_600),
    sleep_states=_CONSUMER_SLEEP,
)
GEN5 = Drive(
    model="Made-up Gen5 4TB",
    capacity_bytes=4 * TB,
    link=PCIE5,
    read_mb_s=14_500,
    write_mb_s=13_400,
    read_iops=2_200_000,
    write_iops=2_000_000,
    read_us=38,
    write_us=9,
    flush_us=900,
    cache=FastCache(400 * GB, sustained_mb_s=3_500),
    sleep_states=_CONSUMER_SLEEP,
    heat=Heat(idle_celsius=45, loaded_celsius=72),
)
DATA_CENTRE = Drive(
    model="Made-up DC 7.68TB",
    capacity_bytes=7_680 * GB,
    link=PCIE4,
    read_mb_s=6_800,
    write_mb_s=4_000,
    read_iops=1_000_000,
    write_iops=600_000,
    read_us=75,
    write_us=14,
    flush_us=12,  # Its cache outlasts a power cut.
    tail=0.35,
    garbage=Garbage(spare_share=0.14, steady_write_iops=200_000),
)
OPTANE = Drive(
    model="Made-up Optane 375GB",
    capacity_bytes=375 * GB,
    link=PCIE3,
    read_mb_s=2_500,
    write_mb_s=2_200,
    read_iops=550_000,
    write_iops=500_000,
    read_us=5,
    write_us=7,
    flush_us=3,
    tail=0.15,
)
OVERHEATING = GEN4._replace(
    model="Made-up bare Gen4 2TB",
    heat=Heat(idle_celsius=55, loaded_celsius=110, time_constant_s=20),
)
IN_SLOW_SLOT = GEN4._replace(slot=PCIE3)

DRIVES = {
    "gen3": GEN3,
    "gen4": GEN4,
    "gen5": GEN5,
    "data-centre": DATA_CENTRE,
    "optane": OPTANE,
    "overheating": OVERHEATING,
    "in-slow-slot": IN_SLOW_SLOT,
}
