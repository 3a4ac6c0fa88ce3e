"""A running study's charts, made only as often as they are worth painting."""

import time
from collections.abc import Sequence

from nvmetune.measure.progress import Progress
from nvmetune.measure.schedule import Schedule
from nvmetune.present.charts.model import MOST_CURVES_ON_SCREEN, Chart
from nvmetune.present.charts.standard import goes_by_speed, live_charts
from nvmetune.results.model import Point

#: Painting is most of what the window takes from a run, so it skips most of the reports.
_REDRAW_S = 0.9
#: On the load's own CPUs, one painting every few seconds already shows in its p99.9.
_REDRAW_IN_THE_WAY_S = 10


class LiveCharts:
    def __init__(self, schedule: Schedule, earlier: Sequence[Point]) -> None:
        """`earlier` are the points of the last run, which stay beside the new ones."""
        self._schedule = schedule
        self._earlier = list(earlier)
        self._newest = Progress("", 0, None)
        self._drawn_s = time.monotonic()
        self.charts = self._made_anew()

    def see(self, progress: Progress) -> bool:
        """Whether it is worth showing. For the study's thread, which goes on changing it."""
        is_news = progress.is_in_the_way or progress.activity != self._newest.activity
        self._newest = progress
        apart_s = _REDRAW_IN_THE_WAY_S if progress.is_in_the_way else _REDRAW_S
        if time.monotonic() - self._drawn_s < apart_s:
            return is_news
        self.catch_up()
        return True

    def catch_up(self) -> None:
        self._drawn_s = time.monotonic()
        self.charts = self._made_anew()

    def _made_anew(self) -> list[Chart]:
        schedule = self._schedule
        progress = self._newest
        context = schedule.context
        block_sizes = (job.load.block_bytes for job in schedule.jobs)
        in_speeds = goes_by_speed(context.study.layout, block_sizes)
        return live_charts(
            progress.points,
            progress.speeds if in_speeds else progress.timeline,
            progress.verdicts,
            context.study.axis,
            MOST_CURVES_ON_SCREEN,
            planned_s=schedule.seconds,
            planned_xs=[job.x for job in schedule.jobs if job.x is not None and not job.axis],
            layout=context.study.layout,
            in_accesses=context.backend.counts_accesses,
            earlier=self._earlier,
            in_speeds=in_speeds,
        )
