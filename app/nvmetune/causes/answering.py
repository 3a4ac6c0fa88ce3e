"""From what each cause has to say of a result to one answer."""

from dataclasses import replace

from nvmetune.causes import standing
from nvmetune.causes.case import Case
from nvmetune.causes.catalog import CAUSES
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import AT_THE_RATING, judged_points
from nvmetune.results.answer import Answer, Certainty, FoundCause, NotChecked, Outcome
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result

#: Each of these slows every request, and so brings on the symptoms below by itself.
_SLOWING_EVERYTHING = ("io-cap", "other-io", "array-resync", "resets", "usb-link")
#: Causes that are known only by a symptom, each with the others that would bring that on.
_SYMPTOMS = {
    "write-stalls": (*_SLOWING_EVERYTHING, "sync-mount", "slow-flush"),
    "slow-wake": _SLOWING_EVERYTHING,
    "cache-exhausted": _SLOWING_EVERYTHING,
    "slow-flush": ("other-io", "array-resync", "resets"),
    "cpu": ("encryption", "clocksource", "iommu-strict", "fuse"),
}
_NO_ORIGINS_OF_A_LOSS = ("regression", "drive", "slow-wake", "write-stalls")
_GRAVE_COST = 0.3
#: From this rate on, what is written makes any drive's flushes slow.
_MANY_WRITES_MB_S = 20
#: What is only likely has to cost this much more to come before what was measured.
_WEIGHT_OF_LIKELY = 0.8


def answer(result: Result) -> Answer:
    """It goes by the result alone, so any machine gives the same."""
    case = Case(result)
    said = {cause.id: cause.judge(case) for cause in CAUSES.values()}
    _put_symptoms_behind_their_causes(case, said)
    _spare_the_drive(said)
    causes = _in_order(said)
    share = next((each.share for each in judged_points(case)), None)
    verdict = _verdict(causes, share)
    found = Answer(
        verdict=verdict,
        headline="",
        share_of_rated=None if share is None else round(share, 4),
        causes=causes,
        ruled_out=[name for name, each in said.items() if isinstance(each, RuledOut)],
        not_checked=[
            NotChecked(name, each.reason, CAUSES[name].title, each.needs_root)
            for name, each in said.items()
            if isinstance(each, Unchecked)
        ],
        standing=standing.against_the_box(case),
    )
    gravest = said[causes[0].id] if causes else None
    is_grave = isinstance(gravest, Found) and gravest.gravity >= _GRAVE_COST
    found.headline = standing.headline(case, found, is_grave)
    found.next_test = standing.next_test(case, found)
    return found


def _counts(evidence: Evidence | None) -> bool:
    return isinstance(evidence, Found) and evidence.certainty.counts


def _is_grave(evidence: Evidence | None) -> bool:
    """A cause that was measured to cost little explains no other."""
    if not isinstance(evidence, Found) or not evidence.certainty.counts:
        return False
    return evidence.cost is None or evidence.cost >= _GRAVE_COST


def _put_symptoms_behind_their_causes(case: Case, said: dict[str, Evidence]) -> None:
    counting = [name for name, each in said.items() if _counts(each)]
    known = {name for each in case.result.baselines or () for name in each.known_causes}
    new = tuple(name for name in counting if name not in (*known, *_NO_ORIGINS_OF_A_LOSS))
    symptoms = {**_SYMPTOMS, "regression": new}
    if _is_a_watch_of_few_writes(case):  # Waiting for its flushes is what keeps the drive busy.
        symptoms |= {"slow-flush": ("array-resync", "resets"), "other-io": ("slow-flush",)}
    for name, origins in symptoms.items():
        symptom = said[name]
        origin = next((each for each in origins if _is_grave(said.get(each))), None)
        if origin and isinstance(symptom, Found):
            said[name] = replace(
                symptom,
                certainty=Certainty.POSSIBLE,
                advice=f"This may well come from {CAUSES[origin].title}. Mend that first.",
                fix=None,
            )


def _is_a_watch_of_few_writes(case: Case) -> bool:
    written_mb_s = sum(point.write.mb_s for point in case.points if point.write)
    return case.result.layout is Layout.WATCH and written_mb_s < _MANY_WRITES_MB_S


def _spare_the_drive(said: dict[str, Evidence]) -> None:
    """It is blamed only when nothing else is left. Being slower than before is no other reason."""
    if isinstance(said["drive"], RuledOut):
        return
    others = [each for name, each in said.items() if name not in ("drive", "regression")]
    if any(map(_counts, others)):
        said["drive"] = NotApplicable()
    elif isinstance(said["drive"], Found) and any(isinstance(e, Found | Unchecked) for e in others):
        said["drive"] = Unchecked("It is blamed only once every other cause is ruled out.")


def _in_order(said: dict[str, Evidence]) -> list[FoundCause]:
    def place(pair: tuple[str, Found]) -> tuple[bool, float]:
        _, found = pair
        weight = _WEIGHT_OF_LIKELY if found.certainty is Certainty.LIKELY else 1
        return not found.certainty.counts, -weight * found.gravity

    present = [(name, each) for name, each in said.items() if isinstance(each, Found)]
    return [
        FoundCause(
            id=name,
            certainty=found.certainty,
            evidence=found.evidence,
            advice=found.advice,
            fix=found.fix,
            title=CAUSES[name].title,
            headline=found.headline,
            cost=None if found.cost is None else round(max(found.cost, 0), 4),
        )
        for name, found in sorted(present, key=place)
    ]


def _verdict(causes: list[FoundCause], share: float | None) -> Outcome:
    if any(cause.certainty.counts for cause in causes):
        return Outcome.LIMITED
    if share is None:
        return Outcome.NOTHING_FOUND
    return Outcome.AS_EXPECTED if share >= AT_THE_RATING else Outcome.UNEXPLAINED
