"""The user's own matrix, with pass/fail limits."""

import itertools
import math
from dataclasses import replace
from typing import Any

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.results.keys import Axis, Facet, Layout, label_of, without
from nvmetune.studies.study_file import MOST_POINTS, Item, Matrix, listed, load_matrix
from nvmetune.units import count
from nvmetune_core.fio.stream import Stream

MATRIX = Option(
    "matrix",
    "--file",
    "the matrix and its limits; an option on the command line replaces the file's",
    Matrix,
    parse=load_matrix,
    show=Matrix.as_read,
    caption="Matrix and limits",
    metavar="STUDY.toml",
    verify=Matrix.check,
    names_file=True,
)


def _without_its_field_if_listed(option: Option[Any]) -> Option[Any]:
    """The matrix's own form has a list in its place."""
    in_matrix = (options.WORKLOAD, options.BLOCK_SIZE, options.DEPTHS, options.ENGINE)
    return replace(option, caption="") if option in in_matrix else option


def _with_the_files_lengths(request: StudyRequest) -> StudyRequest:
    matrix = request[MATRIX] or Matrix()
    request = request.with_default(options.SECONDS, matrix.seconds)
    return request.with_default(options.REPEATS, matrix.repeats)


def _or_the_usual(values: list[Item] | Item) -> list[Item | None]:
    """With nothing listed, one None leaves the value to the study."""
    return [*listed(values)] or [None]


def _schedule(context: StudyContext) -> Schedule:
    """An option on the command line takes the place of the file's list."""
    matrix = context[MATRIX] or Matrix()
    workloads = listed(context[options.WORKLOAD] or matrix.workloads or "randread")
    block_sizes = _or_the_usual(context[options.BLOCK_SIZE] or matrix.block_bytes)
    engines = _or_the_usual(context[options.ENGINE] or matrix.engines)
    job_counts = _or_the_usual(matrix.jobs)
    depths = context[options.DEPTHS] or listed(matrix.depths) or [1]
    lists = context.targets, workloads, block_sizes, engines, job_counts, depths
    if (points := math.prod(map(len, lists))) > MOST_POINTS:
        raise BadInput(f"That makes {points:,} points, and the most is {MOST_POINTS:,}. Split it.")
    schedule = Schedule(context, title=matrix.title, limits=listed(matrix.limits))
    for target, workload, block_bytes, engine, jobs, depth in itertools.product(*lists):
        stream = context.stream(
            target, depth, workload, engine=engine, block_bytes=block_bytes, jobs=jobs
        )
        schedule.jobs.append(_job(context, target, stream, depth, jobs, len(engines) > 1))
    return schedule


def _job(
    context: StudyContext,
    target: Target,
    stream: Stream,
    depth: int,
    jobs: int | None,
    names_engine: bool,
) -> Job:
    key = {**context.key_of(stream), Facet.DEPTH: f"QD {depth}"}
    if names_engine:
        key[Facet.ENGINE] = stream.engine
    if jobs:
        key[Facet.JOBS] = count(jobs, "job")
    if len(context.targets) > 1:
        key[Facet.TARGET] = context.name_of(target)
    if stream.depth != depth or jobs not in (None, stream.jobs):
        why = f"needs as many jobs with {stream.engine}"
        if stream.traits.queued:
            why = "is not a multiple of the jobs"
        raise BadInput(f"{label_of(key)}: the depth is the total over all jobs, and {why}.")
    return context.job(key, target, stream, series=label_of(without(key, Facet.DEPTH)), x=depth)


CUSTOM = Study(
    name="custom",
    title="Your own study",
    summary="Every combination of the workloads, block sizes, depths and engines that you list, "
    "with limits to pass.",
    length=Length(2, 60, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(MATRIX, *map(_without_its_field_if_listed, options.ANY_LOAD)),
    complete_request=_with_the_files_lengths,
    schedule=_schedule,
    axis=Axis.DEPTH,
    layout=Layout.USERS_OWN,
    several_targets=True,
    resumable=True,
)
