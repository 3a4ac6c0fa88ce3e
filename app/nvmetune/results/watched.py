"""What a watch saw: each device's activity, as a whole and stretch by stretch."""

from typing import Annotated

from msgspec import Meta, Struct, field

from nvmetune.machine.disk_counts import Count, DiskCounts, add_up
from nvmetune.results import histogram
from nvmetune_core.machine.blocks import BlockKind

Seconds = Annotated[float, Meta(ge=0, le=1e18)]
#: Requests by the nanoseconds that they took at most. Each took over half of that.
Ranges = dict[Annotated[int, Meta(ge=1, le=2**62)], Count]
#: The kernel adds up latencies in whole milliseconds, so a smaller sum gives no mean.
_FEWEST_MS = 5


class Traced(Struct, omit_defaults=True):
    """Latencies from the tracer, by direction."""

    read: Ranges = {}
    write: Ranges = {}
    trim: Ranges = {}
    sync: Ranges = {}

    @property
    def directions(self) -> dict[str, Ranges]:
        return {name: found for name in self.__struct_fields__ if (found := getattr(self, name))}

    def joined(self, later: "Traced") -> "Traced":
        names = dict.fromkeys([*self.directions, *later.directions])
        return Traced(**{n: histogram.merge([getattr(self, n), getattr(later, n)]) for n in names})


class Activity(Struct, omit_defaults=True):
    """One device's, over a stretch."""

    #: How much of the stretch the kernel counted. Every rate is over that time.
    counted_s: Seconds = 0
    counts: DiskCounts = DiskCounts()
    traced: Traced = field(default_factory=Traced)
    #: The highest reading, and whether the drive was at its limit.
    celsius: float | None = None
    hot: bool = False
    #: Whether the device had vanished by the end of the stretch.
    is_gone: bool = False

    def per_second(self, amount: float) -> float | None:
        return amount / self.counted_s if self.counted_s else None

    @property
    def iops(self) -> float | None:
        return self.per_second(self.counts.requests)

    @property
    def read_mb_s(self) -> float | None:
        return self.per_second(self.counts.read_bytes / 1e6)

    @property
    def write_mb_s(self) -> float | None:
        return self.per_second(self.counts.write_bytes / 1e6)

    @property
    def mean_us(self) -> float | None:
        return mean_us(self.counts.requests, self.counts.read_ms + self.counts.write_ms)

    @property
    def mean_depth(self) -> float | None:
        return self.per_second(self.counts.queue_ms / 1e3)

    def joined(self, later: "Activity") -> "Activity":
        readings = [each.celsius for each in (self, later) if each.celsius is not None]
        return Activity(
            counted_s=round(self.counted_s + later.counted_s, 3),
            counts=add_up([self.counts, later.counts]),
            traced=self.traced.joined(later.traced),
            celsius=max(readings, default=None),
            hot=self.hot or later.hot,
            is_gone=later.is_gone,
        )


class Stretch(Struct):
    #: It ended this long after the watch began.
    at_s: Seconds
    seconds: Seconds
    #: How long some task waited for I/O, on any device. None where the kernel does not say.
    waited_s: Seconds | None
    #: By each device's name.
    devices: dict[str, Activity]

    @property
    def pressure_share(self) -> float | None:
        if self.waited_s is None or not self.seconds:
            return None
        return min(1, self.waited_s / self.seconds)

    def of(self, device: "WatchedDevice") -> Activity:
        return self.devices.get(device.name) or Activity()

    def joined(self, later: "Stretch") -> "Stretch":
        waits = [each.waited_s for each in (self, later) if each.waited_s is not None]
        return Stretch(
            at_s=later.at_s,
            seconds=round(self.seconds + later.seconds, 3),
            waited_s=round(sum(waits), 6) if waits else None,
            devices={name: each.joined(later.devices[name]) for name, each in self.devices.items()},
        )


class WatchedDevice(Struct):
    name: str
    kind: BlockKind

    @property
    def is_disk(self) -> bool:
        return self.kind is BlockKind.DISK


class Watched(Struct):
    #: The targets' own devices and their volumes, and then the disks beneath.
    devices: list[WatchedDevice]
    whole: Stretch
    stretches: list[Stretch]

    @property
    def disks(self) -> list[WatchedDevice]:
        """Each request is counted on one of these, and perhaps again on the layers above."""
        return [device for device in self.devices if device.is_disk]


def mean_us(requests: int, total_ms: int) -> float | None:
    return 1e3 * total_ms / requests if requests and total_ms >= _FEWEST_MS else None
