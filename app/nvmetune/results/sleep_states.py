"""The sleep states that show as steps in the latency of the first read after a pause."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.results.keys import Axis
from nvmetune.results.model import Point
from nvmetune.results.soundness import sound

#: A processor that has slept, with its cold caches, can add nearly this much.
LEAST_WAKE_US = 400
_LEAST_STEP = 2
#: With fewer, one slow read would be the median.
FEWEST_READS = 3
_MOST_OF_THEM = 0.75


class SleepState(NamedTuple):
    #: It was not seen after the first of these pauses, and was after the second.
    after_ms: float
    by_ms: float
    #: The median of the first read, and what that is above an awake drive's.
    read_us: float
    wake_us: float


def is_paused(point: Point) -> bool:
    return point.axis is Axis.PAUSE


def paused_points(points: Sequence[Point]) -> list[Point]:
    """Those with enough undisturbed pauses to go by, the shortest pause first."""
    usable = [p for p in sound(points) if is_paused(p) and pauses_kept(p) >= FEWEST_READS]
    return sorted(usable, key=pause_ms)


def pause_ms(point: Point) -> float:
    return point.x or 0


def pause_words(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.4g} s" if milliseconds >= 1000 else f"{milliseconds:.4g} ms"


def pauses_kept(point: Point) -> int:
    return point.read.samples if point.read and not point.is_void else 0


def pauses_dropped(point: Point) -> int:
    return round(point.figures.get("pauses_dropped", 0))


def median_us(point: Point) -> float:
    return _quantile_us(point, 0.5)


def sleep_states(points: Sequence[Point]) -> list[SleepState]:
    """A step counts where most reads take it, after that pause and after every longer one."""
    paused = paused_points(points)
    states = []
    for place in range(1, len(paused)):
        level_us = max(_quantile_us(shorter, _MOST_OF_THEM) for shorter in paused[:place])
        least_us = max(_LEAST_STEP * level_us, level_us + LEAST_WAKE_US)
        point = paused[place]
        if all(_quantile_us(each, 1 - _MOST_OF_THEM) >= least_us for each in paused[place:]):
            states.append(
                SleepState(
                    after_ms=pause_ms(paused[place - 1]),
                    by_ms=pause_ms(point),
                    read_us=median_us(point),
                    wake_us=median_us(point) - median_us(paused[0]),
                )
            )
    return states


def _quantile_us(point: Point, share: float) -> float:
    """Long pauses give too few reads for the point's own percentiles."""
    stats = point.read
    if not stats or not stats.histogram_ns:
        return point.mean_us
    latencies = sorted(stats.histogram_ns)
    running = list(itertools.accumulate(stats.histogram_ns[each] for each in latencies))
    found_us = latencies[bisect.bisect_left(running, math.ceil(share * running[-1]))] / 1e3
    # A bucket's middle can lie beyond the slowest read in it.
    return min(found_us, stats.max_us or found_us)
