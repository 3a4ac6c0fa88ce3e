"""Starts fio so that it dies with its parent, and cuts its output into whole reports."""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
from collections.abc import Sequence

from nvmetune_core.system import CLEAN_ENVIRONMENT

STATUS_INTERVAL_MS = 200
_PR_SET_PDEATHSIG = 1
_PIPE_BYTES = 1 << 20
_REPORT_END = b"\n}\n"
_MOST_MESSAGE_BYTES = 4096


class FioProcess:
    """The kernel kills fio when the thread that started it ends, so start it from a lasting one."""

    def __init__(self, program: str, job: str, descriptors: Sequence[int], read_only: bool) -> None:
        command = [program, "--output-format=json+", "--eta=never"]
        command += [f"--status-interval={STATUS_INTERVAL_MS}ms"] + ["--readonly"] * read_only
        parent, prctl = os.getpid(), ctypes.CDLL(None).prctl

        def die_with_parent() -> None:
            prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            if os.getppid() != parent:
                os._exit(1)

        self._messages = open(os.memfd_create("fio-messages"), "w+b")  # noqa: SIM115
        with open(os.memfd_create("fio-job"), "w+b") as job_file:
            job_file.write(job.encode())
            job_file.seek(0)
            self._process = subprocess.Popen(
                [*command, "-"],
                stdin=job_file,
                stdout=subprocess.PIPE,
                stderr=self._messages,
                pass_fds=descriptors,
                env=CLEAN_ENVIRONMENT,
                cwd="/",
                start_new_session=True,  # Ctrl-C is for us to handle.
                preexec_fn=die_with_parent,  # noqa: PLW1509
            )
        assert self._process.stdout
        self.output = self._process.stdout.fileno()
        with contextlib.suppress(OSError):
            fcntl.fcntl(self.output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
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


class ReportSplitter:
    """fio prints one cumulative JSON report after another, sometimes with text between."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *reports, self._unfinished = (self._unfinished + data).split(_REPORT_END)
        return [report + _REPORT_END for report in reports]
