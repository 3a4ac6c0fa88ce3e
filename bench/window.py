"""What the live window costs, and whether it disturbs what it shows."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.measuring import Row, bare_fio, cost_of, environment, interleaved, ratio_of
from nvmetune.gui.window import STEPS
from nvmetune_core.machine.cpus import parse_cpu_list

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
_FIRST_RELEASE = "36eabea"
_PAIRS = 6
_SECONDS = 3
_WATCHED_S = 8
_SELDOM_MS = 800
_DAY_S = 86_400


def _ask(folder: Path, *words: object) -> Any:
    command = [*_IN_WINDOW, *map(str, words)]
    done = subprocess.run(command, env=environment(folder), capture_output=True, check=True)
    return json.loads(done.stdout)


def start(folder: Path) -> Iterator[Row]:
    (folder / "nvmetune").mkdir()
    for number, step in enumerate(STEPS, 1):
        (folder / "nvmetune/settings.json").write_text(json.dumps({"step": step}))
        pairs = interleaved(
            lambda: cost_of([sys.executable, "-c", _BARE_WINDOW], folder).seconds,
            lambda: cost_of([sys.executable, "-c", _OUR_WINDOW], folder).seconds,
            12,
        )
        what = f"First window, usable, at step {number}, against a bare PySide6 window"
        yield ratio_of(pairs).row(what, 2)


def own_core(folder: Path) -> Iterator[Row]:
    """The null engine never waits, so whatever it lacks of its core went to others."""
    pairs, _ = _beside_bare_fio(folder, "null", 1, _PAIRS)
    lost = [
        statistics.fmean(100 - pair[side]["usr_cpu"] - pair[side]["sys_cpu"] for pair in pairs)
        for side in (0, 1)
    ]
    switches = [statistics.fmean(p[side]["ctx"] for p in pairs) / _SECONDS for side in (0, 1)]
    yield Row(
        "Share of the measured core that is not fio's, and switches a second: bare, window",
        "1% more at most",
        ", ".join(f"{a:.2f}% and {b:.0f}" for a, b in zip(lost, switches, strict=True)),
        lost[1] - lost[0] <= 1,
    )


def every_core(folder: Path) -> Iterator[Row]:
    cores = os.sched_getaffinity(0)
    pairs, seen = _beside_bare_fio(folder, "io_uring", 16 * len(cores), 10)
    if set(parse_cpu_list(seen[0]["cpus"])) != cores:
        sys.exit("The load left a core free. Run the benchmark on at most 8 cores, with taskset.")
    bare_us = sorted(_p999_us(bare) for bare, _ in pairs)
    ours_us = statistics.median(_p999_us(ours) for _, ours in pairs)
    yield Row(
        "p99.9 with the live view on, under a load on every core",
        "within bare fio's spread",
        f"{ours_us:,.0f} µs; bare {statistics.median(bare_us):,.0f} "
        f"({bare_us[0]:,.0f} to {bare_us[-1]:,.0f})",
        bare_us[0] <= ours_us <= bare_us[-1],
    )


def window_cpu(folder: Path) -> Iterator[Row]:
    release = folder / "release"
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", _FIRST_RELEASE])
    subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
    words = "run", str(folder), "io_uring", str(_WATCHED_S)

    def in_the_first_release() -> Any:
        own_code = {"PYTHONPATH": f"{release}/app:{release}/helper"}
        variables = environment(release) | own_code
        command = [*_IN_WINDOW, *words]
        done = subprocess.run(command, cwd=release, env=variables, capture_output=True, check=True)
        return json.loads(done.stdout)

    pairs = interleaved(in_the_first_release, partial(_ask, folder, *words), 4)
    busy = [(first["cpu_percent"], now["cpu_percent"]) for first, now in pairs]
    row = ratio_of(busy).row("The window's CPU during a run, against the first release's", 0.5)
    percent = statistics.median(now for _, now in busy)
    yield row._replace(measured=f"{row.measured}: {percent:.1f}% of a core")
    stall_ms = max(now["stall_ms"] for _, now in pairs)
    yield Row("Its longest stall in those runs", "50 ms", f"{stall_ms:.0f} ms", stall_ms <= 50)


def ageing(folder: Path) -> Iterator[Row]:
    repaints = _ask(folder, "repaint", 60, _DAY_S)["ms"]
    what = "Repaint after 24 hours of samples, against one minute"
    yield ratio_of(repaints).row(what, 1.5)
    longest_ms = max(day for _, day in repaints)
    yield Row("Longest repaint after 24 hours", "50 ms", f"{longest_ms:.0f} ms", longest_ms <= 50)
    minute_mb, day_mb = (_ask(folder, "repaint", seconds)["peak_mb"] for seconds in (60, _DAY_S))
    yield Row(
        "Memory after 24 hours of samples, against one minute",
        "1.2×, and 250 MB",
        f"{day_mb / minute_mb:.2f}×: {day_mb:.0f} MB",
        day_mb <= min(1.2 * minute_mb, 250),
    )


def library_rows(folder: Path) -> Iterator[Row]:
    """For a folder whose library is filled and indexed."""
    seen = _ask(folder, "library")
    listed = f"{seen['listed_s']:.2f} s; with the newest drawn, {seen['shown_s']:.2f} s"
    yield Row("Listing them in the window", "0.5 s", listed, seen["listed_s"] <= 0.5)
    yield Row("Its memory then", "200 MB", f"{seen['peak_mb']:.0f} MB", seen["peak_mb"] <= 200)
    stall_ms = seen["stall_ms"]
    yield Row("Its longest stall meanwhile", "50 ms", f"{stall_ms:.0f} ms", stall_ms <= 50)


def _beside_bare_fio(
    folder: Path, engine: str, depth: int, pairs: int
) -> tuple[list[tuple[Any, Any]], list[Any]]:
    """fio's reports of the same job, alone and through the window; and all that the window saw."""
    run = partial(_ask, folder, "run", folder, engine, _SECONDS, depth, _SELDOM_MS)
    seen = [run()]

    def through_window() -> Any:
        seen.append(run())
        return seen[-1]["report"]["jobs"][0]

    return interleaved(partial(bare_fio, folder, seen[0]["job"]), through_window, pairs), seen


def _p999_us(job: Any) -> float:
    return float(job["read"]["lat_ns"]["percentile"]["99.900000"]) / 1e3
