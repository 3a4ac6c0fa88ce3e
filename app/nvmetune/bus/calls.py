"""Short calls to the system's and the desktop's services."""

from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, Properties, new_method_call
from jeepney.wrappers import unwrap_msg

_PATIENCE_S = 3
#: What jeepney raises where there is no bus, no such service, or no answer.
NO_ANSWER = (OSError, KeyError, ValueError, RuntimeError, DBusErrorResponse)
LOGIND = DBusAddress(
    "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
)


def call(
    bus: Any,
    address: DBusAddress,
    method: str,
    signature: str,
    *arguments: Any,
    patience_s: float = _PATIENCE_S,
) -> Any:
    message = new_method_call(address, method, signature, arguments)
    return unwrap_msg(bus.send_and_get_reply(message, timeout=patience_s))


def properties(bus: Any, address: DBusAddress) -> dict[str, Any]:
    reply = bus.send_and_get_reply(Properties(address).get_all(), timeout=_PATIENCE_S)
    return {name: value for name, (_, value) in unwrap_msg(reply)[0].items()}
