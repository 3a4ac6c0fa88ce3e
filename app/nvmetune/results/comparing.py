"""Results that were measured at different times, held against one another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import msgspec

from nvmetune.results import judging
from nvmetune.results.intervals import falls_off_a_cliff
from nvmetune.results.metrics import Run
from nvmetune.results.model import Point, Result, Verdict
from nvmetune.units import format_size

DRIFT = (
    "These results were not interleaved, so drift is uncontrolled: whatever else changed between "
    "them is in the verdicts too."
)
_CHANGE_BY_THEMSELVES = ("temperature", "health", "power-on-time", "kernel", "fio")
_PARTS_OF_A_RUN = 5


class Comparison(msgspec.Struct):
    format: int
    verdicts: list[Verdict]
    #: The conditions that differ, each as `what: before → after`.
    differences: list[str]
    warnings: list[str]


def compare(before: Result, after: Result, comparisons: int = 1) -> Comparison:
    """`comparisons` counts those that are shown together, and so share the error rate."""
    earlier, later = _by_label(before), _by_label(after)
    pairs = [(point, later[key]) for key, point in earlier.items() if key in later]
    verdicts = []
    for first, second in pairs:
        share = 1 / len(pairs) / comparisons
        judged = judging.judge_apart(first.label, _runs(first), _runs(second), share)
        if _slowed_within_a_run(first) or _slowed_within_a_run(second):
            judging.withhold(judged, judging.CACHE_RAN_OUT)
        verdicts += judged
    warnings = [DRIFT]
    if alone := [label for label, _ in earlier.keys() ^ later.keys()]:
        warnings.append(f"Only one of them has: {', '.join(sorted(alone))}.")
    if any(min(map(len, map(_runs, pair))) < 2 for pair in pairs):
        warnings.append("A single run shows no noise. Measure both with three repeats or more.")
    warnings += dict.fromkeys(w for pair in pairs for point in pair for w in point.voided_by)
    differences = list(dict.fromkeys(_differences(before, after, pairs)))
    return Comparison(1, verdicts, differences, warnings)


def compare_with_first(results: Sequence[Result]) -> list[tuple[str, Comparison]]:
    first, *others = results
    return [
        (f"{letter(place)} against {letter(0)}", compare(first, other, len(others)))
        for place, other in enumerate(others, 1)
    ]


def letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else f"#{place + 1}"


def _by_label(result: Result) -> dict[tuple[str, int], Point]:
    """Imported points can share a label. They then pair up in order."""
    seen: Counter[str] = Counter()
    points = {}
    for point in result.points:
        points[point.label, seen[point.label]] = point
        seen[point.label] += 1
    return points


def _runs(point: Point) -> Sequence[Run]:
    return point.each_run or [point.directions]


def _slowed_within_a_run(point: Point) -> bool:
    rates, size = [piece.iops for piece in point.timeline], len(point.timeline) // _PARTS_OF_A_RUN
    if not point.write or size < 2:
        return False
    return falls_off_a_cliff([fmean(rates[n * size :][:size]) for n in range(_PARTS_OF_A_RUN)])


def _differences(
    before: Result, after: Result, pairs: Sequence[tuple[Point, Point]]
) -> Iterator[str]:
    sides = [(_conditions(before), _conditions(after))]
    sides += [(_load(first), _load(second)) for first, second in pairs]
    for first, second in sides:
        for name in (name for name in first if name in second and first[name] != second[name]):
            yield f"{name}: {first[name] or 'none'} → {second[name] or 'none'}"


def _conditions(result: Result) -> dict[str, object]:
    found: dict[str, object] = {"Study": result.study}
    found["Target"] = "; ".join(target.description for target in result.targets)
    found["Drive"] = ", ".join(target.model or "unknown" for target in result.targets)
    found["Preconditioning"] = " ".join(target.preconditioning for target in result.targets)
    found["Measured by"] = result.nvmetune_version and f"nvmetune {result.nvmetune_version}"
    if result.machine:
        measured = {name for target in result.targets for name in target.drives}
        found |= dict(result.machine.facts() + result.machine.firmware_facts())
        found["Firmware"] = ", ".join(
            drive.firmware or "unknown" for drive in result.machine.drives if drive.name in measured
        )
    for finding in result.findings:
        if finding.id not in _CHANGE_BY_THEMSELVES:  # By title, since drives' names move.
            earlier = f"{found[finding.title]}, " if finding.title in found else ""
            found[finding.title] = earlier + (finding.current or "unknown")
    if result.changes is not None:
        found["Changed by nvmetune"] = ", ".join(dict.fromkeys(c.title for c in result.changes))
    return found


def _load(point: Point) -> dict[str, object]:
    return {
        "Engine": point.engine,
        "Workload": point.workload,
        "Block size": format_size(point.block_size, binary=True),
        f"Jobs × depth at {point.label}": f"{point.jobs} × {point.iodepth}",
        "Cores used": point.cpus,
        "Seconds a run": point.seconds,
    }
