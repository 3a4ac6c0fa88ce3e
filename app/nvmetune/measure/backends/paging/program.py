"""The paging load, a program of its own: workers touch random pages, and time every access.

Its order comes on standard input, and it prints cumulative reports as fio does. It imports nothing
of ours, since its own pages count against the memory limit.
"""

import ctypes
import json
import marshal
import math
import mmap
import os
import random
import resource
import select
import signal
import sys
import time
from collections import Counter
from typing import Any, BinaryIO

_FILLING, _WARMING, _MEASURING, _DONE = range(4)
#: The places in the memory that the workers share with their parent.
_PHASE, _IS_RESTING = range(2)
#: Of the time for which systemd-oomd bears a pressure, counting the time that it takes to fall.
_SHARE_OF_PATIENCE = 0.5
_SHARE_OF_LIMIT = 0.9
_AVERAGED_S = 10
#: An average only nears zero.
_LEAST_PERCENT = 0.01
_NAP_S = 0.01
_BATCH = 256
_FILL_BYTES = 1 << 20
_REPORT_S = 0.2
_SHIFT = mmap.PAGESIZE.bit_length() - 1
_KEPT_BITS = 7  # Buckets as fine as fio's.
_SET_MEMORY_POLICY = {"x86_64": 238, "aarch64": 237}
_BIND = 2
_DEATH_SIGNAL = 1
_LIBC = ctypes.CDLL(None)


def touch(
    memory: mmap.mmap, write_share: float, latencies: Counter[int], signals: mmap.mmap
) -> None:
    pages = len(memory) >> _SHIFT
    shift = _SHIFT
    write_below = int(write_share * 2**64)
    times: list[int] = []
    now = time.perf_counter_ns
    took = times.append
    for draw in memoryview(random.randbytes(8 * _BATCH)).cast("Q"):
        at = draw % pages << shift
        if draw < write_below:
            began = now()
            memory[at] = 1
            took(now() - began)
        else:
            began = now()
            memory[at]
            took(now() - began)
        if signals[_IS_RESTING]:  # On slow swap, the rest of a batch would take seconds.
            break
    latencies.update(times)


def own_cost_ns() -> float:
    """All that an access takes on one resident page: drawing it, timing it and counting it."""
    memory = mmap.mmap(-1, mmap.PAGESIZE)
    signals = mmap.mmap(-1, 2)
    costs = []
    for _ in range(41):
        began = time.perf_counter_ns()
        touch(memory, 0.5, Counter(), signals)
        costs.append((time.perf_counter_ns() - began) / _BATCH)
    return sorted(costs)[len(costs) // 2]


def _bind(cpu: int, node: int | None) -> None:
    os.sched_setaffinity(0, [cpu])
    if node is not None and (call := _SET_MEMORY_POLICY.get(os.uname().machine)):
        nodes = (1 << node).to_bytes(node // 64 * 8 + 16, "little")
        if _LIBC.syscall(call, _BIND, nodes, ctypes.c_ulong(8 * len(nodes))):
            raise OSError(f"it could not be bound to the memory of node {node}")


def _rest(signals: mmap.mmap) -> float:
    """Returns the seconds that it took."""
    if not signals[_IS_RESTING]:
        return 0
    began = time.monotonic()
    while signals[_IS_RESTING]:
        time.sleep(_NAP_S)
    return time.monotonic() - began


class Pressure:
    """Has the workers rest before systemd-oomd would kill for the pressure that they make."""

    def __init__(self, watched: list[tuple[str, float, float]]) -> None:
        self._watched = [(_Average(path), limit, patience_s) for path, limit, patience_s in watched]
        self._high_since: dict[_Average, float] = {}
        self._is_too_long = False

    def needs_rest(self, now: float) -> bool:
        high_since = {}
        for average, limit_percent, patience_s in self._watched:
            percent = average.percent(now)
            low_percent = max(_SHARE_OF_LIMIT * limit_percent, _LEAST_PERCENT)
            if percent > low_percent:
                high_since[average] = self._high_since.get(average, now)
                to_fall_s = _AVERAGED_S * math.log(percent / low_percent)
                high_s = now - high_since[average] + to_fall_s
                self._is_too_long |= high_s > _SHARE_OF_PATIENCE * patience_s
        self._high_since = high_since
        self._is_too_long &= bool(high_since)
        return self._is_too_long


class _Average:
    """A group's pressure. The kernel's own average is up to two seconds behind its stalls."""

    def __init__(self, group: str) -> None:
        self._group = group
        self._percent = 0.0
        self._last: tuple[float, float] | None = None

    def percent(self, now: float) -> float:
        kernels_percent, stalled_s = _read_pressure(self._group)
        if self._last is None:
            self._percent = kernels_percent
        else:
            then, earlier_s = self._last
            self._percent *= math.exp((then - now) / _AVERAGED_S)
            self._percent += 100 * max(0, stalled_s - earlier_s) / _AVERAGED_S
        self._last = now, stalled_s
        return max(self._percent, kernels_percent)


def _read_pressure(group: str) -> tuple[float, float]:
    """The kernel's average, and all the seconds for which the whole group has stalled."""
    try:
        with open(f"/sys/fs/cgroup{group}/memory.pressure") as file:
            full = dict(field.split("=") for field in file.read().partition("full")[2].split())
        return float(full["avg10"]), int(full["total"]) / 1e6
    except (OSError, KeyError):  # The group has gone.
        return 0, 0


def _work(order: dict[str, Any], signals: mmap.mmap, pipe: BinaryIO) -> None:
    def send(**news: Any) -> None:
        data = marshal.dumps(news)
        pipe.write(len(data).to_bytes(4, "little") + data)

    size = order["mapping_bytes"] // len(order["places"]) // _FILL_BYTES * _FILL_BYTES
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    for start in range(0, size, _FILL_BYTES):  # Random bytes can be neither compressed nor shared.
        _rest(signals)
        memory[start : start + _FILL_BYTES] = os.urandom(_FILL_BYTES)
        send(filled=(start + _FILL_BYTES) / size)
    while signals[_PHASE] == _FILLING:
        time.sleep(_NAP_S)
    while signals[_PHASE] == _WARMING:
        _rest(signals)
        touch(memory, order["write_share"], Counter(), signals)
    began = time.monotonic()
    first = resource.getrusage(resource.RUSAGE_SELF)
    faults = 0
    ended = False
    while not ended:
        latencies: Counter[int] = Counter()
        # Reporting faults on this program's own pages, and those faults are no accesses.
        faults -= resource.getrusage(resource.RUSAGE_SELF).ru_majflt
        until = time.monotonic() + _REPORT_S
        while not ended and time.monotonic() < until:
            began += _rest(signals)
            touch(memory, order["write_share"], latencies, signals)
            ended = signals[_PHASE] == _DONE
        seconds = time.monotonic() - began
        used = resource.getrusage(resource.RUSAGE_SELF)
        buckets: Counter[int] = Counter()
        for latency, hits in latencies.items():
            dropped = max(0, latency.bit_length() - _KEPT_BITS)
            buckets[(latency >> dropped << dropped) + (1 << dropped >> 1)] += hits
        cpu_s = used.ru_utime + used.ru_stime - first.ru_utime - first.ru_stime
        faults += used.ru_majflt
        send(buckets=dict(buckets), seconds=seconds, cpu_s=cpu_s, faults=faults, ended=ended)


def _start_worker(order: dict[str, Any], place: list[Any], signals: mmap.mmap) -> BinaryIO:
    (ours, its) = os.pipe()
    parent = os.getpid()
    if os.fork():
        os.close(its)
        return open(ours, "rb", 0)
    try:
        _LIBC.prctl(_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        if os.getppid() == parent:
            _bind(*place)
            _work(order, signals, open(its, "wb", 0))  # noqa: SIM115
    except (OSError, MemoryError) as error:
        print(f"a worker failed: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _read(pipe: BinaryIO, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := pipe.read(size - len(data))):
            sys.exit("a worker was killed, or failed. It may have run out of memory and swap")
        data += more
    return data


def _swapped() -> dict[str, int]:
    with open("/proc/vmstat") as file:
        return {name: int(pages) for name, pages in map(str.split, file) if name.startswith("pswp")}


def _check_limit(limit_bytes: int) -> None:
    """systemd accepts a limit that it has no controller for."""
    try:
        with open("/proc/self/cgroup") as file:
            group = file.read().partition("0::")[2].strip()
        with open(f"/sys/fs/cgroup{group}/memory.max") as file:
            if int(file.read()) <= limit_bytes:
                return
    except (OSError, ValueError):
        pass
    sys.exit("setting a memory limit failed: it takes cgroup v2, with the memory controller")


def main() -> None:
    order = json.load(sys.stdin)
    if order["limit_bytes"]:
        _check_limit(order["limit_bytes"])
    with open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # If anything must die for memory, it is this.
    cost_ns = own_cost_ns()
    signals = mmap.mmap(-1, 2)
    pipes = [_start_worker(order, place, signals) for place in order["places"]]
    states: dict[BinaryIO, dict[str, Any]] = {pipe: {"filled": 0} for pipe in pipes}
    buckets: Counter[int] = Counter()
    before = _swapped()
    next_phase_at = 0.0
    reported = 0.0
    pressure = Pressure(order["watched"])
    rested_s = 0.0
    looked = time.monotonic()
    while pipes:
        for pipe in select.select(pipes, [], [], 0.01)[0]:
            states[pipe] |= marshal.loads(_read(pipe, int.from_bytes(_read(pipe, 4), "little")))
            buckets.update(states[pipe].pop("buckets", {}))
            if states[pipe].get("ended"):
                pipes.remove(pipe)
        if signals[_IS_RESTING]:
            rested_s += time.monotonic() - looked
        looked = time.monotonic()
        now = looked - rested_s  # The run's own clock stands still while the workers rest.
        filled = sum(s["filled"] for s in states.values()) / len(states)
        if filled == 1 and signals[_PHASE] < _DONE and now >= next_phase_at:
            signals[_PHASE] += 1
            next_phase_at = now + order["ramp_s" if signals[_PHASE] == _WARMING else "runtime_s"]
            before = _swapped() if signals[_PHASE] == _MEASURING else before
        if looked - reported >= _REPORT_S or not pipes:
            signals[_IS_RESTING] = pressure.needs_rest(looked)
            report = {"clock_s": now, "filled": filled, "cost_ns": cost_ns, "buckets": buckets}
            report["rested_s"] = rested_s
            report |= {name: pages - before[name] for name, pages in _swapped().items()}
            print(json.dumps(report | {"workers": list(states.values())}, indent=1), flush=True)
            reported = looked


if __name__ == "__main__":
    main()
