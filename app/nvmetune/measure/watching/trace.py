"""Reads what biolatency prints: a histogram for each disk and kind of request."""

import re
from collections import defaultdict

from nvmetune.results.watched import Traced
from nvmetune_core.errors import printable

#: The last word of the flags is the operation.
_HEADING = re.compile(r"disk = (\S+)\s+flags = (?:\S*-)?(\S*)")
_ROW = re.compile(r"\s*[0-9]+ -> ([0-9]{1,12})\s*: ([0-9]{1,10})\s.*")
_GREETING = "Tracing "
_DIRECTIONS = {"Read": "read", "Write": "write", "Discard": "trim", "Flush": "sync"}
_LONGEST_LINE = 1000


class TraceReader:
    """The text may be cut anywhere between two pieces."""

    def __init__(self) -> None:
        self._unfinished = ""
        self._disk = ""
        self._direction: str | None = None
        #: Its last line that was no part of a histogram, which says why it ended.
        self.complaint = ""

    def read(self, text: str) -> dict[str, Traced]:
        """By the name of each disk, or of each path to one."""
        *lines, unfinished = (self._unfinished + text).split("\n")
        self._unfinished = unfinished[-_LONGEST_LINE:]
        found: dict[str, Traced] = defaultdict(Traced)
        for line in lines:
            if row := _ROW.fullmatch(line):
                if self._direction and (hits := int(row[2])):
                    ranges = getattr(found[self._disk], self._direction)
                    most_ns = (int(row[1]) + 1) * 1000  # It drops the part of a microsecond.
                    ranges[most_ns] = ranges.get(most_ns, 0) + hits
            elif heading := _HEADING.match(line):
                self._disk = heading[1]
                self._direction = _DIRECTIONS.get(heading[2])
            elif line[:1].strip() and not line.startswith(_GREETING):
                self.complaint = printable(line, 200)
        return found
