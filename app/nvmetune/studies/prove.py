"""Tune and prove: the original settings against the tuned ones, kept only if they are better."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune.checklist.tried import remember_proof
from nvmetune.measure import options
from nvmetune.measure.backends.job_file.backend import JobFileBackend
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.backends.paging.backend import PagingBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import interleave, looks_for
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, Length, Study
from nvmetune.present.standing import standing_points
from nvmetune.present.verdict_words import describe_verdicts, refusal_sentence, unconfirmed_sentence
from nvmetune.results import caveats, judging
from nvmetune.results.model import Point, Result, Verdict, VerdictKind
from nvmetune.studies import chosen_loads
from nvmetune.studies.candidates import Candidate, Candidates, changes_of
from nvmetune.studies.confirming import note_how_to_confirm
from nvmetune.studies.everyday_judging import (
    NEEDS_A_FOLDER,
    Contest,
    contest_looks,
    contestants,
    felt_loads,
    gains_sentence,
    is_for_everyday_use,
    name_in_notes,
    rivals_among,
)
from nvmetune.studies.offering import KEEP, Keep, for_everyday_use, offer
from nvmetune.units import format_number
from nvmetune_core.errors import Refused
from nvmetune_core.tunables.tunable import Change

_DECIDED = (VerdictKind.BETTER, VerdictKind.WORSE)


class _Proof(NamedTuple):
    tuned: Sequence[Candidate]
    #: The original settings against the tuned ones, under each load.
    contrasts: Sequence[Contrast]
    polling: Contrast | None
    contest: Contest | None
    #: Whether a gain under one load can make up for a smaller loss under another.
    weighs: bool


def _schedule(context: StudyContext) -> Schedule:
    if context.request.resumes:
        return _after_the_restart(context, context.request.resumes)
    target = context.targets[0]
    found = Candidates(context)
    is_everyday = is_for_everyday_use(context) and not chosen_loads.is_chosen(context)
    jobs, contest = _jobs_and_contest(context, found, is_everyday)
    if not found.now and not contest and (titles := found.not_judged()):
        raise Refused(
            f"There is nothing to try, and what is in force ({titles}) is not this proof's to "
            "lift. Choose its profile with --profile, or undo it first."
        )
    changes = changes_of(found.now)
    contrasts = [
        Contrast(
            job.label,
            chosen_loads.in_arm(job, "original"),
            chosen_loads.in_arm(job, "tuned", changes),
            chosen_loads.figure_for(job.load),
        )
        for job in jobs
    ]
    polling = _polling_contrast(context, changes)
    every = [*contrasts, *filter(None, [polling]), *(contest.contrasts if contest else ())]
    notes = [contest.note] if contest else chosen_loads.notes(context)
    if found.now:
        notes.append(f"It tries: {'; '.join(name_in_notes(each, contest) for each in found.now)}.")
    elif not contest:
        notes.append("The checklist finds nothing to change, so both arms are the same.")
    if is_everyday and not target.is_folder:
        notes.append(NEEDS_A_FOLDER)
    schedule = Schedule.comparing(context, every, [*notes, *found.notes()])
    schedule.lifted = found.in_force
    proof = _Proof(found.now, contrasts, polling, contest, weighs=is_everyday)
    schedule.conduct = functools.partial(_judge_tuning, proof)
    if context[options.WITH_REBOOT] and found.after_restart:
        schedule.later_changes = list(changes_of(found.after_restart))
        schedule.notes.append("It also sets up poll queues, and judges them after a restart.")
    return schedule


def _jobs_and_contest(
    context: StudyContext, found: Candidates, is_everyday: bool
) -> tuple[list[Job], Contest | None]:
    target = context.targets[0]
    runs = 4 * max(looks_for(context[options.REPEATS]))
    if chosen_loads.is_chosen(context):
        return chosen_loads.chosen_jobs(context, target, runs), None
    loads = context.everyday_loads(target)
    if not is_everyday:
        return chosen_loads.jobs_for(context, target, loads), None
    names = contestants(context, found)
    copies = runs + len(names) * 2 * max(contest_looks(context))
    copy_bytes = chosen_loads.comparisons_copy_size(context, copies) if target.is_folder else 0
    contest = Contest(context, found, copy_bytes) if names else None
    loads = [*loads, *felt_loads(context, copy_bytes)]
    return chosen_loads.jobs_for(context, target, loads), contest


def _polling_contrast(context: StudyContext, changes: Sequence[Change]) -> Contrast | None:
    """Ordinary programs never ask for polling, so the tuning gets no credit for it."""
    target = context.targets[0]
    if context[options.ENGINE] or not target.is_storage or context.why_no_polling(target):
        return None
    if chosen_loads.is_a_job_file(context):
        return None
    pair = context.polling_pair
    plain = chosen_loads.without_choices(context)
    before, after = (
        plain.arm(name, target, plain.stream(target, 1, "randread", engine=engine), changes)
        for name, engine in (("interrupts", pair.interrupts), ("polling", pair.polling))
    )
    return Contrast("Polling, for programs that ask", before, after)


def _after_the_restart(context: StudyContext, earlier: Result) -> Schedule:
    if earlier.awaits_end_of_boot == context.host.boot_id():
        raise Refused("The poll queues come with the next boot. Restart, and then resume.")
    if not (polling := _polling_contrast(context, ())):
        raise Refused(
            "The restart gave this drive no poll queues, so there is nothing to judge. The "
            "checklist says why, and `nvmetune undo --only polling` takes the argument away."
        )
    schedule = Schedule.comparing(context, [polling])
    schedule.conduct = functools.partial(_judge_polling, polling)
    return schedule


def _verdicts_on(session: Session, contrasts: Sequence[Contrast]) -> list[Verdict]:
    labels = {contrast.label for contrast in contrasts}
    return [verdict for verdict in session.result.verdicts if verdict.label in labels]


def _polling_verdicts(session: Session, polling: Contrast) -> list[Verdict]:
    verdicts = _verdicts_on(session, [polling])
    unseen = (caveats.POLLING_NOT_SEEN, caveats.POLLING_UNCONFIRMED)
    if verdicts and session.point(polling.after).has(*unseen):
        judging.withhold(verdicts, "The interrupt counters do not show that it polled.")
    return verdicts


def _judge_tuning(proof: _Proof, session: Session) -> None:
    result = session.result
    schedule = session.schedule
    tuned = proof.tuned
    contrasts = [each for each in proof.contrasts if each in schedule.contrasts]
    polling = [each for each in schedule.contrasts if each == proof.polling]
    contest = proof.contest
    rivals = rivals_among(len(schedule.contrasts), len(contest.contrasts) if contest else 0)
    if contest:
        contest.hold(session, rivals)
        tuned = contest.with_winner(session, tuned)
        if not tuned and contest.was_judged:
            contrasts = []
        contrasts = [each._replace(after=_with(each.after, tuned)) for each in contrasts]
        polling = [
            each._replace(before=_with(each.before, tuned), after=_with(each.after, tuned))
            for each in polling
        ]
    if contrasts or polling:
        looks = looks_for(session.context[options.REPEATS])
        interleave(session, [*contrasts, *polling], looks, rivals)
    for each in polling:
        _polling_verdicts(session, each)
    session.lease.configure(())  # Before anything says that it was undone.
    verdicts = _verdicts_on(session, contrasts)
    result.verdicts = [*verdicts, *(each for each in result.verdicts if each not in verdicts)]
    _conclude(session, proof._replace(tuned=tuned, contrasts=contrasts), verdicts)
    if result.verdict is not None and contrasts:
        findings = [candidate.finding for candidate in tuned]
        remember_proof(session.context.drives, findings, result.verdict is VerdictKind.BETTER)
    if result.verdict is VerdictKind.INCONCLUSIVE and tuned:
        note_how_to_confirm(session, verdicts)
    if result.verdict is VerdictKind.BETTER and tuned:
        offer(session, tuned, contrasts[0], usual=Keep.UNTIL_RESTART)
    if schedule.later_changes and result.verdict is not None:
        session.lease.keep(schedule.later_changes)
        result.awaits_end_of_boot = session.context.host.boot_id()


def _with(job: Job, tuned: Sequence[Candidate]) -> Job:
    return replace(job, changes=changes_of(tuned))


def _conclude(session: Session, proof: _Proof, verdicts: Sequence[Verdict]) -> None:
    result = session.result
    if proof.contrasts:
        result.verdict = judging.weighed(verdicts) if proof.weighs else judging.overall(verdicts)
        labels = {contrast.before.label for contrast in proof.contrasts}
        originals = [point for point in standing_points(result) if point.label in labels]
        sentences = [_conclusion(result.verdict, verdicts, proof.tuned, originals)]
    else:
        result.verdict = VerdictKind.NO_DIFFERENCE
        sentences = ["There was nothing to tune."]
    if proof.contest:
        is_refuted = result.verdict in (None, VerdictKind.WORSE)
        sentences.append(proof.contest.conclude(session, is_refuted))
    result.conclusion = " ".join(filter(None, sentences))


def _judge_polling(polling: Contrast, session: Session) -> None:
    result = session.result
    session.run_schedule()
    verdicts = _polling_verdicts(session, polling)
    if judging.overall(verdicts) is VerdictKind.BETTER:
        gain = judging.describe_change(verdicts[0])
        outcome = f"Polling is better for programs that ask: {gain}."
    else:
        with session.context.host.helper() as helper:
            failed = [each for each in helper.undo(["poll-queues"]) if each.outcome == "failed"]
        fate = f"could not be undone: {failed[0].reason}" if failed else "go at the next restart."
        seen = refusal_sentence(verdicts[:1]) or unconfirmed_sentence(verdicts[:1])
        outcome = f"{seen} Polling showed no gain. The poll queues {fate}".strip()
    result.conclusion = f"{result.conclusion or ''} {outcome}".strip()
    result.awaits_end_of_boot = None


def _conclusion(
    overall: VerdictKind | None,
    verdicts: Sequence[Verdict],
    tuned: Sequence[Candidate],
    originals: Sequence[Point],
) -> str:
    fate = "so it was undone"
    way_back = ""
    if lifted := [each.finding.id for each in tuned if each.in_force]:
        fate = "so the settings are back as you had them"
        way_back = f" To drop yours: nvmetune undo --only {','.join(lifted)}"
    deciding = [verdict for verdict in verdicts if verdict.primary]
    if overall is None:
        outcome = f"Nothing was proven of the tuning, {fate}." if tuned else ""
        return f"{refusal_sentence(deciding)} {outcome}{way_back}".strip()
    if overall in _DECIDED:
        changes = describe_verdicts(v for v in verdicts if v.primary and v.verdict in _DECIDED)
        if not tuned:
            return f"Nothing was tuned, and yet the arms differ ({changes}). That is noise."
        if overall is VerdictKind.BETTER:
            return gains_sentence("The tuning is better", deciding)
        return f"The tuning makes something worse, {fate}: {changes}.{way_back}"
    lead = f"The tuning showed no gain, {fate}." if tuned else "There was nothing to tune."
    if tuned and (seen := unconfirmed_sentence(deciding)):
        lead = f"{seen} No gain was proven of the tuning, {fate}."
    return f"{lead} {_why_no_gain(overall, originals)}{way_back}"


def _why_no_gain(overall: VerdictKind, originals: Sequence[Point]) -> str:
    if at_limit := next((point for point in originals if point.fills_its_link), None):
        rate = f"{format_number(at_limit.mb_s)} MB/s"
        return f"For large reads the drive is already at its limit: {rate} fills its PCIe link."
    if overall is VerdictKind.NO_DIFFERENCE:
        return (
            "As far as these settings go, it is already at its limit: every load stayed within 2%."
        )
    return "The runs were too few, or varied too much, to settle it."


PROVE = Study(
    name="prove",
    title="Tune and prove",
    summary="Switches between the original settings and the tuned ones, and keeps the tuning only "
    "if it is better.",
    needs=("fio", "the root helper"),
    length=Length(1, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend, PagingBackend, JobFileBackend),
    takes_every_size=True,
    options=(
        *chosen_loads.OPTIONS,
        options.ENGINE,
        options.REPEATS,
        KEEP,
        options.WITH_REBOOT,
        *options.WHICH_FINDINGS,
    ),
    complete_request=for_everyday_use,
    schedule=_schedule,
    writes_further_files=True,
)
