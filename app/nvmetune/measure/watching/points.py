"""A watch's figures as the points of an ordinary result, one for each disk."""

from collections.abc import Iterator, Sequence

from nvmetune.machine.target import Target
from nvmetune.results import caveats, histogram, watch_caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions
from nvmetune.results.keys import Facet
from nvmetune.results.model import Point, Slice, Stats
from nvmetune.results.watched import Activity, Ranges, Stretch, Watched, WatchedDevice, mean_us
from nvmetune.units import MIB, format_duration

WATCH = "watch"
#: Less than this is the rounding of many stretches.
_LEAST_UNCOUNTED_SHARE = 0.01


def points_of(watched: Watched, targets: Sequence[Target], kernel: str | None) -> list[Point]:
    return [_point_of(watched, disk, targets, kernel) for disk in watched.disks]


def _point_of(
    watched: Watched, disk: WatchedDevice, targets: Sequence[Target], kernel: str | None
) -> Point:
    whole = watched.whole
    activity = whole.of(disk)
    counts = activity.counts
    traced = activity.traced
    place = next(n for n, t in enumerate(targets) if any(d.name == disk.name for d in t.disks))
    wwids = (r.namespace.wwid for r in targets[place].routes if r.namespace.name == disk.name)

    def stats(requests: int, moved_bytes: int, total_ms: int, ranges: Ranges) -> Stats | None:
        return _stats(activity.counted_s, requests, moved_bytes, total_ms, ranges)

    point = Point(
        label=disk.name,
        key={Facet.TARGET: disk.name},
        series=disk.name,
        engine=WATCH,
        workload=WATCH,
        jobs=0,
        iodepth=0,
        block_size=counts.moved_bytes // (counts.requests or 1),
        runs=1,
        seconds=whole.seconds,
        target=place,
        celsius=activity.celsius,
        read=stats(counts.reads, counts.read_bytes, counts.read_ms, traced.read),
        write=stats(counts.writes, counts.write_bytes, counts.write_ms, traced.write),
        trim=stats(counts.discards, counts.discard_bytes, counts.discard_ms, traced.trim),
        sync=stats(counts.flushes, 0, counts.flush_ms, traced.sync),
        timeline=[_slice(each, disk) for each in watched.stretches if each.of(disk).counted_s],
        conditions=Conditions(
            devices=[next(filter(None, wwids), f"/dev/{disk.name}")], workload=WATCH, kernel=kernel
        ),
    )
    if activity.counted_s:
        point.figures["mean_depth"] = round(activity.mean_depth or 0, 3)
        point.figures["busy_share"] = round(min(1, counts.busy_ms / 1e3 / activity.counted_s), 3)
    if whole.pressure_share is not None:
        point.figures["pressure_some_share"] = round(whole.pressure_share, 3)
    point.add_caveats(*_caveats(disk, activity, whole.seconds))
    return point


def _stats(
    seconds: float, requests: int, moved_bytes: int, total_ms: int, ranges: Ranges
) -> Stats | None:
    if not requests or not seconds:
        return None
    percentiles = histogram.percentiles_ns(ranges) if ranges else {}
    traced = sum(ranges.values())
    mean = mean_us(requests, total_ms)
    return Stats(
        iops=round(requests / seconds, 3),
        mib_s=round(moved_bytes / seconds / MIB, 4),
        mean_us=mean and round(mean, 3),
        samples=requests,
        percentiles_us={name: ns and ns / 1e3 for name, ns in percentiles.items()},
        thin=[
            name
            for name, ns in percentiles.items()
            if ns and histogram.samples_beyond(name, traced) < histogram.SOLID_BEYOND
        ],
        histogram_ns=dict(ranges),
    )


def _slice(stretch: Stretch, disk: WatchedDevice) -> Slice:
    activity = stretch.of(disk)
    return Slice(
        at_s=stretch.at_s,
        seconds=stretch.seconds,
        iops=round(activity.iops or 0, 1),
        mean_us=round(activity.mean_us or 0, 3),
        celsius=activity.celsius,
        hot=activity.hot,
    )


def _caveats(disk: WatchedDevice, activity: Activity, seconds: float) -> Iterator[Caveat]:
    if activity.is_gone:
        yield watch_caveats.VANISHED(device=disk.name)
    elif not activity.counted_s:
        yield watch_caveats.NOT_COUNTED(device=disk.name)
    elif activity.counted_s < (1 - _LEAST_UNCOUNTED_SHARE) * seconds:
        yield watch_caveats.PARTLY_COUNTED(counted=format_duration(activity.counted_s))
    if activity.hot:
        yield caveats.AT_TEMPERATURE_LIMIT()
