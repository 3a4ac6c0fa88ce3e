"""Runs a command, and tells what it cost."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

NVMETUNE = (sys.executable, "-m", "nvmetune")


class Row(NamedTuple):
    what: str
    target: str
    measured: str
    met: bool


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def cost_of(command: Sequence[str | Path], folder: Path) -> Cost:
    """Whatever it stores goes into the folder, not into the user's history."""
    environment = os.environ | {f"XDG_{kind}_HOME": str(folder) for kind in ("DATA", "STATE")}
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}.")
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)
