"""The swap areas in use, and what lies under them."""

from typing import NamedTuple

from nvmetune_core.machine.blocks import Block, BlockGraph, unescape
from nvmetune_core.system import System, whole_number

#: The journal's names for an area that nvmetune made, and for one that it turned off.
SWAP_ID, SWAP_OFF_ID = "swap-area", "swap-off"
PRIORITY = 10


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
    areas, resume = [], system.read("/sys/power/resume")
    in_a_file = bool(system.read_int("/sys/power/resume_offset"))
    for fields in (line.split() for line in system.lines("/proc/swaps")[1:]):
        numbers = [number for number in map(whole_number, fields[2:]) if number is not None]
        if len(numbers) == 3:
            path, is_file = unescape(fields[0]), fields[1] == "file"
            stack = (
                stack_under(graph, path) if is_file else graph.stack_below(graph.named(path) or "")
            )
            resumes = bool(stack) and stack[0].number == resume and is_file == in_a_file
            sizes = numbers[0] << 10, numbers[1] << 10
            areas.append(SwapArea(path, *sizes, numbers[2], tuple(stack), resumes))
    return areas


def stack_under(graph: BlockGraph, path: str) -> list[Block]:
    above = [m for m in graph.mounts if f"{path}/".startswith(m.folder.rstrip("/") + "/")]
    mount = max(reversed(above), key=lambda mount: len(mount.folder), default=None)
    return [
        b for name in (graph.devices_of(mount) if mount else ()) for b in graph.stack_below(name)
    ]
