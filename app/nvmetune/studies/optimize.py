"""Within a time budget, the settings that help one goal."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.backends.paging.backend import PagingBackend
from nvmetune.measure.beside import Beside
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Contrast, Job, Load
from nvmetune.measure.option import Option
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.search import Allowance, Found, least_runs, search
from nvmetune.measure.session import Session
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, Length, Study
from nvmetune.present.verdict_words import refusal_sentence, unconfirmed_sentence
from nvmetune.quantities import DURATION
from nvmetune.results import judging, metrics
from nvmetune.results.histogram import FEWEST_BEYOND, samples_needed
from nvmetune.results.keys import Facet, label_of, without
from nvmetune.results.model import Result, VerdictKind
from nvmetune.studies.candidates import Candidate, Candidates, changes_of
from nvmetune.studies.chosen_loads import figure_for, in_arm, jobs_for
from nvmetune.studies.everyday import COPIES_BYTES, copy_size
from nvmetune.studies.everyday_judging import (
    NEEDS_A_FOLDER,
    Contest,
    contestants,
    felt_loads,
    gains_sentence,
    is_for_everyday_use,
    name_in_notes,
    peak_load,
)
from nvmetune.studies.offering import KEEP, Keep, for_everyday_use, offer
from nvmetune.units import MIB, count, format_duration, format_number, join_words
from nvmetune_core.errors import Refused
from nvmetune_core.fio.engines import ENGINES, Reach


class _Goal(NamedTuple):
    title: str
    figure: str
    #: Whether it is measured with many requests in flight, or with one.
    is_busy: bool = False
    #: The percentile that every run must reach.
    percentile: str | None = None


_EVERYDAY = _Goal("what a desktop feels", figure="")
_GOALS = {
    "everyday": _EVERYDAY,
    "mean": _Goal("the lowest mean latency", "mean_us"),
    "p99.99": _Goal("the lowest p99.99 latency", "p99.99_us", percentile="99.99"),
    "iops": _Goal("the most IOPS", "iops", is_busy=True),
}
_QUICK_BUDGET_S = 300
_EVERYDAY_BUDGET_S = 600
_FULL_BUDGET_S = 7200
#: A search needs many more runs than a proof, and so has smaller copies.
_COPY_BYTES = 256 * MIB
_MOST_COPIES = COPIES_BYTES // _COPY_BYTES
#: The contest's four comparisons get a third of the chance of a false claim.
_CONTESTS_RIVALS = 12
_OF_ONE_LOAD: tuple[Option[Any], ...] = (
    options.WORKLOAD,
    options.BLOCK_SIZE,
    options.DEPTHS,
    *options.PACE,
)

GOAL = Option(
    "goal",
    "--goal",
    "what to improve; default: everyday for the workstation profile, or else mean",
    str,
    parse=str,
    caption="&Goal",
    choices={name: goal.title.capitalize() for name, goal in _GOALS.items()},
)
BUDGET = Option(
    "budget_s",
    "--budget",
    f"the time that it may take; default: {_QUICK_BUDGET_S}, or {_EVERYDAY_BUDGET_S} for everyday",
    float,
    parse=DURATION.read,
    show=DURATION.show,
    caption="Seconds in all",
    metavar="SECONDS",
    bounds=options.SECONDS_BOUNDS,
)


def _goal(context: StudyContext) -> _Goal:
    names_a_load = any(context[option] for option in _OF_ONE_LOAD)
    if not context[GOAL]:
        return _EVERYDAY if is_for_everyday_use(context) and not names_a_load else _GOALS["mean"]
    goal = _GOALS[context[GOAL] or ""]
    is_of_a_drive = context.targets[0].is_storage and ENGINES[context.engine].reach is Reach.KERNEL
    if goal is _EVERYDAY and (names_a_load or not is_of_a_drive):
        raise BadInput(
            "The goal everyday has loads of its own, through the kernel to a drive. For another "
            "load, choose the goal mean, p99.99 or iops."
        )
    return goal


def _budget_s(context: StudyContext) -> float:
    quick_s = _EVERYDAY_BUDGET_S if _goal(context) is _EVERYDAY else _QUICK_BUDGET_S
    return context[BUDGET] or (_FULL_BUDGET_S if context[options.FULL] else quick_s)


def _job(context: StudyContext, load: Load, chosen: Sequence[Candidate]) -> Job:
    name = " + ".join(each.name for each in chosen) or "Original settings"
    target = context.targets[0]
    if _goal(context) is _EVERYDAY:
        return in_arm(jobs_for(context, target, [load])[0], name, changes_of(chosen))
    return context.job({Facet.ARM: name}, target, load, series=name, changes=changes_of(chosen))


def _check_budget(
    context: StudyContext, jobs: Sequence[Job], settings: int, because: str = "", first_s: float = 0
) -> None:
    """`jobs` has one for each load, and `first_s` is taken before the search begins."""
    least_s = first_s + least_runs(settings) * sum(job.seconds for job in jobs)
    if least_s > _budget_s(context):
        raise BadInput(
            f"{because}Trying {count(settings, 'setting')} takes a budget of {least_s:,.0f} "
            "seconds or more. Raise it, or try fewer settings."
        )


def _one_load(context: StudyContext, goal: _Goal) -> Load:
    target = context.targets[0]
    depths = context[options.DEPTHS] or (context.busy_depth(target) if goal.is_busy else 1,)
    if len(depths) > 1:
        raise BadInput("The optimize study takes one depth.")
    return context.load(target, depths[0])


def _schedule(context: StudyContext) -> Schedule:
    goal = _goal(context)
    target = context.targets[0]
    found = Candidates(context, context.further_profiles)
    contest = None
    notes = []
    if goal is not _EVERYDAY:
        loads = [_one_load(context, goal)]
        aim = f"{goal.title} of {label_of(context.key_of(loads[0]))}"
    else:
        copy_bytes = 0
        if target.is_folder:
            copy_bytes = copy_size(target, min(_COPY_BYTES, target.span_bytes), _MOST_COPIES)
        else:
            notes.append(NEEDS_A_FOLDER)
        if contestants(context, found):
            contest = Contest(context, found, copy_bytes)
            notes.append(contest.note)
        loads = [peak_load(context), *felt_loads(context, copy_bytes)]
        aim = goal.title
    if not found.now and not contest:
        raise Refused(" ".join(["The checklist finds no setting to try.", *found.notes()]))
    arms = [[], *([each] for each in found.now)]
    jobs = [_job(context, load, chosen) for chosen in arms for load in loads]
    first = contest.jobs if contest else []
    first_s = sum(job.seconds * (job.runs or 0) for job in first)
    _check_budget(context, jobs[: len(loads)], len(found.now), first_s=first_s)
    if found.now:
        names = "; ".join(name_in_notes(each, contest) for each in found.now)
        notes.append(f"For {aim}, it tries: {names}.")
    return Schedule(
        context,
        _with_their_copies([*jobs, *first]),
        notes=[*notes, *found.notes()],
        lifted=found.in_force,
        longest_s=_budget_s(context),
        conduct=functools.partial(_conduct, found.now, loads, contest),
    )


def _with_their_copies(jobs: Sequence[Job]) -> list[Job]:
    """Which of them will run is not known yet, and only how many copies there are in all."""
    sharing = sum(isinstance(job.load, Beside) for job in jobs)
    return [
        replace(job, written_bytes=job.load.background.most_bytes * _MOST_COPIES / sharing)
        if isinstance(job.load, Beside)
        else job
        for job in jobs
    ]


def _long_enough(session: Session, original: Job, percentile: str, settings: int) -> Load:
    """Every run needs the percentile of its own, with room to spare."""
    iops = session.rate_of(original)
    runtime_ms = round(2 * samples_needed(percentile, FEWEST_BEYOND) / iops * 1000)
    load = original.load.lasting(max(original.load.runtime_ms, runtime_ms), original.load.ramp_ms)
    because = (
        f"At {format_number(iops)} IOPS, p{percentile} needs runs of {runtime_ms / 1e3:.1f} s. "
    )
    _check_budget(session.context, [_job(session.context, load, [])], settings, because)
    return load


def _conduct(
    candidates: Sequence[Candidate],
    loads: Sequence[Load],
    contest: Contest | None,
    session: Session,
) -> None:
    context = session.context
    goal = _goal(context)
    session.clock.budget_s = _budget_s(context)
    left = Allowance(_budget_s(context), _MOST_COPIES)
    if contest:
        left.copies -= contest.hold(session, rivals=_CONTESTS_RIVALS)
        candidates = contest.with_winner(session, candidates)
    found = {each.name: each for each in candidates}
    loads = [load for load in loads if any(job.load == load for job in session.schedule.jobs)]
    if goal.percentile:
        loads = [_long_enough(session, session.schedule.jobs[0], goal.percentile, len(found))]

    def compare(name: str, before: Sequence[str], after: Sequence[str]) -> list[Contrast]:
        return [
            Contrast(
                f"{plain.label}, {name}" if goal is _EVERYDAY else name,
                _job(context, plain.load, [found[each] for each in before]),
                _job(context, plain.load, [found[each] for each in after]),
                goal.figure or figure_for(plain.load),
            )
            for plain in jobs_for(context, context.targets[0], loads)
        ]

    outcome = search(session, list(found), compare, left)
    _conclude(session, outcome, len(found), contest)
    if contest and session.result.verdict is not None:
        tried = [each.name for each in candidates if each.finding.id == "scheduler"]
        chosen = contest.conclude(session, is_refuted=not set(tried) <= set(outcome.kept))
        session.result.conclusion = f"{session.result.conclusion} {chosen}".strip()
    if outcome.kept:
        arms = compare("", [], outcome.kept)[0]
        offer(session, [found[name] for name in outcome.kept], arms, usual=Keep.NO)


def _conclude(session: Session, outcome: Found, tried: int, contest: Contest | None) -> None:
    result = session.result
    if outcome.unconfirmed:
        budget = format_duration(_budget_s(session.context))
        if session.context.targets[0].is_folder and _goal(session.context) is _EVERYDAY:
            budget += " and the write budget"
        session.note(f"Promising, and not confirmed in {budget}: {'; '.join(outcome.unconfirmed)}.")
    of_the_contest = [contrast.label for contrast in contest.contrasts] if contest else []
    deciding = [each for each in result.verdicts if each.primary]
    if len(outcome.void) == tried and any(map(judging.is_refused, deciding)):
        result.conclusion = f"{refusal_sentence(deciding)} Nothing was kept."
        return
    if outcome.void:
        session.note(f"Not judged, since their figures are void: {'; '.join(outcome.void)}.")
    if outcome.kept:
        result.verdict = VerdictKind.BETTER
        words = _gains(result, outcome, tried)
    elif tried:
        result.verdict = VerdictKind.INCONCLUSIVE
        seen = unconfirmed_sentence([each for each in deciding if each.label not in of_the_contest])
        words = f"{seen} None of {count(tried, 'setting')} was shown to help."
    else:
        result.verdict = VerdictKind.NO_DIFFERENCE
        words = "There was nothing to change."
    result.conclusion = words.strip()


def _gains(result: Result, outcome: Found, tried: int) -> str:
    helped = f"{len(outcome.kept)} of {count(tried, 'setting')} helped: {join_words(outcome.kept)}."
    if len(outcome.deciding) > 1:
        loads = {point.label: label_of(without(point.key, Facet.ARM)) for point in result.points}
        by_load = [
            structs.replace(each, label=loads[each.after_label]) for each in outcome.deciding
        ]
        return f"{helped} {gains_sentence('On fresh runs', by_load)}"
    (gain,) = outcome.deciding
    figure = metrics.title_of(gain.metric)
    return f"{helped} On fresh runs, {figure} changed by {judging.describe_change(gain)}."


OPTIMIZE = Study(
    name="optimize",
    title="Find what helps",
    summary="Tries each setting for one goal, confirms the promising ones on fresh runs, and "
    "offers only those.",
    needs=("fio", "the root helper"),
    length=Length(1, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend, PagingBackend),
    options=(
        GOAL,
        BUDGET,
        options.WORKLOAD,
        options.BLOCK_SIZE,
        options.DEPTHS,
        *options.PACE,
        options.ENGINE,
        KEEP,
        *options.WHICH_FINDINGS,
    ),
    complete_request=for_everyday_use,
    schedule=_schedule,
    writes_further_files=True,
)
