"""Keeps the machine from suspending by itself for the length of a lease.

Before systemd 257 a user's own lock does not stop that user's desktop, and over ssh a user gets
none. Root's holds in both cases. Closing a laptop's lid still suspends it.
"""

import contextlib
import os
from typing import Any

import dbus

from nvmetune_helper.main_thread import call_service

_LOGIND = "org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"
_REASON = "sleep", "nvmetune", "A drive is being measured", "block"
_TIMEOUT_S = 10


class SleepLock:
    def __init__(self, bus: Any) -> None:
        self._bus = bus
        self._descriptor: int | None = None

    def take(self) -> None:
        with contextlib.suppress(dbus.DBusException):  # Without logind, nothing suspends by itself.
            call = ("Inhibit", "ssss", _REASON)
            (lock,) = call_service(self._bus, *_LOGIND, *call, timeout_s=_TIMEOUT_S)
            self._descriptor = lock.take()

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
