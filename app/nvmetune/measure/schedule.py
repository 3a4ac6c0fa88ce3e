"""The jobs and contrasts of a study, with the time that they take and what they write."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from nvmetune.machine.target import Target
from nvmetune.measure import lists, options, wear
from nvmetune.measure.backend import Backend, Hazard, Needs
from nvmetune.measure.beside import streams_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import jobs_of, looks_for
from nvmetune.measure.job import Contrast, Job
from nvmetune.results.keys import Key, label_of
from nvmetune.results.model import Result, Skipped
from nvmetune.units import format_size, join_words, sentence
from nvmetune_core.errors import Refused
from nvmetune_core.tunables.tunable import Change

if TYPE_CHECKING:
    from nvmetune.measure.session import Session

Backends = Mapping[type[Backend], Backend]


@dataclass
class Schedule:
    context: StudyContext
    jobs: list[Job] = field(default_factory=list)
    #: Jobs that follow the first round, each only if `is_wanted` by the result so far.
    reserve: list[Job] = field(default_factory=list)
    is_wanted: Callable[[Job, Result], bool] = field(default=lambda _job, _result: True)
    contrasts: list[Contrast] = field(default_factory=list)
    #: What the user should know beforehand. It goes into the result too.
    notes: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    #: The jobs among those.
    left_out: list[Job] = field(default_factory=list)
    #: The user's own changes that are out of force while it runs.
    lifted: list[Change] = field(default_factory=list)
    #: Changes that no job has, and that the study may make at its end.
    later_changes: list[Change] = field(default_factory=list)
    #: The longest that it takes, for a study whose jobs do not tell.
    longest_s: float | None = None
    #: The percentile that it runs for, in place of a time.
    until_percentile: str | None = None
    #: To pass, beside those of `--limit`.
    limits: Sequence[str] = ()
    #: In place of the sentences that would be made from its jobs.
    description: str = ""
    #: In place of the study's.
    title: str = ""
    #: Whether having nothing to do is an outcome, not an error.
    may_be_empty: bool = False
    #: For a study that decides its runs as it goes. Others run in rounds, or in blocks.
    conduct: "Callable[[Session], None] | None" = None

    @classmethod
    def comparing(
        cls, context: StudyContext, contrasts: list[Contrast], notes: Iterable[str] = ()
    ) -> "Schedule":
        return cls(context, jobs_of(contrasts), contrasts=contrasts, notes=list(notes))

    def skip(self, key: Key, reason: str) -> None:
        self.skipped.append(Skipped(label_of(key), reason, dict(key)))

    @property
    def every_job(self) -> list[Job]:
        return [*self.jobs, *self.reserve]

    def jobs_on(self, backend: type[Backend]) -> list[Job]:
        return [job for job in self.every_job if job.backend is backend]

    def new_backends(self) -> Backends:
        """The one that found the targets comes first."""
        kinds = dict.fromkeys([self.context.backend, *(job.backend for job in self.jobs)])
        return {kind: kind(self.context) for kind in kinds}

    @property
    def runs(self) -> tuple[int, int]:
        """The fewest and the most runs of each point."""
        if self.contrasts:
            looks = looks_for(self.context[options.REPEATS])
            return 2 * min(looks), 2 * max(looks)
        return self.context.repeats, self.context.repeats

    def most_runs_of(self, job: Job) -> int:
        return job.runs or self.runs[1]

    @property
    def seconds(self) -> float:
        """The longest that it takes."""
        return self.longest_s or sum(job.seconds * self.most_runs_of(job) for job in self.jobs)

    @functools.cached_property
    def needs(self) -> Needs:
        backends = self.new_backends().items()
        needs = Needs.together(each.needs(self, self.jobs_on(kind)) for kind, each in backends)
        needs.changes += self.later_changes
        needs.changes += [change for job in self.jobs for change in job.changes]
        return needs

    @property
    def needs_helper(self) -> bool:
        return bool(self.needs.drives or self.needs.changes or self.needs.helper_uses)

    @property
    def fill_bytes(self) -> int:
        return sum(target.span_bytes for target in self.needs.filled)

    @functools.cached_property
    def write_plan(self) -> wear.WritePlan:
        fills = [wear.Writing(each, each.span_bytes, each.span_bytes) for each in self.needs.filled]
        length_is_chosen = self.context[options.SECONDS] or self.context[options.FULL]
        return wear.WritePlan([*fills, *self.needs.writings], may_shorten=not length_is_chosen)

    def is_capped(self, may_write_much: bool) -> bool:
        """Whether write runs end early. A study that needs a yes runs only with one, in full."""
        plan = self.write_plan
        return bool(plan.headroom) and not plan.over_budget and not may_write_much

    def most_written_bytes(self, may_write_much: bool) -> float:
        return self.write_plan.most_bytes(capped=self.is_capped(may_write_much))

    @property
    def hazards(self) -> list[Hazard]:
        """What the user is asked about before it starts."""
        amounts = [
            f"{format_size(most_bytes)} to {drive}"
            for drive, most_bytes in self.write_plan.over_budget.items()
        ]
        if not amounts:
            return self.needs.hazards
        budget = format_size(wear.WRITE_BUDGET_BYTES)
        words = f"It may write {join_words(amounts)}. Writing over {budget} wears a drive."
        return [*self.needs.hazards, Hazard(words, needs_yes=True)]


def make_schedule(
    context: StudyContext, opened: Backends | None = None, unfit: Sequence[Target] = ()
) -> Schedule:
    """The study's own schedule, less the jobs that cannot run here."""
    planned = lists.schedule_for_lists(context)
    backends = {**planned.new_backends(), **(opened or {})}
    runnable = []
    for job in planned.jobs:
        misfit = _why_not_its_engine(context, job)
        if not misfit:
            job.load.check()
        if job.target in unfit:
            continue
        if reason := misfit or backends[job.backend].why_not(job):
            planned.skip(job.key, sentence(reason, capital=False))
            planned.left_out.append(job)
        else:
            runnable.append(job)
    if not runnable and not planned.may_be_empty:
        raise Refused(f"Nothing can be measured: {planned.skipped[0].reason}")
    contrasts = [each for each in planned.contrasts if each.before in runnable]
    contrasts = [each for each in contrasts if each.after in runnable]
    reserve = [job for job in planned.reserve if job.target not in unfit]
    reserve = [job for job in reserve if not backends[job.backend].why_not(job)]
    return replace(planned, jobs=runnable, contrasts=contrasts, reserve=reserve)


def _why_not_its_engine(context: StudyContext, job: Job) -> str | None:
    """One of the study's own engines costs only its job. One that the user named is an error."""
    if context[options.ENGINE]:
        return None
    return next(filter(None, (each.why_not_its_engine() for each in streams_of(job.load))), None)
