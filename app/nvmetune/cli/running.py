"""Studies that are running or were detached, as `status` and `stop` see them.

A lock that the process holds tells whether it lives, so a reused process id misleads nobody.
"""

import contextlib
import fcntl
import os
import shutil
import signal
import time

import msgspec

from nvmetune import folders
from nvmetune_core.errors import Failed

FORMAT = 1
RUNNING, DIED = "running", "died"
_MOST_KEPT, _SECONDS_BETWEEN_UPDATES, _STOP_WAIT_S = 5, 2, 60


class RunState(msgspec.Struct):
    format: int
    id: str
    pid: int
    study: str
    result: str
    state: str = RUNNING  # Then finished, stopped, failed or died.
    activity: str = ""
    share_done: float = 0
    seconds_left: float | None = None
    log: str | None = None


class Registration:
    """Whatever goes wrong here costs only the view from outside, never the study."""

    def __init__(self, study: str, result: str) -> None:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        self.folder = f"{folders.runs_folder()}/{name}"
        self.state = RunState(FORMAT, name, os.getpid(), study, os.path.abspath(result))
        self._updated, self._lock = 0.0, -1
        with contextlib.suppress(OSError):
            for old in [run for run in list_runs() if run.state != RUNNING][_MOST_KEPT - 1 :]:
                shutil.rmtree(f"{folders.runs_folder()}/{old.id}")
            os.makedirs(self.folder, 0o700, exist_ok=True)
            self._lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.save()

    def update(self, activity: str, share_done: float, seconds_left: float | None) -> None:
        if time.monotonic() - self._updated >= _SECONDS_BETWEEN_UPDATES:
            self.state.activity, self.state.share_done = activity, round(share_done, 4)
            self.state.seconds_left = seconds_left and round(seconds_left)
            self.save()

    def save(self) -> None:
        # Not synced: that would be I/O of our own beside the measurement.
        self._updated = time.monotonic()
        with contextlib.suppress(OSError, UnicodeError):
            with open(f"{self.folder}/state.new", "wb") as file:
                file.write(msgspec.json.encode(self.state))
            os.replace(f"{self.folder}/state.new", f"{self.folder}/state.json")

    def end(self, state: str, words: str) -> None:
        """Somebody has watched a study that was not detached, so it leaves no record."""
        self.state.state, self.state.activity, self.state.seconds_left = state, words, None
        self.save() if self.state.log else shutil.rmtree(self.folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.close(self._lock)


def list_runs() -> list[RunState]:
    """The newest first."""
    runs = []
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(folders.runs_folder()), reverse=True):
            with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
                runs.append(_read(name))
    return runs


def stop_run(run: RunState) -> None:
    if _read(run.id).state == RUNNING:
        os.kill(run.pid, signal.SIGTERM)
    deadline = time.monotonic() + _STOP_WAIT_S
    while _is_locked(run.id):
        if time.monotonic() > deadline:
            raise Failed(f"Process {run.pid} was told to stop, and has not. Its drive may hang.")
        time.sleep(0.05)


def _read(name: str) -> RunState:
    alive = _is_locked(name)
    with open(f"{folders.runs_folder()}/{name}/state.json", "rb") as file:
        run = msgspec.json.decode(file.read(), type=RunState)
    run.id = name
    if run.state == RUNNING and not alive:
        run.state, run.seconds_left = DIED, None
    return run


def _is_locked(name: str) -> bool:
    try:
        descriptor = os.open(f"{folders.runs_folder()}/{name}", os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
