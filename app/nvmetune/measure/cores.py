"""Which cores carry the load, and keeping nvmetune itself off them."""

import contextlib
import os
from collections.abc import Collection, Iterator

from nvmetune.measure.targets import Target
from nvmetune.topology.machine import Machine


def load_cpus(machine: Machine, target: Target, on_node: int | None = None) -> list[int]:
    """One CPU of each core on the drive's node, the best first.

    It is the core's first thread, which stays online when SMT goes off.
    """
    allowed = os.sched_getaffinity(0)
    numbers = {p.drive.numa_node for p in target.drives} if on_node is None else {on_node}
    near = {cpu for node in machine.nodes if node.number in numbers for cpu in node.cpus}
    usable = [cpu for cpu in machine.cpus if cpu.number in allowed]
    usable = [cpu for cpu in usable if cpu.number in near] or usable
    cores = {cpu.core: cpu for cpu in reversed(usable)}
    fastest_khz = max((cpu.max_khz or 0 for cpu in usable), default=0)
    # Performance cores before efficiency cores; core 0, which gets most housekeeping, last of its
    # kind. Cores of one kind differ by a few percent, and that must not reorder them.
    ranked = sorted(
        cores.values(), key=lambda c: ((c.max_khz or 0) < 0.9 * fastest_khz, c.core == 0, c.number)
    )
    return [cpu.number for cpu in ranked] or sorted(allowed)


@contextlib.contextmanager
def keeping_off(machine: Machine, cpus: Collection[int], before: set[int]) -> Iterator[None]:
    """Where the load takes every core there is nowhere to go, and nothing changes."""
    loaded_cores = {cpu.core for cpu in machine.cpus if cpu.number in cpus}
    siblings = {cpu.number for cpu in machine.cpus if cpu.core in loaded_cores}
    _move_every_thread(before - siblings - set(cpus) or before - set(cpus) or before)
    try:
        yield
    finally:
        _move_every_thread(before)


def _move_every_thread(cpus: Collection[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # The thread has ended, or the CPUs went offline.
            os.sched_setaffinity(int(thread), cpus)
