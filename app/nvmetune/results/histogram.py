"""Latency histograms: nanoseconds to counts. Percentiles come from them, and are never averaged."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction

Histogram = Mapping[int, int]
PERCENTILES = ("50", "90", "99", "99.9", "99.99", "99.999", "99.9999", "99.99999")
#: A percentile needs this many samples beyond it to be shown, and this many to be solid.
FEWEST_BEYOND = 10
SOLID_BEYOND = 100
SLICE_BUCKETS_PER_DOUBLING = 2
_MEMORY_NS = 2000  # No drive answers sooner.
_VALLEY_STEPS = 7  # Half a doubling each.


def merge(histograms: Iterable[Histogram]) -> dict[int, int]:
    total: Counter[int] = Counter()
    for histogram in histograms:
        total.update(histogram)
    return dict(sorted(total.items()))


def coarse(histogram: Histogram, per_doubling: int) -> Counter[int]:
    """Counts by bucket, where bucket n starts at 2^(n / per_doubling) nanoseconds."""
    buckets: Counter[int] = Counter()
    for latency_ns, hits in histogram.items():
        buckets[math.floor(math.log2(max(latency_ns, 1)) * per_doubling)] += hits
    return buckets


def samples_needed(percentile: str, beyond: int = SOLID_BEYOND) -> int:
    return math.ceil(beyond / (1 - Fraction(percentile) / 100))


def samples_beyond(percentile: str, samples: int) -> int:
    return math.floor(samples * (1 - Fraction(percentile) / 100))


def deepest_percentile(samples: int, beyond: int = SOLID_BEYOND) -> str | None:
    return next((p for p in reversed(PERCENTILES) if samples_beyond(p, samples) >= beyond), None)


def percentiles_ns(histogram: Histogram) -> dict[str, int | None]:
    """By nearest rank; None where too few samples lie beyond."""
    latencies = sorted(histogram)
    running = list(itertools.accumulate(histogram[latency] for latency in latencies))
    samples = running[-1] if running else 0
    return {
        percentile: latencies[bisect.bisect_left(running, samples - beyond)]
        if (beyond := samples_beyond(percentile, samples)) >= FEWEST_BEYOND
        else None
        for percentile in PERCENTILES
    }


def slow_hump(histogram: Histogram) -> int:
    """How many lie in the slower of two humps: beyond the valley below that hump's own median."""
    samples = sum(histogram.values()) or 1
    mean_ns = sum(latency * hits for latency, hits in histogram.items()) // samples
    edge_ns = max(_MEMORY_NS, mean_ns // 8)
    slow = 0
    for _ in range(20):
        beyond = sorted((latency, hits) for latency, hits in histogram.items() if latency > edge_ns)
        running = list(itertools.accumulate(hits for _, hits in beyond))
        if not running or running[-1] == slow:
            break
        slow = running[-1]
        edge_ns = max(edge_ns, beyond[bisect.bisect_left(running, slow / 2)][0] // 4)
    valley_ns = _valley_below(histogram, edge_ns)
    return sum(hits for latency, hits in histogram.items() if latency > valley_ns)


def _valley_below(histogram: Histogram, edge_ns: int) -> float:
    """A drive with a queue makes a broad hump, which can reach well below the edge."""

    def hits_just_below(place_ns: float) -> int:
        return sum(n for latency, n in histogram.items() if place_ns / 2**0.5 < latency <= place_ns)

    places = [max(_MEMORY_NS, edge_ns / 2 ** (step / 2)) for step in range(_VALLEY_STEPS)]
    return min(places, key=hits_just_below)
