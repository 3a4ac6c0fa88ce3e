"""Reading a user's text files, and keeping nvmetune's own."""

import contextlib
import glob
import io
import json
import logging
import os
import shlex
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TextIO, TypeVar

import msgspec

from nvmetune import folders
from nvmetune.errors import BadInput
from nvmetune.units import format_size
from nvmetune_core.durable import replace_file
from nvmetune_core.errors import cause, printable

Content = TypeVar("Content")
_log = logging.getLogger(__name__)


class UnusableFile(BadInput):
    """The file cannot be read, or does not hold what it should."""


class MissingFile(UnusableFile):
    """There is no such file."""


class NewerFile(UnusableFile):
    """A later release wrote the file, in a format that this one could misread."""


def read_user_text(path: str, limit_bytes: int) -> str:
    with open_user_text(path, limit_bytes) as text:
        return text.read()


@contextlib.contextmanager
def open_user_text(path: str, limit_bytes: int, errors: str = "strict") -> Iterator[TextIO]:
    """Takes UTF-8, UTF-16 and UTF-32, with any line ends. `errors` is as for `open`."""
    with _opened(path, limit_bytes) as file:
        encoding = json.detect_encoding(file.peek(4))
        with io.TextIOWrapper(file, encoding, errors) as text:
            yield text


def read_user_json(path: str, limit_bytes: int) -> bytes:
    """In UTF-8. As a string, a file with one emoji would take four times its size."""
    with _opened(path, limit_bytes) as file:
        encoding = json.detect_encoding(file.peek(4))
        return file.read() if encoding == "utf-8" else file.read().decode(encoding).encode()


@contextlib.contextmanager
def _opened(path: str, limit_bytes: int) -> Iterator[io.BufferedReader]:
    shown = shown_path(path)
    try:
        status = os.stat(path)  # Before opening, which would wait for ever on a named pipe.
        if not stat.S_ISREG(status.st_mode):
            raise UnusableFile(f"{shown} is not a regular file.")
        if status.st_size > limit_bytes:
            raise UnusableFile(f"{shown} is over the limit of {format_size(limit_bytes)}.")
        with open(path, "rb") as file:
            yield file
    except (FileNotFoundError, NotADirectoryError) as error:
        raise MissingFile(f"{shown} cannot be read: {cause(error)}. Check the name.") from None
    except OSError as error:
        raise UnusableFile(f"{shown} cannot be read: {cause(error)}. Check the name.") from None
    except UnicodeError:
        raise UnusableFile(
            f"{shown} is damaged, or is not text in UTF-8 or UTF-16. Save it as UTF-8."
        ) from None


def shown_path(path: str) -> str:
    """A path as text that can be printed and stored, whatever bytes it is made of."""
    return os.fsencode(path).decode(errors="replace")


def path_shown_as(shown: str) -> str:
    """Finds a path again whose bytes are not UTF-8. Where none or several fit, it gives `shown`."""
    if "\N{REPLACEMENT CHARACTER}" not in shown:
        return shown
    pattern = glob.escape(shown).replace("\N{REPLACEMENT CHARACTER}", "*")
    fitting = [path for path in glob.iglob(pattern) if shown_path(path) == shown]
    return fitting[0] if len(fitting) == 1 else shown


def shell_word(path: str) -> str:
    """For a command that the user copies. What a terminal would not show is spelled in bytes."""
    if path.startswith("-"):
        path = f"./{path}"
    if path.isprintable():
        return shlex.quote(path)
    spelled = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "'\\" else f"\\{byte:03o}"
        for byte in os.fsencode(path)
    )
    return f"$'{''.join(spelled)}'"


class _Versioned(msgspec.Struct):
    format: int = 1


@dataclass(frozen=True)
class StoredFile(Generic[Content]):
    """A file with a `format` number. One that is newer or damaged is never overwritten."""

    path: str
    content_type: type[Content]
    #: What it should be, as it would follow "is not": "an nvmetune result".
    title: str
    newest_format: int = 1
    limit_bytes: int = 10_000_000
    decode: Callable[..., Any] = msgspec.json.decode
    #: Gives what `decode` takes, from the path and the limit.
    fetch: Callable[[str, int], bytes | str] = read_user_json

    def read(self) -> Content:
        """Raises an `UnusableFile`, which names the file and the cause."""
        shown = shown_path(self.path)
        try:
            text = self.fetch(self.path, self.limit_bytes)
            version = self.decode(text, type=_Versioned).format
            if version > self.newest_format:
                raise NewerFile(
                    f"{shown} is from a newer nvmetune (format {version}). Upgrade to open it."
                )
            content: Content = self.decode(text, type=self.content_type)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            why = printable(str(error), 200)
            raise UnusableFile(f"{shown} is damaged, or is not {self.title} ({why}).") from None
        except MemoryError:
            raise UnusableFile(f"{shown} is too large for the memory that is free.") from None
        return content

    def read_or(self, default: Content) -> tuple[Content, str | None]:
        """The content or else the default, and what is wrong with a file that is there."""
        try:
            return self.read(), None
        except MissingFile:
            return default, None
        except UnusableFile as error:
            _log.debug("Going on without a stored file: %s", error)
            return default, str(error)

    def save(self, content: Content, synced: bool = True) -> bool:
        """Writes JSON that only the user can read, and says whether that succeeded."""
        if self.read_or(content)[1]:
            return False
        try:
            encoded = msgspec.json.encode(content) + b"\n"
            folders.make_private(os.path.dirname(self.path))
            real = os.path.realpath(self.path)
            if synced:
                replace_file(real, encoded, 0o600)
            else:
                _replace_unsynced(real, encoded)
        except (OSError, UnicodeError) as error:
            _log.debug("%s was not saved: %s", shown_path(self.path), cause(error))
            return False
        return True


def _replace_unsynced(path: str, content: bytes) -> None:
    partial = f"{path}.partial"
    with open(partial, "wb") as file:
        os.fchmod(file.fileno(), 0o600)
        file.write(content)
    os.replace(partial, path)
