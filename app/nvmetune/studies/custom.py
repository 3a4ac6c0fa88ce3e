"""The user's own matrix, with pass/fail limits."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.lists import against_block_size
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.results.keys import Axis, Facet, Layout, label_of, without
from nvmetune.studies.study_file import MOST_POINTS, Item, Matrix, listed, load_matrix
from nvmetune.units import count
from nvmetune_core.fio.arrivals import Arrivals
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
    in_matrix = (
        options.WORKLOAD,
        options.BLOCK_SIZES,
        options.DEPTHS,
        *options.PACE,
        options.ENGINE,
    )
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
    block_sizes = context[options.BLOCK_SIZES] or tuple(matrix.block_bytes) or (None,)
    engines = _or_the_usual(context[options.ENGINE] or matrix.engines)
    job_counts = _or_the_usual(matrix.jobs)
    depths = context[options.DEPTHS] or listed(matrix.depths) or [1]
    rates = _or_the_usual(context[options.RATE] or matrix.rates)
    lists = context.targets, workloads, block_sizes, engines, job_counts, rates, depths
    if (points := math.prod(map(len, lists))) > MOST_POINTS:
        raise BadInput(f"That makes {points:,} points, and the most is {MOST_POINTS:,}. Split it.")
    arrivals = context[options.ARRIVALS] or matrix.arrivals
    # The rate comes first, and may be the file's.
    even = replace(context, request=context.request.with_value(options.ARRIVALS, Arrivals.EVEN))
    planned = {}
    combinations: Iterable[tuple[Any, ...]] = itertools.product(*lists)
    for target, workload, block_bytes, engine, jobs, rate_iops, depth in combinations:
        stream = even.stream(
            target, depth, workload, engine=engine, block_bytes=block_bytes, jobs=jobs
        )
        stream = options.spaced(stream.offering(rate_iops or 0), arrivals)
        job = _job(context, target, stream, depth, jobs, len(engines) > 1)
        if len(depths) == 1 and len(block_sizes) > 1:
            job = against_block_size(job)
        elif len(depths) == 1 and len(rates) > 1:
            job = _against_rate(job)
        planned[job.label] = job  # At random, two rates can come to the same.
    limits = listed(matrix.limits)
    return Schedule(context, list(planned.values()), title=matrix.title, limits=limits)


def _against_rate(job: Job) -> Job:
    series = label_of(without(job.key, Facet.STEP))
    return replace(job, series=series, x=job.load.rate_iops, axis=Axis.OFFERED_RATE)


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
    summary="Every combination of the workloads, block sizes, depths, rates and engines that you "
    "list, with limits to pass.",
    length=Length(2, 60, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(MATRIX, *map(_without_its_field_if_listed, options.ANY_LOAD), options.PAUSE),
    takes_every_size=True,
    complete_request=_with_the_files_lengths,
    schedule=_schedule,
    axis=Axis.DEPTH,
    layout=Layout.USERS_OWN,
    several_targets=True,
    resumable=True,
)
