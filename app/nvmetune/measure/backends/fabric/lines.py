"""What nvmetune says to itself over ssh: one JSON object a line. `docs/formats.md` lists them."""

import base64
import contextlib
import json
import os
import select
import threading
import time
from collections.abc import Iterator
from typing import Any

from nvmetune_core.ids import Id

FORMAT = 3
SILENCE_S = 10.0
#: After half a minute without a link, TCP takes nearly as long again to notice that it is back.
_OUTAGE_S = 60.0
_BEAT_S = 1.0
_LONGEST_BYTES = 64 << 20


class Question(Id):
    """What the agent answers itself. Any other question is a method of the helper."""

    FACTS = "facts"
    BUSY = "busy"
    FIO = "fio"
    OUTAGE = "outage"


class Silent(Exception):
    """Nothing has come for too long."""


class Lines:
    def __init__(self, reading: int, writing: int) -> None:
        self._reading = reading
        self._writing = writing
        self._lock = threading.Lock()
        self.patience_s = SILENCE_S
        self._outage_ends = 0.0
        self.ended = threading.Event()

    def expect_outage(self) -> None:
        self._outage_ends = time.monotonic() + _OUTAGE_S

    def send(self, **message: Any) -> None:
        """The reader is the one that finds out when the other side has gone."""
        data = memoryview(json.dumps(message).encode() + b"\n")
        with self._lock, contextlib.suppress(OSError):
            while data and not self.ended.is_set():
                data = data[os.write(self._writing, data) :]

    def start_beating(self) -> None:
        def beat() -> None:
            while not self.ended.wait(_BEAT_S):
                self.send(beat=1)

        threading.Thread(target=beat, daemon=True).start()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Anything else, such as a login script's greeting, is passed over."""
        unfinished = b""
        heard = time.monotonic()
        while len(unfinished) < _LONGEST_BYTES:
            if not select.select([self._reading], [], [], _BEAT_S)[0]:
                if time.monotonic() > max(heard + self.patience_s, self._outage_ends):
                    raise Silent
                continue
            if not (data := os.read(self._reading, 1 << 20)):
                return
            *lines, unfinished = (unfinished + data).split(b"\n")
            for line in lines:
                with contextlib.suppress(ValueError, RecursionError):
                    if isinstance(message := json.loads(line), dict):
                        yield message
            heard = time.monotonic()


def tagged(value: Any) -> Any:
    """The bus has structures and bytes, and JSON has neither."""
    if isinstance(value, tuple):
        return {"structure": [tagged(item) for item in value]}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        return {"map": {key: tagged(item) for key, item in value.items()}}
    if isinstance(value, list):
        return [tagged(item) for item in value]
    return value


def untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "structure" in value:
        return tuple(untagged(item) for item in value["structure"])
    if "bytes" in value:
        return base64.b64decode(value["bytes"])
    return {key: untagged(item) for key, item in value["map"].items()}
