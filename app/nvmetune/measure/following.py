"""Follows a study's runs as they go: what the user is shown, and each run's course over time."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nvmetune.measure import sparing, streams
from nvmetune.measure.continuity import Continuity
from nvmetune.measure.job import Job
from nvmetune.measure.points import PointLog
from nvmetune.measure.processes import Enough
from nvmetune.measure.progress import Progress
from nvmetune.measure.samples import Sample, Slicer
from nvmetune.results.model import Result, Slice
from nvmetune.results.tally import Timeline, in_megabytes

if TYPE_CHECKING:
    from nvmetune.measure.session import Session

#: Whether a run has shown enough, by its measured time so far.
Until = Callable[[Sequence[Slice]], bool]


class StudyCourse:
    """All of a study's runs over time, with their warm-ups."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._timeline = Timeline()
        self._speeds = Timeline()
        #: How long a resumed study had run before.
        self.earlier_s = max((s.at_s for p in result.points for s in p.timeline), default=0)

    def add(self, piece: Slice, block_bytes: int) -> None:
        self._timeline.add(piece)
        self._speeds.add(in_megabytes(piece, block_bytes))

    def progress(self, activity: str, share_done: float, seconds_left: float | None) -> Progress:
        return Progress(
            activity,
            share_done,
            seconds_left,
            points=self._result.points,
            timeline=self._timeline.slices,
            speeds=self._speeds.slices,
            verdicts=self._result.verdicts,
        )


class RunFollower:
    """Shows one run as it goes. `logs` are those of the job's points."""

    def __init__(
        self, session: "Session", job: Job, logs: Sequence[PointLog], until: Until | None
    ) -> None:
        load = job.load
        depth = load.jobs * load.iodepth
        self._session = session
        self._job = job
        self._logs = logs
        self._until = until
        self._slicer = Slicer(depth)
        self._pace = sparing.Pace(is_sparing=sparing.leaves_no_cpu(load))
        self._started = time.monotonic()
        #: Without the warm-up.
        self.timeline = Timeline()
        self.continuity = Continuity(
            depth,
            job.longest_s,
            may_fall_silent=job.may_fall_silent or streams.may_fall_silent(load),
            reports_seldom=sparing.reports_seldom(load),
        )

    def begin(self) -> None:
        """Where the first report is long in coming, the run is announced without it."""
        load = self._job.load
        if sparing.reports_seldom(load):
            is_warm_up = load.ramp_ms >= self._job.stream.report_ms
            self._show(Sample(clock_s=0, ios=0), is_warm_up, is_in_the_way=True)

    def see(self, sample: Sample) -> None:
        session = self._session
        if sample.prepared is not None:
            self._started = time.monotonic()
            session.say_preparing(f"Preparing {self._job.label}", sample.prepared)
            return
        self.continuity.see(sample)
        is_warm_up = self._slicer.is_warm_up(sample)
        if piece := self._slicer.cut(sample, session.course.earlier_s + session.clock.elapsed_s):
            session.course.add(piece, self._job.load.block_bytes)
            if not is_warm_up:
                self.timeline.add(piece)
        measured_s = sample.seconds if sample.tallies and not is_warm_up else 0
        self._pace.offer(functools.partial(self._show, sample, is_warm_up), measured_s)
        if self._until and sample.tallies and self._until(self.timeline.slices):
            raise Enough

    def end(self) -> None:
        self._pace.end()

    def _show(self, sample: Sample, is_warm_up: bool, is_in_the_way: bool) -> None:
        session = self._session
        job = self._job
        subject = job.label
        if job.load.engine != job.load.workload:
            subject += f" with {job.load.engine}"
        activity = f"Warming up for {subject}" if is_warm_up else f"Measuring {subject}"
        estimate = session.clock.estimate(min(time.monotonic() - self._started, job.seconds))
        progress = session.course.progress(activity, *estimate)
        if sample.tallies and not is_warm_up:
            points = {point.label: point for point in progress.points}
            parts = [own for _, own in sample.parts] if job.parts else [sample]
            for part, log, own in zip(job.points, self._logs, parts, strict=True):
                if own.tallies:
                    points[part.label] = log.running_point(own)
            running = points.get(job.points[0].label)
            progress = progress._replace(points=list(points.values()), running=running)
        session.user.on_progress(
            progress._replace(is_warm_up=is_warm_up, is_in_the_way=is_in_the_way)
        )
