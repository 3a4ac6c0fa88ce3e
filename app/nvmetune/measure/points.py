"""Collects the runs of one job into a result's point."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from nvmetune.machine.target import Target, shown_path
from nvmetune.machine.target_summary import TargetSummary
from nvmetune.measure.backend import Measurement
from nvmetune.measure.beside import Beside, streams_of
from nvmetune.measure.job import Job
from nvmetune.measure.samples import Sample
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions
from nvmetune.results.keys import Facet, label_of, without
from nvmetune.results.model import Point, RunFigures, Slice
from nvmetune.results.tally import Timeline, stats_of, tally_of
from nvmetune_core.machine.cpus import format_cpu_list

_EARLY_SHARE = 0.9


class PointLog:
    def __init__(
        self, job: Job, targets: Sequence[TargetSummary], kernel: str | None, earlier: Point | None
    ) -> None:
        """`earlier` is what a study that was resumed had measured of the job already."""
        self._job = job
        self._place = _place_of(job.target, targets)
        self._kernel = kernel
        self._earlier = earlier
        self._measurements: list[Measurement] = []
        self._watts: list[float] = []
        self._runs: list[RunFigures] = list(earlier.each_run) if earlier else []
        self._raw = list(earlier.raw) if earlier else []
        self._timeline = Timeline()
        self._left_out: list[Caveat] = []
        self._earlier_figures = earlier.figures if earlier else {}
        self._totals: dict[str, float] = {}
        if earlier:
            self._extend_timeline(earlier.timeline)

    def add(
        self,
        measurement: Measurement,
        slices: Iterable[Slice],
        watts: float | None,
        leaves_out_void: bool,
    ) -> RunFigures:
        """With `leaves_out_void`, sound and void runs are never averaged: the sound ones count."""
        for name, amount in measurement.totals.items():
            self._totals[name] = self._totals.get(name, self._earlier_figures.get(name, 0)) + amount
        sample = measurement.sample
        tallies = sample.directions.items()
        run = {name: stats_of([each], with_histogram=False) for name, each in tallies}
        if self._is_void != measurement.is_void and self._runs and leaves_out_void:
            if measurement.is_void:
                self._leave_out(measurement.caveats)
                return run
            self._start_anew()
        self._raw.append(zlib.compress(sample.raw))
        self._measurements.append(replace(measurement, sample=sample._replace(raw=b"", parts=())))
        if watts:
            self._watts.append(watts)
        self._extend_timeline(slices)
        self._runs.append(run)
        return run

    def running_point(self, running: Sample) -> Point:
        """The point as it stands at this moment."""
        point = self._point_of([*(each.sample for each in self._measurements), running])
        point.runs += 1
        return point

    def point(self) -> Point:
        point = self._point_of([each.sample for each in self._measurements])
        point.timeline = self._timeline.slices
        point.raw = list(self._raw)
        point.each_run = [dict(run) for run in self._runs]
        return point

    @property
    def _caveats(self) -> list[Caveat]:
        earlier = self._earlier.caveats if self._earlier else []
        return [*earlier, *(caveat for each in self._measurements for caveat in each.caveats)]

    @property
    def _is_void(self) -> bool:
        return any(caveat.voids for caveat in self._caveats)

    def _leave_out(self, found: Iterable[Caveat]) -> None:
        self._left_out += [caveats.RUN_LEFT_OUT(reason=each.text) for each in found if each.voids]

    def _start_anew(self) -> None:
        self._leave_out(self._caveats)
        self._earlier = None
        self._measurements = []
        self._watts = []
        self._runs = []
        self._raw = []
        self._timeline = Timeline()

    def _extend_timeline(self, slices: Iterable[Slice]) -> None:
        for piece in slices:
            self._timeline.add(piece)

    def _point_of(self, samples: Sequence[Sample]) -> Point:
        job = self._job
        load = job.load
        busy_percent = fmean(sample.user_percent + sample.system_percent for sample in samples)
        point = Point(
            label=job.label,
            key=dict(job.key),
            step=label_of(without(job.key, Facet.TARGET)),
            engine=load.engine,
            workload=load.workload,
            jobs=load.jobs,
            iodepth=load.iodepth,
            block_size=load.block_bytes,
            runs=len(self._runs),
            series=job.series,
            x=job.x,
            axis=job.axis,
            chart=job.chart,
            target=self._place,
            cpus=format_cpu_list(load.cpus),
            cpu_percent=round(busy_percent * load.jobs, 1),
            seconds=None if job.expected_s else load.runtime_ms / 1000,
            watts=round(fmean(self._watts), 2) if self._watts else None,
        )
        self._add_directions(point, samples)
        point.add_caveats(*self._caveats, *self._left_out)
        if self._measurements:
            self._add_observations(point)
        point.figures |= self._totals
        return point

    def _add_directions(self, point: Point, samples: Sequence[Sample]) -> None:
        earlier = self._earlier.directions if self._earlier else {}
        for direction in dict.fromkeys(name for sample in samples for name in sample.directions):
            tallies = [s.directions[direction] for s in samples if direction in s.directions]
            if (stats := earlier.get(direction)) and stats.iops:
                tallies.append(tally_of(stats, stats.samples / stats.iops))
            setattr(point, direction, stats_of(tallies))

    def _add_observations(self, point: Point) -> None:
        measurements = self._measurements
        first = measurements[0]
        point.job = first.job_text
        point.preconditioning = first.preconditioning
        point.conditions = conditions_of(self._job, self._kernel, first.program, first.settings)
        if first.limit_mb_s and point.block_size:
            point.link_limit_iops = round(first.limit_mb_s * 1e6 / point.block_size)
        if first.own_links_mb_s and point.block_size:
            point.own_link_iops = round(first.own_links_mb_s * 1e6 / point.block_size)
        interrupts = [m.interrupts_per_io for m in measurements if m.interrupts_per_io is not None]
        point.interrupts_per_io = max(interrupts, default=None)
        point.celsius = max((each.celsius for each in measurements if each.celsius), default=None)
        if percents := [each.cpu_percent for each in measurements if each.cpu_percent is not None]:
            point.cpu_percent = round(fmean(percents), 1)
        if point.seconds:  # A run can end early, by its bytes or once its rate has settled.
            measured_s = fmean(each.sample.seconds for each in measurements)
            if measured_s < _EARLY_SHARE * point.seconds:
                point.seconds = round(measured_s, 2)
        for name in dict.fromkeys(name for each in measurements for name in each.figures):
            values = [each.figures[name] for each in measurements if name in each.figures]
            point.figures[name] = round(fmean(values), 3)


def conditions_of(
    job: Job, kernel: str | None, program: str | None, settings: Mapping[str, str] | None
) -> Conditions:
    load = job.load
    wwids = [route.namespace.wwid for route in job.target.routes if route.namespace.wwid]
    wwids += [member.wwid for member in job.target.members if member.is_block]
    paths = [shown_path(member.path) for member in job.target.members]
    mount = job.target.mount if job.target.is_folder and not job.target.layer else None
    stream = next(iter(streams_of(load)), None)
    return Conditions(
        devices=list(dict.fromkeys(wwids or paths)),
        workload=load.workload,
        engine=load.engine,
        block_bytes=load.block_bytes,
        jobs=load.jobs,
        iodepth=load.iodepth,
        rate_iops=load.rate_iops,
        cpus=format_cpu_list(load.cpus),
        kernel=kernel,
        program=program,
        settings=None if settings is None else dict(settings),
        file_system=mount.file_system if mount else None,
        mount_point=shown_path(mount.folder) if mount else None,
        arrivals=stream.arrivals if stream and stream.rate_iops else None,
        pause_us=stream.pause_us if stream else None,
        background=load.background.workload if isinstance(load, Beside) else "",
    )


def _place_of(target: Target, targets: Sequence[TargetSummary]) -> int | None:
    """None for a job that uses several."""
    if target.joined:
        return None
    if target.layer:  # It lies under the study's one folder.
        return 0
    for place, summary in enumerate(targets):
        if target.is_device and summary.wwid == target.wwid:
            return place
        if not target.is_device and summary.path == shown_path(target.path):
            return place
    return None
