"""Which daemons run, found without asking systemd or running a program."""

from nvmetune_core.system import System

_SLICES = tuple(f"/sys/fs/cgroup{tree}/system.slice" for tree in ("", "/systemd", "/unified"))
_COMMAND_NAME_LENGTH = 15  # The kernel cuts /proc/PID/comm there.


def unit_is_running(system: System, name: str) -> bool | None:
    """None where systemd's control groups cannot be seen."""
    slices = [folder for folder in _SLICES if system.exists(folder)]
    if not slices:
        return None
    return any(system.exists(f"{folder}/{name}.service") for folder in slices)


def process_names(system: System) -> frozenset[str]:
    names = (system.read(f"/proc/{pid}/comm") for pid in system.names("/proc", "[0-9]+"))
    return frozenset(name for name in names if name)


def has_process(names: frozenset[str], name: str) -> bool:
    return name[:_COMMAND_NAME_LENGTH] in names
