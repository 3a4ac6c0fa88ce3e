"""Which cores are best placed to carry a drive's load."""

from collections.abc import Collection

from nvmetune.topology.machine import Machine


def ranked_cpus(
    machine: Machine, nodes: Collection[int | None], allowed: Collection[int] | None = None
) -> list[int]:
    """One CPU of each core on these nodes, or on any where they have none; the best first.

    It is the core's first thread, which stays online when SMT goes off.
    """
    near = {cpu for node in machine.nodes if node.number in nodes for cpu in node.cpus}
    usable = [cpu for cpu in machine.cpus if allowed is None or cpu.number in allowed]
    usable = [cpu for cpu in usable if cpu.number in near] or usable
    cores = {cpu.core: cpu for cpu in reversed(usable)}
    fastest_khz = max((cpu.max_khz or 0 for cpu in usable), default=0)
    # Performance cores before efficiency cores; core 0, which gets most housekeeping, last of its
    # kind. Cores of one kind differ by a few percent, and that must not reorder them.
    ranked = sorted(
        cores.values(), key=lambda c: ((c.max_khz or 0) < 0.9 * fastest_khz, c.core == 0, c.number)
    )
    return [cpu.number for cpu in ranked]
