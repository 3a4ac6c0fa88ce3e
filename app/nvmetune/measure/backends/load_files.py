"""The files of loads that flush or go through the page cache, beside the usual scratch file."""

import contextlib
import fcntl
import glob
import os
import secrets
import subprocess
import threading
from collections.abc import Iterator

from nvmetune.machine import scratch
from nvmetune.machine.target import Target
from nvmetune_core.errors import Failed, cause

#: For a file without a name, btrfs skips the flush, and F2FS writes a whole checkpoint.
_FLUSH_NAMELESS_FILES_OTHERWISE = ("btrfs", "f2fs")
_PREFIX = ".nvmetune-flushed-"
_RANDOM_BYTES = 8
_BETWEEN_LOOKS_S = 0.1


@contextlib.contextmanager
def new_file(folder: Target, size_bytes: int, flushes: bool) -> Iterator[int]:
    """Reserved and never written, as fio lays out its own file, and etcd its log.

    Its dirty pages go with it, so that none of them reaches the drive during the next run.
    """
    with contextlib.ExitStack() as held:
        # Without the mount it stays as any program's file would be: copied on write, on btrfs.
        descriptor = scratch.create(folder.path, mount=None)
        held.callback(os.close, descriptor)
        try:
            os.ftruncate(descriptor, 0)
            scratch.reserve(descriptor, size_bytes)
            os.fsync(descriptor)
        except OSError as error:
            raise Failed(f"No file can be written in {folder.name}: {cause(error)}.") from None
        if flushes:
            held.enter_context(truly_flushed(folder, descriptor))
        held.callback(_empty, descriptor)
        yield descriptor


@contextlib.contextmanager
def truly_flushed(folder: Target, descriptor: int) -> Iterator[None]:
    """Gives a nameless file a name meanwhile, where its flushes would otherwise be false."""
    if not folder.mount or folder.mount.file_system not in _FLUSH_NAMELESS_FILES_OTHERWISE:
        yield
        return
    _remove_leftovers(folder.path)
    path = os.path.join(folder.path, _PREFIX + secrets.token_hex(_RANDOM_BYTES))
    # It waits for its input to close, so the name goes even if we are killed.
    remover = ["/bin/sh", "-c", 'read -r _; exec rm -f -- "$0"', path]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Only with a descriptor to start from does Python ask the kernel to follow the link.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        except OSError as error:
            raise Failed(f"No file can be named in {folder.name}: {cause(error)}.") from None
        yield


@contextlib.contextmanager
def emptied_after(descriptor: int, seconds: float) -> Iterator[None]:
    """Counted from its first write.

    No signal ends a flush, and a slow drive could take minutes over a writer's last one.
    """
    ended = threading.Event()
    unwritten_ns = os.fstat(descriptor).st_mtime_ns

    def wait_and_empty() -> None:
        while os.fstat(descriptor).st_mtime_ns == unwritten_ns:
            if ended.wait(_BETWEEN_LOOKS_S):
                return
        if not ended.wait(seconds):
            _empty(descriptor)

    thread = threading.Thread(target=wait_and_empty, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _empty(descriptor: int) -> None:
    with contextlib.suppress(OSError):  # A drive that has failed is the run's own error.
        os.ftruncate(descriptor, 0)
        os.fsync(descriptor)


def _remove_leftovers(folder: str) -> None:
    """Ours that no study holds any more, as after a power cut."""
    for path in glob.glob(f"{glob.escape(folder)}/{_PREFIX}{'[0-9a-f]' * 2 * _RANDOM_BYTES}"):
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_uid == os.geteuid():
                    os.unlink(path)
            finally:
                os.close(descriptor)
