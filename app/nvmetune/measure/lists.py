"""A list of block sizes or of depths, for a study that is written for one at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.context import StudyContext, block_words
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.option import Option
from nvmetune.results.keys import Axis, Facet, label_of, without
from nvmetune_core.fio.workloads import WORKLOADS

if TYPE_CHECKING:
    from nvmetune.measure.schedule import Schedule


class _Listed(NamedTuple):
    option: Option[tuple[int, ...]]
    noun: str
    #: Where a key names the value.
    facet: Facet

    def words(self, value: int) -> str:
        return block_words(value) if self.facet is Facet.LOAD else f"QD {value} each"


_SIZES = _Listed(options.BLOCK_SIZES, "block size", Facet.LOAD)
_DEPTHS = _Listed(options.DEPTHS, "depth", Facet.DEPTH)


def schedule_for_lists(context: StudyContext) -> "Schedule":
    """The study's own schedule once for each value, joined into one."""
    study = context.study
    if _is_split(context, _SIZES):
        whole = _for_each(context, _SIZES)
        has_depths = len({job.x for job in whole.every_job}) > 1
        if study.axis is Axis.DEPTH and not has_depths and not whole.contrasts:
            whole.jobs = list(map(against_block_size, whole.jobs))
        return whole
    if _is_split(context, _DEPTHS):
        return _for_each(context, _DEPTHS)
    return study.schedule(context)


def against_block_size(job: Job) -> Job:
    """On one curve with the jobs that differ from it only in their block size."""
    title = WORKLOADS[job.load.workload].title.capitalize()
    series = label_of({Facet.LOAD: title, **without(job.key, Facet.LOAD)})
    return replace(job, series=series, x=job.load.block_bytes / 1024, axis=Axis.BLOCK_SIZE)


def _is_split(context: StudyContext, listed: _Listed) -> bool:
    if len(context[listed.option] or ()) < 2:
        return False
    if listed is _DEPTHS:
        return context.study.runs_for_each_depth
    return not context.study.takes_every_size and context.study.axis is not Axis.BLOCK_SIZE


def _for_each(context: StudyContext, listed: _Listed) -> "Schedule":
    parts = {}
    for value in context[listed.option] or ():
        request = context.request.with_value(listed.option, (value,))
        parts[listed.words(value)] = schedule_for_lists(replace(context, request=request))
    first, *_ = schedules = list(parts.values())
    if any(part.conduct is not first.conduct for part in schedules):
        raise BadInput(
            f"The {context.study.name} study takes one {listed.noun}. Run it once for each."
        )
    skipped = {each.label: each for part in schedules for each in part.skipped}
    return replace(
        first,
        context=context,
        jobs=_joined(listed, {words: part.jobs for words, part in parts.items()}),
        reserve=_joined(listed, {words: part.reserve for words, part in parts.items()}),
        contrasts=_joined_contrasts(listed, parts),
        notes=list(dict.fromkeys(note for part in schedules for note in part.notes)),
        skipped=list(skipped.values()),
        longest_s=sum(part.seconds for part in schedules) if first.longest_s else None,
    )


def _joined(listed: _Listed, parts: Mapping[str, Sequence[Job]]) -> list[Job]:
    """A job that several parts have runs once."""
    jobs = (_named(listed, words, job) for words, part in parts.items() for job in part)
    return list({job.label: job for job in jobs}.values())


def _named(listed: _Listed, words: str, job: Job) -> Job:
    series = f"{words} {job.series}".strip()
    if listed.facet in job.key:
        return replace(job, series=series) if listed is _SIZES else job
    added = {listed.facet: words}
    key = {**added, **job.key} if listed is _SIZES else {**job.key, **added}
    return replace(job, key=key, series=series)


def _joined_contrasts(listed: _Listed, parts: Mapping[str, "Schedule"]) -> list[Contrast]:
    uses = Counter(contrast.label for part in parts.values() for contrast in part.contrasts)
    return [
        contrast._replace(
            label=f"{words}, {contrast.label}" if uses[contrast.label] > 1 else contrast.label,
            before=_named(listed, words, contrast.before),
            after=_named(listed, words, contrast.after),
        )
        for words, part in parts.items()
        for contrast in part.contrasts
    ]
