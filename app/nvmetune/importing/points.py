"""Which entries are runs of one job, and the points that they make."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from nvmetune.importing import totals
from nvmetune.importing.entries import Format, ReportingEntry, Run
from nvmetune.importing.reading import ReadFile
from nvmetune.results import caveats, import_caveats, method
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions, differences
from nvmetune.results.keys import Facet, label_of
from nvmetune.results.model import ImportedFile, Point, parts_of
from nvmetune.results.tally import merged
from nvmetune.units import MIB, format_number
from nvmetune_core.fio.engines import Program

_RATE_MET_SHARE = 0.95
#: Runs of one job that lie this many times apart were probably not made under like conditions.
_FAR_APART = 2


class _Phase(NamedTuple):
    """Entries of one run that ran together, or one that ran alone."""

    entries: list[ReportingEntry]
    run: Run
    file: ImportedFile


class Points(NamedTuple):
    points: list[Point]
    totals: list[Point]


def points_of(files: Sequence[ReadFile]) -> Points:
    """Files get a remark where their jobs were kept apart."""
    order = {
        id(entry): place
        for place, entry in enumerate(e for f in files for run in f.runs for e in run.entries)
    }
    placed = []
    sums: list[Point] = []
    labels = _Labels()
    for phases in _repeated_phases(files):
        first = phases[0]
        runs = [phase.run for phase in phases]
        suffix = labels.suffix_for(first)
        own = [
            _point(entries, runs, suffix)
            for entries in zip(*(phase.entries for phase in phases), strict=True)
        ]
        busy = [point for point in own if point.directions]
        if len(busy) > 1:
            for point in own:
                point.total = len(sums)
            sums.append(_total(phases, busy, suffix))
        placed += [(order[id(e)], point) for e, point in zip(first.entries, own, strict=True)]
    labels.add_remarks()
    return Points([point for _, point in sorted(placed, key=lambda pair: pair[0])], sums)


def _phases(file: ReadFile) -> Iterator[_Phase]:
    is_unsure = False
    for run in file.runs:
        together: dict[Hashable, list[ReportingEntry]] = defaultdict(list)
        for place, entry in enumerate(run.entries):
            together[("alone", place) if entry.phase is None else entry.phase].append(entry)
        yield from (_Phase(entries, run, file.record) for entries in together.values())
        if len(run.entries) > 1 and any(entry.phase is None for entry in run.entries):
            is_unsure = True
    if is_unsure:
        file.record.remarks.append(
            "It does not show whether some of its jobs ran at the same time, so those are not "
            "added up."
        )


def _repeated_phases(files: Sequence[ReadFile]) -> list[list[_Phase]]:
    """Each list holds the runs of one job, or of one set of jobs that ran together."""
    found: list[list[_Phase]] = []
    latest: dict[Hashable, list[_Phase]] = {}
    phases = [phase for file in files for phase in _phases(file)]
    for phase in phases:
        if not all(_can_be_repeated(entry, phase.run) for entry in phase.entries):
            found.append([phase])
            continue
        job = tuple(_identity(entry, phase.run) for entry in phase.entries)
        if job in latest and _can_join(latest[job], phase):
            latest[job].append(phase)
        else:
            latest[job] = [phase]
            found.append(latest[job])
    return found


def _can_be_repeated(entry: ReportingEntry, run: Run) -> bool:
    """Reports of KDiskMark's kind name no drive, and two of them are usually of two."""
    if run.format is Format.DISK_MARK or run.is_in_notes:
        return False
    if entry.is_blend or entry.impossible_rates or entry.impossible_latencies:
        return False
    return bool(entry.workload or entry.options)


def _identity(entry: ReportingEntry, run: Run) -> Hashable:
    """What one knows and the other does not keeps two runs apart, too."""
    conditions = _conditions(entry, run)
    conditions.devices = sorted(entry.devices)
    options = sorted(entry.options.items()) if entry.options else None
    return entry.name, repr(conditions), repr(options), _request_bytes(entry), *entry.directions


def _can_join(phases: list[_Phase], phase: _Phase) -> bool:
    if phases[-1].run is phase.run:  # In one run they are steps, such as a fill and a refill.
        return False
    # The normal output leaves out options such as `direct`, which then show only in the rate.
    lists_options = all(entry.options for entry in phase.entries)
    return lists_options or not _lie_far_apart([_iops(each.entries) for each in (phases[0], phase)])


def _iops(entries: Sequence[ReportingEntry]) -> float:
    return sum(stats.iops for entry in entries for stats in parts_of(entry.directions))


def _lie_far_apart(rates: Sequence[float]) -> bool:
    return max(rates) > _FAR_APART * min(rates)


def _request_bytes(entry: ReportingEntry) -> int:
    """Where the format does not say, the power of two that is nearest to its requests' size."""
    rates = [(stats.mib_s * MIB, stats.iops) for stats in entry.directions.values()]
    sizes = [bytes_s / iops for bytes_s, iops in rates if iops >= 1 and bytes_s > iops]
    return entry.block_bytes or 1 << round(math.log2(max(sizes, default=1)))


class _Labels:
    """Numbers the jobs that only share a name, and says what sets them apart."""

    def __init__(self) -> None:
        self._firsts: dict[str, tuple[ReportingEntry, Run]] = {}
        self._times: Counter[str] = Counter()
        self._reasons: dict[int, tuple[ImportedFile, dict[str, None]]] = {}

    def suffix_for(self, phase: _Phase) -> str:
        names = {entry.name: entry for entry in phase.entries}
        number = 1 + max(self._times[name] for name in names)
        for name, entry in names.items():
            self._times[name] = number
            if name in self._firsts:
                _, reasons = self._reasons.setdefault(id(phase.file), (phase.file, {}))
                reasons.update(dict.fromkeys(self._differences(entry, phase.run)))
            else:
                self._firsts[name] = (entry, phase.run)
        return f" ({number})" if number > 1 else ""

    def _differences(self, entry: ReportingEntry, run: Run) -> list[str]:
        first, first_run = self._firsts[entry.name]
        found = differences(_conditions(first, first_run), _conditions(entry, run))
        if found:
            return [difference.title.lower() for difference in found]
        if first.options and entry.options and first.options != entry.options:
            return ["options"]
        return []

    def add_remarks(self) -> None:
        for file, reasons in self._reasons.values():
            why = "Nothing shows that they are runs of one job."
            if reasons:
                why = f"What differs: {'; '.join(reasons)}."
            file.remarks.append(f"Jobs with an earlier one's name are numbered. {why}")


def _total(phases: Sequence[_Phase], parts: Sequence[Point], suffix: str) -> Point:
    sums = [totals.total_of(phase.entries) for phase in phases]
    total = _point(sums, [phase.run for phase in phases], suffix)
    for part in parts:
        total.add_caveats(*part.voiding_caveats)
    if any(totals.ended_apart(phase.entries) for phase in phases):
        total.add_caveats(import_caveats.ENDED_APART())
    if len(phases) == 1 and _lost_percentiles(total, parts):
        total.add_caveats(import_caveats.NO_HISTOGRAMS())
    return total


def _lost_percentiles(total: Point, parts: Sequence[Point]) -> bool:
    def has_some(point: Point) -> bool:
        return any(any(stats.percentiles_us.values()) for stats in point.directions.values())

    return any(map(has_some, parts)) and not has_some(total)


def _point(entries: Sequence[ReportingEntry], runs: Sequence[Run], suffix: str) -> Point:
    """Of one job's entry in each of its runs."""
    first = entries[0]
    key = dict(first.key) or {Facet.STEP: first.name}
    key[list(key)[-1]] += suffix
    point = Point(
        label=label_of(key),
        engine=first.engine,
        jobs=first.jobs,
        iodepth=first.iodepth,
        block_size=first.block_bytes,
        runs=len(entries),
        workload=first.workload,
        seconds=first.seconds or None,
        key=key,
        conditions=_conditions(first, runs[0]),
        figures=method.figures_of(**first.method._asdict()),
    )
    for name in first.directions:
        setattr(point, name, merged([(entry.directions[name], entry.seconds) for entry in entries]))
    point.each_run = [
        {name: replace(stats, histogram_ns={}) for name, stats in entry.directions.items()}
        for entry in entries
    ]
    if busy := [entry.cpu_percent for entry in entries if entry.cpu_percent is not None]:
        point.cpu_percent = round(fmean(busy), 1)
    point.add_caveats(*_caveats(point, entries, runs))
    return point


def _conditions(entry: ReportingEntry, run: Run) -> Conditions:
    has_version = any(character.isdigit() for character in run.tool)
    return Conditions(
        devices=entry.devices or None,
        workload=entry.workload or None,
        engine=entry.engine or None,
        block_bytes=entry.block_bytes or None,
        jobs=entry.jobs,
        iodepth=entry.iodepth or None,
        rate_iops=entry.rate_iops,
        program=run.tool.replace("fio-", "fio ") if has_version else None,
    )


def _caveats(
    point: Point, entries: Sequence[ReportingEntry], runs: Sequence[Run]
) -> Iterator[Caveat]:
    first = entries[0]
    figures = point.directions.values()
    if first.lacks_trim:
        yield import_caveats.NO_TRIM_FIGURES()
    elif not figures:
        yield import_caveats.NO_IO()
    if first.impossible_rates:
        yield import_caveats.IMPOSSIBLE_FIGURES(what=first.impossible_rates)
    if first.impossible_latencies:
        yield import_caveats.IMPOSSIBLE_LATENCIES(what=first.impossible_latencies)
    if first.is_blend:
        yield import_caveats.UNLIKE_JOBS()
    if any(run.interrupted for run in runs):
        yield import_caveats.INTERRUPTED()
    if any(stats.percentiles_of_completion for stats in figures):
        yield import_caveats.COMPLETION_ONLY()
    if len(runs) > 1 and any(not stats.histogram_ns for stats in figures):
        yield import_caveats.NO_HISTOGRAMS()
    if len(runs) > 1 and not first.devices and point.traits.touches_drive:
        yield import_caveats.DEVICE_NOT_NAMED()
    if _lie_far_apart(rates := [_iops([entry]) for entry in entries]):
        yield import_caveats.RUNS_FAR_APART(
            least=format_number(min(rates)), most=format_number(max(rates))
        )
    if point.traits.program is Program.PERF and any(not stats.samples for stats in figures):
        yield import_caveats.REQUESTS_NOT_COUNTED()
    if point.offered_iops and point.iops < _RATE_MET_SHARE * point.offered_iops:
        yield caveats.RATE_NOT_MET(offered=f"{point.offered_iops:,}")
    if not point.traits.touches_drive:
        yield caveats.NO_DRIVE(what="fio's null engine")
