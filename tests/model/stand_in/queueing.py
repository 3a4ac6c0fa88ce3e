"""How fast jobs go on a drive: a closed queue, within what the CPU and the offered rate allow.

A request costs its own latency, its CPU time and a wait. All jobs on a drive share that wait, which
grows without bound as the drive nears its capacity. Little's law then gives each job's rate.
Random arrivals wait longer than even ones, and a buffered writer delays all else by a fixed time.
"""

import copy
import math
from typing import NamedTuple

from tests.model.stand_in.costs import Cost, cost_of
from tests.model.stand_in.world import Fault

#: The wait at a use of u is this share of the latency, times u / (1 - u).
_CONTENTION = 0.03
#: The same for random arrivals, with u as a share of the peak. It never passes the peak's wait.
RANDOM_CONTENTION = 0.25
#: How many times as long as a read a flush waits behind a buffered writer.
FLUSH_BEHIND_WRITER = 5
_MEMORY_LATENCY_S = 1e-6
_MEMORY_BYTES_S = 40e9
_BLANK_LATENCY_S = 8e-6
_LEAST_FREE_SHARE = 0.05
_FROM_MEMORY = {Fault.PAGE_CACHE_ANSWERS, Fault.HOST_CACHE_ANSWERS}


class Service(NamedTuple):
    """What one request takes of a drive."""

    #: From start to end, with nothing else in flight.
    latency_s: float
    #: Of the whole drive's time: the inverse of its highest rate.
    occupancy_s: float


class Pace(NamedTuple):
    iops: float
    #: The mean, by direction, with `sync` for flushes.
    latencies_s: dict
    #: Of the drives' capacity.
    busy_share: float
    #: Whether it is the offered rate that holds it back.
    is_held: bool
    cost: Cost

    def scaled(self, factor, thinks):
        """With noise, which leaves an offered rate and a pause as they are."""
        if self.is_held or thinks:
            return self
        latencies_s = {name: each / factor for name, each in self.latencies_s.items()}
        return self._replace(iops=self.iops * factor, latencies_s=latencies_s)


def service_of(state, settings, section, direction):
    drive = state.drive
    block_bytes = section.block_bytes
    if state.faults & _FROM_MEMORY:
        copying_s = block_bytes / _MEMORY_BYTES_S
        return Service(_MEMORY_LATENCY_S + copying_s, copying_s)
    if direction == "read":
        latency_s = drive.read_us / 1e6
        mb_s = drive.read_mb_s
        iops = drive.read_iops
        blank_share = state.blank_bytes / drive.capacity_bytes
        latency_s += (min(latency_s, _BLANK_LATENCY_S) - latency_s) * blank_share
    else:
        latency_s = drive.write_us / 1e6
        mb_s = state.write_mb_s
        iops = drive.write_iops
        if section.is_random:
            iops = state.random_write_iops
            mb_s *= iops / drive.write_iops
    moving_s = block_bytes / (min(mb_s, settings.link.mb_s) * 1e6)
    slowing = 1 / drive.heat.throttled_share if state.is_throttled else 1
    iops *= 1 - drive.scheduler_costs.get(settings.scheduler, 0)
    occupancy_s = max(moving_s, 1 / iops) * slowing
    return Service(max(latency_s + moving_s * slowing, occupancy_s), occupancy_s)


def _wake_s(state, settings, pause_s):
    """The kernel lets a drive enter only the states that it leaves within the tolerance."""
    if state.was_woken or state.foreign_mb_s:
        return 0
    wakes_us = [
        each.wake_us
        for each in state.drive.sleep_states
        if each.after_idle_ms <= pause_s * 1e3 and each.wake_us <= settings.wake_tolerance_us
    ]
    return max(wakes_us, default=0) / 1e6


def reaches_drive_as_flush(state, settings):
    return settings.sends_flushes and Fault.FLUSHES_DROPPED not in state.faults


def _flush_s(state, settings, writers):
    """Several writers' flushes are merged, and each may have to wait for the one under way."""
    if not reaches_drive_as_flush(state, settings):
        return 0
    return state.drive.flush_us / 1e6 * (2 - 1 / writers)


class Demand:
    """What a section asks of its drives, each given with its settings. It uses them in turn."""

    def __init__(self, section, drives, kernel_cost_share, is_alone):
        self._section = section
        self.is_copy = section.is_copy
        self.depth = section.jobs * section.iodepth
        self.cost = cost_of(
            section, kernel_cost_share, drives[0][1].scheduler if drives else "none"
        )
        self.offered_iops = section.offered_iops_per_job * section.jobs
        cores = min(section.jobs, len(section.cpus) or section.jobs)
        self._most_iops = cores / self.cost.longest_thread_s
        if section.think_s:  # The job thinks after each request, however many are in flight.
            self._most_iops = min(self._most_iops, section.jobs / section.think_s)
        pause_s = max(section.think_s, 1 / self.offered_iops) if is_alone else 0
        self.latencies_s = dict.fromkeys(section.shares, 0.0)
        self._flush_s = self.occupancy_s = self._behind_writer_s = 0.0
        for state, settings in drives:
            wake_s = _wake_s(state, settings, pause_s)
            occupancy_s = 0.0
            for direction, share in section.shares.items():
                service = service_of(state, settings, section, direction)
                self.latencies_s[direction] += (service.latency_s + wake_s) / len(drives)
                occupancy_s += service.occupancy_s * share
            self.occupancy_s = max(self.occupancy_s, occupancy_s / len(drives))
            self._flush_s += _flush_s(state, settings, section.jobs) / len(drives)
            behind_us = state.drive.behind_writer[settings.scheduler]
            self._behind_writer_s += behind_us / 1e6 / len(drives)
        if section.is_buffered and section.flush_share:  # Its data goes out with the flush.
            self._flush_s += self.latencies_s["write"]
            self.latencies_s["write"] = _MEMORY_LATENCY_S

    @property
    def latency_s(self):
        return sum(self.latencies_s[name] * part for name, part in self._section.shares.items())

    def get_behind_writer(self, writers_share):
        """`writers_share` is how much of the drive's time buffered writers take."""
        wait_s = self._behind_writer_s * writers_share
        self._flush_s += FLUSH_BEHIND_WRITER * wait_s
        if not self._section.is_buffered:
            self.latencies_s = {name: each + wait_s for name, each in self.latencies_s.items()}

    def at_full_tilt(self):
        unheld = copy.copy(self)
        unheld.offered_iops = math.inf
        return unheld

    def pace_of_copy(self, free_share):
        """It keeps the drive's queue full, so only the drive's rate counts."""
        iops = min(free_share / self.occupancy_s, self._most_iops, self.offered_iops)
        is_held = iops == self.offered_iops
        write_s = self.cost.kernel_s if is_held else self._section.jobs / iops
        return Pace(iops, {"write": write_s}, iops * self.occupancy_s, is_held, self.cost)

    def wait_at_random_s(self):
        """Of a stream that arrives at random and is served, alone on its drives. Otherwise 0."""
        if not self._section.arrives_at_random:
            return 0
        unheld = self.at_full_tilt()
        longest_s = _shared_wait_s([unheld])
        use = self.offered_iops / unheld.iops(longest_s)
        if use >= 1:
            return 0
        return min(RANDOM_CONTENTION * self.latency_s * use / (1 - use), longest_s)

    def _cycle_s(self, wait_s):
        section = self._section
        flushing_s = (self._flush_s + self.cost.kernel_s + wait_s) * section.flush_share
        return self.latency_s + wait_s + self.cost.total_s + flushing_s + section.think_s

    def iops(self, wait_s):
        return min(self.depth / self._cycle_s(wait_s), self._most_iops, self.offered_iops)

    def pace(self, wait_s):
        iops = self.iops(wait_s)
        is_held = iops == self.offered_iops
        # Where the CPU is the limit, finished requests lie waiting for it.
        reaping_s = 0
        if not is_held and not self._section.think_s:
            reaping_s = max(0, self.depth / iops - self._cycle_s(wait_s))
        added_s = wait_s + self.cost.kernel_s
        latencies_s = {name: each + added_s + reaping_s for name, each in self.latencies_s.items()}
        if self._section.flush_share:
            latencies_s["sync"] = self._flush_s + added_s
        return Pace(iops, latencies_s, iops * self.occupancy_s, is_held, self.cost)


def paces_of(demands):
    """For demands on the same drives."""
    copies = [demand for demand in demands if demand.is_copy]
    direct = [demand for demand in demands if not demand.is_copy]
    writers_share = sum(demand.pace_of_copy(1 / len(copies)).busy_share for demand in copies)
    paces = {}
    if direct:
        for demand in direct:
            demand.get_behind_writer(writers_share)
        wait_s = _shared_wait_s(direct)
        if len(demands) == 1:
            wait_s = max(wait_s, direct[0].wait_at_random_s())
        paces = {demand: demand.pace(wait_s) for demand in direct}
    free_share = max(_LEAST_FREE_SHARE, 1 - sum(pace.busy_share for pace in paces.values()))
    paces |= {demand: demand.pace_of_copy(free_share / len(copies)) for demand in copies}
    return [paces[demand] for demand in demands]


def _shared_wait_s(demands):
    depth = sum(demand.depth for demand in demands)
    latency_s = sum(demand.latency_s * demand.depth for demand in demands) / depth
    scale_s = _CONTENTION * latency_s * (1 - 1 / depth)  # A lone request waits for no other.
    too_short_s = 0.0
    long_enough_s = sum(demand.depth * demand.occupancy_s for demand in demands) + scale_s * depth
    for _ in range(24):
        wait_s = (too_short_s + long_enough_s) / 2
        use = sum(demand.iops(wait_s) * demand.occupancy_s for demand in demands)
        if wait_s * (1 - use) < scale_s * use:
            too_short_s = wait_s
        else:
            long_enough_s = wait_s
    return long_enough_s
