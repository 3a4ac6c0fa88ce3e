"""What a stage writes: the most that it could, and how much it has so far."""

import math
from collections.abc import Sequence

from nvmetune.machine.target import Target
from nvmetune.measure import wear
from nvmetune.measure.backends.job_file.files import PAGE_BYTES
from nvmetune.measure.backends.job_file.load import JobFileLoad
from nvmetune.measure.backends.job_file.section import UsersSection
from nvmetune.measure.samples import Sample
from nvmetune_core.fio.stream import Stream

_LONGEST_NAP_MS = 100


def _in_pages(size_bytes: int) -> int:
    return math.ceil(size_bytes / PAGE_BYTES) * PAGE_BYTES


def _wears(section: UsersSection) -> bool:
    only_looks = section.is_on("create_only") or section.is_on("verify_only")
    return section.writes and section.touches_drive and not only_looks


def _as_stream(section: UsersSection) -> Stream:
    """At full tilt for all of its time, as the write budget knows a load."""
    return Stream(
        workload="write",
        engine="psync",
        block_bytes=_in_pages(max(section.block_sizes)),
        jobs=1,
        iodepth=1,
        runtime_ms=math.ceil(section.time_ms("runtime")),
        ramp_ms=math.ceil(section.time_ms("ramp_time")),
    )


def _most_bytes(section: UsersSection, target: Target) -> float:
    sizes = section.block_sizes
    bounds = []
    if section.time_ms("runtime"):
        bounds.append(wear.link_bytes(target, _as_stream(section)))
        if held := max(section.limit_iops("write", size) * _in_pages(size) for size in sizes):
            seconds = (section.time_ms("runtime") + section.time_ms("ramp_time")) / 1000
            bounds.append(held * section.clones * seconds)
    if not section.is_on("time_based"):
        passes = 2 if section.time_ms("ramp_time") else 1  # fio counts anew after its warm-up.
        growth = max(_in_pages(size) / size for size in sizes)
        bounds.append(section.bytes_to_move * section.clones * growth * passes)
    return min(bounds)


def _may_go_unwatched(load: JobFileLoad) -> bool:
    """fio reports nothing while any of its jobs sleeps, so no run could be ended in time."""
    for section in load.sections.values():
        limits = [section.limit_iops(way, section.largest_block_bytes) for way in section.shares]
        if any(0 < limit < 1000 / _LONGEST_NAP_MS for limit in limits):
            return True
        if section.time_ms("thinktime") > _LONGEST_NAP_MS:
            return True
        if any(map(section.is_on, ("flow_sleep", "thinkcycles", "lockfile"))):
            return True
    return False


def writings_of(load: JobFileLoad, target: Target, runs: int) -> list[wear.Writing]:
    found = []
    for section in filter(_wears, load.sections.values()):
        most_bytes = _most_bytes(section, target)
        usual_bytes = most_bytes
        if section.time_ms("runtime") and not _may_go_unwatched(load):
            usual_bytes = min(most_bytes, wear.usual_bytes(target, _as_stream(section)))
        found.append(wear.Writing(target, most_bytes * runs, usual_bytes * runs))
    return found


def cap_bytes(load: JobFileLoad, target: Target, budget: wear.WriteBudget) -> float:
    """One run's share of the budget. It is infinite where the run cannot go beyond that."""
    writers = filter(_wears, load.sections.values())
    caps = []
    most = []
    for section, writing in zip(writers, writings_of(load, target, runs=1), strict=True):
        cap = None
        if writing.usual_bytes < writing.most_bytes:
            cap = budget.cap_bytes(target, _as_stream(section))
        caps.append(min(cap or math.inf, writing.most_bytes))
        most.append(writing.most_bytes)
    return sum(caps) if caps != most else math.inf


class WriteCounter:
    """Of one run, with its warm-up, which fio forgets."""

    def __init__(self, entries: Sequence[JobFileLoad]) -> None:
        self._request_bytes = list(map(_written_by_each_request, entries))
        self._warm_up_bytes = [0.0] * len(entries)
        self.written_bytes = 0.0
        #: The most that was added from one report to the next.
        self.step_bytes = 0.0

    def see(self, parts: Sequence[Sample]) -> None:
        measured_bytes = 0.0
        for place, part in enumerate(parts):
            uncounted_bytes = (part.ios - part.requests) * self._request_bytes[place]
            self._warm_up_bytes[place] = max(self._warm_up_bytes[place], uncounted_bytes)
            if self._request_bytes[place] and (writes := part.tallies.get("write")):
                measured_bytes += max(writes.moved_bytes, writes.ios * PAGE_BYTES)
        total_bytes = measured_bytes + sum(self._warm_up_bytes)
        self.step_bytes = max(self.step_bytes, total_bytes - self.written_bytes)
        self.written_bytes = max(self.written_bytes, total_bytes)


def _written_by_each_request(entry: JobFileLoad) -> float:
    """On average over reads and writes, in the job of the entry that writes the most."""
    return max(
        (
            _in_pages(math.ceil(section.mean_block_bytes)) * section.shares.get("write", 0)
            for section in filter(_wears, entry.sections.values())
        ),
        default=0,
    )
