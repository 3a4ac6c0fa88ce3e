"""The words that a report's maker puts at its top."""

from typing import NamedTuple

from nvmetune.results.model import Result


class Cover(NamedTuple):
    title: str = ""
    author: str = ""
    note: str = ""

    def of(self, result: Result) -> "Cover":
        """The result's own name and note stand in for those that were not given."""
        return self._replace(title=self.title or result.name, note=self.note or result.note)
