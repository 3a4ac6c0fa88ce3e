"""When the requests of an offered rate arrive, and the rates that fio can really offer.

fio draws each random gap from a mean in whole microseconds, and cuts the gap to whole microseconds
too. Asked for 150,000 requests a second, a job would so offer 181,000.
"""

import math

from nvmetune_core.ids import Id

_US = 1_000_000


class Arrivals(Id):
    EVEN = "even"
    #: A Poisson process, as from many users who know nothing of each other.
    RANDOM = "random"


def offered_at_random(asked_iops: int) -> float:
    """By one job in one direction."""
    return _US * math.expm1(1 / (_US // asked_iops))


def to_ask_at_random(wanted_iops: float) -> int:
    """The `rate_iops` with which one job comes nearest to this in one direction."""
    mean_gap_us = 1 / math.log1p(wanted_iops / _US)
    near = {
        min(max(1, rounded(_US / max(1, gap_us))), _US)
        for gap_us in (math.floor(mean_gap_us), math.ceil(mean_gap_us))
        for rounded in (math.floor, math.ceil)
    }
    return min(sorted(near), key=lambda asked: abs(offered_at_random(asked) - wanted_iops))
