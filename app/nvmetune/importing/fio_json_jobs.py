"""One job of fio's JSON, as a reporting entry."""

import re
from typing import Any

from nvmetune.importing.entries import (
    SYNCHRONOUS_ENGINES,
    ReportingEntry,
    Unreadable,
    number,
    set_percentiles,
    size_bytes,
    words,
)
from nvmetune.results import histogram
from nvmetune.results.method import Method
from nvmetune.results.model import SYNC, TRANSFERS, Stats
from nvmetune.units import MIB

_PACING_OPTIONS = {"rate", "rate_iops", "thinktime", "latency_target", "flow", "read_iolog"}
#: These differ from one run of a job to the next, and do not shape its load.
_INCIDENTAL_OPTION = re.compile(r"name|description|randseed|write_\w+_log|write_iolog")
_ONE_WAY = {"read": "read", "randread": "read", "write": "write", "randwrite": "write"}
_POLLING_OPTIONS = ("hipri", "sqthread_poll", "userspace_reap")
#: Without an engine, fio takes psync.
_CACHED_ENGINES = {"", "libaio", "io_uring", "posixaio", *SYNCHRONOUS_ENGINES}
_Object = dict[str, Any]


def milliseconds(job: _Object) -> float:
    runtimes = (number(job[name].get("runtime", 0)) for name in TRANSFERS if job.get(name))
    return max(runtimes, default=0)


def entry_of(job: _Object, document: _Object) -> ReportingEntry:
    entry = ReportingEntry(words(job["jobname"]), error=int(number(job.get("error", 0))))
    if not any(name in job for name in TRANSFERS):
        raise Unreadable(f"has no figures for the job {entry.name[:80]!r}")
    _set_figures(entry, job)
    options = (document.get("global options") or {}) | (job.get("job options") or {})
    # Without group reporting each job has an entry of its own. With it, their times add up.
    together_s = number(job.get("job_runtime", 0)) / 1000
    if entry.seconds and (grouped := round(together_s / entry.seconds)):
        entry.jobs = grouped
    elif "group_reporting" in options:
        entry.jobs = _whole(options.get("numjobs"), 1)
    _set_load(entry, options)
    if entry.jobs > 1 and _contradicts_its_options(entry, options):
        entry.is_blend = True
        entry.workload = ""
        entry.block_bytes = 0
        entry.iodepth = 0
        entry.rate_iops = None
    entry.devices = _devices(job, options, document)
    if "usr_cpu" in job:
        entry.cpu_percent = (number(job["usr_cpu"]) + number(job["sys_cpu"])) * entry.jobs
    return entry


def _set_figures(entry: ReportingEntry, job: _Object) -> None:
    for name in TRANSFERS:
        part = job.get(name)
        if part is None:
            continue
        # Some releases leave the rate of `mixed` at 0 when they also report each direction.
        is_repeat = name == "mixed" and bool(entry.directions)
        if number(part["iops"]) or (number(part.get("total_ios") or 0) and not is_repeat):
            entry.seconds = max(entry.seconds, number(part.get("runtime", 0)) / 1000)
            bytes_s = number(part["bw_bytes"]) if "bw_bytes" in part else number(part["bw"]) * 1024
            _add_direction(entry, name, part, number(part["iops"]), bytes_s)
    flushes = job.get(SYNC) or {}
    latency = flushes.get("lat_ns") or {}
    if number(latency.get("mean") or 0):
        count = number(latency.get("N") or flushes.get("total_ios") or 0)
        entry.seconds = entry.seconds or number(job.get("job_runtime", 0)) / 1000
        _add_direction(entry, SYNC, flushes, count / entry.seconds if entry.seconds else 0, 0)


def _set_load(entry: ReportingEntry, options: _Object) -> None:
    entry.engine = words(options.get("ioengine", ""))
    entry.workload = words(options.get("rw") or options.get("readwrite") or "")
    entry.iodepth = _whole(options.get("iodepth"), 1 if entry.engine else 0)
    if entry.engine in SYNCHRONOUS_ENGINES:
        entry.iodepth = 1
    if not options.keys() & {"bsrange", "bssplit", "blocksize_range"}:
        entry.block_bytes = size_bytes(str(options.get("bs") or options.get("blocksize")))
    entry.rate_iops = _offered_iops(entry, options)
    if entry.workload or entry.engine:
        entry.method = Method(
            direct=_is_direct(entry, options),
            asked_iodepth=_whole(options.get("iodepth"), 0) or None,
            file_bytes=size_bytes(str(options.get("filesize") or options.get("size"))) or None,
            polls=_polls(entry, options),
        )
        entry.options = {
            name: str(value)
            for name, value in options.items()
            if not _INCIDENTAL_OPTION.fullmatch(name)
        }


def _is_direct(entry: ReportingEntry, options: _Object) -> bool | None:
    """fio goes through the page cache unless it is told not to. SPDK's engines have none."""
    if "direct" in options:
        return str(options["direct"]) != "0"
    if "buffered" in options:
        return str(options["buffered"]) == "0"
    return False if entry.engine in _CACHED_ENGINES else None


def _polls(entry: ReportingEntry, options: _Object) -> bool | None:
    if any(str(options.get(name, "0")) != "0" for name in _POLLING_OPTIONS):
        return True
    return False if entry.engine in _CACHED_ENGINES else None


def _contradicts_its_options(entry: ReportingEntry, options: _Object) -> bool:
    """For a group of jobs, fio lists the options of only one of them."""
    moving = {name: stats for name, stats in entry.directions.items() if name != SYNC}
    only = _ONE_WAY.get(entry.workload)
    if only and moving.keys() - {only, "mixed"} and "verify" not in options:
        return True
    sizes = [stats.mib_s * MIB / stats.iops for stats in moving.values() if stats.iops >= 10]
    return bool(entry.block_bytes) and any(
        not 0.9 < size / entry.block_bytes < 1.1 for size in sizes
    )


def _devices(job: _Object, options: _Object, document: _Object) -> list[str]:
    """The file that it was told to use, and the disks that fio saw under it."""
    host = job.get("hostname")
    place = "/".join(str(options[name]) for name in ("directory", "filename") if name in options)
    names = place.split(":") if place.startswith("/dev/") and "\\" not in place else [place]
    if not place.startswith("/dev/"):
        disks = document.get("disk_util") or []
        names += [disk["name"] for disk in disks if disk.get("hostname") == host]
    named = list(filter(None, names))
    if host:
        named.append(f"host {host}")
    return list(dict.fromkeys(map(words, named)))


def _offered_iops(entry: ReportingEntry, options: _Object) -> int | None:
    """fio holds each direction of each job to `rate_iops`. Other ways to pace stay unknown."""
    pacing = options.keys() & _PACING_OPTIONS
    if not pacing:
        return 0 if options else None
    if pacing == {"rate_iops"} and len(entry.directions.keys() - {SYNC}) == 1:
        return _whole(options["rate_iops"], 0) * entry.jobs or None
    return None


def _whole(text: object, default: int) -> int:
    return int(str(text)) if re.fullmatch("[0-9]{1,9}", str(text)) else default


def _add_direction(
    entry: ReportingEntry, direction: str, part: _Object, iops: float, bytes_s: float
) -> None:
    in_ns = "lat_ns" in part or "clat_ns" in part
    total, completion, submission = (
        part.get(f"{name}_ns" if in_ns else name) or {} for name in ("lat", "clat", "slat")
    )

    def in_us(value: object) -> float | None:
        return number(value or 0) / (1000 if in_ns else 1) or None

    by_rate = round(iops * number(part.get("runtime", 0)) / 1000)
    stats = Stats(
        iops=iops,
        mib_s=bytes_s / MIB,
        mean_us=in_us(total.get("mean")),
        samples=int(number(total.get("N") or part.get("total_ios") or by_rate)),
        percentiles_us={},
        min_us=in_us(total.get("min")),
        max_us=in_us(total.get("max")),
        stddev_us=in_us(total.get("stddev")),
        submission_us=in_us(submission.get("mean")),
    )
    spread = total if total.get("percentile") or total.get("bins") else completion
    listed = {name: in_us(value) or 0 for name, value in (spread.get("percentile") or {}).items()}
    printed = {number(name): latency_us for name, latency_us in listed.items()}
    bins = spread.get("bins") or {}
    # Before 2.99, and for a while after, the keys were places in a table and not latencies.
    if in_ns and not any(key.startswith("FIO_") for key in bins):
        stats.histogram_ns = {int(number(ns)): int(number(hits)) for ns, hits in bins.items()}
        counted = histogram.percentiles_ns(stats.histogram_ns).items()
        listed |= {name: ns / 1000 for name, ns in counted if ns and float(name) not in printed}
    set_percentiles(stats, listed.items(), of_completion=spread is completion)
    entry.check_latencies(stats, printed, rounding_us=0.001 if in_ns else 1)
    entry.directions[direction] = stats
