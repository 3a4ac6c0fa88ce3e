"""The limits that control groups set on the devices under a target."""

from collections.abc import Iterator, Mapping

from nvmetune.flatpak import SandboxedSystem
from nvmetune.machine import control_groups
from nvmetune.machine.control_groups import GROUPS
from nvmetune.machine.look.model import Cap, CapKind
from nvmetune.machine.target import Target
from nvmetune_core.machine.programs_io import read_group
from nvmetune_core.system import System, whole_number

#: The first version of control groups has a file for each.
_OLD_FILES = {
    CapKind.READ_BYTES: "read_bps_device",
    CapKind.WRITE_BYTES: "write_bps_device",
    CapKind.READS: "read_iops_device",
    CapKind.WRITES: "write_iops_device",
}


def read_caps(system: System, target: Target) -> list[Cap] | None:
    if isinstance(system, SandboxedSystem) or not system.names(GROUPS):
        return None
    devices = {block.number: block.name for block in target.stack if block.number}
    for line in system.lines("/proc/self/cgroup"):
        if ":blkio:/" in line:
            return list(_old_caps(system, line.partition(":blkio:")[2], devices))
    own = read_group(system)
    ours = _with_ancestors(own or "/")
    groups = dict.fromkeys([*ours, *control_groups.groups_with(system, "io.max")])
    caps = []
    for group in groups:
        binds_us = own is not None and group in ours
        limits = control_groups.by_device(system, group, "io.max", devices)
        caps += [
            Cap(group, devices[number], kind, values[kind], binds_us)
            for number, values in limits.items()
            for kind in _OLD_FILES
            if kind in values
        ]
        # A group's latency target holds back its siblings, and all that runs in them.
        parent = group.rpartition("/")[0] or "/"
        holds_us_back = own is not None and parent in ours and group not in ours
        targets = control_groups.by_device(system, group, "io.latency", devices)
        caps += [
            Cap(group, devices[number], CapKind.LATENCY, values["target"], holds_us_back)
            for number, values in targets.items()
            if values.get("target")
        ]
    for number, values in control_groups.by_device(system, "/", "io.cost.qos", devices).items():
        if values.get("enable"):
            caps.append(Cap("/", devices[number], CapKind.COST_MODEL, 1, binds_us=True))
    return caps


def has_hidden_groups(system: System) -> bool:
    """The true root has no type. A group that a namespace shows as the root has."""
    return system.exists(f"{GROUPS}/cgroup.type")


def _with_ancestors(group: str) -> list[str]:
    names = [name for name in group.split("/") if name and name != ".."]
    return ["/" + "/".join(names[:depth]) for depth in range(len(names), -1, -1)]


def _old_caps(system: System, group: str, devices: Mapping[str, str]) -> Iterator[Cap]:
    """There, a limit holds only for the group's own processes."""
    for kind, name in _OLD_FILES.items():
        file = f"{GROUPS}/blkio{group.rstrip('/')}/blkio.throttle.{name}"
        for line in system.lines(file):
            number, _, text = line.partition(" ")
            if number in devices and 0 < (value := whole_number(text) or 0) < 2**62:
                yield Cap(group, devices[number], kind, value, binds_us=True, old_file=file)
