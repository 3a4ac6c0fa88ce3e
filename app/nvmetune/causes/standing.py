"""An answer's own sentences: its headline, the figures against the box, and the next test."""

from nvmetune.causes.case import Case
from nvmetune.causes.judged import (
    Judged,
    drives_under,
    is_held_on_purpose,
    judged_points,
    load_words,
    share_words,
)
from nvmetune.results import caveats
from nvmetune.results.answer import Answer, Outcome
from nvmetune.results.ceilings import has_large_blocks, measured_text, rate_text
from nvmetune.results.keys import Layout
from nvmetune.results.soundness import void_reasons
from nvmetune.results.why_caveats import CUT_OFF
from nvmetune.units import join_words, sentence

#: Large blocks slower than this are no good news, whatever the rating: on NVMe, and on any disk.
_CRAWLING_NVME_MB_S = 100
_CRAWLING_MB_S = 20


def headline(case: Case, answer: Answer, first_is_grave: bool) -> str:
    """A first cause that is only there leads where it could cost much, and no test says."""
    if answer.verdict is Outcome.LIMITED:
        return answer.causes[0].headline
    if answer.verdict is Outcome.UNEXPLAINED:
        share = share_words(answer.share_of_rated or 0)
        return f"This drive reaches {share} of its rating, and {_no_reason(answer)}."
    if case.result.ended_by:
        return "The test did not finish, and found no cause up to then."
    if answer.verdict is Outcome.AS_EXPECTED:
        return "Good news: this drive is as fast as its box says."
    if _crawls(case):
        return f"This drive is very slow, and {_no_reason(answer)}."
    if case.result.layout is Layout.WATCH:
        if not case.points:
            return "No load was seen, and looking found nothing that slows this drive."
        return "Nothing was seen to hold this load back."
    if not judged_points(case):
        if case.points and case.result.layout is not Layout.WHY:
            return "Good news: nothing in this result points to a fault."
        if first_is_grave:
            return f"{answer.causes[0].headline} What that costs was not measured."
        if case.result.skipped or case.result.points:
            return "The drive's speed could not be measured, and no cause was found."
        if answer.causes:
            return "Good news so far: looking found nothing that is known to slow this drive."
        return "Good news so far: looking found nothing that slows this drive."
    if any(each.id == "benchmark-method" for each in answer.not_checked):
        return "Nothing in this result points to a fault, but it does not say how it was made."
    if case.look is None:
        return "Good news: nothing in this result points to a fault."
    return "Good news: nothing was found that slows this drive."


def against_the_box(case: Case) -> str:
    result = case.result
    if not (judged := judged_points(case)):
        if result.layout is not Layout.WHY and (result.layout is Layout.WATCH or case.points):
            return ""
        plain = [point for point in result.points if not is_held_on_purpose(point)]
        reasons = void_reasons(plain) or [each.reason for each in result.skipped[:1]]
        return " ".join(reasons) or "No speed was measured."
    if judged[0].rating:
        return " ".join(map(_against_its_rating, judged))
    speeds = [f"{load_words(each.point)} reach {_measured(each)}" for each in judged]
    return sentence(join_words(speeds))


def next_test(case: Case, answer: Answer) -> str:
    """Only where something is amiss and no cause says what."""
    is_crawling = answer.verdict is Outcome.NOTHING_FOUND and _crawls(case)
    if answer.verdict is not Outcome.UNEXPLAINED and not is_crawling:
        return ""
    points = [each.point for each in judged_points(case) if each.is_short or not each.rating]
    if case.look is None:
        return "Run `nvmetune why` on that machine. It looks at much that a result does not hold."
    if not points:
        return "`nvmetune watch` shows what the drive is busy with, and how long it takes."
    point = points[0]
    if point.has(caveats.VIRTUAL_MACHINE):
        return "Run `nvmetune why` on the host, which may limit this guest or share the drive."
    if point.has(caveats.LAYER_IN_PATH):
        return "`nvmetune run layers` measures each layer under the folder, and the bare drive."
    if any(each.id == "cache-exhausted" for each in answer.not_checked) and point.write:
        return "Let the drive rest for ten minutes. `nvmetune run sustained` then shows its cache."
    if answer.root_would_tell_more:
        return "Check what only root can see, such as the kernel's log and the drive's settings."
    if answer.causes:
        return f"Take away {answer.causes[0].title}, the first thing listed, and test again."
    options = f"--workload {point.workload}"
    if has_large_blocks(point):
        options += " --block-size 1M"
    return f"`nvmetune run sweep {options}` shows whether a deeper queue gets more out of it."


def _measured(judged: Judged) -> str:
    burst = " in a burst" if judged.point.has(caveats.BURST) else ""
    return f"{measured_text(judged.point)}{burst}"


def _against_its_rating(judged: Judged) -> str:
    point = judged.point
    return (
        f"{load_words(point).capitalize()} reach {_measured(judged)}: "
        f"{share_words(judged.share or 0)} of its rated {rate_text(point, judged.rating)}."
    )


def _no_reason(answer: Answer) -> str:
    if answer.causes:
        return "no cause was proven, though what is listed may play a part"
    return "nothing that was checked says why"


def _crawls(case: Case) -> bool:
    result = case.result
    if result.layout is not Layout.WHY:
        return False
    if any(point.has(CUT_OFF) and not is_held_on_purpose(point) for point in result.points):
        return True
    if not result.points and any(step.key for step in result.skipped):  # Each was out of time.
        return True
    is_real_nvme = drives_under(result) and result.machine and not result.machine.virtual
    least_mb_s = _CRAWLING_NVME_MB_S if is_real_nvme else _CRAWLING_MB_S
    return any(each.point.mb_s < least_mb_s for each in judged_points(case))
