"""Loads the other steps' code behind the first screen, so that no click has to wait for it."""

import gc
import importlib
import threading

from PySide6.QtCore import Qt

from nvmetune.gui.state import WindowState

_MODULES = ("why_tests", "checklist_page", "measure_page", "results_page", "plots")


def load_the_rest(state: WindowState) -> threading.Thread:
    """The thread starts once the machine has been read. It is no daemon: an import must end."""
    thread = threading.Thread(target=_load)
    state.overview_changed.connect(lambda _: thread.start(), Qt.ConnectionType.SingleShotConnection)
    return thread


def _load() -> None:
    for name in _MODULES:
        importlib.import_module(f"nvmetune.gui.{name}")
    gc.freeze()  # Or each full collection would stall the window to go through all of that.
