"""Why everything freezes during a copy: small reads and flushes, alone and beside one."""

import itertools
from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import interleave, looks_for
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.option import Option, parse_names
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.present.layouts.interference import ranking_sentence, slowing_sentences
from nvmetune.quantities import parse_size, show_size
from nvmetune.results.keys import Facet, Layout
from nvmetune.studies import schedulers
from nvmetune.studies.confirming import note_how_to_confirm
from nvmetune.studies.everyday import copy_size, small_requests, stall_jobs
from nvmetune.units import GIB, MIB, format_size, join_words
from nvmetune_core.errors import Refused, printable

_WORKLOADS = ("randread", "flush")
_USUAL_COPY_BYTES = 4 * GIB
#: Without --copy-size, a copy is at most this many times a --size that was given.
_TIMES_THE_SCRATCH_FILE = 4
_RUNS_OF_A_RANKING = 8
_EVERY_ONE = "all"
_SCHEDULERS = ("none", "kyber", "mq-deadline", "bfq")


def _check_copy_size(size_bytes: int) -> None:
    if size_bytes < 4 * MIB:
        raise BadInput(f"A copy must have 4M or more, not {show_size(size_bytes)}.")


def _check_schedulers(names: tuple[str, ...]) -> None:
    if names == (_EVERY_ONE,):
        return
    for name in names:
        if name not in _SCHEDULERS:
            raise BadInput(
                f"There is no scheduler '{printable(name)}'. Choose from "
                f"{', '.join(_SCHEDULERS)}, or write {_EVERY_ONE}."
            )
    if len(set(names)) < 2:
        raise BadInput(f"A ranking takes two schedulers or more, or {_EVERY_ONE}.")


COPY_SIZE = Option(
    "copy_bytes",
    "--copy-size",
    "of the file that is written beside the small requests; default: up to 4G",
    int,
    parse=parse_size,
    show=show_size,
    caption="Copy",
    metavar="SIZE",
    usual="Up to 4G",
    verify=_check_copy_size,
)
SCHEDULERS = Option(
    "schedulers",
    "--schedulers",
    f"rank these too, through the root helper: {', '.join(_SCHEDULERS)}, or {_EVERY_ONE}",
    tuple[str, ...],
    parse=parse_names,
    caption="Rank schedulers",
    metavar="NAME,...",
    usual="No; or type all",
    separator=",",
    verify=_check_schedulers,
)


def _to_rank(context: StudyContext) -> list[str]:
    asked = context[SCHEDULERS]
    if not asked:
        return []
    folder = context.targets[0]
    if reason := schedulers.why_no_choice(context, folder):
        raise Refused(f"No schedulers can be ranked, since {reason}. Leave them out.")
    offered = [name for name in _SCHEDULERS if schedulers.is_offered(context, folder, name)]
    names = offered if _EVERY_ONE in asked else list(dict.fromkeys(asked))
    if len(offered) < 2 or not set(names) <= set(offered):
        raise Refused(f"Of the schedulers, this kernel offers only {join_words(offered)}.")
    return names


def _copy_bytes(context: StudyContext, copies: int) -> int:
    if chosen := context[COPY_SIZE]:
        return chosen // MIB * MIB
    wanted_bytes = _USUAL_COPY_BYTES
    if size_bytes := context[options.SIZE]:
        wanted_bytes = min(wanted_bytes, _TIMES_THE_SCRATCH_FILE * size_bytes)
    return copy_size(context.targets[0], wanted_bytes, copies)


def _schedule(context: StudyContext) -> Schedule:
    folder = context.targets[0]
    if not folder.is_folder:
        raise BadInput("A copy needs a file system. Give a folder on the drive.")
    names = _to_rank(context)
    rounds = min(context.repeats, SEVERAL) if names else context.repeats
    ranking_runs = 2 * max(looks_for(context[options.REPEATS] or _RUNS_OF_A_RANKING))
    copy_bytes = _copy_bytes(context, len(_WORKLOADS) * rounds + len(names) * ranking_runs)
    pairs = [
        stall_jobs(context, folder, small_requests(context, folder, workload), copy_bytes)
        for workload in _WORKLOADS
    ]
    jobs = [replace(job, runs=rounds) for pair in pairs for job in pair]
    _, reading = pairs[0]
    arms = [_under(name, reading, ranking_runs) for name in names]
    contrasts = [
        Contrast(f"{after.series} against {before.series}", before, after, "mean_us")
        for before, after in itertools.combinations(arms, 2)
    ]
    note = (
        f"Each copy writes {format_size(copy_bytes, binary=True)} through the page cache. A run "
        "beside it ends early once that is on the drive."
    )
    return Schedule(context, [*jobs, *arms], contrasts=contrasts, notes=[note], conduct=_conduct)


def _under(scheduler: str, job: Job, runs: int) -> Job:
    return replace(
        job,
        key=job.key_with(Facet.ARM, scheduler),
        series=scheduler,
        changes=schedulers.changes_to(job.target, scheduler),
        runs=runs,
    )


def _conduct(session: Session) -> None:
    schedule = session.schedule
    as_found = [job for job in schedule.jobs if not job.changes]
    if not any(job.x for job in as_found):
        raise Refused(f"Nothing can be measured: {schedule.skipped[0].reason}")
    session.clock.expect(schedule.seconds)
    for _ in range(schedule.most_runs_of(as_found[0])):
        for job in as_found:
            session.measure(job, leaves_out_void=True)
    if not schedule.contrasts:
        return
    result = session.result
    runs = schedule.most_runs_of(schedule.contrasts[0].before)
    interleave(session, schedule.contrasts, looks_for(runs))
    note_how_to_confirm(session, result.verdicts)
    sentences = ranking_sentence(result), slowing_sentences(result.points)
    result.conclusion = " ".join(filter(None, sentences))


INTERFERENCE = Study(
    name="interference",
    title="Freezes during a copy",
    summary="Times small reads and flushes alone and beside a large copy: how many times slower "
    "they get, and the longest stall.",
    needs=("fio", "a folder"),
    length=Length(3, 20, full_repeats=SEVERAL, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(COPY_SIZE, SCHEDULERS, options.REPEATS),
    schedule=_schedule,
    writes_further_files=True,
    layout=Layout.INTERFERENCE,
    usual_scratch_bytes=256 * MIB,
    kernel_only=True,
)
