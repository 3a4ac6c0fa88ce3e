"""The grid that everyone quotes. It is safe on the drive that one works from."""

import math
import statistics
from typing import NamedTuple

from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import Length, Study
from nvmetune.measure.wear import SHARED_OUT_BYTES
from nvmetune.results import caveats
from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import Point, Result
from nvmetune.units import MIB, format_number
from nvmetune_core.fio.engines import Reach


class _Row(NamedTuple):
    name: str
    #: By direction.
    workloads: dict[str, str]
    block_bytes: int
    depth: int
    jobs: int = 1


_SEQUENTIAL = {"read": "read", "write": "write"}
_RANDOM = {"read": "randread", "write": "randwrite"}
_GRID = (
    _Row("SEQ1M Q8T1", _SEQUENTIAL, MIB, 8),
    _Row("SEQ1M Q1T1", _SEQUENTIAL, MIB, 1),
    _Row("RND4K Q32T1", _RANDOM, 4096, 32),
    _Row("RND4K Q1T1", _RANDOM, 4096, 1),
)
#: What boxes are rated by. It follows the others, whose order everyone knows.
_RATED_ROW = _Row("RND4K Q32T16", _RANDOM, 4096, 512, jobs=16)
_ROUNDS = 2
#: After the rounds, these go to the cells whose rate is least certain.
_SPARE_RUNS = 4
#: A rate has settled once its standard error is under this share of it: two runs within 3%.
_SETTLED_WITHIN = 0.015
#: For all of the grid's writes together: under what needs a yes, however fast the drive.
_MOST_WRITES_BYTES = 40 * 10**9
#: Beside a large scratch file they get what is left of the budget, and at least this.
_FEWEST_WRITES_BYTES = 8 * 10**9


def _schedule(context: StudyContext) -> Schedule:
    schedule = Schedule(context)
    for target in context.targets:
        directions = ["read", "write"]
        if target.is_device and not context[options.MAY_ERASE]:
            directions = ["read"]
            schedule.notes.append(_why_only_read(target))
        schedule.jobs += [_cell(context, target, row, way) for way in directions for row in _GRID]
        schedule.jobs += [_cell(context, target, _RATED_ROW, way) for way in directions]
    if not (context[options.SECONDS] or context[options.REPEATS] or context[options.FULL]):
        schedule.conduct = _until_each_has_settled
    return schedule


def _until_each_has_settled(session: Session) -> None:
    """Writes get no spare runs: more of them would fill the drive's cache, and not settle."""
    session.run_in_rounds(session.schedule.jobs)
    reads = [job for job in session.schedule.jobs if not job.stream.writes]
    for _ in range(_SPARE_RUNS * len(session.context.targets)):
        unsettled = [job for job in reads if _uncertainty(session.point(job)) > _SETTLED_WITHIN]
        if not unsettled:
            return
        job = max(unsettled, key=lambda job: _uncertainty(session.point(job)))
        session.clock.add_runs(job.seconds)
        session.measure(job, leaves_out_void=True)


def _uncertainty(point: Point) -> float:
    """The standard error of its rate, as a share of that rate."""
    if point.is_void:
        return 0
    rates = [run["read"].iops for run in point.each_run]
    if len(rates) == 1:  # Another was void, and was left out.
        return math.inf
    return statistics.stdev(rates) / math.sqrt(len(rates)) / statistics.fmean(rates)


def _why_only_read(drive: Target) -> str:
    if drive.routes[0].namespace.read_only:
        return f"{drive.name} is only read, since it takes no writes."
    return f"{drive.name} is only read. For writes too, measure a folder on it."


def _cell(context: StudyContext, target: Target, row: _Row, direction: str) -> Job:
    workload = row.workloads[direction]
    stream = context.stream(target, row.depth, workload, block_bytes=row.block_bytes, jobs=row.jobs)
    if stream.writes and stream.traits.reach is Reach.KERNEL and not context[options.FULL]:
        stream = stream._replace(most_bytes=_bytes_for_a_write_run(context), ramp_ms=0)
    return context.job_on(target, {Facet.LOAD: row.name, Facet.DIRECTION: direction}, stream)


def _bytes_for_a_write_run(context: StudyContext) -> int:
    fill_bytes = sum(target.span_bytes for target in context.targets if not target.is_device)
    left_bytes = max(SHARED_OUT_BYTES - fill_bytes, _FEWEST_WRITES_BYTES)
    runs = (len(_GRID) + 1) * len(context.targets) * context.repeats
    return max(min(_MOST_WRITES_BYTES, left_bytes) // runs // MIB, 1) * MIB


def _summarise(result: Result, _: Schedule) -> None:
    def best(workload: str) -> Point | None:
        sound = (p for p in result.points if p.workload == workload and not p.is_void)
        return max(sound, key=lambda point: point.mb_s, default=None)

    reads = best("read")
    writes = best("write")
    small_reads = best("randread")
    result.conclusion = None
    if not reads or not small_reads or len(result.targets) > 1:
        return
    large = f"It reads large files at {format_number(reads.mb_s)} MB/s"
    if writes:
        how = ", in a burst," if writes.has(caveats.BURST) else ""
        large += f" and writes them{how} at {format_number(writes.mb_s)}"
    result.conclusion = (
        f"{large}. Small scattered reads reach {format_number(small_reads.iops)} a second "
        f"({format_number(small_reads.mb_s)} MB/s)."
    )


QUICK = Study(
    name="quick",
    title="Quick test",
    summary="The figures that everyone quotes: large files and small scattered blocks, read and "
    "written.",
    length=Length(0.5, 60, quick_repeats=_ROUNDS),
    backends=(KernelBackend,),
    options=(options.ENGINE, options.REPEATS, options.MAY_ERASE),
    schedule=_schedule,
    summarise=_summarise,
    layout=Layout.GRID,
    several_targets=True,
    resumable=True,
)
