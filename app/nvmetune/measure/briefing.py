"""A schedule in words, for the user to read before anything starts."""

import time
from collections import defaultdict

from nvmetune.measure import wear
from nvmetune.measure.beside import streams_of
from nvmetune.measure.job import Job
from nvmetune.measure.option import as_read
from nvmetune.measure.schedule import Schedule
from nvmetune.results.histogram import deepest_percentile
from nvmetune.units import count, format_duration, format_size, some_of

#: About what a flash drive and an Optane drive do with one request at a time.
_FLASH_IOPS = 10_000
_OPTANE_IOPS = 100_000
_LONG_S = 900


def describe(schedule: Schedule, may_write_much: bool = False) -> str:
    """How long it takes, what it writes, and how far into the tail it sees."""
    if not schedule.jobs:
        return "There is nothing to do."
    if schedule.description:
        return schedule.description
    sentences = [_length(schedule)]
    if schedule.seconds >= _LONG_S:
        end = time.localtime(time.time() + min(schedule.seconds, 1e9))
        sentences.append(f"It should end by {time.strftime('%Y-%m-%d %H:%M', end)}.")
    sentences += [_writing(schedule, may_write_much), _reach(schedule)]
    return " ".join(filter(None, sentences))


def terms(schedule: Schedule, may_write_much: bool) -> list[str]:
    """Notes on how it runs, beside the study's own. The result keeps them."""
    found = list(schedule.needs.notes)
    if schedule.is_capped(may_write_much):
        budget = format_size(wear.WRITE_BUDGET_BYTES)
        found.append(f"On a fast drive the write runs end early, to stay under {budget}.")
    return found


def remarks(schedule: Schedule, may_write_much: bool = False) -> list[str]:
    labels = defaultdict(list)
    for skipped in schedule.skipped:
        labels[skipped.reason].append(skipped.label)
    left_out = [f"Left out: {some_of(names)}. {reason}" for reason, names in labels.items()]
    context = schedule.context
    echoes = as_read(context.study.options_on(context.backend), context.request.values)
    return [*echoes, *terms(schedule, may_write_much), *schedule.notes, *left_out]


def hazards(schedule: Schedule) -> str:
    return " ".join(hazard.words for hazard in schedule.hazards)


def _length(schedule: Schedule) -> str:
    longest = format_duration(schedule.seconds)
    if schedule.until_percentile and 0 < schedule.jobs[0].load.rate_iops <= _FLASH_IOPS:
        return f"About {longest}."
    if schedule.until_percentile:
        return f"About {longest} at {_FLASH_IOPS:,} IOPS; less on a faster drive."
    if schedule.longest_s:
        return f"At most {longest}."
    if not schedule.contrasts:
        points = sum(len(job.points) for job in schedule.jobs)
        return f"{count(points, 'point')} in about {longest}."
    fewest_runs, most_runs = schedule.runs
    span = longest
    if fewest_runs < most_runs:
        span = f"{format_duration(schedule.seconds * fewest_runs / most_runs)} to {longest}"
    return f"{count(len(schedule.contrasts), 'comparison')} in {span}."


def _writing(schedule: Schedule, may_write_much: bool) -> str:
    if schedule.needs.writing_notes:
        return " ".join(schedule.needs.writing_notes)
    most_bytes = schedule.most_written_bytes(may_write_much)
    if most_bytes > schedule.fill_bytes:
        streams = [stream for job in schedule.jobs for stream in streams_of(job.load)]
        if any(stream.in_background and stream.most_bytes for stream in streams):
            return f"It writes at most {format_size(most_bytes)}."
        return f"It writes at most {format_size(most_bytes)}, probably far less."
    if schedule.fill_bytes:
        size = format_size(schedule.fill_bytes, binary=True)
        return f"It writes {size}, once, to a scratch file that is gone afterwards."
    return "Nothing is written."


def _goes_at_its_own_pace(job: Job) -> bool:
    """Pauses and flushes hold a load far below the rates that drives are known by."""
    return any(each.pause_us or each.kind.flushes for each in streams_of(job.load)[:1])


def _reach(schedule: Schedule) -> str:
    if schedule.until_percentile:
        return f"It runs until p{schedule.until_percentile} is solid."
    unpaced = [job for job in schedule.jobs if not _goes_at_its_own_pace(job)]
    if not unpaced:
        return ""
    shortest = min(unpaced, key=lambda job: job.load.runtime_ms).load
    seconds = shortest.runtime_ms / 1000
    subject = "A run"
    # A comparison judges each run's own percentile, so its runs do not add up.
    if not schedule.contrasts and not schedule.longest_s:
        seconds *= schedule.context.repeats
        subject = "A point"

    def deepest(iops: int) -> str:
        name = deepest_percentile(round(seconds * iops))
        return f"p{name}" if name else "no percentile"

    if offered := shortest.rate_iops:
        return f"{subject} sees the tail to {deepest(offered)} at {offered:,} IOPS."
    return (
        f"{subject} sees the tail to {deepest(_FLASH_IOPS)} at {_FLASH_IOPS:,} IOPS, and to "
        f"{deepest(_OPTANE_IOPS)} at {_OPTANE_IOPS:,}."
    )
