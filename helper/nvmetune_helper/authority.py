"""Asks polkit about a caller's bus name, which cannot be recycled as a process id can."""

from collections.abc import Iterable
from typing import Any

import dbus

from nvmetune_core.errors import Dismissed, Failed, NoAgent, NotAuthorized
from nvmetune_helper.main_thread import call_service

#: From the slightest to the gravest. One that is granted covers those before it, for that call.
ACTIONS = ("read", "tune", "persist", "write", "rebind", "export", "install-spdk")
_POLKIT = "org.freedesktop.PolicyKit1"
_AUTHORITY = _POLKIT, "/org/freedesktop/PolicyKit1/Authority", f"{_POLKIT}.Authority"
_ALLOW_PROMPT = 1
_PROMPT_TIMEOUT_S = 600


def require(bus: Any, bus_name: str, actions: Iterable[str]) -> None:
    action = f"org.nvmetune.{max(actions, key=ACTIONS.index)}"
    subject = ("system-bus-name", {"name": dbus.String(bus_name, variant_level=1)})
    no_details: dict[str, str] = {}
    call = (
        "CheckAuthorization",
        "(sa{sv})sa{ss}us",
        (subject, action, no_details, _ALLOW_PROMPT, ""),
    )
    try:
        ((granted, challenge, details),) = call_service(
            bus, *_AUTHORITY, *call, timeout_s=_PROMPT_TIMEOUT_S
        )
    except dbus.DBusException as error:
        raise Failed(
            f"polkit gave no answer ({error.get_dbus_message()}), so nothing was done. "
            "Check that it is installed and running."
        ) from None
    if granted:
        return
    if details.get("polkit.dismissed"):
        raise Dismissed("The password prompt was cancelled, so nothing was done.")
    if challenge:
        raise NoAgent(
            "An administrator's password is needed, but nothing here can ask for it. Run nvmetune "
            "in a terminal, or start your desktop's polkit agent."
        )
    raise NotAuthorized(
        f"Permission was refused ({action}), so nothing was done. "
        "It takes an administrator's password."
    )
