"""A drive and fio's jobs at a random offered rate, request by request. Nothing here is measured.

It follows `rate_ddir` in fio's io_u.c, and knows what fio does not: when each request was due.
"""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from nvmetune.results import histogram
from nvmetune.results.conditions import Conditions
from nvmetune.results.model import Point, Slice
from nvmetune.results.tally import stats_of, tally_from

_BETWEEN_REPORTS_S = 0.2
_SUBMITTING_S = 2e-6


class Drive(NamedTuple):
    """It serves so many requests at once, in the order of their coming."""

    channels: int
    #: Gives one request's time, from the dice and the time at which it begins.
    service_s: Callable
    peak_iops: float


class Request(NamedTuple):
    due_s: float
    sent_s: float
    answered_s: float


class Run(NamedTuple):
    #: What nvmetune would have from fio.
    point: Point
    #: From when each request was due.
    true_p99_us: float


def simulate(drive, rate_iops, jobs, iodepth, seconds, seed):
    dice = random.Random(seed)
    free_s = [0.0] * drive.channels
    requests = []
    # Each job's next sending: when, which job, when it was due, and its answers in flight.
    sendings = [(0.0, job, 0.0, []) for job in range(jobs)]
    while sendings[0][0] < seconds:
        now_s, job, due_s, in_flight = heapq.heappop(sendings)
        begins_s = max(now_s, free_s[0])
        answered_s = begins_s + drive.service_s(dice, begins_s)
        heapq.heapreplace(free_s, answered_s)
        requests.append(Request(due_s, now_s, answered_s))
        heapq.heappush(in_flight, answered_s)
        now_s += _SUBMITTING_S
        if len(in_flight) == iodepth:
            now_s = max(now_s, heapq.heappop(in_flight))
        due_s += dice.expovariate(rate_iops / jobs)
        if due_s > now_s:  # Ahead of its schedule, a job waits for every answer, and then sleeps.
            now_s = max([due_s, *in_flight])
            in_flight = []
        heapq.heappush(sendings, (now_s, job, due_s, in_flight))
    whole_s = sorted(each.answered_s - each.due_s for each in requests)
    point = _point_of(requests, rate_iops, jobs, iodepth, seconds)
    return Run(point, whole_s[-1 - len(whole_s) // 100] * 1e6)


def _point_of(requests, rate_iops, jobs, iodepth, seconds):
    by_report = defaultdict(Counter)
    for each in requests:
        latency_ns = int(float(f"{(each.answered_s - each.sent_s) * 1e9:.3g}"))
        by_report[int(each.answered_s / _BETWEEN_REPORTS_S)][latency_ns] += 1
    reports = range(max(by_report) + 1)
    timeline = [_slice_of(number, by_report[number]) for number in reports]
    return Point(
        label="Simulated",
        engine="libaio",
        jobs=jobs,
        iodepth=iodepth,
        block_size=4096,
        runs=1,
        read=stats_of([tally_from(histogram.merge(by_report.values()), seconds, 4096)]),
        timeline=timeline,
        conditions=Conditions(rate_iops=rate_iops),
    )


def _slice_of(number, latencies):
    total_ns = sum(latency_ns * hits for latency_ns, hits in latencies.items())
    return Slice(
        at_s=(number + 1) * _BETWEEN_REPORTS_S,
        seconds=_BETWEEN_REPORTS_S,
        iops=latencies.total() / _BETWEEN_REPORTS_S,
        mean_us=total_ns / (latencies.total() or 1) / 1e3,
        buckets=dict(histogram.coarse(latencies, histogram.SLICE_BUCKETS_PER_DOUBLING)),
    )
