"""What holds one point back, and a result in one line. The causes say so, as they do in `why`."""

from collections.abc import Callable
from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.judged import AT_THE_RATING, Hold, is_held_on_purpose
from nvmetune.causes.stored_heat import heat_holds
from nvmetune.causes.stored_links import link_holds, uplink_holds
from nvmetune.causes.stored_load import cpu_holds, depth_holds
from nvmetune.causes.stored_waits import flush_holds
from nvmetune.results import caveats
from nvmetune.results.ceilings import ceilings_of, measured_text, rate_text, share_of
from nvmetune.results.cpu_use import describe_cpu_use
from nvmetune.results.model import Drop, Point, Result
from nvmetune.results.soundness import sound
from nvmetune.units import format_number, format_size
from nvmetune_core.ids import Id

_BEYOND_THE_LINK = 1.15
_Holds = Callable[[Case, Point], Hold | None]
#: By each cause's id, in the order in which they are asked.
_CEILINGS: dict[str, _Holds] = {
    "uplink": uplink_holds,
    "link": link_holds,
    "cpu": cpu_holds,
    "heat": heat_holds,
}
#: These leave the link and the CPU room, and the evidence says how much.
_WAITS: dict[str, _Holds] = {"slow-flush": flush_holds, "queue-depth": depth_holds}


class NoCause(Id):
    """What is said of a point that no cause holds back."""

    CACHE = "cache"
    NO_DRIVE = "no-drive"
    OFFERED_RATE = "offered-rate"
    RATING = "rating"
    DRIVE_OR_LAYER = "drive-or-layer"
    DRIVE_OR_SPDK = "drive-or-spdk"
    UNEXPLAINED = "unexplained"


class Limit(NamedTuple):
    #: A cause's, or a `NoCause`.
    id: str
    #: As it would follow "the limit is".
    words: str
    evidence: str


def limit_of(result: Result, point: Point) -> Limit:
    if limit := _without_a_shortfall(result, point):
        return limit
    case = Case(result)
    for cause_id, holds in _CEILINGS.items():
        if hold := holds(case, point):
            return Limit(cause_id, hold.words, hold.evidence)
    for cause_id, holds in _WAITS.items():
        if hold := holds(case, point):
            return Limit(cause_id, hold.words, f"{hold.evidence}, while {_room(point)}")
    return _what_remains(point)


def explain(result: Result) -> str | None:
    """Of the sound point that moved the most data, since that is the figure on the box."""
    points = [
        point for point in sound(result.points) if point.iops and not is_held_on_purpose(point)
    ]
    if not points:
        return None
    if result.drop:
        return _explain_drop(result.drop)
    reads = [point for point in points if point.workload == "read"]
    point = max(reads or points, key=lambda point: point.mb_s)
    limit = limit_of(result, point)
    words = _explain_point(result, point, limit)
    hot = [each for each in points if each.has(caveats.AT_TEMPERATURE_LIMIT)]
    if not hot or limit.id == "heat":
        return words
    slowed = [each for each in hot if limit_of(result, each).id == "heat"]
    if not slowed:
        return f"{words} It reached its temperature limit, and a longer load may slow it."
    hottest = max(slowed, key=lambda each: (each.celsius or 0, each.depth))
    heat = _explain_point(result, hottest, limit_of(result, hottest))
    return heat if limit.id == NoCause.UNEXPLAINED else f"{words} {heat}"


def _explain_point(result: Result, point: Point, limit: Limit) -> str:
    rating = ceilings_of(point, result.rated).rated
    where = point.label
    if rating and point.iops < AT_THE_RATING * rating and not point.met_its_offered_rate:
        where += f", against a rated {rate_text(point, rating)}"
    rate = measured_text(point)
    if point.has(caveats.BURST):
        rate += " in a burst"
    if limit.id == NoCause.RATING:
        return f"At {rate} ({where}), the drive meets its rating: {limit.evidence}."
    words = f"At {rate} ({where}), the limit is {limit.words}: {limit.evidence}."
    if limit.id == NoCause.UNEXPLAINED and not result.rated:
        words += " Give the drive's rated figures to see whether that is all it should do."
    return words


def _explain_drop(drop: Drop) -> str:
    slowed = f"slowed to {format_number(drop.sustained_mb_s)} MB/s"
    written = format_size(drop.after_bytes)
    if drop.hot:
        return f"The limit is heat: it {slowed} after {written}, at its temperature limit."
    return f"It {slowed} after {written} of the same load, as a drive does once its cache is full."


def _without_a_shortfall(result: Result, point: Point) -> Limit | None:
    beyond_the_link = share_of(point, point.own_link_iops) > _BEYOND_THE_LINK
    if beyond_the_link or point.has(caveats.CACHE_ANSWERED, caveats.FASTER_THAN_LINK):
        return Limit(NoCause.CACHE, "a cache", "the requests did not reach the drive")
    if point.met_its_offered_rate:
        evidence = f"all of the {point.offered_iops:,} requests a second were served"
        return Limit(NoCause.OFFERED_RATE, "the rate that was asked for", evidence)
    if not point.traits.touches_drive or point.has(caveats.NO_DRIVE, caveats.NULL_DEVICE):
        return Limit(NoCause.NO_DRIVE, "the CPU", "no drive was involved")
    rating = ceilings_of(point, result.rated).rated
    if (share := share_of(point, rating)) >= AT_THE_RATING:
        evidence = f"that is {share:.0%} of its rated {rate_text(point, rating)}"
        return Limit(NoCause.RATING, "its rating", evidence)
    return None


def _what_remains(point: Point) -> Limit:
    room = _room(point)
    layers = [caveat for caveat in point.caveats if caveat.id == caveats.LAYER_IN_PATH.id]
    if layers:
        words = f"the drive or the {layers[0].arguments.get('layer', 'layer')} on it"
        return Limit(NoCause.DRIVE_OR_LAYER, words, f"{room}; the layers study tells them apart")
    if point.traits.spdk:
        evidence = f"{room}; the cores study tells them apart"
        return Limit(NoCause.DRIVE_OR_SPDK, "the drive or SPDK's cores", evidence)
    return Limit(NoCause.UNEXPLAINED, "unexplained", room)


def _room(point: Point) -> str:
    ceilings = ceilings_of(point, {})
    words = "its link's speed is not known"
    if link := ceilings.uplink or ceilings.link:
        words = f"the link was {share_of(point, link):.0%} full"
    if ceilings.cpu:
        words += f" and {describe_cpu_use(point)}"
    return words
