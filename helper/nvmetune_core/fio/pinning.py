"""Puts fio's workers on their CPUs from outside, where fio itself may refuse to.

Before 3.33, fio refuses a CPU whose number is not below the count of online CPUs. Such numbers
are usual once SMT is off.
"""

import contextlib
import os
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from nvmetune_core.machine.cpus import parse_cpu_list

_OWN_PINNING = re.compile(r"^cpus_allowed=(.+)\ncpus_allowed_policy=split\n", re.MULTILINE)
_JOBS = re.compile(r"^numjobs=([0-9]+)$", re.MULTILINE)
#: fio's main thread, and the one that prints its reports.
_FEWEST_OTHER_THREADS = 2
_BETWEEN_LOOKS_S = 0.005
_SETTLED_S = 1.0


class Pinning(NamedTuple):
    cpus: tuple[int, ...]
    workers: int


def take_over_pinning(job: str) -> tuple[str, Pinning | None]:
    """The job as fio is to get it, and the pinning that is then left to us."""
    own, jobs = _OWN_PINNING.search(job), _JOBS.search(job)
    if not own or not jobs:
        return job, None
    cpus = parse_cpu_list(own[1])
    if max(cpus) < os.sysconf("SC_NPROCESSORS_ONLN"):
        return job, None
    return job.replace(own[0], ""), Pinning(cpus, int(jobs[1]))


def pin_workers(pid: int, pinning: Pinning, is_running: Callable[[], bool]) -> None:
    """Follows a fio that is starting, until its threads have settled.

    fio makes its workers last. Its other threads go back to where they were, off the load's CPUs.
    """
    with contextlib.suppress(ProcessLookupError):
        elsewhere = os.sched_getaffinity(pid)
        os.sched_setaffinity(pid, pinning.cpus)
        placed: list[int] = []
        placed_at = time.monotonic()
        while is_running() and not (placed and time.monotonic() - placed_at > _SETTLED_S):
            threads = _threads_of(pid)
            if threads != placed and len(threads) >= pinning.workers + _FEWEST_OTHER_THREADS:
                _place(threads, pinning, elsewhere)
                placed = threads
                placed_at = time.monotonic()
            time.sleep(_BETWEEN_LOOKS_S)


def _place(threads: list[int], pinning: Pinning, elsewhere: set[int]) -> None:
    places = [elsewhere] * (len(threads) - pinning.workers)
    places += [{pinning.cpus[number % len(pinning.cpus)]} for number in range(pinning.workers)]
    for thread, cpus in zip(threads, places, strict=True):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, cpus)


def _threads_of(pid: int) -> list[int]:
    """The oldest first, and without those that the kernel adds for io_uring."""
    threads = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/comm", "rb") as name:
                if not name.read().startswith(b"iou-"):
                    threads.append(int(thread))
    except (FileNotFoundError, ProcessLookupError):  # One has just ended. The next look will do.
        return []
    return threads
