"""What the kernel has counted on the disks under a target, for every program together."""

import re
from typing import NamedTuple

from nvmetune.machine.disk_counts import DiskCounts, add_up, read_disk_counts
from nvmetune.machine.target import Target
from nvmetune_core.system import System

_ADMIN_QUEUE = "0"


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


def read_requests(
    system: System, target: Target, with_other_namespaces: bool = False
) -> DiskCounts | None:
    """None where any of its disks keeps no count."""
    namespaces = [route.namespace for route in target.routes]
    if with_other_namespaces:
        namespaces = [each for placed in target.drives for each in placed.drive.namespaces]
    nvme = {namespace.name for namespace in namespaces}
    folders = [namespace.path_folder for namespace in namespaces]
    folders += [disk.folder for disk in target.disks if disk.name not in nvme]
    counts = [read_disk_counts(system, folder) for folder in folders]
    return None if None in counts or not counts else add_up(filter(None, counts))
