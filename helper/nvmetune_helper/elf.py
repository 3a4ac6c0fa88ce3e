"""What a program would load, read from its file. Nothing is run to find out."""

import struct
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct("<4sBB10xHHIQQQIHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_LOAD, _DYNAMIC, _INTERPRETER = 1, 2, 3
_STRING_TABLE = 5
_LIBRARY_TAGS = (1, 0x6FFFFEFB, 0x6FFFFEFC, 0x7FFFFFFD, 0x7FFFFFFF)  # Needed, audits, filters.
_SEARCH_TAGS = (15, 29)  # RPATH and RUNPATH.
_LONGEST = 1 << 16


class Loads(NamedTuple):
    #: By path or by name, the loader itself included.
    libraries: list[str]
    search_folders: list[str]


def loads_of(file: BinaryIO) -> Loads:
    """Raises ValueError for anything but a 64-bit little-endian ELF file."""

    def read(offset: int, size: int) -> bytes:
        file.seek(offset)
        return file.read(min(size, _LONGEST))

    def text(offset: int) -> str:
        return read(offset, _LONGEST).partition(b"\0")[0].decode()

    try:
        magic, bits, order, _, _, _, _, table, _, _, _, size, count = _HEADER.unpack(
            read(0, _HEADER.size)
        )
        if (magic, bits, order, size) != (b"\x7fELF", 2, 1, _SEGMENT.size):
            raise ValueError("It is not a program for this machine.")
        segments = list(_SEGMENT.iter_unpack(read(table, size * count)))

        def offset_of(address: int) -> int:
            # By address, as the loader goes, and not by a file offset that may say otherwise.
            (found,) = (
                s[2] + address - s[3]
                for s in segments
                if s[0] == _LOAD and 0 <= address - s[3] < s[5]
            )
            return int(found)

        libraries = [text(s[2]) for s in segments if s[0] == _INTERPRETER]
        tags = []
        for segment in (s for s in segments if s[0] == _DYNAMIC):
            listed = read(offset_of(segment[3]), _LONGEST)
            entries = list(struct.iter_unpack("<QQ", listed[: len(listed) // 16 * 16]))
            tags += entries[: [tag for tag, _ in entries].index(0)]
        strings = offset_of(dict(tags)[_STRING_TABLE]) if tags else 0
        named = [
            (tag, text(strings + at)) for tag, at in tags if tag in _LIBRARY_TAGS + _SEARCH_TAGS
        ]
    except (struct.error, KeyError, OverflowError, OSError) as error:
        raise ValueError("It is not a program.") from error
    libraries += [each for tag, name in named if tag in _LIBRARY_TAGS for each in name.split(":")]
    return Loads(
        libraries, [each for tag, name in named if tag in _SEARCH_TAGS for each in name.split(":")]
    )
