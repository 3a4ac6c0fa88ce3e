"""What UDisks2, from 2.10, tells anybody about an NVMe drive's health."""

from typing import Any, NamedTuple

from jeepney import DBusAddress
from jeepney.io.blocking import open_dbus_connection

from nvmetune.bus.calls import NO_ANSWER, call, properties

_SERVICE = "org.freedesktop.UDisks2"
_BLOCK_DEVICES = "/org/freedesktop/UDisks2/block_devices"
#: Its names for the bits of the health log's Critical Warning byte, the lowest first.
_WARNINGS = ("spare", "temperature", "degraded", "readonly", "volatile_mem", "pmr_readonly")
_ZERO_CELSIUS_K = 273


class Smart(NamedTuple):
    critical_warning_bits: int
    celsius: int | None
    #: By UDisks2's own names. It leaves out what the drive does not count.
    attributes: dict[str, Any]


def read_smart(namespace: str) -> Smart | None:
    """As UDisks2 last read it. None where it is absent, too old, or has not read the log."""
    try:
        with open_dbus_connection("SYSTEM") as bus:
            block = DBusAddress(f"{_BLOCK_DEVICES}/{namespace}", _SERVICE, f"{_SERVICE}.Block")
            path = properties(bus, block)["Drive"]
            address = DBusAddress(path, _SERVICE, f"{_SERVICE}.NVMe.Controller")
            controller = properties(bus, address)
            if not controller["SmartUpdated"]:
                return None
            reported = controller["SmartCriticalWarning"]
            attributes = _attributes(bus, address)
    except NO_ANSWER:
        return None
    kelvin = controller.get("SmartTemperature")
    return Smart(
        critical_warning_bits=sum(1 << n for n, name in enumerate(_WARNINGS) if name in reported),
        celsius=kelvin - _ZERO_CELSIUS_K if kelvin else None,
        attributes=attributes,
    )


def _attributes(bus: Any, controller: DBusAddress) -> dict[str, Any]:
    """A warning counts without them."""
    try:
        (attributes,) = call(bus, controller, "SmartGetAttributes", "a{sv}", {})
    except NO_ANSWER:
        return {}
    return {name: value for name, (_, value) in attributes.items()}
