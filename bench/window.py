"""What the live window costs, and whether it disturbs what it shows."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.measuring import Row, cost_of, environment, interleaved, ratio_of

_IN_WINDOW = (sys.executable, "-m", "bench.in_window")
_BARE_WINDOW = """import os
from PySide6.QtWidgets import QApplication, QWidget
application = QApplication([]); window = QWidget(); window.show(); application.processEvents()
os._exit(0)"""
_OUR_WINDOW = """import os, sys
from nvmetune.__main__ import start
import gc; gc.disable()
from nvmetune.gui.state import WindowState
from PySide6.QtCore import QTimer
announce = WindowState.announce
def then_leave(state):
    announce(state)
    if state.overview: QTimer.singleShot(0, lambda: os._exit(0))
WindowState.announce = then_leave
start()"""
_PAIRS = 6
_SECONDS = 3
_DAY_S = 86_400


def _ask(folder: Path, *words: object) -> Any:
    command = [*_IN_WINDOW, *map(str, words)]
    done = subprocess.run(command, env=environment(folder), capture_output=True, check=True)
    return json.loads(done.stdout)


def _bare_fio(folder: Path, job: str) -> Any:
    command = ["fio", "--output-format=json", "-"]
    done = subprocess.run(command, input=job.encode(), cwd=folder, capture_output=True, check=True)
    return json.loads(done.stdout[done.stdout.index(b"{") :])["jobs"][0]


def start(folder: Path) -> Iterator[Row]:
    (folder / "nvmetune").mkdir()
    for step in ("machine", "measure"):
        (folder / "nvmetune/settings.json").write_text(json.dumps({"step": step}))
        pairs = interleaved(
            lambda: cost_of([sys.executable, "-c", _BARE_WINDOW], folder).seconds,
            lambda: cost_of([sys.executable, "-c", _OUR_WINDOW], folder).seconds,
            12,
        )
        what = f"First window, usable, at the {step.title()} step, against a bare PySide6 window"
        yield ratio_of(pairs).row(what, 2)


def load(folder: Path) -> Iterator[Row]:
    seen: list[Any] = []
    for name, engine in (("null engine", "null"), ("a file", "io_uring")):
        job = _ask(folder, "run", folder, engine, _SECONDS)["job"]

        def through_window(engine: str = engine) -> Any:
            seen.append(_ask(folder, "run", folder, engine, _SECONDS))
            return seen[-1]["report"]["jobs"][0]

        pairs = interleaved(partial(_bare_fio, folder, job), through_window, _PAIRS)
        for figure, read in (("IOPS", _iops), ("p99", _p99)):
            ratio = ratio_of([(read(bare), read(ours)) for bare, ours in pairs])
            what = f"{figure} through the window, against bare fio: {name}"
            yield Row(what, "within 1%", ratio.text, ratio.within(0.01))
        if engine == "null":  # It never waits, so whatever it lacks of its core went to others.
            lost = [
                statistics.fmean(100 - p[n]["usr_cpu"] - p[n]["sys_cpu"] for p in pairs)
                for n in (0, 1)
            ]
            switches = [statistics.fmean(p[n]["ctx"] for p in pairs) / _SECONDS for n in (0, 1)]
            yield Row(
                "Share of the measured core that is not fio's, and switches a second: bare, window",
                "1% more at most",
                ", ".join(f"{a:.2f}% and {b:.0f}" for a, b in zip(lost, switches, strict=True)),
                lost[1] - lost[0] <= 1,
            )
    busy = statistics.median(each["cpu_percent"] for each in seen)
    stall_ms = max(each["stall_ms"] for each in seen)
    yield Row("CPU during a run, with the window", "10% of a core", f"{busy:.1f}%", busy <= 10)
    yield Row(
        "Longest stall of the window in those runs", "50 ms", f"{stall_ms:.0f} ms", stall_ms <= 50
    )


def ageing(folder: Path) -> Iterator[Row]:
    repaint = partial(_ask, folder, "repaint")
    pairs = interleaved(partial(repaint, 60), partial(repaint, _DAY_S), 4)
    longest_ms, peak_mb = (max(day[name] for _, day in pairs) for name in ("longest_ms", "peak_mb"))
    for what, name, most in (("Repaint", "ms", 1.5), ("Memory", "peak_mb", 1.2)):
        ratio = ratio_of([(minute[name], day[name]) for minute, day in pairs])
        yield ratio.row(f"{what} after 24 hours of samples, against one minute", most)
    yield Row("Longest repaint after 24 hours", "50 ms", f"{longest_ms:.0f} ms", longest_ms <= 50)
    yield Row("Memory after 24 hours", "250 MB", f"{peak_mb:.0f} MB", peak_mb <= 250)


def library_rows(folder: Path) -> Iterator[Row]:
    """For a folder whose library is filled and indexed."""
    seen = _ask(folder, "library")
    listed = f"{seen['listed_s']:.2f} s; with the newest drawn, {seen['shown_s']:.2f} s"
    yield Row("Listing them in the window", "0.5 s", listed, seen["listed_s"] <= 0.5)
    yield Row("Its memory then", "200 MB", f"{seen['peak_mb']:.0f} MB", seen["peak_mb"] <= 200)
    stall_ms = seen["stall_ms"]
    yield Row("Its longest stall meanwhile", "50 ms", f"{stall_ms:.0f} ms", stall_ms <= 50)


def _iops(job: Any) -> float:
    return float(job["read"]["iops"])


def _p99(job: Any) -> float:
    return float(job["read"]["lat_ns"]["percentile"]["99.000000"])
