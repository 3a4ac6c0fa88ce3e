"""What a drive says of itself, in two pages of the NVMe specification."""

import struct
from typing import NamedTuple

#: By their bit in the critical warning.
_ALARMS = (
    "spare blocks are running out",
    "the temperature is out of range",
    "reliability is degraded",
    "it has become read-only",
    "its power-loss protection has failed",
    "its persistent memory is unreliable",
)
TEMPERATURE_BIT = 1 << 1
_ZERO_CELSIUS_K = 273
_DATA_UNIT_BYTES = 512_000
_HEALTH_BYTES = 224


class Health(NamedTuple):
    """The SMART / Health page."""

    critical_warning_bits: int
    celsius: int | None
    spare_percent: int
    spare_threshold_percent: int
    life_used_percent: int
    bytes_read: int
    bytes_written: int
    power_cycles: int
    power_on_hours: int
    unsafe_shutdowns: int
    media_errors: int
    error_log_entries: int
    minutes_too_hot: int
    thermal_throttlings: int

    @property
    def alarms(self) -> list[str]:
        return alarms_in(self.critical_warning_bits)


class BlockFormat(NamedTuple):
    block_bytes: int
    metadata_bytes: int
    rank: int  # The drive's own: 0 is its fastest.


def alarms_in(critical_warning_bits: int) -> list[str]:
    return [alarm for bit, alarm in enumerate(_ALARMS) if critical_warning_bits >> bit & 1]


def parse_health(page: bytes) -> Health | None:
    if len(page) < _HEALTH_BYTES:
        return None

    def wide(offset: int) -> int:
        return int.from_bytes(page[offset : offset + 16], "little")

    kelvin = int.from_bytes(page[1:3], "little")
    return Health(
        critical_warning_bits=page[0],
        celsius=kelvin - _ZERO_CELSIUS_K if kelvin else None,
        spare_percent=page[3],
        spare_threshold_percent=page[4],
        life_used_percent=page[5],
        bytes_read=wide(32) * _DATA_UNIT_BYTES,
        bytes_written=wide(48) * _DATA_UNIT_BYTES,
        power_cycles=wide(112),
        power_on_hours=wide(128),
        unsafe_shutdowns=wide(144),
        media_errors=wide(160),
        error_log_entries=wide(176),
        # Each of these two is counted for a lower and for a higher threshold.
        minutes_too_hot=sum(struct.unpack_from("<II", page, 192)),
        thermal_throttlings=sum(struct.unpack_from("<II", page, 216)),
    )


def parse_used_bytes(page: bytes) -> int | None:
    """What the namespace counts as in use. Many always give their whole capacity, which is None."""
    if not (formats := parse_block_formats(page)):
        return None
    capacity_blocks, used_blocks = struct.unpack_from("<QQ", page, 8)
    return int(used_blocks * formats[0].block_bytes) if used_blocks < capacity_blocks else None


def parse_block_formats(page: bytes) -> tuple[BlockFormat, list[BlockFormat]] | None:
    """The format in use, and all that the namespace could have."""
    if len(page) < 384:
        return None
    rows = struct.iter_unpack("<HBB", page[128 : 128 + 4 * min(page[25] + 1, 64)])
    formats = [BlockFormat(1 << shift, metadata, rank & 3) for metadata, shift, rank in rows]
    in_use = page[26] & 0xF | (page[26] >> 1 & 0x30 if len(formats) > 16 else 0)
    if in_use >= len(formats):
        return None
    return formats[in_use], [each for each in formats if each.block_bytes >= 512]
