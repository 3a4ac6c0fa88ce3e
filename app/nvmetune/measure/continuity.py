"""Whether a run went on without a break, and with all of its jobs at once."""

import statistics
import time
from itertools import pairwise
from typing import NamedTuple

from nvmetune.measure.samples import Sample
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat

#: A load usually reports five times a second, unless one of its jobs sleeps or waits for the drive.
_SHORTEST_PAUSE_S = 1.0
_TIMES_THE_USUAL_GAP = 5
_TIMES_A_LONG_GAP = 1.5
_SHARE_OF_THE_RATE = 0.5
_STALL_SHARE_OF_SILENCE = 0.5
#: Jobs that are this share of the run apart make its rate that much too high.
_MOST_SHARE_APART = 0.03
_BETWEEN_REPORTS_S = 0.2


class _Report(NamedTuple):
    clock_s: float
    requests: int


class Continuity:
    def __init__(
        self,
        depth: int,
        planned_s: float,
        *,
        may_fall_silent: bool = False,
        reports_seldom: bool = False,
    ) -> None:
        """`may_fall_silent` is for a load that waits in ways that none of its latencies shows."""
        self._may_fall_silent = may_fall_silent
        self._reports_seldom = reports_seldom
        self._depth = depth
        self._planned_s = planned_s
        self._reports: list[_Report] = []
        self._jobs_began_apart = False
        self._last = Sample(clock_s=0, ios=0)
        self._last_progress_s = 0.0
        self._slept_s = _seconds_asleep()

    def see(self, sample: Sample) -> None:
        if not sample.tallies:
            return
        self._last = sample
        self._jobs_began_apart |= sample.has_jobs_in_warm_up(self._depth)
        if not self._reports or sample.requests != self._reports[-1].requests:
            self._last_progress_s = sample.clock_s
        self._reports.append(_Report(sample.clock_s, sample.requests))

    def caveats(self) -> list[Caveat]:
        last = self._last
        if _seconds_asleep() - self._slept_s > _SHORTEST_PAUSE_S or self._was_paused(last):
            return [caveats.PAUSED()]
        if self._jobs_began_apart:
            apart_s = self._last_progress_s - self._reports[0].clock_s - last.seconds
            if apart_s > _MOST_SHARE_APART * last.seconds + _BETWEEN_REPORTS_S:
                return [caveats.JOBS_APART()]
        return []

    def _was_paused(self, last: Sample) -> bool:
        """A stall is the drive's own doing, and belongs in its figures."""
        if self._reports_seldom and last.was_held_up:  # A pause can hide between two reports.
            return True
        silence_s = self._silence_s(last)
        if not silence_s:
            return False
        slowest_s = max((tally.max_ns / 1e9 for tally in last.directions.values()), default=0)
        is_explained = self._may_fall_silent or slowest_s > _STALL_SHARE_OF_SILENCE * silence_s
        return last.was_held_up or not is_explained

    def _silence_s(self, last: Sample) -> float:
        """The longest time with no report and hardly a request; 0 where there was none.

        A slow reader misses reports too, but the load then goes on at its rate.
        """
        gaps = [
            _Report(later.clock_s - earlier.clock_s, later.requests - earlier.requests)
            for earlier, later in pairwise(self._reports)
        ]
        if len(gaps) < 2:  # The pause may have outlasted the run.
            overrun_s = last.seconds - self._planned_s
            return overrun_s if overrun_s > _SHORTEST_PAUSE_S else 0
        *others, longest = sorted(gaps)
        usual_s = statistics.median(gap.clock_s for gap in others)
        times = _TIMES_A_LONG_GAP if self._reports_seldom else _TIMES_THE_USUAL_GAP
        if longest.clock_s < max(_SHORTEST_PAUSE_S, times * usual_s):
            return 0
        seconds_elsewhere = max(last.seconds - longest.clock_s, _BETWEEN_REPORTS_S)
        rate_elsewhere = (last.requests - longest.requests) / seconds_elsewhere
        went_on = longest.requests / longest.clock_s >= _SHARE_OF_THE_RATE * rate_elsewhere
        return 0 if went_on else longest.clock_s


def _seconds_asleep() -> float:
    """Of the two clocks, only one counts the time that the machine was suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC)
