"""Follows one run of a stage: each entry's own course, and what all of them write."""

from collections.abc import Sequence

from nvmetune.machine import scratch
from nvmetune.measure.backends.job_file import writes
from nvmetune.measure.backends.job_file.load import JobFileLoad, entries_of
from nvmetune.measure.continuity import Continuity
from nvmetune.measure.job import Job
from nvmetune.measure.processes import Enough
from nvmetune.measure.samples import Sample, Slicer
from nvmetune.measure.session import Session
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.model import Slice
from nvmetune.results.tally import Timeline
from nvmetune_core.errors import Failed, Refused

#: A run is ended this many reports before its cap, since fio goes on until it is.
_REPORTS_AHEAD = 2


class Course:
    """Of one entry. Its jobs may warm up, start and end at other times than the rest."""

    def __init__(self, load: JobFileLoad) -> None:
        self.load = load
        self.last = Sample(clock_s=0, ios=0)
        self._slicer = Slicer(load.jobs * load.iodepth)
        self._timeline = Timeline()
        self._continuity = Continuity(load.jobs * load.iodepth, load.runtime_ms / 1000)

    def see(self, sample: Sample, at_s: float) -> None:
        self.last = sample
        self._continuity.see(sample)
        is_warm_up = self._slicer.is_warm_up(sample)
        if (piece := self._slicer.cut(sample, at_s)) and not is_warm_up:
            self._timeline.add(piece)

    @property
    def slices(self) -> Sequence[Slice]:
        return self._timeline.slices

    @property
    def caveats(self) -> list[Caveat]:
        """The session tells of a pause, which concerns all entries."""
        return [each for each in self._continuity.caveats() if each.id == caveats.JOBS_APART.id]


class StageRun:
    def __init__(self, job: Job, load: JobFileLoad, session: Session) -> None:
        self._target = job.target
        self._session = session
        self.courses = [Course(entry.load) for entry in entries_of(load.sections)]
        self.counter = writes.WriteCounter([course.load for course in self.courses])
        self._cap_bytes = writes.cap_bytes(load, job.target, session.write_budget)
        self._began_s: float | None = None
        self.last = Sample(clock_s=0, ios=0)

    def see(self, sample: Sample) -> None:
        """Raises `Enough` once the run has had its share of the write budget."""
        self.last = sample
        parts = [own for _, own in sample.parts] or [sample]
        if len(parts) != len(self.courses):
            raise Failed(
                f"fio reported {len(parts)} entries where the job file has {len(self.courses)}, so "
                "their figures cannot be told apart."
            )
        for course, own in zip(self.courses, parts, strict=True):
            with_heat = own._replace(celsius=sample.celsius, hot=sample.hot)
            course.see(with_heat, self._session.clock.elapsed_s)
        self.counter.see(parts)
        ahead_bytes = self.counter.written_bytes + _REPORTS_AHEAD * self.counter.step_bytes
        if ahead_bytes > self._cap_bytes:
            raise Enough
        self._session.write_budget.check(self._target, self.counter.written_bytes)
        if self._is_growing and not scratch.room_in(self._target.path):
            raise Refused(
                f"The job was stopped, since a tenth of the file system of {self._target.path} "
                "stays free. Give a smaller --size, or use another folder."
            )

    @property
    def _is_growing(self) -> bool:
        sections = (each for course in self.courses for each in course.load.sections.values())
        return any(section.is_on("file_append") for section in sections)

    def for_the_session(self, sample: Sample) -> Sample:
        """With parts that begin at other times, only the clock gives the rate of their sum."""
        if not sample.parts:
            return sample._replace(parts=[("", sample)])
        if not sample.tallies:
            return sample
        if self._began_s is None:
            self._began_s = sample.clock_s - sample.seconds
        seconds = max(sample.seconds, sample.clock_s - self._began_s)
        tallies = {way: tally._replace(seconds=seconds) for way, tally in sample.tallies.items()}
        return sample._replace(ios=sample.requests, tallies=tallies)
