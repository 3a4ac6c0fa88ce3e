"""NVMe over TCP: the cases of Intel's TCP report, and the ADQ brief's."""

import itertools
from collections import defaultdict
from dataclasses import replace

from nvmetune.checklist.rules.network import USUAL_MTU
from nvmetune.errors import BadInput
from nvmetune.machine.network import ADQ_UNTRIED
from nvmetune.measure import options
from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric.backend import FabricBackend
from nvmetune.measure.backends.fabric.jobs import SPDK_INITIATOR, THE_CARD, Wiring
from nvmetune.measure.backends.fabric.options import PORT, STACK_TITLES, TARGET_STACK
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import jobs_of
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, SEVERAL, Length, Study
from nvmetune.results import judging
from nvmetune.results.keys import Axis, Facet
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import sound
from nvmetune.studies.scaling import up_to
from nvmetune.studies.tcp_layout import TcpLayout
from nvmetune.units import count, format_latency, format_number
from nvmetune_core.errors import Refused
from nvmetune_core.fabric import KERNEL, SPDK, USUAL_PORT
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import WORKLOADS, Order
from nvmetune_core.tunables.network import adq_values
from nvmetune_core.tunables.tunable import Change

_RANDOM_WORKLOADS = ("randread", "randwrite", "randrw70")
_REPORT_DEPTHS = {Order.RANDOM: 64, Order.SEQUENTIAL: 4}
_BRIEF_DEPTH = 32
_JUMBO_MTU = 9000
_CONNECTIONS_A_CORE = 3
_MOST_ADQ_CORES = 8
_QUEUES_BESIDE_ADQ = 2
_TCP_REPORT = Length(2, 300, full_warm_up_s=60, full_repeats=3, quick_repeats=SEVERAL)
_NEEDS = ("fio", "the root helper at both ends")
_ANY_STACK = (
    TARGET_STACK,
    options.WORKLOAD,
    options.DEPTHS,
    options.RATE,
    options.ENGINE,
    options.REPEATS,
)


def _stacks(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    if layout.drives:
        raise BadInput("This study uses a null device, so that only the stacks differ.")
    jobs = []
    for stack, engine in itertools.product((KERNEL, SPDK), ("libaio", SPDK_INITIATOR)):
        wiring = layout.wiring(stack, engine)
        wiring = wiring._replace(target_cpus=wiring.target_cpus[:1])
        name = f"{STACK_TITLES[stack]} target, {STACK_TITLES[wiring.initiator_stack]} initiator"
        for workload in layout.workloads(*_RANDOM_WORKLOADS):
            stream = layout.stream(workload, jobs=1, depth=1, engine=engine)
            key = {Facet.LOAD: layout.load_words(stream), Facet.ARM: name}
            jobs.append(layout.job(key, stream, wiring))
    return layout.schedule(jobs)


def _quickest_stack(result: Result, _: Schedule) -> None:
    points = sound(result.points)
    same = [point for point in points if point.workload == points[0].workload]
    if ranked := sorted(same, key=lambda point: point.mean_us):
        answers = "; ".join(f"{p.series} {format_latency(p.mean_us)}" for p in ranked)
        result.conclusion = f"One request at a time ({ranked[0].key[Facet.LOAD]}): {answers}."


def _on_curve(layout: TcpLayout, stream: Stream, wiring: Wiring, number: int, noun: str) -> Job:
    load = layout.load_words(stream)
    job = layout.job({Facet.LOAD: load, Facet.COUNT: count(number, noun)}, stream, wiring)
    return replace(job, x=number, chart=load)


def _scaling_streams(layout: TcpLayout, jobs: int) -> list[Stream]:
    return [
        layout.stream(workload, jobs, layout.depth(_REPORT_DEPTHS[WORKLOADS[workload].order]))
        for workload in layout.workloads(*_RANDOM_WORKLOADS, "read")
    ]


def _target_cores(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    if layout.is_existing:
        raise BadInput("An existing target's cores are not nvmetune's to set.")
    most_cores = layout.target_cores
    initiator_jobs = layout.initiator_cores
    if layout.network.shared:
        most_cores = max(1, most_cores - 1)
        initiator_jobs = max(1, initiator_jobs // 2)
    schedule = layout.schedule(
        [
            _on_curve(layout, stream, layout.wiring(cores=cores), cores, "target core")
            for cores in up_to(most_cores)
            for stream in _scaling_streams(layout, initiator_jobs)
        ]
    )
    if layout.target_stack == KERNEL:
        schedule.notes.append(
            "The kernel's target has no cores of its own: the card's interrupts are steered to "
            "them."
        )
    return schedule


def _initiator_cores(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    wiring = layout.wiring()
    return layout.schedule(
        [
            _on_curve(layout, stream, wiring, cores, "host core")
            for cores in up_to(layout.free_initiator_cores(wiring))
            for stream in _scaling_streams(layout, cores)
        ]
    )


def _cores_to_fill_the_link(result: Result, _: Schedule) -> None:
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
    usual = layout.wiring()
    cores = layout.free_initiator_cores(usual)
    by_spdk = usual.initiator_stack == SPDK
    jobs = []
    for number in up_to(cores):
        wiring = usual._replace(queues=number)
        for workload in layout.workloads(*_RANDOM_WORKLOADS):
            depth = layout.depth(_BRIEF_DEPTH)
            stream = layout.stream(workload, number if by_spdk else cores, depth)
            jobs.append(_on_curve(layout, stream, wiring, number, "connection"))
    how = "Each has a core and a job" if by_spdk else "The same jobs share them"
    return layout.schedule(jobs, [f"An initiator opens at most one connection a core. {how}."])


def _comparing(layout: TcpLayout, contrasts: list[Contrast], notes: list[str]) -> Schedule:
    if layout.is_existing:
        raise BadInput("This study changes the target's card, so it needs a target of its own.")
    schedule = layout.schedule(jobs_of(contrasts), notes)
    schedule.contrasts = contrasts
    return schedule


def _with_mtu(layout: TcpLayout, stream: Stream, mtu: int) -> Job:
    usual = layout.wiring()
    change = Change("mtu", str(mtu), THE_CARD)
    wiring = usual._replace(
        target_changes=(*usual.target_changes, change), initiator_changes=(change,)
    )
    key = {Facet.LOAD: layout.load_words(stream), Facet.ARM: f"MTU {mtu}"}
    return layout.job(key, stream, wiring, mtu)


def _mtu(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    depth = layout.depth(_REPORT_DEPTHS[Order.RANDOM])
    contrasts = []
    for workload in layout.workloads("randread", "randwrite"):
        stream = layout.stream(workload, layout.initiator_cores, depth)
        jumbo = _with_mtu(layout, stream, _JUMBO_MTU)
        contrasts.append(Contrast(jumbo.label, _with_mtu(layout, stream, USUAL_MTU), jumbo))
    return _comparing(layout, contrasts, ["Every switch on the way must pass jumbo frames."])


def _overall(result: Result, _: Schedule) -> None:
    result.verdict = judging.overall(result.verdicts) if result.complete else None


def _adq(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    most_cores = min(layout.target_cores, _MOST_ADQ_CORES)
    if not layout.network.assumed:
        card = layout.network.target.card
        if not card or not card.adq:
            why = card.adq_problem if card else "It takes two machines, and a plain network card."
            raise Refused(f"The target cannot do ADQ, so nothing was changed. {why}")
        most_cores = max(1, min(most_cores, card.queues - _QUEUES_BESIDE_ADQ))
    if ":" in exports.address_of(context.request):
        raise BadInput("ADQ's filter takes an IPv4 address.")
    contrasts = []
    for cores in range(1, most_cores + 1):
        on = _adq_arm(layout, cores, is_on=True)
        contrasts.append(Contrast(on.label, _adq_arm(layout, cores, is_on=False), on))
    note = "Each target core gets three connections, as far as the initiator has cores for them."
    return _comparing(layout, contrasts, [ADQ_UNTRIED, note])


def _adq_arm(layout: TcpLayout, cores: int, is_on: bool) -> Job:
    context = layout.context
    connections = min(cores * _CONNECTIONS_A_CORE, layout.initiator_cores)
    stream = layout.stream("randread", connections, _BRIEF_DEPTH, "libaio-batched")
    usual = layout.wiring(SPDK, stream.engine, cores)
    changes = [Change("nic-coalescing", "adq" if is_on else "fixed", THE_CARD)]
    if is_on:
        values = adq_values(cores, exports.address_of(context.request), context[PORT] or USUAL_PORT)
        changes.append(Change("busy-poll", "on"))
        changes += [Change(tunable, value, THE_CARD) for tunable, value in values.items()]
    wiring = usual._replace(
        queues=connections, adq=is_on, target_changes=(*usual.target_changes, *changes)
    )
    key = {Facet.COUNT: count(cores, "target core"), Facet.ARM: "ADQ on" if is_on else "ADQ off"}
    return replace(layout.job(key, stream, wiring), x=cores)


NETWORK_STUDIES = (
    Study(
        name="tcp-stacks",
        title="Kernel and SPDK over TCP",
        summary="One request at a time on a null device, for each pairing of target and initiator.",
        needs=_NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=(options.WORKLOAD, options.RATE, options.REPEATS),
        schedule=_stacks,
        summarise=_quickest_stack,
    ),
    Study(
        name="tcp-target-cores",
        title="Scaling over the target's cores",
        summary="Adds cores to the target, to find how many it takes to fill the link.",
        needs=_NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        schedule=_target_cores,
        summarise=_cores_to_fill_the_link,
        axis=Axis.CORES,
    ),
    Study(
        name="tcp-host-cores",
        title="Scaling over the initiator's cores",
        summary="Adds cores to the initiator, to find how many it takes to fill the link.",
        needs=_NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        schedule=_initiator_cores,
        summarise=_cores_to_fill_the_link,
        axis=Axis.CORES,
    ),
    Study(
        name="tcp-connections",
        title="Scaling over connections",
        summary="Adds connections, and shows what they cost in CPU at both ends.",
        needs=_NEEDS,
        length=_TCP_REPORT,
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        schedule=_connections,
        axis=Axis.CONNECTIONS,
    ),
    Study(
        name="tcp-mtu",
        title="Jumbo frames",
        summary="Switches both cards between an MTU of 1500 and of 9000, and judges the "
        "difference.",
        needs=(*_NEEDS, "two machines"),
        length=Length(2, GUIDE_IN_BLOCKS_S),
        backends=(FabricBackend,),
        options=_ANY_STACK,
        runs_for_each_depth=True,
        schedule=_mtu,
        summarise=_overall,
    ),
    Study(
        name="adq",
        title="ADQ off and on",
        summary=f"SPDK's target with and without queues of its own in the card. {ADQ_UNTRIED}",
        needs=(*_NEEDS, "two machines", "SPDK and an Intel Ethernet 800 card at the target"),
        length=Length(3, 90, full_warm_up_s=10),
        backends=(FabricBackend,),
        options=(options.REPEATS,),
        schedule=_adq,
        summarise=_overall,
        axis=Axis.CORES,
    ),
)
