"""The sum of entries that ran at the same time."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from nvmetune.importing.entries import ReportingEntry
from nvmetune.results.model import DIRECTIONS, SYNC, Stats, parts_of
from nvmetune.results.tally import merged

Value = TypeVar("Value")
#: Jobs that end within this share of the longest one's time count as ending together.
_TOGETHER_SHARE = 0.95
_MOST_NAMES = 3


def total_of(entries: Sequence[ReportingEntry]) -> ReportingEntry:
    """What they differ in is not known of the whole."""
    busy = [entry for entry in entries if entry.directions]
    total = ReportingEntry(
        name=_name(busy),
        seconds=max(entry.seconds for entry in busy),
        engine=_shared((entry.engine for entry in busy), ""),
        workload=_shared((entry.workload for entry in busy), ""),
        block_bytes=_shared((entry.block_bytes for entry in busy), 0),
        jobs=sum(entry.jobs for entry in busy),
        iodepth=_shared((entry.iodepth for entry in busy), 0),
        devices=list(dict.fromkeys(device for entry in busy for device in entry.devices)),
        impossible_rates=max(entry.impossible_rates for entry in busy),
        impossible_latencies=max(entry.impossible_latencies for entry in busy),
    )
    if all(entry.cpu_percent is not None for entry in busy):
        total.cpu_percent = sum(entry.cpu_percent or 0 for entry in busy)
    if all(entry.rate_iops for entry in busy) or all(entry.rate_iops == 0 for entry in busy):
        total.rate_iops = sum(entry.rate_iops or 0 for entry in busy)
    # Jobs that ended early count for their share of the time, as in fio's own summary.
    seconds = total.seconds if ended_apart(busy) else 0
    any_is_unified = any("mixed" in entry.directions for entry in busy)
    for direction in DIRECTIONS:
        if direction == "mixed" and any_is_unified:
            parts = [(part, entry.seconds) for entry in busy for part in parts_of(entry.directions)]
        elif any_is_unified and direction != SYNC and any(map(_is_only_unified, busy)):
            continue
        else:
            parts = [
                (e.directions[direction], e.seconds) for e in busy if direction in e.directions
            ]
        if parts:
            total.directions[direction] = _added(parts, seconds)
    return total


def ended_apart(entries: Sequence[ReportingEntry]) -> bool:
    lengths = [entry.seconds for entry in entries if entry.directions]
    return min(lengths) < _TOGETHER_SHARE * max(lengths)


def _is_only_unified(entry: ReportingEntry) -> bool:
    return entry.directions.keys() - {SYNC} == {"mixed"}


def _shared(values: Iterable[Value], unknown: Value) -> Value:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else unknown


def _name(entries: Sequence[ReportingEntry]) -> str:
    names = list(dict.fromkeys(entry.name for entry in entries))
    if len(names) > _MOST_NAMES:
        return f"{names[0]} + {len(names) - 1} more"
    return " + ".join(names)


def _added(parts: Sequence[tuple[Stats, float]], over_seconds: float) -> Stats:
    weights = [seconds / over_seconds if over_seconds else 1 for _, seconds in parts]
    whole = merged(parts)
    whole.iops = sum(stats.iops * w for (stats, _), w in zip(parts, weights, strict=True))
    whole.mib_s = sum(stats.mib_s * w for (stats, _), w in zip(parts, weights, strict=True))
    return whole
