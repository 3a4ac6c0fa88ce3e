"""How far the kernel reads ahead of a program, and what counts as far too little or too much."""

from collections.abc import Iterable

from nvmetune_core.machine.blocks import Block, BlockKind
from nvmetune_core.system import System

READ_AHEAD = "queue/read_ahead_kb"
#: The kernel's default.
_USUAL_KIB = 128
_LEAST_KIB = 64
#: What TuneD's profile for throughput sets.
_MOST_KIB = 4096


def better_read_ahead_kib(system: System, block: Block, stack: Iterable[Block]) -> int | None:
    """None where the present one is reasonable. `stack` is the block and all beneath it."""
    now_kib = system.read_int(f"{block.folder}/{READ_AHEAD}")
    # The kernel reads two of a device's best requests ahead: on an array, two whole stripes.
    kernels_kib = 2 * (system.read_int(f"{block.folder}/queue/optimal_io_size") or 0) >> 10
    most_kib = _MOST_KIB
    if any(each.kind is BlockKind.RAID for each in stack):
        most_kib = max(most_kib, kernels_kib)
    if now_kib is None or _LEAST_KIB <= now_kib <= most_kib:
        return None
    return kernels_kib if _USUAL_KIB <= kernels_kib <= most_kib else _USUAL_KIB
