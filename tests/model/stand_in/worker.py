"""The jobs of one section, and all that their requests are booked to: fio, drives and CPUs."""

import math

from tests.model.stand_in.queueing import reaches_drive_as_flush
from tests.model.stand_in.world import PAGE_BYTES, Fault

_NULL_ENGINE_TAIL = 0.2


def _begun(requests):
    return math.ceil(requests - 1e-6)


class Worker:
    def __init__(self, world, section, states, entry, phase):
        self._world = world
        self.section = section
        #: Of the drives that it uses in turn.
        self.states = states
        self.entry = entry
        #: Each `stonewall` begins another, which waits for those before it.
        self.phase = phase
        self.is_done = False
        self._is_warming_up = section.ramp_s > 0
        self._elapsed_s = 0.0
        self._requests = 0.0
        self._cpus = section.cpus or range(min(section.jobs, len(world.user_s)))

    @property
    def seconds_left(self):
        """Until its warm-up or its time ends."""
        length_s = self.section.ramp_s if self._is_warming_up else self.section.runtime_s
        return length_s - self._elapsed_s

    @property
    def requests_left(self):
        return self.section.requests_per_job * self.section.jobs - self._requests

    def has_fault(self, fault):
        return any(fault in state.faults for state in self.states)

    def serve(self, pace, seconds, settings, dice):
        section = self.section
        before = self._requests
        self._requests += pace.iops * seconds
        # A job that thinks makes its request first, and then waits.
        whole = _begun if section.think_s else round
        for direction, latency_s in pace.latencies_s.items():
            share = section.flush_share if direction == "sync" else section.shares[direction]
            count = whole(self._requests * share) - whole(before * share)
            self._count_in_report(direction, count, latency_s, dice)
            for state in self.states:
                each = count / len(self.states)
                self._count_on_drive(state, settings[state.name], direction, each, latency_s)
        self._charge_cpus(pace.cost, pace.iops * seconds, seconds)

    def get_stuck(self, seconds):
        direction = "sync" if self.section.flush_share else next(iter(self.section.shares))
        if not self._is_warming_up:
            self.entry.counts[direction].latencies.add_alike(1, round(seconds * 1e9))

    def pass_time(self, seconds):
        self._elapsed_s += seconds
        self.entry.runtime_s = max(self.entry.runtime_s, self._elapsed_s)
        self.entry.jobs_runtime_s += seconds * self.section.jobs

    def end_stage(self):
        if self._is_warming_up:
            self._is_warming_up = False
            self._elapsed_s = self._requests = 0.0
            self.entry.reset()
        else:
            self.is_done = True

    def _count_in_report(self, direction, count, latency_s, dice):
        counts = self.entry.counts[direction]
        counts.requests += count
        if self.has_fault(Fault.SHORT_DATA):
            counts.short_requests += count
        else:
            counts.moved_bytes += count * self.section.block_bytes
        if not self._is_warming_up:
            tail = max((state.drive.tail for state in self.states), default=_NULL_ENGINE_TAIL)
            counts.latencies.add(count, latency_s, tail, dice)

    def _count_on_drive(self, state, settings, direction, count, latency_s):
        if Fault.PAGE_CACHE_ANSWERS in state.faults:
            return
        if direction == "sync" and not reaches_drive_as_flush(state, settings):
            return
        section = self.section
        block_bytes = section.block_bytes
        if section.is_buffered:
            block_bytes = math.ceil(block_bytes / PAGE_BYTES) * PAGE_BYTES
        if count:
            state.was_woken = False
        if direction == "write":
            state.absorb(count * block_bytes, section.is_random)
        if direction != "sync":
            state.moved_bytes[direction] += count * block_bytes
        if settings.keeps_counts:
            state.requests[direction] += count
            state.waited_s[direction] += count * latency_s
            if direction != "sync":
                state.counted_bytes[direction] += count * block_bytes
        is_polled = section.has("hipri") and settings.has_poll_queues
        if not is_polled or Fault.INTERRUPTS_DESPITE_POLLING in state.faults:
            for cpu in self._cpus:
                state.interrupts[cpu] = state.interrupts.get(cpu, 0) + count / len(self._cpus)

    def _charge_cpus(self, cost, requests, seconds):
        section = self.section
        available_s = seconds * min(section.jobs, len(self._cpus))
        user_s = min(requests * cost.user_s, available_s)
        system_s = min(requests * cost.kernel_s, available_s - user_s)
        if section.has("sqthread_poll"):  # The job spins on one core, and the kernel on another.
            user_s = available_s
            system_s = 0
            self._world.system_s[-1] += available_s
        elif section.has("hipri"):
            system_s = available_s - user_s
        elif self.states:
            self.entry.context_switches += round(requests / section.iodepth)
        self.entry.user_s += user_s
        self.entry.system_s += system_s
        for cpu in self._cpus:
            self._world.user_s[cpu] += user_s / len(self._cpus)
            self._world.system_s[cpu] += system_s / len(self._cpus)
