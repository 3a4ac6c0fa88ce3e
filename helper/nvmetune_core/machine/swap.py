"""The swap areas in use, and what lies under them."""

from typing import NamedTuple

from nvmetune_core.machine.blocks import Block, BlockGraph, unescape
from nvmetune_core.machine.memory import read_meminfo
from nvmetune_core.system import System, whole_number

#: The journal's name for an area that nvmetune made.
SWAP_ID = "swap-area"
#: The journal's name for an area that nvmetune turned off.
SWAP_OFF_ID = "swap-off"
PRIORITY = 10
_MOST_TIMES_THE_MEMORY = 16


def most_swap_bytes(system: System) -> int | None:
    """The kernel keeps about 3 bytes of memory for each page of swap: at this size, 1.2% of it."""
    memory_bytes = read_meminfo(system).get("MemTotal")
    return memory_bytes and _MOST_TIMES_THE_MEMORY * memory_bytes >> 20 << 20


class SwapArea(NamedTuple):
    path: str
    size_bytes: int
    used_bytes: int
    priority: int
    #: From its own device, or its file system's, down to the disks.
    stack: tuple[Block, ...]
    for_hibernation: bool

    @property
    def is_zram(self) -> bool:
        return self.path.startswith("/dev/zram")


def read_swap(system: System, graph: BlockGraph) -> list[SwapArea]:
    resume_device = system.read("/sys/power/resume")
    resumes_from_file = bool(system.read_int("/sys/power/resume_offset"))
    areas = []
    for line in system.lines("/proc/swaps")[1:]:
        fields = line.split()
        numbers = [number for number in map(whole_number, fields[2:]) if number is not None]
        if len(numbers) != 3:
            continue
        size_kib, used_kib, priority = numbers
        path = unescape(fields[0])
        is_file = fields[1] == "file"
        stack = graph.stack_holding(path) if is_file else graph.stack_below(graph.named(path) or "")
        is_on_resume_device = bool(stack) and stack[0].number == resume_device
        area = SwapArea(
            path=path,
            size_bytes=size_kib << 10,
            used_bytes=used_kib << 10,
            priority=priority,
            stack=tuple(stack),
            for_hibernation=is_on_resume_device and is_file == resumes_from_file,
        )
        areas.append(area)
    return areas
