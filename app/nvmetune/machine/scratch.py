"""The scratch file. It never has a name, so not even `kill -9` or a power cut leaves it behind."""

import contextlib
import ctypes
import errno
import fcntl
import glob
import mmap
import os
import re
import struct
import tempfile

from nvmetune.errors import BadInput
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.errors import Refused, cause
from nvmetune_core.machine.blocks import Mount

_SMALLEST_DEFAULT_BYTES = 16 * MIB
_PROBE_BYTES = 1 << 16
# FS_IOC_GETFLAGS, FS_IOC_SETFLAGS and FS_NOCOW_FL.
_GET_FLAGS = 0x80086601
_SET_FLAGS = 0x40086602
_NO_COPY_ON_WRITE = 0x00800000


def room_in(folder: str) -> int:
    """What a scratch file may take, leaving a tenth of the file system free."""
    try:
        space = os.statvfs(folder)
    except OSError as error:
        raise BadInput(f"{folder} cannot be used: {cause(error)}. Choose another folder.") from None
    return max(0, (space.f_bavail - space.f_blocks // 10) * space.f_frsize) // MIB * MIB


def has_room(folder: str) -> bool:
    """For the smallest scratch file that nvmetune would choose."""
    return room_in(folder) >= _SMALLEST_DEFAULT_BYTES


def settle_size(folder: str, wanted_bytes: int | None, usual_bytes: int = GIB) -> int:
    if wanted_bytes:
        return wanted_bytes // MIB * MIB
    # Not all of it: any other write before the run would then have it refused.
    most_bytes = room_in(folder) * 9 // 10 // MIB * MIB
    return max(_SMALLEST_DEFAULT_BYTES, min(usual_bytes, most_bytes))


def check_folder(folder: str, mount: Mount | None, size_bytes: int, memory: str | None) -> None:
    """Tries all that the run will need, short of filling the file."""
    if memory:
        raise _in_memory(folder, memory)
    descriptor = create(folder, mount)
    try:
        # An overlay's upper folder is often out of sight, as in a container or a live system.
        if mount and mount.file_system == "overlay" and _stays_in_memory(descriptor):
            raise _in_memory(folder, "beneath its overlay")
        _check_room(folder, mount, size_bytes)
        if _may_have_quota(mount):
            _allocate(descriptor, size_bytes, folder)
            os.ftruncate(descriptor, 0)
    finally:
        os.close(descriptor)


def _in_memory(folder: str, layer: str) -> Refused:
    return Refused(
        f"{folder} is in memory ({layer}), so it would measure RAM. Choose a folder on a drive."
    )


def _check_room(folder: str, mount: Mount | None, size_bytes: int) -> None:
    room = room_in(folder)
    if size_bytes <= room:
        return
    space = "its file system"
    if mount and (mount.file_system == "zfs" or "prjquota" in mount.options):
        space = "its file system, or of its quota,"  # These show a quota as their size.
    advice = f"Choose a size up to {room // MIB}M" if room else "Free some space"
    raise Refused(
        f"{folder} has no room for a scratch file of {format_size(size_bytes, binary=True)}, "
        f"since a tenth of {space} stays free. {advice}, or use another folder."
    )


def create(folder: str, mount: Mount | None) -> int:
    try:
        descriptor = _create_nameless(folder)
    except OSError as error:
        kind = Refused if error.errno in (errno.ENOSPC, errno.EDQUOT) else BadInput
        raise kind(
            f"No scratch file can be made in {folder}: {cause(error)}. Choose a folder that you "
            "can write to."
        ) from None
    try:
        if mount and mount.file_system == "btrfs":
            _stop_copy_on_write(descriptor)
        if _may_have_quota(mount):
            _allocate(descriptor, _PROBE_BYTES, folder)
        _try_direct_io(descriptor)
    except Refused:
        os.close(descriptor)
        raise
    except OSError as error:
        os.close(descriptor)
        problem = "refuses direct I/O, so only its cache could be measured"
        if error.errno != errno.EINVAL:
            problem = f"cannot take a scratch file ({cause(error)})"
        raise Refused(f"The file system of {folder} {problem}. Choose another folder.") from None
    return descriptor


def reserve(descriptor: int, size_bytes: int) -> None:
    """fio would delete a file that is too short. Space that is taken at once lies together."""
    os.ftruncate(descriptor, size_bytes)
    _allocate(descriptor, size_bytes, "the folder")


def _may_have_quota(mount: Mount | None) -> bool:
    if mount is None:
        return False
    if mount.file_system == "btrfs":
        return bool(glob.glob("/sys/fs/btrfs/*/qgroups"))
    return any("quota" in option and option != "noquota" for option in mount.options)


def _allocate(descriptor: int, size_bytes: int, folder: str) -> None:
    """Only here does btrfs name a quota: to a direct write it says that no space is left."""
    # Not posix_fallocate: without support, that writes the whole file, with no way to stop.
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.fallocate64(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size_bytes))
    if not failed or ctypes.get_errno() != errno.EDQUOT:
        return
    if size_bytes <= _PROBE_BYTES:
        raise Refused(f"A quota on {folder} is used up. Choose another folder, or have it raised.")
    raise Refused(
        f"A quota on {folder} leaves no room for a scratch file of "
        f"{format_size(size_bytes, binary=True)}, whatever is free on the drive. Choose a smaller "
        "size or another folder, or have the quota raised."
    )


def _stays_in_memory(descriptor: int) -> bool:
    """After a direct write, a page is dirty only where there is no device to write it to."""
    with mmap.mmap(descriptor, mmap.PAGESIZE, prot=mmap.PROT_READ) as page:
        page.read(1)
        with open("/proc/self/smaps", errors="replace") as file:
            mappings = re.split(r"\n(?=[0-9a-f]+-)", file.read())
    name = os.readlink(f"/proc/self/fd/{descriptor}").rpartition("/")[2]
    own = (each for each in mappings if each.partition("\n")[0].endswith(f"/{name}"))
    return any(re.search(r"_Dirty: +[1-9]", each) for each in own)


def _create_nameless(folder: str) -> int:
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600)
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR):
            raise
    descriptor, path = tempfile.mkstemp(prefix=".nvmetune-", dir=folder)
    os.unlink(path)
    return descriptor


def _stop_copy_on_write(descriptor: int) -> None:
    """It also turns off checksums and compression, and works only while the file is empty."""
    with contextlib.suppress(OSError):
        flags = _flags_of(descriptor) | _NO_COPY_ON_WRITE
        fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("l", flags))


def is_never_copied(descriptor: int) -> bool:
    """Whether a file, or a folder, has `chattr +C`."""
    return bool(_flags_of(descriptor) & _NO_COPY_ON_WRITE)


def _flags_of(descriptor: int) -> int:
    return int(struct.unpack("l", fcntl.ioctl(descriptor, _GET_FLAGS, struct.pack("l", 0)))[0])


def _try_direct_io(descriptor: int) -> None:
    direct = os.open(f"/proc/self/fd/{descriptor}", os.O_RDWR | os.O_DIRECT)
    try:
        with mmap.mmap(-1, _PROBE_BYTES) as aligned:
            os.write(direct, aligned)
    finally:
        os.close(direct)
