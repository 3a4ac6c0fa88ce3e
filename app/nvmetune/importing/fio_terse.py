"""fio's terse output, versions 2 to 5: one line of fields for each entry.

Nothing marks where a report ends, so that is read from the lines themselves.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from nvmetune.importing import status
from nvmetune.importing.entries import (
    ALL_CLIENTS,
    Format,
    Progress,
    Report,
    ReportingEntry,
    Run,
    Unreadable,
    check_count,
    line_end,
    line_start,
    number,
    set_percentiles,
    words,
)
from nvmetune.results.model import Stats

_BEGINNING = re.compile(
    r";(?:(?<=[345];)fio-|(?<=2;)(?<![^\s>|:]2;)[^;\n]{0,200};\d+;\d+;\d+;\d+;)"
)
_CUT_BEGINNING = re.compile(r"\n[2-5](?:;[^\n]*)?\Z")
#: The number of fields in each part of a direction.
_BEFORE_PERCENTILES = 12
_PERCENTILES = 20
_AFTER_PERCENTILES = 9
#: Version 5 adds these to each direction.
_ADDED_IN_5 = 6
#: CPU use, depths and the latency ranges, which end every line. Disks may follow.
_CLOSING_FIELDS = 34
_LATENCY_RANGES = 22
_DISK_FIELDS = 9
_CUT_OFF = "is cut off in the middle of a terse line"


class _Fields(NamedTuple):
    values: list[str]
    #: Where each direction's percentiles start.
    starts: list[int]
    closing: int


class _Share(NamedTuple):
    """A job's part of its group's bandwidth in one direction."""

    percent: float
    group_kib_s: float


class _Line(NamedTuple):
    start: int
    end: int
    group: int
    progress: Progress
    shares: dict[int, _Share]
    #: Each disk's name and counts. All lines of one report have the same.
    disks: tuple[str, ...]


def reports(content: str) -> Iterator[list[Report]]:
    """Each run's, in order."""
    chain: list[Report] = []
    earlier: list[Progress] = []
    for lines in _printings(content):
        progress = [line.progress for line in lines]
        is_same = len(earlier) == len(progress) and status.continues(
            earlier, progress, looks_like_one_run=len(chain) > 1
        )
        if chain and not is_same:
            yield chain
            chain = []
        chain.append(Report(lines[0].start, lines[-1].end, partial(_run, content, lines)))
        earlier = progress
    if chain:
        if _CUT_BEGINNING.search(content, max(chain[-1].end, len(content) - 64)):
            raise Unreadable(_CUT_OFF)
        yield chain


def _lines(content: str) -> Iterator[_Line]:
    end = 0
    while found := _BEGINNING.search(content, end):
        start = found.start() - 1
        end = line_end(content, start)
        if content.find("%=", start, end) < 0 and content[start] == "2" and end < len(content):
            continue  # Some other table of numbers.
        yield _line(_fields(content[start:end]), start, end)


def _fields(line: str) -> _Fields:
    values = line.rstrip("\"',`").split(";")
    starts: list[int] = []
    # What stands before each direction's first percentile.
    for before in line.split("%=")[:-1:_PERCENTILES]:
        passed = starts[-1] + _PERCENTILES - 1 if starts else 0
        starts.append(passed + before.count(";"))
        if len(starts) > 4 or before.count(";") < _BEFORE_PERCENTILES + 4:
            raise Unreadable("has a terse line with fields missing or to spare")
    if not starts:
        raise Unreadable(_CUT_OFF)
    closing = starts[-1] + _PERCENTILES + _AFTER_PERCENTILES
    if values[0] == "5":
        closing += _ADDED_IN_5
    last = closing + _CLOSING_FIELDS - 1
    if len(values) <= last or not values[last].endswith("%"):
        raise Unreadable(_CUT_OFF)
    return _Fields(values, starts, closing)


def _heading(fields: _Fields) -> tuple[str, int, int]:
    """The name, which may hold semicolons, the group and the error."""
    first = 1 if fields.values[0] == "2" else 2
    *names, group, error = fields.values[first : fields.starts[0] - _BEFORE_PERCENTILES]
    return ";".join(names), int(number(group)), int(number(error))


def _line(fields: _Fields, start: int, end: int) -> _Line:
    values = fields.values
    name, group, _ = _heading(fields)
    moved_kib = 0.0
    runtime_ms = 0.0
    means = []
    slowest = []
    shares = {}
    for direction, at in enumerate(fields.starts):
        moved_kib += number(values[at - _BEFORE_PERCENTILES])
        runtime_ms = max(runtime_ms, number(values[at - _BEFORE_PERCENTILES + 3]))
        after = at + _PERCENTILES
        mean_us = number(values[after + 2])
        means.append(mean_us)
        slowest.append(number(values[after + 1]) if mean_us else 0)
        if percent := number(values[after + 6].rstrip("%")):
            shares[direction] = _Share(percent, number(values[after + 7]) / percent * 100)
    progress = Progress(
        identity=(name, str(group)),
        moved=moved_kib,
        runtime_ms=runtime_ms,
        slowest=tuple(slowest),
        is_timed=any(means),
        means=tuple(means),
    )
    rest = values[fields.closing + _CLOSING_FIELDS :]
    disks = tuple(
        field
        for at in range(0, len(rest) - _DISK_FIELDS + 1, _DISK_FIELDS)
        if rest[at + _DISK_FIELDS - 1].endswith("%")
        for field in rest[at : at + 3]
    )
    return _Line(start, end, group, progress, shares, disks)


def _printings(content: str) -> Iterator[list[_Line]]:
    earlier: list[_Line] = []
    lines: list[_Line] = []
    taken: dict[tuple[int, int], list[_Share]] = defaultdict(list)
    for line in _lines(content):
        if lines and (_is_round(earlier, lines) or _begins_another(content, lines, taken, line)):
            yield lines
            earlier = lines
            lines = []
            taken.clear()
        lines.append(line)
        check_count(len(lines))
        for direction, share in line.shares.items():
            so_far = taken[line.group, direction]
            percent = share.percent + (so_far[-1].percent if so_far else 0)
            so_far.append(_Share(percent, share.group_kib_s))
    if lines:
        yield lines


def _is_round(earlier: list[_Line], lines: list[_Line]) -> bool:
    """Whether the lines are the whole of the report before them, further on."""
    if len(earlier) != len(lines) or not any(line.progress.moved for line in earlier):
        return False
    before = [line.progress for line in earlier]
    return status.continues(before, [line.progress for line in lines], looks_like_one_run=False)


def _begins_another(
    content: str, lines: list[_Line], taken: dict[tuple[int, int], list[_Share]], line: _Line
) -> bool:
    """`taken` has the running sum of the shares so far, by group and direction."""
    first = lines[0]
    if line.progress.identity[0] == ALL_CLIENTS:
        return False
    if line.group < lines[-1].group or line.disks != lines[-1].disks:
        return True
    is_first_again = line.progress == first.progress and (
        content[line.start : line.end] == content[first.start : first.end]
    )
    if is_first_again and first.progress.moved:
        return True
    if line.disks:
        return False
    if content[lines[-1].end : line_start(content, line.start)].strip():
        return True
    compared = [
        (share, taken[line.group, direction][-1])
        for direction, share in line.shares.items()
        if taken[line.group, direction]
    ]
    if compared:
        return not all(_fit_in_one_group(share, so_far) for share, so_far in compared)
    if bool(first.progress.moved) and status.is_well_on(first.progress, line.progress):
        return True
    return line.progress.identity == first.progress.identity and bool(line.shares or first.shares)


def _fit_in_one_group(share: _Share, so_far: _Share) -> bool:
    is_full = so_far.percent >= 99 and so_far.percent + share.percent > 105
    return not is_full and math.isclose(share.group_kib_s, so_far.group_kib_s, rel_tol=1e-4)


def _run(content: str, lines: list[_Line]) -> Run:
    lines = [line for line in lines if line.progress.identity[0] != ALL_CLIENTS] or lines
    in_group = Counter(line.group for line in lines)
    entries = []
    for line in lines:
        fields = _fields(content[line.start : line.end])
        entry = _entry(fields)
        entry.devices = list(map(words, line.disks[::3]))
        is_one_of_several = any(share.percent < 95 for share in line.shares.values())
        is_known = line.disks or is_one_of_several or in_group[line.group] == 1
        entry.phase = line.group if is_known else None
        entries.append(entry)
    tool = "fio" if fields.values[0] == "2" else words(fields.values[1])
    return Run(entries, Format.FIO_TERSE, tool)


def _entry(fields: _Fields) -> ReportingEntry:
    name, _, error = _heading(fields)
    entry = ReportingEntry(words(name), error=error)
    version = fields.values[0]
    if len(fields.starts) == 1:
        directions = ["mixed"]
    elif version == "3":
        directions = ["read", "write", "mixed"]
    else:
        directions = ["read", "write", "trim", "mixed"]
    for direction, start in zip(directions, fields.starts, strict=False):
        _add_direction(entry, direction, fields.values, start)
    closing = fields.values[fields.closing :][:_CLOSING_FIELDS]
    entry.cpu_percent = sum(number(field.rstrip("%")) for field in closing[:2])
    made_requests = any(number(field.rstrip("%")) for field in closing[-_LATENCY_RANGES:])
    entry.lacks_trim = version == "3" and made_requests and not entry.directions
    return entry


def _add_direction(entry: ReportingEntry, direction: str, values: list[str], start: int) -> None:
    moved_kib, kib_s, iops, runtime_ms, _, _, submission_us = map(
        number, values[start - _BEFORE_PERCENTILES :][:7]
    )
    is_empty_repeat = direction == "mixed" and bool(entry.directions) and not iops
    if not (moved_kib or iops) or is_empty_repeat:
        return
    least, most, mean, deviation = map(number, values[start + _PERCENTILES :][:4])
    stats = Stats(
        iops=iops,
        mib_s=kib_s / 1024,
        mean_us=mean or None,
        samples=round(iops * runtime_ms / 1000),
        percentiles_us={},
        submission_us=submission_us or None,
    )
    if mean:
        stats.min_us = least
        stats.max_us = most
        stats.stddev_us = deviation
    cells = (field.partition("%=") for field in values[start:][:_PERCENTILES])
    listed = [(name, number(latency_us)) for name, _, latency_us in cells]
    if any(latency_us for _, latency_us in listed):
        # The line does not say which latency they are of. Completion is fio's default.
        set_percentiles(stats, listed, of_completion=True)
    else:
        set_percentiles(stats, [], of_completion=False)
    printed = {number(name): latency_us for name, latency_us in listed}
    entry.check_latencies(stats, printed, rounding_us=1)
    entry.directions[direction] = stats
    entry.seconds = max(entry.seconds, runtime_ms / 1000)
