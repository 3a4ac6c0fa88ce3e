"""Finds the settings that help. A quick screening only orders them; fresh runs decide."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from nvmetune.measure.interleaving import (
    LOOKS,
    Arena,
    Looks,
    block_seconds,
    interleave,
    run_block,
)
from nvmetune.measure.request import Contest, Trial
from nvmetune.results import metrics
from nvmetune.results.judging import BETTER
from nvmetune.results.metrics import Run
from nvmetune.results.model import Verdict

_SCREENING_SHARE, _MOST_SCREENING_BLOCKS = 0.35, 4
_MOST_FINALISTS = 5
ALL_TOGETHER = "All that helped"

#: Makes the trial with these settings on top of the original ones.
TrialWith = Callable[[Sequence[str]], Trial]


class Found(NamedTuple):
    kept: list[str]
    #: The kept settings against the original ones. None where nothing was kept.
    gain: Verdict | None
    #: They looked promising, and the time ran out.
    unconfirmed: list[str]


def least_runs(candidates: int) -> int:
    """One block of screening, and one confirmation up to its first look."""
    return 2 * (candidates + 1) * (candidates > 1) + 4 * min(LOOKS)


def search(
    arena: Arena, names: Sequence[str], trial_with: TrialWith, figure: str, budget_s: float
) -> Found:
    finalists = _screen(arena, names, trial_with, figure, budget_s) if len(names) > 1 else names
    kept: list[str] = []
    gain, unconfirmed = None, []
    for name in finalists:
        contest = Contest(name, trial_with(kept), trial_with([*kept, name]), figure)
        final_blocks = min(LOOKS) * bool(kept)
        if not (looks := _affordable(arena, contest, budget_s, final_blocks)):
            unconfirmed.append(name)
        elif (verdict := interleave(arena, [contest], looks, len(finalists))[0]).verdict == BETTER:
            kept.append(name)
            gain = verdict
    if len(kept) > 1:
        contest = Contest(ALL_TOGETHER, trial_with([]), trial_with(kept), figure)
        looks = _affordable(arena, contest, budget_s, 0) or {min(LOOKS): 1}
        gain = interleave(arena, [contest], looks)[0]
    if gain is None or gain.verdict != BETTER:
        return Found([], None, unconfirmed + kept)
    return Found(kept, gain, unconfirmed)


def _screen(
    arena: Arena, names: Sequence[str], trial_with: TrialWith, figure: str, budget_s: float
) -> list[str]:
    """Each setting alone against the original ones. Returns those that came out ahead."""
    original, alone = trial_with([]), {name: trial_with([name]) for name in names}
    runs: dict[str, list[Run]] = {}
    for block in range(1, _MOST_SCREENING_BLOCKS + 1):
        run_block(arena, [original, *alone.values()], runs)
        if arena.elapsed_s * (block + 1) / block > budget_s * _SCREENING_SHARE:
            break

    def score(trial: Trial) -> float:
        metric = metrics.worth_comparing(runs[trial.label], figure)[0]
        values = [value for run in runs[trial.label] if (value := metrics.value_of(run, metric))]
        sign = 1 if metrics.higher_is_better(metric) else -1
        return sign * fmean(map(math.log, values)) if values else -math.inf

    ahead = [name for name in names if score(alone[name]) > score(original)]
    return sorted(ahead, key=lambda name: -score(alone[name]))[:_MOST_FINALISTS]


def _affordable(arena: Arena, contest: Contest, budget_s: float, spare_blocks: int) -> Looks:
    """The looks that fit in the time that is left. They are fixed before the first of its runs."""
    block_s = block_seconds([contest]) + 4 * arena.overhead_s
    blocks = (budget_s - arena.elapsed_s) / block_s - spare_blocks
    looks = {look: share for look, share in LOOKS.items() if look <= blocks}
    return {look: share / sum(looks.values()) for look, share in looks.items()}
