"""All that a cause may judge from. It is only a result, so any machine gives the same answer."""

from dataclasses import dataclass
from functools import cached_property

from nvmetune.machine.look.model import Look
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import sound


@dataclass(frozen=True)
class Case:
    result: Result

    @property
    def look(self) -> Look | None:
        """None for an import, and for a study that took none."""
        return self.result.look

    @cached_property
    def points(self) -> list[Point]:
        """Only the sound ones. There are none after a look alone."""
        return sound(self.result.whole_points)

    def offers(self, *finding_ids: str) -> str | None:
        """The first of these findings for which `apply` would change something."""
        fixes = self.look.fixes if self.look else []
        return next((each for each in finding_ids if each in fixes), None)
