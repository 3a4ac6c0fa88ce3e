"""Tables of a result's own figures."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from nvmetune.present.grid import VOID, grid_of
from nvmetune.present.grid_model import KEY
from nvmetune.present.standing import standing_points
from nvmetune.present.tables.model import NOTHING, Cell, Row, Table, count_cell, number_cell
from nvmetune.results import network
from nvmetune.results.cpu_use import cpu_text
from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.keys import Layout
from nvmetune.results.model import DIRECTIONS, SYNC, Point, Result, Stats
from nvmetune.results.soundness import sound, void_reasons

PERCENTILE_KEY = "* thin: only 10 to 99 samples lie beyond it.  – withheld: fewer than 10 do."
_ABOUT_COST = (Layout.MODES, Layout.POLLING, Layout.CPU_COST)


class _Line(NamedTuple):
    """One direction of one point."""

    title: str
    point: Point
    direction: str
    stats: Stats


def figures_table(result: Result) -> Table:
    rows: list[Row] = []
    for title, point, direction, stats in _lines(result):
        moves_data = direction != SYNC and not result.is_of_paging
        rows.append(
            [
                title,
                Cell(f"{point.jobs} × {point.iodepth or '?'}", point.depth or None),
                number_cell(stats.iops if stats.iops or direction != SYNC else None),
                number_cell(stats.mb_s if moves_data else None),
                number_cell(stats.mean_us),
                # The verdicts have each run's own, which is another figure.
                Cell(NOTHING) if result.verdicts else _percentile(stats, "99"),
                Cell(NOTHING if point.cpu_percent is None else cpu_text(point), point.cpu_percent),
            ]
        )
    rate = "Accesses/s" if result.is_of_paging else "IOPS"
    header = ["Point", "Jobs × depth", rate, "MB/s", "Mean µs", "p99 µs", "CPU % of one core"]
    notes = []
    if any(point.sync for point in result.points):
        notes.append(
            "A sync row is of flushes. A write's own latency leaves out the flush after it."
        )
    if void_reasons(result.points):
        notes.append("A void row is only a record of the run, and says nothing about the drive.")
    return Table("Figures", header, rows, " ".join(notes)).without_empty_columns()


def percentile_table(result: Result) -> Table:
    """In microseconds. A column that is withheld for every point is left out."""
    lines = list(_lines(result))
    shown = [
        name
        for name in PERCENTILES
        if any(line.stats.percentiles_us.get(name) is not None for line in lines)
    ]
    return Table(
        "Latency percentiles in µs",
        ["Point", "Samples", *(f"p{name}" for name in shown), "Max"],
        [
            [
                line.title,
                count_cell(line.stats.samples),
                *(_percentile(line.stats, name) for name in shown),
                number_cell(line.stats.max_us),
            ]
            for line in lines
        ],
        "Of all runs' requests together. Latency is the total, from submission to completion. "
        f"{PERCENTILE_KEY}",
    )


def points_of_the_rows(result: Result) -> list[Point]:
    """Those of the table of percentiles, each with only the direction of its row."""
    nothing = dict.fromkeys(DIRECTIONS)
    return [
        replace(line.point, label=line.title, **nothing | {line.direction: line.stats})
        for line in _lines(result)
    ]


def grid_table(result: Result) -> Table:
    grid = grid_of(result)
    rows: list[Row] = [[row.test, Cell(*row.read), Cell(*row.write)] for row in grid.rows]
    return Table("The usual grid", ["Test", *grid.header], rows, KEY)


def cost_table(result: Result) -> Table:
    """Where the time and the CPU go. Only studies of modes and of scaling ask that."""
    rows = []
    if result.layout in _ABOUT_COST:
        rows = [
            _cost_row(line)
            for line in _lines(result)
            if line.direction != SYNC and sound([line.point])
        ]
    header = [
        "Point",
        "p90 µs",
        "Submit µs",
        "Complete µs",
        "Std dev µs",
        "IRQs each",
        "IOPS a core",
    ]
    note = "Synchronous engines and SQ polling cannot tell submission from completion."
    return Table("Time and CPU", header, rows, note)


def _cost_row(line: _Line) -> Row:
    title, point, _, stats = line
    completion_us = None
    if stats.submission_us is not None:
        completion_us = max(0, (stats.mean_us or 0) - stats.submission_us)
    cores = point.figures.get("load_cores") or point.jobs * point.traits.cores_per_job
    return [
        title,
        _percentile(stats, "90"),
        number_cell(stats.submission_us),
        number_cell(completion_us),
        number_cell(stats.stddev_us),
        number_cell(point.interrupts_per_io),
        number_cell(stats.iops / (cores or 1)),
    ]


def ends_table(result: Result) -> Table:
    ends = {"target_cores": "Target", "host_cores": "Initiator", "both_cores": "Both ends'"}
    columns = {network.GBIT_S: "Gb/s"}
    for cores, end in ends.items():
        columns |= {cores: f"{end} cores", network.PER_CORE[cores]: "IOPS a core"}
    columns[network.RELATIVE] = "Over the kernel's"
    rows: list[Row] = []
    for point in sound(result.points) if result.ends else ():
        figures = point.figures | network.network_figures(point, result.points)
        rows.append([point.label, *(number_cell(figures.get(name)) for name in columns)])
    note = (
        "Gb/s are of data alone. Cores are all of a machine's CPU time during the run, the "
        "kernel's included."
    )
    return Table(
        "CPU at each end", ["Point", *columns.values()], rows, note
    ).without_empty_columns()


def paging_table(result: Result) -> Table:
    columns = {
        "faults": "Slow accesses",
        "kernel_faults": "Kernel's faults",
        "swap_ins": "Pages in",
        "swap_outs": "Pages out",
        "timing_ns": "Timing, ns",
    }
    rows: list[Row] = [
        [point.label, *(number_cell(point.figures.get(name)) for name in columns)]
        for point in result.points
        if "faults" in point.figures
    ]
    note = (
        "For one run. Slow accesses are the histogram's second hump. The kernel counts the "
        "workers' faults, and the whole machine's pages. Timing is the load's cost for each access."
    )
    return Table("Cross-check", ["Point", *columns.values()], rows, note)


def _lines(result: Result) -> Iterator[_Line]:
    for place, point in enumerate(standing_points(result)):
        for direction, stats in point.directions.items():
            title = point.label
            if place >= len(result.points):
                title += " (total)"
            if len(point.directions) > 1 or direction == SYNC:
                title += f", {direction}"
            if point.knee:
                title += " (knee)"
            if void_reasons([point]):
                title += f" ({VOID})"
            yield _Line(title, point, direction, stats)


def _percentile(stats: Stats, name: str) -> Cell:
    cell = number_cell(stats.percentiles_us.get(name))
    return cell._replace(text=f"{cell.text}*") if name in stats.thin else cell
