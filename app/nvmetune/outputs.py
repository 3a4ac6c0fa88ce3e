"""Files that the user names. One replaces only a file of nvmetune's own, of the same kind."""

import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from nvmetune.errors import BadInput
from nvmetune.files import Content, StoredFile, UnusableFile
from nvmetune_core.durable import replace_file
from nvmetune_core.errors import Failed, cause

ARCHIVE_MARK = b"nvmetune vendor archive, format 1"
EXPORT_MARK = "# Exported by nvmetune."
PICTURE_MARK = "nvmetune"
TEXT_MARK = "Made with nvmetune.\n"
LARGEST_BYTES = 500_000_000
NEWEST_RESULT_FORMAT = 2
PRIVATE_MODE = 0o600
_PNG_HEADER_BYTES = 37


class Kind(NamedTuple):
    title: str
    is_ours: Callable[[Path], bool]


class _ResultOutline(msgspec.Struct):
    format: int
    study: str
    complete: bool
    points: msgspec.Raw


def result_file(path: str, content_type: type[Content]) -> StoredFile[Content]:
    return StoredFile(
        path,
        content_type,
        title="an nvmetune result",
        newest_format=NEWEST_RESULT_FORMAT,
        limit_bytes=LARGEST_BYTES,
    )


def _is_result(path: Path) -> bool:
    """A damaged or a newer one may hold what nobody can measure again, so it does not count."""
    try:
        result_file(str(path), _ResultOutline).read()
    except UnusableFile:
        return False
    return True


def _is_report(path: Path) -> bool:
    content = path.read_bytes()
    # A program that adds notes or a signature keeps the creator, and appends a second ending.
    is_as_written = b"/Producer (ReportLab" in content and content.count(b"\n%%EOF") == 1
    return is_as_written and b"/Creator (nvmetune)" in content


def _is_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == ARCHIVE_MARK
    except (ValueError, zipfile.BadZipFile):
        return False


def _is_picture(path: Path) -> bool:
    """The mark follows the header at once. An editor that keeps it puts it elsewhere."""
    return path.read_bytes().startswith(f"tEXtSoftware\0{PICTURE_MARK}".encode(), _PNG_HEADER_BYTES)


def _is_text(path: Path) -> bool:
    """Whoever has written above or below the block has made it their own."""
    content = path.read_bytes()
    return content.startswith(b"```") and content.endswith(f"```\n{TEXT_MARK}".encode())


def _starts_with(mark: str) -> Callable[[Path], bool]:
    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(mark)) == mark.encode()

    return is_ours


RESULT = Kind("a result", _is_result)
PDF = Kind("a PDF report", _is_report)
CSV = Kind("a CSV report", _starts_with("study,started,target,label,workload,engine,"))
ARCHIVE = Kind("a vendor's archive", _is_archive)
PICTURE = Kind("a picture", _is_picture)
TEXT = Kind("a text report", _is_text)
SHELL_SCRIPT = Kind("a shell script", _starts_with(f"#!/bin/sh\n{EXPORT_MARK}"))
TUNED_PROFILE = Kind("a TuneD profile", _starts_with(EXPORT_MARK))


def check_output(path: str, kind: Kind, force: bool = False) -> None:
    """Finds out before a long run, not after it, that its output has nowhere to go."""
    _check_place(path)
    if not force and is_foreign(path, kind):
        raise BadInput(
            f"{path} exists, and is not {kind.title} that this nvmetune wrote, so it was left as "
            "it is. Choose another name, or add --force to replace it."
        )


def is_foreign(path: str, kind: Kind) -> bool:
    """Whether writing there would destroy something else. An empty file holds nothing to lose."""
    try:
        size_bytes = os.stat(path).st_size
        return size_bytes > 0 and (size_bytes > LARGEST_BYTES or not kind.is_ours(Path(path)))
    except FileNotFoundError:
        return False
    except OSError:
        return True


def check_apart(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """No output may replace another, or a file that it is made from."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if (real := os.path.realpath(path)) in taken:
            raise BadInput(f"'{path}' is named twice, and would be replaced. Choose another name.")
        taken.add(real)


def write_output(
    path: str, content: bytes, kind: Kind, *, force: bool = False, private: bool = False
) -> None:
    """An existing file stays whole until the new one is. Unless `private`, it keeps its mode."""
    check_output(path, kind, force)
    real = os.path.realpath(path)
    try:
        mode = None
        if private:
            mode = PRIVATE_MODE
        elif os.path.exists(real):
            mode = os.stat(real).st_mode & 0o777
        replace_file(real, content, mode)
    except OSError as error:
        raise Failed(
            f"{path} could not be written: {cause(error)}. Choose another place."
        ) from None


def _check_place(path: str) -> None:
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    if not path or os.path.isdir(real) or path.endswith("/"):
        raise BadInput(f"'{path}' is a folder, not a file. Add a file name.")
    if os.path.exists(real) and not os.path.isfile(real):
        raise BadInput(f"'{path}' is not a regular file. Choose another name.")
    if not os.path.isdir(folder):
        raise BadInput(f"The folder {folder} does not exist. Create it, or choose another.")
    if not os.access(folder, os.W_OK | os.X_OK) or (
        os.path.exists(real) and not os.access(real, os.W_OK)
    ):
        raise BadInput(f"You may not write {path}. Choose another place.")
