"""The jobs of one stage as a load: its description, its length, and the text that fio gets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file.section import Sections, UsersSection
from nvmetune.units import format_size
from nvmetune_core.fio.stream import MOST_JOBS
from nvmetune_core.machine.cpus import parse_cpu_list

MIXED = "mixed requests"
ASSUMED_BYTES_S = 200e6
_ALWAYS = (
    "thread=1",
    "lat_percentiles=1",
    "clat_percentiles=0",
    "disk_util=0",
    "verify_state_save=0",
)
_MOST_BUFFER_BYTES = 4 << 30
_MOST_NAMES = 3


@dataclass(frozen=True)
class JobFileLoad:
    sections: Sections
    workload: str
    engine: str
    #: The mean, where there are several.
    block_bytes: int
    jobs: int
    iodepth: int
    runtime_ms: int
    ramp_ms: int
    cpus: tuple[int, ...] = ()
    rate_iops: int = 0

    @classmethod
    def of(cls, sections: Sections) -> "JobFileLoad":
        every = list(sections.values())
        jobs = sum(section.clones for section in every)
        workloads = {section.workload for section in every}
        offered = [section.offered_iops for section in every]
        cpus = [parse_cpu_list(section.options.get("cpus_allowed")) for section in every]
        ramp_ms = round(min(section.time_ms("ramp_time") for section in every))
        return cls(
            sections=sections,
            workload=workloads.pop() if len(workloads) == 1 else MIXED,
            engine=every[0].engine,
            block_bytes=round(sum(each.mean_block_bytes * each.clones for each in every) / jobs),
            jobs=jobs,
            iodepth=round(sum(each.iodepth * each.clones for each in every) / jobs),
            runtime_ms=max(1, round(_end_ms(sections)) - ramp_ms),
            ramp_ms=ramp_ms,
            cpus=tuple(sorted({cpu for own in cpus for cpu in own})) if all(cpus) else (),
            rate_iops=round(sum(offered)) if all(offered) else 0,
        )

    def lasting(self, runtime_ms: int, ramp_ms: int) -> "JobFileLoad":
        timing = {"runtime": f"{runtime_ms}ms", "ramp_time": f"{ramp_ms}ms", "time_based": "1"}
        return self.of({name: each.changed(**timing) for name, each in self.sections.items()})

    def check(self) -> None:
        if self.jobs > MOST_JOBS:
            raise BadInput(f"The job file runs {self.jobs} jobs at once. The most is {MOST_JOBS}.")
        buffer_bytes = sum(
            each.clones * each.asked_iodepth * each.largest_block_bytes
            for each in self.sections.values()
        )
        if buffer_bytes > _MOST_BUFFER_BYTES:
            raise BadInput(
                f"The buffers of {title_of(self.sections)} would take "
                f"{format_size(buffer_bytes, binary=True)} of memory, and the most is "
                f"{format_size(_MOST_BUFFER_BYTES, binary=True)}. Lower numjobs, iodepth or bs."
            )

    @property
    def goes_by_the_clock(self) -> bool:
        """Whether all of its jobs run at once, for a time that is known."""
        return all(
            each.is_on("time_based") and not each.is_on("startdelay") and not each.is_on("wait_for")
            for each in self.sections.values()
        )

    @property
    def has_one_block_size(self) -> bool:
        return len({size for each in self.sections.values() for size in each.block_sizes}) == 1

    @property
    def has_one_load(self) -> bool:
        loads = {(each.workload, each.engine, each.iodepth) for each in self.sections.values()}
        return len(loads) == 1


class Entry(NamedTuple):
    """One of fio's report: a group of jobs, a job, or a clone of one."""

    load: JobFileLoad
    #: From 1, and 0 where it is no single clone.
    clone: int = 0


def entries_of(stage: Sections) -> Iterator[Entry]:
    """In the order of fio's report."""
    runs: list[dict[str, UsersSection]] = []
    for name, section in stage.items():
        if not runs or not section.is_on("group_reporting") or section.is_on("new_group"):
            runs.append({})
        runs[-1][name] = section
    for sections in runs:
        load = JobFileLoad.of(_started_at_once(sections))
        name, first = next(iter(load.sections.items()))
        if first.is_on("group_reporting") or first.clones == 1:
            yield Entry(load)
        else:
            one = JobFileLoad.of({name: first.changed(numjobs="1")})
            yield from (Entry(one, clone) for clone in range(1, first.clones + 1))


def _started_at_once(sections: Sections) -> Sections:
    """A job's figures begin when it does."""
    return {name: each.changed(startdelay=None, wait_for=None) for name, each in sections.items()}


def _end_ms(sections: Sections) -> float:
    ends: dict[str, float] = {}
    for name, section in sections.items():
        awaited_ms = ends.get(section.options.get("wait_for", ""), 0)
        start_ms = max(section.time_ms("startdelay"), awaited_ms)
        ends[name] = start_ms + section.time_ms("ramp_time") + _expected_ms(section)
    ends_together = any(section.is_on("exitall") for section in sections.values())
    return min(ends.values()) if ends_together else max(ends.values())


def _expected_ms(section: UsersSection) -> float:
    runtime_ms = section.time_ms("runtime")
    if section.is_on("create_only"):
        return 0
    if section.is_on("time_based"):
        return runtime_ms
    requests = section.bytes_to_move / section.mean_block_bytes
    by_size_ms = section.bytes_to_move * section.clones / ASSUMED_BYTES_S * 1000
    by_size_ms += requests / (section.size("thinktime_blocks") or 1) * section.time_ms("thinktime")
    if section.offered_iops:
        by_size_ms = max(by_size_ms, requests * section.clones / section.offered_iops * 1000)
    return min(by_size_ms, runtime_ms or by_size_ms)


def text_of(*stages: Sections) -> str:
    lines = ["[global]", *_ALWAYS]
    for place, stage in enumerate(stages):
        for number, (name, section) in enumerate(stage.items()):
            own = section.changed(stonewall="1") if place and not number else section
            lines += ["", f"[{name}]", *(f"{key}={each}" for key, each in own.options.items())]
    return "\n".join([*lines, ""])


def title_of(sections: Sections) -> str:
    names = [section.name for section in sections.values()]
    if len(names) > _MOST_NAMES:
        return f"{names[0]} + {len(names) - 1} more"
    return " + ".join(names)
