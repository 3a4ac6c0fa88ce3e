"""Tables that judge a drive: by its ceilings, published figures, counters and other drives."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev

from nvmetune.causes.explaining import limit_of
from nvmetune.causes.judged import is_held_on_purpose
from nvmetune.machine.counters import COUNTERS
from nvmetune.machine.target_summary import TargetKind
from nvmetune.present.grid import VOID
from nvmetune.present.published import published_for
from nvmetune.present.standing import standing_points
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, count_cell, number_cell
from nvmetune.results import ceilings
from nvmetune.results.comparing import letter
from nvmetune.results.keys import Facet, Layout, label_of, without
from nvmetune.results.model import Point, Result, parts_of
from nvmetune.results.soundness import sound, void_reasons
from nvmetune.units import format_latency

_MOST_CEILING_ROWS = 12
_MOST_DRIVE_COLUMNS = 4
#: Their limits lie in a network or in memory, which the ceilings know nothing of.
_WITHOUT_CEILINGS = (TargetKind.FABRIC, TargetKind.MEMORY)


def ceilings_table(result: Result) -> Table:
    rows: list[Row] = []
    for point in _worth_explaining(result)[:_MOST_CEILING_ROWS]:
        found = ceilings.ceilings_of(point, result.rated)
        estimates = found.link, found.uplink, found.cpu
        rows.append(
            [
                point.label,
                limit_of(result, point).words,
                Cell(ceilings.measured_text(point), point.mb_s),
                *(
                    _rate_cell(point, iops, ceilings.ceiling_text(point, iops))
                    for iops in estimates
                ),
                _rate_cell(point, found.rated, ceilings.rate_text(point, found.rated)),
            ]
        )
    header = ["Point", "Limited by", "Measured", "Link", "Uplink", "CPU", "Rated"]
    note = "The CPU's ceiling is the rate at which the load's cores would be full: an estimate."
    return Table("Ceilings", header, rows, note, wordy=2).without_empty_columns()


def _rate_cell(point: Point, iops: float | None, text: str) -> Cell:
    """A column can hold both IOPS and MB/s, so it sorts by the data that is moved."""
    mb_s = None if iops is None else iops * point.block_size / 1e6
    return Cell(text, mb_s)


def _worth_explaining(result: Result) -> list[Point]:
    """Every cell of the grid. Elsewhere the best of each kind of load says enough."""
    if not result.machine or any(target.kind in _WITHOUT_CEILINGS for target in result.targets):
        return []
    if result.layout is Layout.USERS_OWN and not result.explanation:  # As of a user's job file.
        return []
    if result.layout is Layout.WATCH:  # Its rates are what was asked of the drive.
        return []
    if result.drop:  # The mean of two speeds met no ceiling.
        return []
    points = [point for point in sound(standing_points(result)) if point.iops]
    points = [point for point in points if not is_held_on_purpose(point)]
    if result.layout is Layout.GRID:
        return points
    if result.layout is Layout.WHY:
        return [point for point in points if Facet.DIRECTION in point.key]
    best = {(p.target, p.workload): p for p in sorted(points, key=lambda point: point.mb_s)}
    return [point for point in points if best[point.target, point.workload] is point]


def published_table(result: Result) -> Table:
    rows: list[Row] = []
    for point in sound(standing_points(result)):
        target = result.target_of(point)
        if target and (intels := published_for(target.model, point)):
            figures = point.iops, intels.iops, point.mean_us, intels.mean_us
            rows.append([point.label, intels.source, *map(number_cell, figures)])
    header = ["Point", "Intel measured on", "IOPS", "Intel's", "Mean µs", "Intel's"]
    return Table("Beside Intel's published figures", header, rows, wordy=2)


def counters_table(result: Result, only_risen: bool = True) -> Table:
    rows: list[Row] = []
    for counters in result.counters:
        names = counters.worsened if only_risen else counters.before
        for name in names:
            title = COUNTERS[name].title if name in COUNTERS else name
            counts = counters.before[name], counters.after.get(name)
            rows.append([counters.drive, title, *map(count_cell, counts)])
    title = "Error counters that rose" if only_risen else "The drives' counters"
    return Table(title, ["Drive", "Counter", "Before", "After"], rows, wordy=2)


def side_by_side_tables(results: Sequence[Result]) -> list[Table]:
    """A column for each drive, a few to a table. A lone drive gets none."""
    columns: dict[str, dict[str, Point]] = defaultdict(dict)
    for place, result in enumerate(results):
        prefix = f"{letter(place)}: " if len(results) > 1 else ""
        for point in result.points:
            if point.target is not None:
                test = label_of(without(point.key, Facet.TARGET))
                columns[f"{prefix}Drive {point.target + 1}"][test] = point
    names = list(columns)
    if len(names) < 2:
        return []
    tables = []
    for first in range(0, len(names), _MOST_DRIVE_COLUMNS):
        some = names[first : first + _MOST_DRIVE_COLUMNS]
        tests = dict.fromkeys(test for name in some for test in columns[name])
        rows: list[Row] = [
            [test, *(_cell(columns[name].get(test)) for name in some)] for test in tests
        ]
        note = "The rate, and the mean latency."
        tables.append(Table("The drives side by side", ["Test", *some], rows, note))
    return tables


def spread_table(result: Result) -> Table:
    rows: list[Row] = []
    for point in sound(result.points):
        if len(point.each_run) > 1:
            rates = [sum(stats.iops for stats in parts_of(run)) for run in point.each_run]
            over = f"{len(rates)} runs"
        else:
            rates = [piece.iops for piece in point.timeline]
            over = "one run's time"
        if len(rates) > 1 and (mean := fmean(rates)):
            figures = min(rates), mean, max(rates), 100 * stdev(rates) / mean
            rows.append([point.label, over, *map(number_cell, figures)])
    header = ["Point", "Over", "Least IOPS", "Mean", "Most", "Deviation %"]
    return Table("Spread", header, rows, wordy=2)


def _cell(point: Point | None) -> Cell:
    if point is None:
        return Cell(NOTHING)
    if void_reasons([point]):
        return Cell(VOID)
    return Cell(f"{ceilings.measured_text(point)}, {format_latency(point.mean_us)}", point.mb_s)
