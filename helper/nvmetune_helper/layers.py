"""Finds the same blocks in each layer between a file system and its drive, to read them there."""

from collections.abc import Callable, Sequence

from nvmetune_core.errors import Refused, printable
from nvmetune_core.machine.block_identity import size_bytes_of
from nvmetune_core.machine.blocks import Block, BlockGraph
from nvmetune_core.machine.drives import Namespace
from nvmetune_helper.blanks import window_starts
from nvmetune_helper.mappings import Mapping, Place
from nvmetune_helper.root_system import RootSystem


def place_window(
    system: RootSystem,
    namespace: Namespace,
    top: str,
    span_bytes: int,
    blank_share: Callable[[int], float],
) -> list[Place]:
    """Each layer, from the top down, with the window's offset in it.

    Blocks that were never written read falsely fast, so it takes the fullest of some windows.
    """
    graph = BlockGraph(system, (namespace.folder,))
    stack = graph.stack_below(top)
    if not stack or stack[-1].name != namespace.name:
        raise Refused(f"{printable(top)} does not lie on {namespace.name} alone.")
    starts = window_starts(size_bytes_of(system, stack[0]), span_bytes)
    mappings = [Mapping(system, graph, upper) for upper in stack[:-1]]
    chains = (_follow(stack, start, span_bytes, mappings) for start in starts)
    if not (whole := [places for places in chains if places]):
        raise Refused(
            f"The blocks of {stack[0].label} cannot be followed down to the drive. That works for "
            "partitions, LUKS and plain LVM volumes."
        )
    return min(whole, key=lambda places: blank_share(places[-1].offset))


def _follow(
    stack: Sequence[Block], start: int, length: int, mappings: Sequence[Mapping]
) -> list[Place] | None:
    places = [Place(stack[0], start)]
    for mapping, lower in zip(mappings, stack[1:], strict=True):
        below = mapping.below(places[-1].offset, length)
        if below is None or below.block != lower:
            return None
        places.append(below)
    return places
