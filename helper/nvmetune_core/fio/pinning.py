"""Puts fio's workers on their CPUs from outside, where fio itself may refuse to.

Before 3.33, fio refuses a CPU whose number is not below the count of online CPUs. Such numbers
are usual once SMT is off.
"""

import contextlib
import os
import time
from collections.abc import Callable, Sequence

from nvmetune_core.fio.stream import Stream

#: The CPU of each of fio's workers in turn, or None for one that may run anywhere.
Pinning = tuple[int | None, ...]
#: fio's main thread, and the one that prints its reports.
_FEWEST_OTHER_THREADS = 2
_BETWEEN_LOOKS_S = 0.005
_SETTLED_S = 1.0


def pinning_left_to_us(streams: Sequence[Stream]) -> Pinning:
    """Empty where fio can do it."""
    workers: list[int | None] = []
    for stream in streams:
        for group in range(stream.drive_groups or 1):
            cpus = stream.cpus_of_group(group)
            jobs = range(stream.jobs_of_a_group)
            workers += [cpus[number % len(cpus)] if cpus else None for number in jobs]
    online = os.sysconf("SC_NPROCESSORS_ONLN")
    return tuple(workers) if any(cpu is not None and cpu >= online for cpu in workers) else ()


def cpus_of(pinning: Pinning) -> list[int]:
    return sorted({cpu for cpu in pinning if cpu is not None})


def pin_workers(pid: int, pinning: Pinning, is_running: Callable[[], bool]) -> None:
    """Follows a fio that is starting, until its threads have settled.

    fio makes its workers last. Its other threads go back to where they were, off the load's CPUs.
    """
    with contextlib.suppress(ProcessLookupError):
        elsewhere = os.sched_getaffinity(pid)
        os.sched_setaffinity(pid, cpus_of(pinning))
        placed: list[int] = []
        placed_at = time.monotonic()
        while is_running() and not (placed and time.monotonic() - placed_at > _SETTLED_S):
            threads = _threads_of(pid)
            if threads != placed and len(threads) >= len(pinning) + _FEWEST_OTHER_THREADS:
                _place(threads, pinning, elsewhere)
                placed = threads
                placed_at = time.monotonic()
            time.sleep(_BETWEEN_LOOKS_S)


def _place(threads: list[int], pinning: Pinning, elsewhere: set[int]) -> None:
    places = [elsewhere] * (len(threads) - len(pinning))
    places += [elsewhere if cpu is None else {cpu} for cpu in pinning]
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
