"""The name and the note that a user gives a result."""

import contextlib
import os

from nvmetune.errors import BadInput
from nvmetune.files import shown_path
from nvmetune.results import claims, library, store
from nvmetune.results.model import Result
from nvmetune_core.errors import Failed, cause

LONGEST_NAME = 100
LONGEST_NOTE = 2000


def read_name(text: str) -> str:
    return _within(" ".join(shown_path(text).split()), LONGEST_NAME, "name")


def read_note(text: str) -> str:
    return _within("\n".join(shown_path(text).strip().splitlines()), LONGEST_NOTE, "note")


def _within(text: str, most: int, noun: str) -> str:
    if len(text) > most:
        raise BadInput(f"A {noun} may have {most:,} characters, and this one has {len(text):,}.")
    return text


def rename(path: str, name: str | None, note: str | None) -> Result:
    """Changes the file and the library's copy of it. None leaves a text as it is."""
    changes = {}
    if name is not None:
        changes["name"] = read_name(name)
    if note is not None:
        changes["note"] = read_note(note)
    copies = list(map(os.path.realpath, library.copies_of(store.load(path))))
    # Files that were imported twice have two entries in the library, each with its own name.
    files = [path] if os.path.realpath(path) in copies else [path, *copies[:1]]
    with contextlib.ExitStack() as held:
        for each in files:
            try:
                held.callback(claims.Claim(each).release)  # A running study would write over it.
            except OSError as error:
                raise Failed(f"{shown_path(each)} cannot be changed: {cause(error)}.") from None
            store.change_fields(each, changes)
    return store.load(path)
