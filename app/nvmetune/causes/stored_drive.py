"""The drive's own doing: its fast cache, and its plain speed."""

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import (
    Judged,
    at_full_tilt,
    judged_points,
    reached,
    same_load,
    share_words,
    untested,
)
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.ceilings import has_large_blocks, measured_text, rate_text
from nvmetune.results.keys import Layout
from nvmetune.results.model import Point, parts_of
from nvmetune.units import format_number, format_size

#: As for the drop in one long write.
_DROPPED = 0.7
_STEADY = 0.9
_FLAT = 0.1
#: No NVMe drive's cache is smaller, so a fall before this much has another reason.
_SMALLEST_CACHE_BYTES = 10**9
_CACHE_ADVICE = (
    "Let it rest for a few minutes between large writes, and keep more of it free: the cache "
    "shrinks as the drive fills."
)


@cause(
    "cache-exhausted",
    "an exhausted fast cache",
    seen="Large writes step down while the drive is cool, and reads keep their speed",
    slows="Copies of many gigabytes",
    remedy="Advice: pauses, and free space",
    tried=Tried.MADE_UP,
)
def cache_exhausted(case: Case) -> Evidence:
    result = case.result
    if result.drop and not result.drop.hot:
        drop = result.drop
        return Found(
            Certainty.MEASURED,
            headline=f"The drive's fast cache runs out after {format_size(drop.after_bytes)}.",
            evidence=f"It wrote that much at {format_number(drop.burst_mb_s)} MB/s, and then "
            f"{format_number(drop.sustained_mb_s)} MB/s. Most consumer drives are built so, and "
            "a box gives only the first figure.",
            advice=_CACHE_ADVICE,
            cost=max(0, 1 - drop.sustained_mb_s / (drop.burst_mb_s or 1)),
        )
    points = at_full_tilt(case)
    writes = [point for point in points if point.write and not point.read and not point.sync]
    if not writes:
        is_of_reads = points and result.layout is not Layout.WHY
        return NotApplicable() if is_of_reads else untested(case, "sustained", writes=True)
    if fallen := _fallen_writes(points):
        first, last = _first_and_last_iops(fallen)
        return Found(
            Certainty.LIKELY,
            headline="The drive's fast cache ran out during this short test.",
            evidence=f"Large writes fell from {rate_text(fallen, first)} to "
            f"{rate_text(fallen, last)}, while reads kept their speed and the drive stayed cool.",
            advice=_CACHE_ADVICE,
            cost=1 - last / first,
        )
    short = [each.point for each in judged_points(case) if each.is_short]
    reads_are_short = any(point.read for point in short)
    if any(point.write for point in short) and not reads_are_short:
        return Unchecked(
            "It may have been full before the test began. Let the drive rest for ten minutes, "
            "and test again."
        )
    return RuledOut()


def _first_and_last_iops(point: Point) -> tuple[float, float]:
    rates = [sum(stats.iops for stats in parts_of(run)) for run in point.each_run]
    return (rates[0], rates[-1]) if rates else (point.iops, point.iops)


def _kept_share(point: Point) -> float:
    first, last = _first_and_last_iops(point)
    return last / first if first else 1


def _fallen_writes(points: list[Point]) -> Point | None:
    """The deepest large writes, where their last round was far slower and the reads' was not."""
    repeated = [point for point in points if has_large_blocks(point) and len(point.each_run) > 1]
    reads = [point for point in repeated if point.workload == "read"]
    writes = [point for point in repeated if point.workload == "write"]
    written_bytes = sum(point.write.samples * point.block_size for point in points if point.write)
    if not reads or not writes or written_bytes < _SMALLEST_CACHE_BYTES:
        return None
    other_reasons = caveats.AT_TEMPERATURE_LIMIT, caveats.VIRTUAL_MACHINE, caveats.DRIVE_SHARED
    if any(point.has(*other_reasons) for point in repeated):
        return None
    deepest = max(writes, key=lambda point: point.depth)
    if _kept_share(deepest) >= _DROPPED or min(map(_kept_share, reads)) < _STEADY:
        return None
    return deepest


@cause(
    "drive",
    "the drive itself",
    seen="It is short of its rating, a deeper queue adds nothing, and every other cause is ruled "
    "out",
    slows="Whatever falls short of the box",
    remedy="Advice: newer firmware, or the warranty",
    tried=Tried.MADE_UP,
)
def drive(case: Case) -> Evidence:
    """This is only its own part. The answer drops it while any other cause is left open."""
    judged = [each for each in judged_points(case) if each.rating]
    if not judged:
        return Unchecked("It takes a test, and the figures on the drive's box to judge by.")
    short = [each for each in judged if each.is_short]
    if not short:
        return RuledOut()
    worst = short[0]
    hidden_by = caveats.VIRTUAL_MACHINE, caveats.NOT_NVME, caveats.LAYER_IN_PATH
    if worst.point.has(*hidden_by):
        return Unchecked("A host, a bridge or a layer lies in between, and may be what is slow.")
    if not (flat := _flat_end(case, worst)):
        return Unchecked("A deeper queue may yet be faster. `nvmetune run sweep` shows that.")
    shallower, deepest = flat
    return Found(
        Certainty.LIKELY,
        headline="The drive itself is slower than its box says.",
        evidence=f"{reached(worst.point)}, {share_words(worst.share or 0)} of the rating. More "
        f"requests add nothing: {measured_text(shallower)} with {shallower.depth} in flight, and "
        f"{measured_text(deepest)} with {deepest.depth}. Every other cause was ruled out.",
        advice="Check that the rating is for this capacity, since small models are slower. Then "
        "look for newer firmware, and send the maker `nvmetune report --vendor`.",
        cost=worst.shortfall,
    )


def _flat_end(case: Case, judged: Judged) -> tuple[Point, Point] | None:
    """The deepest point, and one with at most half of its depth that is as fast."""
    queued = [point for point in same_load(case, judged.point) if point.depth > 1]
    queued.sort(key=lambda point: point.depth)
    halves = [point for point in queued if 2 * point.depth <= queued[-1].depth]
    if not halves or abs(queued[-1].iops / halves[-1].iops - 1) > _FLAT:
        return None
    return halves[-1], queued[-1]
