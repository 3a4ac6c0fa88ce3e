"""Gets our own writes out of the way of a run that needs the drive to itself."""

import contextlib
import ctypes
import os
import threading
from typing import TYPE_CHECKING

from nvmetune import folders
from nvmetune.machine.target import Target

if TYPE_CHECKING:
    from nvmetune.measure.session import Session

LONGEST_WAIT_S = 1.0


def settle(session: "Session", target: Target) -> None:
    """A saved result or a scratch file's times reach the drive up to half a minute later.

    The journal and the metadata are written now instead. A sync cannot be cut short, so one
    that has much to write is left to go on, and the pauses that it spoils are dropped.
    """
    places = [os.path.dirname(os.path.abspath(session.result_path)), folders.results_folder()]
    if target.is_folder:
        places.append(target.path)
    syncing = threading.Thread(target=_sync_file_systems, args=[places], daemon=True)
    syncing.start()
    syncing.join(LONGEST_WAIT_S)


def _sync_file_systems(places: list[str]) -> None:
    synced = set()
    for place in places:
        with contextlib.suppress(OSError):
            descriptor = os.open(place, os.O_RDONLY | os.O_DIRECTORY)
            try:
                device = os.fstat(descriptor).st_dev
                if device not in synced:
                    synced.add(device)
                    ctypes.CDLL(None).syncfs(descriptor)
            finally:
                os.close(descriptor)
