"""A drive that slows down to keep cool. Being hot is not enough: it must have slowed."""

from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, RuledOut, Unchecked
from nvmetune.causes.judged import Hold, held_points, load_words, reached, same_load, untested
from nvmetune.causes.stored_links import link_holds, uplink_holds
from nvmetune.causes.stored_load import cpu_holds, depth_holds
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.ceilings import ceilings_of, has_large_blocks, rate_text, share_of
from nvmetune.results.model import Point, Slice
from nvmetune.units import format_number, format_size

_SLOWED = 0.85
#: No healthy NVMe drive leaves this much of its link unused in large reads.
_FAR_BELOW_THE_LINK = 0.35
_ADVICE = "Give the drive a heat sink, or more air. Most boards come with a cover for it."


class _Slowing(NamedTuple):
    cool_iops: float
    hot_iops: float


def heat_holds(case: Case, point: Point) -> Hold | None:
    if not point.has(caveats.AT_TEMPERATURE_LIMIT):
        return None
    if slowing := _slowing(case, point):
        fell = f"from {rate_text(point, slowing.cool_iops)} to {rate_text(point, slowing.hot_iops)}"
        return Hold("heat", f"{_reached_its_limit(point)}, and slowed {fell}")
    if _is_slow_for_no_other_reason(case, point):
        return Hold("heat", _reached_its_limit(point))
    return None


@cause(
    "heat",
    "heat",
    seen="The drive at its temperature limit, and slower than while it was cool",
    slows="Any long load",
    remedy="Advice: a heat sink, or more air",
    tried=Tried.MADE_UP,
)
def heat(case: Case) -> Evidence:
    result = case.result
    headline = "The drive gets too hot, and slows down."
    if result.drop and result.drop.hot:
        drop = result.drop
        return Found(
            Certainty.MEASURED,
            headline=headline,
            evidence=f"At its temperature limit, after {format_size(drop.after_bytes)}, it slowed "
            f"from {format_number(drop.burst_mb_s)} to {format_number(drop.sustained_mb_s)} MB/s.",
            advice=_ADVICE,
            cost=max(0, 1 - drop.sustained_mb_s / (drop.burst_mb_s or 1)),
        )
    hot = [point for point in case.points if point.has(caveats.AT_TEMPERATURE_LIMIT)]
    slowings = [(point, slowing) for point in hot if (slowing := _slowing(case, point))]
    if slowings:
        point, slowing = min(slowings, key=lambda pair: pair[1].hot_iops / pair[1].cool_iops)
        return Found(
            Certainty.MEASURED,
            headline=headline,
            evidence=f"When {_reached_its_limit(point)}, {load_words(point)} fell from "
            f"{rate_text(point, slowing.cool_iops)} to {rate_text(point, slowing.hot_iops)}.",
            advice=_ADVICE,
            cost=1 - slowing.hot_iops / slowing.cool_iops,
        )
    for judged in held_points(case):
        if hold := heat_holds(case, judged.point):
            return Found(
                Certainty.LIKELY,
                headline=headline,
                evidence=f"{reached(judged.point)}, and {hold.evidence}.",
                advice=_ADVICE,
                estimate=judged.shortfall or 0.5,
            )
    return _without_slowing(case, hot)


def _without_slowing(case: Case, hot: Sequence[Point]) -> Evidence:
    drives = case.look.drives if case.look else []
    if times := sum(each.health.new_throttlings or 0 for each in drives if each.health):
        is_short = any(each.is_short for each in held_points(case))
        return Found(
            Certainty.LIKELY if is_short else Certainty.POSSIBLE,
            headline="The drive slows itself down to keep cool.",
            evidence=f"Its own count of throttlings rose by {times:,} during the test.",
            advice=_ADVICE,
            estimate=0.4,
        )
    if hot:
        hottest = max(hot, key=lambda point: point.celsius or 0)
        return Found(
            Certainty.POSSIBLE,
            headline="The drive runs hot, though it was not seen to slow down.",
            evidence=f"Under load {_reached_its_limit(hottest)}. A longer load may slow it.",
            advice=_ADVICE,
            estimate=0.2,
        )
    if not case.points:
        return untested(case, "sustained")
    if all(point.celsius is None for point in case.points):
        return Unchecked("No temperature was reported for the drive.")
    return RuledOut()


def _reached_its_limit(point: Point) -> str:
    if point.celsius:
        return f"the drive reached {point.celsius:.0f} °C, its limit"
    return "the drive reached its temperature limit"


def _slowing(case: Case, point: Point) -> _Slowing | None:
    """Against the same load while cool, at this depth or one that is easier to serve."""
    alike = same_load(case, point)
    if not any(each is point for each in alike):
        return None
    hot_iops = _mean_iops(_since_it_got_hot(point)) or point.iops
    cool_iops = max(_cool_iops(each) for each in alike if each.depth <= point.depth)
    return _Slowing(cool_iops, hot_iops) if hot_iops < _SLOWED * cool_iops else None


def _cool_iops(point: Point) -> float:
    if not point.has(caveats.AT_TEMPERATURE_LIMIT):
        return point.iops
    hot = _since_it_got_hot(point)
    return _mean_iops(point.timeline[: len(point.timeline) - len(hot)]) if hot else 0


def _since_it_got_hot(point: Point) -> list[Slice]:
    """A drive that throttles hovers around its limit, and is slow just below it too."""
    first = next((place for place, piece in enumerate(point.timeline) if piece.hot), None)
    return [] if first is None else point.timeline[first:]


def _mean_iops(slices: Sequence[Slice]) -> float:
    seconds = sum(piece.seconds for piece in slices)
    return sum(piece.iops * piece.seconds for piece in slices) / seconds if seconds else 0


def _is_slow_for_no_other_reason(case: Case, point: Point) -> bool:
    """For a drive that was hot from the start, and so was never seen any faster."""
    if any(holds(case, point) for holds in (uplink_holds, link_holds, cpu_holds, depth_holds)):
        return False
    if any(each.point is point and each.is_short for each in held_points(case)):
        return True
    link = ceilings_of(point, {}).link
    is_large_read = point.workload == "read" and has_large_blocks(point)
    return bool(link) and is_large_read and share_of(point, link) < _FAR_BELOW_THE_LINK
