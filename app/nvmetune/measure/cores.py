"""Which cores carry the load, and keeping nvmetune itself off them."""

import contextlib
import os
from collections.abc import Collection, Iterator

from nvmetune.machine.cores import ranked_cpus
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target


def load_cpus(machine: Machine, target: Target, on_node: int | None = None) -> list[int]:
    """On the drive's node, as far as this process may use it."""
    allowed = os.sched_getaffinity(0)
    nodes = {p.drive.numa_node for p in target.drives} if on_node is None else {on_node}
    return ranked_cpus(machine, nodes, allowed) or sorted(allowed)


@contextlib.contextmanager
def keeping_off(machine: Machine, cpus: Collection[int]) -> Iterator[None]:
    """Where the load takes every core there is nowhere to go, and nothing changes."""
    before = os.sched_getaffinity(0)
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
