"""What a long run asks of the desktop. Where there is none, or it refuses, the run goes on."""

import contextlib
import html
from collections.abc import Iterator
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from nvmetune import APP_ID
from nvmetune.flatpak import is_flatpak

_PATIENCE_S = 3
_REFUSALS = (OSError, KeyError, ValueError, RuntimeError, DBusErrorResponse)
_LOGIND = DBusAddress(
    "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
)
_NOTIFICATIONS = DBusAddress(
    "/org/freedesktop/Notifications", *["org.freedesktop.Notifications"] * 2
)
_PORTAL = DBusAddress("/org/freedesktop/portal/desktop", "org.freedesktop.portal.Desktop")
_SUSPENDING, _WHY = 4, "A drive is being measured"


@contextlib.contextmanager
def keeping_awake() -> Iterator[None]:
    with contextlib.ExitStack() as held:
        with contextlib.suppress(*_REFUSALS):
            if is_flatpak():
                bus = held.enter_context(open_dbus_connection("SESSION"))
                portal = _PORTAL.with_interface("org.freedesktop.portal.Inhibit")
                _call(bus, portal, "Inhibit", "sua{sv}", "", _SUSPENDING, {"reason": ("s", _WHY)})
            else:
                bus = held.enter_context(open_dbus_connection("SYSTEM", enable_fds=True))
                (lock,) = _call(bus, _LOGIND, "Inhibit", "ssss", "sleep", "nvmetune", _WHY, "block")
                held.enter_context(lock)
        yield


def notify(title: str, body: str) -> None:
    with contextlib.suppress(*_REFUSALS), open_dbus_connection("SESSION") as bus:
        if is_flatpak():
            portal = _PORTAL.with_interface("org.freedesktop.portal.Notification")
            content = {"title": ("s", title), "body": ("s", body)}
            _call(bus, portal, "AddNotification", "sa{sv}", "study", content)
        else:
            text = html.escape(body, quote=False)  # Servers obey markup in it.
            message: tuple[Any, ...] = "nvmetune", 0, APP_ID, title, text, [], {}, -1
            _call(bus, _NOTIFICATIONS, "Notify", "susssasa{sv}i", *message)


def _call(bus: Any, address: DBusAddress, method: str, signature: str, *arguments: Any) -> Any:
    message = new_method_call(address, method, signature, arguments)
    return unwrap_msg(bus.send_and_get_reply(message, timeout=_PATIENCE_S))
