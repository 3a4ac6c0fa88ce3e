"""What SPDK's perf and bdevperf print at their end. Their totals repeat their rows."""

import re

from nvmetune.importing.entries import Document, Entry, Unreadable, number, set_percentiles
from nvmetune.results import histogram
from nvmetune.results.model import Stats

MARKS = (b"Device Information", b"Initializing NVMe Controllers", b"Starting SPDK v")
_NUMBERS = r"((?: +[0-9.]+)+) *$"
_PERF_ROW = re.compile(rf"^(.+?) +from core +(\d+):{_NUMBERS}", re.MULTILINE)
_BDEV_ROW = re.compile(
    rf"^Job: (\S+) \(Core Mask (\w+)(.*)\)\n(?:.*\n){{0,2}}?\s*\1 *:{_NUMBERS}", re.MULTILINE
)
_TOTAL = re.compile(r"^ ?Total +:.*\d *$", re.MULTILINE)
_PERCENTILE = re.compile(r"^ *([0-9.]+)% : +([0-9.]+)us *$", re.MULTILINE)
_BUCKET = re.compile(r"^ *([0-9.]+) - +([0-9.]+): +([0-9.]+)% +\( *(\d+)\)", re.MULTILINE)
_DIRECTIONS = {
    "read": "read",
    "randread": "read",
    "write": "write",
    "randwrite": "write",
    "unmap": "trim",
}
_LAST_PERCENTILE = "99.99999"
_NO_IO = "is SPDK's output, of a run that did no I/O"
_CUT_OFF = "is cut off in the middle of SPDK's results"


def read(content: bytes) -> Document:
    text = re.sub(r"\r\n?", "\n", content.decode(errors="replace"))
    # bdevperf prints an empty table when it is shut down after its last run.
    tables = [p for p in text.split("Device Information")[1:] if "from core" in p or "Job: " in p]
    if not tables:
        if "Device Information" in text and not _TOTAL.search(text):
            raise Unreadable(_CUT_OFF)
        raise Unreadable(_NO_IO)
    if not (totals := list(_TOTAL.finditer(tables[-1]))):
        raise Unreadable(_CUT_OFF)
    rows = tables[-1][totals[-2].end() if len(totals) > 1 else 0 : totals[-1].start()]
    below = tables[-1][totals[-1].end() :]
    entries = _perf(rows, below) if "from core" in rows else _bdevperf(rows, below)
    if not any(entry.directions for entry in entries):
        raise Unreadable(_NO_IO)
    version = re.search(r"Starting (SPDK v\S+)", text)
    return Document(entries, version[1] if version else "SPDK")


def _perf(rows: str, below: str) -> list[Entry]:
    found, entries = _PERF_ROW.findall(rows), []
    # Headings cut device names short, so they are matched by their order.
    spreads = _sections(below, r"Summary latency data for .*", len(found))
    histograms = _sections(below, r"Latency histogram for .*", len(found))
    for (name, core, numbers), spread, buckets in zip(found, spreads, histograms, strict=True):
        iops, mib_s, *latencies_us = _figures(numbers, 5)
        entry = Entry(f"{name.strip()}, core {core}", engine="spdk-perf")
        if iops:
            entry.block_bytes = round(mib_s * 2**20 / iops / 512) * 512
            entry.directions["mixed"] = _stats(iops, mib_s, latencies_us, 0, spread, buckets)
        entries.append(entry)
    return entries


def _bdevperf(rows: str, below: str) -> list[Entry]:
    found, entries = _BDEV_ROW.findall(rows), []
    summary, _, detail = below.partition("Latency histogram")
    spreads = _sections(summary, r" ?Job: .*", len(found))
    histograms = _sections(detail, r" ?Job: .*", len(found))
    for (name, mask, options, numbers), spread, buckets in zip(
        found, spreads, histograms, strict=True
    ):
        seconds, iops, mib_s, failures, _, *latencies_us = _figures(numbers, 8)
        if failures:
            raise Unreadable(
                f"is of a run in which {name[:80]} failed {failures:g} requests a second"
            )
        load = dict(re.findall(r"(workload|depth|IO size): (\w{1,18})", options))
        several = sum(name == each[0] for each in found) > 1
        entry = Entry(
            name + f", cores {mask}" * several,
            {},
            seconds,
            "spdk-bdevperf",
            load.get("workload", ""),
        )
        entry.block_bytes, entry.iodepth = (
            int(number(load.get(n, 0))) for n in ("IO size", "depth")
        )
        if iops:
            stats = _stats(iops, mib_s, latencies_us, seconds, spread, buckets)
            entry.directions[_DIRECTIONS.get(entry.workload, "mixed")] = stats
        entries.append(entry)
    return entries


def _figures(text: str, count: int) -> list[float]:
    if len(figures := list(map(number, text.split()))) != count:
        raise Unreadable("has a row that is not as SPDK 24.09 and later write it")
    return figures


def _sections(text: str, heading: str, count: int) -> list[str]:
    sections = re.split(rf"^{heading}$", text, flags=re.MULTILINE)[1:]
    if sections and len(sections) != count:
        raise Unreadable(_CUT_OFF)
    return sections or [""] * count


def _stats(
    iops: float, mib_s: float, latencies_us: list[float], seconds: float, spread: str, buckets: str
) -> Stats:
    mean_us, least_us, most_us = (value or None for value in latencies_us)
    listed, rows = _PERCENTILE.findall(spread), _BUCKET.findall(buckets)
    whole_list = any(name == _LAST_PERCENTILE for name, _ in listed)
    if (spread and not whole_list) or (buckets and not (rows and number(rows[-1][2]) == 100)):
        raise Unreadable(_CUT_OFF)
    middles = (
        {round((number(low) + number(high)) * 500): int(number(n))} for low, high, _, n in rows
    )
    latencies = histogram.merge(middles)
    samples = sum(latencies.values()) or round(iops * seconds)
    # perf does not say how long it ran. It was a second or more, so no percentile is overrated.
    stats = Stats(iops, mib_s, mean_us, samples or round(iops), {}, min_us=least_us, max_us=most_us)
    set_percentiles(stats, ((name, number(us)) for name, us in listed), of_completion=False)
    stats.samples, stats.histogram_ns = samples, latencies
    return stats
