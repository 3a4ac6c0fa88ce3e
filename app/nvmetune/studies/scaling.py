"""The queue-depth sweep, and what it shares with the other studies that raise a number."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target, join
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.cores import load_cpus
from nvmetune.measure.job import Job
from nvmetune.measure.option import switch
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.results.curves import KNEE_SHARE, is_still_rising
from nvmetune.results.keys import Axis, Facet
from nvmetune.results.model import Point, Result
from nvmetune.studies import bdev_report
from nvmetune_core.fio.engines import ENGINES

GUIDE_DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128)
_DEEPER_DEPTHS = (256, 512, 1024)
_MOST_DEEPER_BYTES = 256 << 20
_MOST_STEPS = 13

ONE_CORE = switch("one_core", "--one-core", "one job, at depths 1 to 512", caption="One core")

_MakesSchedule = Callable[[StudyContext], Schedule]


def up_to(most: int) -> list[int]:
    """From 1 to `most`, in few enough steps to measure them all."""
    stride = math.ceil(most / (_MOST_STEPS - 1))
    return sorted({1, *range(stride, most, stride), most})


def for_each_engine(schedule_of: _MakesSchedule) -> _MakesSchedule:
    """With `--with-spdk`, the study has a curve each for libaio, io_uring and SPDK."""

    def schedule(context: StudyContext) -> Schedule:
        if not context[options.WITH_SPDK]:
            return schedule_of(context)
        chosen = context[options.ENGINE]
        if chosen and not ENGINES[chosen].spdk:
            raise BadInput("With SPDK as one more line, the engine must be one of SPDK's.")
        whole = Schedule(context)
        io_uring = bdev_report.io_uring_engine(context, join(context.targets))
        for engine in ("libaio", io_uring, chosen or context.spdk_engine("spdk-fio-bdev")):
            request = context.request.with_value(options.ENGINE, engine)
            part = schedule_of(replace(context, request=request, engine=engine))
            whole.notes = part.notes
            whole.is_wanted = part.is_wanted
            whole.jobs += [_on_its_own_curve(job, engine) for job in part.jobs]
            whole.reserve += [_on_its_own_curve(job, engine) for job in part.reserve]
        return whole

    return schedule


def _on_its_own_curve(job: Job, engine: str) -> Job:
    series = f"{job.series} {engine}".strip()
    return replace(job, key=job.key_with(Facet.ENGINE, engine), series=series)


def _sweep(context: StudyContext) -> Schedule:
    jobs = 1 if context[ONE_CORE] else None
    depths = context[options.DEPTHS] or (bdev_report.DEPTHS if jobs else GUIDE_DEPTHS)
    schedule = Schedule(context, is_wanted=_continues_a_rise)
    for target in context.targets:
        schedule.jobs += [_at_depth(context, target, depth, jobs) for depth in depths]
        if depths is GUIDE_DEPTHS and not context[options.RATE]:
            schedule.reserve += _deeper(context, target)
    if schedule.reserve:
        deepest = max(job.stream.depth for job in schedule.reserve)
        schedule.notes.append(f"While the rate still rises, it goes deeper, up to QD {deepest}.")
    return schedule


def _at_depth(context: StudyContext, target: Target, depth: int, jobs: int | None) -> Job:
    stream = context.stream(target, depth, jobs=jobs)
    return context.job_on(target, {Facet.DEPTH: f"QD {depth}"}, stream, x=depth)


def _deeper(context: StudyContext, target: Target) -> Iterator[Job]:
    """With as many jobs as boxes are rated with, where there are cores for them."""
    cores = len(load_cpus(context.machine, target)) // ENGINES[context.engine].cores_per_job
    jobs = max(number for number in (1, 2, 4, 8, 16) if number <= max(1, cores))
    for depth in _DEEPER_DEPTHS:
        job = _at_depth(context, target, depth, jobs)
        if job.stream.depth == depth and depth * job.stream.block_bytes <= _MOST_DEEPER_BYTES:
            yield job


def _curve(result: Result, series: str) -> list[Point]:
    points = (p for p in result.points if p.series == series and not p.is_void)
    return sorted(points, key=lambda point: point.x or 0)


def _knee(curve: Sequence[Point]) -> Point | None:
    """The least depth with nearly the peak. A curve that is still rising has none."""
    peak = max((point.iops for point in curve), default=0)
    return next((point for point in curve[:-1] if point.iops >= KNEE_SHARE * peak), None)


def _continues_a_rise(job: Job, result: Result) -> bool:
    """A job that a resumed study has begun goes on too."""
    curve = _curve(result, job.series)
    if any(point.label == job.label for point in curve):
        return True
    return is_still_rising(curve) and curve[-1].x == job.stream.depth / 2


def _mark_knees(result: Result, _: Schedule) -> None:
    for point in result.points:
        point.knee = False
    for series in {point.series for point in result.points if point.axis is Axis.NONE}:
        curve = _curve(result, series)
        knee = _knee(curve)
        if knee and not knee.offered_iops:  # At an offered rate, the curve is flat by order.
            knee.knee = True


SWEEP = Study(
    name="sweep",
    title="Queue-depth sweep",
    summary="Raises the number of requests in flight, to show both the drive's quickest answer and "
    "its highest rate.",
    length=Length(2, 300, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(*options.ANY_LOAD, ONE_CORE, options.WITH_SPDK, options.WARM_UP),
    schedule=for_each_engine(_sweep),
    summarise=_mark_knees,
    axis=Axis.DEPTH,
    several_targets=True,
    resumable=True,
)
