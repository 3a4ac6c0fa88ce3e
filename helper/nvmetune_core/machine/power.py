"""Whether a machine is a laptop, and how it sleeps."""

import re
from typing import NamedTuple

from nvmetune_core.system import System

MEM_SLEEP = "/sys/power/mem_sleep"
SLEEP_STATES = "/sys/power/state"
DEVICE_TREE_CHASSIS = "/sys/firmware/devicetree/base/chassis-type"
_SUPPLIES = "/sys/class/power_supply"
#: SMBIOS's numbers, by the device tree's name for each kind.
_DMI_CHASSIS = {
    "desktop": (3, 4, 5, 6, 7, 13, 15, 16, 24, 35, 36),
    "laptop": (8, 9, 10, 14),
    "handset": (11,),
    "server": (17, 23, 25, 28, 29),
    "tablet": (30,),
    "convertible": (31, 32),
    "embedded": (33, 34),
}
PORTABLE_CHASSIS = ("laptop", "handset", "tablet", "convertible")
#: The folder of a HID device: a mouse, a pen, a game pad or a UPS.
_PERIPHERAL = re.compile(r"/[0-9A-F]{4}:[0-9A-F]{4}:[0-9A-F]{4}\.[0-9A-F]{4,}/")


class Power(NamedTuple):
    has_battery: bool = False
    chassis: str | None = None
    #: The kernel's name for what suspending does: s2idle, shallow or deep.
    suspend: str | None = None

    @property
    def is_laptop(self) -> bool:
        """Either sign will do: a battery can be out, and cheap firmware gives any chassis."""
        return self.chassis in PORTABLE_CHASSIS or (self.has_battery and self.chassis != "server")


def read_power(system: System) -> Power:
    supplies = (f"{_SUPPLIES}/{name}" for name in system.names(_SUPPLIES))
    return Power(
        has_battery=any(_is_system_battery(system, supply) for supply in supplies),
        chassis=_read_chassis(system),
        suspend=_read_suspend(system),
    )


def suspends_to_idle(system: System) -> bool:
    """Whether a suspended machine saves power only through its CPUs' idle states."""
    return _read_suspend(system) == "s2idle"


def _is_system_battery(system: System, supply: str) -> bool:
    return (
        system.read(f"{supply}/type") == "Battery"
        and system.read(f"{supply}/scope") != "Device"
        and system.read(f"{supply}/present") != "0"
        and not _PERIPHERAL.search(system.resolve(supply) or "")
    )


def _read_chassis(system: System) -> str | None:
    number = system.read_int("/sys/class/dmi/id/chassis_type")
    name = system.read(DEVICE_TREE_CHASSIS)
    for kind, numbers in _DMI_CHASSIS.items():
        if number in numbers or name == kind:
            return kind
    return None


def _read_suspend(system: System) -> str | None:
    if chosen := re.search(r"\[(s2idle|shallow|deep)\]", system.read(MEM_SLEEP) or ""):
        return chosen[1]
    # Before Linux 4.10 each kind was a state of its own, and systemd tries them in this order.
    states = (system.read(SLEEP_STATES) or "").split()
    for state, kind in (("mem", "deep"), ("standby", "shallow"), ("freeze", "s2idle")):
        if state in states:
            return kind
    return None
