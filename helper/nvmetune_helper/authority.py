"""Asks polkit about a caller's bus name, which cannot be recycled as a process id can."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import dbus

from nvmetune_core.actions import Action
from nvmetune_core.errors import Dismissed, Failed, NoAgent, NotAuthorized
from nvmetune_helper.main_thread import call_service

#: A rule that grants another action never stands in for one of these.
_NEVER_IMPLIED = {Action.REBIND, Action.EXPORT, Action.WRITE, Action.INSTALL_SPDK}
_POLKIT = "org.freedesktop.PolicyKit1"
_AUTHORITY = _POLKIT, "/org/freedesktop/PolicyKit1/Authority", f"{_POLKIT}.Authority"
_NO_PROMPT = 0
_ALLOW_PROMPT = 1
_ANY_DRIVE = "an NVMe drive"
_PROMPT_TIMEOUT_S = 600


class Named(NamedTuple):
    """What a request is about, for the prompt's text and for rules."""

    #: Every drive that it reaches, also through a device on it.
    drives: str = ""
    #: What it opens: whole drives, and partitions, volumes and arrays with their drives.
    devices: str = ""

    @property
    def details(self) -> dict[str, str]:
        return {"drive": self.drives or _ANY_DRIVE, "device": self.devices or _ANY_DRIVE}


class _Answer(NamedTuple):
    granted: bool
    needs_password: bool
    dismissed: bool


def require(
    bus: Any, bus_name: str, actions: Iterable[Action], named: Named, may_prompt: bool = True
) -> None:
    """A no to any action refuses. One password, asked for the most destructive, covers them all."""
    gravest_first = sorted(set(actions), key=list(Action).index, reverse=True)
    details = named.details
    lacking = []
    for action in gravest_first:
        answer = _ask(bus, bus_name, action, details, _NO_PROMPT)
        if not answer.granted and not answer.needs_password:
            raise _refusal(action, answer)
        if not answer.granted and (action == gravest_first[0] or action in _NEVER_IMPLIED):
            lacking.append(action)
    if lacking and not may_prompt:
        raise NotAuthorized(f"org.nvmetune.{lacking[0]} takes a password, which was not asked for.")
    if lacking:
        answer = _ask(bus, bus_name, lacking[0], details, _ALLOW_PROMPT)
        if not answer.granted:
            raise _refusal(lacking[0], answer)


def allows(bus: Any, bus_name: str, action: Action) -> bool:
    """Whether the caller has it without a prompt."""
    try:
        return _ask(bus, bus_name, action, Named().details, _NO_PROMPT).granted
    except Failed:
        return False


def _ask(bus: Any, bus_name: str, action: Action, details: dict[str, str], flags: int) -> _Answer:
    subject = ("system-bus-name", {"name": dbus.String(bus_name, variant_level=1)})
    arguments = (subject, f"org.nvmetune.{action}", details, flags, "")
    call = ("CheckAuthorization", "(sa{sv})sa{ss}us", arguments)
    try:
        ((granted, challenge, said),) = call_service(
            bus, *_AUTHORITY, *call, timeout_s=_PROMPT_TIMEOUT_S
        )
    except dbus.DBusException as error:
        raise Failed(
            f"polkit gave no answer ({error.get_dbus_message()}), so nothing was done. "
            "Check that it is installed and running."
        ) from None
    return _Answer(bool(granted), bool(challenge), bool(said.get("polkit.dismissed")))


def _refusal(action: Action, answer: _Answer) -> Exception:
    if answer.dismissed:
        return Dismissed("The password prompt was cancelled, so nothing was done.")
    if answer.needs_password:
        return NoAgent(
            "An administrator's password is needed, but nothing here can ask for it. Run nvmetune "
            "in a terminal, or start your desktop's polkit agent."
        )
    return NotAuthorized(
        f"Permission was refused (org.nvmetune.{action}), so nothing was done. "
        "It takes an administrator's password."
    )
