"""Runs fio for a client and passes its reports down a pipe, never making fio wait."""

import os

from gi.repository import GLib

from nvmetune_core.fio.process import FioProcess, Launch, ReportSplitter
from nvmetune_core.records import FioExit

_READ_BYTES = 1 << 20
_EXIT_WAIT_S, _KILL_WAIT_S = 5.0, 0.8


class FioRelay:
    """Made on the main thread, since fio dies with the thread that started it."""

    def __init__(self, launch: Launch) -> None:
        self._fio = FioProcess(launch)
        self.client_end, self._pipe = os.pipe()
        os.set_blocking(self._pipe, False)
        self._splitter = ReportSplitter()
        self._sending = b""
        # Reports are cumulative, so a newer one makes a waiting one needless.
        self._newest = b""
        self._fio_is_silent = False
        self._writer: int | None = None
        self._messages: str | None = None
        condition = GLib.IO_IN | GLib.IO_HUP | GLib.IO_ERR
        GLib.io_add_watch(self._fio.output, GLib.PRIORITY_DEFAULT, condition, self._read)

    @property
    def running(self) -> bool:
        return self._fio.wait(0) is None

    def finish(self, kill: bool) -> FioExit:
        if kill:
            self._fio.kill()
        status = self._fio.wait(_KILL_WAIT_S if kill else _EXIT_WAIT_S)
        try:
            messages = self._fio.messages()
        except (ValueError, OSError):  # The main thread has read them and closed the file.
            messages = self._messages or ""
        return FioExit(status is not None, status or 0, messages)

    def _read(self, descriptor: int, _: int) -> bool:
        data = os.read(descriptor, _READ_BYTES)
        if reports := self._splitter.feed(data):
            self._newest = reports[-1]
        if not data:
            self._fio_is_silent, self._messages = True, self._fio.messages()
            self._fio.close()
        if self._writer is None:
            condition = GLib.IO_OUT | GLib.IO_ERR
            self._writer = GLib.io_add_watch(
                self._pipe, GLib.PRIORITY_DEFAULT, condition, self._write
            )
        return bool(data)

    def _write(self, descriptor: int, _: int) -> bool:
        if not self._sending:
            self._sending, self._newest = self._newest, b""
        try:
            self._sending = self._sending[os.write(descriptor, self._sending) :]
        except BlockingIOError:
            return True
        except BrokenPipeError:  # Nobody is listening any more.
            self._sending = self._newest = b""
            self._fio.kill()
        if self._sending or self._newest:
            return True
        if self._fio_is_silent:
            os.close(descriptor)
        self._writer = None
        return False
