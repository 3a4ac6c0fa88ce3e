"""The sandbox that a job file runs in, and the one folder that it can write to."""

import contextlib
import fcntl
import glob
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator

from nvmetune_core.errors import Failed, Refused, cause

_FOLDER_PREFIX = ".nvmetune-job-"
_INSIDE = "/job"
_NOBODY = 65534
_SHARE_OF_TIME_TO_LOOK = 0.1
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/sys")


def find_bubblewrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise Refused(
        "A job file runs only in a sandbox, which takes bubblewrap. Install your distribution's "
        "bubblewrap package. In the Flatpak, job files cannot be run."
    )


def sandbox_command(folder: str | None, fio: str) -> list[str]:
    """What goes before fio's own command. It has no network, and never runs as root."""
    command = [find_bubblewrap(), "--die-with-parent", "--new-session"]
    command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
    own_libraries = os.path.join(os.path.dirname(os.path.dirname(fio)), "lib")
    for path in dict.fromkeys([*_SYSTEM, own_libraries, fio]):
        command += ["--ro-bind-try", path, path]
    command += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    if folder:
        command += ["--bind", folder, _INSIDE, "--chdir", _INSIDE]
    command += ["--remount-ro", "/"]
    if os.geteuid() != 0:
        return [*command, "--unshare-user", "--"]
    user = [f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
    return [*command, "--", "setpriv", *user, "--"]


def leftovers(parent: str) -> list[str]:
    """Our folders that no study holds any more, as after a power cut."""
    found = []
    for folder in glob.glob(f"{glob.escape(parent)}/{_FOLDER_PREFIX}????????"):
        with contextlib.suppress(OSError), _locked(folder) as descriptor:
            if os.fstat(descriptor).st_uid == os.geteuid() and os.listdir(folder) == ["files"]:
                found.append(folder)
    return found


@contextlib.contextmanager
def fresh_folder(parent: str) -> Iterator[str]:
    for folder in leftovers(parent):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        outer = tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=parent)
    except OSError as error:
        raise Failed(f"No folder can be made in {parent}: {cause(error)}.") from None
    # It waits for its input to close, so the folder goes even if we are killed.
    remover = ["/bin/sh", "-c", 'read -r _; exec rm -rf -- "$0"', outer]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True), _locked(outer):
        os.mkdir(files := f"{outer}/files", 0o700)
        if os.geteuid() == 0:
            os.chown(files, _NOBODY, _NOBODY)
        yield files


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


class LayoutGauge:
    """With many files a look takes long, so it then looks less often."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._bytes = 0
        self._next_look_s = 0.0

    def read_bytes(self) -> int:
        if (began_s := time.monotonic()) >= self._next_look_s:
            self._bytes = _laid_out_bytes(self._folder)
            self._next_look_s = began_s + (time.monotonic() - began_s) / _SHARE_OF_TIME_TO_LOOK
        return self._bytes


def _laid_out_bytes(folder: str) -> int:
    """How far its files have been written. Room that is only reserved counts as a hole."""
    total = 0
    for entry in os.scandir(folder):
        with contextlib.suppress(OSError):
            descriptor = os.open(entry.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                total += os.lseek(descriptor, 0, os.SEEK_HOLE)
            finally:
                os.close(descriptor)
    return total
