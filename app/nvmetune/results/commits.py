"""What writes that each wait for a flush say about a drive, and etcd's check of them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from nvmetune.results.model import EtcdCheck, Point
from nvmetune.results.soundness import sound

#: etcd wants 99% of its flushes to take less than this.
ETCD_LIMIT_US = 10_000
ETCD_WORKLOAD = "append"
FLUSH_WORKLOAD = "flush"
_SHARE_ALLOWED = 0.01
#: The published check makes about so many flushes, and takes their p99 as it comes.
_FLUSHES_OF_THE_CHECK = 10_000
#: Fewer decide only where a drive on the very limit would show the same less often than this.
_MOST_CHANCE = 0.01


class Commits(NamedTuple):
    """The reading of one point. A commit is a write and the flush after it."""

    point: Point
    per_second: float
    commit_us: float
    flush_us: float
    #: None with too few flushes.
    flush_p99_us: float | None
    flushes: int
    #: Those that took etcd's limit or longer.
    slow_flushes: int

    @property
    def writers(self) -> int:
        return self.point.jobs

    @property
    def is_etcds_load(self) -> bool:
        return self.point.workload == ETCD_WORKLOAD

    @property
    def against_etcds_limit(self) -> EtcdCheck:
        """A few slow flushes can fail it. To pass takes a p99, and so a thousand of them."""
        if self.flushes >= _FLUSHES_OF_THE_CHECK:
            is_within = self.slow_flushes <= _SHARE_ALLOWED * self.flushes
            return EtcdCheck.PASSED if is_within else EtcdCheck.FAILED
        if 1 - _chance_of_at_most(self.slow_flushes - 1, self.flushes) < _MOST_CHANCE:
            return EtcdCheck.FAILED
        is_clear = _chance_of_at_most(self.slow_flushes, self.flushes) < _MOST_CHANCE
        return EtcdCheck.PASSED if is_clear and self.flush_p99_us else EtcdCheck.UNDECIDED


def commits_of(points: Iterable[Point]) -> list[Commits]:
    """Of those that are sound and have flushes."""
    found = []
    for point in sound(points):
        write = point.write
        sync = point.sync
        if not (write and sync and sync.mean_us and sync.histogram_ns):
            continue
        slow = [hits for ns, hits in sync.histogram_ns.items() if ns >= ETCD_LIMIT_US * 1000]
        found.append(
            Commits(
                point=point,
                per_second=write.iops,
                commit_us=(write.mean_us or 0) + sync.mean_us,
                flush_us=sync.mean_us,
                flush_p99_us=sync.percentiles_us.get("99"),
                flushes=sum(sync.histogram_ns.values()),
                slow_flushes=sum(slow),
            )
        )
    return found


def of_one_writer(points: Iterable[Point]) -> Commits | None:
    """Overwrites, which leave the file system least to do and so say most about the drive."""
    alone = (each for each in commits_of(points) if each.writers == 1)
    return next((each for each in alone if not each.is_etcds_load), None)


def of_etcds_load(points: Iterable[Point]) -> Commits | None:
    return next((each for each in commits_of(points) if each.is_etcds_load), None)


def _chance_of_at_most(slow: int, flushes: int) -> float:
    """Of so few slow flushes, on a drive that has just the share of them that etcd allows."""
    return sum(_chance_of(number, flushes) for number in range(slow + 1))


def _chance_of(slow: int, flushes: int) -> float:
    fast = flushes - slow
    log_ways = math.lgamma(flushes + 1) - math.lgamma(slow + 1) - math.lgamma(fast + 1)
    return math.exp(log_ways + slow * math.log(_SHARE_ALLOWED) + fast * math.log1p(-_SHARE_ALLOWED))
