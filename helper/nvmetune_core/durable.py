"""File changes that a crash or a power cut leaves either whole or not made."""

import contextlib
import os


def replace_file(path: str, content: bytes, mode: int | None = None, partial: str = "") -> None:
    """Without a mode the umask decides. A fixed `partial` name lets a retry clear a crash's."""
    folder = os.path.dirname(path)
    partial = os.path.join(folder, partial or f".nvmetune-{os.urandom(6).hex()}.partial")
    with contextlib.suppress(FileNotFoundError):
        os.unlink(partial)
    try:
        with open(partial, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise
    _sync_folder(folder)


def remove_file(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
        _sync_folder(os.path.dirname(path))


def _sync_folder(folder: str) -> None:
    # Some file systems cannot sync a folder, and a drop-box folder cannot be opened.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder or ".", os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
