"""The far end of an ssh connection. It passes calls to its own machine's helper and polkit."""

import contextlib
import queue
import threading
from typing import Any

import msgspec

from nvmetune.measure.backends.fabric.ends import LocalEnd
from nvmetune.measure.backends.fabric.lines import FORMAT, Lines, Question, Silent, tagged, untagged
from nvmetune_core import interface
from nvmetune_core.errors import Error, Failed, InvalidRequest, cause, printable


def serve(end: LocalEnd, lines: Lines) -> None:
    """Returns when the other side has gone or is silent. The lease then ends with the process."""
    requests: queue.SimpleQueue[tuple[dict[str, Any], threading.Event]] = queue.SimpleQueue()

    def answer_each() -> None:
        while True:
            _reply(end, lines, *requests.get())

    lines.send(nvmetune=FORMAT, interface=interface.VERSION)
    lines.start_beating()
    threading.Thread(target=answer_each, daemon=True).start()
    stop_the_latest = threading.Event()
    with contextlib.suppress(Silent):
        for message in lines:
            if message.get("ask") == Question.BUSY:  # It is timed, so it waits behind no call.
                _reply(end, lines, message, threading.Event())
            elif message.get("ask") == Question.OUTAGE:
                lines.expect_outage()
                lines.send(number=message.get("number"), reply=None)
            elif "ask" in message:
                stop_the_latest = threading.Event()
                requests.put((message, stop_the_latest))
            elif "stop" in message:
                stop_the_latest.set()


def _reply(end: LocalEnd, lines: Lines, request: dict[str, Any], stop: threading.Event) -> None:
    number = request.get("number")
    try:
        answer = _answer(end, request["ask"], untagged(request["with"]), stop)
        lines.send(number=number, reply=tagged(answer))
    except Exception as caught:
        error = caught if isinstance(caught, Error) else Failed(cause(caught))
        lines.send(number=number, error=type(error).__name__, id=error.id, text=str(error))


def _answer(end: LocalEnd, question: str, given: list[Any], stop: threading.Event) -> Any:
    if question == Question.FACTS:
        return msgspec.json.encode(end.facts(*given)).decode()
    if question == Question.BUSY:
        return end.busy_seconds()
    if question == Question.FIO:
        fio = end.fio()
        return [fio.program, fio.version, list(fio.engines)]
    if question not in interface.METHODS:
        raise InvalidRequest(f"The agent does not know '{printable(str(question))}'.")
    return end.helper.channel.call(question, tuple(given), stop)
