"""A job file's text, with the files that it includes in their places."""

import os
import re
from collections.abc import Iterator

from nvmetune.errors import BadInput
from nvmetune.files import open_user_text, shown_path
from nvmetune.units import format_size
from nvmetune_core.errors import printable

LARGEST_FILE_BYTES = 100_000
_MOST_INCLUDES = 100
_INCLUDE = re.compile(r"include\s+(.+)")
#: Editors and web pages leave these behind, and nobody sees them.
_UNSEEN = str.maketrans(
    {"\N{ZERO WIDTH NO-BREAK SPACE}": None, "\N{ZERO WIDTH SPACE}": None, "\x1a": None}
)


def without_comment(line: str) -> str:
    return re.split(r"[;#]", line, maxsplit=1)[0].translate(_UNSEEN).strip()


def read_job_text(path: str) -> str:
    """It stands on its own, so that the result holds all that was run."""
    text = "\n".join(_Includer(path).lines_of(path))
    if len(text) > LARGEST_FILE_BYTES:
        raise BadInput(
            f"With the files that it includes, {shown_path(path)} is over the limit of "
            f"{format_size(LARGEST_FILE_BYTES)}."
        )
    return text


class _Includer:
    def __init__(self, path: str) -> None:
        self._folder = os.path.realpath(os.path.dirname(path) or ".")
        self._includes = 0

    def lines_of(self, path: str) -> Iterator[str]:
        # A comment may be in any encoding. Anywhere else, a replaced character is refused.
        with open_user_text(path, LARGEST_FILE_BYTES, errors="replace") as file:
            lines = file.read().split("\n")
        for line in lines:
            if included := _INCLUDE.fullmatch(without_comment(line)):
                yield from self.lines_of(self._find(included[1], path))
            else:
                yield line

    def _find(self, name: str, including: str) -> str:
        self._includes += 1
        if self._includes > _MOST_INCLUDES:
            raise BadInput(
                f"The job file includes over {_MOST_INCLUDES} files. See whether "
                f"{printable(name)} includes itself."
            )
        path = os.path.join(os.path.dirname(including), name.replace("\0", ""))
        if os.path.commonpath([self._folder, os.path.realpath(path)]) != self._folder:
            raise BadInput(
                f"The job file includes {printable(name)}, which is refused: it lies outside the "
                "job file's own folder. Copy it there."
            )
        return path
