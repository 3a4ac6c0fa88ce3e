"""Each NUMA node's pool of 2 MiB pages."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from nvmetune_core.machine.cpus import NODE_FOLDER, nearest_memory_node
from nvmetune_core.system import System

_PAGE_MB = 2


class Pool(NamedTuple):
    node: int
    pages: int
    free_mb: int


def pool_of(node: int | str) -> str:
    return f"{NODE_FOLDER}/node{node}/hugepages/hugepages-2048kB"


def free_mb(system: System, node: int) -> int | None:
    free = system.read_int(f"{pool_of(node)}/free_hugepages")
    return None if free is None else free * _PAGE_MB


def nearest_pool(system: System, node: int) -> Pool:
    home = nearest_memory_node(system, node)
    pages = system.read_int(f"{pool_of(home)}/nr_hugepages") or 0
    return Pool(home, pages, free_mb(system, home) or 0)


def counts_for(wanted_mb: Mapping[Pool, int]) -> str:
    """The pools' sizes that leave this much free in each, as `node:pages,...`."""
    return ",".join(
        f"{pool.node}:{pool.pages + math.ceil((megabytes - pool.free_mb) / _PAGE_MB)}"
        for pool, megabytes in sorted(wanted_mb.items())
        if megabytes > pool.free_mb
    )


def counts_to_free(system: System, nodes: Collection[int], wanted_mb: int) -> str:
    return counts_for({nearest_pool(system, node): wanted_mb for node in nodes})
