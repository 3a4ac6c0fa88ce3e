"""Where a partition's or a mapped device's blocks lie on the devices below it."""

from typing import NamedTuple

from nvmetune_core.machine.block_identity import size_bytes_of
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.system import System

#: In a line of a device-mapper table: the place of the first lower device. Its offset follows.
_FIRST_DEVICE = {"linear": 3, "crypt": 6, "striped": 5}
_STRIPE_CHUNK = 4


class Place(NamedTuple):
    block: Block
    offset: int


class _Segment(NamedTuple):
    start: int
    length: int
    #: Its chunks go to each of these in turn.
    stripes: list[Place]
    chunk_bytes: int


class Mapping:
    def __init__(self, system: System, graph: BlockGraph, upper: Block) -> None:
        lower = graph.directly_below(upper.name)
        self._segments = []
        if upper.kind is BlockKind.PARTITION:
            first = (system.read_int(f"{upper.folder}/start") or 0) * SECTOR_BYTES
            size_bytes = size_bytes_of(system, upper)
            self._segments.append(_Segment(0, size_bytes, [Place(lower[0], first)], size_bytes))
        elif upper.mapper_name:
            # Without --showkeys, dmsetup hides an encrypted volume's key.
            table = system.run(["dmsetup", "table", "--", upper.mapper_name])
            by_number = {block.number or "": block for block in lower}
            for fields in map(str.split, table.splitlines()):
                if segment := _segment_in(fields, by_number):
                    self._segments.append(segment)

    def below(self, start: int, length: int) -> Place | None:
        """None where the range is not in one piece there, or its place cannot be told."""
        for segment in self._segments:
            if segment.start <= start <= segment.start + segment.length - length:
                chunk, within = divmod(start - segment.start, segment.chunk_bytes)
                if within + length > segment.chunk_bytes:
                    return None
                row, stripe = divmod(chunk, len(segment.stripes))
                block, first = segment.stripes[stripe]
                return Place(block, first + row * segment.chunk_bytes + within)
        return None


def _segment_in(fields: list[str], lower: dict[str, Block]) -> _Segment | None:
    kind = fields[2] if len(fields) > 2 else ""
    if kind not in _FIRST_DEVICE:
        return None
    start, length = (int(field) * SECTOR_BYTES for field in fields[:2])
    pairs = fields[_FIRST_DEVICE[kind] :]
    chunk_bytes = length
    if kind == "striped":
        chunk_bytes = int(fields[_STRIPE_CHUNK]) * SECTOR_BYTES
    else:
        pairs = pairs[:2]
    numbers = pairs[::2]
    if not pairs or len(pairs) % 2 or not lower.keys() >= set(numbers):
        return None
    offsets = (int(field) * SECTOR_BYTES for field in pairs[1::2])
    stripes = [Place(lower[number], at) for number, at in zip(numbers, offsets, strict=True)]
    return _Segment(start, length, stripes, chunk_bytes)
