"""What systemd-oomd watches, and for how long it bears memory pressure before it kills."""

import re
from typing import NamedTuple

from nvmetune_core.system import System

_SECONDS = {"h": 3600, "min": 60, "s": 1, "ms": 0.001}
_USUAL_PATIENCE_S = 20.0


class WatchedGroup(NamedTuple):
    #: Below /sys/fs/cgroup.
    path: str
    #: Of the last ten seconds: the share in which all of its programs waited for memory.
    limit_percent: float
    patience_s: float


def watched_groups(system: System) -> list[WatchedGroup]:
    """None are watched where it does not run."""
    if not system.exists("/run/systemd/oom"):
        return []
    dump = system.ask(["oomctl", "--no-pager", "dump"]) or ""
    general, _, groups = dump.partition("Memory Pressure Monitored CGroups:")
    usual_s = _duration_s(general) or _USUAL_PATIENCE_S
    found = []
    for group in groups.split("Path: ")[1:]:
        if limit := re.search(r"Memory Pressure Limit: ([0-9.]+)%", group):
            path = group.partition("\n")[0]
            found.append(WatchedGroup(path, float(limit[1]), _duration_s(group) or usual_s))
    return found


def _duration_s(text: str) -> float:
    line = text.partition("Memory Pressure Duration:")[2].partition("\n")[0]
    parts = re.findall(r"([0-9.]+)(h|min|ms|s)\b", line)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)
