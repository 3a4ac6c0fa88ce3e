"""What a drive says of itself: two pages of the NVMe specification, and its thermometer."""

import struct
from typing import NamedTuple

from nvmetune_core.machine.drives import Drive
from nvmetune_core.system import System

_ALARMS = (
    "spare blocks are running out",
    "the temperature is out of range",
    "reliability is degraded",
    "it has become read-only",
    "its power-loss protection has failed",
    "its persistent memory is unreliable",
)
_ZERO_CELSIUS_K = 273


class Health(NamedTuple):
    alarms: list[str]
    celsius: int | None
    life_used_percent: int
    media_errors: int
    power_on_hours: int


class BlockFormat(NamedTuple):
    block_bytes: int
    metadata_bytes: int
    rank: int  # The drive's own: 0 is its fastest.


class Temperature(NamedTuple):
    celsius: float
    limit_celsius: float | None  # Where the drive starts to warn, and most start to slow down.


def parse_health(page: bytes) -> Health | None:
    if len(page) < 176:
        return None
    alarm_bits, kelvin, _, _, used = struct.unpack_from("<BHBBB", page)
    return Health(
        alarms=[alarm for bit, alarm in enumerate(_ALARMS) if alarm_bits >> bit & 1],
        celsius=kelvin - _ZERO_CELSIUS_K if kelvin else None,
        life_used_percent=used,
        media_errors=int.from_bytes(page[160:176], "little"),
        power_on_hours=int.from_bytes(page[128:144], "little"),
    )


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


def read_temperature(system: System, drive: Drive) -> Temperature | None:
    # Before Linux 5.10 the sensor hung from the PCI device.
    for parent in (drive.folder, drive.pci and f"{drive.pci.folder}/hwmon"):
        for sensor in system.names(parent, "hwmon[0-9]+") if parent else ():
            if (now := system.read_int(f"{parent}/{sensor}/temp1_input")) is not None:
                limit = system.read_int(f"{parent}/{sensor}/temp1_max") or 0
                return Temperature(now / 1000, limit / 1000 if 0 < limit < 200_000 else None)
    return None
