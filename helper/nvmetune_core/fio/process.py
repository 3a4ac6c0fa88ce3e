"""Starts fio so that it dies with its parent, and cuts its output into whole reports."""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import BinaryIO, NamedTuple

from nvmetune_core.errors import cause
from nvmetune_core.fio.pinning import Pinning, pin_workers, take_over_pinning
from nvmetune_core.machine.cpus import format_cpu_list
from nvmetune_core.system import CLEAN_ENVIRONMENT

STATUS_INTERVAL_MS = 200
_PR_SET_PDEATHSIG = 1
_PIPE_BYTES = 1 << 20
_REPORT_END = b"\n}\n"
_MOST_MESSAGE_BYTES = 4096
_CLEARING_UP_S = 0.6


class Launch(NamedTuple):
    command: list[str]
    #: For its standard input. Each key of `files` in it becomes a path that holds that file's text.
    text: str
    descriptors: Sequence[int] = ()
    environment: Mapping[str, str] = {}
    files: Mapping[str, str] = {}
    #: SIGTERM for one that has something to clear up, and soon ends by itself.
    ending: int = signal.SIGKILL
    #: Where the job does not pin its workers itself.
    pinning: Pinning | None = None


def fio_launch(program: str, job: str, descriptors: Sequence[int], read_only: bool) -> Launch:
    command = [program, "--output-format=json+", "--eta=never"]
    command += [f"--status-interval={STATUS_INTERVAL_MS}ms"]
    if read_only:
        command.append("--readonly")
    job, pinning = take_over_pinning(job)
    return Launch([*command, "-"], job, descriptors, pinning=pinning)


def dying_with_us(ending: int = signal.SIGKILL) -> Callable[[], None]:
    """For a child to call. The signal comes when the thread that started it ends."""
    parent, prctl = os.getpid(), ctypes.CDLL(None).prctl

    def arrange() -> None:
        prctl(_PR_SET_PDEATHSIG, int(ending), 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)

    return arrange


def _file_in_memory(text: str) -> BinaryIO:
    file = open(os.memfd_create("nvmetune"), "w+b")  # noqa: SIM115
    file.write(text.encode())
    file.seek(0)
    return file


class FioProcess:
    """fio, or SPDK's follower. It dies with the thread that starts it, so use a lasting one."""

    def __init__(self, launch: Launch) -> None:
        self._messages, self._ending = _file_in_memory(""), launch.ending
        with contextlib.ExitStack() as files:
            text, descriptors = launch.text, list(launch.descriptors)
            for key, content in launch.files.items():
                descriptors.append(files.enter_context(_file_in_memory(content)).fileno())
                text = text.replace(key, f"/proc/self/fd/{descriptors[-1]}")
            self._process = subprocess.Popen(
                launch.command,
                stdin=files.enter_context(_file_in_memory(text)),
                stdout=subprocess.PIPE,
                stderr=self._messages,
                pass_fds=descriptors,
                env={**CLEAN_ENVIRONMENT, **launch.environment},
                cwd="/",
                start_new_session=True,  # Ctrl-C is for us to handle.
                preexec_fn=dying_with_us(launch.ending),  # noqa: PLW1509
            )
        assert self._process.stdout
        self.output = self._process.stdout.fileno()
        with contextlib.suppress(OSError):
            fcntl.fcntl(self.output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        if launch.pinning:
            threading.Thread(target=self._pin, args=[launch.pinning], daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        if self._ending != signal.SIGKILL:
            self._process.send_signal(self._ending)
            self.wait(_CLEARING_UP_S)
        self._process.kill()

    def wait(self, timeout_s: float) -> int | None:
        """The exit status; None while fio runs, or hangs in the kernel."""
        try:
            return self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return None

    def messages(self) -> str:
        text = os.pread(self._messages.fileno(), _MOST_MESSAGE_BYTES, 0)
        return text.decode(errors="replace").replace("\0", "")

    def close(self) -> None:
        assert self._process.stdout
        self._process.stdout.close()
        self._messages.close()

    def _pin(self, pinning: Pinning) -> None:
        try:
            pin_workers(self.pid, pinning, lambda: self._process.poll() is None)
        except OSError as error:
            # On other CPUs than its own, the run would be recorded falsely.
            reason = f"Failed to move it to CPU {format_cpu_list(pinning.cpus)}: {cause(error)}\n"
            with contextlib.suppress(OSError, ValueError):  # It has been closed meanwhile.
                os.write(self._messages.fileno(), reason.encode())
            self.kill()


class ReportSplitter:
    """fio prints one cumulative JSON report after another, sometimes with text between."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *reports, self._unfinished = (self._unfinished + data).split(_REPORT_END)
        return [report + _REPORT_END for report in reports]
