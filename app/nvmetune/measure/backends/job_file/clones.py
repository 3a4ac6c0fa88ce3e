"""The sum of a job's clones, which headlines, limits and comparisons go by."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from nvmetune.results.keys import Facet, label_of, without
from nvmetune.results.model import DIRECTIONS, Point, Result, RunFigures, Stats
from nvmetune.results.tally import merged


def add_totals(result: Result) -> None:
    clones = defaultdict(list)
    for point in result.points:
        if Facet.COUNT in point.key:
            clones[point.key[Facet.STEP]].append(point)
    result.totals = list(map(_total, clones.values()))
    for place, points in enumerate(clones.values()):
        for point in points:
            point.total = place


def _total(clones: Sequence[Point]) -> Point:
    first = clones[0]
    key = without(first.key, Facet.COUNT)
    runs = zip(*(clone.each_run for clone in clones), strict=False)
    total = replace(
        first,
        label=label_of(key),
        step=label_of(key),
        key=key,
        jobs=len(clones),
        cpu_percent=round(sum(clone.cpu_percent or 0 for clone in clones), 1),
        each_run=list(map(_added, runs)),
        timeline=[],
        raw=[],
        total=None,
        caveats=[],
        warnings=[],
        voided_by=[],
    )
    whole = _added([clone.directions for clone in clones])
    for direction in DIRECTIONS:
        setattr(total, direction, whole.get(direction))
    first_of_each_kind = {
        caveat.id: caveat for clone in reversed(clones) for caveat in clone.caveats
    }
    total.add_caveats(*first_of_each_kind.values())
    if first.conditions:
        rate_iops = first.offered_iops * len(clones)
        total.conditions = replace(first.conditions, jobs=len(clones), rate_iops=rate_iops)
    return total


def _added(clones: Sequence[RunFigures]) -> dict[str, Stats]:
    directions = [name for name in DIRECTIONS if any(name in each for each in clones)]
    return {name: _sum([each[name] for each in clones if name in each]) for name in directions}


def _sum(parts: Sequence[Stats]) -> Stats:
    """As for a group in fio: all of the requests, over the longest one's time."""
    timed = [(stats, stats.samples / stats.iops if stats.iops else 0) for stats in parts]
    longest_s = max(seconds for _, seconds in timed) or 1
    whole = merged(timed)
    whole.iops = sum(stats.iops * seconds for stats, seconds in timed) / longest_s
    whole.mib_s = sum(stats.mib_s * seconds for stats, seconds in timed) / longest_s
    return whole
