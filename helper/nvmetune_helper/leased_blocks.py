"""Finds a partition, a volume or an array that a lease asks for, in root's own listing."""

from typing import NamedTuple

from nvmetune_core.errors import ErrorId, Refused, printable
from nvmetune_core.machine.block_identity import block_with, routes_under
from nvmetune_core.machine.blocks import Block, BlockGraph
from nvmetune_core.machine.drives import Route, read_drives
from nvmetune_core.records import BlockRequest
from nvmetune_core.system import System


class LeasedBlock(NamedTuple):
    block: Block
    #: To the drives beneath it.
    routes: list[Route]

    @property
    def wwids(self) -> list[str]:
        return [route.namespace.wwid or "" for route in self.routes]


def locate_block(system: System, request: BlockRequest) -> LeasedBlock:
    graph = BlockGraph(system)
    block = block_with(system, graph, request.identity)
    if not block:
        raise Refused(
            f"The device {printable(request.name)} is no longer present. Choose again.",
            ErrorId.DRIVE_GONE,
        )
    if block.name != request.name:
        raise Refused(
            f"The device that was chosen as {printable(request.name)} is now called {block.name}, "
            "so it was left untouched. Choose it again.",
            ErrorId.DRIVE_RENAMED,
        )
    return LeasedBlock(block, routes_under(graph, read_drives(system), block))
