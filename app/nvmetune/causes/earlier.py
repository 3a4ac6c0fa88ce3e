"""The library's earlier runs of a result's drive, for the cause `regression`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from nvmetune.causes.case import Case
from nvmetune.causes.judged import at_full_tilt, drives_under
from nvmetune.errors import BadInput
from nvmetune.results import caveats, library, store
from nvmetune.results.baseline import Baseline
from nvmetune.results.conditions import Aspect, differences
from nvmetune.results.model import Point, Result, parts_of

_MOST_RESULTS = 5
#: The answer must not wait for a large library.
_MOST_OPENED = 20
#: These may differ. They are what a regression would be put down to.
_CIRCUMSTANCES = (Aspect.KERNEL, Aspect.PROGRAM, Aspect.SETTINGS, Aspect.CPUS)
#: A result that one of these held back does not show what the drive usually does.
_PASSING_CAUSES = {"regression", "other-io", "io-cap", "array-resync", "heat", "cache-exhausted"}
_WITH_THE_SAME_GRID = {"quick", "why"}
_DISTURBANCES = (caveats.DRIVE_SHARED, caveats.AT_TEMPERATURE_LIMIT)


def baselines_for(result: Result) -> list[Baseline]:
    points = at_full_tilt(Case(result))
    if not points or len(result.targets) != 1:
        return []
    earlier = list(islice(_earlier_results(result), _MOST_RESULTS))
    return [found for point in points if (found := _baseline(result, point, earlier))]


def _earlier_results(result: Result) -> Iterator[Result]:
    """The newest first."""
    own = library.summary_of(result)
    entries = [entry for entry in library.entries() if _comes_before(entry.summary, own)]
    for entry in entries[:_MOST_OPENED]:
        try:
            earlier = store.load(entry.path)
        except BadInput:
            continue
        if _is_of_a_like_target(earlier, result) and not _PASSING_CAUSES & set(_causes(earlier)):
            yield earlier


def _comes_before(other: library.Summary, own: library.Summary) -> bool:
    """A disk that is not NVMe is known only by its folder."""
    is_same = set(other.wwids) == set(own.wwids) and (own.wwids or other.targets == own.targets)
    is_like_study = other.study == own.study or {other.study, own.study} == _WITH_THE_SAME_GRID
    if not is_same or not other.complete or not is_like_study:
        return False
    try:
        return datetime.fromisoformat(other.started) < datetime.fromisoformat(own.started)
    except (ValueError, TypeError):
        return False


def _is_of_a_like_target(earlier: Result, result: Result) -> bool:
    """A file of another size meets other caches. One that was cut short was meant alike."""
    if len(earlier.targets) != 1 or earlier.host_name != result.host_name:
        return False
    first, second = earlier.targets[0], result.targets[0]
    if (first.kind, first.file_system) != (second.kind, second.file_system):
        return False
    return earlier.request.get("size_bytes") == result.request.get("size_bytes")


def _causes(result: Result) -> list[str]:
    return [cause.id for cause in result.answer.counting] if result.answer else []


def _baseline(result: Result, point: Point, earlier: Sequence[Result]) -> Baseline | None:
    alike = [
        (each, other)
        for each in earlier
        for other in at_full_tilt(Case(each))
        if _is_alike(other, point) and not other.has(*_DISTURBANCES)
    ]
    rates = [
        sum(stats.iops for stats in parts_of(run)) for _, other in alike for run in other.each_run
    ]
    if not rates or not all(rates):
        return None
    newest, its_point = alike[0]
    changes = [each.text for each in differences(its_point.conditions, point.conditions)]
    return Baseline(
        label=point.label,
        iops=rates,
        results=len(alike),
        newest=newest.started,
        changes=[*changes, *_changes_of_the_drives(newest, result)],
        known_causes=_causes(newest),
    )


def _is_alike(earlier: Point, point: Point) -> bool:
    if not earlier.conditions or not point.conditions or earlier.key != point.key:
        return False
    layers = [
        [caveat.arguments for caveat in each.caveats if caveat.id == caveats.LAYER_IN_PATH.id]
        for each in (earlier, point)
    ]
    found = differences(earlier.conditions, point.conditions)
    return layers[0] == layers[1] and all(each.id in _CIRCUMSTANCES for each in found)


def _changes_of_the_drives(earlier: Result, result: Result) -> Iterator[str]:
    before = {drive.serial: drive for drive in drives_under(earlier)}
    for drive in drives_under(result):
        if not (was := before.get(drive.serial)):
            continue
        for title, first, second in (
            ("Firmware", was.firmware, drive.firmware),
            ("Link", was.link and was.link.text, drive.link and drive.link.text),
        ):
            if first and second and first != second:
                yield f"{title}: {first} → {second}"
    if earlier.machine and result.machine and earlier.machine.bios != result.machine.bios:
        yield f"BIOS: {earlier.machine.bios or 'unknown'} → {result.machine.bios or 'unknown'}"
