"""One run of a job file, step by step in made-up time."""

import copy
import errno
import math
import os
import random

from tests.model.stand_in.job_file import NotModelled
from tests.model.stand_in.kernel import Settings
from tests.model.stand_in.queueing import Demand, paces_of
from tests.model.stand_in.reports import Entry
from tests.model.stand_in.worker import Worker
from tests.model.stand_in.world import PAGE_BYTES, Fault

#: What starting fio takes. The drives are idle meanwhile.
_START_S = 0.15
#: Standard deviations, as shares of the rate.
_RUN_NOISE, _STEP_NOISE = 0.003, 0.004
#: Short enough for heat and garbage to change little within it.
_LONGEST_STEP_S = 5.0
_INSTANT_S = 1e-9
_NO_REQUEST = 1e-3


class Run:
    def __init__(self, root, world, sections):
        self._root = root
        self._world = world
        world.runs += 1
        self._dice = random.Random(world.seed * 1_000_003 + world.runs)
        self._luck = self._dice.gauss(1, _RUN_NOISE)
        self._events = list(world.events)
        self.entries = []
        self._workers = []
        self._add_workers(sections)
        self.drive_names = {state.name for worker in self._workers for state in worker.states}
        self._settings = self._read_settings()
        world.pass_time(_START_S)
        self._began_s = world.clock_s

    @property
    def is_over(self):
        return all(worker.is_done for worker in self._workers)

    @property
    def stall_left_s(self):
        stalls = (self._world.drives[name].stalled_until_s for name in self.drive_names)
        return max(stalls, default=0) - self._world.clock_s

    @property
    def expected_s(self):
        """Of its first phase, if nothing slows down."""
        first_or_last = min if self._workers[0].section.has("exitall") else max
        return first_or_last(
            worker.section.ramp_s + min(worker.section.runtime_s, worker.requests_left / pace.iops)
            for worker, pace in self._paces().items()
        )

    @property
    def think_s(self):
        return max(worker.section.think_s for worker in self._workers)

    def advance(self, seconds):
        until_s = self._world.clock_s + seconds
        while not self.is_over and until_s - self._world.clock_s > _INSTANT_S:
            next_event_s = self._let_events_happen()
            self._step(min(max(0, until_s - self._world.clock_s), _LONGEST_STEP_S, next_event_s))

    def _add_workers(self, sections):
        group = phase = 0
        for place, section in enumerate(sections):
            if place and section.has("stonewall"):
                phase += 1
            if place and (section.has("stonewall") or section.has("new_group")):
                group += 1
            files = [] if section.engine == "null" else section.files
            states = tuple(self._drive_under(file) for file in files)
            is_grouped = section.has("group_reporting")
            for part in [section] if is_grouped else _single_jobs(section):
                if not (is_grouped and self.entries and self.entries[-1].group == group):
                    self.entries.append(Entry(part, group))
                self._workers.append(Worker(self._world, part, states, self.entries[-1], phase))

    def _drive_under(self, file):
        path = os.path.realpath(file)
        for name, state in self._world.drives.items():
            is_in_folder = state.folder and path.startswith(f"{state.folder}/")
            if is_in_folder or path == f"{self._root}/dev/{name}n1":
                return state
        raise NotModelled(f"{path}, which is on no made-up drive")

    def _read_settings(self):
        return {name: Settings(self._root, name) for name in self.drive_names}

    def _active(self):
        phase = min(worker.phase for worker in self._workers if not worker.is_done)
        return [each for each in self._workers if each.phase == phase and not each.is_done]

    def _let_events_happen(self):
        """Returns the time until the next."""
        world = self._world
        next_s = math.inf
        workloads = {worker.section.rw for worker in self._active()}
        for event in [each for each in self._events if each.rw in workloads]:
            ahead_s = self._began_s + event.after_s - world.clock_s
            if ahead_s > _INSTANT_S:
                next_s = min(next_s, ahead_s)
                continue
            self._events.remove(event)
            world.events.remove(event)
            if event.skipped_runs:
                world.events.append(event._replace(skipped_runs=event.skipped_runs - 1))
            else:
                self._bring_about(event)
        return next_s

    def _bring_about(self, event):
        for path, value in (event.files or {}).items():
            with open(f"{self._root}/{path}", "w") as file:
                file.write(f"{value}\n")
        self._settings = self._read_settings()
        state = self._world.drives[event.drive]
        if event.stall_s:
            state.stalled_until_s = self._world.clock_s + event.stall_s
        if event.pause_s:
            self._pass_time(event.pause_s, self._active(), {}, ())
        if event.stuck_s:
            self._pass_time(event.stuck_s, self._active(), {}, ())
            for worker in self._active():
                worker.get_stuck(event.stuck_s)
        if event.foreign_bytes or event.foreign_requests or event.admin_commands:
            state.count_foreign("read", event.foreign_bytes)
            state.count_foreign("write", event.foreign_requests * PAGE_BYTES)
            state.admin_commands += event.admin_commands
            state.was_woken = True
        if event.glitch_s:
            state.glitch_until_s = self._world.clock_s + event.glitch_s
        if event.fault:
            state.faults.add(event.fault)

    def _paces(self):
        sharing = {}
        for worker in self._active():
            sharing.setdefault(worker.states, []).append(worker)
        paces = {}
        kernel_share = self._world.kernel_cost_share
        for states, workers in sharing.items():
            drives = [(state, self._settings[state.name]) for state in states]
            is_alone = len(workers) == 1
            demands = [Demand(each.section, drives, kernel_share, is_alone) for each in workers]
            paces.update(zip(workers, paces_of(demands), strict=True))
        return paces

    def _step(self, most_s):
        active = self._active()
        if any(worker.has_fault(Fault.IO_ERROR) for worker in active):
            for worker in self._workers:
                worker.entry.error = errno.EIO
                worker.is_done = True
            return
        if self.stall_left_s > _INSTANT_S:  # No job can end while its requests are in flight.
            self._pass_time(min(most_s, self.stall_left_s), active, {}, ())
            return
        paces = {
            worker: pace.scaled(
                self._luck * self._dice.gauss(1, _STEP_NOISE), bool(worker.section.think_s)
            )
            for worker, pace in self._paces().items()
        }
        seconds = max(0, min(most_s, _until_something_changes(paces)))
        busy_shares = {}
        written = set()
        for worker, pace in paces.items():
            worker.serve(pace, seconds, self._settings, self._dice)
            for state in worker.states:
                busy_shares[state.name] = busy_shares.get(state.name, 0) + pace.busy_share
                if "write" in worker.section.shares:
                    written.add(state.name)
        self._pass_time(seconds, active, busy_shares, written)
        for worker in active:
            if worker.seconds_left <= _INSTANT_S or worker.requests_left <= _NO_REQUEST:
                worker.end_stage()
        if any(worker.is_done and worker.section.has("exitall") for worker in active):
            for worker in self._workers:
                worker.is_done = True

    def _pass_time(self, seconds, active, busy_shares, written):
        self._world.pass_time(seconds, busy_shares, written)
        for worker in active:
            worker.pass_time(seconds)


def _single_jobs(section):
    for job in range(section.jobs):
        single = copy.copy(section)
        single.jobs = 1
        single.cpus = section.cpus[job : job + 1]
        yield single


def _until_something_changes(paces):
    """A job's stage ends, or a cache is full."""
    limits_s = []
    filling = {}
    for worker, pace in paces.items():
        section = worker.section
        limits_s += [worker.seconds_left, worker.requests_left / pace.iops]
        bytes_s = pace.iops * section.block_bytes * section.shares.get("write", 0)
        for state in worker.states:
            filling[state] = filling.get(state, 0) + bytes_s / len(worker.states)
    for state, bytes_s in filling.items():
        if bytes_s and not state.is_cache_full and Fault.PAGE_CACHE_ANSWERS not in state.faults:
            limits_s.append(state.cache_room_bytes / bytes_s)
    return min(limits_s)
