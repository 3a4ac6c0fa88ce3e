"""Studies that raise one number step by step: the depth, the drives or the cores."""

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
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Point, Result
from nvmetune.units import count
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import DEEPEST_QUEUE
from nvmetune_core.fio.workloads import WORKLOADS

GUIDE_DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128)
BDEV_REPORT = Length(2, 240, full_warm_up_s=60, full_repeats=3, quick_repeats=SEVERAL)
_ONE_CORE_DEPTHS = (*GUIDE_DEPTHS, 256, 512)
_DEEPER_DEPTHS = (256, 512, 1024)
_MOST_DEEPER_BYTES = 256 << 20
_MOST_STEPS = 13

ONE_CORE = switch("one_core", "--one-core", "one job, at depths 1 to 512", caption="One core")

_MakesSchedule = Callable[[StudyContext], Schedule]


def up_to(most: int) -> list[int]:
    """From 1 to `most`, in few enough steps to measure them all."""
    stride = math.ceil(most / (_MOST_STEPS - 1))
    return sorted({1, *range(stride, most, stride), most})


def _for_each_engine(schedule_of: _MakesSchedule) -> _MakesSchedule:
    """With `--with-spdk`, the study has a curve each for libaio, io_uring and SPDK."""

    def schedule(context: StudyContext) -> Schedule:
        if not context[options.WITH_SPDK]:
            return schedule_of(context)
        chosen = context[options.ENGINE]
        if chosen and not ENGINES[chosen].spdk:
            raise BadInput("With SPDK as one more line, the engine must be one of SPDK's.")
        whole = Schedule(context)
        for engine in ("libaio", "io_uring", chosen or context.spdk_engine("spdk-fio-bdev")):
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
    depths = context[options.DEPTHS] or (_ONE_CORE_DEPTHS if jobs else GUIDE_DEPTHS)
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


def _depth_per_drive(context: StudyContext) -> int:
    """The report's: enough to keep a drive full."""
    if depths := context[options.DEPTHS]:
        return depths[0]
    return 128 if WORKLOADS[context[options.WORKLOAD] or "randread"].reads else 32


def _one_job_depth(context: StudyContext, depth: int, drives: int) -> int:
    """For the kernel a power of two, which every fio keeps to. For SPDK the same on each drive."""
    if ENGINES[context.engine].spdk:
        return min(math.ceil(depth / drives), DEEPEST_QUEUE // drives) * drives
    return min(DEEPEST_QUEUE, 1 << (max(1, depth) - 1).bit_length())


def _drives(context: StudyContext) -> Schedule:
    drives = len(context.targets)
    if drives < 2:
        raise BadInput("This study adds drives one by one. Give it two or more targets.")
    full_depth = _depth_per_drive(context)
    schedule = Schedule(context, notes=_about_shared_drives(context))
    for number in up_to(drives):
        some = join(context.targets[:number])
        stream = context.stream(some, _one_job_depth(context, full_depth * number, number), jobs=1)
        key = {Facet.COUNT: count(number, "drive"), Facet.JOBS: "one core"}
        schedule.jobs.append(context.job(key, some, stream, x=number))
    every = join(context.targets)
    jobs = min(drives, len(load_cpus(context.machine, every)))
    totals = [
        _one_job_depth(context, math.ceil(depth * drives / jobs), drives) * jobs
        for depth in GUIDE_DEPTHS
        if depth <= full_depth
    ]
    for total in dict.fromkeys(totals):
        stream = context.stream(every, total, jobs=jobs)
        key = {Facet.COUNT: "All drives", Facet.DEPTH: f"QD {total}"}
        job = context.job(key, every, stream, x=total / drives, axis=Axis.DEPTH_PER_DRIVE)
        schedule.jobs.append(job)
    return schedule


def _cores(context: StudyContext) -> Schedule:
    machine = context.machine
    every = join(context.targets)
    drives = len(context.targets)
    near = load_cpus(machine, every)
    others = (cpu for node in machine.nodes for cpu in load_cpus(machine, every, node.number))
    cpus = list(dict.fromkeys([*near, *others]))
    depth = _one_job_depth(context, _depth_per_drive(context) * drives, drives)
    schedule = Schedule(context)
    for number in up_to(len(cpus)):
        stream = context.stream(every, depth * number, jobs=number, cpus=cpus)
        key = {Facet.COUNT: count(number, "core")}
        schedule.jobs.append(context.job(key, every, stream, x=number))
    if len(cpus) > len(near):
        schedule.notes.append(
            f"Beyond {count(len(near), 'core')}, the added ones are on other nodes."
        )
    schedule.notes += _about_shared_drives(context)
    return schedule


def _about_shared_drives(context: StudyContext) -> list[str]:
    disks = [disk.name for target in context.targets for disk in target.disks]
    return ["Some of the targets lie on the same drive."] if len(set(disks)) < len(disks) else []


SWEEP = Study(
    name="sweep",
    title="Queue-depth sweep",
    summary="Raises the number of requests in flight, to show both the drive's quickest answer and "
    "its highest rate.",
    length=Length(2, 300, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(*options.ANY_LOAD, ONE_CORE, options.WITH_SPDK),
    schedule=_for_each_engine(_sweep),
    summarise=_mark_knees,
    axis=Axis.DEPTH,
    several_targets=True,
    resumable=True,
)
DRIVES = Study(
    name="drives",
    title="Scaling over drives",
    summary="Adds drives to one core until it is full, then loads them all to show IOPS against "
    "latency.",
    needs=("fio", "two or more drives"),
    length=BDEV_REPORT,
    backends=(KernelBackend,),
    options=(*options.ANY_LOAD, options.WITH_SPDK),
    schedule=_for_each_engine(_drives),
    axis=Axis.DRIVES,
    layout=Layout.CPU_COST,
    runs_for_each_depth=True,
    several_targets=True,
    resumable=True,
)
CORES = Study(
    name="cores",
    title="Scaling over cores",
    summary="Adds cores, each with a full queue, until the drives or their links are the limit.",
    length=BDEV_REPORT,
    backends=(KernelBackend,),
    options=(*options.ANY_LOAD, options.WITH_SPDK),
    schedule=_for_each_engine(_cores),
    axis=Axis.CORES,
    layout=Layout.CPU_COST,
    runs_for_each_depth=True,
    several_targets=True,
    resumable=True,
)
