"""What the kernel counts for each block device, and how long programs have waited for any."""

import re
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

from nvmetune.machine.target import Target
from nvmetune_core.machine.blocks import Block
from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.system import System, whole_number

_LARGEST = 2**62
Count = Annotated[int, Meta(ge=0, le=_LARGEST)]
#: Linux 4.18 added four fields for discards, and 5.5 two for flushes.
_FEWEST_FIELDS = 11
_ALL_FIELDS = 17


class DiskCounts(Struct, frozen=True, omit_defaults=True):
    """Each `_ms` is summed over requests, but `busy_ms`: the time with any request in flight."""

    reads: Count = 0
    read_bytes: Count = 0
    read_ms: Count = 0
    writes: Count = 0
    write_bytes: Count = 0
    write_ms: Count = 0
    busy_ms: Count = 0
    queue_ms: Count = 0
    discards: Count = 0
    discard_bytes: Count = 0
    discard_ms: Count = 0
    flushes: Count = 0
    flush_ms: Count = 0

    @property
    def requests(self) -> int:
        return self.reads + self.writes

    @property
    def moved_bytes(self) -> int:
        return self.read_bytes + self.write_bytes

    def since(self, earlier: "DiskCounts") -> "DiskCounts":
        """A counter that wrapped, or began anew with its device, counts as not having moved."""
        pairs = zip(astuple(self), astuple(earlier), strict=True)
        return DiskCounts(*(max(0, now - before) for now, before in pairs))


def add_up(counts: Iterable[DiskCounts]) -> DiskCounts:
    columns = zip(*map(astuple, counts), strict=True)
    return DiskCounts(*(min(sum(column), _LARGEST) for column in columns))


def read_disk_counts(system: System, folder: str) -> DiskCounts | None:
    """Since the device appeared. None where `iostats` is off, since nothing then moves."""
    words = (system.read(f"{folder}/stat") or "").split()[:_ALL_FIELDS]
    if len(words) < _FEWEST_FIELDS or is_uncounted(system, folder):
        return None
    fields = [min(max(whole_number(word) or 0, 0), _LARGEST // SECTOR_BYTES) for word in words]
    fields += [0] * (_ALL_FIELDS - len(fields))
    return DiskCounts(
        reads=fields[0],
        read_bytes=fields[2] * SECTOR_BYTES,
        read_ms=fields[3],
        writes=fields[4],
        write_bytes=fields[6] * SECTOR_BYTES,
        write_ms=fields[7],
        busy_ms=fields[9],
        queue_ms=fields[10],
        discards=fields[11],
        discard_bytes=fields[13] * SECTOR_BYTES,
        discard_ms=fields[14],
        flushes=fields[15],
        flush_ms=fields[16],
    )


def is_uncounted(system: System, folder: str) -> bool:
    """A partition follows its disk."""
    if system.exists(f"{folder}/partition"):
        folder = folder.rpartition("/")[0]
    return system.read(f"{folder}/queue/iostats") == "0"


def queue_folders(target: Target, block: Block) -> list[str]:
    """Where a device's requests are queued and counted: under multipath, on each hidden path."""
    paths = [r.namespace.path_folder for r in target.routes if r.namespace.name == block.name]
    return paths or [block.folder]


def read_block_counts(system: System, target: Target, block: Block) -> DiskCounts | None:
    counts = [read_disk_counts(system, folder) for folder in queue_folders(target, block)]
    return None if None in counts else add_up(filter(None, counts))


def read_target_counts(system: System, target: Target) -> DiskCounts | None:
    """Of all its disks together. None unless each of them counts."""
    counts = [read_block_counts(system, target, disk) for disk in target.disks]
    return None if None in counts or not counts else add_up(filter(None, counts))


def read_waited_us(system: System, path: str = "/proc/pressure/io") -> int | None:
    """The time so far in which some task waited for I/O, on any device. A group has such a file."""
    total = re.match(r"some .* total=([0-9]{1,18})", system.read(path) or "")
    return int(total[1]) if total else None
