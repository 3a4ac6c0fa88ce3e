"""What saving a long study writes, and what listing a large library takes."""

import copy
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from msgspec.structs import replace

from bench.measuring import NVMETUNE, Row, cost_of, environment
from bench.window import library_rows
from nvmetune import folders
from nvmetune.results import store
from nvmetune.results.keeper import ResultKeeper
from nvmetune.results.model import Point, Result

_POINTS = 1000
_RESULTS = 2000
_LIST = "from nvmetune.results import library; assert len(library.entries()) == {}"


def saving(folder: Path) -> Iterator[Row]:
    """Real points, saved run by run to a named file and to the library, as a study does."""
    for runs in (1, 3):
        sample = _measured(folder, runs)
        path = folder / "long.json"
        with mock.patch.dict(os.environ, environment(folder)):
            before = _written_bytes()
            _save_in_rounds(sample, runs, path)
            written = max(now - then for then, now in zip(before, _written_bytes(), strict=True))
        size = path.stat().st_size
        what = (
            f"Saving 1,000 points of {runs} run{'s' if runs > 1 else ''}, against the result's size"
        )
        yield Row(what, "5×", f"{written / size:.1f}× of {size / 1e6:.0f} MB", written <= 5 * size)


def listing(folder: Path) -> Iterator[Row]:
    content = store.encode(_measured(folder, runs=3))
    with mock.patch.dict(os.environ, environment(folder)):
        for number in range(_RESULTS - 1):  # Measuring has stored one.
            Path(folders.results_folder(), f"{number}.json").write_bytes(content)
    command = [sys.executable, "-c", _LIST.format(_RESULTS)]
    for what, most_s in (
        (f"Indexing 2,000 results of {len(content) / 1e3:.0f} kB that were copied in", 10),
        ("Listing them from the index", 1),
    ):
        cost = cost_of(command, folder)
        yield Row(what, f"{most_s} s", f"{cost.seconds:.1f} s", cost.seconds <= most_s)
    yield from library_rows(folder)


def _measured(folder: Path, runs: int) -> Result:
    path = folder / "sample.json"
    study = ["run", "sweep", "--target", str(folder), "--size", "64M", "--depths", "1,4,16,32"]
    cost_of([*NVMETUNE, *study, "--seconds", "1", "--repeats", str(runs), "-o", path], folder)
    return store.load(str(path))


def _save_in_rounds(sample: Result, runs: int, path: Path) -> None:
    result = replace(sample, points=[], complete=False)
    keeper = ResultKeeper(result.study, str(path))
    keeper.claim()
    for run in range(1, runs + 1):
        for place in range(_POINTS):
            result.points[place : place + 1] = [_point_after(sample, place, run)]
            keeper.save(result)
    result.complete = True
    keeper.save(result)
    if keeper.error:
        sys.exit(str(keeper.error))


def _point_after(sample: Result, place: int, runs: int) -> Point:
    """Each run changes all of its merged figures, so those come from another point each time."""
    whole = sample.points[place % len(sample.points)]
    return replace(
        whole,
        label=f"Point {place}",
        runs=runs,
        read=copy.copy(sample.points[(place + runs) % len(sample.points)].read),
        raw=whole.raw[:runs],
        each_run=whole.each_run[:runs],
        timeline=whole.timeline[: len(whole.timeline) * runs // whole.runs],
    )


def _written_bytes() -> tuple[int, int]:
    """What this process has handed to the kernel, and what that has sent to a drive."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"]), int(counts["write_bytes"])
