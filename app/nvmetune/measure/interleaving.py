"""Compares in blocks, ABBA or BAAB at random, and stops as soon as a planned look is sure."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

from nvmetune.measure.arms import ReadBack, why_alike
from nvmetune.measure.job import Contrast, Job
from nvmetune.results import judging, metrics
from nvmetune.results.model import Point, RunFigures, Verdict, VerdictKind
from nvmetune.results.soundness import void_reasons

#: After how many blocks the verdict is looked at, and each look's share of the error rate.
Looks = Mapping[int, float]
LOOKS: Looks = {4: 0.2, 6: 0.3, 8: 0.5}
_BETWEEN_LOOKS = "It ended before a planned look at the verdict."


class Clock(Protocol):
    @property
    def elapsed_s(self) -> float: ...

    @property
    def overhead_s(self) -> float: ...

    def expect(self, seconds: float) -> None: ...


class Measuring(Protocol):
    """The part of a Session that comparing needs. A simulation stands in for it."""

    dice: random.Random

    @property
    def clock(self) -> Clock: ...

    def measure(self, job: Job) -> RunFigures: ...

    def read_back(self, job: Job) -> ReadBack: ...

    def point(self, job: Job) -> Point: ...

    def publish(self, verdicts: Sequence[Verdict]) -> None: ...


class Runs:
    """What each job gave, run by run. One void run leaves its job without a verdict."""

    def __init__(self, session: Measuring) -> None:
        self._session = session
        self._figures: dict[str, list[RunFigures]] = defaultdict(list)
        self._void_reasons: dict[str, list[str]] = defaultdict(list)
        self._read_backs: dict[str, ReadBack] = {}

    def add_one(self, job: Job) -> None:
        self._figures[job.label].append(self._session.measure(job))
        self._read_backs[job.label] = self._session.read_back(job)
        self._void_reasons[job.label] += void_reasons([self._session.point(job)])

    def of(self, job: Job) -> list[RunFigures]:
        return self._figures[job.label]

    def why_no_verdict(self, contrast: Contrast) -> str | None:
        if reasons := self.why_void(contrast.before, contrast.after):
            return judging.void_remark(reasons)
        before, after = (self._read_backs[job.label] for job in (contrast.before, contrast.after))
        return why_alike(contrast, before, after)

    def why_void(self, *jobs: Job) -> list[str]:
        return list(dict.fromkeys(each for job in jobs for each in self._void_reasons[job.label]))


def looks_for(repeats: int | None) -> Looks:
    """A block has two runs of each side."""
    return {math.ceil(repeats / 2): 1} if repeats else LOOKS


def block_seconds(contrasts: Sequence[Contrast]) -> float:
    return 2 * sum(job.seconds for job in jobs_of(contrasts))


def jobs_of(contrasts: Sequence[Contrast]) -> list[Job]:
    return list(
        {job.label: job for each in contrasts for job in (each.before, each.after)}.values()
    )


def run_block(session: Measuring, jobs: Sequence[Job], runs: Runs) -> None:
    """Arms in a random order and then in its mirror image, which cancels a steady drift."""
    arms = defaultdict(list)
    for job in jobs:
        arms[job.series].append(job)
    half = [job for arm in session.dice.sample(list(arms), len(arms)) for job in arms[arm]]
    for job in half + half[::-1]:
        runs.add_one(job)


def interleave(
    session: Measuring, contrasts: Sequence[Contrast], looks: Looks, rivals: int | None = None
) -> list[Verdict]:
    """`rivals` counts all that share the error rate, where that is more than these contrasts."""
    undecided = list(contrasts)
    verdicts = {}
    runs = Runs(session)
    for block in range(1, max(looks) + 1):
        session.clock.expect((max(looks) + 1 - block) * block_seconds(undecided))
        run_block(session, jobs_of(undecided), runs)
        share = looks[min(look for look in looks if look >= block)] / (rivals or len(contrasts))
        for contrast in list(undecided):
            judged = judge(contrast, runs, share)
            if runs.why_no_verdict(contrast):
                undecided.remove(contrast)
            elif block not in looks:
                judging.withhold(judged, _BETWEEN_LOOKS)
            elif judged[0].verdict != VerdictKind.INCONCLUSIVE or judged[0].remark:
                undecided.remove(contrast)  # Or more runs would not help.
            verdicts[contrast.label] = judged
            session.publish(judged)
        if not undecided:
            break
    return [verdict for judged in verdicts.values() for verdict in judged]


def judge(contrast: Contrast, runs: Runs, share: float) -> list[Verdict]:
    before = runs.of(contrast.before)
    after = runs.of(contrast.after)
    figure = contrast.deciding_figure
    if reason := runs.why_no_verdict(contrast):
        metric = metrics.worth_comparing(before, figure)[0]
        verdicts = [judging.no_verdict(contrast.label, metric, reason)]
    else:
        verdicts = judging.judge_blocks(contrast.label, before, after, figure, share)
    for verdict in verdicts:
        verdict.before_label = contrast.before.label
        verdict.after_label = contrast.after.label
    return verdicts
