"""Studies that add drives to a core, or cores to the drives."""

import math
import os
from collections.abc import Iterator, Sequence

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target, join
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.core_options import CORES, CPUS, DRIVES_PER_CORE, checked_cpus, one_count
from nvmetune.measure.cores import load_cpus
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import Study
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.studies import bdev_report
from nvmetune.studies.scaling import GUIDE_DEPTHS, for_each_engine, up_to
from nvmetune.studies.spreading import Spread, check_divides, largest_divisor
from nvmetune.units import count
from nvmetune_core.fio.engines import ENGINES, Program
from nvmetune_core.fio.stream import DEEPEST_QUEUE, Stream

_BY_DRIVES = "drives"
_BY_DEPTH = "depth"
CURVE = Option(
    "curve",
    "--curve",
    "only one of the two: drives added to one core, or all drives at each depth",
    str,
    parse=str,
    caption="Curve",
    usual="Both",
    choices={_BY_DRIVES: "By drives", _BY_DEPTH: "By depth"},
)


def cpus_for(context: StudyContext, target: Target) -> list[int]:
    """Those near the drives first."""
    if chosen := context[CPUS]:
        return checked_cpus(chosen, sorted(os.sched_getaffinity(0)), "This machine")
    machine = context.machine
    others = (cpu for node in machine.nodes for cpu in load_cpus(machine, target, node.number))
    return list(dict.fromkeys([*load_cpus(machine, target), *others]))


def _drives_per_core(context: StudyContext) -> int | None:
    """None where every core uses every drive."""
    drives = len(context.targets)
    if chosen := context[DRIVES_PER_CORE]:
        check_divides(drives, chosen)
        return chosen
    if context[options.FULL] and drives > bdev_report.DRIVES_PER_CORE:
        return largest_divisor(drives, bdev_report.DRIVES_PER_CORE)
    return None


def _stream(
    context: StudyContext, drives: Sequence[Target], workload: str, spread: Spread, cpus: list[int]
) -> Stream:
    """Unless the report's own depth is asked for, the kernel's is one that every fio keeps to."""
    engine = context.engine_for(workload)
    is_exact = ENGINES[engine].spdk or spread.groups or context[options.FULL]
    if not is_exact:
        spread = spread._replace(depth=min(DEEPEST_QUEUE, 1 << (spread.depth - 1).bit_length()))
    return spread.stream(context, join(drives), len(drives), workload, engine, cpus)


def _adding_drives(context: StudyContext, workload: str) -> Iterator[Job]:
    depth = bdev_report.depth_per_drive(context, workload)
    for number in up_to(len(context.targets)):
        some = context.targets[:number]
        spread = Spread(jobs=1, depth=depth * number)
        stream = _stream(context, some, workload, spread, cpus_for(context, join(some)))
        key = {Facet.COUNT: count(number, "drive"), Facet.JOBS: "one core"}
        yield context.job(key, join(some), stream, x=number)


def _adding_depth(context: StudyContext, workload: str) -> Iterator[Job]:
    drives = len(context.targets)
    every = join(context.targets)
    cpus = cpus_for(context, every)
    chosen_cores = one_count(context[CORES], CORES.name)
    _check_enough(cpus, chosen_cores or 1)
    near = len(context[CPUS] or load_cpus(context.machine, every))
    jobs = chosen_cores or min(drives, near)
    groups = 0
    if per_core := _drives_per_core(context):
        most_jobs = len(cpus) // ENGINES[context.engine].cores_per_job
        jobs = chosen_cores or largest_divisor(drives, min(drives // per_core, most_jobs))
        groups = math.gcd(jobs, drives)
    deepest = bdev_report.depth_per_drive(context, workload)
    depths: Sequence[int] = [depth for depth in GUIDE_DEPTHS if depth <= deepest]
    if context[options.FULL] and not context[options.DEPTHS]:
        depths = bdev_report.DEPTHS
    spreads = [Spread(jobs, math.ceil(depth * drives / jobs), groups) for depth in depths]
    streams = [_stream(context, context.targets, workload, each, cpus) for each in spreads]
    for stream in dict.fromkeys(streams):
        key = {Facet.COUNT: "All drives", Facet.DEPTH: f"QD {stream.depth}"}
        yield context.job(key, every, stream, x=stream.depth / drives, axis=Axis.DEPTH_PER_DRIVE)


def _drives(context: StudyContext) -> Schedule:
    if len(context.targets) < 2:
        raise BadInput("This study adds drives one by one. Give it two or more targets.")
    schedule = Schedule(context, notes=_about_shared_drives(context))
    workloads = bdev_report.workloads(context)
    for name, curve in ((_BY_DRIVES, _adding_drives), (_BY_DEPTH, _adding_depth)):
        if context[CURVE] in (None, name):
            schedule.jobs += [
                bdev_report.named_by_its_load(context, job, len(workloads) > 1)
                for workload in workloads
                for job in curve(context, workload)
            ]
    return schedule


def _core_counts(context: StudyContext, cpus: Sequence[int]) -> Sequence[int]:
    if chosen := context[CORES]:
        _check_enough(cpus, max(chosen))
        return sorted(chosen)
    if not (per_core := _drives_per_core(context)):
        return up_to(len(cpus))
    most = len(context.targets) // per_core
    if ENGINES[context.engine].program is Program.BDEVPERF:
        most += 1  # The report's last step, which shows that the drives are the limit by then.
    return range(1, min(most, len(cpus)) + 1)


def _on_cores(context: StudyContext, workload: str, cores: int, cpus: list[int]) -> Job:
    drives = context.targets
    depth = bdev_report.depth_per_drive(context, workload)
    spread = Spread(cores, depth * len(drives))
    if per_core := _drives_per_core(context):
        drives = drives[: cores * per_core]
        if len(drives) % cores == 0:
            spread = Spread(cores, depth * len(drives) // cores, groups=cores)
        else:  # Each job has one drive, and the cores take the jobs in turn.
            jobs_per_drive = math.ceil(cores / len(drives))
            spread = Spread(len(drives) * jobs_per_drive, depth, groups=len(drives))
            cpus = cpus[:cores]
    stream = _stream(context, drives, workload, spread, cpus)
    return context.job({Facet.COUNT: count(cores, "core")}, join(drives), stream, x=cores)


def _cores(context: StudyContext) -> Schedule:
    every = join(context.targets)
    cpus = cpus_for(context, every)
    counts = _core_counts(context, cpus)
    workloads = bdev_report.workloads(context)
    schedule = Schedule(context)
    for workload in workloads:
        for cores in counts:
            job = _on_cores(context, workload, cores, cpus)
            schedule.jobs.append(bdev_report.named_by_its_load(context, job, len(workloads) > 1))
    near = len(load_cpus(context.machine, every))
    if max(counts) > near and not context[CPUS]:
        schedule.notes.append(f"Beyond {count(near, 'core')}, the added ones are on other nodes.")
    if per_core := _drives_per_core(context):
        schedule.notes.append(f"Each core brings {count(per_core, 'drive')}, while there are any.")
    schedule.notes += _about_shared_drives(context)
    return schedule


def _check_enough(cpus: Sequence[int], cores: int) -> None:
    if cores > len(cpus):
        raise BadInput(f"{cores} cores are asked for, and there are only {len(cpus)} to use.")


def _about_shared_drives(context: StudyContext) -> list[str]:
    disks = [disk.name for target in context.targets for disk in target.disks]
    return ["Some of the targets lie on the same drive."] if len(set(disks)) < len(disks) else []


_OPTIONS = (
    *options.ANY_LOAD,
    options.WITH_SPDK,
    CORES,
    CPUS,
    DRIVES_PER_CORE,
    options.WARM_UP,
    bdev_report.WRITES_TOO,
)
DRIVES = Study(
    name="drives",
    title="Scaling over drives",
    summary="Adds drives to one core until it is full, then loads them all to show IOPS against "
    "latency.",
    needs=("fio", "two or more drives"),
    length=bdev_report.LENGTH,
    backends=(KernelBackend,),
    options=(*_OPTIONS, CURVE),
    schedule=for_each_engine(_drives),
    axis=Axis.DRIVES,
    layout=Layout.CPU_COST,
    runs_for_each_depth=True,
    several_targets=True,
    resumable=True,
)
CORES_STUDY = Study(
    name="cores",
    title="Scaling over cores",
    summary="Adds cores, each with a full queue, until the drives or their links are the limit.",
    length=bdev_report.LENGTH,
    backends=(KernelBackend,),
    options=_OPTIONS,
    schedule=for_each_engine(_cores),
    axis=Axis.CORES,
    layout=Layout.CPU_COST,
    runs_for_each_depth=True,
    several_targets=True,
    resumable=True,
)
