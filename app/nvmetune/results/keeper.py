"""Saves a result as it grows: to the library, and to the file that the user named."""

import contextlib
import logging
import os
import time

from nvmetune import folders, outputs
from nvmetune.errors import BadInput
from nvmetune.files import shell_word, shown_path
from nvmetune.results import claims, library, store, updates
from nvmetune.results.model import Result
from nvmetune.units import count
from nvmetune_core.durable import replace_file
from nvmetune_core.errors import Error, Failed, Refused, cause

#: Until a study's saves add up to this, each writes the file whole, which any script can read.
REWRITING_BYTES = 1_500_000
_LEAST_ROOM_BYTES = 64 << 10
_log = logging.getLogger(__name__)


class _Copy:
    """One place where the result is kept."""

    def __init__(self, path: str, force: bool) -> None:
        self.path = path
        self.problem: str | None = None
        self.has_saved = False
        self._force = force
        self._claim: claims.Claim | None = None
        #: The file as the last save left it, if that was ready for the next update.
        self._growing: tuple[int, int] | None = None

    def claim(self) -> None:
        if self._claim:
            return
        if os.path.dirname(self.path) == folders.results_folder():
            folders.make_private(folders.results_folder())
            claims.clear_abandoned(folders.results_folder())
        self._claim = claims.Claim(self.path)
        try:
            outputs.check_output(self.path, outputs.RESULT, self._force)
            self._claim.try_room(_LEAST_ROOM_BYTES)
        except (OSError, Error):
            self.release()
            raise

    def release(self) -> None:
        if self._claim:
            self._claim.release()
            self._claim = None

    def replace(self, content: bytes, growing: bool) -> None:
        self.claim()
        # Somebody may have put a file there since it was claimed.
        outputs.check_output(self.path, outputs.RESULT, self._force or self.has_saved)
        replace_file(os.path.realpath(self.path), content, outputs.PRIVATE_MODE)
        self.has_saved = True
        self._growing = _identity(os.stat(self.path)) if growing else None

    def append(self, line: bytes, synced: bool) -> bool:
        """False where the file has missed an update, or was moved or changed meanwhile."""
        expected = self._growing
        self._growing = None
        if not expected:
            return False
        try:
            with open(self.path, "r+b", buffering=0) as file:
                if _identity(status := os.fstat(file.fileno())) != expected:
                    return False
                _write_over_the_ending(file.fileno(), status.st_size, line, synced)
                self._growing = _identity(os.fstat(file.fileno()))
        except OSError as error:
            _log.debug("An update was not saved: %s", cause(error))
            return False
        return True

    def follow(self, other: "_Copy") -> bool:
        """Becomes a second name of a growing file, to spare its writes, where links can be made."""
        partial = f"{self.path}.partial"
        try:
            self.claim()
            if not (os.path.exists(self.path) and os.path.samefile(other.path, self.path)):
                os.link(os.path.realpath(other.path), partial)
                os.replace(partial, self.path)
        except (OSError, Error):
            return False
        self.has_saved = True
        self._growing = None
        return True


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_size


def _write_over_the_ending(descriptor: int, size_bytes: int, line: bytes, synced: bool) -> None:
    start = size_bytes - len(updates.ENDING)
    content = line + updates.ENDING
    try:
        written = 0
        while written < len(content):
            written += os.pwrite(descriptor, content[written:], start + written)
        if synced:
            os.fdatasync(descriptor)
    except OSError:
        os.ftruncate(descriptor, size_bytes)
        os.pwrite(descriptor, updates.ENDING, start)
        raise


class ResultKeeper:
    """One place's failure spares the other. The save of a result that has ended is the last."""

    def __init__(
        self, study: str, output: str | None, force: bool = False, resumes: Result | None = None
    ) -> None:
        folder = os.path.realpath(folders.results_folder())
        self._copies = [_Copy(output, force)] if output else []
        if not output or os.path.dirname(os.path.realpath(output)) != folder:
            self._copies.append(_Copy(_place_in_library(study, resumes), force=False))
        self._is_named = bool(output)
        self._is_refused = False
        self._rewritten_bytes = 0
        self._tracker: updates.Tracker | None = None
        self.planned_path = self._copies[0].path
        #: Where the result now is, and why it is not where it was wanted.
        self.paths: list[str] = []
        self.error: Error | None = None

    def claim(self) -> None:
        """Finds out before a study, not after it, that its result has nowhere to go."""
        self._is_refused = True
        try:
            self._copies[0].claim()
        except OSError as error:
            advice = "Choose another place."
            if not self._is_named:
                advice = "Mend that, set XDG_DATA_HOME to another folder, or name a file with -o."
            raise Refused(
                f"Nothing was measured, since the result could not be saved. "
                f"{_problem(self.planned_path, error)} {advice}"
            ) from None
        self._is_refused = False

    def save(self, result: Result) -> None:
        result.format = result.least_format  # The caller may print it, too.
        if result.ended_by:  # An error can name a path that is not UTF-8.
            result.ended_by = shown_path(result.ended_by)
        has_ended = result.complete or result.ended_by is not None
        try:
            if not self._is_refused and (result.points or result.complete):
                self._save_copies(result, has_ended)
        finally:
            if has_ended:
                for each in self._copies:
                    each.release()

    def _save_copies(self, result: Result, has_ended: bool) -> None:
        line = self._tracker.line_for(result) if self._tracker else b""
        growing = not has_ended and self._rewritten_bytes >= REWRITING_BYTES
        if growing and not self._tracker:
            self._tracker = updates.Tracker(result)
        wanted = self._copies[0]
        content = b""
        # One synced copy outlasts a power cut, and each sync writes a page for the second time.
        is_durable = False
        for each in self._copies:
            each.problem = None
            if growing and each is not wanted and not wanted.problem and each.follow(wanted):
                continue
            if line and each.append(line, synced=not is_durable):
                is_durable = True
                if not has_ended:
                    continue
            try:
                each.claim()
                content = content or (store.encode_growing if growing else store.encode)(result)
                each.replace(content, growing)
            except (OSError, Error) as error:
                _log.debug("The result was not saved: %s", error)
                each.problem = _problem(each.path, error)
        self._rewritten_bytes += len(content)
        self.paths = [each.path for each in self._copies if not each.problem]
        self.error = self._failure(_runs_in(result))

    def _failure(self, runs: int) -> Failed | None:
        wanted = self._copies[0]
        if not wanted.problem:
            return None
        opening = "The last save failed." if wanted.has_saved else "The result was not saved."
        sentences = [opening, wanted.problem]
        if self.paths:
            sentences.append(f"There is a copy in {shown_path(self.paths[0])}.")
        else:
            sentences += [each.problem for each in self._copies[1:] if each.problem]
        sentences += [
            _holdings(each, runs) for each in self._copies if each.problem and each.has_saved
        ]
        return Failed(" ".join(sentences))


def _place_in_library(study: str, resumes: Result | None) -> str:
    """A study that goes on replaces what the library has of its first part."""
    if resumes and (earlier := library.copies_of(resumes)):
        return earlier[0]
    stamp = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{study}-{os.urandom(2).hex()}"
    return f"{folders.results_folder()}/{stamp}.json"


def _runs_in(result: Result) -> int:
    return sum(point.runs for point in result.points)


def _problem(path: str, error: OSError | Error) -> str:
    if isinstance(error, Error):
        return str(error)
    if folders.is_in_a_missing_home(path):
        return f"The library of results cannot be made: {cause(error)}."
    return f"{shown_path(path)} could not be written: {cause(error)}."


def _holdings(copy: _Copy, runs: int) -> str:
    """Read back, since whatever failed the save may have taken the file as well."""
    with contextlib.suppress(BadInput):
        held = store.load(copy.path)
        points = count(len(held.points), "point")
        if _runs_in(held) == runs:
            words = f"{shown_path(copy.path)} holds all that was measured: {points}."
        else:
            words = (
                f"{shown_path(copy.path)} holds {points}, from {_runs_in(held)} of the {runs} runs."
            )
        if held.complete:
            return words
        return f"{words} To finish it: nvmetune run --resume {shell_word(copy.path)}"
    return f"What {shown_path(copy.path)} held cannot be read any more."


def keep_import(result: Result, output: str | None = None, force: bool = False) -> ResultKeeper:
    """Unlike a study's figures, these can be had again, so none is stored that would not open."""
    store.check_opens(result)
    keeper = ResultKeeper("import", output, force)
    keeper.save(result)
    return keeper
