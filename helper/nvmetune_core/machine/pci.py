"""PCI devices, as sysfs shows them to any user."""

import re
from typing import NamedTuple

from nvmetune_core.system import System

PCI_DEVICES = "/sys/bus/pci/devices"
ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


class LinkRate(NamedTuple):
    speed_gts: float
    width: int


class PciDevice(NamedTuple):
    address: str
    folder: str
    vendor: int | None
    device: int | None
    device_class: int | None
    driver: str | None
    removable: bool
    link: LinkRate | None
    max_link: LinkRate | None

    @property
    def domain(self) -> int:
        return int(self.address.split(":")[0], 16)

    @property
    def slot(self) -> int:
        return int(self.address[-4:-2], 16)


def read_pci_path(system: System, folder: str) -> tuple[PciDevice, ...]:
    """Every PCI device in a resolved sysfs path, from the top down."""
    parts = folder.split("/")
    return tuple(
        _read_device(system, "/".join(parts[: depth + 1]))
        for depth, part in enumerate(parts)
        if ADDRESS.fullmatch(part)
    )


def _read_device(system: System, folder: str) -> PciDevice:
    return PciDevice(
        address=folder.rpartition("/")[2],
        folder=folder,
        vendor=system.read_int(f"{folder}/vendor", 16),
        device=system.read_int(f"{folder}/device", 16),
        device_class=system.read_int(f"{folder}/class", 16),
        driver=system.link_name(f"{folder}/driver"),
        removable=system.read(f"{folder}/removable") == "removable",
        link=read_link(system, folder, "current"),
        max_link=read_link(system, folder, "max"),
    )


def read_link(system: System, folder: str, which: str) -> LinkRate | None:
    speed = re.match(
        r"([0-9]+(\.[0-9]+)?) ?GT/s", system.read(f"{folder}/{which}_link_speed") or ""
    )
    width = system.read_int(f"{folder}/{which}_link_width")
    # A device that is asleep or gone answers with all ones: width 63 or 255.
    if not speed or not float(speed[1]) or not width or not 0 < width <= 32:
        return None
    return LinkRate(float(speed[1]), width)
