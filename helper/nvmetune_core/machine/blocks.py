"""What stands on a block device: partitions, volumes, mounts and swap."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from nvmetune_core.ids import Id
from nvmetune_core.system import System, whole_number


class BlockKind(Id):
    DISK = "disk"
    PARTITION = "partition"
    RAID = "raid"
    ENCRYPTED = "encrypted"
    INTEGRITY = "integrity"
    VERITY = "verity"
    LVM = "lvm"
    MULTIPATH = "multipath"
    CACHE = "cache"
    #: Any other device of the device mapper.
    MAPPED = "mapped"
    #: A device that a capture names, and does not include.
    UNKNOWN = "unknown"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    BlockKind.DISK: "disk",
    BlockKind.PARTITION: "partition",
    BlockKind.RAID: "RAID array",
    BlockKind.ENCRYPTED: "encrypted volume",
    BlockKind.INTEGRITY: "integrity volume",
    BlockKind.VERITY: "verity volume",
    BlockKind.LVM: "LVM volume",
    BlockKind.MULTIPATH: "multipath device",
    BlockKind.CACHE: "cache device",
    BlockKind.MAPPED: "mapped device",
    BlockKind.UNKNOWN: "device",
}
#: By how a mapped device's UUID starts. cryptsetup also makes some that encrypt nothing.
_MAPPER_KINDS = {
    "CRYPT-INTEGRITY-": BlockKind.INTEGRITY,
    "CRYPT-SUBDEV-": BlockKind.INTEGRITY,
    "CRYPT-VERITY-": BlockKind.VERITY,
    "CRYPT-": BlockKind.ENCRYPTED,
    "LVM-": BlockKind.LVM,
    "mpath-": BlockKind.MULTIPATH,
}


class Mount(NamedTuple):
    source: str
    folder: str
    file_system: str
    options: tuple[str, ...]
    # Only mountinfo has these, and a capture may have just /proc/mounts.
    mount_id: int | None = None
    parent_id: int | None = None
    number: str | None = None  # major:minor

    def is_above(self, path: str) -> bool:
        return f"{path}/".startswith(self.folder.rstrip("/") + "/")


class Block(NamedTuple):
    name: str
    folder: str
    number: str | None
    kind: BlockKind
    mapper_name: str | None = None

    @property
    def label(self) -> str:
        return self.mapper_name or self.name

    @property
    def is_disk(self) -> bool:
        return self.kind is BlockKind.DISK

    @property
    def is_volume(self) -> bool:
        """Whether it is a layer that does work of its own. A partition only adds an offset."""
        return self.kind not in (BlockKind.DISK, BlockKind.PARTITION)


def unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def read_mounts(system: System, process: str = "self") -> list[Mount]:
    mounts = []
    for line in system.lines(f"/proc/{process}/mountinfo"):
        head, _, tail = line.partition(" - ")
        front = head.split(" ")
        back = tail.split(" ")
        if len(front) >= 6 and len(back) >= 3 and front[0].isdecimal():
            mount = Mount(
                source=unescape(back[1]),
                folder=unescape(front[4]),
                file_system=back[0],
                options=tuple(f"{front[5]},{back[2]}".split(",")),
                mount_id=whole_number(front[0]),
                parent_id=whole_number(front[1]),
                number=front[2],
            )
            mounts.append(mount)
    if mounts or process != "self":
        return mounts
    for line in system.lines("/proc/self/mounts") or system.lines("/proc/mounts"):
        if len(fields := line.split()) >= 4:
            source, folder, file_system, options = fields[:4]
            mounts.append(
                Mount(unescape(source), unescape(folder), file_system, tuple(options.split(",")))
            )
    return mounts


class BlockGraph:
    """All block devices, each joined to those that it is built from."""

    def __init__(self, system: System, disk_folders: tuple[str, ...] = ()) -> None:
        self._system = system
        self.blocks: dict[str, Block] = {}
        self._above: dict[str, set[str]] = defaultdict(set)
        self._below: dict[str, set[str]] = defaultdict(set)
        listed = (system.resolve(f"/sys/block/{name}") for name in system.names("/sys/block"))
        for folder in {*disk_folders, *filter(None, listed)}:
            self._add_disk(folder)
        self._aliases = {
            alias: block.name
            for block in self.blocks.values()
            for alias in (block.number, f"/dev/{block.name}", f"/dev/mapper/{block.label}")
            if alias
        }
        self.mounts = read_mounts(system)
        self._mounts_of: dict[str, list[Mount]] = defaultdict(list)
        for mount in self.mounts:
            for name in self.devices_of(mount):
                self._mounts_of[name].append(mount)
        swap_lines = system.lines("/proc/swaps")[1:]
        self._swap = {
            self.named(unescape(line.split(" ")[0].split("\t")[0])) for line in swap_lines
        }

    def devices_of(self, mount: Mount) -> list[str]:
        """The devices that hold a mounted file system. btrfs can have several."""
        name = self._aliases.get(mount.number or "") or self.named(mount.source)
        if name and mount.file_system == "btrfs":
            for uuid in self._system.names("/sys/fs/btrfs"):
                if name in (members := self._system.names(f"/sys/fs/btrfs/{uuid}/devices")):
                    return members
        return [name] if name else []

    def mount_holding(self, path: str) -> Mount | None:
        """The mount that a path without links leads to. The path need not exist.

        It goes down the tree of mounts as the kernel does, so one that is covered never counts.
        """
        path = os.fsencode(path).decode(errors="replace")  # As the table was read.
        above = [mount for mount in reversed(self.mounts) if mount.is_above(path)]
        ids = {mount.mount_id for mount in above} - {None}
        tops = [m for m in above if m.parent_id not in ids or m.parent_id == m.mount_id]
        holder = max(tops, key=lambda mount: len(mount.folder), default=None)
        while holder and holder.mount_id is not None:
            above.remove(holder)
            children = [mount for mount in above if mount.parent_id == holder.mount_id]
            if not children:
                break
            holder = min(children, key=lambda mount: len(mount.folder))
        return holder

    def stack_holding(self, path: str) -> list[Block]:
        """Every block device under a file, from its file system's own down to the disks."""
        mount = self.mount_holding(path)
        devices = self.devices_of(mount) if mount else []
        return [block for name in devices for block in self.stack_below(name)]

    def partitions(self, name: str) -> list[Block]:
        return [b for b in self._neighbours(name, self._above) if b.kind is BlockKind.PARTITION]

    def directly_below(self, name: str) -> list[Block]:
        return self._neighbours(name, self._below)

    def stack_above(self, name: str) -> list[Block]:
        """The device and all that is built on it."""
        return self._walk(name, self._above)

    def stack_below(self, name: str) -> list[Block]:
        """The device and all that it is built from."""
        return self._walk(name, self._below)

    def is_encrypted(self, name: str) -> bool:
        """Whether nothing that is written to the device can reach a disk in the clear."""
        if name in self.blocks and self.blocks[name].kind is BlockKind.ENCRYPTED:
            return True
        below = self._below.get(name, set())
        return bool(below) and all(map(self.is_encrypted, below))

    def mounts_on(self, name: str) -> list[Mount]:
        return [m for block in self.stack_above(name) for m in self._mounts_of.get(block.name, ())]

    def uses(self, name: str) -> list[str]:
        """Each use of a disk that this process can see, as a sentence without its stop."""
        uses = [use for block in self.stack_above(name) for use in self._uses_of(block)]
        if not uses and not self._system.sees_mounts:
            return ["its mounts cannot be seen from here"]
        return uses

    def _uses_of(self, block: Block) -> Iterator[str]:
        for folder in dict.fromkeys(mount.folder for mount in self._mounts_of.get(block.name, ())):
            yield f"{block.label} is mounted on {folder}"
        if block.name in self._swap:
            yield f"{block.label} is in use as swap"
        for holder in self._neighbours(block.name, self._above):
            if holder.kind is not BlockKind.PARTITION:
                yield f"{block.label} holds the {holder.kind.words} {holder.label}"

    def named(self, device_path: str) -> str | None:
        if not device_path.startswith("/dev/"):
            return None
        return self._aliases.get(device_path) or self._aliases.get(
            self._system.resolve(device_path) or ""
        )

    def _neighbours(self, name: str, edges: dict[str, set[str]]) -> list[Block]:
        # A capture can name a holder that it does not include.
        return [
            self.blocks.get(other) or Block(other, folder="", number=None, kind=BlockKind.UNKNOWN)
            for other in sorted(edges.get(name, ()))
        ]

    def _walk(self, name: str, edges: dict[str, set[str]]) -> list[Block]:
        found = [self.blocks[name]] if name in self.blocks else []
        for block in found:  # Grows as it goes.
            found += [other for other in self._neighbours(block.name, edges) if other not in found]
        return found

    def _add_disk(self, folder: str) -> None:
        name = os.path.basename(folder)
        self._add(folder, self._kind_of(folder))
        for partition in self._system.names(folder, re.escape(name) + "p?[0-9]+"):
            self._add(f"{folder}/{partition}", BlockKind.PARTITION)
            self._join(name, partition)
        for lower in self._system.names(f"{folder}/slaves"):
            self._join(lower, name)

    def _kind_of(self, folder: str) -> BlockKind:
        name = os.path.basename(folder)
        if name.startswith("md"):
            return BlockKind.RAID
        if name.startswith("bcache"):
            return BlockKind.CACHE
        if not name.startswith("dm-"):
            return BlockKind.DISK
        uuid = self._system.read(f"{folder}/dm/uuid") or ""
        kinds = (kind for start, kind in _MAPPER_KINDS.items() if uuid.startswith(start))
        return next(kinds, BlockKind.MAPPED)

    def _add(self, folder: str, kind: BlockKind) -> None:
        name = os.path.basename(folder)
        mapper_name = self._system.read(f"{folder}/dm/name") if name.startswith("dm-") else None
        self.blocks[name] = Block(
            name,
            folder,
            number=self._system.read(f"{folder}/dev"),
            kind=kind,
            mapper_name=mapper_name,
        )
        for holder in self._system.names(f"{folder}/holders"):
            self._join(name, holder)

    def _join(self, lower: str, upper: str) -> None:
        self._above[lower].add(upper)
        self._below[upper].add(lower)
