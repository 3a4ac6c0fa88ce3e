"""The text reports of KDiskMark, and of CrystalDiskMark from version 3 on."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from nvmetune.importing.entries import (
    Format,
    Report,
    ReportingEntry,
    Run,
    Unreadable,
    check_count,
    line_number,
    line_start,
    number,
    set_percentiles,
    size_bytes,
)
from nvmetune.results.keys import Facet, label_of
from nvmetune.results.model import Stats
from nvmetune.units import MIB

_DECIMAL = r"([0-9]{1,12}(?:[.,][0-9]{1,6})?)"
_FIGURES = re.compile(
    rf": *{_DECIMAL} MB/s(?: *\[ *{_DECIMAL} IOPS\])?(?: *< *{_DECIMAL} [uµμ]s>)?"
)
_TEST = re.compile(
    r"\b(?P<order>Sequential|SEQ|Random|RND) *(?P<direction>Read|Write|Mix)? *"
    r"(?P<size>\d{1,4} ?[KM]i?B)? *"
    r"(?:\((?:QD?= *(?P<depth>\d{1,5}))?,? *(?:T= *(?P<threads>\d{1,4}))?\))? *$"
)
_SECTION = re.compile(r"\[(Read|Write|Mix)\](?: Read (\d{1,3})%)?")
_TOOL = re.compile(r"(KDiskMark) \(([0-9][\w.]{0,20})\)|(CrystalDiskMark) ([0-9][\w.]{0,20})")
_MEASURED = re.compile(r"Measure:? (\d{1,4}) (sec|min)")
_DATE = re.compile(r"Date ?: (\d{4})[-/](\d\d)[-/](\d\d) +(\d\d?):(\d\d:\d\d)")
_LONGEST_TEST = 80
_LONGEST_FOOTER = 600
_NEW_REPORT = re.compile(r"\[Read\]|DiskMark|Date ?: ")


class _Row(NamedTuple):
    test: re.Match[str]
    figures: re.Match[str]
    direction: str
    read_percent: str


def reports(content: str) -> Iterator[list[Report]]:
    """Each is a run of its own."""
    if " MB/s" not in content:
        return
    rows: list[_Row] = []
    preamble_start = 0
    since = 0
    direction = ""
    read_percent = ""
    for figures in _FIGURES.finditer(content):
        start = max(line_start(content, figures.start()), figures.start() - _LONGEST_TEST)
        test = _TEST.search(content, start, figures.start())
        if not test or not (test["direction"] or test["size"]):
            continue
        if rows and _NEW_REPORT.search(content, since, start):
            yield [_report(content, preamble_start, rows)]
            preamble_start = since
            rows = []
            direction = ""
        for section in _SECTION.finditer(content, since, start):
            direction = section[1]
            read_percent = section[2] or ""
        if not (test["direction"] or direction):
            line = line_number(content, start)
            raise Unreadable(f"lacks the [Read] or [Write] above the test at line {line}")
        rows.append(_Row(test, figures, (test["direction"] or direction).lower(), read_percent))
        check_count(len(rows))
        since = figures.end()
    if rows:
        yield [_report(content, preamble_start, rows)]


def _report(content: str, preamble_start: int, rows: list[_Row]) -> Report:
    read = partial(_run, content, preamble_start, rows)
    return Report(rows[0].test.start(), rows[-1].figures.end(), read)


def _run(content: str, preamble_start: int, rows: list[_Row]) -> Run:
    end = rows[-1].figures.end()
    if end >= len(content) - 40 and re.match(r" *[\[<]|\s*(Seq|SEQ|Ran|RND)", content[end:]):
        raise Unreadable("is cut off in the middle of a test's figures")
    footer = content[end : end + _LONGEST_FOOTER].partition("DiskMark")[0]
    seconds = 0
    if measured := _MEASURED.search(footer):
        seconds = int(measured[1]) * (60 if measured[2] == "min" else 1)
    entries = [_entry(row, seconds, phase) for phase, row in enumerate(rows)]
    run = Run(entries, Format.DISK_MARK, "CrystalDiskMark or KDiskMark")
    if tools := _TOOL.findall(content, preamble_start, rows[0].test.start()):
        run.tool = " ".join(filter(None, tools[-1]))
    if date := _DATE.search(footer):
        year, month, day, hour, rest = date.groups()
        run.started = f"{year}-{month}-{day}T{hour:0>2}:{rest}"
    return run


def _entry(row: _Row, seconds: int, phase: int) -> ReportingEntry:
    is_random = row.test["order"] in ("Random", "RND")
    block_bytes = size_bytes(row.test["size"] or "")
    depth = int(row.test["depth"] or 1)
    threads = int(row.test["threads"] or 1)
    # Named as in the quick test, so that `compare` pairs them.
    load = f"{'RND' if is_random else 'SEQ'}{_short_size(block_bytes)} Q{depth}T{threads}"
    key = {Facet.LOAD: load, Facet.DIRECTION: row.direction}
    pattern = f"rw{row.read_percent}" if row.direction == "mix" else row.direction
    entry = ReportingEntry(
        name=label_of(key),
        key=key,
        seconds=seconds,
        workload=f"rand{pattern}" if is_random else pattern,
        block_bytes=block_bytes,
        jobs=threads,
        iodepth=depth,
        rate_iops=0,
        phase=phase,
    )
    mb_s, iops, mean_us = (number((text or "0").replace(",", ".")) for text in row.figures.groups())
    bytes_s = mb_s * 1e6
    if iops and block_bytes:
        if not 0.9 * bytes_s <= (iops + 0.05) * block_bytes <= 1.1 * bytes_s + block_bytes:
            entry.impossible_rates = "the speed is not the requests a second times their size"
        # KDiskMark's MB/s are thousands of KiB a second, which is 2.3% too little.
        bytes_s = iops * block_bytes
    elif block_bytes:
        iops = bytes_s / block_bytes
    if bytes_s:
        stats = Stats(iops, bytes_s / MIB, mean_us or None, round(iops * seconds), {})
        set_percentiles(stats, [], of_completion=False)
        entry.directions["mixed" if row.direction == "mix" else row.direction] = stats
    return entry


def _short_size(block_bytes: int) -> str:
    if not block_bytes:
        return ""
    return f"{block_bytes // 1024}K" if block_bytes % MIB else f"{block_bytes // MIB}M"
