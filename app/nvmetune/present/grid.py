"""Fills the usual grid from a study's points."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from nvmetune.present.grid_model import TITLES, Grid, GridCell, GridRow
from nvmetune.results import caveats
from nvmetune.results.keys import Facet, Layout, label_of, without
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import void_reasons
from nvmetune.units import format_number

VOID = "void"


def grid_of(result: Result) -> Grid:
    """It has no rows for another kind of study."""
    points = result.points if result.layout in (Layout.GRID, Layout.WHY) else []
    return filled_grid(points, result.rated)


def filled_grid(
    points: Sequence[Point], rated: Mapping[str, float], expected: Iterable[str] = ()
) -> Grid:
    """The `expected` tests have their rows before they have figures."""
    points = [point for point in points if Facet.DIRECTION in point.key]
    cells: dict[str, dict[str, GridCell]] = defaultdict(dict, {test: {} for test in expected})
    for point in points:
        test = label_of(without(point.key, Facet.DIRECTION))
        for direction, stats in point.directions.items():
            measured = GridCell(format_number(stats.mb_s), stats.mb_s)
            cells[test][direction] = GridCell(VOID) if void_reasons([point]) else measured
    tests = [test for test in TITLES if test in cells]
    tests += [test for test in cells if test not in TITLES]
    return Grid(
        [
            GridRow(test, cells[test].get("read", GridCell()), cells[test].get("write", GridCell()))
            for test in tests
        ],
        writes_are_bursts=any(point.has(caveats.BURST) for point in points),
        rated_mb_s=max(rated.get("read", 0), rated.get("write", 0)),
    )
