"""Processors and NUMA nodes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from nvmetune_core.system import System, whole_number

CPU_FOLDER = "/sys/devices/system/cpu"
NODE_FOLDER = "/sys/devices/system/node"
MOST_CPUS = 16384


class Cpu(NamedTuple):
    number: int
    socket: int | None
    core: int  # The lowest CPU number among the threads of its core.
    max_khz: int | None
    capacity: int | None = None  # The scheduler's measure of its speed: 1024 for the fastest.


class Node(NamedTuple):
    number: int
    cpus: tuple[int, ...]
    has_memory: bool = True
    #: The other numbers under which the kernel lists these same CPUs.
    aliases: tuple[int, ...] = ()


def parse_cpu_list(text: str | None) -> tuple[int, ...]:
    ranges = re.findall(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", text or "")
    return tuple(
        cpu
        for first, last in ranges
        for cpu in range(int(first), min(int(last or first) + 1, MOST_CPUS))
    )


def format_cpu_list(cpus: Iterable[int]) -> str:
    ranges: list[list[int]] = []
    for cpu in sorted(cpus):
        if ranges and ranges[-1][1] == cpu - 1:
            ranges[-1][1] = cpu
        else:
            ranges.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def online_cpus(system: System) -> tuple[int, ...]:
    return parse_cpu_list(system.read(f"{CPU_FOLDER}/online")) or tuple(
        int(name[3:])
        for name in system.names(CPU_FOLDER, "cpu[0-9]+")
        if system.read(f"{CPU_FOLDER}/{name}/online") != "0"
    )


def read_cpus(system: System) -> tuple[Cpu, ...]:
    return tuple(_read_cpu(system, number) for number in online_cpus(system))


def _read_cpu(system: System, number: int) -> Cpu:
    folder = f"{CPU_FOLDER}/cpu{number}"
    siblings = parse_cpu_list(system.read(f"{folder}/topology/thread_siblings_list"))
    socket = system.read_int(f"{folder}/topology/physical_package_id")
    return Cpu(
        number,
        socket=socket if socket is not None and socket >= 0 else None,
        core=min(siblings, default=number),
        max_khz=system.read_int(f"{folder}/cpufreq/cpuinfo_max_freq"),
        capacity=system.read_int(f"{folder}/cpu_capacity"),
    )


def read_nodes(system: System) -> tuple[Node, ...]:
    """Nodes that share all their CPUs count as one: `numa=fake` only divides the memory."""
    nodes: list[Node] = []
    for number in _node_numbers(system):
        cpus = parse_cpu_list(system.read(f"{NODE_FOLDER}/node{number}/cpulist"))
        has_memory = _has_memory(system, number)
        for place, twin in enumerate(nodes):
            if cpus and twin.cpus == cpus:
                aliases = (*twin.aliases, number)
                nodes[place] = Node(twin.number, cpus, twin.has_memory or has_memory, aliases)
                break
        else:
            nodes.append(Node(number, cpus, has_memory))
    return tuple(nodes)


def nodes_by_distance(system: System, number: int) -> list[int]:
    """Every node, the nearest to this one first. Empty where the firmware does not tell."""
    words = (system.read(f"{NODE_FOLDER}/node{number}/distance") or "").split()
    distances = [whole_number(word) or 0 for word in words]
    return [node for _, node in sorted(zip(distances, _node_numbers(system), strict=False))]


def nearest_memory_node(system: System, number: int) -> int:
    """The node itself, unless it has no memory."""
    candidates = (number, *nodes_by_distance(system, number), *_node_numbers(system))
    return next((node for node in candidates if _has_memory(system, node)), number)


def _node_numbers(system: System) -> list[int]:
    return [int(name[4:]) for name in system.names(NODE_FOLDER, "node[0-9]+")]


def _has_memory(system: System, number: int) -> bool:
    listed = parse_cpu_list(system.read(f"{NODE_FOLDER}/has_memory"))
    return not listed or number in listed


def read_cpuinfo(system: System) -> dict[str, str]:
    """The fields that /proc/cpuinfo gives for the first processor."""
    first = (system.read("/proc/cpuinfo") or "").partition("\n\n")[0]
    pairs = (line.partition(":") for line in first.split("\n"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}
