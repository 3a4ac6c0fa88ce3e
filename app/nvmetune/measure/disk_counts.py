"""What the kernel has counted on the disks under a target, for every program together."""

import re
from typing import NamedTuple

from nvmetune.machine.target import Target
from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.system import System

# Places in /sys/block/DISK/stat. Older kernels end before the discards, or before the flushes.
_SECTORS_READ = 2
_SECTORS_WRITTEN = 6
_WRITES_DISCARDS_AND_FLUSHES = (4, 11, 15)
_ADMIN_QUEUE = "0"


class DiskCounts(NamedTuple):
    read_bytes: int
    written_bytes: int
    #: Every request that is not a read.
    other_requests: int


class Interrupts(NamedTuple):
    of_requests: int
    #: Of commands that ask the drive about itself, as for its temperature.
    of_commands: int


def read_interrupts(system: System, target: Target) -> Interrupts | None:
    """None where the kernel does not list those of all its drives."""
    names = [placed.drive.name for placed in target.drives if placed.drive.pci]
    if not names or len(names) < len(target.drives):
        return None
    queue = re.compile(rf"\b(?:{'|'.join(names)})q([0-9]+)")
    lines = system.lines("/proc/interrupts")
    columns = len(lines[0].split()) if lines else 0
    of_requests = []
    of_commands = []
    for line in lines[1:]:
        if queues := set(queue.findall(line)):
            count = sum(int(cell) for cell in line.split()[1 : columns + 1] if cell.isdecimal())
            if queues == {_ADMIN_QUEUE}:
                of_commands.append(count)
            else:
                of_requests.append(count)
    return Interrupts(sum(of_requests), sum(of_commands)) if of_requests else None


def read_disk_counts(
    system: System, target: Target, with_other_namespaces: bool = False
) -> DiskCounts | None:
    """None where any of its disks keeps no count."""
    namespaces = [route.namespace for route in target.routes]
    if with_other_namespaces:
        namespaces = [each for placed in target.drives for each in placed.drive.namespaces]
    nvme = {namespace.name for namespace in namespaces}
    folders = [namespace.path_folder for namespace in namespaces]
    folders += [disk.folder for disk in target.disks if disk.name not in nvme]
    rows = []
    for folder in folders:
        fields = (system.read(f"{folder}/stat") or "").split()
        if len(fields) <= _SECTORS_WRITTEN or system.read(f"{folder}/queue/iostats") != "1":
            return None
        rows.append(dict(enumerate(map(int, fields))))
    if not rows:
        return None
    return DiskCounts(
        read_bytes=sum(row[_SECTORS_READ] for row in rows) * SECTOR_BYTES,
        written_bytes=sum(row[_SECTORS_WRITTEN] for row in rows) * SECTOR_BYTES,
        other_requests=sum(row.get(at, 0) for row in rows for at in _WRITES_DISCARDS_AND_FLUSHES),
    )
