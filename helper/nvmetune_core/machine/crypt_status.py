"""A dm-crypt device's flags and cipher, read in the one way that cannot show its key.

The table holds the key. The status that the kernel words for integrity measurement (IMA, from
Linux 5.15) has all the rest, and never the key. An older kernel answers that with an empty line.
"""

import fcntl
import os
import struct

from nvmetune_core.machine.blocks import Block
from nvmetune_core.system import System

_IOCTL_TABLE_STATUS = 0xC138FD0C
_INTERFACE_VERSION = (4, 0, 0)
_FOR_MEASUREMENT = 1 << 19
#: struct dm_ioctl: the version, the buffer's size, where its data starts, the flags and the name.
_REQUEST = struct.Struct("=3III8xI16x128s136x")
_TARGET_HEADER_BYTES = 40  # struct dm_target_spec
_BUFFER_BYTES = 4096
_WORDS = ("cipher_string", "integrity_tag_size")


def read_crypt_status(system: System, block: Block) -> dict[str, str] | None:
    """The switches as `y` or `n`, and the cipher. None where the kernel does not tell."""
    request = bytearray(_BUFFER_BYTES)
    name = block.label.encode()
    _REQUEST.pack_into(
        request, 0, *_INTERFACE_VERSION, _BUFFER_BYTES, _REQUEST.size, _FOR_MEASUREMENT, name
    )
    try:
        descriptor = os.open(system.path("/dev/mapper/control"), os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, _IOCTL_TABLE_STATUS, request)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    data_start = _REQUEST.unpack_from(request)[4]
    line = request[data_start + _TARGET_HEADER_BYTES :].partition(b"\0")[0]
    return parse_crypt_status(line.decode(errors="replace"))


def parse_crypt_status(line: str) -> dict[str, str] | None:
    pairs = (field.partition("=") for field in line.rstrip(";").split(","))
    fields = {key: value for key, _, value in pairs}
    if fields.get("target_name") != "crypt":
        return None
    return {key: value for key, value in fields.items() if value in ("y", "n") or key in _WORDS}
