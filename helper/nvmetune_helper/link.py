"""Waits for a target that a card's change has cut off."""

import errno
import socket
import threading
import time

from nvmetune_core.errors import ErrorId, Failed
from nvmetune_core.fabric import Portal

#: Copper takes seconds to come back, and a switch port with spanning tree takes thirty.
PATIENCE_S = 45
_ONE_TRY_S = 1.0
CUT_OFF = (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ENETDOWN)


def wait_for_link(portal: Portal, stop: threading.Event) -> None:
    """The kernel's initiator gives up after three seconds. Any other failure is for it to tell."""
    deadline = time.monotonic() + PATIENCE_S
    while _is_cut_off(portal):
        if stop.wait(_ONE_TRY_S / 4):
            raise Failed("It was stopped while it waited for the link.", ErrorId.STOPPED)
        if time.monotonic() > deadline:
            raise Failed(
                f"{portal.address} cannot be reached, {PATIENCE_S} seconds after a card was "
                "changed. Check that the switch takes the new setting."
            )


def _is_cut_off(portal: Portal) -> bool:
    try:
        socket.create_connection((portal.address, portal.port), _ONE_TRY_S).close()
    except OSError as error:
        return isinstance(error, TimeoutError) or error.errno in CUT_OFF
    return False
