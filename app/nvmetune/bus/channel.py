"""How calls reach a helper: here, over this machine's system bus."""

import contextlib
import logging
import threading
from typing import Any, Protocol

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_call
from jeepney.io.blocking import open_dbus_connection

from nvmetune.errors import HelperLost, HelperMissing
from nvmetune.flatpak import GET_THE_HELPER, is_flatpak
from nvmetune_core import errors, interface

HOW_TO_INSTALL = (
    GET_THE_HELPER
    if is_flatpak()
    else "Install it with `nvmetune helper install`, or with the wizard's button."
)
_LOOK_FOR_STOP_S = 0.05
_NOBODY_THERE = (
    "org.freedesktop.DBus.Error.ServiceUnknown",
    "org.freedesktop.DBus.Error.NameHasNoOwner",
)
_NO_REPLY = "org.freedesktop.DBus.Error.NoReply"
_MOST_TRIES = 25
_BETWEEN_TRIES_S = 0.2
_log = logging.getLogger(__name__)


class Channel(Protocol):
    def call(
        self, method: str, arguments: tuple[Any, ...], stop: threading.Event | None
    ) -> tuple[Any, ...]:
        """If `stop` is set while it waits, the helper is asked to call the work off."""

    def close(self) -> None: ...


def connect_system_bus() -> Any:
    try:
        return open_dbus_connection("SYSTEM")
    except (OSError, ValueError, RuntimeError) as error:
        raise HelperMissing(
            f"The root helper cannot be reached, since there is no system bus here "
            f"({errors.cause(error)}). Inspecting, checking and measuring a folder work without it."
        ) from None


class BusChannel:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._destination = interface.BUS_NAME

    def close(self) -> None:
        self._connection.close()

    def call(
        self, method: str, arguments: tuple[Any, ...], stop: threading.Event | None = None
    ) -> tuple[Any, ...]:
        signature = interface.METHODS[method].arguments
        for _ in range(_MOST_TRIES - 1):
            try:
                return self.send(method, signature, arguments, stop)
            except errors.Busy as error:
                # An idle helper leaves, and the next one can take the call, but not a lease.
                if error.id != errors.ErrorId.LEAVING or self._destination != interface.BUS_NAME:
                    raise
                if (stop or threading.Event()).wait(_BETWEEN_TRIES_S):
                    raise errors.Failed(
                        "It was stopped, and nothing was changed.", errors.ErrorId.STOPPED
                    ) from None
        return self.send(method, signature, arguments, stop)

    def send(
        self,
        method: str,
        signature: str,
        arguments: tuple[Any, ...],
        stop: threading.Event | None = None,
    ) -> tuple[Any, ...]:
        try:
            reply = self._exchange(self._message(method, signature, arguments), stop)
        except OSError as error:
            raise HelperLost(f"The system bus went away: {errors.cause(error)}.") from None
        fields = reply.header.fields
        if reply.header.message_type == MessageType.error:
            failure = self._error(fields[HeaderFields.error_name], reply.body)
            _log.debug("%s: %s (%s)", method, fields[HeaderFields.error_name], failure.id)
            raise failure
        # A lease lives in one process. Its successor must not be mistaken for it.
        if method == "AcquireLease":
            self._destination = fields[HeaderFields.sender]
        elif method == "ReleaseLease":
            self._destination = interface.BUS_NAME
        return tuple(reply.body)

    def _message(self, method: str, signature: str, arguments: tuple[Any, ...]) -> Any:
        address = DBusAddress(interface.OBJECT_PATH, self._destination, interface.INTERFACE)
        return new_method_call(address, method, signature or None, arguments)

    def _exchange(self, message: Any, stop: threading.Event | None) -> Any:
        serial = next(self._connection.outgoing_serial)
        self._connection.send(message, serial=serial)
        while True:
            with contextlib.suppress(TimeoutError):
                received = self._connection.receive(timeout=_LOOK_FOR_STOP_S if stop else None)
                if received.header.fields.get(HeaderFields.reply_serial) == serial:
                    return received
            if stop and stop.is_set():
                self._connection.send(self._message("StopCalls", "", ()))
                stop = None

    def _error(self, name: str, body: tuple[Any, ...]) -> errors.Error:
        text = str(body[0]) if body else ""
        if name.startswith(interface.ERROR_PREFIX):
            error_id = str(body[1]) if len(body) > 1 else ""
            return errors.error_named(name.removeprefix(interface.ERROR_PREFIX), text, error_id)
        held_a_lease = self._destination != interface.BUS_NAME
        if name == _NO_REPLY or (name in _NOBODY_THERE and held_a_lease):
            return HelperLost(
                "The root helper ended unexpectedly. When it starts again it puts back whatever "
                "was half done; `nvmetune status` starts it and shows what is changed."
            )
        if name in _NOBODY_THERE:
            return HelperMissing(f"The root helper is not installed. {HOW_TO_INSTALL}")
        return HelperMissing(
            f"The root helper did not start ({text}). `journalctl -u nvmetune-helper` says why."
        )
