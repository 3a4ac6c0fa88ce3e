"""What every engine reports, and how runs add up to a point's figures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from nvmetune.results import histogram
from nvmetune.results.model import Slice, Stats
from nvmetune.units import MIB

MOST_SLICES = 600


class Tally(NamedTuple):
    """One direction of one run, counted from the end of its warm-up."""

    ios: float
    moved_bytes: float
    seconds: float
    samples: int
    mean_ns: float
    stddev_ns: float
    min_ns: float
    max_ns: float
    latencies: histogram.Histogram
    submission_ns: float | None = None


def stats_of(tallies: Sequence[Tally], with_histogram: bool = True) -> Stats:
    seconds = sum(t.seconds for t in tallies)
    samples = sum(t.samples for t in tallies)
    mean_ns = sum(t.mean_ns * t.samples for t in tallies) / samples
    squares = sum(
        t.stddev_ns**2 * (t.samples - 1) + (t.mean_ns - mean_ns) ** 2 * t.samples for t in tallies
    )
    least_ns = min(t.min_ns for t in tallies)
    most_ns = max(t.max_ns for t in tallies)
    latencies = histogram.merge(tally.latencies for tally in tallies)
    submitting_ns = sum((t.submission_ns or 0) * t.samples for t in tallies)
    binned = sum(latencies.values())
    # A bucket's middle can lie beyond the slowest request in it.
    percentiles = {
        name: None if latency is None else round(min(max(latency, least_ns), most_ns) / 1e3, 3)
        for name, latency in histogram.percentiles_ns(latencies).items()
    }
    return Stats(
        iops=round(sum(t.ios for t in tallies) / seconds, 3),
        mib_s=round(sum(t.moved_bytes for t in tallies) / seconds / MIB, 4),
        mean_us=round(mean_ns / 1e3, 4),
        samples=samples,
        percentiles_us=percentiles,
        thin=[
            name
            for name, value in percentiles.items()
            if value is not None and histogram.samples_beyond(name, binned) < histogram.SOLID_BEYOND
        ],
        min_us=least_ns / 1e3,
        max_us=most_ns / 1e3,
        stddev_us=round(math.sqrt(squares / max(1, samples - 1)) / 1e3, 3),
        histogram_ns=latencies if with_histogram else {},
        submission_us=round(submitting_ns / samples / 1e3, 4) if submitting_ns else None,
    )


def tally_from(latencies: histogram.Histogram, seconds: float, block_bytes: int) -> Tally:
    samples = sum(latencies.values())
    mean_ns = sum(latency * hits for latency, hits in latencies.items()) / samples
    squares = sum((latency - mean_ns) ** 2 * hits for latency, hits in latencies.items())
    return Tally(
        ios=samples,
        moved_bytes=samples * block_bytes,
        seconds=seconds,
        samples=samples,
        mean_ns=mean_ns,
        stddev_ns=math.sqrt(squares / samples),
        min_ns=min(latencies),
        max_ns=max(latencies),
        latencies=latencies,
    )


def side_by_side(tallies: Sequence[Tally]) -> Tally:
    """Of runs that were made at the same time, whose rates add up."""
    seconds = max(tally.seconds for tally in tallies)
    return tally_of(stats_of(tallies), seconds)._replace(
        ios=sum(tally.ios / tally.seconds for tally in tallies) * seconds,
        moved_bytes=sum(tally.moved_bytes / tally.seconds for tally in tallies) * seconds,
    )


def tally_of(stats: Stats, seconds: float) -> Tally:
    """Takes figures back to what they were made from, so that more runs can join them."""
    return Tally(
        ios=stats.iops * seconds,
        moved_bytes=stats.mib_s * MIB * seconds,
        seconds=seconds,
        samples=stats.samples,
        mean_ns=(stats.mean_us or 0) * 1e3,
        stddev_ns=(stats.stddev_us or 0) * 1e3,
        min_ns=(stats.min_us or 0) * 1e3,
        max_ns=(stats.max_us or 0) * 1e3,
        latencies=stats.histogram_ns,
        submission_ns=stats.submission_us * 1e3 if stats.submission_us else None,
    )


def merged(runs: Sequence[tuple[Stats, float]]) -> Stats:
    """Of runs that each have their figures and their seconds. What one lacks, the whole lacks."""
    parts = [stats for stats, _ in runs]
    if len(runs) == 1:
        return replace(parts[0])
    kinds = {stats.percentiles_of_completion for stats in parts}
    mergeable = len(kinds) == 1 and all(stats.histogram_ns for stats in parts)
    are_counted = all(stats.samples for stats in parts)
    tallies = []
    for stats, seconds in runs:
        tally = tally_of(stats, seconds or 1)
        if not are_counted:  # Each mean then weighs as much as its rate.
            tally = tally._replace(samples=max(1, round(tally.ios)))
        tallies.append(tally if mergeable else tally._replace(latencies={}))
    whole = stats_of(tallies)
    whole.samples = sum(stats.samples for stats in parts) if are_counted else 0
    whole.percentiles_of_completion = mergeable and kinds.pop()
    if any(stats.mean_us is None for stats in parts):
        whole.mean_us = whole.min_us = whole.max_us = whole.stddev_us = None
    if any(stats.stddev_us is None for stats in parts):
        whole.stddev_us = None
    if any(stats.max_us is None for stats in parts):
        whole.min_us = whole.max_us = None
    return whole


class Timeline:
    """However long a run lasts, it keeps a bounded number of equally long slices."""

    def __init__(self) -> None:
        self._full: list[Slice] = []
        self._filling: Slice | None = None
        self._filled = 0
        self._per_slice = 1

    @property
    def slices(self) -> list[Slice]:
        return [*self._full, self._filling] if self._filling else list(self._full)

    def add(self, piece: Slice) -> None:
        self._filling = _joined(self._filling, piece) if self._filling else piece
        self._filled += 1
        if self._filled == self._per_slice:
            self._full.append(self._filling)
            self._filling = None
            self._filled = 0
        if len(self._full) == MOST_SLICES:
            self._full = list(map(_joined, self._full[::2], self._full[1::2]))
            self._per_slice *= 2


def in_megabytes(piece: Slice, block_bytes: int) -> Slice:
    """Its rate then counts megabytes, and can be joined with that of any block size."""
    return replace(piece, iops=piece.iops * block_bytes / 1e6, buckets={})


def _joined(first: Slice, second: Slice) -> Slice:
    first_ios = first.iops * first.seconds
    second_ios = second.iops * second.seconds
    ios = first_ios + second_ios
    seconds = first.seconds + second.seconds
    mean_us = (first.mean_us * first_ios + second.mean_us * second_ios) / (ios or 1)
    return Slice(
        at_s=second.at_s,
        seconds=round(seconds, 3),
        iops=round(ios / (seconds or 1), 1),
        mean_us=round(mean_us, 3),
        buckets=histogram.merge([first.buckets, second.buckets]),
        celsius=second.celsius,
        hot=first.hot or second.hot,
    )
