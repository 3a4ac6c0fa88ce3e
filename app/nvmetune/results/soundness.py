"""Which figures may be quoted, and what is said in place of the others."""

from collections.abc import Iterable

from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.import_caveats import impossible_figures
from nvmetune.results.model import Point


def void_reasons(points: Iterable[Point]) -> list[str]:
    """Each sentence once. Empty where every point is sound."""
    reasons = []
    for point in points:
        reasons += [caveat.text or caveat.id for caveat in point.voiding_caveats]
    return list(dict.fromkeys(reasons))


def contradiction(point: Point) -> str | None:
    """How its latencies contradict each other. An import of this release has none such."""
    for stats in point.directions.values():
        shown = {float(name): us for name in PERCENTILES if (us := stats.percentiles_us.get(name))}
        if how := impossible_figures(stats, shown):
            return how
    return None


def has_figures(point: Point) -> bool:
    """An imported job can have done nothing, or nothing but flushes."""
    return bool(point.iops or point.sync)


def sound(points: Iterable[Point]) -> list[Point]:
    return [point for point in points if has_figures(point) and not void_reasons([point])]
