"""What lies between a target and its drives. Findings and caveats both ask here."""

import re

from nvmetune.machine.attachment import Attachment
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune_core.machine.blocks import Block, BlockKind

#: By how their names start. Each can answer direct I/O from its own cache, or a server's.
_CACHING = ("zfs", "fuse", "nfs", "cifs", "smb", "9p", "virtiofs", "ceph", "vboxsf", "ecryptfs")
_COPY_ON_WRITE = ("btrfs", "zfs", "bcachefs")
#: As btrfs, bcachefs and F2FS spell it.
_COMPRESSES = re.compile(r"compress(-force|ion|_algorithm)?(=(?!no(ne)?$).+)?")


def caching_file_system(target: Target) -> str | None:
    if target.mount and target.mount.file_system.startswith(_CACHING):
        return target.mount.file_system
    return None


def loop_devices(target: Target) -> list[Block]:
    return [disk for disk in target.disks if disk.name.startswith("loop")]


def caching_devices(target: Target) -> list[Block]:
    """A loop device is one, since it reads its file through the page cache."""
    caches = [block for block in target.stack if block.kind is BlockKind.CACHE]
    return caches + loop_devices(target)


def compression_option(target: Target) -> str | None:
    """The mount option that makes the file system compress."""
    options = target.mount.options if target.mount else ()
    return next(filter(_COMPRESSES.fullmatch, options), None)


def hides_compression(target: Target) -> bool:
    """ZFS keeps it among a data set's properties, which no mount shows."""
    return target.mount is not None and target.mount.file_system == "zfs"


def copy_on_write_file_system(target: Target) -> str | None:
    if target.mount and target.mount.file_system in _COPY_ON_WRITE:
        return target.mount.file_system
    return None


def copies_new_files(target: Target) -> bool:
    """Whether they are copied on write, as far as the mount decides that."""
    options = target.mount.options if target.mount else ()
    return bool(copy_on_write_file_system(target)) and "nodatacow" not in options


def is_virtual(machine: Machine, target: Target) -> bool:
    attachments = {placed.placement.attachment for placed in target.drives}
    return bool(machine.platform.guest) or Attachment.VIRTUAL in attachments
