"""Runs a command, and tells what it cost."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nvmetune.results.intervals import paired_interval

NVMETUNE = (str(Path(sys.executable).with_name("nvmetune")),)
T = TypeVar("T")


class Row(NamedTuple):
    what: str
    #: Empty for a cost that is only stated.
    target: str
    measured: str
    #: None where the interval straddles the target.
    met: bool | None


class Ratio(NamedTuple):
    centre: float
    low: float
    high: float

    @property
    def text(self) -> str:
        return f"{self.centre:.2f}× ({self.low:.2f} to {self.high:.2f})"

    def row(self, what: str, most: float) -> Row:
        met = True if self.high <= most else False if self.low > most else None
        return Row(what, f"{most:g}×", self.text, met)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def interleaved(first: Callable[[], T], second: Callable[[], T], pairs: int) -> list[tuple[T, T]]:
    """AB, BA, AB and so on, which cancels a steady drift."""
    return [(first(), second()) if n % 2 else (second(), first())[::-1] for n in range(pairs)]


def ratio_of(pairs: Sequence[tuple[float, float]]) -> Ratio:
    """The second against the first, with a 95% interval."""
    interval = paired_interval([math.log(second / first) for first, second in pairs], 0.05)
    assert interval
    return Ratio(math.exp(interval.centre), *(1 + percent / 100 for percent in interval.percent))


def environment(folder: Path) -> dict[str, str]:
    """Whatever nvmetune stores goes into the folder, not among the user's own files."""
    homes = {f"XDG_{kind}_HOME": str(folder) for kind in ("DATA", "STATE", "CONFIG")}
    return {"QT_QPA_PLATFORM": "offscreen", **os.environ, **homes}


def cost_of(command: Sequence[str | Path], folder: Path, statuses: Sequence[int] = (0,)) -> Cost:
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=environment(folder), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{command} ended with status {process.returncode}.")
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)


def bare_fio(folder: Path, job: str) -> Any:
    """The first entry of its report."""
    command = ["fio", "--output-format=json", "-"]
    done = subprocess.run(command, input=job.encode(), cwd=folder, capture_output=True, check=True)
    return json.loads(done.stdout[done.stdout.index(b"{") :])["jobs"][0]


def cpu_seconds(process: int) -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
