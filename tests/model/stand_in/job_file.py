"""Reads a job file as fio does. An option that is not modelled is an error, never ignored."""

import math
import re

from nvmetune_core.machine.cpus import parse_cpu_list
from tests.model.stand_in.costs import KERNEL_COSTS

_MODELLED = """bs clat_percentiles cpus_allowed direct end_fsync exit_what exitall fdatasync
    filename fixedbufs fsync group_reporting hipri io_size iodepth ioengine lat_percentiles
    new_group numjobs ramp_time rate rate_iops rate_process refill_buffers runtime rw rwmixread
    size sqthread_poll stats stonewall thinktime time_based"""
_WITHOUT_EFFECT = """allow_file_create cpus_allowed_policy disk_util invalidate iodepth_batch
    iodepth_batch_complete_max norandommap offset offset_increment overwrite random_generator
    randrepeat registerfiles sqthread_poll_cpu thread unlink"""
_KNOWN = {*_MODELLED.split(), *_WITHOUT_EFFECT.split()}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_READ_SHARES = {"read": 1.0, "write": 0.0}
_SYNCHRONOUS = ("sync", "psync", "pvsync2")


class NotModelled(Exception):
    pass


def parse_seconds(text, unit="s"):
    number, suffix = re.fullmatch(r"([0-9]+)([a-z]*)", text).groups()
    return int(number) * _SECONDS[suffix or unit]


def parse_bytes(text):
    number, suffix = re.fullmatch(r"([0-9]+)([kmgt]?)b?", text.lower()).groups()
    return int(number) * 1024 ** " kmgt".index(suffix or " ")


class Section:
    """One or more like jobs. `own` holds the options under its heading."""

    def __init__(self, name, own, common):
        self.name = name
        self.own = own
        self.common = common
        self._options = options = common | own
        self.engine = options.get("ioengine", "psync")
        self.rw = options.get("rw", "read")
        self.is_random = self.rw.startswith("rand")
        mixed_share = int(options.get("rwmixread", 50)) / 100
        self.read_share = _READ_SHARES.get(self.rw.removeprefix("rand"), mixed_share)
        self.block_bytes = parse_bytes(options.get("bs", "4k"))
        self.jobs = int(options.get("numjobs", 1))
        self.iodepth = 1 if self.engine in _SYNCHRONOUS else int(options.get("iodepth", 1))
        self.cpus = parse_cpu_list(options.get("cpus_allowed"))
        self.files = options["filename"].split(":") if "filename" in options else []
        self.ramp_s = parse_seconds(options.get("ramp_time", "0"))
        self.runtime_s = parse_seconds(options.get("runtime", "0")) or float("inf")
        self.think_s = parse_seconds(options.get("thinktime", "0"), unit="us")
        writes_per_flush = int(options.get("fdatasync") or options.get("fsync") or 0)
        self.flush_share = (1 - self.read_share) / writes_per_flush if writes_per_flush else 0
        if self.engine not in KERNEL_COSTS:
            raise NotModelled(f"the engine {self.engine}")
        self.arrives_at_random = options.get("rate_process") == "poisson"
        self.is_reported = options.get("stats") != "0"
        self.is_buffered = not self.has("direct") and self.engine != "null"
        #: The kernel writes its pages out behind it, with many in flight.
        self.is_copy = self.is_buffered and not self.flush_share
        if self.is_copy and (self.read_share or not self.has("end_fsync")):
            raise NotModelled("I/O that stays in the page cache")
        if self.has("exitall") and options.get("exit_what") != "all":
            raise NotModelled("exitall within a group")

    def has(self, switch):
        return self._options.get(switch, "0") != "0"

    @property
    def shares(self):
        """Of its requests, by direction."""
        both = {"read": self.read_share, "write": 1 - self.read_share}
        return {direction: share for direction, share in both.items() if share}

    @property
    def requests_per_job(self):
        """Where it ends, unless its time is up first."""
        if self.has("time_based"):
            return float("inf")
        return (
            parse_bytes(self._options.get("io_size") or self._options["size"]) // self.block_bytes
        )

    @property
    def offered_iops_per_job(self):
        """fio limits each direction by itself. The stricter limit holds for the mix."""
        if self.arrives_at_random:
            asked = dict(zip(("read", "write"), self._options["rate_iops"].split(","), strict=True))
            return sum(_offered_at_random(int(asked[direction])) for direction in self.shares)
        limits = [float("inf")]
        for option, per_request in (("rate", self.block_bytes), ("rate_iops", 1)):
            values = self._options.get(option, "").split(",")
            given = {"read": values[0], "write": values[min(1, len(values) - 1)]}
            for direction, share in self.shares.items():
                if given[direction] and parse_bytes(given[direction]):
                    limits.append(parse_bytes(given[direction]) / per_request / share)
        return min(limits)


def _offered_at_random(asked_iops):
    """fio cuts the mean gap to whole microseconds, and then each gap that it draws."""
    mean_us = 1_000_000 // asked_iops
    stays = math.exp(-1 / mean_us)
    return 1e6 * (1 - stays) / stays


def parse_job(text):
    common = {}
    named = []
    options = common
    for line in map(str.strip, text.split("\n")):
        if line == "[global]":
            options = common
        elif line.startswith("["):
            options = {}
            named.append((line[1:-1], options, dict(common)))
        elif line and line[0] not in ";#":
            name, _, value = line.partition("=")
            if name not in _KNOWN:
                raise NotModelled(f"the option {name}")
            options[name] = value or "1"
    return [Section(*each) for each in named]
