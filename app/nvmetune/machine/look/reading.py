"""What all looks share: numbers that a result can hold, and an end to waiting."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from nvmetune_core.system import System

T = TypeVar("T")


def read_count(system: System, path: str) -> int | None:
    number = system.read_int(path)
    return number if number is not None and 0 <= number < 2**62 else None


class Attempt(Generic[T]):
    """A look that is given up after a time. On a drive that hangs, nothing can interrupt it."""

    def __init__(self, look: Callable[[], T], within_s: float) -> None:
        self._deadline = time.monotonic() + within_s
        self._found: T | None = None
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(look,), daemon=True)
        self._thread.start()

    def _run(self, look: Callable[[], T]) -> None:
        try:
            self._found = look()
        except Exception as error:
            self._error = error

    def outcome(self) -> T | None:
        """None where its time ran out."""
        self._thread.join(max(0, self._deadline - time.monotonic()))
        if self._error:
            raise self._error
        return self._found
