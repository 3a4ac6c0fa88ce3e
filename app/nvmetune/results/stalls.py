"""What a large buffered writer does to small reads and commits on the same drive."""

from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.results.keys import Axis, Facet
from nvmetune.results.model import Point
from nvmetune.results.soundness import sound

#: Short runs of one load differ by less than this.
_LEAST_SLOWING = 1.2
_FEWEST_REQUESTS = 20
_SHORTEST_S = 1


class Stall(NamedTuple):
    """One kind of small request, measured alone and beside the writer."""

    alone: Point
    beside: Point

    @property
    def is_flush(self) -> bool:
        return self.beside.sync is not None

    @property
    def times_slower(self) -> float:
        """By the mean, which counts each stall for as long as it lasted."""
        return wait_us(self.beside) / wait_us(self.alone)

    @property
    def is_slowed(self) -> bool:
        return self.times_slower >= _LEAST_SLOWING

    @property
    def is_brief(self) -> bool:
        """Too little ran beside the writer to meet a stall."""
        requests = max(stats.samples or 0 for stats in self.beside.directions.values())
        return requests < _FEWEST_REQUESTS and (self.beside.seconds or 0) < _SHORTEST_S

    @property
    def longest_us(self) -> float:
        return longest_us(self.beside)

    @property
    def writer_mb_s(self) -> float | None:
        return writer_mb_s(self.beside)


def is_probe(point: Point) -> bool:
    return point.axis is Axis.WRITERS_BESIDE


def is_beside_writer(point: Point) -> bool:
    return is_probe(point) and bool(point.x)


def wait_us(point: Point) -> float:
    """The mean for a read, or for a write together with its flush."""
    return sum(stats.mean_us or 0 for stats in point.directions.values())


def longest_us(point: Point) -> float:
    """fio times a write and its flush apart, so the longest commit took at least this long."""
    return max([wait_us(point), *(stats.max_us or 0 for stats in point.directions.values())])


def writer_mb_s(point: Point) -> float | None:
    """What reached the drive, where the kernel counts that."""
    return point.figures.get("drive_write_mb_s") or point.figures.get("background_mb_s")


def stalls_of(points: Sequence[Point]) -> list[Stall]:
    """With the settings as they were found. Both sides of each are sound."""
    probes = [p for p in sound(points) if is_probe(p) and Facet.ARM not in p.key and wait_us(p)]
    alone = {point.workload: point for point in probes if not is_beside_writer(point)}
    return [
        Stall(alone[point.workload], point)
        for point in probes
        if is_beside_writer(point) and point.workload in alone
    ]


def under_schedulers(points: Sequence[Point]) -> list[Point]:
    """The sound points of a ranking, the quickest first. Each one's series is its scheduler."""
    arms = [point for point in sound(points) if is_beside_writer(point) and Facet.ARM in point.key]
    return sorted(arms, key=wait_us)
