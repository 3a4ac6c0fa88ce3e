"""Slow work runs on threads of its own, and reports back on the window's."""

import contextlib
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from nvmetune_core.errors import Error, Failed, cause

Answer = TypeVar("Answer")
_SWITCH_S = 0.0002


class Worker(QObject):
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._closed = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        work: Callable[[], Answer],
        on_done: Callable[[Answer], object],
        on_error: Callable[[Error], object],
    ) -> threading.Thread:
        def run() -> None:
            try:
                answer = work()
            except Exception as caught:  # Whatever it is, the window must not wait for ever.
                error = _as_error(caught)
                self.post(lambda: on_error(error))
            else:
                self.post(lambda: on_done(answer))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def post(self, call: Callable[[], object]) -> None:
        """May be called from any thread."""
        with contextlib.suppress(RuntimeError):  # The window is gone.
            self._posted.emit(call)

    def close(self) -> None:
        self._closed = True

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()


class Latest:
    """A question that is asked again and again, where only the newest answer counts."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._asked = 0
        self.pending = False

    def ask(
        self,
        work: Callable[[], Answer],
        on_done: Callable[[Answer], object],
        on_error: Callable[[Error], object],
    ) -> None:
        self._asked += 1
        number = self._asked
        self.pending = True

        def if_newest(call: Callable[[], object]) -> None:
            if number == self._asked:
                self.pending = False
                call()

        self._worker.start(
            work,
            lambda answer: if_newest(lambda: on_done(answer)),
            lambda error: if_newest(lambda: on_error(error)),
        )


class InTurns(QObject):
    """Work that only the window's thread may do. The window answers between its steps."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._steps: Iterator[None] = iter(())
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._step)

    def start(self, steps: Iterator[None]) -> None:
        """What is left of earlier work is dropped."""
        self._steps = steps
        self._timer.start()

    def cancel(self) -> None:
        self._steps = iter(())

    def _step(self) -> None:
        try:
            next(self._steps)
        except StopIteration:
            self._timer.stop()


def prepare_for_workers(parent: QObject) -> None:
    # Each of Qt's many calls into Python waits this long for a busy worker.
    sys.setswitchinterval(_SWITCH_S)
    _collect_garbage_on_this_thread(parent)


def _collect_garbage_on_this_thread(parent: QObject) -> None:
    """Left alone, Python collects on whichever thread allocates, and Qt crashes on that."""

    def collect() -> None:
        due = [n for n in range(3) if gc.get_count()[n] > gc.get_threshold()[n]]
        if due:
            gc.collect(due[-1])

    gc.disable()
    timer = QTimer(parent, interval=1000)
    timer.timeout.connect(collect)
    timer.start()


def _as_error(caught: Exception) -> Error:
    if isinstance(caught, Error):
        return caught
    if isinstance(caught, OSError):
        return Failed(f"{caught.filename or 'The system'} gave an error: {cause(caught)}.")
    traceback.print_exception(caught)
    return Failed(f"nvmetune has a fault: {caught!r}. The terminal has the details for a report.")
