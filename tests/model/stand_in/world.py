"""All that lasts between runs: the clock, the drives' states, and what is to happen to them."""

import enum
import math
import os
import pickle
from typing import NamedTuple

from tests.model.stand_in.costs import NATIVE_KERNEL_SHARE

STATE_FILE = "model/state"
PAGE_BYTES = 4096
#: Random writes near their steady rate by a factor of e with each such share of the capacity.
_SETTLING_SHARE = 0.1
_COOLS_BY_CELSIUS = 5
_LARGEST_REQUEST_BYTES = 16 << 20


class Fault(enum.Enum):
    #: Memory answers, and the drive's counters stand still.
    PAGE_CACHE_ANSWERS = enum.auto()
    #: Memory beneath the device answers, as a host's does for a guest. The counters move.
    HOST_CACHE_ANSWERS = enum.auto()
    INTERRUPTS_DESPITE_POLLING = enum.auto()
    INTERRUPTS_NOT_LISTED = enum.auto()
    #: Requests succeed with no data, as on a drive that is gone.
    SHORT_DATA = enum.auto()
    IO_ERROR = enum.auto()
    #: A flush returns at once and never reaches the drive, as with barriers off.
    FLUSHES_DROPPED = enum.auto()


class Event(NamedTuple):
    """It happens once, in a run with this `rw=` that lasts long enough."""

    rw: str
    after_s: float
    drive: str
    #: So many such runs pass first.
    skipped_runs: int = 0
    #: New values, by path.
    files: dict | None = None
    fault: Fault | None = None
    stall_s: float = 0
    #: fio is stopped for this long, and so prints nothing meanwhile.
    pause_s: float = 0
    #: The sensor reads far too high for this long.
    glitch_s: float = 0
    #: One request of each job takes this long. fio prints nothing while it waits.
    stuck_s: float = 0
    #: Another program reads so much, or makes so many small writes, at once. That wakes the drive.
    foreign_bytes: int = 0
    foreign_requests: int = 0
    #: Another program asks the drive about itself, which wakes it too.
    admin_commands: int = 0


class DriveState:
    def __init__(self, drive, name, folder, is_blank):
        self.drive = drive
        self.name = name
        #: The real folder that counts as lying on it.
        self.folder = folder
        self.faults = set()
        self.stalled_until_s = 0.0
        self.glitch_until_s = 0.0
        #: What another program reads meanwhile. It slows nothing, and keeps the drive awake.
        self.foreign_mb_s = 0.0
        self.admin_commands = 0
        #: Whether another program has used it since the load's last request.
        self.was_woken = False
        self.celsius = drive.heat.idle_celsius
        self.is_throttled = False
        self.throttlings = 0
        self.moved_bytes = dict.fromkeys(("read", "write"), 0.0)
        #: As the kernel counts them, which it does only while `iostats` is on.
        self.requests = dict.fromkeys(("read", "write", "sync"), 0.0)
        self.waited_s = dict.fromkeys(("read", "write", "sync"), 0.0)
        self.counted_bytes = dict.fromkeys(("read", "write"), 0.0)
        self.busy_s = 0.0
        self.interrupts = {}
        self.purge()
        if not is_blank:
            self.blank_bytes = 0

    def purge(self):
        garbage = self.drive.garbage
        self.cached_bytes = 0.0
        self.blank_bytes = self.drive.capacity_bytes
        self.spare_bytes = self.drive.capacity_bytes * garbage.spare_share if garbage else 0
        #: What was written at random after the last clean block had gone.
        self.scattered_bytes = 0.0

    @property
    def cache_room_bytes(self):
        cache = self.drive.cache
        return cache.size_bytes - self.cached_bytes if cache else math.inf

    @property
    def is_cache_full(self):
        return self.cache_room_bytes < _LARGEST_REQUEST_BYTES

    @property
    def write_mb_s(self):
        return self.drive.cache.sustained_mb_s if self.is_cache_full else self.drive.write_mb_s

    @property
    def random_write_iops(self):
        drive = self.drive
        if not drive.garbage:
            return drive.write_iops
        steady = drive.garbage.steady_write_iops
        left = math.exp(-self.scattered_bytes / drive.capacity_bytes / _SETTLING_SHARE)
        return steady + (drive.write_iops - steady) * left

    def absorb(self, written_bytes, is_random):
        if self.drive.cache:
            self.cached_bytes += min(written_bytes, self.cache_room_bytes)
        onto_blank = min(written_bytes, self.blank_bytes)
        self.blank_bytes -= onto_blank
        if not self.drive.garbage:
            return
        rest = written_bytes - onto_blank
        if is_random:
            onto_spare = min(rest, self.spare_bytes)
            self.spare_bytes -= onto_spare
            self.scattered_bytes = min(
                self.scattered_bytes + rest - onto_spare, self.drive.capacity_bytes
            )
        else:  # Whole blocks come free again.
            share = self.drive.garbage.spare_share
            self.scattered_bytes = max(0, self.scattered_bytes - rest)
            self.spare_bytes = min(
                self.spare_bytes + rest * share, self.drive.capacity_bytes * share
            )

    def count_foreign(self, direction, moved_bytes):
        self.counted_bytes[direction] += moved_bytes
        self.requests[direction] += moved_bytes / PAGE_BYTES
        self.interrupts[0] = self.interrupts.get(0, 0) + moved_bytes / PAGE_BYTES

    def pass_time(self, seconds, busy_share, is_written):
        self.busy_s += seconds * busy_share
        self.count_foreign("read", self.foreign_mb_s * 1e6 * seconds)
        if self.drive.cache and not is_written:
            emptied_bytes = self.drive.cache.sustained_mb_s * 1e6 * seconds
            self.cached_bytes = max(0, self.cached_bytes - emptied_bytes)
        heat = self.drive.heat
        settled = heat.idle_celsius + (heat.loaded_celsius - heat.idle_celsius) * busy_share
        self.celsius = settled + (self.celsius - settled) * math.exp(
            -seconds / heat.time_constant_s
        )
        if self.celsius >= heat.limit_celsius:
            self.celsius = heat.limit_celsius
            if not self.is_throttled:
                self.throttlings += 1
            self.is_throttled = True
        elif self.celsius < heat.limit_celsius - _COOLS_BY_CELSIUS:
            self.is_throttled = False


class World:
    def __init__(self, cpus, seed, fio_release):
        self.version = f"fio-{fio_release}-made-up-stand-in"
        self.seed = seed
        self.runs = 0
        self.clock_s = 0.0
        #: By controller.
        self.drives = {}
        self.events = []
        self.other_load_cores = 0.0
        self.other_load_cpu = -1
        #: Of each CPU's time, what interrupts take and no process is charged for.
        self.interrupt_share = 0.0
        #: Of the kernel's costs as they were measured.
        self.kernel_cost_share = NATIVE_KERNEL_SHARE
        self.user_s = [0.0] * cpus
        self.system_s = [0.0] * cpus
        #: A run that would print more reports than this prints them further apart.
        self.most_reports = 6

    @staticmethod
    def load(root):
        with open(f"{root}/{STATE_FILE}", "rb") as file:
            return pickle.load(file)

    def save(self, root):
        overwrite(f"{root}/{STATE_FILE}", pickle.dumps(self))

    def pass_time(self, seconds, busy_shares=None, written=()):
        """A drive that has no busy share is idle."""
        self.clock_s += seconds
        self.system_s = [each + self.interrupt_share * seconds for each in self.system_s]
        self.user_s[self.other_load_cpu] += self.other_load_cores * seconds
        for name, state in self.drives.items():
            state.pass_time(seconds, (busy_shares or {}).get(name, 0), name in written)


def overwrite(path, data):
    """In one call, so that neither a reader nor a kill finds the file empty."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    os.write(descriptor, data.ljust(os.fstat(descriptor).st_size))
    os.close(descriptor)
