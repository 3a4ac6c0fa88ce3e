"""A job between two ends, and what a network study has to go on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nvmetune.measure.backends.fabric.facts import Network
from nvmetune.measure.backends.fabric.topology import Topology
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune_core.fabric import SPDK, Sockets
from nvmetune_core.machine.cpus import format_cpu_list
from nvmetune_core.machine.drives import Route
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change

#: In a wiring's change, the cards of whichever machine it is made on.
THE_CARD = Subject.card("")


class Wiring(NamedTuple):
    """How the two ends of a fabric are set up for a run."""

    target_stack: str
    initiator_stack: str
    #: Empty for the kernel's target, unless its card's interrupts are steered.
    target_cpus: tuple[int, ...]
    #: Those of the kernel's initiator to each subsystem; with 0, one for each CPU.
    queues: int = 0
    poll_queues: int = 0
    target_sockets: Sockets = Sockets()
    initiator_sockets: Sockets = Sockets()
    target_changes: tuple[Change, ...] = ()
    initiator_changes: tuple[Change, ...] = ()

    def exports_like(self, other: "Wiring") -> bool:
        if self.target_stack != other.target_stack:
            return False
        alike = (self.target_cpus, self.target_sockets) == (other.target_cpus, other.target_sockets)
        return alike or self.target_stack != SPDK


@dataclass(frozen=True, kw_only=True)
class FabricJob(Job):
    wiring: Wiring
    topology: Topology
    #: Whether it is the target that the study is about. The other end should not be the limit.
    studies_target: bool = False

    @property
    def every_change(self) -> tuple[Change, ...]:
        return *self.wiring.target_changes, *self.wiring.initiator_changes

    @property
    def particulars(self) -> Mapping[str, object]:
        wiring = self.wiring
        topology = self.topology
        network = {
            "target_stack": wiring.target_stack,
            "target_cores": len(wiring.target_cpus) or None,
            "target_cpus": format_cpu_list(wiring.target_cpus),
            "subsystems": topology.subsystems,
            "addresses": len(topology.addresses),
            "initiators": topology.initiators,
            "queues": wiring.queues or None,
            "in_flight": self.stream.depth * topology.initiators,
            "target_changes": {change.tunable: change.value for change in wiring.target_changes},
            "initiator_changes": {each.tunable: each.value for each in wiring.initiator_changes},
        }
        return {
            "drives": topology.own_drives,
            "drives_per_job": self.stream.drives_of_a_job(topology.own_drives),
            "network": network,
        }


@dataclass(frozen=True, kw_only=True)
class FabricContext(StudyContext):
    network: Network
    topology: Topology
    #: The ways to the drives that this machine exports.
    own_routes: tuple[Route, ...] = ()


def wiring_of(job: Job) -> Wiring:
    assert isinstance(job, FabricJob)
    return job.wiring
