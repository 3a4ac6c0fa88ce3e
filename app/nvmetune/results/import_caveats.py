"""Caveats that only another program's output can need."""

from collections.abc import Mapping
from itertools import pairwise

from nvmetune.results.caveats import qualifying, voiding
from nvmetune.results.model import Stats
from nvmetune.units import format_latency

#: A percentile is the middle or the edge of a bucket, which can lie this far past the maximum.
_BUCKET_SHARE = 0.02

NO_IO = qualifying("no-io", "This job did no I/O.")
INTERRUPTED = qualifying("interrupted", "fio was interrupted, so the run is shorter than planned.")
COMPLETION_ONLY = qualifying(
    "completion-only", "The percentiles are of completion latency, which leaves out submission."
)
NO_HISTOGRAMS = qualifying(
    "no-histograms", "Percentiles are never averaged, and these runs have no histograms to merge."
)
REQUESTS_NOT_COUNTED = qualifying(
    "requests-not-counted",
    "perf printed no count of its requests, so percentiles are judged as if it ran for a second. "
    "With -LL it does.",
)
NO_TRIM_FIGURES = qualifying(
    "no-trim-figures", "This job neither read nor wrote, and terse version 3 leaves out trim."
)
UNLIKE_JOBS = qualifying(
    "unlike-jobs", "fio reported jobs with different loads as one, so no single load describes it."
)
ENDED_APART = qualifying(
    "ended-apart",
    "Its jobs did not end together. The rate is all their requests over the longest one's time.",
)
DEVICE_NOT_NAMED = qualifying(
    "device-not-named", "These runs do not name their device, and are taken to be of the same one."
)
RUNS_FAR_APART = qualifying(
    "runs-far-apart",
    "Its runs reached from {least} to {most} requests a second, so something changed between them.",
)
IMPOSSIBLE_FIGURES = voiding("impossible-figures", "These figures cannot be true: {what}.")
IMPOSSIBLE_LATENCIES = qualifying(
    "impossible-latencies", "Latencies that cannot be true are left out: {what}."
)


def impossible_figures(
    stats: Stats, percentiles_us: Mapping[float, float] | None = None, rounding_us: float = 0
) -> str | None:
    """How they contradict each other, if so. A file may list more percentiles than are shown."""
    if percentiles_us is None:
        percentiles_us = {float(name): us for name, us in stats.percentiles_us.items() if us}
    listed = sorted((name, us) for name, us in percentiles_us.items() if 0 < name < 100)
    for (lower, lower_us), (higher, higher_us) in pairwise(listed):
        if higher_us < lower_us:
            return f"{_percentile(higher, higher_us)} is below {_percentile(lower, lower_us)}"
    if not stats.max_us:
        return None
    maximum = f"the maximum ({format_latency(stats.max_us)})"
    most_us = stats.max_us * (1 + _BUCKET_SHARE) + rounding_us
    for name, latency_us in listed:
        if latency_us > most_us:
            return f"{_percentile(name, latency_us)} is above {maximum}"
    if stats.mean_us and stats.mean_us > most_us:
        return f"the mean ({format_latency(stats.mean_us)}) is above {maximum}"
    if stats.mean_us and stats.min_us and stats.mean_us + rounding_us < stats.min_us * 0.98:
        minimum = f"the minimum ({format_latency(stats.min_us)})"
        return f"the mean ({format_latency(stats.mean_us)}) is below {minimum}"
    return None


def _percentile(name: float, latency_us: float) -> str:
    return f"p{name:.10g} ({format_latency(latency_us)})"
