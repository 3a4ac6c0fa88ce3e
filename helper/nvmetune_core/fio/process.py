"""Starts a load's program so that it dies with its parent, and cuts its output into reports."""

import contextlib
import ctypes
import fcntl
import os
import select
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import BinaryIO, NamedTuple

from nvmetune_core.errors import cause
from nvmetune_core.fio.job import Section, load_text
from nvmetune_core.fio.pinning import Pinning, cpus_of, pin_workers, pinning_left_to_us
from nvmetune_core.fio.stream import USUAL_REPORT_MS
from nvmetune_core.machine.cpus import format_cpu_list
from nvmetune_core.records import ProcessExit
from nvmetune_core.system import CLEAN_ENVIRONMENT

_PR_SET_PDEATHSIG = 1
_MFD_CLOEXEC = 1
_PIPE_BYTES = 1 << 20
_REPORT_END = b"\n}\n"
_MOST_MESSAGE_BYTES = 4096
_CLEARING_UP_S = 0.6
_EXIT_WAIT_S = 5.0
_KILL_WAIT_S = 0.8


class Launch(NamedTuple):
    command: list[str]
    #: For its standard input. Each key of `files`, here and in later files, becomes its path.
    text: str
    descriptors: Sequence[int] = ()
    environment: Mapping[str, str] = {}
    files: Mapping[str, str] = {}
    #: SIGTERM for one that has something to clear up, and soon ends by itself.
    ending: int = signal.SIGKILL
    #: Where the job does not pin its workers itself.
    pinning: Pinning = ()
    #: Runs in the child, just before the program.
    prepare: Callable[[], None] | None = None


def fio_launch(
    program: str,
    job: str,
    descriptors: Sequence[int],
    read_only: bool,
    report_ms: int = USUAL_REPORT_MS,
) -> Launch:
    """For a job file that is no list of streams."""
    command = [program, "--output-format=json+", "--eta=never"]
    command += [f"--status-interval={report_ms}ms"]
    if read_only:
        command.append("--readonly")
    return Launch([*command, "-"], job, descriptors)


def load_launch(program: str, sections: Sequence[Section], descriptors: Sequence[int]) -> Launch:
    streams = [section.stream for section in sections]
    pinning = pinning_left_to_us(streams)
    job = load_text(sections, pins_workers=not pinning)
    read_only = not any(stream.writes for stream in streams)
    report_ms = min(stream.report_ms for stream in streams)
    return fio_launch(program, job, descriptors, read_only, report_ms)._replace(pinning=pinning)


def dying_with_us(ending: int = signal.SIGKILL) -> Callable[[], None]:
    """For a child to call. The signal comes when the thread that started it ends."""
    parent = os.getpid()
    prctl = ctypes.CDLL(None).prctl

    def arrange() -> None:
        prctl(_PR_SET_PDEATHSIG, int(ending), 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)

    return arrange


def _file_in_memory(text: str) -> BinaryIO:
    # Portable builds of Python, such as conda's, have no os.memfd_create.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"nvmetune", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    file = open(descriptor, "w+b")  # noqa: SIM115
    os.fchmod(file.fileno(), 0o600)  # SPDK refuses a key that others could read.
    file.write(text.encode())
    file.seek(0)
    return file


def _with_paths(text: str, paths: Mapping[str, str]) -> str:
    for key, path in paths.items():
        text = text.replace(key, path)
    return text


class ChildProcess:
    """It dies with the thread that starts it, so use a lasting one."""

    def __init__(self, launch: Launch) -> None:
        self._messages = _file_in_memory("")
        self._ending = launch.ending
        self._splitter = _ReportSplitter()
        die_with_us = dying_with_us(launch.ending)

        def prepare() -> None:
            if launch.prepare:
                launch.prepare()
            die_with_us()

        with contextlib.ExitStack() as files:
            descriptors = list(launch.descriptors)
            paths: dict[str, str] = {}
            for key, content in launch.files.items():
                file = files.enter_context(_file_in_memory(_with_paths(content, paths)))
                descriptors.append(file.fileno())
                paths[key] = f"/proc/self/fd/{file.fileno()}"
            self._process = subprocess.Popen(
                launch.command,
                stdin=files.enter_context(_file_in_memory(_with_paths(launch.text, paths))),
                stdout=subprocess.PIPE,
                stderr=self._messages,
                pass_fds=descriptors,
                env={**CLEAN_ENVIRONMENT, **launch.environment},
                cwd="/",
                start_new_session=True,  # Ctrl-C is for us to handle.
                preexec_fn=prepare,  # noqa: PLW1509
            )
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        self._poller = select.poll()
        self._poller.register(self._output)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        if launch.pinning:
            threading.Thread(target=self._pin, args=[launch.pinning], daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_stopped(self) -> bool:
        """As by SIGSTOP."""
        try:
            return os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:
            return False

    def read_reports(self, patience_s: float) -> list[bytes] | None:
        """Those that have become whole. None once the program has closed its output."""
        if not self._poller.poll(patience_s * 1000):
            return []
        data = os.read(self._output, _PIPE_BYTES)
        return self._splitter.feed(data) if data else None

    def finish(self, kill: bool) -> ProcessExit:
        """Waits a moment for its end. One that is still there after that is killed."""
        if kill:
            self.kill()
        status = self.wait(_KILL_WAIT_S if kill else _EXIT_WAIT_S)
        messages = self.messages()
        self.kill()
        self.close()
        return ProcessExit(ended=status is not None, status=status or 0, messages=messages)

    def kill(self) -> None:
        if self._ending != signal.SIGKILL:
            self._process.send_signal(self._ending)
            self.wait(_CLEARING_UP_S)
        self._process.kill()

    def wait(self, timeout_s: float) -> int | None:
        """The exit status; None while it runs, or hangs in the kernel."""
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
            cpus = format_cpu_list(cpus_of(pinning))
            reason = f"Failed to move it to CPU {cpus}: {cause(error)}\n"
            with contextlib.suppress(OSError, ValueError):  # It has been closed meanwhile.
                os.write(self._messages.fileno(), reason.encode())
            self.kill()


class _ReportSplitter:
    """fio prints one cumulative JSON report after another, sometimes with text between."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *reports, self._unfinished = (self._unfinished + data).split(_REPORT_END)
        return [report + _REPORT_END for report in reports]
