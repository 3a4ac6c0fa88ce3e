"""What `nvmetune watch` takes, without a window."""

import contextlib
import os
import pty
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import NVMETUNE, Row, cpu_seconds, environment
from nvmetune.host import Host
from nvmetune.measure.watching.watch import Watch
from nvmetune.present.watching import Glimpse

_SETTLING_S = 8
_TIMED_S = 60
_HOUR_S = 3600
_MOST_GROWTH_MB = 2


def watch_cpu(folder: Path) -> Iterator[Row]:
    """In a terminal, which it draws on each second, beside a light load."""
    screen, terminal = pty.openpty()
    threading.Thread(target=_drain, args=[screen], daemon=True).start()
    job = f"--filename={folder}/load --size=16M --direct=1 --rw=randread --rate_iops=500"
    load = ["fio", "--name=load", "--thread", *job.split(), "--time_based", "--runtime=300"]
    command = [*NVMETUNE, "watch", "--target", str(folder), "--no-helper"]
    with (
        subprocess.Popen(load, stdout=subprocess.DEVNULL) as fio,
        subprocess.Popen(
            command, env=environment(folder) | {"TERM": "xterm"}, stdout=terminal, stderr=terminal
        ) as watch,
    ):
        try:
            time.sleep(_SETTLING_S)
            before_s = cpu_seconds(watch.pid)
            time.sleep(_TIMED_S)
            percent = 100 * (cpu_seconds(watch.pid) - before_s) / _TIMED_S
        finally:
            watch.terminate()
            fio.terminate()
    os.close(terminal)
    if watch.returncode:
        sys.exit(f"{command} ended with status {watch.returncode}.")
    yield Row("`nvmetune watch` in a terminal", "1% of a core", f"{percent:.2f}%", percent <= 1)


def watch_memory(folder: Path) -> Iterator[Row]:
    command = [sys.executable, "-m", "bench.watching", str(folder)]
    printed = subprocess.run(command, env=environment(folder), capture_output=True, check=True)
    early_mb, late_mb = map(float, printed.stdout.split())
    yield Row(
        "A watch's memory after 24 hours, against 2 (on a clock that does not wait)",
        f"{_MOST_GROWTH_MB} MB more",
        f"{late_mb:.1f} MB against {early_mb:.1f}",
        late_mb - early_mb <= _MOST_GROWTH_MB,
    )


def _drain(screen: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(screen, 1 << 16):
            pass


class _HurriedClock:
    def __init__(self) -> None:
        self._skipped_s = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self._skipped_s

    def sleep(self, seconds: float, /) -> None:
        self._skipped_s += seconds


def _watch_for_a_day(folder: str) -> None:
    """Every reading of a day is taken from this machine's own counters, and laid out as text."""
    hours = [2, 24]

    def show(glimpse: Glimpse) -> None:
        glimpse.activity_table().as_text()
        if hours and glimpse.now.at_s >= hours[0] * _HOUR_S:
            hours.pop(0)
            resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(resident_pages * resource.getpagesize() / 1e6)

    watch = Watch(Host(), [folder], 24 * _HOUR_S + 5, clock=_HurriedClock())
    watch.open(with_helper=False)
    watch.run(show)


if __name__ == "__main__":
    _watch_for_a_day(sys.argv[1])
