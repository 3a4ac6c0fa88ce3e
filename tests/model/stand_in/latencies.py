"""Latencies with a known distribution, in fio's own buckets."""

import functools
import math

_PERCENTILES = (1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 99.5, 99.9, 99.95, 99.99)
_BUCKETS_PER_DOUBLING_BITS = 6
_SPREAD = 0.12
#: In standard deviations, as are the steps.
_TAIL_BEGINS = 2.0
_STEPS = [step / 8 for step in range(-24, 45)]


@functools.cache
def shape(tail):
    """Multiples of the mean, each with the share of requests that take no longer.

    It is log-normal, and spreads faster above its 97.7th percentile.
    """
    weights = [math.exp(-z * z / 2) for z in _STEPS]
    multiples = [math.exp(_SPREAD * z + 2 * tail * max(0, z - _TAIL_BEGINS)) for z in _STEPS]
    total = sum(weights)
    mean = sum(weight * each for weight, each in zip(weights, multiples, strict=True)) / total
    steps = []
    below = 0.0
    for weight, multiple in zip(weights, multiples, strict=True):
        below += weight / total
        steps.append((multiple / mean, below))
    return [*steps[:-1], (steps[-1][0], 1.0)]


def percentile_over_mean(tail, percentile):
    return next(multiple for multiple, below in shape(tail) if below >= percentile / 100)


def bucket_of(latency_ns):
    """The middle of the bucket, by which fio names it."""
    dropped_bits = latency_ns.bit_length() - 1 - _BUCKETS_PER_DOUBLING_BITS
    if dropped_bits <= 0:
        return latency_ns
    return (latency_ns >> dropped_bits << dropped_bits) + (1 << dropped_bits - 1)


class Latencies:
    def __init__(self):
        self.bins = {}
        self.count = 0
        self._sum = self._squares = 0
        self._least, self._most = math.inf, 0

    def add(self, count, mean_s, tail, dice):
        """A stratified sample, so that even a few requests come close to the distribution."""
        offset = dice.random()
        placed = 0
        for multiple, below in shape(tail):
            here = int(count * below + offset) - placed
            if here:
                self.add_alike(here, round(mean_s * multiple * 1e9))
                placed += here

    def add_alike(self, count, latency_ns):
        bucket = bucket_of(latency_ns)
        self.bins[bucket] = self.bins.get(bucket, 0) + count
        self.count += count
        self._sum += count * latency_ns
        self._squares += count * latency_ns * latency_ns
        self._least = min(self._least, latency_ns)
        self._most = max(self._most, latency_ns)

    def summary(self, with_percentiles):
        if not self.count:
            return {"min": 0, "max": 0, "mean": 0.0, "stddev": 0.0, "N": 0}
        variance = (self._squares * self.count - self._sum**2) / self.count / max(1, self.count - 1)
        summary = {
            "min": self._least,
            "max": self._most,
            "mean": round(self._sum / self.count, 6),
            "stddev": round(math.sqrt(variance), 6),
            "N": self.count,
        }
        if with_percentiles:
            bins = dict(sorted(self.bins.items()))
            summary |= {"percentile": self._percentiles(bins), "bins": bins}
        return summary

    def _percentiles(self, bins):
        found = {}
        wanted = list(_PERCENTILES)
        below = 0
        for bucket, count in bins.items():
            below += count
            while wanted and below >= wanted[0] / 100 * self.count:
                found[f"{wanted.pop(0):f}"] = bucket
        return found
