"""What a curve of latency against the offered rate says: which rates keep the wanted p99."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nvmetune.results import caveats
from nvmetune.results.model import Point
from nvmetune.results.soundness import sound
from nvmetune_core.ids import Id

#: Among the `figures` of each point with an offered rate.
WANTED_P99 = "wanted_p99_us"


class Outcome(Id):
    KEPT = "kept"
    #: fio's own p99 is within what is wanted, and the bound with the wait is not.
    UNSURE = "unsure"
    MISSED = "missed"
    RATE_NOT_MET = "rate-not-met"
    TOO_FEW = "too-few"


class Step(NamedTuple):
    """One offered rate. Of a mix, each latency is the slower direction's."""

    point: Point
    #: Of its curve, where that is known.
    peak_iops: float | None

    @property
    def offered_iops(self) -> int:
        return round(self.point.x or 0)

    @property
    def served_iops(self) -> float:
        """By its bytes. fio's IOPS leave out the requests that were queued as the warm-up ended."""
        return self.point.mb_s * 1e6 / self.point.block_size

    @property
    def was_met(self) -> bool:
        """Past the peak, even a small shortfall is a backlog that a longer run would only grow."""
        if self.point.has(caveats.RATE_NOT_MET):
            return False
        return not self.peak_iops or self.offered_iops <= max(self.peak_iops, self.served_iops)

    @property
    def wanted_us(self) -> float | None:
        """None while its first run lasts."""
        return self.point.figures.get(WANTED_P99)

    def percentile_us(self, name: str) -> float | None:
        return _slowest([stats.percentiles_us.get(name) for stats in self.point.parts])

    @property
    def bound_us(self) -> float | None:
        return _slowest([stats.p99_with_wait_us for stats in self.point.parts])

    @property
    def outcome(self) -> Outcome:
        if not self.was_met:
            return Outcome.RATE_NOT_MET
        p99_us = self.percentile_us("99")
        if not (p99_us and self.wanted_us):
            return Outcome.TOO_FEW
        if p99_us > self.wanted_us:
            return Outcome.MISSED
        is_kept = self.bound_us and self.bound_us <= self.wanted_us
        return Outcome.KEPT if is_kept else Outcome.UNSURE


def curves_of(points: Iterable[Point]) -> dict[str, list[Point]]:
    """The sound points of each block size and depth. A lone curve has no name."""
    curves = defaultdict(list)
    for point in sound(points):
        curves[point.series].append(point)
    return curves


def steps_of(points: Sequence[Point]) -> list[Step]:
    """The sound ones of one curve, from the lowest rate up."""
    peak = peak_of(points)
    steps = (Step(point, peak.iops if peak else None) for point in sound(points) if point.x)
    return sorted(steps, key=lambda step: step.offered_iops)


def peak_of(points: Iterable[Point]) -> Point | None:
    """The point at full tilt, if it is sound."""
    return next((point for point in sound(points) if not point.x), None)


def highest_kept(steps: Iterable[Step]) -> Step | None:
    kept = (step for step in steps if step.outcome is Outcome.KEPT)
    return max(kept, key=lambda step: step.offered_iops, default=None)


def _slowest(latencies_us: list[float | None]) -> float | None:
    return None if None in latencies_us else max(filter(None, latencies_us), default=None)
