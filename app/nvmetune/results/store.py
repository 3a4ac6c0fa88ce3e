"""Result files on disk."""

import contextlib
import os
import stat
import time
from typing import NamedTuple

import msgspec

from nvmetune import folders, outputs
from nvmetune.errors import BadInput
from nvmetune.results.model import FORMAT, Result
from nvmetune_core.errors import Error, Failed, cause


class _Version(msgspec.Struct):
    format: int


class Stored(NamedTuple):
    path: str
    result: Result | None
    problem: str | None


def encode(result: Result) -> bytes:
    return msgspec.json.encode(result) + b"\n"


def save(result: Result, path: str, force: bool = False) -> None:
    outputs.write_output(path, encode(result), outputs.RESULT, force=force, private=True)


def load(path: str) -> Result:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > outputs.LARGEST_BYTES:
            raise BadInput(f"{path} is not a result file: that is a regular file of under 500 MB.")
        with open(path, "rb") as file:
            content = as_utf8(file.read())
        if (version := msgspec.json.decode(content, type=_Version).format) > FORMAT:
            raise BadInput(
                f"{path} is from a newer nvmetune (format {version}). Upgrade to open it."
            )
        return msgspec.json.decode(content, type=Result)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {cause(error)}. Check the name.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(
            f"{path} is damaged, or is not an nvmetune result ({error}). "
            "`nvmetune run -o` writes one."
        ) from None


def looks_like_a_result(path: str) -> bool:
    """Whole or not. Anything else may be another program's output."""
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            head = file.read(4096).replace(b"\0", b"")
    except OSError:
        return False
    return b'"format"' in head and b'"fio version"' not in head


class ResultKeeper:
    """Saves to the history, and to the user's file. One place's failure spares the other."""

    def __init__(self, study: str, output: str | None, force: bool = False) -> None:
        self._force = force
        stamp = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{study}-{os.urandom(2).hex()}"
        self._output, self._history_name = output, f"{folders.results_folder()}/{stamp}.json"
        self.planned_path = output or self._history_name
        #: Where the result now is, and why it is not where it was wanted.
        self.paths: list[str] = []
        self.error: Error | None = None

    def save(self, result: Result) -> None:
        if not result.points and not result.complete:
            return
        with contextlib.suppress(OSError):  # Saving then says what is wrong with the folder.
            folders.make_private(folders.results_folder())
        in_history = os.path.dirname(self._output or "") == folders.results_folder()
        places = [*filter(None, [self._output]), *[self._history_name] * (not in_history)]
        saved_before = self.paths
        self.paths, problems = [], {}
        for path in places:
            try:
                save(result, path, force=self._force or path in saved_before)
                self.paths.append(path)
            except Error as error:
                problems[path] = error
        self.error = None
        if problem := problems.get(places[0]):
            copy = f" There is a copy in {self.paths[0]}." if self.paths else ""
            self.error = Failed(f"The result was not saved. {problem}{copy}")


def history() -> list[Stored]:
    """The newest first. A file that cannot be opened is listed with the reason."""
    folder = folders.results_folder()
    try:
        names = sorted(
            (name for name in os.listdir(folder) if name.endswith(".json")), reverse=True
        )
    except OSError:
        return []
    return [_stored(f"{folder}/{name}") for name in names]


def _stored(path: str) -> Stored:
    try:
        return Stored(path, load(path), None)
    except BadInput as error:
        return Stored(path, None, str(error))


def as_utf8(content: bytes) -> bytes:
    """A file that passed through Windows may have gained a byte order mark, or become UTF-16."""
    wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    return content.decode("utf-16" if wide else "utf-8-sig").encode()
