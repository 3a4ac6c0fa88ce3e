"""What UDisks2, from 2.10, tells anybody about an NVMe drive's health."""

from jeepney import DBusAddress
from jeepney.io.blocking import open_dbus_connection

from nvmetune.bus.calls import NO_ANSWER, properties

_SERVICE = "org.freedesktop.UDisks2"
_BLOCK_DEVICES = "/org/freedesktop/UDisks2/block_devices"
#: Its names for the bits of the health log's Critical Warning byte, the lowest first.
_WARNINGS = ("spare", "temperature", "degraded", "readonly", "volatile_mem", "pmr_readonly")


def critical_warning_bits(namespace: str) -> int | None:
    """As UDisks2 last read them. None where it is absent, too old, or has not read the log."""
    try:
        with open_dbus_connection("SYSTEM") as bus:
            block = DBusAddress(f"{_BLOCK_DEVICES}/{namespace}", _SERVICE, f"{_SERVICE}.Block")
            path = properties(bus, block)["Drive"]
            controller = properties(bus, DBusAddress(path, _SERVICE, f"{_SERVICE}.NVMe.Controller"))
            if not controller["SmartUpdated"]:
                return None
            reported = controller["SmartCriticalWarning"]
    except NO_ANSWER:
        return None
    return sum(1 << bit for bit, name in enumerate(_WARNINGS) if name in reported)
