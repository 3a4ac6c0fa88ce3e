"""The loads that a user may choose for a study that compares, in place of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.job_file.jobs import JOB_TEXT, fitted_for, notes_on, stage_jobs
from nvmetune.measure.beside import Beside, streams_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job, Load
from nvmetune.measure.option import Option
from nvmetune.quantities import show_pause
from nvmetune.results.keys import Facet
from nvmetune.studies.everyday import beside_a_copy, copy_size, small_requests
from nvmetune.units import MIB
from nvmetune_core.fio.stream import Stream
from nvmetune_core.tunables.tunable import Change

#: Of each run of a comparison, which has many.
_USUAL_COPY_BYTES = 512 * MIB
_OF_A_STREAM: tuple[Option[Any], ...] = (
    options.BLOCK_SIZES,
    options.DEPTHS,
    *options.PACE,
    options.PAUSE,
)
OPTIONS = (options.WORKLOAD, *_OF_A_STREAM, options.BESIDE_WRITER)


def is_a_job_file(context: StudyContext) -> bool:
    return context[JOB_TEXT] is not None


def is_chosen(context: StudyContext) -> bool:
    names_a_workload = context[options.WORKLOAD] not in (None, context.backend.workload)
    shapes_it = any(context[option] for option in (*_OF_A_STREAM, options.BESIDE_WRITER))
    return names_a_workload or shapes_it or is_a_job_file(context)


def chosen_jobs(context: StudyContext, target: Target, runs: int) -> list[Job]:
    """One for each block size and depth, or each stage of a job file. None is in an arm yet.

    Each will be run at most `runs` times, in all of its arms together.
    """
    if not is_a_job_file(context):
        return jobs_for(context, target, _chosen_loads(context, target, runs))
    for option in (*_OF_A_STREAM, options.BESIDE_WRITER, options.ENGINE):
        if context[option]:
            raise BadInput(f"A job file sets its own load. Leave {option.name} out.")
    if any(section.is_on("file_append") for section in fitted_for(context).sections.values()):
        raise BadInput(
            "With file_append, each run would meet a longer file than the last, so the runs could "
            "not be compared. Leave that option out."
        )
    return [replace(job, parts=()) for job in stage_jobs(context, target)]


def without_choices(context: StudyContext) -> StudyContext:
    """For a load of the study's own, which the user's choices must not shape."""
    chosen = {option.key for option in OPTIONS}
    values = {key: value for key, value in context.request.values.items() if key not in chosen}
    return replace(context, request=replace(context.request, values=values))


def notes(context: StudyContext) -> list[str]:
    if not is_a_job_file(context):
        return []
    return ["The jobs that run together are judged by their sum.", *notes_on(context)]


def _chosen_loads(context: StudyContext, target: Target, runs: int) -> Sequence[Load]:
    depths = context[options.DEPTHS] or (1,)
    if not target.is_storage:
        return [context.load(target, depth) for depth in depths]
    streams = [
        context.stream(target, depth, block_bytes=block_bytes)
        for block_bytes in context[options.BLOCK_SIZES] or (None,)
        for depth in depths
    ]
    if not context[options.BESIDE_WRITER]:
        return streams
    if not target.is_folder:
        raise BadInput("A writer beside the load needs a file system. Give a folder on the drive.")
    if not any(context[option] for option in _OF_A_STREAM):
        streams = [small_requests(context, target, streams[0].workload)]
    copy_bytes = comparisons_copy_size(context, runs * len(streams))
    return [beside_a_copy(context, target, stream, copy_bytes) for stream in streams]


def comparisons_copy_size(context: StudyContext, copies: int) -> int:
    """It suits every one of the study's folders."""
    return min(
        copy_size(folder, min(_USUAL_COPY_BYTES, folder.span_bytes), copies)
        for folder in context.targets
    )


def jobs_for(context: StudyContext, target: Target, loads: Iterable[Load]) -> list[Job]:
    jobs = []
    for load in loads:
        key = dict(context.key_of(load))
        if isinstance(load, Stream) and load.pause_us and not load.times_waking:
            key[Facet.LOAD] += f" after {show_pause(load.pause_us)}"
        jobs.append(context.job(key, target, load))
    return jobs


def in_arm(job: Job, name: str, changes: Sequence[Change] = ()) -> Job:
    return replace(job, key=job.key_with(Facet.ARM, name), series=name, changes=tuple(changes))


def figure_for(load: Load) -> str:
    """A load that pauses or waits behind a writer is felt by its latency, and not by its rate.

    A commit is a write and its flush, and only its rate holds both.
    """
    streams = streams_of(load)
    if streams and streams[0].kind.flushes:
        return "iops"
    return "mean_us" if isinstance(load, Beside) or any(s.pause_us for s in streams) else "iops"
