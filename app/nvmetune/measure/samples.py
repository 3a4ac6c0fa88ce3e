"""A run so far, in the same form from every engine, and what happened between two such samples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nvmetune.results import histogram
from nvmetune.results.model import Slice
from nvmetune.results.tally import Tally, side_by_side

_SHORTEST_SLICE_S = 0.1


class Sample(NamedTuple):
    clock_s: float
    ios: int
    #: By direction, of the requests that move data. It is empty during the warm-up.
    tallies: Mapping[str, Tally] = {}
    #: Percent of one CPU, for each job.
    user_percent: float = 0
    system_percent: float = 0
    error: str | None = None
    raw: bytes = b""
    #: Flushes, which count in no total.
    sync: Tally | None = None
    #: Past the warm-up, from an engine that gives its latencies only at the end.
    rate_only: bool = False
    #: The share of its preparation that a run has done, while it does that.
    prepared: float | None = None
    #: The hottest drive's temperature, and whether any is at its limit.
    celsius: float | None = None
    hot: bool = False
    #: Of a load with several streams: each one's own sample, with its name in the job file.
    parts: "Sequence[tuple[str, Sample]]" = ()
    #: Of the stream that runs beside the measured one. It counts in none of the fields above.
    background: "Sample | None" = None
    #: Whether the load's process, or our own, has been kept from running at some time so far.
    was_held_up: bool = False

    @property
    def progress(self) -> tuple[int, float | None]:
        """It changes for as long as the run gets anywhere."""
        return self.ios, self.prepared

    @property
    def is_warm_up(self) -> bool:
        return not self.tallies and not self.rate_only

    @property
    def directions(self) -> Mapping[str, Tally]:
        return {**self.tallies, "sync": self.sync} if self.sync else self.tallies

    @property
    def requests(self) -> int:
        """Those that finished after the warm-up."""
        return sum(tally.samples for tally in self.tallies.values())

    @property
    def seconds(self) -> float:
        return max((tally.seconds for tally in self.tallies.values()), default=0)

    def has_jobs_in_warm_up(self, depth: int) -> bool:
        """Each of fio's jobs starts counting anew by itself. Until then it has no latencies."""
        return bool(self.tallies) and self.ios - self.requests > 0.05 * self.ios + 2 * depth

    @property
    def iops(self) -> float:
        return sum(tally.ios / tally.seconds for tally in self.tallies.values())


def added_up(samples: Sequence[Sample], raw: bytes) -> Sample:
    """Of loads that run at the same time."""
    directions = dict.fromkeys(name for sample in samples for name in sample.tallies)
    flushes = [sample.sync for sample in samples if sample.sync]
    return Sample(
        clock_s=max(sample.clock_s for sample in samples),
        ios=sum(sample.ios for sample in samples),
        tallies={
            name: side_by_side([each.tallies[name] for each in samples if name in each.tallies])
            for name in directions
        },
        user_percent=sum(sample.user_percent for sample in samples),
        system_percent=sum(sample.system_percent for sample in samples),
        error=next((sample.error for sample in samples if sample.error), None),
        raw=raw,
        sync=side_by_side(flushes) if flushes else None,
    )


class Slicer:
    """Turns a run's cumulative samples into what happened between them."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._previous: Sample | None = None
        #: The sample that the next slice starts from. None stands for the end of the warm-up.
        self._start: Sample | None = None
        self._buckets: Counter[int] = Counter()
        self._jobs_began_apart = False

    def is_warm_up(self, sample: Sample) -> bool:
        return sample.is_warm_up or sample.has_jobs_in_warm_up(self._depth)

    def cut(self, sample: Sample, at_s: float) -> Slice | None:
        piece = None
        if sample.has_jobs_in_warm_up(self._depth):
            self._jobs_began_apart = True  # Its counts are partly from before a new start.
        elif sample.tallies:
            piece = self._measured(sample, at_s)
        else:
            piece = self._rate_alone(sample, at_s)
        self._previous = sample
        if piece:
            piece.celsius = sample.celsius
            piece.hot = sample.hot
        return piece

    def _rate_alone(self, sample: Sample, at_s: float) -> Slice | None:
        previous = self._previous
        if not previous or sample.ios < previous.ios:
            return None
        seconds = sample.clock_s - previous.clock_s
        if seconds < _SHORTEST_SLICE_S:
            return None
        return Slice(at_s, seconds, iops=(sample.ios - previous.ios) / seconds, mean_us=0)

    def _measured(self, sample: Sample, at_s: float) -> Slice | None:
        if self._jobs_began_apart and not self._start:
            self._start = sample
            return None
        start = self._start or Sample(clock_s=sample.clock_s, ios=0)
        seconds = sample.seconds - start.seconds
        if self._jobs_began_apart:  # fio's time is that of whichever job has run the longest.
            seconds = min(seconds, sample.clock_s - start.clock_s)
        if seconds < _SHORTEST_SLICE_S:
            return None
        self._start = sample
        requests = max(0, sample.requests - start.requests)
        latency_ns = max(0.0, _latency_ns(sample) - _latency_ns(start))
        earlier_buckets = self._buckets or _buckets(start)
        self._buckets = _buckets(sample)
        return Slice(
            at_s=round(at_s, 3),
            seconds=round(seconds, 3),
            iops=round(requests / seconds, 1),
            mean_us=round(latency_ns / (requests or 1) / 1e3, 3),
            buckets=dict(self._buckets - earlier_buckets),
        )


def _latency_ns(sample: Sample) -> float:
    return sum(tally.samples * tally.mean_ns for tally in sample.tallies.values())


def _buckets(sample: Sample) -> Counter[int]:
    buckets: Counter[int] = Counter()
    for tally in sample.tallies.values():
        buckets += histogram.coarse(tally.latencies, histogram.SLICE_BUCKETS_PER_DOUBLING)
    return buckets
