"""The rules, by subject. Importing a module registers its rules."""

from nvmetune.checklist.rules import (
    cpu,
    daemons,
    health,
    memory,
    network,
    placement,
    polling,
    queue,
    remedies,
    software,
    spdk,
    state,
    target,
)

__all__ = [
    "cpu",
    "daemons",
    "health",
    "memory",
    "network",
    "placement",
    "polling",
    "queue",
    "remedies",
    "software",
    "spdk",
    "state",
    "target",
]
