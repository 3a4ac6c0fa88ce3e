"""Processors and NUMA nodes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from nvmetune_core.system import System

CPU_FOLDER = "/sys/devices/system/cpu"
NODE_FOLDER = "/sys/devices/system/node"
MOST_CPUS = 16384


class Cpu(NamedTuple):
    number: int
    socket: int | None
    core: int  # The lowest CPU number among the threads of its core.
    max_khz: int | None


class Node(NamedTuple):
    number: int
    cpus: tuple[int, ...]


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
    )


def read_nodes(system: System) -> tuple[Node, ...]:
    return tuple(
        Node(int(name[4:]), parse_cpu_list(system.read(f"{NODE_FOLDER}/{name}/cpulist")))
        for name in system.names(NODE_FOLDER, "node[0-9]+")
    )


def read_cpuinfo(system: System) -> dict[str, str]:
    """The fields that /proc/cpuinfo gives for the first processor."""
    first = (system.read("/proc/cpuinfo") or "").partition("\n\n")[0]
    pairs = (line.partition(":") for line in first.split("\n"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}
