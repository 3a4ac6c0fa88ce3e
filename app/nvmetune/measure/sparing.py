"""Keeps out of the way of a load that has every CPU, whose requests wait for all else that runs."""

import os
from collections.abc import Callable
from dataclasses import replace

from nvmetune.measure import streams
from nvmetune.measure.job import Job, Load
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.stream import SELDOM_REPORT_MS, USUAL_REPORT_MS, Stream

_SHOWN_EVERY_S = 2.0
#: Two reports must come during a run: the CPUs' time is counted between them.
_SHARE_BETWEEN_REPORTS = 0.45


def leaves_no_cpu(load: Load) -> bool:
    """A load need not name its CPUs."""
    allowed = os.sched_getaffinity(0)
    return allowed <= set(load.cpus) if load.cpus else load.jobs >= len(allowed)


def reporting_seldom(job: Job) -> Job:
    """The same job with fewer of fio's reports, where they would show in its tail."""
    load = job.load
    if not isinstance(load, Stream) or load.traits.program is not Program.FIO:
        return job
    # Jobs that share a CPU delay one another far more. They can also leave the warm-up far apart,
    # which only frequent reports show, as they do the backlog of an offered rate.
    share_cpus = load.jobs > len(os.sched_getaffinity(0))
    if not leaves_no_cpu(load) or share_cpus or load.most_bytes or streams.may_fall_silent(load):
        return job
    report_ms = min(round(load.runtime_ms * _SHARE_BETWEEN_REPORTS), SELDOM_REPORT_MS)
    return replace(job, load=load._replace(report_ms=max(report_ms, USUAL_REPORT_MS)))


def reports_seldom(load: Load) -> bool:
    return isinstance(load, Stream) and load.report_ms > USUAL_REPORT_MS


class Pace:
    """Which of a run's reports are shown. If it is sparing: the first, a few more, and the last."""

    def __init__(self, is_sparing: bool) -> None:
        self._is_sparing = is_sparing
        self._due_s = 0.0
        self._newest: Callable[[bool], None] | None = None

    def offer(self, show: Callable[[bool], None], measured_s: float) -> None:
        """`show` is told whether it is in the load's way."""
        self._newest = show
        if not self._is_sparing or measured_s >= self._due_s:
            show(self._is_sparing)
            if measured_s:  # The warm-up does not count.
                self._due_s = measured_s + _SHOWN_EVERY_S

    def end(self) -> None:
        if self._is_sparing and self._newest:
            self._newest(False)
