"""The user's own fio job file."""

from nvmetune.measure import options
from nvmetune.measure.backends.job_file.backend import JobFileBackend
from nvmetune.measure.backends.job_file.clones import add_totals
from nvmetune.measure.backends.job_file.jobs import notes_on, stage_jobs
from nvmetune.measure.context import StudyContext
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import Length, Study
from nvmetune.results.keys import Layout
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import sound
from nvmetune.units import count, format_latency, format_number

_MOST_SENTENCES = 3


def _schedule(context: StudyContext) -> Schedule:
    return Schedule(context, stage_jobs(context, context.targets[0]), notes=notes_on(context))


def _summarise(result: Result, _: Schedule) -> None:
    """The jobs are unlike each other, so neither the fastest nor the lightest stands for all."""
    add_totals(result)
    points = [point for point in sound(result.whole_points) if point.iops]
    sentences = list(map(_sentence_on, points[:_MOST_SENTENCES]))
    if further := len(points) - len(sentences):
        sentences.append(f"The table has {count(further, 'more job')}.")
    result.conclusion = " ".join(sentences) or None


def _sentence_on(point: Point) -> str:
    requests = "requests"
    if not (point.read and point.write):
        requests = "reads" if point.read else "writes"
    words = (
        f"[{point.label}] made {format_number(point.iops)} {requests} a second "
        f"({format_number(point.mb_s)} MB/s), at {format_latency(point.mean_us)} each"
    )
    if point.sync and point.sync.mean_us:
        words += f" and {format_latency(point.sync.mean_us)} for each flush"
    return f"{words}."


JOB = Study(
    name="job",
    title="Your own fio job",
    summary="Runs your fio job file in a sandbox, with one point for each job that reports.",
    needs=("fio", "bubblewrap", "a folder"),
    length=Length(10, 60),
    backends=(JobFileBackend,),
    options=(options.REPEATS,),
    schedule=_schedule,
    summarise=_summarise,
    layout=Layout.USERS_OWN,
)
