"""How far a study has come, and how long the rest will take."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.results.model import Point, Slice, Verdict


class Progress(NamedTuple):
    activity: str
    #: Of the measuring; or of a preparation, while `seconds_left` is None.
    share_done: float
    seconds_left: float | None
    #: The finished points, and then the running one as it stands.
    points: Sequence[Point] = ()
    timeline: Sequence[Slice] = ()
    #: The timeline again, in megabytes.
    speeds: Sequence[Slice] = ()
    verdicts: Sequence[Verdict] = ()
    is_warm_up: bool = False
    #: Which of the points the end of the timeline is of.
    running: Point | None = None
    #: Whether a load has every CPU just now, so that showing this delays its requests.
    is_in_the_way: bool = False


class Estimate(NamedTuple):
    share_done: float
    seconds_left: float


class StudyClock:
    """Learns from the runs so far how much longer than planned a run takes."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._planned_s = 0.0
        self._done_s = 0.0
        self._runs = 0
        #: A study that runs to the clock shows that time, whatever its parts expect.
        self.budget_s: float | None = None

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began

    @property
    def overhead_s(self) -> float:
        """What a run has taken beyond its own length, for switching settings and starting."""
        return (self.elapsed_s - self._done_s) / self._runs if self._runs else 0

    def expect(self, seconds: float) -> None:
        """At most this much measuring is left."""
        self._planned_s = self._done_s + seconds

    def count_run(self, seconds: float) -> None:
        self._done_s += seconds
        self._runs += 1

    def add_runs(self, seconds: float) -> None:
        self._planned_s += seconds

    def drop_run(self, seconds: float) -> None:
        self._planned_s -= seconds

    def estimate(self, running_s: float) -> Estimate:
        stretch = 1 + self.overhead_s * self._runs / (self._done_s or 1)
        done_s = (self._done_s + running_s) * stretch
        planned_s = self._planned_s * stretch
        if self.budget_s:
            done_s = self.elapsed_s
            planned_s = self.budget_s
        return Estimate(min(1, done_s / (planned_s or 1)), max(0, planned_s - done_s))
