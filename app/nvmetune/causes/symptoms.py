"""What the measured points show. A cause that is there is only `likely` with its symptom.

Each symptom is a sentence with its figures, or None.
"""

from nvmetune.causes.case import Case
from nvmetune.causes.judged import AT_THE_RATING, at_full_tilt
from nvmetune.machine.look.model import CapKind
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.ceilings import ceilings_of, measured_text
from nvmetune.results.model import Point
from nvmetune.units import format_latency
from nvmetune_core.fio.workloads import WORKLOADS

_SMALL_BYTES = 4096
_DEEP = 32
_FAR_SHORT = 0.7
#: Into a drive's cache a small write is quicker than a read, so this is far from usual.
_SLOW_WRITE_FACTOR = 3
_RATE_CAPS = (CapKind.READ_BYTES, CapKind.WRITE_BYTES, CapKind.READS, CapKind.WRITES)


def certainty_with(symptom: str | None) -> Certainty:
    return Certainty.LIKELY if symptom else Certainty.POSSIBLE


def with_symptom(evidence: str, symptom: str | None) -> str:
    return f"{evidence} {symptom}" if symptom else evidence


def plain_points(case: Case) -> list[Point]:
    """Those at full tilt that had no flush and no page cache."""
    return [point for point in at_full_tilt(case) if not point.offered_iops and _is_plain(point)]


def _is_plain(point: Point) -> bool:
    workload = WORKLOADS.get(point.workload)
    return bool(workload and not workload.flushes and not workload.buffered)


def _unhindered(case: Case, workload: str) -> list[Point]:
    """What a cap or the link holds back is no symptom of anything else."""
    caps = (case.look.caps if case.look else None) or []
    if any(cap.binds_us and cap.kind in _RATE_CAPS for cap in caps):
        return []
    return [point for point in plain_points(case) if point.workload == workload]


def best(case: Case, workload: str) -> Point | None:
    return max(_unhindered(case, workload), key=lambda point: point.mb_s, default=None)


def small_and_single(case: Case, workload: str) -> Point | None:
    """Its mean latency is that of one small request."""
    small = (p for p in _unhindered(case, workload) if p.block_size == _SMALL_BYTES)
    return next((point for point in small if point.depth == 1 and point.mean_us), None)


def share_of_rating(case: Case, workload: str) -> float | None:
    point = best(case, workload)
    if not point or point.fills_its_link or point.has(caveats.DRIVE_SHARED):
        return None
    is_too_shallow = point.block_size == _SMALL_BYTES and point.depth < _DEEP
    rated = ceilings_of(point, case.result.rated).rated
    return point.iops / rated if rated and not is_too_shallow else None


def _falls_short(case: Case, workload: str, words: str, beside: str = "") -> str | None:
    """With `beside`, only where that workload does much better, so that the two share no cause."""
    share = share_of_rating(case, workload)
    usual = share_of_rating(case, beside) if beside else 1
    if share is None or usual is None or share >= _FAR_SHORT * min(usual, 1):
        return None
    point = best(case, workload)
    assert point
    return f"{words} reached {measured_text(point)}, which is {share:.0%} of their rating."


def large_reads_fall_short(case: Case) -> str | None:
    return _falls_short(case, "read", "Large reads")


def writes_fall_short(case: Case) -> str | None:
    return _falls_short(case, "write", "Large writes", beside="read") or small_writes_fall_short(
        case
    )


def small_writes_fall_short(case: Case) -> str | None:
    return _falls_short(case, "randwrite", "Small writes", beside="randread")


def small_reads_fall_short(case: Case) -> str | None:
    return _falls_short(case, "randread", "Small reads", beside="read")


def each_write_waits(case: Case) -> str | None:
    write = small_and_single(case, "randwrite")
    read = small_and_single(case, "randread")
    if not write or not read or write.mean_us < _SLOW_WRITE_FACTOR * read.mean_us:
        return None
    return (
        f"One small write took {format_latency(write.mean_us)}, and one read "
        f"{format_latency(read.mean_us)}."
    )


def cpu_is_the_limit(case: Case) -> str | None:
    """One job always fills its core on a fast drive, so only the best of the small reads counts."""
    point = best(case, "randread")
    if not point or point.depth < _DEEP or not point.has(caveats.CPU_BOUND):
        return None
    if point.fills_its_link or (share_of_rating(case, "randread") or 0) >= AT_THE_RATING:
        return None
    return f"Small reads stopped at {measured_text(point)}, with their cores full."
