"""What names a partition, a volume or an array across restarts, as its kernel name does not."""

import re
from collections.abc import Iterable

from nvmetune_core.errors import Refused, printable
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_core.machine.drives import SECTOR_BYTES, Drive, Route
from nvmetune_core.system import System

#: What follows it in the UUID is only the name that the volume was opened under.
_LUKS_HEADER = re.compile(r"CRYPT-LUKS[12]-[0-9a-f]{32}")


def identity_of(system: System, graph: BlockGraph, block: Block) -> str:
    """Empty where the kernel gives nothing to tell it by."""
    if block.kind is BlockKind.DISK:
        return system.read(f"{block.folder}/wwid") or ""
    if block.mapper_name:
        uuid = system.read(f"{block.folder}/dm/uuid") or ""
        if header := _LUKS_HEADER.match(uuid):
            uuid = header[0]
        return f"dm-uuid-{uuid}" if uuid else f"dm-name-{block.mapper_name}"
    # An array that has no superblock of the kernel's own has only zeros here.
    if (uuid := system.read(f"{block.folder}/md/uuid") or "").strip("0-"):
        return f"md-uuid-{uuid}"
    lower = sorted(identity_of(system, graph, each) for each in graph.directly_below(block.name))
    if not lower or not all(lower):
        return ""
    if block.kind is BlockKind.PARTITION:
        return f"{lower[0]}-part{system.read(f'{block.folder}/partition')}"
    return f"md-on-{lower[0]}" if block.kind is BlockKind.RAID else ""


def block_with(system: System, graph: BlockGraph, identity: str) -> Block | None:
    """The one partition, volume or array with this identity."""
    found = [
        block
        for block in graph.blocks.values()
        if identity and not block.is_disk and identity_of(system, graph, block) == identity
    ]
    if len(found) > 1:
        names = " and ".join(sorted(block.label for block in found))
        raise Refused(
            f"{printable(names, 200)} have the same identifier, as copies do, so they cannot be "
            "told apart. Close one of them, or measure a folder."
        )
    return found[0] if found else None


def routes_under(graph: BlockGraph, drives: Iterable[Drive], block: Block) -> list[Route]:
    """To each drive that it lies on. One that lies on anything else too is not measured."""
    stack = graph.stack_below(block.name)
    bottom = {each.name for each in stack if not graph.directly_below(each.name)}
    routes = [Route(d, space) for d in drives for space in d.namespaces if space.name in bottom]
    others = bottom - {route.namespace.name for route in routes if route.namespace.wwid}
    if block.name in others:
        raise Refused(f"{describe(block)} lies on no NVMe drive. Measure a folder on it.")
    if others:
        raise Refused(
            f"{describe(block)} lies on {', '.join(sorted(others))}, and root reads only NVMe "
            "drives that report an identifier. Measure a folder on it."
        )
    return routes


def size_bytes_of(system: System, block: Block) -> int:
    return (system.read_int(f"{block.folder}/size") or 0) * SECTOR_BYTES


def block_bytes_of(system: System, stack: Iterable[Block]) -> int:
    """The smallest request that every layer takes. A partition has no queue of its own."""
    sizes = (system.read_int(f"{block.folder}/queue/logical_block_size") or 0 for block in stack)
    return max([SECTOR_BYTES, *sizes])


def describe(block: Block) -> str:
    return f"The {block.kind.words} {printable(block.label, 128)}"
