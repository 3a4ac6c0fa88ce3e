"""Usage: in_window.py run FOLDER ENGINE SECONDS [DEPTH MS] | repaint SECONDS... | library."""

import json
import os
import resource
import sys
import threading
import time
import zlib
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from nvmetune.gui.loading import load_the_rest
from nvmetune.gui.window import Window
from nvmetune.gui.work import prepare_for_workers
from nvmetune.host import Host

_SAMPLE_S = 0.2
_ENDING_S = 0.2
_REPAINTS = 40
#: Long enough for the first painting, and for a collection of garbage.
_PAINTED_S = 1.5


def _until(condition: Callable[[], object], every_ms: int) -> None:
    loop = QEventLoop()
    timer = QTimer(interval=every_ms)
    timer.timeout.connect(lambda: loop.quit() if condition() else None)
    timer.start()
    loop.exec()


def _run(
    window: Window, folder: str, engine: str, seconds: str, depth: str = "1", look_ms: str = "20"
) -> dict[str, object]:
    """Each look at the window wakes it, so a run whose tail counts is looked at seldom."""
    from nvmetune.results import library, store

    page = window.measure_page
    form = page.form
    window.go_to("measure")
    form.study.setCurrentIndex(form.study.findData("sweep"))
    form.field("engine").setCurrentText(engine)
    form.target.use_folder(folder)
    form.field("seconds").setText(seconds)
    form.field("depths").setText(depth)
    form.field("size_bytes").setText("256M")
    _until(page.start_button.isEnabled, 20)
    page.start_button.click()
    _until(lambda: page.progress_label.text().startswith("Measuring"), 50)
    moments: list[tuple[float, float]] = []

    def has_ended() -> bool:
        if page.is_running:
            moments.append((time.perf_counter(), time.process_time()))
        return not page.is_running

    _until(has_ended, int(look_ms))
    measuring = [moment for moment in moments if moment[0] < moments[-1][0] - _ENDING_S]
    (began, first_cpu_s) = measuring[0]
    (ended, last_cpu_s) = measuring[-1]
    result = store.load(library.entries()[0].path)
    assert result
    return {
        "cpu_percent": 100 * (last_cpu_s - first_cpu_s) / (ended - began),
        "stall_ms": 1e3 * max(b[0] - a[0] for a, b in pairwise(measuring)) - int(look_ms),
        "cpus": result.points[0].cpus,
        "job": result.points[0].job,
        "report": json.loads(zlib.decompress(result.points[0].raw[0])),
    }


def _repaint(window: Window, *ages_s: str) -> dict[str, object]:
    """Invented samples go through the real timeline, charts and widgets, for each age in turn."""
    from nvmetune.present.charts.standard import live_charts
    from nvmetune.results.model import Slice
    from nvmetune.results.tally import Timeline

    window.go_to("measure")
    timelines = {float(age_s): Timeline() for age_s in ages_s}
    for age_s, timeline in timelines.items():
        for number in range(1, round(age_s / _SAMPLE_S) + 1):
            buckets = dict.fromkeys(range(26, 36), 1 + number % 7)
            iops = 1e5 + number * 7919 % 9000
            timeline.add(Slice(number * _SAMPLE_S, _SAMPLE_S, iops, 9, buckets))

    def repaint_ms(age_s: float, dropped: int) -> float:
        began = time.thread_time()
        slices = timelines[age_s].slices[dropped:]
        window.measure_page.draw(live_charts([], slices, [], "", 4, age_s))
        window.repaint()
        return 1e3 * (time.thread_time() - began)

    rounds = [[repaint_ms(age_s, number % 2) for age_s in timelines] for number in range(_REPAINTS)]
    return {"ms": rounds[2:], "peak_mb": _peak_mb()}


def _library(loading: threading.Thread, window: Window) -> dict[str, object]:
    """The stall counts from the first screen on, and the times from the click on the last step."""
    moments = [time.perf_counter()]
    listed: list[float] = []

    def is_loaded() -> bool:
        moments.append(time.perf_counter())
        return not loading.is_alive()

    def is_shown() -> bool:
        moments.append(time.perf_counter())
        if window.results_page.library.stored.rowCount():
            listed.append(moments[-1])
        return bool(window.results_page.shown)

    _until(is_loaded, 2)
    clicked = moments[-1]
    window.go_to("results")
    _until(is_shown, 2)
    shown_s = moments[-1] - clicked
    _until(lambda: is_shown() and moments[-1] > clicked + shown_s + _PAINTED_S, 2)
    return {
        "listed_s": listed[0] - clicked,
        "shown_s": shown_s,
        "stall_ms": 1e3 * max(later - earlier for earlier, later in pairwise(moments)),
        "peak_mb": _peak_mb(),
    }


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    application = QApplication(["nvmetune"])
    prepare_for_workers(application)
    shown = Window(Host())
    shown.resize(1280, 720)
    loading = load_the_rest(shown.state)
    shown.show()
    _until(lambda: shown.state.idle, 2)
    work: dict[str, Callable[..., object]] = {
        "run": _run,
        "repaint": _repaint,
        "library": partial(_library, loading),
    }
    print(json.dumps(work[sys.argv[1]](shown, *sys.argv[2:])), flush=True)
    os._exit(0)  # Taking the window down is no part of what is timed.
