"""Finds the settings that help. A quick screening only orders them; fresh runs decide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import NamedTuple

from nvmetune.measure.beside import Beside
from nvmetune.measure.interleaving import (
    LOOKS,
    Looks,
    Measuring,
    Runs,
    block_seconds,
    interleave,
    jobs_of,
    judge,
    run_block,
)
from nvmetune.measure.job import Contrast, Job
from nvmetune.results import judging, metrics
from nvmetune.results.model import Verdict, VerdictKind

_SCREENING_SHARE = 0.35
_MOST_SCREENING_BLOCKS = 4
_MOST_FINALISTS = 5
_LEAST_NOISE = 0.001
ALL_TOGETHER = "All that helped"

#: Under a name, holds the original settings with the first of these added against those with the
#: second. It gives one contrast for each load.
Compare = Callable[[str, Sequence[str], Sequence[str]], list[Contrast]]


@dataclass
class Allowance:
    seconds: float
    #: The runs beside a writer that are left, since each of them wears the drive.
    copies: int = 0


class Found(NamedTuple):
    kept: list[str]
    #: The kept settings against the original ones, under each load. Empty where none was kept.
    deciding: list[Verdict]
    #: They looked promising, and the allowance ran out.
    unconfirmed: list[str]
    #: The settings that were not judged, since their runs or the original's were void.
    void: list[str]


def least_runs(candidates: int) -> int:
    """Of each load: one block of screening, and one confirmation up to its first look."""
    screening_runs = 2 * (candidates + 1) if candidates > 1 else 0
    return screening_runs + 4 * min(LOOKS)


def search(session: Measuring, names: Sequence[str], compare: Compare, left: Allowance) -> Found:
    finalists = list(names)
    void: list[str] = []
    if len(names) > 1:
        finalists, void = _screen(session, names, compare, left)
    kept: list[str] = []
    deciding: list[Verdict] = []
    unconfirmed = []
    for place, name in enumerate(finalists):
        contrasts = compare(name, kept, [*kept, name])
        final_blocks = min(LOOKS) if kept else 0
        to_come = len(finalists) - place
        if not (looks := _affordable(session, contrasts, left, final_blocks, to_come)):
            unconfirmed.append(name)
            continue
        verdicts = _confirm(session, contrasts, looks, left, len(finalists))
        if judging.weighed(verdicts) is VerdictKind.BETTER:
            kept.append(name)
            deciding = verdicts
        elif any(map(judging.is_refused, verdicts)):
            void.append(name)
    if len(kept) > 1:
        contrasts = compare(ALL_TOGETHER, [], kept)
        looks = _affordable(session, contrasts, left, spare_blocks=0, to_come=1) or {min(LOOKS): 1}
        deciding = _confirm(session, contrasts, looks, left, finalists=1)
    if judging.weighed(deciding) is not VerdictKind.BETTER:
        return Found([], [], unconfirmed + kept, void)
    return Found(kept, deciding, unconfirmed, void)


def _confirm(
    session: Measuring, contrasts: Sequence[Contrast], looks: Looks, left: Allowance, finalists: int
) -> list[Verdict]:
    """The deciding verdict of each contrast."""
    verdicts = interleave(session, contrasts, looks, finalists * len(contrasts))
    deciding = [verdict for verdict in verdicts if verdict.primary]
    blocks = {verdict.label: verdict.blocks or max(looks) for verdict in deciding}
    left.copies -= sum(blocks[each.label] * _copies_a_block([each]) for each in contrasts)
    return deciding


def _screen(
    session: Measuring, names: Sequence[str], compare: Compare, left: Allowance
) -> tuple[list[str], list[str]]:
    """Each setting alone against the original ones: those that came out ahead, and the void."""
    alone = {name: compare(name, [], [name]) for name in names}
    every = [contrast for contrasts in alone.values() for contrast in contrasts]
    originals = [contrast.before for contrast in alone[names[0]]]
    runs = Runs(session)
    most_copies = left.copies * _SCREENING_SHARE
    for block in range(1, _MOST_SCREENING_BLOCKS + 1):
        run_block(session, jobs_of(every), runs)
        left.copies -= _copies_a_block(every)
        if runs.why_void(*originals) or (block + 1) * _copies_a_block(every) > most_copies:
            break
        if session.clock.elapsed_s * (block + 1) / block > left.seconds * _SCREENING_SHARE:
            break
    void = [name for name in names if runs.why_void(*jobs_of(alone[name]))]
    for name in void:
        for contrast in alone[name]:
            if runs.why_void(contrast.before, contrast.after):
                session.publish(judge(contrast, runs, share=1))
    scores = _scores({name: alone[name] for name in names if name not in void}, runs)
    ahead = [name for name, score in scores.items() if score > 0]
    return sorted(ahead, key=lambda name: -scores[name])[:_MOST_FINALISTS], void


def _scores(alone: dict[str, list[Contrast]], runs: Runs) -> dict[str, float]:
    """Each load's gain counts in units of its noise, or the noisiest would decide the order."""
    scores = dict.fromkeys(alone, 0.0)
    for under_one_load in zip(*alone.values(), strict=True):
        figure = under_one_load[0].deciding_figure
        logs = {job.label: _logs(runs, job, figure) for job in jobs_of(under_one_load)}
        noise = max(_LEAST_NOISE, fmean(pstdev(each) if each else 0 for each in logs.values()))
        for name, contrast in zip(alone, under_one_load, strict=True):
            before = logs[contrast.before.label]
            after = logs[contrast.after.label]
            if before and after:
                scores[name] += (fmean(after) - fmean(before)) / noise
    return scores


def _logs(runs: Runs, job: Job, figure: str) -> list[float]:
    """Of each run's figure, with the sign that makes more the better."""
    metric = metrics.worth_comparing(runs.of(job), figure)[0]
    sign = 1 if metrics.higher_is_better(metric) else -1
    return [
        sign * math.log(each) for run in runs.of(job) if (each := metrics.value_of(run, metric))
    ]


def _copies_a_block(contrasts: Sequence[Contrast]) -> int:
    return 2 * sum(isinstance(job.load, Beside) for job in jobs_of(contrasts))


def _affordable(
    session: Measuring,
    contrasts: Sequence[Contrast],
    left: Allowance,
    spare_blocks: int,
    to_come: int,
) -> Looks:
    """The looks that fit in what is left. They are fixed before the first of their runs."""
    block_s = block_seconds(contrasts) + 4 * len(contrasts) * session.clock.overhead_s
    blocks = (left.seconds - session.clock.elapsed_s) / block_s - spare_blocks
    if copies := _copies_a_block(contrasts):
        for_all = left.copies / copies - spare_blocks
        blocks = min(blocks, for_all, max(min(LOOKS), for_all / to_come))
    looks = {look: share for look, share in LOOKS.items() if look <= blocks}
    return {look: share / sum(looks.values()) for look, share in looks.items()}
