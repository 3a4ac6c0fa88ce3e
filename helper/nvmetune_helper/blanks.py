"""How much of a device was never written. Only that share leaves here, never any data."""

import contextlib
import functools
import math
import mmap
import os
import random
from collections.abc import Iterator

from nvmetune_core.errors import InvalidRequest, Refused, cause, printable
from nvmetune_core.machine.block_identity import block_bytes_of, size_bytes_of
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_helper.mappings import Mapping, Place
from nvmetune_helper.root_system import RootSystem

_SAMPLE_BYTES = 4096
_SAMPLES = 128
_SAMPLES_AT_A_GLANCE = 16
_CANDIDATES = 24
_MIB = 1 << 20


class BlankSampler:
    """Samples one device. Decrypted blanks look like data, so it also looks beneath encryption."""

    def __init__(
        self, system: RootSystem, graph: BlockGraph, top: Block, held: contextlib.ExitStack
    ) -> None:
        self._system = system
        self._graph = graph
        self._top = top
        self._held = held
        self._bytes = max(_SAMPLE_BYTES, block_bytes_of(system, graph.stack_below(top.name)))
        self._buffer = mmap.mmap(-1, self._bytes)  # Aligned, as direct I/O needs.
        self._descriptor_of = functools.cache(self._open)
        self._mapping_of = functools.cache(lambda block: Mapping(system, graph, block))

    def share(self, start: int, length: int, samples: int = _SAMPLES) -> float:
        count = 0
        for _ in range(samples):
            offset = start + random.randrange(max(1, length // self._bytes)) * self._bytes
            if self._is_blank(Place(self._top, offset)):
                count += 1
        return count / samples

    def glance(self, start: int, length: int) -> float:
        return self.share(start, length, _SAMPLES_AT_A_GLANCE)

    def _is_blank(self, place: Place) -> bool:
        block, offset = place
        try:
            os.preadv(self._descriptor_of(block), [self._buffer], offset - offset % self._bytes)
        except OSError as error:
            raise Refused(f"{printable(block.label)} cannot be read: {cause(error)}.") from None
        if self._buffer[:] in (bytes(self._bytes), b"\xff" * self._bytes):
            return True
        kinds = {each.kind for each in self._graph.stack_below(block.name)}
        return BlockKind.ENCRYPTED in kinds and self._is_blank(self._beneath(place))

    def _beneath(self, place: Place) -> Place:
        """Where no table tells, as in an array, it is taken to lie as far into a member."""
        if exact := self._mapping_of(place.block).below(place.offset, 1):
            return exact
        members = self._graph.directly_below(place.block.name)
        sizes = {member: size_bytes_of(self._system, member) for member in members}
        (member,) = random.choices(members, list(sizes.values()))
        offset = place.offset * sizes[member] // size_bytes_of(self._system, place.block)
        return Place(member, offset)

    def _open(self, block: Block) -> int:
        descriptor = self._system.open_block(block.name, block.folder, os.O_DIRECT)
        self._held.callback(os.close, descriptor)
        return descriptor


@contextlib.contextmanager
def sampling(system: RootSystem, top: Block) -> Iterator[BlankSampler]:
    with contextlib.ExitStack() as held:
        yield BlankSampler(system, BlockGraph(system), top, held)


def window_starts(size_bytes: int, window_bytes: int) -> list[int]:
    """Where to look for data. File systems fill a device from its start, or spread over it all."""
    if not _MIB <= window_bytes <= size_bytes or window_bytes % _MIB:
        raise InvalidRequest("The window must be whole MiB, and lie within the device.")
    windows = size_bytes // window_bytes
    numbers = {
        *range(min(windows, _CANDIDATES)),
        *range(0, windows, math.ceil(windows / _CANDIDATES)),
    }
    return [number * window_bytes for number in sorted(numbers)]
