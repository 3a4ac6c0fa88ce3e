"""The tables of a watch, while it runs and afterwards."""

from collections.abc import Mapping, Sequence

from nvmetune.machine.io_sources import Source
from nvmetune.present.charts.axes import shortened
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, count_cell, number_cell
from nvmetune.results import histogram
from nvmetune.results.watched import Activity, Ranges, Stretch, Traced, WatchedDevice, mean_us
from nvmetune.units import format_latency, format_size

KINDS = {"read": "reads", "write": "writes", "trim": "discards", "sync": "flushes"}
_PERCENTILES = ("50", "90", "99", "99.9")
_LONGEST_NAME = 40
_ACTIVITY = ["IOPS", "Read", "Write", "Latency", "Depth", "Flushes", "Discards"]
_ACTIVITY_NOTE = (
    "Read and Write are in MB/s. Latency is the mean, with the wait in the kernel's queue. Depth "
    "is the mean number of requests in flight. Flushes and discards are for each second."
)
_LATENCY_NOTE = (
    "From handing a request to the drive until its answer. The tracer counts in powers of two, so "
    "each time is an upper bound, and the true one is over half of it."
)
_SOURCES_NOTE = (
    "A write counts when a program makes it, which can be before it reaches the drive. A program "
    "that ends between two counts is counted with its parent."
)


def activity_table(title: str, devices: Sequence[WatchedDevice], stretch: Stretch) -> Table:
    rows: list[Row] = []
    for device in devices:
        activity = stretch.of(device)
        degrees = NOTHING if activity.celsius is None else f"{activity.celsius:.0f}"
        name = device.name if device.is_disk else f"{device.name} ({device.kind.words})"
        rows.append([name, *_activity_cells(activity), Cell(degrees, activity.celsius)])
    note = _ACTIVITY_NOTE
    if not all(device.is_disk for device in devices):
        note += " A disk's row has all of its requests, those of the layers above it among them."
    return Table(title, ["Device", *_ACTIVITY, "°C"], rows, note, sortable=False)


def waits_table(disks: Sequence[WatchedDevice], stretch: Stretch) -> Table:
    rows: list[Row] = []
    for disk in disks:
        counts = stretch.of(disk).counts
        kinds = (
            (counts.reads, counts.read_bytes, counts.read_ms),
            (counts.writes, counts.write_bytes, counts.write_ms),
            (counts.discards, counts.discard_bytes, counts.discard_ms),
            (counts.flushes, 0, counts.flush_ms),
        )
        for kind, (requests, moved_bytes, total_ms) in zip(KINDS.values(), kinds, strict=True):
            if requests:
                rows.append(
                    [
                        f"{disk.name} {kind}",
                        count_cell(requests),
                        _size_cell(moved_bytes),
                        _size_cell(moved_bytes / requests),
                        _mean_cell(requests, total_ms),
                    ]
                )
    return Table("By kind of request", ["Kind", "Requests", "In all", "Each", "Latency"], rows)


def latency_table(
    title: str, by_disk: Mapping[str, Traced], shown: Sequence[str] = _PERCENTILES
) -> Table:
    rows: list[Row] = []
    for name, ranges in named_ranges(by_disk).items():
        percentiles = histogram.percentiles_ns(ranges)
        bounds = [*(percentiles[each] for each in shown), max(ranges)]
        rows.append([name, count_cell(sum(ranges.values())), *map(_bound_cell, bounds)])
    header = ["Kind", "Requests", *(f"p{each}" for each in shown), "Slowest"]
    return Table(title, header, rows, _LATENCY_NOTE)


def named_ranges(by_disk: Mapping[str, Traced]) -> dict[str, Ranges]:
    return {
        f"{disk} {KINDS[direction]}": ranges
        for disk, traced in by_disk.items()
        for direction, ranges in traced.directions.items()
        if any(ranges.values())
    }


def source_rates_table(sources: Sequence[Source], seconds: float) -> Table:
    rows: list[Row] = [
        [
            shortened(source.label, _LONGEST_NAME),
            number_cell(source.read_bytes / 1e6 / seconds),
            number_cell(source.write_bytes / 1e6 / seconds),
        ]
        for source in sources
    ]
    return Table("Caused by", ["Program or unit", "Read MB/s", "Write MB/s"], rows)


def sources_table(sources: Sequence[Source]) -> Table:
    rows: list[Row] = [
        [source.label, _size_cell(source.read_bytes), _size_cell(source.write_bytes)]
        for source in sources
    ]
    return Table("Caused by", ["Program or unit", "Read", "Written"], rows, _SOURCES_NOTE)


def pressure_sentence(stretch: Stretch) -> str:
    if stretch.pressure_share is None:
        return ""
    return f"Pressure: some program waited for I/O {stretch.pressure_share:.0%} of the time."


def _activity_cells(activity: Activity) -> Row:
    if not activity.counted_s:
        return ["gone" if activity.is_gone else "not counted", *[NOTHING] * (len(_ACTIVITY) - 1)]
    counts = activity.counts
    return [
        number_cell(activity.iops),
        number_cell(activity.read_mb_s),
        number_cell(activity.write_mb_s),
        _mean_cell(counts.requests, counts.read_ms + counts.write_ms),
        number_cell(activity.mean_depth),
        number_cell(activity.per_second(counts.flushes)),
        number_cell(activity.per_second(counts.discards)),
    ]


def _mean_cell(requests: int, total_ms: int) -> Cell:
    if not requests:
        return Cell(NOTHING)
    if (mean := mean_us(requests, total_ms)) is not None:
        return Cell(format_latency(mean), mean)
    most_us = 1e3 * (total_ms + 1) / requests
    return Cell(f"<{format_latency(most_us)}", most_us)


def _bound_cell(most_ns: int | None) -> Cell:
    return Cell(f"<{format_latency(most_ns / 1e3)}", most_ns) if most_ns else Cell(NOTHING)


def _size_cell(size_bytes: float) -> Cell:
    return Cell(format_size(size_bytes) if size_bytes else NOTHING, size_bytes)
