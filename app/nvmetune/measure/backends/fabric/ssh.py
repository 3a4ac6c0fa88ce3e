"""The near end of an ssh connection: it starts the agent, and passes it questions."""

import contextlib
import itertools
import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from typing import Any

from nvmetune.errors import BadInput, HelperLost
from nvmetune.measure.backends.fabric.lines import (
    FORMAT,
    SILENCE_S,
    Lines,
    Question,
    Silent,
    tagged,
    untagged,
)
from nvmetune.measure.processes import Stopped
from nvmetune_core import interface
from nvmetune_core.errors import NoAgent, Refused, error_named, printable

#: pipx installs into a folder that only login shells have on their path.
_AGENT = """sh -c 'PATH="$PATH:$HOME/.local/bin" exec nvmetune agent'"""
_LOGIN_S = 180  # ssh may be asking for a password.
_LOOK_FOR_STOP_S = 0.1
_COMMAND_NOT_FOUND = 127
_GREETING = 0
_DESTINATION = re.compile(r"[\w\[][\w.@:%/\[\]-]*", re.ASCII)
_log = logging.getLogger(__name__)


def check_destination(name: str) -> None:
    if not _DESTINATION.fullmatch(name):
        raise BadInput(f"'{printable(name)}' is not a machine's name. Give one as ssh takes it.")


def _ignore_the_terminals_signals() -> None:
    """ssh keeps the terminal for its questions, yet must outlast Ctrl-C and a hang-up."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


class SshChannel:
    """A channel to another machine's helper. Several threads may ask at once."""

    def __init__(self, name: str, stop: threading.Event) -> None:
        check_destination(name)
        if not (ssh := shutil.which("ssh")):
            raise Refused("Other machines are reached through ssh. Install the OpenSSH client.")
        self._name = name
        #: Why no more answers will come.
        self._lost = ""
        self._answers: dict[int, dict[str, Any]] = {}
        self._answered = threading.Condition()
        self._numbers = itertools.count(_GREETING + 1)
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        # Through a shared connection, ssh would end at Ctrl-C, before the ends are cleared up.
        command = [ssh, "-T", "-o", "ControlPath=none", "--", name, _AGENT]
        _log.debug("Starting %s", command)
        self._ssh = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._said,
            preexec_fn=_ignore_the_terminals_signals,  # noqa: PLW1509
        )
        assert self._ssh.stdin
        assert self._ssh.stdout
        self._lines = Lines(self._ssh.stdout.fileno(), self._ssh.stdin.fileno())
        self._lines.patience_s = _LOGIN_S
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        try:
            self._check_greeting(stop)
            self._lines.start_beating()
        except BaseException:
            self.close()
            raise

    def call(
        self, method: str, arguments: tuple[Any, ...], stop: threading.Event | None
    ) -> tuple[Any, ...]:
        return tuple(self.ask(method, arguments, stop))

    def ask(
        self, question: str, given: tuple[Any, ...] = (), stop: threading.Event | None = None
    ) -> Any:
        number = next(self._numbers)
        self._lines.send(**{"number": number, "ask": question, "with": tagged(list(given))})
        answer = self._wait_for(number, stop)
        if answer is None:
            self._lines.send(stop=1)
            answer = self._wait_for(number, stop=None)
            assert answer
        if answer.get("error") == NoAgent.__name__:
            raise Refused(
                f"{self._name}: Its polkit wants a password. For runs over ssh, its administrator "
                "adds a polkit rule that allows you the action org.nvmetune.export, and "
                "org.nvmetune.write too if it serves a real drive."
            )
        if "error" in answer:
            text = f"{self._name}: {printable(str(answer.get('text')), 1000)}"
            raise error_named(str(answer["error"]), text, str(answer.get("id")))
        return untagged(answer.get("reply"))

    def expect_outage(self) -> None:
        """Both sides then bear a longer silence, once."""
        with contextlib.suppress(HelperLost):
            self.ask(Question.OUTAGE)
            self._lines.expect_outage()

    def close(self) -> None:
        self._ssh.kill()
        self._ssh.wait()
        self._lines.ended.set()
        self._listener.join(1)  # A ProxyCommand may still hold the pipe.
        self._said.close()

    def _check_greeting(self, stop: threading.Event) -> None:
        greeting = self._wait_for(_GREETING, stop)
        if greeting is None:
            raise Stopped
        if (greeting["nvmetune"], greeting.get("interface")) != (FORMAT, interface.VERSION):
            raise Refused(
                f"{self._name} has another release of nvmetune. Install the same on both."
            )

    def _wait_for(self, number: int, stop: threading.Event | None) -> dict[str, Any] | None:
        """None if `stop` comes first."""
        with self._answered:
            while number not in self._answers:
                if self._lost:
                    raise HelperLost(self._lost)
                if stop and stop.is_set():
                    return None
                self._answered.wait(_LOOK_FOR_STOP_S)
            return self._answers.pop(number)

    def _listen(self) -> None:
        try:
            for message in self._lines:
                self._lines.patience_s = SILENCE_S
                number = _GREETING if "nvmetune" in message else message.get("number")
                if isinstance(number, int):
                    with self._answered:
                        self._answers[number] = message
                        self._answered.notify_all()
            self._lost = f"The connection to {self._name} ended: {self._last_words()}"
        except Silent:
            self._lost = (
                f"{self._name} was silent for {self._lines.patience_s:.0f} seconds. Once it misses "
                "us, it ends its run and puts everything back by itself."
            )
        self._ssh.kill()

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self._ssh.wait(1) == _COMMAND_NOT_FOUND:
                return "it has no nvmetune command. Install nvmetune and its helper there."
        with contextlib.suppress(ValueError):  # It has been closed.
            said = os.pread(self._said.fileno(), 1 << 16, 0).decode(errors="replace").strip()
            if said:
                return printable(said.splitlines()[-1], 300)
        return f"ssh gave no reason. Try `ssh {self._name} nvmetune --version`."
