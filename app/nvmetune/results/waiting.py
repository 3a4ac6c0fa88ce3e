"""A bound on p99 at an offered rate, with the wait that fio does not count.

fio times a request from when it sends it, and not from when it was due. It sends late for two
reasons: a job that is ahead of its schedule first waits for every answer that it has in flight,
and a job whose queue is full sends nothing. `docs/databases.md` gives the method.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from nvmetune.results import histogram
from nvmetune.results.model import Point, Slice

#: The requests that may be slower than p99. It is shared out among three tails in so many parts.
_BEYOND = 0.01
_PARTS = 20
#: Near the peak, the share of the drive that is left to work a backlog off is taken as this.
_LEAST_SPARE = 0.05
#: A queue that is this full on average may have been full throughout in some job.
_FULL_SHARE = 0.5
#: The schedule is random, and may have run ahead of its mean by so many standard deviations.
_DEVIATIONS = 3
#: A wait that fewer requests than this meet hardly moves p99.
_RARE_SHARE = 0.002

#: Times in seconds, each with the number of requests that took so long, the longest first.
_Tail = Sequence[tuple[float, float]]


def p99_with_wait_us(point: Point, peak_iops: float) -> dict[str, float]:
    """By direction, where the point met its offered rate and has the samples for a p99.

    A request's whole time is its answer, its hold-up and its backlog. However those go together,
    no more requests exceed the sum of three times than exceed each of them, added up.
    """
    if not point.met_its_offered_rate:
        return {}
    every_answer = _tail_of(histogram.merge(stats.histogram_ns for stats in point.parts))
    spare = max(_LEAST_SPARE, 1 - point.offered_iops / peak_iops)
    # While one answer is awaited requests fall due, and more do while those are worked off.
    held_up_a_second = point.offered_iops / point.jobs / spare
    backlogs = sorted(_backlogs(point), reverse=True)
    shares = [_BEYOND * part / _PARTS for part in range(_PARTS + 1)]
    hold_ups_s = [_hold_up_s(every_answer, held_up_a_second, share) for share in shares]
    backlogs_s = [_exceeded_by(backlogs, share) for share in shares]
    waits_s = [
        min(hold_ups_s[part] + backlogs_s[parts - part] for part in range(parts + 1))
        for parts in range(_PARTS + 1)
    ]
    bounds = {}
    for direction, stats in point.directions.items():
        if stats in point.parts and (p99_us := stats.percentiles_us.get("99")):
            answers = _tail_of(stats.histogram_ns)
            bound_s = min(
                _exceeded_by(answers, share) + wait_s
                for share, wait_s in zip(shares, reversed(waits_s), strict=True)
            )
            bounds[direction] = round(max(p99_us, bound_s * 1e6), 3)
    return bounds


def _tail_of(latencies: histogram.Histogram) -> _Tail:
    return sorted(((ns / 1e9, hits) for ns, hits in latencies.items()), reverse=True)


def _exceeded_by(tail: _Tail, share: float) -> float:
    """The least time that no more than this share of the requests exceed."""
    allowed = share * _requests(tail)
    for seconds, requests in tail:
        allowed -= requests
        if allowed < 0:
            return seconds
    return 0


def _hold_up_s(answers: _Tail, held_up_a_second: float, share: float) -> float:
    """The least hold-up that no more than this share of the requests can have exceeded.

    An answer that takes L holds a request up for over w only if that falls due in its first L - w.
    """
    # The count n for which n + 3 sqrt(n) is that share: by chance, more than the mean fall due.
    expected = (math.sqrt(share * _requests(answers) + _DEVIATIONS**2 / 4) - _DEVIATIONS / 2) ** 2
    allowed_s = expected / held_up_a_second
    longer = 0.0
    their_sum_s = 0.0
    for seconds, requests in answers:
        if their_sum_s - longer * seconds > allowed_s:
            break
        longer += requests
        their_sum_s += requests * seconds
    return max(0, (their_sum_s - allowed_s) / longer) if longer else 0


def _backlogs(point: Point) -> Iterator[tuple[float, float]]:
    """For each stretch of the run: how far full queues can have put it behind, and its requests."""
    offered = point.offered_iops
    behind_s = 0.0
    due_while_full = 0.0
    for piece in point.timeline:
        lost_s = _lost_to_slow_answers_s(piece, point.depth, offered)
        most_s = behind_s + lost_s
        fullness = piece.iops * piece.mean_us / 1e6 / point.depth
        if fullness >= _FULL_SHARE:
            behind_s = max(0, behind_s + piece.seconds * (1 - piece.iops / offered))
            due_while_full += piece.seconds * offered
            by_chance_s = _DEVIATIONS * math.sqrt(due_while_full * point.jobs) / offered
        else:
            behind_s = lost_s
            due_while_full = 0
            by_chance_s = _behind_a_burst_s(fullness, point.iodepth, piece.mean_us / 1e6)
        yield max(most_s, behind_s) + by_chance_s, piece.iops * piece.seconds


def _behind_a_burst_s(fullness: float, iodepth: int, mean_s: float) -> float:
    """Random arrivals now and then overfill a shallow queue: the tail of an M/M/1 queue."""
    share_overfilled = fullness**iodepth
    if share_overfilled <= _RARE_SHARE:
        return 0
    return math.log(share_overfilled / _RARE_SHARE) * mean_s / iodepth / (1 - fullness)


def _lost_to_slow_answers_s(piece: Slice, depth: int, offered_iops: int) -> float:
    """To keep the schedule, each place in the queue must come free in depth / rate seconds."""
    turn_s = depth / offered_iops
    lost_s = 0.0
    for bucket, requests in piece.buckets.items():
        longest_s = 2 ** ((bucket + 1) / histogram.SLICE_BUCKETS_PER_DOUBLING) / 1e9
        lost_s += requests * max(0, longest_s - turn_s)
    return lost_s / depth


def _requests(tail: Iterable[tuple[float, float]]) -> float:
    return sum(requests for _, requests in tail)
