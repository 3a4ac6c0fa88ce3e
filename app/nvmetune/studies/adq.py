"""Intel's brief on ADQ: SPDK's target with and without queues of its own in the card."""

from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.machine.network import ADQ_UNTRIED
from nvmetune.measure import options
from nvmetune.measure.backends.fabric import options as ends
from nvmetune.measure.backends.fabric.backend import FabricBackend
from nvmetune.measure.backends.fabric.facts import EndFacts
from nvmetune.measure.backends.fabric.jobs import THE_CARD, FabricJob
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Contrast
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import Length, Study
from nvmetune.results.keys import Axis, Facet
from nvmetune.studies import tcp
from nvmetune.studies.spreading import Spread
from nvmetune.studies.tcp_layout import Served, TcpLayout
from nvmetune.units import count
from nvmetune_core.errors import Refused
from nvmetune_core.fabric import SPDK, USUAL_PORT
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.tunables.network import adq_values
from nvmetune_core.tunables.tunable import Change

_DEPTH = 32
_CONNECTIONS_A_CORE = 3
_MOST_CORES = 8
_QUEUES_BESIDE_ADQ = 2
_BRIEFS_ENGINE = "spdk-fio-bdev-batched"


def _adq(context: StudyContext) -> Schedule:
    layout = TcpLayout(context)
    network = layout.network
    address, *others = layout.topology.addresses
    if others or ":" in address:
        raise BadInput("ADQ's filter takes one IPv4 address.")
    most_cores = layout.most_target_cores
    if not network.assumed:
        if problem := _why_no_adq(network.target):
            raise Refused(f"The target cannot do ADQ, so nothing was changed. {problem}")
        most_cores = min(most_cores, _queues_for_adq(network.target))
    ladder = context[ends.TARGET_CORES] or range(1, min(most_cores, _MOST_CORES) + 1)
    if max(ladder) > most_cores:
        raise BadInput(f"The target's card has queues for {count(most_cores, 'core')} at most.")
    engine = context[options.ENGINE] or _usual_engine(layout)
    has_both_ends = ENGINES[engine].spdk and _initiators_can(layout)
    contrasts = []
    for cores in sorted(ladder):
        off, on = (_arm(layout, cores, engine, has_both_ends, is_on) for is_on in (False, True))
        contrasts.append(Contrast(on.label, off, on))
    notes = [
        ADQ_UNTRIED,
        "Each target core gets three connections, as far as the initiator has cores for them.",
    ]
    if not has_both_ends:
        notes.append(
            "Only the target has ADQ. An initiator would need SPDK and an Ethernet 800 card."
        )
    return tcp.comparing(layout, contrasts, notes)


def _why_no_adq(facts: EndFacts) -> str:
    if not facts.cards:
        return "It takes two machines, and a plain network card."
    return "" if facts.cards[0].adq else facts.cards[0].adq_problem


def _queues_for_adq(facts: EndFacts) -> int:
    return max(1, facts.cards[0].queues - _QUEUES_BESIDE_ADQ)


def _initiators_can(layout: TcpLayout) -> bool:
    return layout.network.assumed or not any(map(_why_no_adq, layout.network.initiators))


def _usual_engine(layout: TcpLayout) -> str:
    return _BRIEFS_ENGINE if layout.have_spdk(_BRIEFS_ENGINE) else "libaio-batched"


def _arm(layout: TcpLayout, cores: int, engine: str, has_both_ends: bool, is_on: bool) -> FabricJob:
    served = Served(SPDK, cores)
    cpus = layout.usual_cpus(served)
    connections = min(cores * _CONNECTIONS_A_CORE, len(cpus))
    if has_both_ends and not layout.network.assumed:
        connections = min(connections, *map(_queues_for_adq, layout.network.initiators))
    (workload,) = layout.workloads("randread")
    stream = layout.stream(workload, Spread(connections, layout.depth(_DEPTH)), cpus, engine)
    usual = layout.wiring(served, stream, queues=connections)
    wiring = usual._replace(
        target_sockets=usual.target_sockets._replace(by_receive_queue=is_on),
        target_changes=_card_changes(layout, cores, is_on, is_initiator=False),
    )
    if has_both_ends:
        wiring = wiring._replace(
            initiator_sockets=wiring.target_sockets,
            initiator_changes=_card_changes(layout, connections, is_on, is_initiator=True),
        )
    key = {Facet.COUNT: count(cores, "target core"), Facet.ARM: "ADQ on" if is_on else "ADQ off"}
    return replace(layout.job(key, stream, wiring), x=cores, studies_target=True)


def _card_changes(
    layout: TcpLayout, queues: int, is_on: bool, is_initiator: bool
) -> tuple[Change, ...]:
    if not is_on:
        return (Change("nic-coalescing", "fixed", THE_CARD),)
    port = layout.context[ends.PORT] or USUAL_PORT
    values = adq_values(queues, layout.topology.addresses[0], port, is_initiator)
    return (
        Change("nic-coalescing", "adq", THE_CARD),
        Change("busy-poll", "on"),
        *(Change(tunable, value, THE_CARD) for tunable, value in values.items()),
    )


ADQ = Study(
    name="adq",
    title="ADQ off and on",
    summary=f"SPDK's target with and without queues of its own in the card. {ADQ_UNTRIED}",
    needs=(*tcp.NEEDS, "two machines", "SPDK and an Intel Ethernet 800 card at the target"),
    length=Length(3, 90, full_warm_up_s=10),
    backends=(FabricBackend,),
    options=(
        options.WORKLOAD,
        options.BLOCK_SIZES,
        options.DEPTHS,
        options.ENGINE,
        options.RATE,
        options.REPEATS,
        ends.TARGET_CORES,
        ends.INITIATOR_CORES,
    ),
    runs_for_each_depth=True,
    schedule=_adq,
    summarise=tcp.overall,
    axis=Axis.CORES,
)
