"""A job file as a study's jobs: one for each stage, with a part for each entry that fio reports."""

from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.job_file.fitting import Fitted, fit
from nvmetune.measure.backends.job_file.load import (
    ASSUMED_BYTES_S,
    Entry,
    JobFileLoad,
    entries_of,
    title_of,
)
from nvmetune.measure.backends.job_file.text import read_job_text
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.results.keys import Facet, Key

JOB_TEXT = Option(
    "job_text",
    "--file",
    "the fio job file to run",
    str,
    parse=read_job_text,
    caption="&Job file",
    metavar="JOB.fio",
    usual="A fio job file",
    names_file=True,
)


def fitted_for(context: StudyContext) -> Fitted:
    text = context[JOB_TEXT]
    if text is None:
        raise BadInput("Choose the fio job file to run. On the command line, that is --file.")
    runtime_ms = context.timing.runtime_ms if context[options.SECONDS] else None
    return fit(text, context[options.SIZE], runtime_ms)


def stage_jobs(context: StudyContext, target: Target) -> list[Job]:
    """Without its `parts`, a job is one point: the sum of its stage."""
    jobs = []
    for stage in fitted_for(context).stages:
        parts = [_job(context, target, _key_of(each), each.load) for each in entries_of(stage)]
        whole = _job(context, target, {Facet.STEP: title_of(stage)}, JobFileLoad.of(stage))
        jobs.append(replace(whole, parts=tuple(parts)))
    return jobs


def _key_of(entry: Entry) -> Key:
    key = {Facet.STEP: title_of(entry.load.sections)}
    if entry.clone:
        key[Facet.COUNT] = f"clone {entry.clone}"
    return key


def _job(context: StudyContext, target: Target, key: Key, load: JobFileLoad) -> Job:
    job = replace(context.job(key, target, load), may_fall_silent=True)
    return job if load.goes_by_the_clock else replace(job, expected_s=job.seconds)


def notes_on(context: StudyContext) -> list[str]:
    fitted = fitted_for(context)
    if all(section.is_on("time_based") for section in fitted.sections.values()):
        return fitted.notes
    guess = f"The time assumes {ASSUMED_BYTES_S / 1e6:.0f} MB/s for jobs that end by their size."
    return [*fitted.notes, guess]
