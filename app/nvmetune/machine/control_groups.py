"""Control groups: the I/O that each has done, and the limits that each is held to."""

from collections.abc import Collection, Iterator

from nvmetune_core.system import System, whole_number

GROUPS = "/sys/fs/cgroup"
#: The kernel's own files have a dot after their controller's name. So do systemd's units.
_FILE = r"(cgroup|cpu|cpuset|io|irq|memory|pids|hugetlb|rdma|misc|dmem)\."
_MOST_GROUPS = 5000
_UNITS = (".service", ".scope")


def groups_with(system: System, file: str) -> Iterator[str]:
    """Each group's path, parents first. A group has a controller's file only if its parent has."""
    waiting = [""]
    for _ in range(_MOST_GROUPS):
        if not waiting:
            return
        parent = waiting.pop()
        for name in system.names(GROUPS + parent, f"(?!{_FILE}).+"):
            if system.exists(f"{GROUPS}{parent}/{name}/{file}"):
                waiting.append(f"{parent}/{name}")
                yield f"{parent}/{name}"


def by_device(
    system: System, group: str, file: str, numbers: Collection[str | None]
) -> dict[str, dict[str, int]]:
    """Lines such as `259:0 rbps=2000000 wbps=max`, of these devices, less what is no number."""
    found = {}
    for line in system.lines(f"{GROUPS}{group.rstrip('/')}/{file}"):
        device, _, rest = line.partition(" ")
        if device in numbers:
            pairs = (word.partition("=") for word in rest.split())
            values = {key: whole_number(text) for key, _, text in pairs}
            found[device] = {
                key: value
                for key, value in values.items()
                if value is not None and 0 <= value < 2**62
            }
    return found


def is_within(group: str, ancestor: str) -> bool:
    return f"{group}/".startswith(ancestor.rstrip("/") + "/")


def unit_of(group: str) -> str:
    """The innermost service or scope. A slice, or a group that is not systemd's, is its own."""
    names = group.strip("/").split("/")
    return next((name for name in reversed(names) if name.endswith(_UNITS)), names[-1])
