"""The figures that can be compared or limited, by names such as `read.iops` and `write.p99_us`."""

from collections.abc import Sequence

from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.model import DIRECTIONS, SYNC, RunFigures
from nvmetune.units import format_latency, format_number

_RATES = {"iops": "IOPS", "mb_s": "MB/s", "mib_s": "MiB/s"}
_LATENCIES = {
    "mean_us": "mean latency",
    "max_us": "highest latency",
    "stddev_us": "deviation",
    "p99_with_wait_us": "p99 latency with the wait",
}
_TAILS = {f"p{name}_us": name for name in PERCENTILES}
FIGURES = (*_RATES, *_LATENCIES, *_TAILS)


def is_metric(name: str) -> bool:
    direction, _, figure = name.partition(".")
    return direction in DIRECTIONS and figure in FIGURES


def direction_of(metric: str) -> str:
    return metric.partition(".")[0]


def value_of(run: RunFigures, metric: str) -> float | None:
    direction, _, figure = metric.partition(".")
    if (stats := run.get(direction)) is None:
        return None
    return stats.percentiles_us.get(_TAILS[figure]) if figure in _TAILS else getattr(stats, figure)


def higher_is_better(metric: str) -> bool:
    return metric.partition(".")[2] in _RATES


def title_of(metric: str) -> str:
    direction, _, figure = metric.partition(".")
    title = (_RATES | _LATENCIES).get(figure) or f"{figure.removesuffix('_us')} latency"
    if direction != SYNC:
        return title
    return "flushes a second" if figure == "iops" else f"{title} of flushes"


def format_value(metric: str, value: float | None) -> str:
    if value is None:
        return "–"
    return format_number(value) if higher_is_better(metric) else format_latency(value)


def worth_comparing(runs: Sequence[RunFigures], figure: str = "iops") -> list[str]:
    """The primary metric, and then the others that every run has: the mean and two tails."""
    directions = [name for name in DIRECTIONS if all(name in run for run in runs)]
    if not directions:
        return []
    # A program that flushes waits far longer for that than for its write.
    deciding = SYNC if SYNC in directions and figure not in _RATES else directions[0]
    metrics = [f"{deciding}.{figure}"]
    for name in directions:
        tails = [
            tail
            for tail in list(_TAILS)[PERCENTILES.index("99") :]
            if all(value_of(run, f"{name}.{tail}") for run in runs)
        ]
        metrics += [f"{name}.{each}" for each in ("iops", "mean_us", *tails[:1], *tails[-1:])]
    return list(dict.fromkeys(metrics))
