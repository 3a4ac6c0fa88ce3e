"""Benchmarks whose figures are not the drive's, or cannot be held against its box."""

from collections.abc import Iterator
from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import judged_points
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.keys import Layout
from nvmetune.results.method import method_of
from nvmetune.results.model import Point
from nvmetune.results.soundness import has_figures
from nvmetune.units import GIB, MIB, format_latency, format_size, join_words

#: No drive answers a read this fast, not even Optane.
_FROM_MEMORY_US = 4
#: A file this small fits into the memory of the drive itself.
_TINY_FILE_BYTES = 64 * MIB
#: Where the result does not say how much memory its machine had.
_USUAL_MEMORY_BYTES = 8 * GIB
_NOT_THE_DRIVES = (
    caveats.CACHE_ANSWERED,
    caveats.FASTER_THAN_LINK,
    caveats.IN_MEMORY,
    caveats.BLANK_BLOCKS,
    caveats.CACHING_DEVICE,
    caveats.CACHING_FILE_SYSTEM,
    caveats.NO_DRIVE,
)


class _Flaw(NamedTuple):
    certainty: Certainty
    headline: str
    evidence: str
    #: As it would follow "Measure again".
    cure: str


@cause(
    "benchmark-method",
    "the benchmark's method",
    seen="A stored or imported result that went through the page cache, asked for a depth that "
    "its engine ignores, used a file smaller than a cache, or ran another load than the box's",
    slows="Only the figure, which can be too high as well as too low",
    remedy="Advice: the options that measure the drive",
    tried=Tried.MADE_UP,
)
def benchmark_method(case: Case) -> Evidence:
    result = case.result
    if result.layout in (Layout.WHY, Layout.WATCH) or result.is_of_paging:
        return NotApplicable()
    points = [point for point in result.points if has_figures(point)]
    flaws: dict[str, _Flaw] = {}
    for point in sorted(points, key=lambda point: point.mb_s, reverse=True):
        for flaw in _flaws_of(case, point):
            flaws.setdefault(flaw.cure, flaw)
    found = [*flaws.values(), *_unlike_the_box(case)]
    if found:
        found.sort(key=lambda flaw: list(Certainty).index(flaw.certainty))
        return Found(
            found[0].certainty,
            headline=found[0].headline,
            evidence=" ".join(flaw.evidence for flaw in found),
            advice=f"Measure again {join_words(flaw.cure for flaw in found)}, or let "
            "`nvmetune why` do it.",
            estimate=1,
        )
    if result.layout is Layout.IMPORTED and any(method_of(each).direct is None for each in points):
        return Unchecked(
            "The file does not say whether the page cache was bypassed. fio's JSON output does."
        )
    return RuledOut()


def _flaws_of(case: Case, point: Point) -> Iterator[_Flaw]:
    method = method_of(point)
    if method.asked_iodepth and method.asked_iodepth > point.iodepth > 0:
        yield _Flaw(
            Certainty.MEASURED,
            "The benchmark asked for a queue, and its engine has none.",
            f"{point.label} asked for a depth of {method.asked_iodepth}, which {point.engine} "
            "ignores: each job had one request in flight.",
            "with --ioengine=io_uring",
        )
    # A flush after the writes takes them to the drive, as a database's does.
    if method.direct is False and not point.sync and point.traits.touches_drive:
        yield _buffered(case, point)
    elif case.result.layout is Layout.IMPORTED and _was_read_from_memory(point):
        yield _Flaw(
            Certainty.LIKELY,
            "The benchmark measured memory, and not the drive.",
            f"The reads of {point.label} took {format_latency(point.mean_us)}, which is faster "
            "than any drive.",
            "with --direct=1",
        )
    if method.file_bytes and method.file_bytes < _TINY_FILE_BYTES and not point.sync:
        yield _Flaw(
            Certainty.LIKELY,
            "The benchmark's file fits into a cache.",
            f"{point.label} used only {format_size(method.file_bytes, binary=True)}, which the "
            "drive's own memory can hold.",
            "with --size=1G or more",
        )
    ids = {kind.id for kind in _NOT_THE_DRIVES}
    if voiding := [caveat for caveat in point.voiding_caveats if caveat.id in ids]:
        yield _Flaw(
            Certainty.MEASURED,
            "The benchmark's figures are not the drive's.",
            f"{point.label}: {voiding[0].text}",
            "on the drive itself",
        )


def _was_read_from_memory(point: Point) -> bool:
    only_read = point.read and not point.write and not point.is_void
    return bool(only_read) and 0 < point.mean_us < _FROM_MEMORY_US


def _buffered(case: Case, point: Point) -> _Flaw:
    method = method_of(point)
    evidence = f"{point.label} was buffered: it went through the page cache."
    memory_bytes = case.look.memory_bytes if case.look else None
    if method.file_bytes and method.file_bytes <= (memory_bytes or _USUAL_MEMORY_BYTES):
        size = format_size(method.file_bytes, binary=True)
        evidence += f" Its file of {size} is small enough for that cache to hold it whole."
    if point.engine == "libaio" and point.iodepth > 1:
        evidence += f" Buffered, libaio also ignores its depth of {point.iodepth}."
    headline = "The benchmark measured the page cache along with the drive."
    return _Flaw(Certainty.MEASURED, headline, evidence, "with --direct=1")


def _unlike_the_box(case: Case) -> Iterator[_Flaw]:
    judged = judged_points(case)
    if not case.result.rated or not judged or judged[0].rating:
        return
    point = judged[0].point
    if not point.workload or not point.block_size:
        return
    yield _Flaw(
        Certainty.LIKELY,
        "The benchmark ran another load than the one on the box.",
        f"{point.label} is {point.workload} in blocks of "
        f"{format_size(point.block_size, binary=True)}, and none of the given ratings is for that. "
        "A box's MB/s are of large sequential blocks, and its IOPS of random 4 KiB ones.",
        "with the box's own load",
    )
