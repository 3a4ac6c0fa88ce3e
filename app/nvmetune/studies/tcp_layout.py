"""What the network studies share: which cores each end takes, and the loads between them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.machine.network import wire_mb_s
from nvmetune.measure import options
from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric import options as ends
from nvmetune.measure.backends.fabric.facts import EndFacts
from nvmetune.measure.backends.fabric.jobs import THE_CARD, FabricContext, FabricJob, Wiring
from nvmetune.measure.context import StudyContext
from nvmetune.measure.core_options import DRIVES_PER_CORE, one_count
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.results.keys import Facet, Key
from nvmetune.studies.spreading import Spread, groups_for
from nvmetune.units import count
from nvmetune_core.fabric import KERNEL, SPDK, Sockets
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import WORKLOADS
from nvmetune_core.machine.cpus import format_cpu_list
from nvmetune_core.tunables.tunable import Change

#: The rest are for the network's interrupts, which SPDK's cores would otherwise hold up.
_SHARE_FOR_SPDKS_TARGET = 0.75


class Served(NamedTuple):
    """A target as a study varies it."""

    stack: str
    #: None leaves the kernel's target to work where it likes.
    cores: int | None


class TcpLayout:
    def __init__(self, context: StudyContext) -> None:
        assert isinstance(context, FabricContext)
        self.context = context
        self.network = context.network
        self.topology = context.topology
        self.engine = context[options.ENGINE] or context.engine
        if not ENGINES[self.engine].touches_drive:
            raise BadInput(f"The engine {self.engine} sends nothing over the network.")
        chosen = context[ends.TARGET_STACK] or KERNEL
        self.stacks = (KERNEL, SPDK) if chosen == ends.BOTH_STACKS else (chosen,)
        self.is_existing = exports.existing_portal(context.request) is not None
        self.is_full = bool(context[options.FULL])
        self.drives = exports.drive_names(context.request)

    @property
    def most_target_cores(self) -> int:
        """On a shared machine, one is left for the initiator."""
        cores = len(self.network.target.cpus)
        is_kept_apart = self.network.shared and not self.context[ends.TARGET_CPUS]
        return max(1, cores - 1) if is_kept_apart else cores

    def served(self, stack: str, reports_cores: int | None = None) -> Served:
        """A target that is not under study, and so should not be the limit."""
        context = self.context
        chosen = one_count(context[ends.TARGET_CORES], ends.TARGET_CORES.name)
        chosen = chosen or len(context[ends.TARGET_CPUS] or ()) or None
        if chosen or stack == KERNEL:
            is_steered = stack == SPDK or len(self.stacks) == 1
            return Served(stack, chosen if is_steered else None)
        share = 0.5 if self.network.shared else _SHARE_FOR_SPDKS_TARGET
        cores = max(1, math.floor(share * len(self.network.target.cpus)))
        return Served(stack, min(cores, reports_cores) if self.is_full and reports_cores else cores)

    def initiator_cpus(self, served: Served) -> list[int]:
        """The first initiator's, and as many as every one has. SPDK's target never rests on its."""
        first, *_ = initiators = self.network.initiators
        cpus = first.cpus[: min(len(each.cpus) for each in initiators)]
        if self.network.shared and served.stack == SPDK and not self.context[ends.INITIATOR_CPUS]:
            taken = self._target_cpus(served)
            return [cpu for cpu in cpus if cpu not in taken] or cpus[:1]
        return cpus

    def usual_cpus(self, served: Served) -> list[int]:
        """Of an initiator whose cores are not under study."""
        chosen = one_count(self.context[ends.INITIATOR_CORES], ends.INITIATOR_CORES.name)
        return self.initiator_cpus(served)[:chosen]

    def cores_in(self, cpus: Sequence[int]) -> int:
        """The jobs that they can carry."""
        return max(1, len(cpus) // ENGINES[self.engine].cores_per_job)

    def have_spdk(self, engine: str) -> bool:
        """Of the initiators. Those that have not been asked yet are taken to."""
        network = self.network
        return network.assumed or not any(each.spdk_problem(engine) for each in network.initiators)

    def depth(self, usual: int) -> int:
        """Of each job."""
        return (self.context[options.DEPTHS] or (usual,))[0]

    def workloads(self, *usual: str) -> list[str]:
        """Drives that are exported may be written. Somebody else's target never is."""
        if chosen := self.context[options.WORKLOAD]:
            if self.is_existing and WORKLOADS[chosen].writes:
                raise BadInput(
                    "An existing target is only read. Connect it yourself to write to it."
                )
            if WORKLOADS[chosen].buffered:
                raise BadInput(f"The workload {chosen} writes a file, so it needs a folder.")
            return [chosen]
        return [name for name in usual if not (self.is_existing and WORKLOADS[name].writes)]

    def spread(self, jobs: int, depth: int, reports_drives: int | None = None) -> Spread:
        """`reports_drives` is how many each job has in the report, which --full follows."""
        chosen = self.context[DRIVES_PER_CORE]
        wanted = chosen or (reports_drives if self.is_full else None)
        return Spread(jobs, depth, groups_for(self.topology.own_drives, jobs, wanted, bool(chosen)))

    def stream(
        self, workload: str, spread: Spread, cpus: Sequence[int], engine: str | None = None
    ) -> Stream:
        engine = engine or self.context.engine_for(workload, self.engine)
        target = self.context.targets[0]
        return spread.stream(self.context, target, self.topology.own_drives, workload, engine, cpus)

    def load_words(self, stream: Stream) -> str:
        return self.context.key_of(stream)[Facet.LOAD]

    def wiring(self, served: Served, stream: Stream, queues: int = 0) -> Wiring:
        cpus = self._target_cpus(served)
        changes = []
        if served.stack == KERNEL and cpus:  # It works where the card's interrupts arrive.
            changes.append(Change("irqbalance", "stopped"))
            changes.append(Change("nic-irq-affinity", format_cpu_list(cpus), THE_CARD))
        sockets = Sockets(zero_copy=self.context[ends.ZERO_COPY] or "")
        if implementation := self.context[ends.SOCKETS]:
            sockets = sockets._replace(implementation=implementation)
        every_cpu = min(len(each.usable_cpus) for each in self.network.initiators)
        return Wiring(
            target_stack=served.stack,
            initiator_stack=SPDK if stream.uses_spdk else KERNEL,
            target_cpus=tuple(cpus),
            queues=0 if stream.uses_spdk else queues,
            poll_queues=(queues or every_cpu) if stream.traits.polled else 0,
            target_sockets=sockets,
            initiator_sockets=sockets,
            target_changes=tuple(changes),
        )

    def stack_key(self, stack: str) -> dict[Facet, str]:
        """Only a study of both has to say which."""
        return {Facet.ARM: f"{ends.STACK_TITLES[stack]} target"} if len(self.stacks) > 1 else {}

    def job(self, key: Key, stream: Stream, wiring: Wiring, mtu: int | None = None) -> FabricJob:
        """It lies on the curve of its arm, if it has one."""
        return FabricJob(
            key=key,
            target=replace(self.context.targets[0], fixed_limit_mb_s=self._limit_mb_s(mtu)),
            load=stream,
            backend=self.context.backend,
            series=key.get(Facet.ARM, ""),
            # Drives that have gone to SPDK's target stay there.
            stage=1 if self.drives and wiring.target_stack == SPDK else 0,
            wiring=wiring,
            topology=self.topology,
        )

    def schedule(self, jobs: Iterable[Job], notes: Sequence[str] = ()) -> Schedule:
        schedule = Schedule(self.context, list(jobs), notes=list(notes))
        topology = self.topology
        if self.network.assumed:
            schedule.notes.append(
                "The other machines are asked at the start, and their cores set the number of "
                "points."
            )
        if topology.subsystems > 1:
            schedule.notes.append(
                f"The target has {topology.subsystems} subsystems on "
                f"{count(len(topology.addresses), 'address', 'addresses')}. An initiator takes "
                f"{topology.own_subsystems}."
            )
        if topology.initiators > 1:
            schedule.notes.append(
                f"Each of {topology.initiators} initiators runs the job; the figures are their sum."
            )
            if self.context[options.RATE]:
                schedule.notes.append("They share the offered rate.")
        return schedule

    def _target_cpus(self, served: Served) -> list[int]:
        return self.network.target.cpus[: served.cores or 0]

    def _limit_mb_s(self, mtu: int | None) -> int | None:
        """The slower of the target's cards and the initiators', where all are known."""
        network = self.network
        limits = [_limit_of(facts, mtu) for facts in (network.target, *network.initiators)]
        if network.shared or network.assumed or self.is_existing or not all(limits):
            return None
        return min(limits[0], sum(limits[1:]))


def _limit_of(facts: EndFacts, mtu: int | None) -> int:
    """0 where it is not known."""
    limits = [wire_mb_s(card.speed_mbit, mtu) if mtu else card.limit_mb_s for card in facts.cards]
    return sum(filter(None, limits)) if all(limits) else 0
