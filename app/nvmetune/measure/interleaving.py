"""Compares in blocks, ABBA or BAAB at random, and stops as soon as a planned look is sure."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

from nvmetune.measure.request import Contest, Trial
from nvmetune.results import judging
from nvmetune.results.metrics import Run
from nvmetune.results.model import Verdict

#: After how many blocks the verdict is looked at, and each look's share of the error rate.
Looks = Mapping[int, float]
LOOKS: Looks = {4: 0.2, 6: 0.3, 8: 0.5}
_BETWEEN_LOOKS = "It ended before a planned look at the verdict."


class Arena(Protocol):
    """Where trials run. A simulation stands in for the real one."""

    dice: random.Random

    @property
    def elapsed_s(self) -> float: ...

    @property
    def overhead_s(self) -> float:
        """What a run has taken beyond its own length, for switching settings and starting."""

    def measure(self, trial: Trial) -> Run: ...

    def expect(self, seconds: float) -> None:
        """At most this much measuring is left."""

    def publish(self, verdicts: Sequence[Verdict]) -> None:
        """They replace any earlier ones with the same label."""


def looks_for(repeats: int | None) -> Looks:
    """A block has two runs of each side."""
    return {-(-repeats // 2): 1} if repeats else LOOKS


def block_seconds(contests: Sequence[Contest]) -> float:
    return 2 * sum(trial.seconds for trial in trials_of(contests))


def trials_of(contests: Sequence[Contest]) -> list[Trial]:
    return list({t.label: t for each in contests for t in (each.before, each.after)}.values())


def run_block(arena: Arena, trials: Sequence[Trial], runs: dict[str, list[Run]]) -> None:
    """Arms in a random order and then in its mirror image, which cancels a steady drift."""
    arms = defaultdict(list)
    for trial in trials:
        arms[trial.series].append(trial)
    half = [trial for arm in arena.dice.sample(list(arms), len(arms)) for trial in arms[arm]]
    for trial in half + half[::-1]:
        runs.setdefault(trial.label, []).append(arena.measure(trial))


def interleave(
    arena: Arena, contests: Sequence[Contest], looks: Looks, rivals: int | None = None
) -> list[Verdict]:
    """`rivals` counts all that share the error rate, where that is more than these contests."""
    undecided, verdicts = list(contests), {}
    runs: dict[str, list[Run]] = {}
    for block in range(1, max(looks) + 1):
        arena.expect((max(looks) + 1 - block) * block_seconds(undecided))
        run_block(arena, trials_of(undecided), runs)
        share = looks[min(look for look in looks if look >= block)] / (rivals or len(contests))
        for contest in list(undecided):
            sides = runs[contest.before.label], runs[contest.after.label]
            judged = judging.judge_blocks(contest.label, *sides, contest.figure, share)
            for verdict in judged:
                verdict.before_label, verdict.after_label = (
                    contest.before.label,
                    contest.after.label,
                )
            if block not in looks:
                judging.withhold(judged, _BETWEEN_LOOKS)
            elif judged[0].verdict != judging.INCONCLUSIVE or judged[0].remark:
                undecided.remove(contest)  # Or more runs would not help.
            verdicts[contest.label] = judged
            arena.publish(judged)
        if not undecided:
            break
    return [verdict for judged in verdicts.values() for verdict in judged]
