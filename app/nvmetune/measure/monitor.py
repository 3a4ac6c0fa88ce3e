"""What the machine did during a run: interrupts, other load, heat, and settings that moved."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from nvmetune.machine.heat import worst_heat
from nvmetune.machine.links import describe_rate, raw_mb_s, read_slow_link
from nvmetune.machine.target import Target
from nvmetune.machine.target_facts import copy_on_write_file_system
from nvmetune.measure import streams
from nvmetune.measure.backend import Measurement
from nvmetune.measure.beside import streams_of
from nvmetune.measure.cpu_use import Busy, CpuTimes, busy_percent, read_cpu_times
from nvmetune.measure.drive_activity import read_interrupts, read_requests
from nvmetune.measure.flush_watch import FlushWatch
from nvmetune.measure.heat_watch import HeatWatch
from nvmetune.measure.job import Job
from nvmetune.measure.samples import Sample
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune_core.fio.engines import Engine
from nvmetune_core.machine.cpus import CPU_FOLDER
from nvmetune_core.system import System
from nvmetune_core.tunables.catalog import TUNABLES

#: Polling counts once a drive raises fewer interrupts than this for each of so many requests.
POLLING_INTERRUPTS_PER_IO = 0.05
POLLING_FEWEST_IOS = 500
#: A drive can gather up to 256 completions into one interrupt.
_FEWEST_INTERRUPTS_PER_IO = 0.001
_CPU_BOUND_PERCENT = 90
_OTHER_LOAD_CORES = 0.5
_WAYS = ("read", "write")
_FOREIGN_SHARE = 0.1
_FEWEST_FOREIGN_BYTES_S = 2e6


class _Counters(NamedTuple):
    clock_s: float
    interrupts: int | None
    #: User time of all programs but nvmetune. fio's is still in it.
    user_s: float | None
    #: Read and written.
    disk_bytes: dict[str, int] | None
    throttlings: int
    #: By tunable: what each of its controls reads.
    settings: dict[str, list[str | None]]


class Monitor:
    """Reads before and after the run, and seldom during it, so that it disturbs nothing."""

    def __init__(
        self, system: System, job: Job, engine: Engine, heat: HeatWatch, is_direct: bool = True
    ) -> None:
        """`is_direct` says that no cache reads ahead of the load, or writes behind it."""
        self._system = system
        self._job = job
        self._target = job.target
        self._engine = engine
        self._heat = heat
        self._streams = streams_of(job.load)
        self._is_direct = is_direct and not any(each.kind.buffered for each in self._streams)
        self._is_resting = any(each.times_waking for each in self._streams)
        #: Whether its writes are counted as soon as the page cache has them.
        self._fills_the_cache = any(
            each.kind.buffered and not each.kind.flushes for each in self._streams[:1]
        )
        self._link_caveats: list[Caveat] | None = None
        #: At the first report under load, and at the last two. The last comes after its end.
        self._first_cpu_times: dict[int, CpuTimes] = {}
        self._last_cpu_times: deque[dict[int, CpuTimes]] = deque(maxlen=2)
        self._before = self._count()
        self._flushes = FlushWatch(system, job.target)
        self._worst_heat = heat.read(job.target)

    def during(self, sample: Sample) -> Sample:
        """The sample, with the drives' temperature."""
        if self._is_resting:  # To ask a drive for its temperature or its link is to wake it.
            return sample
        if sample.tallies and self._link_caveats is None:
            self._link_caveats = list(self._slow_links())  # At rest, a link may save power.
        if sample.ios:
            self._last_cpu_times.append(read_cpu_times(self._system))
            self._first_cpu_times = self._first_cpu_times or self._last_cpu_times[-1]
        heat = self._heat.read_if_due(self._target)
        self._worst_heat = worst_heat([self._worst_heat, heat])
        if not heat:
            return sample
        return sample._replace(celsius=heat.celsius, hot=heat.is_at_limit)

    def finish(self, last: Sample) -> Measurement:
        after = self._count()
        cores = len(set(self._job.load.cpus)) or self._job.load.jobs
        busy = self._busy(last)
        # Other programs may only have taken the time that the load spent waiting.
        own_percent = last.user_percent * self._job.load.jobs + busy.kernel
        found = list(self._about_machine(after, last, own_percent / cores))
        measurement = Measurement(
            self._job,
            last,
            caveats=found,
            settings=in_words(self._before.settings),
            cpu_percent=busy.user + busy.kernel,
            figures={"load_cores": cores},
        )
        if not self._engine.touches_drive:
            return measurement
        ios = sum(tally.ios for tally in last.tallies.values())
        per_io = None if last.background else self._interrupts_per_io(after, last)
        found += self._about_polling(per_io, ios)
        if not self._engine.spdk:  # The kernel counts none of its requests.
            found += self._about_disk_counters(after, last)
            found += self._about_silent_drive(per_io, ios)
            found += self._flushes.caveats(last, self._job.load.jobs)
        found += self._about_link_ceiling(last)
        found += self._link_caveats or ()
        heat = worst_heat([self._worst_heat, self._heat.read(self._target)])
        if heat and heat.is_at_limit:
            found.append(caveats.AT_TEMPERATURE_LIMIT())
        return replace(
            measurement,
            caveats=found,
            figures={**measurement.figures, **self._background_figures(after, last)},
            interrupts_per_io=per_io,
            celsius=heat.celsius if heat else None,
            limit_mb_s=self._target.limit_mb_s,
            own_links_mb_s=self._target.own_links_mb_s,
        )

    def _background_figures(self, after: _Counters, last: Sample) -> dict[str, float]:
        if not last.background:
            return {}
        tallies = last.background.tallies.values()
        figures = {"background_mb_s": sum(t.moved_bytes / t.seconds for t in tallies) / 1e6}
        if self._before.disk_bytes and after.disk_bytes and tallies:
            written_bytes = after.disk_bytes["write"] - self._before.disk_bytes["write"]
            figures["drive_write_mb_s"] = written_bytes / last.background.seconds / 1e6
        return figures

    def _busy(self, last: Sample) -> Busy:
        load = self._job.load
        own = Busy(last.user_percent * load.jobs, last.system_percent * load.jobs)
        if not self._last_cpu_times:
            return own
        floats = self._engine.has_kernel_thread and load.jobs > 1  # Only one can be pinned.
        counted = busy_percent(self._first_cpu_times, self._last_cpu_times[0], load.cpus, floats)
        return counted if counted and sum(counted) > sum(own) else own

    def _about_machine(
        self, after: _Counters, last: Sample, core_percent: float
    ) -> Iterator[Caveat]:
        before = self._before
        load = self._job.load
        for tunable, readings in before.settings.items():
            if after.settings[tunable] != readings:
                yield caveats.SETTING_CHANGED(setting=TUNABLES[tunable].title)
        if after.throttlings > before.throttlings:
            yield caveats.CPU_THROTTLED()
        if self._engine.has_kernel_thread:
            yield caveats.KERNEL_THREAD()
        is_always_busy = self._engine.spins or not self._engine.touches_drive
        # fio spins through the end of each wait, which limits nothing while it keeps its pace.
        keeps_its_pace = any(
            each.pause_us or (each.rate_iops and streams.met_its_rate(each, last))
            for each in self._streams[:1]
        )
        if core_percent > _CPU_BOUND_PERCENT and not is_always_busy and not keeps_its_pace:
            yield caveats.CPU_BOUND()
        seconds = after.clock_s - before.clock_s
        if before.user_s is not None and after.user_s is not None and seconds > 1:
            own_cores = last.user_percent / 100 * load.jobs
            if last.background:
                own_cores += last.background.user_percent / 100 * self._streams[1].jobs
            if (after.user_s - before.user_s) / seconds - own_cores > _OTHER_LOAD_CORES:
                yield caveats.OTHER_LOAD()

    def _interrupts_per_io(self, after: _Counters, last: Sample) -> float | None:
        if self._before.interrupts is None or after.interrupts is None:
            return None
        # The counters include the warm-up, and the load's own figures do not.
        with_warm_up = last.iops * (last.seconds + self._job.load.ramp_ms / 1000)
        return round(max(0, after.interrupts - self._before.interrupts) / (with_warm_up or 1), 4)

    def _about_polling(self, per_io: float | None, ios: float) -> Iterator[Caveat]:
        if not self._engine.polled:
            return
        if per_io is None or ios < POLLING_FEWEST_IOS:
            yield caveats.POLLING_UNCONFIRMED()
        elif per_io >= POLLING_INTERRUPTS_PER_IO:
            yield caveats.POLLING_NOT_SEEN()

    def _about_disk_counters(self, after: _Counters, last: Sample) -> Iterator[Caveat]:
        if self._before.disk_bytes is None or after.disk_bytes is None:
            return
        counted = {way: after.disk_bytes[way] - self._before.disk_bytes[way] for way in _WAYS}
        moved_bytes = sum(tally.moved_bytes for tally in last.tallies.values())
        # A writer in the background would make up for reads that never came.
        ways = last.tallies if last.background else _WAYS
        is_alone = self._is_direct and not last.background and not self._is_resting
        if sum(counted[way] for way in ways) < moved_bytes / 2 and not self._fills_the_cache:
            yield caveats.CACHE_ANSWERED()
        elif is_alone and self._was_shared(counted, last, after.clock_s):
            yield caveats.DRIVE_SHARED()

    def _about_silent_drive(self, per_io: float | None, ios: float) -> Iterator[Caveat]:
        """With `iostats` off, only its interrupts show whether the drive was asked at all."""
        folders = (route.namespace.path_folder for route in self._target.routes)
        if not any(self._system.read(f"{folder}/queue/iostats") == "0" for folder in folders):
            return
        can_tell = per_io is not None and ios >= POLLING_FEWEST_IOS and not self._engine.polled
        if can_tell and not self._fills_the_cache and (per_io or 0) < _FEWEST_INTERRUPTS_PER_IO:
            yield caveats.CACHE_ANSWERED()

    def _was_shared(self, counted: Mapping[str, int], last: Sample, ended_s: float) -> bool:
        """Whether the drive moved clearly more than the load could have in all of that time."""
        seconds = ended_s - self._before.clock_s
        own = {way: tally.moved_bytes / tally.seconds for way, tally in last.tallies.items()}
        margin_bytes_s = max(_FEWEST_FOREIGN_BYTES_S, _FOREIGN_SHARE * sum(own.values()))
        target = self._target
        # Mirrors, parity, journals and copy-on-write all add requests of their own to a write.
        adds_to_writes = bool(last.sync or target.volumes) or any(
            copy_on_write_file_system(member) for member in target.members
        )
        if "write" in own and adds_to_writes:
            return False
        return any(counted[way] / seconds > own.get(way, 0) + margin_bytes_s for way in _WAYS)

    def _about_link_ceiling(self, last: Sample) -> Iterator[Caveat]:
        drives = self._target.drives
        links = [placed.link for placed in drives if placed.link]
        rates = [rate for link in links if (rate := link.best or link.drive_best)]
        if rates and len(rates) == len(drives):
            ceiling_bytes_s = sum(map(raw_mb_s, rates)) * 1e6
            if any(t.moved_bytes / t.seconds > ceiling_bytes_s for t in last.tallies.values()):
                yield caveats.FASTER_THAN_LINK()

    def _slow_links(self) -> Iterator[Caveat]:
        for placed in self._target.drives:
            if slow := read_slow_link(self._system, placed.drive, placed.link):
                yield caveats.SLOW_LINK(
                    drive=placed.drive.name,
                    now=describe_rate(slow.now),
                    best=describe_rate(slow.best),
                )

    def _count(self) -> _Counters:
        system = self._system
        throttle = "thermal_throttle/package_throttle_count"
        cpus = self._job.load.cpus
        interrupts = read_interrupts(system, self._target)
        return _Counters(
            clock_s=time.monotonic(),
            interrupts=interrupts.of_requests if interrupts else None,
            user_s=_others_user_seconds(system),
            disk_bytes=_disk_bytes(system, self._target),
            throttlings=sum(system.read_int(f"{CPU_FOLDER}/cpu{n}/{throttle}") or 0 for n in cpus),
            settings=read_settings(system, self._target),
        )


def read_settings(system: System, target: Target) -> dict[str, list[str | None]]:
    return {
        tunable.id: [control.read() for control in tunable.controls(system, target.routes)]
        for tunable in TUNABLES.values()
        if tunable.is_watched
    }


def in_words(settings: Mapping[str, list[str | None]]) -> dict[str, str]:
    """Each tunable's distinct readings, as conditions hold them."""
    words = {}
    for tunable, readings in settings.items():
        if known := sorted({reading for reading in readings if reading is not None}):
            words[tunable] = ", ".join(known)
    return words


def _others_user_seconds(system: System) -> float | None:
    ticks = re.match(r"cpu +([0-9]+) ([0-9]+)", system.read("/proc/stat") or "")
    if not ticks:
        return None
    return (int(ticks[1]) + int(ticks[2])) / os.sysconf("SC_CLK_TCK") - os.times().user


def _disk_bytes(system: System, target: Target) -> dict[str, int] | None:
    counts = read_requests(system, target)
    return {"read": counts.read_bytes, "write": counts.write_bytes} if counts else None
