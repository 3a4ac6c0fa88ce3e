"""What layers cost any load, writes too: a folder that has them against one that lacks them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import looks_for
from nvmetune.measure.job import Contrast, Job, Load
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.present.verdict_words import verdicts_sentence
from nvmetune.results import metrics
from nvmetune.results.model import Verdict, VerdictKind
from nvmetune.studies import chosen_loads
from nvmetune.studies.chosen_loads import figure_for, in_arm
from nvmetune.studies.confirming import compare_and_offer_more
from nvmetune.units import MIB, join_words

_HOW = "The two folders are held against each other. Only scratch files are written."


class _Sides(NamedTuple):
    plain: Target
    layered: Target
    #: The kinds of layer that only the second has. Empty where it has none of its own.
    layers: str

    @property
    def names(self) -> tuple[str, str]:
        if not self.layers:
            return "second folder", "first folder"
        return f"without the {self.layers}", f"with the {self.layers}"


def usual_reads(context: StudyContext, folder: Target) -> list[Load]:
    return [
        context.stream(folder, 8, "read", block_bytes=MIB, jobs=1),
        context.stream(folder, 1, "randread"),
    ]


def gain_of(verdict: Verdict) -> float:
    """For sorting: the greatest cost comes first, be it in rate or in latency."""
    ratio = math.log(max(1 + (verdict.change_percent or 0) / 100, 1e-4))
    return ratio if metrics.higher_is_better(verdict.metric) else -ratio


def cost_words(verdict: Verdict, load: str) -> str:
    change = verdict.change_percent or 0
    if metrics.higher_is_better(verdict.metric):
        return f"takes {-change:.0f}% off {load}"
    return f"adds {change:,.0f}% to the latency of {load}"


def folder_against_folder(context: StudyContext) -> Schedule:
    if len(context.targets) > 2:
        raise BadInput("The layers study takes one folder, or two to hold against each other.")
    sides = _sides(*context.targets)
    without, with_layers = sides.names
    contrasts = [
        Contrast(
            job.label,
            in_arm(replace(job, target=sides.plain), without),
            in_arm(job, with_layers),
            figure_for(job.load),
        )
        for job in _jobs(context, sides.layered)
    ]
    notes = [_HOW, _other_causes(sides), *chosen_loads.notes(context)]
    schedule = Schedule.comparing(context, contrasts, filter(None, notes))
    schedule.conduct = functools.partial(_conduct, sides)
    return schedule


def _jobs(context: StudyContext, folder: Target) -> list[Job]:
    if chosen_loads.is_chosen(context):
        runs = 4 * max(looks_for(context[options.REPEATS]))
        return chosen_loads.chosen_jobs(context, folder, runs)
    commits = context.stream(folder, 1, "flush")
    return chosen_loads.jobs_for(context, folder, [*usual_reads(context, folder), commits])


def _own_layers(folder: Target, other: Target) -> list[str]:
    shared = {block.kind for block in other.volumes}
    own = (block.kind for block in folder.volumes if block.kind not in shared)
    return [kind.words for kind in dict.fromkeys(own)]


def _sides(first: Target, second: Target) -> _Sides:
    if _own_layers(second, first) and not _own_layers(first, second):
        return _Sides(first, second, join_words(_own_layers(second, first)))
    return _Sides(second, first, join_words(_own_layers(first, second)))


def _other_causes(sides: _Sides) -> str:
    """Whatever else differs is in the figures too."""
    plain = sides.plain
    layered = sides.layered
    differences = []
    if {disk.name for disk in plain.disks} != {disk.name for disk in layered.disks}:
        differences.append("their drives")
    if plain.mount and layered.mount and plain.mount.file_system != layered.mount.file_system:
        differences.append(
            f"their file systems ({layered.mount.file_system} against {plain.mount.file_system})"
        )
    if others := _own_layers(plain, layered):
        differences.append(f"the other one's {join_words(others)}")
    if differences:
        also = " also" if sides.layers else ""
        return f"The folders{also} differ in {join_words(differences)}, which the figures include."
    return "" if sides.layers else "Both folders have the same kinds of layer."


def _conduct(sides: _Sides, session: Session) -> None:
    compare_and_offer_more(session)
    deciding = [verdict for verdict in session.result.verdicts if verdict.primary]
    sentences = [_costs(sides, deciding), _other_causes(sides)]
    session.result.conclusion = " ".join(filter(None, sentences))


def _costs(sides: _Sides, deciding: Sequence[Verdict]) -> str:
    worse = [verdict for verdict in deciding if verdict.verdict is VerdictKind.WORSE]
    rest = [verdict for verdict in deciding if verdict not in worse]
    subject = f"The folder with the {sides.layers}" if sides.layers else "The first folder"
    sentences = [f"{subject} is held against the other."]
    if worse:
        costs = "; ".join(cost_words(each, each.label) for each in sorted(worse, key=gain_of))
        sentences = [f"Against the other, {subject[0].lower()}{subject[1:]} {costs}."]
    if rest:
        sentences.append(verdicts_sentence(rest))
    return " ".join(sentences)
