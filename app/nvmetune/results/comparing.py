"""Results that were measured at different times, held against one another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import msgspec

from nvmetune.checklist.finding import FindingStatus
from nvmetune.results import caveats, conditions, judging
from nvmetune.results.conditions import Aspect, Conditions
from nvmetune.results.intervals import falls_off_a_cliff
from nvmetune.results.model import SYNC, Point, Result, RunFigures, Verdict
from nvmetune.results.pairing import Pair, pair_points
from nvmetune.results.soundness import void_reasons
from nvmetune.units import join_words

FORMAT = 1
DRIFT = (
    "These results were not interleaved, so drift is uncontrolled: whatever else changed between "
    "them is in the verdicts too."
)
RATES_DIFFER = "They were offered different rates, so a change would say nothing about the drive."
LOADS_DIFFER = "They are different loads, so a change would say nothing about the drive."
_MAKES_ANOTHER_LOAD = (
    Aspect.WORKLOAD,
    Aspect.BLOCK_BYTES,
    Aspect.ARRIVALS,
    Aspect.PAUSE_US,
    Aspect.BACKGROUND,
)
#: Findings that change by themselves, or that the machine's own facts repeat.
_PASSING_FINDINGS = ("temperature", "health", "power-on-time", "kernel", "fio")
#: These differ from point to point within a study, so a difference in them names its point.
_OF_ONE_POINT = (Aspect.JOBS, Aspect.IODEPTH)
_PARTS_OF_A_RUN = 5


class Comparison(msgspec.Struct):
    """Two whole results, as `compare --json` prints them."""

    format: int
    verdicts: list[Verdict]
    #: The conditions that differ, each as `what: before → after`.
    differences: list[str]
    warnings: list[str]


def compare(before: Result, after: Result, comparisons: int = 1) -> Comparison:
    """`comparisons` counts those that are shown together, and so share the error rate."""
    pairs = pair_points(before.whole_points, after.whole_points)
    verdicts = []
    for pair in pairs:
        verdicts += _judge(pair, share=1 / len(pairs) / comparisons)
    return Comparison(
        FORMAT,
        verdicts,
        differences=list(dict.fromkeys(_differences(before, after, pairs))),
        warnings=_warnings(before, after, pairs, verdicts),
    )


def compare_with_first(results: Sequence[Result]) -> list[tuple[str, Comparison]]:
    first, *others = results
    return [
        (f"{letter(place)} against {letter(0)}", compare(first, other, len(others)))
        for place, other in enumerate(others, 1)
    ]


def letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else f"#{place + 1}"


def _judge(pair: Pair, share: float) -> list[Verdict]:
    before, after = pair
    # At an offered rate IOPS only repeat the offer, so latency decides.
    figure = "mean_us" if before.offered_iops and after.offered_iops else "iops"
    if reason := _why_not_comparable(pair):
        direction = next(iter(before.directions), "read")
        return [judging.no_verdict(before.label, f"{direction}.{figure}", reason)]
    verdicts = judging.judge_apart(before.label, _runs(before), _runs(after), share, figure)
    if _slowed_within_a_run(before) or _slowed_within_a_run(after):
        judging.withhold(verdicts, judging.CACHE_RAN_OUT)
    return verdicts


def _why_not_comparable(pair: Pair) -> str:
    before, after = pair
    if reasons := void_reasons(pair):
        return judging.void_remark(reasons)
    if before.has(caveats.NULL_DEVICE) != after.has(caveats.NULL_DEVICE):
        return "Only one of them touched a drive."
    differing = conditions.differences(_load_of(before), _load_of(after))
    if unlike := [each.text for each in differing if each.id in _MAKES_ANOTHER_LOAD]:
        return f"{LOADS_DIFFER} {'; '.join(unlike)}."
    if any(each.id is Aspect.RATE_IOPS for each in differing):
        return RATES_DIFFER
    first, second = ([name for name in point.directions if name != SYNC] for point in pair)
    if first and second and first != second:
        return f"{LOADS_DIFFER} Requests: {join_words(first)} → {join_words(second)}."
    return ""


def _load_of(point: Point) -> Conditions:
    """A result from a script may have no conditions, and still has a block size."""
    return point.conditions or Conditions(
        workload=point.workload or None, block_bytes=point.block_size or None
    )


def _warnings(
    before: Result, after: Result, pairs: Sequence[Pair], verdicts: Sequence[Verdict]
) -> list[str]:
    paired = {id(point) for pair in pairs for point in pair}
    alone = {p.label for p in (*before.whole_points, *after.whole_points) if id(p) not in paired}
    judged = [verdict for verdict in verdicts if not judging.is_refused(verdict)]
    warnings = [DRIFT] if judged else []
    if alone:
        warnings.append(f"Only one of them has: {', '.join(sorted(alone))}.")
    if runs := judging.runs_to_confirm(judged):
        advice = f"To confirm it, measure both again with {runs} runs of each point."
        if any(verdict.runs < 2 for verdict in judged):
            advice = f"A single run shows no noise. {advice}"
        warnings.append(advice)
    return warnings + void_reasons(point for pair in pairs for point in pair)


def _runs(point: Point) -> Sequence[RunFigures]:
    return point.each_run or [point.directions]


def _slowed_within_a_run(point: Point) -> bool:
    rates = [piece.iops for piece in point.timeline]
    size = len(rates) // _PARTS_OF_A_RUN
    if not point.write or size < 2:
        return False
    return falls_off_a_cliff([fmean(rates[n * size :][:size]) for n in range(_PARTS_OF_A_RUN)])


def _differences(before: Result, after: Result, pairs: Sequence[Pair]) -> Iterator[str]:
    yield from _changed_facts(_facts(before), _facts(after))
    findings = _changed_findings(before, after)
    yield from findings.values()
    yield from _changed_facts(_tuning(before), _tuning(after))
    has_machines = before.machine is not None and after.machine is not None
    for first, second in pairs:
        for difference in conditions.differences(first.conditions, second.conditions):
            # The machine's facts and the findings say the same, in fuller words.
            if difference.setting in findings or (difference.id is Aspect.KERNEL and has_machines):
                continue
            if difference.id in _OF_ONE_POINT:
                yield f"{difference.text} at {first.label}"
            else:
                yield difference.text
        if first.seconds != second.seconds:
            yield _line("Seconds a run", first.seconds, second.seconds)


def _changed_facts(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    for title, value in before.items():
        if after.get(title, value) != value:
            yield _line(title, value, after[title])


def _line(title: str, before: object, after: object) -> str:
    return f"{title}: {before or 'none'} → {after or 'none'}"


def _facts(result: Result) -> dict[str, str]:
    targets = result.targets
    facts = {
        "Study": result.study,
        "Target": _in_any_order((target.description for target in targets), "; "),
        "Drive": _in_any_order(target.model or "unknown" for target in targets),
        "Preconditioning": _in_any_order((target.preconditioning for target in targets), " "),
        "Measured by": f"nvmetune {result.nvmetune_version}" if result.nvmetune_version else "",
    }
    if result.machine:
        facts |= dict(result.machine.facts() + result.machine.firmware_facts())
        drives = [drive for drive in result.machine.drives if drive.name in result.measured_drives]
        facts["Firmware"] = _in_any_order(drive.firmware or "unknown" for drive in drives)
    return facts


def _tuning(result: Result) -> dict[str, str]:
    if result.changes is None:
        return {}
    return {"Changed by nvmetune": _in_any_order({change.title for change in result.changes})}


def _changed_findings(before: Result, after: Result) -> dict[str, str]:
    """A line for each, by the finding's id."""
    earlier = _readings(before)
    later = _readings(after)
    titles = {finding.id: finding.title or finding.id for finding in after.findings}
    return {
        finding_id: _line(titles[finding_id], reading, later[finding_id])
        for finding_id, reading in earlier.items()
        if later.get(finding_id, reading) != reading
    }


def _readings(result: Result) -> dict[str, str]:
    readings = defaultdict(list)
    for finding in result.findings:
        if finding.id in _PASSING_FINDINGS:
            continue
        if finding.status == FindingStatus.NOT_APPLICABLE:  # It holds a reason, and no value.
            readings[finding.id].append("not applicable")
        else:
            readings[finding.id].append(finding.current or "unknown")
    return {finding_id: _in_any_order(values) for finding_id, values in readings.items()}


def _in_any_order(values: Iterable[str], separator: str = ", ") -> str:
    """Drives are listed by their names, which move between boots."""
    return separator.join(sorted(values))
