"""What the network studies share: which cores each end takes, and the loads between them."""

from collections.abc import Sequence
from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.machine.network import wire_mb_s
from nvmetune.measure import options
from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric.jobs import (
    SPDK_INITIATOR,
    THE_CARD,
    FabricContext,
    FabricJob,
    Wiring,
)
from nvmetune.measure.backends.fabric.options import TARGET_STACK
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.results.keys import Facet, Key
from nvmetune.units import count
from nvmetune_core.fabric import KERNEL, SPDK
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import WORKLOADS
from nvmetune_core.machine.cpus import format_cpu_list
from nvmetune_core.tunables.tunable import Change

_KERNEL_INITIATORS = ("libaio", "libaio-batched", "io_uring")
_USUAL_TARGET_CORES = 4


class TcpLayout:
    def __init__(self, context: StudyContext) -> None:
        assert isinstance(context, FabricContext)
        self.context = context
        self.network = context.network
        self.engine = context[options.ENGINE] or _KERNEL_INITIATORS[0]
        if self.engine not in (*_KERNEL_INITIATORS, SPDK_INITIATOR):
            raise BadInput(
                f"The initiator's engine is {', '.join(_KERNEL_INITIATORS)} or {SPDK_INITIATOR}."
            )
        if any(depth.bit_count() > 1 for depth in context[options.DEPTHS] or ()):
            raise BadInput("Over the network, give a depth that is a power of two.")
        self.target_stack = context[TARGET_STACK] or KERNEL
        self.is_existing = exports.existing_portal(context.request) is not None
        self.drives = exports.drive_names(context.request)
        self.target_cores = len(self.network.target.cpus)
        self.initiator_cores = min(len(each.cpus) for each in self.network.initiators)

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
            return [chosen]
        return [name for name in usual if not (self.is_existing and WORKLOADS[name].writes)]

    def wiring(
        self, stack: str | None = None, engine: str | None = None, cores: int | None = None
    ) -> Wiring:
        stack = stack or self.target_stack
        cpus = self._target_cpus(cores)
        changes = []
        if stack == KERNEL and cores:  # It works where the card's interrupts arrive.
            changes.append(Change("irqbalance", "stopped"))
            changes.append(Change("nic-irq-affinity", format_cpu_list(cpus), THE_CARD))
        if stack == SPDK and (pages := self._huge_pages()):
            changes.append(Change("hugepages", pages))
        initiator_stack = SPDK if (engine or self.engine) == SPDK_INITIATOR else KERNEL
        return Wiring(stack, initiator_stack, tuple(cpus), target_changes=tuple(changes))

    def free_initiator_cores(self, wiring: Wiring) -> int:
        if self.network.shared and wiring.target_stack == SPDK:  # Its cores never rest.
            return max(1, self.initiator_cores - len(wiring.target_cpus))
        return self.initiator_cores

    def stream(self, workload: str, jobs: int, depth: int, engine: str | None = None) -> Stream:
        engine = engine or self.engine
        if engine == SPDK_INITIATOR:  # It shares its depth out among the drives.
            depth *= max(1, len(self.drives))
        target = self.context.targets[0]
        cpus = self.network.initiators[0].cpus
        return self.context.stream(
            target, depth * jobs, workload, engine=engine, jobs=jobs, cpus=cpus
        )

    def load_words(self, stream: Stream) -> str:
        return self.context.key_of(stream)[Facet.LOAD]

    def job(self, key: Key, stream: Stream, wiring: Wiring, mtu: int | None = None) -> Job:
        """It lies on the curve of its arm, if it has one."""
        return FabricJob(
            key=key,
            target=replace(self.context.targets[0], fixed_limit_mb_s=self._limit_mb_s(mtu)),
            load=stream,
            backend=self.context.backend,
            series=key.get(Facet.ARM, ""),
            wiring=wiring,
        )

    def schedule(self, jobs: Sequence[Job], notes: Sequence[str] = ()) -> Schedule:
        schedule = Schedule(self.context, list(jobs), notes=list(notes))
        if self.network.assumed:
            schedule.notes.append(
                "The other machines are asked at the start, and their cores set the number of "
                "points."
            )
        if (initiators := len(self.network.initiators)) > 1:
            schedule.notes.append(
                f"Each of {count(initiators, 'initiator')} runs the job; the figures are their sum."
            )
            if self.context[options.RATE]:
                schedule.notes.append("They share the offered rate.")
        return schedule

    def _target_cpus(self, cores: int | None) -> list[int]:
        """On a shared machine they come from the far end, since the initiator takes the first."""
        cpus = self.network.target.cpus
        usual = len(cpus)
        if self.network.shared:
            cpus = cpus[::-1]
            usual = max(1, usual // 2)
        return cpus[: cores or min(_USUAL_TARGET_CORES, usual)]

    def _huge_pages(self) -> str:
        target = self.network.target
        if self.network.assumed:
            return ""
        found = exports.find_drives(target.machine, self.drives)
        nodes = sorted({drive.numa_node or 0 for drive, _ in found})
        return ",".join(filter(None, map(target.huge_pages.get, nodes)))

    def _limit_mb_s(self, mtu: int | None) -> int | None:
        """The slower of the target's card and the initiators' together, where all are known."""
        network = self.network
        cards = [facts.card for facts in (network.target, *network.initiators)]
        known = [card for card in cards if card and card.limit_mb_s]
        if network.shared or network.assumed or self.is_existing or known != cards:
            return None
        limits = [(wire_mb_s(c.speed_mbit, mtu) if mtu else c.limit_mb_s) or 0 for c in known]
        return min(limits[0], sum(limits[1:]))
