"""Which programs and units cause the I/O on a target's drives.

A control group counts by device, but only where the io controller is on. A process always counts,
but for all devices together, and only for its own user to see. So both are read.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from nvmetune.machine import control_groups
from nvmetune.machine.disk_counts import (
    Count,
    DiskCounts,
    add_up,
    queue_folders,
    read_disk_counts,
    read_target_counts,
)
from nvmetune.machine.target import Target
from nvmetune_core.errors import printable
from nvmetune_core.machine.blocks import BlockGraph
from nvmetune_core.machine.programs_io import (
    Moved,
    Process,
    has_file_on,
    open_paths,
    read_group,
    read_moved,
    read_process,
)
from nvmetune_core.system import System

_NOTHING = Moved(0, 0)
#: The scopes in which the helper runs nvmetune's own loads.
_OWN_UNITS = "nvmetune-"
_MOST_ANCESTORS = 64


class Source(Struct):
    """A program by its name or, for what no visible program accounts for, a unit."""

    name: str
    read_bytes: Count
    write_bytes: Count
    #: The service or scope that it runs in, where that is known.
    unit: str = ""

    @property
    def moved_bytes(self) -> int:
        return self.read_bytes + self.write_bytes

    @property
    def label(self) -> str:
        """A login's or a terminal's scope would tell its owner nothing."""
        if self.unit.endswith(".service") and self.unit != self.name:
            return f"{self.name} ({self.unit})"
        return self.name


def source_of(process: Process, moved: Moved) -> Source:
    return Source(printable(process.name), *moved, unit=_unit_name(process.group))


def merged(sources: Iterable[Source]) -> list[Source]:
    """One for each name, the busiest first."""
    found: dict[str, Source] = {}
    for source in sources:
        same = found.setdefault(source.name, Source(source.name, 0, 0, source.unit))
        same.read_bytes += source.read_bytes
        same.write_bytes += source.write_bytes
    busy = (source for source in found.values() if source.moved_bytes)
    return sorted(busy, key=lambda source: -source.moved_bytes)


class Programs(Protocol):
    """A view of the processes: this user's own, or root's through the helper."""

    def moved(self) -> dict[int, Moved]: ...

    def process(self, pid: int) -> Process | None: ...

    def has_file_on(self, pid: int, disks: Collection[str]) -> bool: ...


class _OwnView:
    def __init__(self, system: System, blocks: BlockGraph) -> None:
        self._system = system
        self._blocks = blocks

    def moved(self) -> dict[int, Moved]:
        return read_moved(self._system)

    def process(self, pid: int) -> Process | None:
        return read_process(self._system, pid)

    def has_file_on(self, pid: int, disks: Collection[str]) -> bool:
        return has_file_on(self._blocks, disks, open_paths(self._system, pid))


class SourceCounter:
    """Each `take` gives what others did since the one before. It keeps only the last readings.

    With `beside_own_load`, our own control group is left out, since our load is counted in it.
    """

    def __init__(
        self,
        system: System,
        blocks: BlockGraph,
        target: Target,
        beside_own_load: bool = False,
        programs: Programs | None = None,
    ) -> None:
        self._view = programs or _OwnView(system, blocks)
        self._system = system
        self._blocks = blocks
        self._target = target
        self._beside_own_load = beside_own_load
        self._own_group = read_group(system) or "/"
        self._moved = self._view.moved()
        self._known = self._identify({})
        self._groups = self._read_groups()
        self._here = read_target_counts(system, target)
        self._elsewhere = self._read_other_disks()

    def take(self) -> list[Source]:
        programs = self._programs()
        sources = [source_of(process, moved) for process, moved in programs]
        return merged([*sources, *self._units(programs)])

    def _programs(self) -> list[tuple[Process, Moved]]:
        here = read_target_counts(self._system, self._target)
        elsewhere = self._read_other_disks()
        on_target = here.since(self._here) if here and self._here else None
        on_others = elsewhere.since(self._elsewhere)
        self._here = here
        self._elsewhere = elsewhere
        found = []
        for pid, moved in self._newly_moved().items():
            process = self._known.get(pid)
            if process and any(moved) and not self._is_ours(pid):
                found.append((process, self._share_here(pid, moved, on_target, on_others)))
        return found

    def _newly_moved(self) -> dict[int, Moved]:
        before = self._moved
        known_before = self._known
        self._moved = self._view.moved()
        self._known = self._identify(before)
        new = {pid: now.less(before.get(pid, _NOTHING)) for pid, now in self._moved.items()}
        for pid, process in known_before.items():
            # All that an ended process ever moved has now passed to the nearest living ancestor.
            if pid not in self._moved:
                heir = process.parent
                for _ in range(_MOST_ANCESTORS):
                    if heir in new or heir not in known_before:
                        break
                    heir = known_before[heir].parent
                if heir in new:
                    new[heir] = new[heir].less(before[pid])
        return new

    def _identify(self, before: Mapping[int, Moved]) -> dict[int, Process]:
        """Those that have moved anything. Only one that has moved more is read again."""
        known = {}
        for pid, moved in self._moved.items():
            if before.get(pid) == moved and pid in self._known:
                known[pid] = self._known[pid]
            elif any(moved) and (process := self._view.process(pid)):
                known[pid] = process
        return known

    def _is_ours(self, pid: int) -> bool:
        for _ in range(_MOST_ANCESTORS):
            if pid == os.getpid():
                return True
            if not (process := self._known.get(pid) or self._view.process(pid)):
                return False
            if self._beside_own_load and _unit_name(process.group).startswith(_OWN_UNITS):
                return True
            pid = process.parent
        return False

    def _share_here(
        self, pid: int, moved: Moved, on_target: DiskCounts | None, on_others: DiskCounts
    ) -> Moved:
        """It goes to the disks that moved enough to account for it. Else its open files decide."""

        def is_here(amount: int, here: int, elsewhere: int) -> bool:
            fits_here = amount <= 2 * here
            if on_target and fits_here != (amount <= 2 * elsewhere):
                return fits_here
            disks = [disk.name for disk in self._target.disks]
            return amount > 0 and self._view.has_file_on(pid, disks)

        here = on_target or DiskCounts()
        read_bytes = 0
        write_bytes = 0
        if is_here(moved.read_bytes, here.read_bytes, on_others.read_bytes):
            read_bytes = min(moved.read_bytes, here.read_bytes) if on_target else moved.read_bytes
        if is_here(moved.write_bytes, here.write_bytes, on_others.write_bytes):
            write_bytes = moved.write_bytes
        return Moved(read_bytes, write_bytes)

    def _units(self, programs: list[tuple[Process, Moved]]) -> list[Source]:
        """What each group did by itself, beyond its children and the programs that were seen."""
        before = self._groups
        self._groups = self._read_groups()
        done = {path: now.less(before.get(path, _NOTHING)) for path, now in self._groups.items()}
        explained: defaultdict[str, list[Moved]] = defaultdict(list)
        for path, moved in done.items():
            explained[os.path.dirname(path)].append(moved)
        for process, moved in programs:
            explained[self._counting_group(process.group)].append(moved)
        own = self._counting_group(self._own_group)
        sources = []
        for path, moved in done.items():
            unit = _unit_name(path)
            if self._beside_own_load and (path == own or unit.startswith(_OWN_UNITS)):
                continue
            # A slice also keeps the counts of scopes that have ended, such as our own loads'.
            if self._beside_own_load and path.endswith(".slice"):
                continue
            rest = moved
            for part in explained[path]:
                rest = rest.less(part)
            sources.append(Source(unit, *rest, unit=unit))
        return sources

    def _counting_group(self, path: str) -> str:
        while path not in self._groups and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return path

    def _read_groups(self) -> dict[str, Moved]:
        """Encryption's threads write in the kernel's name, so the layer with most counts."""
        disks = {disk.number for disk in self._target.disks}
        numbers = {block.number for block in self._target.stack}
        groups = {}
        for path in control_groups.groups_with(self._system, "io.stat"):
            devices = control_groups.by_device(self._system, path, "io.stat", numbers)
            most = []
            for key in ("rbytes", "wbytes"):
                counts = {number: values.get(key, 0) for number, values in devices.items()}
                on_disks = sum(count for number, count in counts.items() if number in disks)
                most.append(max([on_disks, *counts.values()]))
            groups[path] = Moved(*most)
        return groups

    def _read_other_disks(self) -> DiskCounts:
        target = self._target
        own = {block.folder for block in target.stack}
        own.update(folder for disk in target.disks for folder in queue_folders(target, disk))
        others = (b for b in self._blocks.blocks.values() if b.is_disk and b.folder not in own)
        return add_up(filter(None, (read_disk_counts(self._system, b.folder) for b in others)))


def _unit_name(group: str) -> str:
    return printable(control_groups.unit_of(group), 120)
