"""The figures of one entry in fio's normal output. Each line states its own unit."""

import re
from typing import NamedTuple

from nvmetune.importing.entries import ReportingEntry, Unreadable, number, set_percentiles
from nvmetune.results.model import SYNC, Stats
from nvmetune.units import MIB

_AMOUNT = r"([0-9.]+)([kKMGT]?)"
#: 2.x wrote `bw` and `aggrb`, with KB for 1024 bytes.
SPEED = re.compile(rf"(bw|BW|aggrb)= *{_AMOUNT}(i?) ?(bit|B)?")
_RATE = re.compile(rf"iops= *{_AMOUNT}", re.IGNORECASE)
_DIRECTION = re.compile(r"\b(read|write|trim|mixed) ?: +(?=io=|IOPS=)|\bfsync/fdatasync\S*:")
_ISSUED = re.compile(r"total=(?:r=)?(\d+)(?:,|/w=)(\d+)(?:,|/d=)(\d+)(?:,(\d+) short=(\d+))?")
_EXTREMES = r" *,\s*".join(rf"{name}= *{_AMOUNT}" for name in ("min", "max", "avg", "stdev"))
_US_IN = {"nsec": 1e-3, "usec": 1, "msec": 1e3}


class _Latency(NamedTuple):
    least_us: float
    most_us: float
    mean_us: float
    stddev_us: float
    unit_us: float


def set_figures(entry: ReportingEntry, body: str) -> None:
    issued = _ISSUED.search(body)
    counts = [number(count or 0) for count in issued.groups()] if issued else [0] * 5
    totals = dict(zip(("read", "write", "trim"), counts, strict=False))
    _, *parts = _DIRECTION.split(body)
    for direction, part in zip(parts[::2], parts[1::2], strict=True):
        if direction is None:
            # Some releases count flushes in the first place of `short`.
            _add_flushes(entry, part, int(counts[3] or counts[4]))
        elif direction in entry.directions:
            raise Unreadable(f"has figures that lack their job's heading, after {entry.name!r}")
        else:
            _add_transfers(entry, direction, part, totals.get(direction, 0))
    if any(totals.values()) and not entry.directions and not entry.error:
        raise Unreadable(f"lacks the lines with the figures of the job {entry.name[:80]!r}")


def mib_s_of(speed: re.Match[str]) -> float:
    name, digits, prefix, binary, unit = speed.groups()
    is_binary = binary or (name != "BW" and prefix != "k")
    amount = _scaled(digits, prefix, 1024 if is_binary else 1000)
    return amount / (8 if unit == "bit" else 1) / MIB


def _scaled(digits: str, prefix: str, base: int = 1000) -> float:
    return float(number(digits) * base ** " KMGT".index(prefix.upper() or " "))


def _add_transfers(entry: ReportingEntry, direction: str, part: str, total: float) -> None:
    head = part[:120]
    rate = _RATE.search(head)
    speed = SPEED.search(head)
    runtime = re.search(r"(\d+)msec", head)
    if not (rate and speed and runtime):
        line = head.partition("\n")[0]
        raise Unreadable(f"has a line that is not as fio writes it: {line[:80]!r}")
    iops = _scaled(rate[1], rate[2])
    if direction == "mixed" and entry.directions and not iops:
        return  # Some releases leave it at 0 when they also report each direction.
    seconds = number(runtime[1]) / 1000
    stats = Stats(iops, mib_s_of(speed), None, samples=round(iops * seconds), percentiles_us={})
    if total and abs(total - stats.samples) <= 0.02 * stats.samples + seconds:
        stats.samples = int(total)
    if submission := _latency("slat", part):
        stats.submission_us = submission.mean_us
    kind = "lat" if _table("lat", part) else "clat"
    _set_latencies(entry, stats, _latency("lat", part), kind, part)
    entry.directions[direction] = stats
    entry.seconds = max(entry.seconds, seconds)


def _add_flushes(entry: ReportingEntry, part: str, count: int) -> None:
    if latency := _latency("sync", part):
        iops = count / entry.seconds if entry.seconds else 0
        stats = Stats(iops, mib_s=0, mean_us=None, samples=count, percentiles_us={})
        _set_latencies(entry, stats, latency, "sync", part)
        entry.directions[SYNC] = stats


def _set_latencies(
    entry: ReportingEntry, stats: Stats, latency: _Latency | None, kind: str, part: str
) -> None:
    rounding_us = 0.0
    if latency:
        stats.min_us, stats.max_us, stats.mean_us, stats.stddev_us, rounding_us = latency
    listed = []
    if table := _table(kind, part):
        unit_us = _US_IN[table[1]]
        cells = re.findall(r"([0-9.]{1,12})th=\[ *(\d+)\]", table[2])
        listed = [(name, number(value) * unit_us) for name, value in cells]
        rounding_us += unit_us
    set_percentiles(stats, listed, of_completion=kind == "clat")
    printed = {number(name): latency_us for name, latency_us in listed}
    entry.check_latencies(stats, printed, rounding_us)


def _table(kind: str, part: str) -> re.Match[str] | None:
    """The first is of all requests. Those for each priority follow it."""
    return re.search(rf"\b{kind} percentiles \((nsec|usec|msec)\):((?:\n+.*\dth=\[.*)+)", part)


def _latency(kind: str, part: str) -> _Latency | None:
    found = re.search(rf"\b{kind} \((nsec|usec|msec)\) *: *{_EXTREMES}", part)
    if not found:
        return None
    unit, *amounts = found.groups()
    least, most, mean, stddev = (
        round(_scaled(amounts[n], amounts[n + 1]) * _US_IN[unit], 6) for n in range(0, 8, 2)
    )
    # 2.x cut large extremes down to whole thousands.
    unit_us = _US_IN[unit] * _scaled("1", amounts[3])
    return _Latency(least, most, mean, stddev, unit_us)
