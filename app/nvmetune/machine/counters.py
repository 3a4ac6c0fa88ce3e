"""What a drive and its link have counted: wear, errors and throttling."""

import re
from typing import NamedTuple

from nvmetune.machine.drive_logs import parse_health
from nvmetune_core.machine.drives import Drive
from nvmetune_core.machine.pci import PciDevice
from nvmetune_core.system import System

_LARGEST = 2**62


class CounterKind(NamedTuple):
    id: str
    title: str
    rise_is_bad: bool


#: Each id is a field of the health page.
_OF_THE_DRIVE = (
    CounterKind("critical_warning_bits", "Critical warning bits", rise_is_bad=True),
    CounterKind("spare_percent", "Spare percent", rise_is_bad=False),
    CounterKind("life_used_percent", "Life used percent", rise_is_bad=False),
    CounterKind("bytes_read", "Bytes read", rise_is_bad=False),
    CounterKind("bytes_written", "Bytes written", rise_is_bad=False),
    CounterKind("power_cycles", "Power cycles", rise_is_bad=False),
    CounterKind("power_on_hours", "Power on hours", rise_is_bad=False),
    CounterKind("unsafe_shutdowns", "Unsafe shutdowns", rise_is_bad=True),
    CounterKind("media_errors", "Media errors", rise_is_bad=True),
    # Healthy drives log each optional command that they refuse.
    CounterKind("error_log_entries", "Error log entries", rise_is_bad=False),
    CounterKind("minutes_too_hot", "Minutes too hot", rise_is_bad=True),
    CounterKind("thermal_throttlings", "Thermal throttlings", rise_is_bad=True),
)
#: By the PCI device's file that holds each.
_OF_THE_LINK = {
    "aer_dev_correctable": CounterKind(
        "pcie_correctable_errors", "PCIe correctable errors", rise_is_bad=True
    ),
    "aer_dev_nonfatal": CounterKind(
        "pcie_nonfatal_errors", "PCIe nonfatal errors", rise_is_bad=True
    ),
    "aer_dev_fatal": CounterKind("pcie_fatal_errors", "PCIe fatal errors", rise_is_bad=True),
}
COUNTERS = {kind.id: kind for kind in (*_OF_THE_DRIVE, *_OF_THE_LINK.values())}


def read_counters(system: System, drive: Drive, health_page: bytes) -> dict[str, int]:
    """The counts by id. Without the page, which takes the helper, they are only the link's."""
    counts = {}
    if health := parse_health(health_page):
        counts = {kind.id: getattr(health, kind.id) for kind in _OF_THE_DRIVE}
    if drive.pci:
        counts |= read_link_counters(system, drive.pci)
    return {name: min(value, _LARGEST) for name, value in counts.items()}


def read_link_counters(system: System, device: PciDevice) -> dict[str, int]:
    """The errors that one end of a link has seen. Empty where it does not count them (AER)."""
    counts = {}
    for file, kind in _OF_THE_LINK.items():
        text = system.read(f"{device.folder}/{file}") or ""
        if total := re.search(r"TOTAL_ERR_\w+ ([0-9]{1,18})", text):
            counts[kind.id] = int(total[1])
    return counts
