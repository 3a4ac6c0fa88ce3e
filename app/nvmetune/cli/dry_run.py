"""`run --dry-run`: a study's schedule, with nothing loaded or changed."""

from nvmetune.cli import views
from nvmetune.cli.streams import print_json
from nvmetune.measure import briefing
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.units import format_size, join_words
from nvmetune_core.machine.cpus import format_cpu_list

_COLUMNS = ("Point", "Engine", "Block", "Jobs × depth", "Runs", "Seconds a run")


def print_schedule(schedule: Schedule, may_write_much: bool) -> None:
    needs = schedule.needs
    is_known = not needs.writes_untold
    print_json(
        {
            "format": 1,
            "study": schedule.context.study.name,
            "dry_run": True,
            "seconds": round(schedule.seconds, 3),
            "write_bytes": round(schedule.most_written_bytes(may_write_much)) if is_known else None,
            "needs_helper": schedule.needs_helper,
            "needs_yes": any(hazard.needs_yes for hazard in schedule.hazards),
            "erases": [target.path for target in needs.erased],
            "targets": [target.summary() for target in schedule.context.targets],
            "points": [_point(schedule, job) for job in _points_of(schedule)],
            "further_points": [_point(schedule, job) for job in schedule.reserve],
            "comparisons": [
                {"label": each.label, "before": each.before.label, "after": each.after.label}
                for each in schedule.contrasts
            ],
            "skipped": schedule.skipped,
            "notes": [*briefing.terms(schedule, may_write_much), *schedule.notes],
        }
    )


def show_schedule(schedule: Schedule, may_write_much: bool) -> None:
    views.say(f"{schedule.context.study.title}: {briefing.describe(schedule, may_write_much)}")
    if schedule.jobs:
        views.show_table(_COLUMNS, [_row(schedule, job) for job in _points_of(schedule)])
    for remark in briefing.remarks(schedule, may_write_much):
        views.say(remark)
    if erased := schedule.needs.erased:
        views.say(f"It would destroy all data on {join_words(each.name for each in erased)}.")
    if schedule.hazards and not may_write_much:
        views.say(f"It would ask first: {briefing.hazards(schedule)}")
    views.say("This was a dry run: nothing was measured or changed.")


def _points_of(schedule: Schedule) -> list[Job]:
    return [point for job in schedule.jobs for point in job.points]


def _point(schedule: Schedule, job: Job) -> dict[str, object]:
    load = job.load
    return {
        "label": job.label,
        "key": dict(job.key),
        "engine": load.engine,
        "workload": load.workload,
        "jobs": load.jobs,
        "iodepth": load.iodepth,
        "block_size": load.block_bytes,
        "rate_iops": load.rate_iops or None,
        "cpus": format_cpu_list(load.cpus),
        "runs": schedule.most_runs_of(job),
        "seconds": job.expected_s or load.runtime_ms / 1000,
        "warm_up_seconds": load.ramp_ms / 1000,
        "changes": [{"id": change.tunable, "to": change.value} for change in job.changes],
        **job.particulars,
    }


def _row(schedule: Schedule, job: Job) -> tuple[str, ...]:
    load = job.load
    return (
        job.label,
        load.engine,
        format_size(load.block_bytes, binary=True),
        f"{load.jobs} × {load.iodepth}",
        str(schedule.most_runs_of(job)),
        f"{job.expected_s or load.runtime_ms / 1000:g}",
    )
