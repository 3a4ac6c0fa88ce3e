"""SPDK against the kernel, and SPDK's tools against one another."""

from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target, join
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.core_options import CPUS
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import sound
from nvmetune.spdk import WHERE_TO_GET
from nvmetune.studies import bdev_report
from nvmetune.studies.many_drives import cpus_for
from nvmetune.units import format_latency, format_number
from nvmetune_core.errors import Refused
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.workloads import WORKLOADS

#: The guide's Tables 7 and 8.
_DEPTHS = {"randread": (1, 2, 3, 4, 5), "randwrite": (4, 6, 8, 12, 16)}
_TOOLS = {
    "perf": "spdk-perf",
    "bdevperf": "spdk-bdevperf",
    "fio, NVMe plugin": "spdk-fio-nvme",
    "fio, bdev plugin": "spdk-fio-bdev",
}
_NEEDS = ("SPDK", "the root helper", "a spare drive")


def _spdk_engine(context: StudyContext) -> str:
    chosen = context[options.ENGINE]
    if chosen and not ENGINES[chosen].spdk:
        raise BadInput("In this study, the engine must be one of SPDK's.")
    if not context.targets[0].is_drive:
        raise BadInput("SPDK takes a whole spare drive. Give one, such as /dev/nvme1n1.")
    engine = chosen or context.spdk_engine("spdk-fio-nvme", "spdk-perf")
    if problem := context.spdk.problem_with(engine):
        advice = problem if context.spdk.version else WHERE_TO_GET
        raise Refused(f"{engine} cannot be used. {advice}")
    return engine


def _best_kernel_engine(context: StudyContext, target: Target) -> str:
    if not context.why_no_polling(target):
        return context.polling_pair.polling
    return "io_uring" if context.machine.kernel.io_uring else "libaio"


def _depths(context: StudyContext) -> Schedule:
    target = context.targets[0]
    engines = {"kernel": _best_kernel_engine(context, target), "SPDK": _spdk_engine(context)}
    note = f"The kernel's line is {engines['kernel']}, and SPDK's is {engines['SPDK']}."
    schedule = Schedule(context, notes=[note])
    if chosen := context[options.WORKLOAD]:
        workloads = [chosen]
    elif context[options.MAY_ERASE]:
        workloads = list(_DEPTHS)
    else:
        workloads = ["randread"]
        schedule.notes.append("It only reads. Writes need their workload chosen, or --erase.")
    fio = context.host.fio_for(target)
    for workload in workloads:
        chart = WORKLOADS[workload].title.capitalize()
        for name, engine in engines.items():
            for depth in context[options.DEPTHS] or _DEPTHS.get(workload, _DEPTHS["randread"]):
                stream = context.stream(target, depth, workload, engine=engine, jobs=1)
                if fio.distortion(stream):
                    stream = stream._replace(engine="libaio")
                job = context.arm(name, target, stream)
                schedule.jobs.append(replace(job, x=depth, chart=chart))
    return schedule


def _load_of(point: Point) -> tuple[float | None, str, int]:
    return point.x, point.workload, point.block_size


def _against_the_kernel(result: Result, _: Schedule) -> None:
    def lightest(by_spdk: bool) -> Point | None:
        points = (p for p in sound(result.points) if ENGINES[p.engine].spdk == by_spdk and p.iops)
        return min(points, key=lambda point: point.x or 0, default=None)

    kernel = lightest(by_spdk=False)
    spdk = lightest(by_spdk=True)
    if kernel and spdk and _load_of(kernel) == _load_of(spdk):
        result.conclusion = (
            f"At QD {spdk.x:g}, SPDK answered in {format_latency(spdk.mean_us)} and the kernel in "
            f"{format_latency(kernel.mean_us)}. They ran one after the other, not interleaved."
        )


def _tools(context: StudyContext) -> Schedule:
    every = join(context.targets)
    cpus = cpus_for(context, every)
    schedule = Schedule(context)
    workloads = bdev_report.workloads(context)
    for workload in workloads:
        total = bdev_report.depth_per_drive(context, workload) * len(context.targets)
        for name, engine in _TOOLS.items():
            stream = context.stream(every, total, workload, engine=engine, jobs=1, cpus=cpus)
            job = context.job({Facet.ARM: name}, every, stream)
            job = bdev_report.named_by_its_load(context, job, len(workloads) > 1)
            schedule.jobs.append(replace(job, chart=""))
    return schedule


def _per_core(result: Result, _: Schedule) -> None:
    if ranked := sorted(sound(result.points), key=lambda point: -point.iops):
        rates = "; ".join(f"{point.label} {format_number(point.iops)}" for point in ranked)
        result.conclusion = f"IOPS on one core: {rates}."


DEPTHS = Study(
    name="spdk-depths",
    title="SPDK against the kernel",
    summary="The kernel's best mode and SPDK, each on one core, at the low depths where they "
    "differ.",
    needs=("fio", *_NEEDS),
    length=Length(2, 300, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(*options.ANY_LOAD, options.MAY_ERASE),
    schedule=_depths,
    summarise=_against_the_kernel,
    axis=Axis.DEPTH,
    resumable=True,
)
TOOLS = Study(
    name="spdk-tools",
    title="SPDK's tools",
    summary="IOPS on one core through perf, bdevperf and the fio plugins, which shows each tool's "
    "cost.",
    needs=_NEEDS,
    length=bdev_report.LENGTH,
    backends=(KernelBackend,),
    options=(
        options.WORKLOAD,
        options.BLOCK_SIZES,
        options.DEPTHS,
        *options.PACE,
        options.REPEATS,
        CPUS,
        options.WARM_UP,
        bdev_report.WRITES_TOO,
        options.WITHOUT_IOMMU,
    ),
    schedule=_tools,
    runs_for_each_depth=True,
    summarise=_per_core,
    layout=Layout.CPU_COST,
    several_targets=True,
    resumable=True,
)
