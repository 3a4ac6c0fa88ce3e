"""Holds a study's points to the user's limits."""

from nvmetune.measure.job import Job
from nvmetune.measure.result_options import LIMITS
from nvmetune.measure.schedule import Schedule
from nvmetune.results import limits
from nvmetune.results.limits import Limit
from nvmetune.results.model import DIRECTIONS, Result
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import WORKLOADS


def refuse_idle_limits(schedule: Schedule) -> None:
    """Finds a typing error before the study, where all of its points are known by then."""
    finds_points = schedule.conduct and not schedule.context.study.resumable
    planned = [*schedule.every_job, *schedule.left_out]
    if finds_points or schedule.context.request.resumes or not planned:
        return
    for limit in _limits_of(schedule):
        if not any(_covers(limit, point) for job in planned for point in job.points):
            raise limits.applies_to_no_point(limit, planned[0].points[0].label)


def judge(result: Result, schedule: Schedule) -> None:
    checks = []
    for limit in _limits_of(schedule):
        own = limits.checks_of(limit, result)
        left_out = [job for job in schedule.left_out if _covers(limit, job)]
        own += [limits.not_measured(limit, job.label) for job in left_out]
        if not own and result.complete:
            own.append(limits.not_measured(limit, ", ".join(limit.where) or "Any point"))
        checks += own
    limits.record(result, checks)


def _limits_of(schedule: Schedule) -> list[Limit]:
    return limits.parse_limits([*schedule.limits, *(schedule.context[LIMITS] or ())])


def _covers(limit: Limit, job: Job) -> bool:
    if isinstance(job.load, Stream):
        return limit.covers(job.key, WORKLOADS[job.load.workload].directions)
    return limit.covers(job.key, DIRECTIONS)
