"""The user's own fio job file."""

from nvmetune.measure import options
from nvmetune.measure.backends.job_file.backend import JobFileBackend
from nvmetune.measure.backends.job_file.clones import add_totals
from nvmetune.measure.backends.job_file.jobs import notes_on, stage_jobs
from nvmetune.measure.context import StudyContext
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import Length, Study
from nvmetune.results.keys import Layout


def _schedule(context: StudyContext) -> Schedule:
    return Schedule(context, stage_jobs(context, context.targets[0]), notes=notes_on(context))


JOB = Study(
    name="job",
    title="Your own fio job",
    summary="Runs your fio job file in a sandbox, with one point for each job that reports.",
    needs=("fio", "bubblewrap", "a folder"),
    length=Length(10, 60),
    backends=(JobFileBackend,),
    options=(options.REPEATS,),
    schedule=_schedule,
    summarise=lambda result, _: add_totals(result),
    layout=Layout.USERS_OWN,
)
