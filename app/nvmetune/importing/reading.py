"""Every run in one file, whatever its formats, and a word on all that is left out."""

import bisect
import logging
import os
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from nvmetune.errors import BadInput
from nvmetune.files import UnusableFile, open_user_text, shown_path
from nvmetune.importing import disk_mark, fio_json, fio_terse, fio_text, spdk_text
from nvmetune.importing.entries import Format, Report, Run, Unreadable, check_count, line_number
from nvmetune.importing.printed import as_printed
from nvmetune.results import store
from nvmetune.results.model import ImportedFile
from nvmetune.units import count, join_words
from nvmetune_core.errors import printable

LARGEST_BYTES = 250_000_000
_READERS = (fio_json, fio_text, fio_terse, spdk_text, disk_mark)
_INTERRUPTED = "terminating on signal"
#: Figures of a known program. Outside every report they are a piece that was not read.
_FIGURES = [
    re.compile(pattern)
    for pattern in (
        r"IOPS=\d",
        r"B/s, iops=\d",
        r"groupid=(?:3D)?\d",
        r"jobname\\*[\"']",
        r"%=\d+\W{1,4}[0-9.]+%=",
        r"from core +\d+: +\d",
        r"MB/s \[ *[0-9.,]+ IOPS\]",
    )
]
#: KDiskMark's and CrystalDiskMark's rows, with another run's figures typed beside them.
_SECOND_COLUMN = re.compile(r" MB/s.{1,80} MB/s")
_MOST_LINES_NAMED = 5
_log = logging.getLogger(__name__)


class ReadFile(NamedTuple):
    record: ImportedFile
    runs: list[Run]


def read_file(path: str) -> ReadFile:
    shown = shown_path(path)
    try:
        with open_user_text(path, LARGEST_BYTES, errors="replace") as text:
            content = fio_json.repaired(as_printed(text))
        chains = _chains(content)
        if not chains:
            _refuse(path, content)
        runs = _runs(content, chains)
    except UnusableFile as error:
        raise BadInput(f"{error} Nothing was imported.") from None
    except Unreadable as error:
        raise BadInput(f"{shown} {error}. Nothing was imported.") from None
    tools = list(dict.fromkeys(printable(run.tool) for run in runs))
    if len(tools) > 1 and "fio" in tools and any(tool.startswith("fio-") for tool in tools):
        tools.remove("fio")
    _log.debug("%s has %d runs, from %s", shown, len(runs), tools)
    record = ImportedFile(
        name=os.path.basename(shown),
        tool=join_words(tools),
        interrupted=_INTERRUPTED in content,
        remarks=list(_remarks(content, chains, runs)),
    )
    return ReadFile(record, runs)


def _chains(content: str) -> list[list[Report]]:
    """For each run in each format, its reports."""
    chains = []
    for reader in _READERS:
        for chain in reader.reports(content):
            chains.append(chain)
            check_count(len(chains))
    return sorted(chains, key=lambda chain: chain[-1].start)


def _runs(content: str, chains: list[list[Report]]) -> list[Run]:
    runs = []
    entries = 0
    signals = [found.start() for found in re.finditer(_INTERRUPTED, content)]
    ends: dict[Format, int] = {}
    for chain in chains:
        run = chain[-1].read()
        _check(run)
        entries += len(run.entries)
        check_count(entries)
        # fio tells of the signal before it prints its last report.
        since = bisect.bisect(signals, ends.get(run.format, -1))
        run.interrupted = since < bisect.bisect(signals, chain[-1].start)
        ends[run.format] = chain[-1].end
        runs.append(run)
    if signals and not any(run.interrupted for run in runs):
        runs[-1].interrupted = True
    if all(entry.lacks_trim for run in runs for entry in run.entries):
        raise Unreadable(
            "has no read or write figures, and terse version 3 leaves out trim. Run fio with "
            "--output-format=json"
        )
    return runs


def _check(run: Run) -> None:
    if not run.entries:
        raise Unreadable("holds no job's results")
    for entry in run.entries:
        if entry.error:
            why = os.strerror(min(entry.error, 4095))
            raise Unreadable(
                f"holds a run that failed: "
                f"the job '{printable(entry.name)}' ended with error {entry.error} ({why})"
            )


def _remarks(content: str, chains: list[list[Report]], runs: list[Run]) -> Iterator[str]:
    if earlier := sum(len(chain) - 1 for chain in chains):
        yield f"Only a run's last report counts, which leaves out {count(earlier, 'earlier one')}."
    if any(run.had_status_entries for run in runs):
        yield "Of each server's status reports only the last counts."
    reports = sorted((report for chain in chains for report in chain), key=lambda each: each.start)
    if unread := _lines(content, _unread_figures(content, reports)):
        yield f"Figures at {unread} are not part of a whole report, and were not imported."
    if unfinished := _lines(content, _runs_without_results(content, reports)):
        yield f"The run that starts at {unfinished} has no results."


def _unread_figures(content: str, reports: list[Report]) -> Iterator[int]:
    """The first place in each stretch between reports."""
    since = 0
    has_speeds = " MB/s" in content
    for start, end in [*((each.start, each.end) for each in reports), (len(content), 0)]:
        if start - since > 1:
            places = [pattern.search(content, since, start) for pattern in _FIGURES]
            if any(places):
                yield min(found.start() for found in places if found)
        if has_speeds and (second := _SECOND_COLUMN.search(content, start, end)):
            yield second.end()
        since = max(since, end)


def _runs_without_results(content: str, reports: list[Report]) -> Iterator[int]:
    if "hostname=" in content:  # Each of a client's servers starts before any has results.
        return
    report_starts = [report.start for report in reports]
    for beginning in (fio_text.STARTING, re.compile("Initializing NVMe Controllers")):
        starts = [found.start() for found in beginning.finditer(content)]
        for start, until in zip(starts, [*starts[1:], len(content)], strict=False):
            if bisect.bisect_left(report_starts, start) == bisect.bisect_left(report_starts, until):
                yield start


def _lines(content: str, places: Iterator[int]) -> str:
    found = sorted(places)
    names = [f"{line_number(content, place)}" for place in found[:_MOST_LINES_NAMED]]
    if len(found) > len(names):
        names.append(f"{len(found) - len(names):,} more")
    if not names:
        return ""
    return f"{'line' if len(found) == 1 else 'lines'} {join_words(names)}"


def _refuse(path: str, content: str) -> NoReturn:
    """Says what a file is that no reader knows."""
    if not content or content.isspace():
        raise Unreadable("is empty")
    if re.search(r'"(study|nvmetune_version)"\s*:', content):
        store.load(path)  # Of a damaged result, this names the damage.
        raise Unreadable("is an nvmetune result already; `report` and `compare` take it as it is")
    if unread := _lines(content, _unread_figures(content, [])):
        raise Unreadable(
            f"has figures at {unread}, but not a whole report as it was printed. Give the "
            "program's output unchanged, from its first line to its last"
        )
    if re.search(r"\(g=\d+\): rw=", content):
        raise Unreadable("is cut off before fio's results")
    if any(mark in content for mark in spdk_text.MARKS):
        raise Unreadable(spdk_text.NO_IO)
    raise Unreadable(
        "is not fio's output (JSON, normal or terse), nor that of SPDK's perf or bdevperf, "
        "nor a text report of KDiskMark or CrystalDiskMark"
    )
