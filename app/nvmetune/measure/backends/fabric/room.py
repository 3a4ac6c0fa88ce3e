"""The memory that SPDK needs at each end, for the largest of a study's runs."""

from collections import Counter
from collections.abc import Sequence

from nvmetune.machine.summary import DriveSummary
from nvmetune.measure.backends.fabric import options
from nvmetune.measure.backends.fabric.facts import EndFacts
from nvmetune.measure.backends.fabric.jobs import FabricContext, wiring_of
from nvmetune.measure.job import Job
from nvmetune_core.fabric import SPDK
from nvmetune_core.fio.engines import Program
from nvmetune_core.machine.huge_pages import Pool
from nvmetune_core.spdk import memory

#: By pool: the megabytes that must be free in it.
Wanted = Counter[Pool]


def most_connections(context: FabricContext, jobs: Sequence[Job]) -> int:
    """Each controller has one for its administration too."""
    topology = context.topology
    cpus = max(len(facts.usable_cpus) for facts in context.network.initiators)
    queues = []
    for job in jobs:
        wiring = wiring_of(job)
        if wiring.initiator_stack == SPDK:  # perf and fio's NVMe plugin have one for each drive.
            queues.append(job.stream.jobs_of_a_group * topology.drives // topology.subsystems)
        else:
            queues.append((wiring.queues or cpus) + wiring.poll_queues)
    return (max(queues, default=0) + 1) * topology.own_subsystems * topology.initiators


def for_target(
    context: FabricContext, jobs: Sequence[Job], drives: Sequence[DriveSummary]
) -> Wanted:
    """It needs huge pages only where it serves drives, and then on their nodes."""
    cores = [len(w.target_cpus) for w in map(wiring_of, jobs) if w.target_stack == SPDK]
    if not cores:
        return Counter()
    connections = most_connections(context, jobs)
    pools = memory.for_target(max(cores), len(drives), connections, context[options.BUFFERS] or 0)
    near = {_pool(context.network.target, drive.numa_node) for drive in drives}
    return Counter(dict.fromkeys(near, pools.memory_mb))


def for_initiator(context: FabricContext, jobs: Sequence[Job], facts: EndFacts) -> Wanted:
    """Only fio's plugins cannot do without them."""
    streams = [job.stream for job in jobs if job.stream.uses_spdk]
    sizes = [
        memory.for_load(stream, context.topology.own_drives).memory_mb
        for stream in streams
        if stream.traits.program is Program.FIO
    ]
    node = facts.cards[0].numa_node if facts.cards else None
    return Counter({_pool(facts, node): max(sizes)} if sizes else {})


def _pool(facts: EndFacts, node: int | None) -> Pool:
    return facts.huge_pages.get(node or 0) or next(iter(facts.huge_pages.values()))
