"""What each process has read from storage and written to it. Only root sees other users'."""

import os
import re
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from nvmetune_core.machine.blocks import BlockGraph
from nvmetune_core.system import System, whole_number

_BYTES = re.compile(
    r"^read_bytes: ([0-9]{1,19})\nwrite_bytes: ([0-9]{1,19})\ncancelled_write_bytes: ([0-9]{1,19})",
    re.MULTILINE,
)
#: The name may hold anything, brackets too, so it runs to the last one.
_STAT = re.compile(r"[0-9]+ \((.*)\) \S ([0-9]{1,10}) ", re.DOTALL)
_MOST_FILES = 2000
SAMPLE_S = 1.0


class Moved(NamedTuple):
    """On any device. A write counts when it enters the page cache."""

    read_bytes: int
    write_bytes: int

    def less(self, part: "Moved") -> "Moved":
        return Moved(*(max(0, whole - some) for whole, some in zip(self, part, strict=True)))


class Process(NamedTuple):
    name: str
    parent: int
    #: Its control group's path, such as /system.slice/cron.service. Empty if it is not known.
    group: str


def read_moved(system: System) -> dict[int, Moved]:
    """By process id. A process's counts take in those of each child that it has waited for."""
    moved = {}
    for pid in system.names("/proc", "[0-9]{1,10}"):
        if found := _BYTES.search(system.read(f"/proc/{pid}/io") or ""):
            read, written, cancelled = map(int, found.groups())
            moved[int(pid)] = Moved(read, max(0, written - cancelled))
    return moved


def read_process(system: System, pid: int) -> Process | None:
    if not (found := _STAT.match(system.read(f"/proc/{pid}/stat") or "")):
        return None
    return Process(found[1], whole_number(found[2]) or 0, read_group(system, str(pid)) or "")


def read_group(system: System, process: str = "self") -> str | None:
    """Its place in the unified hierarchy of control groups."""
    for line in system.lines(f"/proc/{process}/cgroup"):
        if line.startswith("0::/"):
            return line.removeprefix("0::")
    return None


def open_paths(system: System, pid: int) -> list[str]:
    """Only the links are read, so a file on a dead server cannot hang us."""
    paths = []
    for number in system.names(f"/proc/{pid}/fd")[:_MOST_FILES]:
        try:
            path = os.readlink(system.path(f"/proc/{pid}/fd/{number}"))
        except OSError:
            continue
        if path.startswith("/"):
            paths.append(path.removesuffix(" (deleted)"))
    return paths


def has_file_on(blocks: BlockGraph, disks: Collection[str], paths: Iterable[str]) -> bool:
    for path in paths:
        device = blocks.named(path)
        stack = blocks.stack_below(device) if device else blocks.stack_holding(path)
        if any(block.name in disks for block in stack):
            return True
    return False


def sample_programs(system: System, disk: str) -> list[tuple[Process, Moved]]:
    """What those with a file open on the disk move in `SAMPLE_S`."""
    before = read_moved(system)
    time.sleep(SAMPLE_S)
    blocks = BlockGraph(system)
    found = []
    for pid, now in read_moved(system).items():
        moved = now.less(before.get(pid, now))
        if not any(moved) or not has_file_on(blocks, [disk], open_paths(system, pid)):
            continue
        if process := read_process(system, pid):
            found.append((process, moved))
    return found
