"""A minute's test that says why a drive is slow: a look, the grid, and a few short probes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nvmetune.causes.answering import answer
from nvmetune.causes.case import Case
from nvmetune.causes.earlier import baselines_for
from nvmetune.causes.judged import judged_points
from nvmetune.machine.target import Target
from nvmetune.measure.backends import bounded
from nvmetune.measure.backends.bounded import BoundedBackend, OverBudget
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import Length, Study
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Result, Skipped
from nvmetune.studies.everyday import stall_probe, wake_probe
from nvmetune.studies.fsync import flush_probe
from nvmetune.studies.offering import for_everyday_use
from nvmetune.studies.quick import QUICK
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.fio.workloads import Order

_ROUNDS = 2
_MINUTE_S = 60
#: Of the writes that are allowed, this is left for runs that have to be made again.
_SPARE_BYTES = 10**9
#: What starting and ending one run takes.
_STARTING_S = 0.5
_SETTLING_S = 1.0
_COPYING_S = 3
_LARGEST_COPY_BYTES = 2 * GIB
#: A run with more than this in flight would hold up the next, and could not be ended.
_LONGEST_DRAIN_S = 2.0
_OUT_OF_TIME = "The minute was over."
_TOO_DEEP = "The drive is too slow to finish so many requests in a step's time."


def _schedule(context: StudyContext) -> Schedule:
    (target,) = context.targets
    quick = QUICK.schedule(context)
    grid = [replace(job, load=job.stream._replace(ramp_ms=0)) for job in quick.jobs]
    other_depths = list(_at_another_depth(context, grid))
    probes = wake_probe(context, target)
    if target.is_folder:
        stalls = stall_probe(context, target, copy_bytes=_LARGEST_COPY_BYTES)
        probes = [*flush_probe(context, target), *stalls, *probes]
    run_bytes = _bytes_for_a_write_run(target, [*grid * _ROUNDS, *other_depths], probes)
    return Schedule(
        context,
        jobs=[*(_limited(job, run_bytes) for job in grid), *probes],
        reserve=[_limited(job, run_bytes) for job in other_depths],
        notes=quick.notes,
        longest_s=_MINUTE_S,
        description=_description(target),
        may_be_empty=True,
        conduct=_conduct,
    )


def _description(target: Target) -> str:
    if not target.is_folder:
        return f"At most a minute. It only reads {target.name}."
    return (
        f"At most a minute. It writes at most {format_size(bounded.MOST_WRITES_BYTES)} in "
        f"{target.name}, to files that are gone afterwards."
    )


def _at_another_depth(context: StudyContext, grid: Sequence[Job]) -> Iterator[Job]:
    """For a load that is short of its rating: whether its curve is flat or still rises."""
    (target,) = context.targets
    deepest = {job.load.workload: job for job in sorted(grid, key=lambda job: job.stream.depth)}
    for workload, job in deepest.items():
        name, depth, jobs = "SEQ1M Q16T2", 32, 2
        if job.stream.order is Order.RANDOM:
            name, depth, jobs = "RND4K Q32T8", 256, 8
        stream = context.stream(
            target, depth, workload, block_bytes=job.load.block_bytes, jobs=jobs
        )
        yield context.job(job.key_with(Facet.LOAD, name), target, stream._replace(ramp_ms=0))


def _bytes_for_a_write_run(target: Target, runs: Sequence[Job], probes: Sequence[Job]) -> int:
    taken_bytes = target.span_bytes + _SPARE_BYTES
    taken_bytes += sum(bounded.most_written_bytes(job.load) for job in probes)
    writing = sum(job.stream.writes for job in runs)
    return max((bounded.MOST_WRITES_BYTES - taken_bytes) // max(writing, 1) // MIB, 1) * MIB


def _limited(job: Job, run_bytes: int) -> Job:
    if not job.stream.writes:
        return job
    return replace(job, load=job.stream._replace(most_bytes=run_bytes))


def _conduct(session: Session) -> None:
    """What says most comes first, so that a slow drive loses only the second round."""
    jobs = session.schedule.jobs
    steps = _Steps(session)
    grid = sorted((job for job in jobs if _is_of_the_grid(job)), key=lambda job: job.stream.depth)
    pauses = [job for job in jobs if job.axis is Axis.PAUSE]
    flushes = [job for job in jobs if not _is_of_the_grid(job) and job.axis is Axis.NONE]
    shallow = [job for job in grid if job.stream.depth == 1]
    deep = grid[len(shallow) :]
    deep_and_large = [job for job in deep if job.stream.order is Order.SEQUENTIAL]
    for job in [*shallow, *flushes, *deep_and_large]:
        steps.take(job)
    for job in [*_stalls_that_fit(session), *deep[len(deep_and_large) :]]:
        steps.take(job)
    for_the_pauses_s = sum(_longest_s(job) for job in pauses) + _SETTLING_S
    short = {each.point.workload for each in judged_points(Case(session.result)) if each.is_short}
    for job in session.schedule.reserve:
        if job.load.workload in short:
            steps.take_if_there_is_time(job, for_the_pauses_s)
    for job in sorted(grid, key=lambda job: (-job.load.block_bytes, -job.stream.depth)):
        steps.take_if_there_is_time(job, for_the_pauses_s)
    for job in pauses:
        steps.take(job)


def _stalls_that_fit(session: Session) -> list[Job]:
    """What the kernel has begun to write back cannot be called off, so the copy suits the drive."""
    planned = {job.label for job in session.schedule.jobs if job.axis is Axis.WRITERS_BESIDE}
    if not planned:
        return []
    (folder,) = session.context.targets
    writes = [point for point in session.result.points if point.workload == "write"]
    bytes_s = max((point.mb_s * 1e6 for point in writes), default=0)
    copy_bytes = min(round(bytes_s * _COPYING_S), _LARGEST_COPY_BYTES)
    jobs = stall_probe(session.context, folder, copy_bytes=copy_bytes)
    return [job for job in jobs if job.label in planned]


def _longest_s(job: Job) -> float:
    """fio sits out a pause that it has begun."""
    return job.seconds + job.stream.pause_us / 1e6 + _STARTING_S


def _is_of_the_grid(job: Job) -> bool:
    return Facet.DIRECTION in job.key


class _Steps:
    def __init__(self, session: Session) -> None:
        self._session = session
        backend = session.backend(BoundedBackend)
        assert isinstance(backend, BoundedBackend)
        self._backend = backend
        self._given_up: set[str] = set()
        session.clock.budget_s = max(backend.seconds_left, 1)

    def take(self, job: Job) -> None:
        """One that cannot be taken is listed as left out."""
        if reason := self._try(job, spared_s=0):
            self._given_up.add(job.label)
            self._session.result.skipped.append(Skipped(job.label, reason, dict(job.key)))

    def take_if_there_is_time(self, job: Job, spared_s: float) -> None:
        if job.label not in self._given_up:
            self._try(job, spared_s)

    def _try(self, job: Job, spared_s: float) -> str | None:
        if self._backend.seconds_left - spared_s < _longest_s(job):
            return _OUT_OF_TIME
        if self._drain_s(job) > _LONGEST_DRAIN_S:
            return _TOO_DEEP
        try:
            self._session.measure(job, leaves_out_void=True)
        except OverBudget as error:
            return str(error) if self._backend.seconds_left > 0 else _OUT_OF_TIME
        return None

    def _drain_s(self, job: Job) -> float:
        """How long what it has in flight would take, at the best rate so far."""
        load = job.stream
        if load.depth == 1:
            return 0
        alike = [each for each in self._session.result.points if each.workload == load.workload]
        best_iops = max((point.iops for point in alike), default=0)
        return load.depth / best_iops if best_iops else float("inf")


def _summarise(result: Result, _: Schedule) -> None:
    result.baselines = baselines_for(result)
    result.answer = answer(result)


WHY = Study(
    name="why",
    title="One-minute diagnosis",
    summary="Looks at everything between the folder and the drive, tests it for a minute, and "
    "names what slows it.",
    length=Length(1, 1, quick_repeats=_ROUNDS),
    backends=(BoundedBackend,),
    options=(),
    schedule=_schedule,
    writes_further_files=True,
    complete_request=for_everyday_use,
    summarise=_summarise,
    layout=Layout.WHY,
    kernel_only=True,
    saves_each_run=False,
)
