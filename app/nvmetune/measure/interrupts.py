"""Ctrl-C and its like raise an exception at any moment. Some work must not be cut in two."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def holding_interrupts() -> Iterator[None]:
    """They take effect at its end. Only the main thread is ever interrupted."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in _ENDING if is_main and callable(signal.getsignal(number))]
    held: list[int] = []
    handlers = {each: signal.signal(each, lambda came, _: held.append(came)) for each in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for came in held:
            signal.raise_signal(came)
