"""The PCIe links between a drive and the processor."""

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import (
    AT_THE_RATING,
    Hold,
    Judged,
    drives_under,
    held_points,
    judged_points,
    reached,
    share_words,
)
from nvmetune.machine.attachment import Attachment
from nvmetune.machine.links import LinkState, describe_rate, usable_mb_s
from nvmetune.machine.summary import DriveSummary, LinkSummary
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.ceilings import ceiling_text, ceilings_of, rate_text, share_of
from nvmetune.results.model import Point
from nvmetune_core.machine.pci import LinkRate

#: The share of a link from which a point counts as filling it.
_AT_THE_LINK = 0.93
#: A link that is known to be slower than the drive needs less proof.
_AT_A_SLOW_LINK = 0.85
_NO_MACHINE = Unchecked("The result does not describe its machine. Run `nvmetune why` there.")
_RESEAT = (
    "Switch the machine off and seat the drive again. Then look in the board's manual and the "
    "firmware's settings for a slot that shares its lanes, or is held to an older generation."
)


def link_holds(case: Case, point: Point) -> Hold | None:
    ceiling = ceilings_of(point, {}).link
    share = share_of(point, ceiling)
    is_slow = _has_slow_link(case, point)
    carries = _carries(point, ceiling)
    if is_slow and share >= _AT_A_SLOW_LINK:
        return Hold("the PCIe link", f"{carries}, which is less than the drive's own interface")
    if slowed := _filled_while_slowed(point):
        return slowed
    if share < _AT_THE_LINK:
        return None
    if is_slow is None:
        return Hold("the PCIe link", carries)
    return Hold("its own PCIe interface", f"{carries}, in any slot")


@cause(
    "link",
    "the PCIe link",
    seen="The link's speed and lanes against the drive's own, and a load that fills it",
    slows="Large reads and writes",
    remedy="Advice: a faster slot, or seating the drive again",
    tried=Tried.MADE_UP,
)
def link(case: Case) -> Evidence:
    result = case.result
    if not result.machine:
        return _NO_MACHINE
    drives = [drive for drive in drives_under(result) if drive.attachment is not Attachment.FABRIC]
    if not drives:
        return _without_a_drive(case)
    for judged in held_points(case):
        point = judged.point
        is_fault = _has_slow_link(case, point) or judged.is_short
        if is_fault and link_holds(case, point) and not uplink_holds(case, point):
            return _filled_link(judged, drives_under(result, point))
    for drive in drives:
        if drive.link and _is_below_its_drive(case, drive.link):
            return _slow_link(case, drive, drive.link)
    if any(drive.attachment is Attachment.VIRTUAL for drive in drives):
        return Unchecked(
            "A guest cannot see the drive's real link. Run `nvmetune why` on the host."
        )
    if any(not drive.link or drive.link.state is LinkState.UNKNOWN for drive in drives):
        return Unchecked("The kernel does not tell what the drive's link can do.")
    return RuledOut()


def uplink_holds(_: Case, point: Point) -> Hold | None:
    ceiling = ceilings_of(point, {}).uplink
    if share_of(point, ceiling) < _AT_A_SLOW_LINK:
        return None
    return Hold("a shared uplink", _carries(point, ceiling))


@cause(
    "uplink",
    "a shared uplink",
    seen="A chipset's or a switch's link that is narrower than the drive's, and a load that "
    "fills it",
    slows="Large reads and writes, most of all on several drives at once",
    remedy="Advice: a slot on the processor's own lanes",
    tried=Tried.MADE_UP,
)
def uplink(case: Case) -> Evidence:
    if not case.result.machine:
        return _NO_MACHINE
    drives = drives_under(case.result)
    advice = "Move the drive to a slot on the processor's own lanes. The board's manual names it."
    for judged in held_points(case):
        point = judged.point
        if uplink_holds(case, point):
            ceilings = ceilings_of(point, {})
            return Found(
                Certainty.MEASURED,
                headline="The drive sits behind a link that is slower than its own.",
                evidence=f"{reached(point)}. The uplink that it shares with other devices carries "
                f"about {ceiling_text(point, ceilings.uplink)}, and its own link about "
                f"{ceiling_text(point, ceilings.link)}.",
                advice=advice,
                cost=judged.shortfall,
                estimate=1 - share_of(point, ceilings.link),
            )
    for drive in drives:
        if drive.narrow_uplink_mb_s and not _meets_its_large_ratings(case):
            return Found(
                _certainty_without_a_load(case, drive.narrow_uplink_mb_s),
                headline="The drive sits behind a link that is slower than its own.",
                evidence=f"{drive.name} shares an uplink that carries about "
                f"{drive.narrow_uplink_mb_s:,} MB/s, which is less than its own link does.",
                advice=advice,
                estimate=0.4,
            )
    if not drives:
        return _without_a_drive(case)
    if all(drive.attachment in (Attachment.VIRTUAL, Attachment.FABRIC) for drive in drives):
        return NotApplicable()
    return RuledOut()


def _without_a_drive(case: Case) -> Evidence:
    if case.look and not case.look.layers:
        return Unchecked("The drive beneath this folder is out of sight. Test a folder on it.")
    return NotApplicable()


def _carries(point: Point, ceiling: float | None) -> str:
    return f"it carries about {ceiling_text(point, ceiling)} at most"


def _filled_while_slowed(point: Point) -> Hold | None:
    """A point's ceiling takes it that a slowed link speeds up under load. This one did not."""
    for caveat in point.caveats:
        if caveat.id == caveats.SLOW_LINK.id and {"now", "best"} <= caveat.arguments.keys():
            now, best = caveat.arguments["now"], caveat.arguments["best"]
            return Hold("the PCIe link", f"under load it ran at {now}, where it could do {best}")
    return None


def _has_slow_link(case: Case, point: Point) -> bool | None:
    """None where the links of the point's drives are not known."""
    if point.has(caveats.SLOW_LINK):
        return True
    links = [drive.link for drive in drives_under(case.result, point)]
    if not links or any(not each or each.state is LinkState.UNKNOWN for each in links):
        return None
    return any(each.has_slow_slot or each.state is LinkState.NARROWED for each in links if each)


def _is_below_its_drive(case: Case, link: LinkSummary) -> bool:
    """An idle link may slow down to save power. A load shows whether it speeds up again."""
    if _meets_its_large_ratings(case):
        return False
    if link.has_slow_slot or link.state is LinkState.NARROWED:
        return True
    return link.state is LinkState.SLOWED and not case.points


def _meets_its_large_ratings(case: Case) -> bool:
    large = [each for each in judged_points(case) if each.point.workload in ("read", "write")]
    return bool(large) and all(each.rating and not each.is_short for each in large)


def _own_rate(link: LinkSummary) -> LinkRate | None:
    if not link.drive_max_speed_gts or not link.drive_max_width:
        return None
    return LinkRate(link.drive_max_speed_gts, link.drive_max_width)


def _filled_link(judged: Judged, drives: list[DriveSummary]) -> Found:
    point = judged.point
    ceiling = ceiling_text(point, ceilings_of(point, {}).link)
    links = [drive.link for drive in drives if drive.link]
    slow = next((each for each in links if each.state is not LinkState.FULL), None)
    own = _own_rate(slow) if slow else None
    if slowed := _filled_while_slowed(point):
        return Found(
            Certainty.MEASURED if judged.is_short else Certainty.LIKELY,
            headline="The drive's link runs slower than both of its ends can.",
            evidence=f"{reached(point)}, and {slowed.evidence}.",
            advice=_RESEAT,
            cost=judged.shortfall,
            estimate=0.5,
        )
    if not slow or not own:
        return Found(
            Certainty.MEASURED,
            headline="The rating is more than this drive's own interface can carry.",
            evidence=f"{reached(point)}, and its link carries about {ceiling}. The rating is "
            f"{rate_text(point, judged.rating)}.",
            advice="Check that the rating is of this very model. Makers reuse a name across "
            "PCIe generations.",
            cost=judged.shortfall,
        )
    share = min(1, point.mb_s / (usable_mb_s(own) * len(drives)))
    headline = f"This slot gives your drive {_part_words(judged.share or share)} its speed."
    if slow.state is LinkState.NARROWED:
        headline = f"Only {slow.width} of the drive's {slow.max_width} lanes are connected."
    return Found(
        Certainty.MEASURED,
        headline=headline,
        evidence=f"{reached(point)}, which fills the link: {slow.text} carries about {ceiling}. "
        f"The drive is made for {describe_rate(own)}.",
        advice=_advice(slow, own),
        cost=judged.shortfall,
        estimate=1 - share,
    )


def _slow_link(case: Case, drive: DriveSummary, link: LinkSummary) -> Evidence:
    own = _own_rate(link)
    if not own or not link.speed_gts or not link.width:
        return Unchecked("The kernel does not tell what the drive's link can do.")
    now_mb_s = usable_mb_s(LinkRate(link.speed_gts, link.width))
    best_mb_s = usable_mb_s(LinkRate(link.max_speed_gts or link.speed_gts, link.width))
    evidence = (
        f"{drive.name} runs at {link.text}, which carries about {now_mb_s:,} MB/s. It is made "
        f"for {describe_rate(own)}, about {usable_mb_s(own):,} MB/s."
    )
    advice = _advice(link, own)
    if judged_points(case):
        evidence += " The test did not fill even that."
    elif link.state is LinkState.SLOWED:
        evidence += " An idle link often slows down to save power."
        advice = "Run `nvmetune why` with a load, which shows whether the link speeds up."
    return Found(
        _certainty_without_a_load(case, best_mb_s),
        headline=f"The drive's link carries {_part_words(now_mb_s / usable_mb_s(own))} what the "
        "drive is made for.",
        evidence=evidence,
        advice=advice,
        estimate=max(1 - best_mb_s / usable_mb_s(own), 0.1),
    )


def _certainty_without_a_load(case: Case, carries_mb_s: int) -> Certainty:
    """A rating that the link cannot carry is symptom enough, unless a load fell short of both."""
    rated = case.result.rated
    rated_mb_s = max(rated.get("read", 0), rated.get("write", 0))
    if carries_mb_s < AT_THE_RATING * rated_mb_s and not judged_points(case):
        return Certainty.LIKELY
    return Certainty.POSSIBLE


def _advice(link: LinkSummary, own: LinkRate) -> str:
    if not link.has_slow_slot:
        return _RESEAT
    return (
        f"Move it to a {describe_rate(own)} slot, if the board has one. No setting changes a "
        "slot. It is large copies that would gain; everyday work hardly would."
    )


def _part_words(share: float) -> str:
    for part, words in ((0.5, "half"), (0.25, "a quarter of")):
        if abs(share - part) <= part / 10:
            return words
    return f"{share_words(share)} of"
