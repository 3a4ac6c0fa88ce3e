"""Makes what a range of a drive held unreadable."""

import contextlib
import os

from nvmetune_helper.root_system import RootSystem

_MARK_BYTES = 4096


def clear(system: RootSystem, descriptor: int, offset: int, length: int) -> None:
    """A drive may take a discard and go on showing its data. Marks tell, and it then gets zeros."""
    mark = os.urandom(min(_MARK_BYTES, length))
    last = offset + length - len(mark)
    places = {offset, (offset + last) // 2 // len(mark) * len(mark), last}
    for place in places:
        os.pwrite(descriptor, mark, place)
    os.fsync(descriptor)
    with contextlib.suppress(OSError):
        system.discard(descriptor, offset, length)  # That drops the cached marks too.
    if any(os.pread(descriptor, len(mark), place) == mark for place in places):
        system.zero_out(descriptor, offset, length)
