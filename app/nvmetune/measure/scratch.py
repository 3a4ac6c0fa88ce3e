"""The scratch file. It never has a name, so not even `kill -9` or a power cut leaves it behind."""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import struct
import tempfile

from nvmetune.errors import BadInput
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.errors import Refused, cause
from nvmetune_core.machine.blocks import Mount

_SMALLEST_DEFAULT_BYTES = 16 * MIB
_IN_MEMORY = ("tmpfs", "ramfs", "devtmpfs", "hugetlbfs")
_GET_FLAGS, _SET_FLAGS, _NO_COPY_ON_WRITE = 0x80086601, 0x40086602, 0x00800000


def is_in_memory(mount: Mount | None) -> bool:
    return mount is not None and (
        mount.file_system in _IN_MEMORY or mount.source.startswith(("/dev/zram", "/dev/ram"))
    )


def room_in(folder: str) -> int:
    """What a scratch file may take, leaving a tenth of the file system free."""
    try:
        space = os.statvfs(folder)
    except OSError as error:
        raise BadInput(f"{folder} cannot be used: {cause(error)}. Choose another folder.") from None
    return max(0, (space.f_bavail - space.f_blocks // 10) * space.f_frsize) // MIB * MIB


def settle_size(folder: str, wanted_bytes: int | None, usual_bytes: int = GIB) -> int:
    if wanted_bytes:
        return wanted_bytes // MIB * MIB
    return max(_SMALLEST_DEFAULT_BYTES, min(usual_bytes, room_in(folder)))


def check_folder(folder: str, mount: Mount | None, size_bytes: int) -> None:
    """Tries all that the run will need, short of filling the file."""
    if mount and is_in_memory(mount):
        raise Refused(
            f"{folder} is in memory ({mount.file_system} on {mount.source}), so it would measure "
            "RAM. Choose a folder on a drive."
        )
    os.close(create(folder, mount))
    if size_bytes > (room := room_in(folder)):
        advice = f"Choose a size up to {room // MIB}M" if room else "Free some space"
        raise Refused(
            f"{folder} has no room for a scratch file of {format_size(size_bytes, binary=True)}, "
            f"since a tenth of its file system stays free. {advice}, or use another folder."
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
        _try_direct_io(descriptor)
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
    # Not posix_fallocate: without support, that writes the whole file, with no way to stop.
    ctypes.CDLL(None).fallocate64(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size_bytes))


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
        (flags,) = struct.unpack("l", fcntl.ioctl(descriptor, _GET_FLAGS, struct.pack("l", 0)))
        fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("l", flags | _NO_COPY_ON_WRITE))


def _try_direct_io(descriptor: int) -> None:
    direct = os.open(f"/proc/self/fd/{descriptor}", os.O_RDWR | os.O_DIRECT)
    try:
        with mmap.mmap(-1, 1 << 16) as aligned:
            os.write(direct, aligned)
    finally:
        os.close(direct)
