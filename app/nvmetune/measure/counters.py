"""What a drive and its link have counted: wear, errors and throttling."""

import re
import struct

from nvmetune_core.machine.drives import Drive
from nvmetune_core.system import System

_DATA_UNIT_BYTES = 512_000
#: Where the SMART / Health page has its 128-bit counts.
_WIDE_COUNTS = {
    "power_cycles": 112,
    "power_on_hours": 128,
    "unsafe_shutdowns": 144,
    "media_errors": 160,
    "error_log_entries": 176,
}
_LARGEST = 2**62


def read_counters(system: System, drive: Drive, health_page: bytes) -> dict[str, int]:
    """Without the page, which takes the helper, only the link's."""
    counters = _from_health_page(health_page) if len(health_page) >= 224 else {}
    for kind in ("correctable", "nonfatal", "fatal") if drive.pci else ():
        text = system.read(f"{drive.pci and drive.pci.folder}/aer_dev_{kind}") or ""
        if total := re.search(r"TOTAL_ERR_\w+ ([0-9]{1,18})", text):
            counters[f"pcie_{kind}_errors"] = int(total[1])
    return {name: min(value, _LARGEST) for name, value in counters.items()}


def _from_health_page(page: bytes) -> dict[str, int]:
    def wide(offset: int) -> int:
        return int.from_bytes(page[offset : offset + 16], "little")

    return {
        "critical_warning_bits": page[0],
        "spare_percent": page[3],
        "life_used_percent": page[5],
        "bytes_read": wide(32) * _DATA_UNIT_BYTES,
        "bytes_written": wide(48) * _DATA_UNIT_BYTES,
        **{name: wide(offset) for name, offset in _WIDE_COUNTS.items()},
        "minutes_too_hot": sum(struct.unpack_from("<II", page, 192)),
        "thermal_throttlings": sum(struct.unpack_from("<II", page, 216)),
    }
