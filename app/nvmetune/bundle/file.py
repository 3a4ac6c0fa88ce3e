"""The bundle's format, and opening one that a stranger has sent."""

import os
from pathlib import Path

import msgspec

from nvmetune import outputs
from nvmetune.files import Content, StoredFile, UnusableFile, shown_path
from nvmetune.results import migration
from nvmetune.results.model import Result
from nvmetune_core.errors import cause, printable

_MOST_ENTRIES = 200_000


class Capture(msgspec.Struct):
    """Paths are absolute, as the captured machine spells them."""

    folders: list[str] = []
    files: dict[str, str] = {}
    links: dict[str, str] = {}


class Bundle(msgspec.Struct, kw_only=True):
    format: int = 1
    facts: dict[str, str]
    log: list[str]
    capture: Capture
    result: Result | None = None


class _Heading(msgspec.Struct):
    capture: msgspec.Raw


def _is_bundle(path: Path) -> bool:
    """Also one from a newer release."""
    try:
        _stored(str(path), _Heading, newest_format=2**31).read()
    except UnusableFile:
        return False
    return True


def _stored(path: str, content: type[Content], newest_format: int) -> StoredFile[Content]:
    return StoredFile(path, content, "an nvmetune bundle", newest_format, outputs.LARGEST_BYTES)


BUNDLE = outputs.Kind("a bundle", _is_bundle)


def encode(bundle: Bundle) -> bytes:
    """One value on each line, so that its owner can read it before sending it."""
    return msgspec.json.format(msgspec.json.encode(bundle), indent=1) + b"\n"


def load(path: str) -> Bundle:
    bundle = _stored(path, Bundle, newest_format=1).read()
    if bundle.result:
        migration.migrate(bundle.result)
    return bundle


def unpack(path: str, folder: str) -> None:
    """Makes the captured files in an empty folder. Nothing is made, or points, outside it."""
    capture = load(path).capture
    _check(capture, path)
    try:
        for name in capture.folders:
            os.makedirs(folder + name, exist_ok=True)
        for name in (*capture.files, *capture.links):
            os.makedirs(os.path.dirname(folder + name), exist_ok=True)
        for name, text in capture.files.items():
            Path(folder + name).write_text(f"{text}\n", encoding="utf-8")
        for name, target in capture.links.items():  # Last, so that nothing goes through one.
            os.symlink(folder + target, folder + name)
    except OSError as error:
        raise UnusableFile(f"{shown_path(path)} cannot be unpacked: {cause(error)}.") from None


def _check(capture: Capture, path: str) -> None:
    names = [*capture.folders, *capture.files, *capture.links]
    if len(names) > _MOST_ENTRIES:
        raise UnusableFile(f"{shown_path(path)} holds over {_MOST_ENTRIES:,} files, the limit.")
    for name in (*names, *capture.links.values()):
        if not name.startswith("/") or os.path.normpath(name) != name or not name.isprintable():
            shown = printable(name, 80)
            raise UnusableFile(f"{shown_path(path)} is damaged: '{shown}' is no plain full path.")
