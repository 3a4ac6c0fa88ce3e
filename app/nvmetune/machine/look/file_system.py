"""The file system that holds a folder: its options, its room, and what btrfs adds."""

import contextlib
import fcntl
import itertools
import os
import re
import struct

from nvmetune.errors import BadInput
from nvmetune.flatpak import SandboxedSystem
from nvmetune.machine import scratch, target_facts
from nvmetune.machine.look.model import Btrfs, CopiedFile, FileSystem
from nvmetune.machine.target import Target, shown_path
from nvmetune_core.machine.blocks import Mount, unescape
from nvmetune_core.system import System

_ASKED_ABOUT = re.compile(r"ro|sync|dirsync|discard(=\w+)?|data=journal")
#: Files that programs overwrite in small pieces: disk images and databases.
_OVERWRITTEN = re.compile(r".+\.(qcow2|img|raw|vdi|vmdk|vhdx?|db|sqlite3?|ibd)|ibdata1")
_LEAST_OVERWRITTEN_BYTES = 16 << 20
_MOST_ENTRIES = 2000
_MOST_FILES = 5
_IOCTL_EXTENT_MAP = 0xC020660B
#: struct fiemap: the start, the length, flags, the extents found, and the room to list them.
_EXTENT_MAP = struct.Struct("=QQIII4x")


def read_file_system(system: System, target: Target) -> FileSystem | None:
    """All that the table of mounts and sysfs tell. It touches no file on the drive."""
    if not (mount := target.mount):
        return None
    return FileSystem(
        type=mount.file_system,
        mount_point=mount.folder,
        options=list(dict.fromkeys(filter(_ASKED_ABOUT.fullmatch, mount.options))),
        copies_on_write=target_facts.copies_new_files(target),
        btrfs=_read_btrfs(system, target) if mount.file_system == "btrfs" else None,
    )


def _read_btrfs(system: System, target: Target) -> Btrfs | None:
    if isinstance(system, SandboxedSystem):
        return None
    names = {block.name for block in target.stack}
    for uuid in system.names("/sys/fs/btrfs"):
        folder = f"/sys/fs/btrfs/{uuid}"
        if not names.intersection(system.names(f"{folder}/devices")):
            continue
        btrfs = Btrfs()
        if system.exists(f"{folder}/qgroups") and system.read(f"{folder}/qgroups/enabled") != "0":
            btrfs.quota_mode = system.read(f"{folder}/qgroups/mode") or "qgroup"
        commits = system.read(f"{folder}/commit_stats") or ""
        if longest := re.search(r"max_commit_ms ([0-9]{1,18})", commits):
            btrfs.longest_commit_ms = int(longest[1])
        operation = system.read(f"{folder}/exclusive_operation") or "none"
        if operation not in ("none", "balance paused", "swap activate"):
            btrfs.operation = operation
        return btrfs
    return None


def is_in_fstab(system: System, mount: Mount, others: list[Mount]) -> bool | None:
    """Whether fstrim.service finds it. That takes /etc/fstab's word, unless it lists nothing."""
    if isinstance(system, SandboxedSystem):
        return None
    rows = [line.split() for line in system.lines("/etc/fstab")]
    listed = {os.path.normpath(unescape(r[1])) for r in rows if len(r) > 1 and r[0][0] != "#"}
    same = {other.folder for other in others if other.source == mount.source} | {mount.folder}
    return not listed or bool(same & (listed | {"/"}))


def add_room(file_system: FileSystem, folder: str) -> None:
    with contextlib.suppress(OSError, BadInput):
        space = os.statvfs(folder)
        if space.f_blocks:  # Some FUSE file systems give no size.
            file_system.has_room_for_a_test = scratch.has_room(folder)
            file_system.free_bytes = min(space.f_bavail * space.f_frsize, 2**62)
            file_system.size_bytes = min(space.f_blocks * space.f_frsize, 2**62)


def add_copying(file_system: FileSystem, folder: str) -> None:
    """On btrfs, each folder and file can have copy-on-write turned off for itself."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if scratch.is_never_copied(descriptor):
                file_system.copies_on_write = False
        finally:
            os.close(descriptor)
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        named = (
            entry.path
            for entry in itertools.islice(entries, _MOST_ENTRIES)
            if _OVERWRITTEN.fullmatch(entry.name) and entry.is_file(follow_symlinks=False)
        )
        copied = filter(None, map(_copied_file, named))
        file_system.copied_files = list(itertools.islice(copied, _MOST_FILES))


def _copied_file(path: str) -> CopiedFile | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        size_bytes = os.fstat(descriptor).st_blocks * 512
        if size_bytes < _LEAST_OVERWRITTEN_BYTES or scratch.is_never_copied(descriptor):
            return None
        # With no room to list them, the kernel only counts the extents.
        answer = fcntl.ioctl(descriptor, _IOCTL_EXTENT_MAP, _EXTENT_MAP.pack(0, 2**63 - 1, 0, 0, 0))
    except OSError:
        return None
    finally:
        os.close(descriptor)
    name = shown_path(os.path.basename(path))
    return CopiedFile(name, size_bytes, extents=_EXTENT_MAP.unpack(answer)[3])
