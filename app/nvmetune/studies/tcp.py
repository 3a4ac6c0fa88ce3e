"""NVMe over TCP: the four cases of Intel's TCP report. With --full, each has the report's load."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nvmetune.checklist.rules.network import USUAL_MTU
from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric import options as ends
from nvmetune.measure.backends.fabric.backend import FabricBackend
from nvmetune.measure.backends.fabric.jobs import THE_CARD, FabricJob
from nvmetune.measure.context import StudyContext
from nvmetune.measure.core_options import DRIVES_PER_CORE, counts_option
from nvmetune.measure.interleaving import jobs_of
from nvmetune.measure.job import Contrast
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, SEVERAL, Length, Study
from nvmetune.results import judging
from nvmetune.results.keys import Axis, Facet
from nvmetune.results.model import Point, Result
from nvmetune.results.network import add_network_figures
from nvmetune.results.soundness import sound
from nvmetune.studies.scaling import up_to
from nvmetune.studies.spreading import Spread, over_each_drive
from nvmetune.studies.tcp_layout import Served, TcpLayout
from nvmetune.units import count, format_latency, format_number
from nvmetune_core.fabric import KERNEL, SPDK
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import MOST_JOBS, Stream
from nvmetune_core.fio.workloads import WORKLOADS, Order
from nvmetune_core.tunables.tunable import Change

NEEDS = ("fio", "the root helper at both ends")
_RANDOM_WORKLOADS = ("randread", "randwrite", "randrw70")
_SEQUENTIAL_WORKLOADS = ("read", "write", "rw70")
_REPORT_DEPTHS = {Order.RANDOM: 64, Order.SEQUENTIAL: 4}
_REPORT_JOBS_PER_DRIVE = {Order.RANDOM: 3, Order.SEQUENTIAL: 2}
_REPORT_CORES = (1, *range(4, 41, 4))
_REPORT_CONNECTIONS = (1, 4, 16, 32)
_REPORT_SUBSYSTEMS = 16
#: Of its second case, and of its fourth.
_TARGET_CORES_BESIDE_HOSTS = 20
_TARGET_CORES_BESIDE_CONNECTIONS = 30
_DRIVES_OF_A_HOSTS_CORE = 4
_QUICK_DEPTH_OF_A_CONNECTION = 32
_JUMBO_MTU = 9000
_SPDKS_FIO = "spdk-fio-bdev"
_TCP_REPORT = Length(2, 300, full_warm_up_s=60, full_repeats=3, quick_repeats=SEVERAL)

CONNECTIONS = counts_option(
    "connections", "--connections", "numbers of connections to each subsystem", "Connections"
)
_LOADS = (options.WORKLOAD, options.BLOCK_SIZES, options.DEPTHS, options.RATE, options.REPEATS)
_ANY_STACK = (
    ends.TARGET_STACK,
    *_LOADS,
    options.ENGINE,
    ends.TARGET_CORES,
    ends.INITIATOR_CORES,
    ends.SUBSYSTEMS,
    ends.DRIVES_PER_INITIATOR,
    DRIVES_PER_CORE,
)


def _with_reports_subsystems(request: StudyRequest) -> StudyRequest:
    if not request[options.FULL] or exports.existing_portal(request):
        return request
    subsystems = len(exports.drive_names(request)) or _REPORT_SUBSYSTEMS
    return request.with_default(ends.SUBSYSTEMS, subsystems)


def _ladder(chosen: Sequence[int] | None, report: Sequence[int] | None, most: int) -> list[int]:
    """The report's steps, as far as there are cores for them."""
    if chosen:
        return sorted(chosen)
    return sorted({min(step, most) for step in report}) if report else up_to(most)


def _on_curve(
    layout: TcpLayout, served: Served, stream: Stream, number: int, noun: str, queues: int = 0
) -> FabricJob:
    load = layout.load_words(stream)
    key = {Facet.LOAD: load, Facet.COUNT: count(number, noun), **layout.stack_key(served.stack)}
    job = layout.job(key, stream, layout.wiring(served, stream, queues))
    return replace(job, x=number, chart=load)


def _stacks(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    if layout.drives:
        raise BadInput("This study uses a null device, so that only the stacks differ.")
    engines = _both_initiators(layout)
    jobs = []
    for stack in (KERNEL, SPDK):
        served = Served(stack, 1 if stack == SPDK else None)
        for initiator, engine in engines.items():
            name = f"{ends.STACK_TITLES[stack]} target, {ends.STACK_TITLES[initiator]} initiator"
            for workload in layout.workloads(*_RANDOM_WORKLOADS):
                spread = Spread(jobs=1, depth=layout.depth(1))
                stream = layout.stream(workload, spread, layout.initiator_cpus(served), engine)
                key = {Facet.LOAD: layout.load_words(stream), Facet.ARM: name}
                jobs.append(layout.job(key, stream, layout.wiring(served, stream)))
    notes = []
    if engines[SPDK] != _SPDKS_FIO and layout.have_spdk(engines[SPDK]):
        notes.append(
            f"SPDK's initiator is {engines[SPDK]} and not fio's bdev plugin, so more than the "
            "stack differs."
        )
    return layout.schedule(jobs, notes)


def _both_initiators(layout: TcpLayout) -> dict[str, str]:
    """A chosen engine takes the place of its own stack's."""
    has_only_bdevperf = not layout.have_spdk(_SPDKS_FIO) and layout.have_spdk("spdk-bdevperf")
    engines = {KERNEL: "libaio", SPDK: "spdk-bdevperf" if has_only_bdevperf else _SPDKS_FIO}
    return engines | {SPDK if ENGINES[layout.engine].spdk else KERNEL: layout.engine}


def _quickest_stack(result: Result, _: Schedule) -> None:
    add_network_figures(result.points)
    points = sound(result.points)
    if not points:
        return
    first = min(points, key=lambda point: point.depth)
    same = [
        p for p in points if (p.key[Facet.LOAD], p.depth) == (first.key[Facet.LOAD], first.depth)
    ]
    ranked = sorted(same, key=lambda point: point.mean_us)
    answers = "; ".join(f"{p.key[Facet.ARM]} {format_latency(p.mean_us)}" for p in ranked)
    how = "One request at a time" if first.depth == 1 else f"With {first.depth} in flight"
    result.conclusion = f"{how} ({first.key[Facet.LOAD]}): {answers}."


def _to_fill_a_target(layout: TcpLayout, served: Served, workload: str) -> Stream:
    """The first case's load. On a shared machine, it takes half of the cores."""
    context = layout.context
    cpus = layout.usual_cpus(served)
    if layout.network.shared and not context[ends.INITIATOR_CORES]:
        cpus = layout.network.initiators[0].cpus
        cpus = cpus[: max(1, len(cpus) // 2)]
    order = WORKLOADS[workload].order
    depth = layout.depth(_REPORT_DEPTHS[order])
    cores = layout.cores_in(cpus)
    spread = layout.spread(cores, depth)
    if layout.is_full and not (context[DRIVES_PER_CORE] or layout.is_existing):
        jobs_per_drive = _REPORT_JOBS_PER_DRIVE[order]
        spread = over_each_drive(layout.topology.own_drives, jobs_per_drive, depth, cores)
    return layout.stream(workload, spread, cpus)


def _targets_to_scale(layout: TcpLayout) -> Iterator[Served]:
    report = _REPORT_CORES if layout.is_full else None
    ladder = _ladder(layout.context[ends.TARGET_CORES], report, layout.most_target_cores)
    return (Served(stack, cores) for stack in layout.stacks for cores in ladder)


def _target_cores(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    if layout.is_existing:
        raise BadInput("An existing target's cores are not nvmetune's to set.")
    large = _SEQUENTIAL_WORKLOADS if layout.is_full else _SEQUENTIAL_WORKLOADS[:1]
    jobs = []
    for served in _targets_to_scale(layout):
        for workload in layout.workloads(*_RANDOM_WORKLOADS, *large):
            stream = _to_fill_a_target(layout, served, workload)
            job = _on_curve(layout, served, stream, served.cores or 0, "target core")
            jobs.append(replace(job, studies_target=True))
    schedule = layout.schedule(jobs)
    if KERNEL in layout.stacks:
        schedule.notes.append(
            "The kernel's target has no cores of its own: the card's interrupts are steered to "
            "them."
        )
    return schedule


def _initiator_cores(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    large = () if layout.is_full else _SEQUENTIAL_WORKLOADS[:1]
    report = _REPORT_CORES if layout.is_full else None
    jobs = []
    for stack in layout.stacks:
        served = layout.served(stack, _TARGET_CORES_BESIDE_HOSTS)
        cpus = layout.initiator_cpus(served)
        for cores in _ladder(context[ends.INITIATOR_CORES], report, layout.cores_in(cpus)):
            for workload in layout.workloads(*_RANDOM_WORKLOADS, *large):
                depth = layout.depth(_REPORT_DEPTHS[WORKLOADS[workload].order])
                spread = layout.spread(cores, depth, _DRIVES_OF_A_HOSTS_CORE)
                stream = layout.stream(workload, spread, cpus)
                jobs.append(_on_curve(layout, served, stream, cores, "host core"))
    return layout.schedule(jobs)


def _cores_to_fill_the_link(result: Result, _: Schedule) -> None:
    add_network_figures(result.points)
    curves = defaultdict(list)
    for point in sound(result.points):
        curves[", ".join(filter(None, [point.chart, point.series]))].append(point)
    parts = [f"{load} {_how_far(curve)}" for load, curve in curves.items()]
    result.conclusion = f"{'; '.join(parts)}." if parts else None


def _how_far(curve: list[Point]) -> str:
    if full := [point.x or 0 for point in curve if point.fills_its_link]:
        return f"fills the link with {count(round(min(full)), 'core')}"
    peak = max(curve, key=lambda point: point.iops)
    words = f"reaches {format_number(peak.iops)} IOPS with {count(round(peak.x or 0), 'core')}"
    if peak.link_limit_iops and peak.iops < peak.link_limit_iops:
        words += f", {peak.iops / peak.link_limit_iops:.0%} of the link"
    return words


def _connections(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    targets = [layout.served(stack, _TARGET_CORES_BESIDE_CONNECTIONS) for stack in layout.stacks]
    cpus = min(map(layout.usual_cpus, targets), key=len)  # The same load for each stack.
    cores = layout.cores_in(cpus)
    report = _REPORT_CONNECTIONS if layout.is_full else None
    ladder = _ladder(context[CONNECTIONS], report, cores)
    if ladder[-1] > cores and not layout.network.assumed:
        raise BadInput(f"An initiator opens one connection a core, so {cores} at most here.")
    has_a_job_each = layout.is_full or ENGINES[layout.engine].spdk
    jobs = []
    for served in targets:
        for number in ladder:
            spread = _for_connections(layout, number, cores, has_a_job_each)
            queues = 0 if has_a_job_each else number  # By itself, it has one for each CPU.
            for workload in layout.workloads(*_RANDOM_WORKLOADS):
                stream = layout.stream(workload, spread, cpus)
                job = _on_curve(layout, served, stream, number, "connection", queues)
                jobs.append(replace(job, studies_target=True))
    how = "Each has a job of its own" if has_a_job_each else "The same jobs share them"
    return layout.schedule(jobs, [f"A core opens one connection to each subsystem. {how}."])


def _for_connections(layout: TcpLayout, number: int, cores: int, has_a_job_each: bool) -> Spread:
    usual = _REPORT_DEPTHS[Order.RANDOM] if layout.is_full else _QUICK_DEPTH_OF_A_CONNECTION
    depth = layout.depth(usual)
    if not has_a_job_each:
        return layout.spread(cores, depth)
    subsystems = layout.topology.own_subsystems
    most_jobs = cores if ENGINES[layout.engine].spdk else MOST_JOBS
    if number * subsystems > most_jobs:  # Each job then has a connection to every subsystem.
        return Spread(number, depth * subsystems)
    return Spread(number * subsystems, depth, groups=subsystems)


def _with_figures(result: Result, _: Schedule) -> None:
    add_network_figures(result.points)


def comparing(layout: TcpLayout, contrasts: list[Contrast], notes: list[str]) -> Schedule:
    if layout.is_existing:
        raise BadInput("This study changes the target's card, so it needs a target of its own.")
    if len(layout.stacks) > 1:
        raise BadInput("This study takes one stack for the target. Run it once for each.")
    schedule = layout.schedule(jobs_of(contrasts), notes)
    schedule.contrasts = contrasts
    return schedule


def overall(result: Result, _: Schedule) -> None:
    add_network_figures(result.points)
    result.verdict = judging.overall(result.verdicts) if result.complete else None


def _with_mtu(
    layout: TcpLayout, served: Served, stream: Stream, is_a_step: bool, mtu: int
) -> FabricJob:
    usual = layout.wiring(served, stream)
    change = Change("mtu", str(mtu), THE_CARD)
    wiring = usual._replace(
        target_changes=(*usual.target_changes, change), initiator_changes=(change,)
    )
    key = {Facet.LOAD: layout.load_words(stream)}
    if is_a_step:
        key[Facet.COUNT] = count(served.cores or 0, "target core")
    job = layout.job({**key, Facet.ARM: f"MTU {mtu}"}, stream, wiring, mtu)
    if is_a_step:
        return replace(
            job, x=served.cores, axis=Axis.CORES, chart=key[Facet.LOAD], studies_target=True
        )
    return job


def _mtu(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    has_steps = layout.is_full or len(context[ends.TARGET_CORES] or ()) > 1
    targets = list(_targets_to_scale(layout)) if has_steps else [layout.served(layout.stacks[0])]
    workloads = _RANDOM_WORKLOADS if layout.is_full else _RANDOM_WORKLOADS[:2]
    contrasts = []
    for served in targets:
        for workload in layout.workloads(*workloads):
            stream = _to_fill_a_target(layout, served, workload)
            usual, jumbo = (
                _with_mtu(layout, served, stream, has_steps, mtu) for mtu in (USUAL_MTU, _JUMBO_MTU)
            )
            contrasts.append(Contrast(jumbo.label, usual, jumbo))
    return comparing(layout, contrasts, ["Every switch on the way must pass jumbo frames."])


NETWORK_STUDIES = (
    Study(
        name="tcp-stacks",
        title="Kernel and SPDK over TCP",
        summary="One request at a time on a null device, for each pairing of target and initiator.",
        needs=NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=(*_LOADS, options.ENGINE),
        runs_for_each_depth=True,
        schedule=_stacks,
        summarise=_quickest_stack,
    ),
    Study(
        name="tcp-target-cores",
        title="Scaling over the target's cores",
        summary="Adds cores to the target, to find how many it takes to fill the link.",
        needs=NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        complete_request=_with_reports_subsystems,
        schedule=_target_cores,
        summarise=_cores_to_fill_the_link,
        axis=Axis.CORES,
    ),
    Study(
        name="tcp-host-cores",
        title="Scaling over the initiator's cores",
        summary="Adds cores to the initiator, to find how many it takes to fill the link.",
        needs=NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        complete_request=_with_reports_subsystems,
        schedule=_initiator_cores,
        summarise=_cores_to_fill_the_link,
        axis=Axis.CORES,
    ),
    Study(
        name="tcp-connections",
        title="Scaling over connections",
        summary="Adds connections, and shows what they cost in CPU at both ends.",
        needs=NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=(*(each for each in _ANY_STACK if each is not DRIVES_PER_CORE), CONNECTIONS),
        runs_for_each_depth=True,
        complete_request=_with_reports_subsystems,
        schedule=_connections,
        summarise=_with_figures,
        axis=Axis.CONNECTIONS,
    ),
    Study(
        name="tcp-mtu",
        title="Jumbo frames",
        summary="Switches both cards between an MTU of 1500 and of 9000, and judges the "
        "difference.",
        needs=(*NEEDS, "two machines"),
        length=Length(2, GUIDE_IN_BLOCKS_S),
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        complete_request=_with_reports_subsystems,
        schedule=_mtu,
        summarise=overall,
    ),
)
