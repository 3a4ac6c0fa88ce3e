"""A drive that is slower than it was, under like conditions."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, RuledOut, Unchecked
from nvmetune.causes.judged import at_full_tilt, load_words, untested
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.baseline import Baseline
from nvmetune.results.ceilings import measured_text, rate_text
from nvmetune.results.model import Point, parts_of
from nvmetune.units import count

_WORSE = 0.2
#: A host's other guests can take this much from one minute to the next.
_BEYOND_A_HOSTS_MOODS = 0.6


class _Loss(NamedTuple):
    point: Point
    baseline: Baseline
    share: float


@cause(
    "regression",
    "being slower than before",
    seen="At least 20% slower than the same drive's earlier results under like conditions, and "
    "outside their spread",
    slows="Whatever the change touched",
    remedy="Advice: take back what changed since: kernel, firmware, link or settings",
    tried=Tried.LAB,
)
def regression(case: Case) -> Evidence:
    if not at_full_tilt(case):
        return untested(case, "quick")
    if not case.result.baselines:
        return Unchecked("There is no earlier result of this drive, made alike, to compare with.")
    if not (losses := list(_losses(case))):
        return RuledOut()
    point, baseline, share = max(losses, key=lambda loss: loss.share)
    earlier = rate_text(point, fmean(baseline.iops))
    changed = "Nothing that nvmetune records has changed since."
    advice = "Test again in a few minutes. If it stays, see what was installed or written since."
    if baseline.changes:
        changed = f"What changed since: {'; '.join(baseline.changes)}."
        advice = "Take those changes back one at a time, and test again after each."
    return Found(
        _certainty(_Loss(point, baseline, share)),
        headline=f"The drive is {share:.0%} slower than it was.",
        evidence=f"{load_words(point).capitalize()} ({point.label}) reach {measured_text(point)}. "
        f"In {count(baseline.results, 'earlier result')}, the last of {baseline.newest[:10]}, they "
        f"reached {earlier}, and never under {rate_text(point, min(baseline.iops))}. {changed}",
        advice=advice,
        cost=share,
    )


def _losses(case: Case) -> Iterator[_Loss]:
    baselines = {baseline.label: baseline for baseline in case.result.baselines or ()}
    for point in at_full_tilt(case):
        if not (baseline := baselines.get(point.label)):
            continue
        runs = [sum(stats.iops for stats in parts_of(run)) for run in point.each_run]
        best = max(runs, default=point.iops)
        usual = fmean(baseline.iops)
        if best <= (1 - _WORSE) * usual and best < min(baseline.iops):
            yield _Loss(point, baseline, 1 - point.iops / usual)


def _certainty(loss: _Loss) -> Certainty:
    is_guest = loss.point.has(caveats.VIRTUAL_MACHINE)
    is_disturbed = loss.point.has(caveats.OTHER_LOAD, caveats.DRIVE_SHARED)
    may_be_chance = is_guest or is_disturbed or len(loss.baseline.iops) == 1
    if may_be_chance and not loss.baseline.changes and loss.share < _BEYOND_A_HOSTS_MOODS:
        return Certainty.POSSIBLE
    return Certainty.MEASURED if loss.baseline.results > 1 else Certainty.LIKELY
