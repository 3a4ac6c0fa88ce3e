"""fio's normal output, from 2.x on: which entries belong to one report, and to one run."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from nvmetune.importing import status
from nvmetune.importing.entries import (
    ALL_CLIENTS,
    SYNCHRONOUS_ENGINES,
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
    size_bytes,
    words,
)
from nvmetune.importing.fio_text_figures import SPEED, mib_s_of, set_figures
from nvmetune.results.method import Method
from nvmetune.results.model import parts_of

STARTING = re.compile(r"Starting (\d{1,6}) (?:process|thread)(?:s and (\d{1,6}))?")
_HEADER = re.compile(
    r": \(groupid=(\d{1,9}), jobs=(\d{1,9})\): err= *(-?\d{1,9})"
    r"(?:.{0,300}?pid=(\d+)(?:: *(.*))?)?"
)
_LOAD = re.compile(r": \(g=(\d+)\): rw=(\w+), bs=(.{1,200}?),\s+ioengine=(\S+),\s+iodepth=(\d+)")
_SUMMARY = "Run status group "
_SUMMARY_LINES = re.compile(r"(?:Run status group .*|(?:READ|WRITE|TRIM|MIXED): .*|\n)*")
_CPU = re.compile(r"cpu +: usr=")
_RUNTIME = re.compile(r"/(\d+)msec")
_RUNTIME_IN_2 = re.compile(r"runt= *(\d+)msec")
_LATENCY = re.compile(r"lat \(\wsec\) *: *min=")
_ISSUED = re.compile(r"total=(?:r=)?(\d+)(?:,|/w=)(\d+)(?:,|/d=)(\d+)")
_CLIENT = re.compile(r"hostname=\S+, be=\d")
_DISK = re.compile(r"^([\w.!/-]{1,64}): ios=\d+/\d+", re.MULTILINE)
_COMMAND_TARGET = re.compile(r"-(?:filename|directory)[= ]['\"]?([^\s'\"]{1,500})")
_COMMAND_DIRECT = re.compile(r"-direct[= ]['\"]?([01])")
#: One line that names the workload, and neither goes on nor says how it treats the cache.
_COMMAND_WITH_JOB = re.compile(
    r"\bfio (?![^\n]{0,2000}(?:-direct\b|-buffered|spdk|\\$))[^\n]{0,2000}-(?:rw|readwrite)[= ]",
    re.MULTILINE,
)
_COMMAND_SIZE = re.compile(r"-size[= ]['\"]?([0-9]\w{0,20})")
_LAYING_OUT = re.compile(r"Laying out IO file\S{0,3} \(1 file\S{0,3} / ([0-9]{1,12}Mi?B)\)")
_VERSION = re.compile(r"\bfio-[0-9][\w.-]{0,40}")
#: What is left of the progress line, where a copy has lost its carriage returns.
_PROGRESS_LINE = re.compile(r"^.*(?:\[eta [^\]]*\]|Jobs: \d+ \(f=\d+\))")
_NEVER_POLLING = ("sync", "psync", "libaio", "posixaio")
_FENCE = "```"
_LONGEST_ENTRY = 1 << 16
_LONGEST_PREAMBLE = 1 << 20


class _Block(NamedTuple):
    """An entry's lines."""

    name: str
    header: re.Match[str]
    start: int
    end: int
    is_whole: bool


@dataclass
class _Printing:
    """A report's entries, and where the text before them begins."""

    preamble_start: int
    blocks: list[_Block] = field(default_factory=list)
    #: Where the text after them ends.
    until: int = 0


def reports(content: str) -> Iterator[list[Report]]:
    """Each run's, in order."""
    chain: list[Report] = []
    first: _Printing | None = None
    earlier: list[Progress] = []
    for printing in _printings(content):
        progress = [_progress(content, block) for block in printing.blocks]
        start = printing.blocks[0].start
        begins_anew = _starts_a_run(content, printing.preamble_start, start)
        has_pids = all(block.header[4] not in (None, "0") for block in printing.blocks)
        if first is None or begins_anew or not status.continues(earlier, progress, has_pids):
            if chain:
                yield chain
            chain = []
            first = printing
        chain.append(
            Report(start, printing.blocks[-1].end, partial(_run, content, first, printing))
        )
        earlier = progress
    if chain:
        yield chain


def _blocks(content: str) -> Iterator[_Block]:
    headers = _HEADER.finditer(content)
    header = next(headers, None)
    while header:
        following = next(headers, None)
        start = line_start(content, header.start())
        limit = line_start(content, following.start()) if following else len(content)
        limit = max(min(limit, header.end() + _LONGEST_ENTRY), header.end())
        summary = content.find(_SUMMARY, header.end(), limit)
        end = summary if summary >= 0 else limit
        if restart := STARTING.search(content, header.end(), end):
            end = restart.start()
        if cpu := _CPU.search(content, header.end(), end):
            issued = content.find("issued", cpu.end(), min(end, cpu.end() + 1000))
            end = line_end(content, max(issued, cpu.end()))
        is_whole = bool(cpu) or end == summary
        name = _PROGRESS_LINE.sub("", content[start : header.start()]).strip()
        yield _Block(name, header, start, end, is_whole)
        header = following


def _starts_a_run(content: str, start: int, end: int) -> bool:
    return any(each.search(content, start, end) for each in (STARTING, _LOAD, _CLIENT))


def _printings(content: str) -> Iterator[_Printing]:
    printing = _Printing(preamble_start=0)
    is_client = False
    for block in _blocks(content):
        since = printing.blocks[-1].end if printing.blocks else 0
        begins_anew = _starts_a_run(content, since, block.start)
        # Each of a client's servers has a summary of its own.
        was_summed_up = not is_client and content.find(_SUMMARY, since, block.start) >= 0
        if printing.blocks and (begins_anew or was_summed_up):
            printing.until = block.start
            yield printing
            printing = _Printing(preamble_start=since)
        if begins_anew:
            is_client = bool(_CLIENT.search(content, since, block.start))
        printing.blocks.append(block)
    if printing.blocks:
        printing.until = len(content)
        yield printing


def _progress(content: str, block: _Block) -> Progress:
    issued = _ISSUED.search(content, block.start, block.end)
    body = content[block.header.end() : block.end]
    runtimes = _RUNTIME.findall(body) or _RUNTIME_IN_2.findall(body)
    runtime_ms = max(map(number, runtimes), default=0)
    return Progress(
        identity=(block.name, block.header[1], block.header[4] or ""),
        moved=sum(map(number, issued.groups())) if issued else runtime_ms,
        runtime_ms=runtime_ms,
        is_timed=bool(_LATENCY.search(body)),
    )


def _run(content: str, first: _Printing, last: _Printing) -> Run:
    """Only a run's first report has its loads before it."""
    start = first.blocks[0].start
    preamble = content[first.preamble_start : start][:_LONGEST_PREAMBLE]
    closing = content[last.blocks[-1].end : last.until][:_LONGEST_ENTRY]
    if restart := _LOAD.search(closing):
        closing = closing[: restart.start()]
    is_client = bool(_CLIENT.search(preamble))
    blocks = [block for block in last.blocks if block.name != ALL_CLIENTS] or last.blocks
    listed = len(blocks)
    if is_client:
        blocks = _last_of_each_process(content, blocks)
    if not all(block.is_whole for block in blocks):
        raise Unreadable("is cut off in the middle of a job's results")
    check_count(len(blocks))
    entries = [_entry(content, block) for block in blocks]
    announced = _jobs_announced(preamble)
    jobs = sum(entry.jobs for entry in entries)
    if jobs < announced and _SUMMARY not in closing and not is_client:
        raise Unreadable(f"is cut off: fio started {announced} jobs, and only {jobs} have results")
    _set_loads(entries, preamble)
    devices = _COMMAND_TARGET.findall(preamble)[-1:] + _DISK.findall(closing)
    dates = {block.header[5] for block in blocks}
    is_one_report = is_client or len(dates) == 1 or jobs == announced or _sums_up(closing, entries)
    is_direct = _is_direct(preamble)
    file_bytes = _file_bytes(preamble)
    for entry in entries:
        entry.devices = list(dict.fromkeys(map(words, devices)))
        entry.method = entry.method._replace(direct=is_direct, file_bytes=file_bytes)
        if not is_one_report:  # They may be cuttings from several runs.
            entry.phase = None
    version = _VERSION.search(preamble)
    stamp = " ".join(block.header[0] for block in blocks)
    tool = version[0] if version else "fio"
    return Run(
        entries,
        Format.FIO_TEXT,
        tool,
        stamp=stamp,
        is_in_notes=_FENCE in preamble,
        had_status_entries=listed > len(blocks),
    )


def _is_direct(preamble: str) -> bool | None:
    """Only a command that was copied with the output tells, and only if it holds the whole job."""
    if said := set(_COMMAND_DIRECT.findall(preamble)):
        return said == {"1"} if len(said) == 1 else None
    return False if _COMMAND_WITH_JOB.search(preamble) else None


def _file_bytes(preamble: str) -> int | None:
    sizes = _LAYING_OUT.findall(preamble) or _COMMAND_SIZE.findall(preamble)
    return max(map(size_bytes, sizes), default=0) or None


def _last_of_each_process(content: str, blocks: list[_Block]) -> list[_Block]:
    """A client prints its servers' status reports as they come. Servers can share a process id."""
    kept: list[tuple[Progress, _Block]] = []
    places: dict[tuple[str, ...], int] = {}
    logged = set()
    for block in blocks:
        progress = _progress(content, block)
        place = places.get(progress.identity)
        if place is not None and status.continues(
            [kept[place][0]], [progress], looks_like_one_run=place in logged
        ):
            kept[place] = (progress, block)
            logged.add(place)
        else:
            places[progress.identity] = len(kept)
            kept.append((progress, block))
    return [block for _, block in kept]


def _jobs_announced(preamble: str) -> int:
    counts = STARTING.findall(preamble)
    return sum(int(count or 0) for count in counts[-1]) if counts else 0


def _sums_up(closing: str, entries: list[ReportingEntry]) -> bool:
    """Whether the closing summary is of more than the last entry."""
    summary = _SUMMARY_LINES.match(closing, max(closing.find(_SUMMARY), 0))
    lines = summary[0].split("\n") if summary else []
    speeds = [SPEED.search(line) for line in lines]
    last_mib_s = sum(stats.mib_s for stats in parts_of(entries[-1].directions))
    return sum(mib_s_of(speed) for speed in speeds if speed) > 1.02 * last_mib_s


def _entry(content: str, block: _Block) -> ReportingEntry:
    group, jobs, error = map(int, block.header.group(1, 2, 3))
    entry = ReportingEntry(words(block.name), jobs=jobs, error=abs(error), phase=group)
    body = content[block.header.end() : block.end]
    set_figures(entry, body)
    if cpu := re.search(r"usr=([0-9.]+)%, sys=([0-9.]+)%", body):
        entry.cpu_percent = (number(cpu[1]) + number(cpu[2])) * entry.jobs
    return entry


class _Load(NamedTuple):
    workload: str
    sizes: str
    engine: str
    depth: str


def _set_loads(entries: list[ReportingEntry], preamble: str) -> None:
    by_group: dict[Hashable, list[tuple[str, _Load]]] = defaultdict(list)
    by_name: dict[tuple[Hashable, str], list[_Load]] = defaultdict(list)
    for found in _LOAD.finditer(preamble):
        name = preamble[line_start(preamble, found.start()) : found.start()]
        name = re.sub(r"^<[^<>]*> ", "", name).strip()  # A client names the server.
        load = _Load(*found.group(2, 3, 4, 5))
        by_group[int(found[1][:9])].append((name, load))
        by_name[int(found[1][:9]), name].append(load)
    in_group = Counter(entry.phase for entry in entries)
    namesakes = Counter((entry.phase, entry.name) for entry in entries)
    seen: Counter[tuple[Hashable, str]] = Counter()
    for entry in entries:
        job = (entry.phase, entry.name)
        loads = by_name[job]
        if entry.jobs > 1 and in_group[entry.phase] == 1:
            loads = [load for _, load in by_group[entry.phase]]
            entry.is_blend = len(set(loads)) > 1
        elif len(loads) == namesakes[job]:
            loads = [loads[seen[job]]]
        seen[job] += 1
        if len(set(loads)) == 1:
            _set_load(entry, loads[0])


def _set_load(entry: ReportingEntry, load: _Load) -> None:
    entry.workload = words(load.workload)
    entry.engine = words(load.engine)
    entry.iodepth = 1 if load.engine in SYNCHRONOUS_ENGINES else int(number(load.depth))
    polls = False if load.engine in _NEVER_POLLING else None
    entry.method = Method(asked_iodepth=int(number(load.depth)), polls=polls)
    ranges = re.findall(r"([\w.]+)-([\w.]+)", load.sizes)
    sizes = {
        size
        for direction, both_ends in zip(("read", "write", "trim"), ranges, strict=False)
        for size in both_ends
        if entry.directions.keys() & {direction, "mixed"} or not entry.directions
    }
    if len(sizes) == 1:
        entry.block_bytes = size_bytes(sizes.pop())
