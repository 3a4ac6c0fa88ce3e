"""Better, worse, no difference or inconclusive. The unit of evidence is a run, never a request."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, geometric_mean

from nvmetune.results import metrics
from nvmetune.results.intervals import (
    Interval,
    as_percent,
    falls_off_a_cliff,
    paired_interval,
    welch_interval,
    without_outliers,
)
from nvmetune.results.model import RunFigures, Verdict, VerdictKind

#: With no true change, the chance of claiming one. Together they make 5%.
_PRIMARY_ERROR_RATE = 0.04
_OTHER_ERROR_RATE = 0.01
_NEGLIGIBLE_PERCENT = 2
_BOUNDLESS_PERCENT = 1000
#: An interval's end is rounded to this, and can so reach -100%.
_LEAST_RATIO = 1e-4
_FEWEST_RUNS_TO_CONFIRM = 8
_MOST_RUNS_TO_CONFIRM = 100
CACHE_RAN_OUT = "The write rate collapsed part-way, as when a drive's fast cache runs out."

Estimator = Callable[[list[float], list[float], float], Interval | None]
#: From each side's figures, run by run, those that count.
Counted = Callable[[list[float], list[float]], tuple[list[float], list[float]]]


def judge_blocks(
    label: str, before: Sequence[RunFigures], after: Sequence[RunFigures], figure: str, share: float
) -> list[Verdict]:
    """Each block gave two runs of each side. `share` is this look's part of the error rate."""

    def estimate(first: list[float], second: list[float], error_rate: float) -> Interval | None:
        ratios = [math.log(b / a) for a, b in zip(first, second, strict=True)]
        return paired_interval(
            [fmean(ratios[n : n + 2]) for n in range(0, len(ratios), 2)], error_rate
        )

    verdicts = _judge(label, before, after, figure, share, estimate, without_outliers)
    for verdict in verdicts:
        verdict.blocks = len(before) // 2
    return verdicts


def judge_apart(
    label: str,
    before: Sequence[RunFigures],
    after: Sequence[RunFigures],
    share: float,
    figure: str = "iops",
) -> list[Verdict]:
    """For runs that were not interleaved."""
    return _judge(label, before, after, figure, share, welch_interval, _as_measured)


def withhold(verdicts: Sequence[Verdict], reason: str) -> None:
    for verdict in verdicts:
        verdict.verdict = VerdictKind.INCONCLUSIVE
        verdict.remark = reason


def no_verdict(label: str, metric: str, reason: str) -> Verdict:
    """For sides that cannot be held against each other. It carries none of their figures."""
    return Verdict(
        label,
        metric,
        change_percent=None,
        interval_percent=None,
        verdict=VerdictKind.INCONCLUSIVE,
        remark=reason,
    )


def void_remark(reasons: Sequence[str]) -> str:
    return " ".join(["The figures are void.", *reasons])


def is_refused(verdict: Verdict) -> bool:
    return verdict.change_percent is None


def is_unconfirmed(verdict: Verdict) -> bool:
    """Whether a change was measured, and is neither shown nor ruled out."""
    return verdict.verdict is VerdictKind.INCONCLUSIVE and not is_refused(verdict)


def runs_to_confirm(verdicts: Sequence[Verdict]) -> int | None:
    """The runs of each side that should settle it. None where nothing is unconfirmed."""
    runs = [verdict.runs for verdict in verdicts if verdict.primary and is_unconfirmed(verdict)]
    if not runs:
        return None
    return min(max(_FEWEST_RUNS_TO_CONFIRM, 2 * max(runs)), _MOST_RUNS_TO_CONFIRM)


def overall(verdicts: Sequence[Verdict]) -> VerdictKind | None:
    """A gain somewhere does not make up for a loss elsewhere, which void figures could hide."""
    deciding = [verdict for verdict in verdicts if verdict.primary]
    found = {verdict.verdict for verdict in deciding}
    if VerdictKind.WORSE not in found and any(map(is_refused, deciding)):
        return None
    for kind in (
        VerdictKind.WORSE,
        VerdictKind.BETTER,
        VerdictKind.INCONCLUSIVE,
        VerdictKind.NO_DIFFERENCE,
    ):
        if kind in found:
            return kind
    return VerdictKind.INCONCLUSIVE


def weighed(verdicts: Sequence[Verdict]) -> VerdictKind | None:
    """As `overall`, for loads that count alike: sure gains can outweigh sure losses.

    Each gain counts as the least that its interval allows, and each loss as the most.
    """
    deciding = [verdict for verdict in verdicts if verdict.primary]
    changed = [verdict for verdict in deciding if verdict.verdict.is_a_change]
    if sum(map(least_gain, changed)) <= 0:
        return overall(deciding)
    return None if any(map(is_refused, deciding)) else VerdictKind.BETTER


def least_gain(verdict: Verdict) -> float:
    """As the logarithm of a ratio, so that half the latency weighs as much as twice the rate."""
    assert verdict.interval_percent
    ratios = [max(1 + percent / 100, _LEAST_RATIO) for percent in verdict.interval_percent]
    if metrics.higher_is_better(verdict.metric):
        return math.log(min(ratios))
    return -math.log(max(ratios))


def describe_change(verdict: Verdict) -> str:
    if verdict.change_percent is None:
        return "–"
    if verdict.interval_percent is None:
        return signed(verdict.change_percent)
    if (
        verdict.verdict == VerdictKind.INCONCLUSIVE
        and verdict.interval_percent[1] > _BOUNDLESS_PERCENT
    ):
        return f"{signed(verdict.change_percent)} (too few runs to bound)"
    low, high = map(signed, verdict.interval_percent)
    return f"{signed(verdict.change_percent)} ({low} to {high})"


def signed(percent: float) -> str:
    return f"{percent:+,.{1 if abs(percent) < 99.95 else 0}f}%"


def _judge(
    label: str,
    before: Sequence[RunFigures],
    after: Sequence[RunFigures],
    figure: str,
    share: float,
    estimate: Estimator,
    counted: Counted,
) -> list[Verdict]:
    names = metrics.worth_comparing([*before, *after], figure)
    verdicts = []
    for metric in names:
        verdict = Verdict(
            label,
            metric,
            change_percent=None,
            interval_percent=None,
            verdict=VerdictKind.INCONCLUSIVE,
            primary=metric == names[0],
            runs=min(len(before), len(after)),
        )
        verdicts.append(verdict)
        first = [metrics.value_of(run, metric) or 0 for run in before]
        second = [metrics.value_of(run, metric) or 0 for run in after]
        if not all(first + second):
            verdict.remark = "A run has too few samples for this figure."
            continue
        first, second = counted(first, second)
        centres = geometric_mean(first), geometric_mean(second)
        verdict.before, verdict.after = (round(centre, 3) for centre in centres)
        verdict.change_percent = round(as_percent(math.log(centres[1]) - math.log(centres[0])), 2)
        error_rate = (
            _PRIMARY_ERROR_RATE if verdict.primary else _OTHER_ERROR_RATE / (len(names) - 1)
        )
        if interval := estimate(first, second, error_rate * share):
            low, high = verdict.interval_percent = _outward(*interval.percent)
            verdict.verdict = _kind_of(low, high, metrics.higher_is_better(metric))
        else:
            verdict.remark = "There are too few runs to know the noise."
    write_rates = ([run["write"].iops for run in s if "write" in run] for s in (before, after))
    if any(map(falls_off_a_cliff, write_rates)):
        withhold(verdicts, CACHE_RAN_OUT)
    return verdicts


def _as_measured(first: list[float], second: list[float]) -> tuple[list[float], list[float]]:
    return first, second


def _outward(low: float, high: float) -> tuple[float, float]:
    return math.floor(low * 100) / 100, math.ceil(high * 100) / 100


def _kind_of(low: float, high: float, higher_is_better: bool) -> VerdictKind:
    if low > 0 or high < 0:
        return VerdictKind.BETTER if (low > 0) == higher_is_better else VerdictKind.WORSE
    return (
        VerdictKind.NO_DIFFERENCE
        if max(-low, high) <= _NEGLIGIBLE_PERCENT
        else VerdictKind.INCONCLUSIVE
    )
