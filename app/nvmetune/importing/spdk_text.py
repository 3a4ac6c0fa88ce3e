"""The tables that SPDK's perf and bdevperf print. Their totals repeat their rows."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from nvmetune.importing.entries import (
    Format,
    Report,
    ReportingEntry,
    Run,
    Unreadable,
    line_end,
    number,
    set_percentiles,
    words,
)
from nvmetune.importing.printed import as_printed
from nvmetune.results import histogram
from nvmetune.results.model import Stats

MARKS = (
    "Device Information",
    "Initializing NVMe Controllers",
    "Starting SPDK v",
    "Running I/O for",
)
_TOTAL = re.compile(r"\nTotal *: *([0-9]+\.[0-9]+) +(?:IOPS +|IO/s +)?[0-9]+\.[0-9]+")
_RULE = "====="
_STARTS_A_RUN = re.compile(r"Running I/O for|Starting SPDK v|Initializing NVMe Controllers")
_PERF_ROW = re.compile(r"^(.{1,300}?) +from core +(\d+): *([0-9. ]+)$", re.MULTILINE)
_BDEV_LINE = re.compile(
    r"^Job: (?P<job>\S+) \(Core Mask (?P<mask>\w+)(?P<load>.*)\)$"
    r"|^(?P<name>\S+) *: +(?P<figures>[0-9]+\.[0-9]+ +(?:IOPS |IO/s |[0-9]).*)$",
    re.MULTILINE,
)
#: Older releases of perf call a drive `MODEL (SERIAL)`.
_SERIAL = re.compile(r"\(([A-Za-z0-9_-]+) *\)")
_PERCENTILE = re.compile(r"^([0-9.]+)% : +([0-9.]+)us$", re.MULTILINE)
_BUCKET = re.compile(r"^([0-9.]+) - +([0-9.]+): +([0-9.]+)% +\( *(\d+)\)", re.MULTILINE)
_DIRECTIONS = {
    "read": "read",
    "randread": "read",
    "write": "write",
    "randwrite": "write",
    "unmap": "trim",
}
_LAST_PERCENTILE = "99.99999"
NO_IO = "is SPDK's output, of a run that did no I/O"
_CUT_OFF = "is cut off in the middle of SPDK's results"


class _Table(NamedTuple):
    #: Where the text before its rows begins.
    since: int
    rows_start: int
    total: re.Match[str]


def read(output: str) -> Run:
    """Of what one start of either program printed."""
    chains = list(reports(as_printed(io.StringIO(output))))
    if not chains:
        raise Unreadable(NO_IO)
    return chains[-1][-1].read()


def reports(content: str) -> Iterator[list[Report]]:
    """Each run's, in order. bdevperf can print its table as it goes."""
    if not any(mark in content for mark in MARKS) and "(Core Mask " not in content:
        return
    tables = list(_tables(content))
    _check_ending(content, tables[-1].total.end() if tables else 0)
    # bdevperf prints an empty table when it is shut down after its last run.
    tables = [table for table in tables if number(table.total[1])]
    chain: list[Report] = []
    tool = "SPDK"
    is_under_way = False
    lacks_latencies = False
    for place, table in enumerate(tables):
        before = content[table.since : table.total.start()]
        has_start = bool(_STARTS_A_RUN.search(before))
        # Its tables on the way have one heading, and no latencies until the last second.
        is_log = len(chain) > 1 or lacks_latencies or "Device Information" not in before
        if chain and not (is_under_way and is_log and not has_start):
            yield chain
            chain = []
        if has_start:
            is_under_way = "Running I/O for" in before
        if versions := re.findall(r"Starting (SPDK v[\w.-]{1,40})", before):
            tool = versions[-1]
        until = tables[place + 1].rows_start if place + 1 < len(tables) else len(content)
        run = partial(_run, content, table, until, tool)
        end = line_end(content, table.total.end())
        chain.append(Report(table.rows_start, end, run))
        lacks_latencies = content.endswith(" 0.00", 0, end)
    if chain:
        yield chain


def _tables(content: str) -> Iterator[_Table]:
    since = 0
    for total in _TOTAL.finditer(content):
        heading = max(content.rfind(mark, since, total.start()) for mark in MARKS)
        if content.find(_RULE, since, total.start()) >= 0 or heading >= 0:
            yield _Table(since, max(heading, since), total)
            since = total.end()


def _check_ending(content: str, last_total: int) -> None:
    if content.find("Device Information", last_total) >= 0:
        raise Unreadable(_CUT_OFF)


def _run(content: str, table: _Table, until: int, tool: str) -> Run:
    rows = content[table.rows_start : table.total.start()]
    below = content[table.total.end() : until]
    entries = _perf(rows, below) if "from core" in rows else _bdevperf(rows, below)
    iops = sum(stats.iops for entry in entries for stats in entry.directions.values())
    total = number(table.total[1])
    if abs(iops - total) > 0.02 * total + 1:
        raise Unreadable(
            f"has an SPDK table whose rows add up to {iops:,.0f} IOPS and whose total is "
            f"{total:,.0f}, so a row is missing or damaged"
        )
    return Run(entries, Format.SPDK, tool)


def _perf(rows: str, below: str) -> list[ReportingEntry]:
    found = _PERF_ROW.findall(rows)
    entries = []
    # Headings cut device names short, so they are matched by their order.
    spreads = _sections(below, r"Summary latency data for .*", len(found))
    histograms = _sections(below, r"Latency histogram for .*", len(found))
    for (name, core, numbers), spread, buckets in zip(found, spreads, histograms, strict=True):
        figures = list(map(number, numbers.split()))
        if len(figures) != 5:
            raise Unreadable("has a row that is not as SPDK's perf writes it")
        iops, mib_s, *latencies_us = figures
        entry = ReportingEntry(words(f"{name.strip()}, core {core}"), engine="spdk-perf")
        if serial := _SERIAL.search(name):
            entry.serial = serial[1]
        if iops:
            entry.block_bytes = round(mib_s * 2**20 / iops / 512) * 512
            stats = _stats(iops, mib_s, latencies_us, entry.seconds)
            _add_latencies(entry, stats, spread, buckets)
            entry.directions["mixed"] = stats
        entries.append(entry)
    return entries


class _BdevRow(NamedTuple):
    name: str
    mask: str
    load: str
    figures: str


def _bdev_rows(rows: str) -> Iterator[_BdevRow]:
    mask = ""
    load = ""
    for line in _BDEV_LINE.finditer(rows):
        if line["job"]:
            mask = line["mask"]
            load = line["load"]
        else:
            yield _BdevRow(line["name"], mask, load, line["figures"])


def _bdevperf(rows: str, below: str) -> list[ReportingEntry]:
    found = list(_bdev_rows(rows))
    namesakes = Counter(row.name for row in found)
    entries = []
    summary, _, detail = below.partition("Latency histogram")
    if "% :" not in summary:  # Without percentiles, its `Job:` lines are the next table's.
        summary = ""
    spreads = _sections(summary, r"Job: .*", len(found))
    histograms = _sections(detail, r"Job: .*", len(found))
    for row, spread, buckets in zip(found, spreads, histograms, strict=True):
        seconds, iops, mib_s, failures, _, *latencies_us = _bdev_figures(row.figures)
        if failures:
            raise Unreadable(
                f"is of a run in which {row.name[:80]} failed {failures:g} requests a second"
            )
        load = dict(re.findall(r"(workload|percentage|depth|IO size): (\w{1,18})", row.load))
        entry = ReportingEntry(
            name=words(f"{row.name}, cores {row.mask}" if namesakes[row.name] > 1 else row.name),
            seconds=seconds,
            engine="spdk-bdevperf",
            workload=load.get("workload", "") + load.get("percentage", ""),
            block_bytes=int(number(load.get("IO size", 0))),
            iodepth=int(number(load.get("depth", 0))),
            devices=[words(row.name)],
        )
        if entry.workload:
            entry.options = load | {"cores": row.mask}
        if iops:
            stats = _stats(iops, mib_s, latencies_us, seconds)
            _add_latencies(entry, stats, spread, buckets)
            entry.directions[_DIRECTIONS.get(entry.workload, "mixed")] = stats
        entries.append(entry)
    return entries


def _bdev_figures(text: str) -> list[float]:
    """The eight columns of today. Older releases print only the rates, each with its unit."""
    if old := re.match(r"([0-9.]+) +(?:IOPS|IO/s) +([0-9.]+) Mi?B/s(?: +([0-9.]+) Fail/s)?", text):
        return [0, number(old[1]), number(old[2]), number(old[3] or 0), 0, 0, 0, 0]
    figures = list(map(number, text.split()))
    if len(figures) != 8:
        raise Unreadable("has a row that is not as SPDK's bdevperf writes it")
    return figures


def _sections(text: str, heading: str, count: int) -> list[str]:
    sections = re.split(rf"^{heading}$", text, flags=re.MULTILINE)[1:]
    if sections and len(sections) != count:
        raise Unreadable(_CUT_OFF)
    return sections or [""] * count


def _stats(iops: float, mib_s: float, latencies_us: list[float], seconds: float) -> Stats:
    mean_us, least_us, most_us = (value or None for value in latencies_us)
    return Stats(iops, mib_s, mean_us, round(iops * seconds), {}, min_us=least_us, max_us=most_us)


def _add_latencies(entry: ReportingEntry, stats: Stats, spread: str, buckets: str) -> None:
    listed = [(name, number(latency_us)) for name, latency_us in _PERCENTILE.findall(spread)]
    rows = _BUCKET.findall(buckets)
    whole_list = any(name == _LAST_PERCENTILE for name, _ in listed)
    if (spread and not whole_list) or (buckets and not (rows and number(rows[-1][2]) == 100)):
        raise Unreadable(_CUT_OFF)
    stats.histogram_ns = histogram.merge(
        {round((number(low) + number(high)) * 500): int(number(n))} for low, high, _, n in rows
    )
    samples = sum(stats.histogram_ns.values()) or stats.samples
    # perf does not say how long it ran. It was a second or more, so no percentile is overrated.
    stats.samples = samples or round(stats.iops)
    set_percentiles(stats, listed, of_completion=False)
    stats.samples = samples
    printed = {number(name): latency_us for name, latency_us in listed}
    entry.check_latencies(stats, printed, rounding_us=0.01)
