"""fio's live JSON reports, as engine-neutral samples."""

import os

import msgspec

from nvmetune.measure.samples import Sample, added_up
from nvmetune.results.tally import Tally


class _Latency(msgspec.Struct):
    min: float = 0
    max: float = 0
    mean: float = 0
    stddev: float = 0
    samples: int = msgspec.field(name="N", default=0)
    bins: dict[int, int] = {}


class _Direction(msgspec.Struct):
    total_ios: int
    runtime: int
    iops: float
    bw_bytes: float
    lat_ns: _Latency
    slat_ns: _Latency


class _Flushes(msgspec.Struct):
    lat_ns: _Latency = msgspec.field(default_factory=_Latency)


class _Job(msgspec.Struct):
    error: int
    read: _Direction
    write: _Direction
    usr_cpu: float
    sys_cpu: float
    jobname: str = ""
    sync: _Flushes = msgspec.field(default_factory=_Flushes)


class _Report(msgspec.Struct):
    timestamp_ms: int
    jobs: list[_Job] = []


_DECODER = msgspec.json.Decoder(_Report)


def parse_report(text: bytes) -> tuple[Sample | None, str]:
    """The sample, and the messages that fio printed before it."""
    start = max(text.rfind(b'{\n  "fio version"'), 0)
    messages = text[:start].decode(errors="replace")
    try:
        report = _DECODER.decode(text[start:])
    except msgspec.DecodeError:
        return None, messages
    if not report.jobs:
        return None, messages
    raw = text[start:]
    samples = [_sample(job, report.timestamp_ms / 1e3, raw) for job in report.jobs]
    if len(samples) == 1:
        return samples[0], messages
    parts = [(job.jobname, sample) for job, sample in zip(report.jobs, samples, strict=True)]
    return added_up(samples, raw)._replace(parts=parts), messages


def parse_beside(text: bytes) -> tuple[Sample | None, str]:
    """For a load whose second stream only gets in the way of its first."""
    both, messages = parse_report(text)
    if both is None or len(both.parts) != 2:
        return None, messages
    (_, foreground), (_, background) = both.parts
    return foreground._replace(error=both.error, background=background), messages


def _sample(job: _Job, clock_s: float, raw: bytes) -> Sample:
    directions = {"read": job.read, "write": job.write}
    return Sample(
        clock_s=clock_s,
        ios=job.read.total_ios + job.write.total_ios,
        tallies={
            name: _tally(each)
            for name, each in directions.items()
            if each.lat_ns.samples and each.runtime
        },
        user_percent=job.usr_cpu,
        system_percent=job.sys_cpu,
        error=os.strerror(job.error) if job.error else None,
        raw=raw,
        sync=_flushes(job),
    )


def _flushes(job: _Job) -> Tally | None:
    """fio gives them no time of their own, and only their latencies count them."""
    latency = job.sync.lat_ns
    if not latency.samples or not job.write.runtime:
        return None
    return _tally(job.write)._replace(
        ios=latency.samples,
        moved_bytes=0,
        samples=latency.samples,
        mean_ns=latency.mean,
        stddev_ns=latency.stddev,
        min_ns=latency.min,
        max_ns=latency.max,
        latencies=latency.bins,
        submission_ns=None,
    )


def _tally(direction: _Direction) -> Tally:
    seconds = direction.runtime / 1e3
    latency = direction.lat_ns
    return Tally(
        # fio's own count leaves out the requests that were in flight as the warm-up ended.
        ios=max(direction.iops * seconds, latency.samples),
        moved_bytes=direction.bw_bytes * seconds,
        seconds=seconds,
        samples=latency.samples,
        mean_ns=latency.mean,
        stddev_ns=latency.stddev,
        min_ns=latency.min,
        max_ns=latency.max,
        latencies=latency.bins,
        submission_ns=direction.slat_ns.mean or None,
    )
