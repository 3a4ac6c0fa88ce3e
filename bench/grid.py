"""How soon the grid answers, against KDiskMark's default schedule, and what lies between runs."""

import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.measuring import NVMETUNE, Row, bare_fio, cost_of, interleaved, ratio_of
from nvmetune.results import store
from nvmetune.results.model import Point, Result

_LOOPS = 5
_LOOP_S = 5
_PAUSE_S = 5
_AGREEING_WITHIN = 0.03
_FILE = "[global]\nfilename=baseline\nsize=1g\ndirect=1\nend_fsync=1\n"
_SHORT_RUN_S = 0.5
_RAMP_SHARE = 0.2


def grid(folder: Path) -> Iterator[Row]:
    """The grid runs before, amid and after the baseline, which takes five minutes."""
    grids = [_run(folder, "quick")]
    cells = grids[0][0].points
    began = time.perf_counter()
    bare_fio(folder, f"{_FILE}[fill]\nrw=write\nbs=1m\n")
    baseline_s = time.perf_counter() - began + _PAUSE_S * (len(cells) - 1)
    loops = {}
    for place, cell in enumerate(cells):
        if place == len(cells) // 2:
            grids.append(_run(folder, "quick"))
        time.sleep(_PAUSE_S)
        began = time.perf_counter()
        loops[cell.label] = [_one_loop(folder, cell) for _ in range(_LOOPS)]
        baseline_s += time.perf_counter() - began
    grids.append(_run(folder, "quick"))

    longest_s = max(seconds for _, seconds in grids)
    yield Row(
        "The grid of `quick`, against KDiskMark's schedule: time",
        "0.1×",
        f"{longest_s / baseline_s:.3f}× ({longest_s:.0f} s against {baseline_s:.0f})",
        longest_s <= baseline_s / 10,
    )
    yield _agreement([result for result, _ in grids], loops)


def dead_time(folder: Path) -> Iterator[Row]:
    sweep = "sweep", "--size", "64M", "--seconds", str(_SHORT_RUN_S), "--depths", "1,2,4,8,16,32"
    loaded_s = _SHORT_RUN_S * (1 + _RAMP_SHARE)
    jobs = [point.job for point in _run(folder, *sweep)[0].points]
    bare_fio(folder, jobs[0])  # It lays out its file.

    def between_bare_runs() -> float:
        began = time.perf_counter()
        for job in jobs[1:]:
            bare_fio(folder, job)
        return (time.perf_counter() - began) / (len(jobs) - 1) - loaded_s

    def between_points() -> float:
        ends = [point.timeline[-1].at_s for point in _run(folder, *sweep)[0].points]
        return (ends[-1] - ends[0]) / (len(ends) - 1) - loaded_s

    pairs = interleaved(between_bare_runs, between_points, 6)
    row = ratio_of(pairs).row("Dead time between two points, against fio's own start and end", 1.1)
    ours_s = statistics.fmean(ours for _, ours in pairs)
    yield row._replace(measured=f"{row.measured}: {ours_s:.2f} s")


def _run(folder: Path, *study: str) -> tuple[Result, float]:
    """With the seconds that the whole command took."""
    path = folder / "result.json"
    path.unlink(missing_ok=True)
    seconds = cost_of([*NVMETUNE, "run", *study, "--target", folder, "-o", path], folder).seconds
    return store.load(str(path)), seconds


def _one_loop(folder: Path, cell: Point) -> float:
    """Its requests a second, with the options that KDiskMark gives fio."""
    options = (
        *("ioengine=libaio", "randrepeat=0", "refill_buffers=0", "group_reporting=1"),
        *(f"rw={cell.workload}", f"bs={cell.block_size}"),
        *(f"iodepth={cell.iodepth}", f"numjobs={cell.jobs}"),
        *("time_based=1", f"runtime={_LOOP_S}"),
    )
    report = bare_fio(folder, f"{_FILE}[cell]\n" + "\n".join(options))
    return float(report["read"]["iops"] + report["write"]["iops"])


def _agreement(results: Sequence[Result], loops: dict[str, list[float]]) -> Row:
    apart = []
    for label, rates in loops.items():
        mean = statistics.fmean(rates)
        spread = (max(rates) - min(rates)) / mean
        ours = statistics.median(p.iops for r in results for p in r.points if p.label == label)
        if abs(ours / mean - 1) > max(_AGREEING_WITHIN, spread):
            apart.append(f"; {label} {ours / mean - 1:+.0%}, at a spread of {spread:.0%}")
    return Row(
        "The same: figures",
        "within 3%, or its spread",
        f"{len(loops) - len(apart)} of {len(loops)} cells{''.join(apart)}",
        not apart,
    )
