"""A result's figures as rows of text, the same on the screen, in the terminal and in the PDF."""

from collections.abc import Iterator
from typing import NamedTuple

from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.model import Point, Result, Stats
from nvmetune.units import format_number

PERCENTILE_KEY = "* thin: only 10 to 99 samples lie beyond it.  – withheld: fewer than 10 do."


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _rows(result: Result) -> Iterator[tuple[str, Point, Stats]]:
    for point in result.points:
        for direction, stats in point.directions.items():
            several = len(point.directions) > 1
            yield f"{point.label}, {direction}" if several else point.label, point, stats


def _number(value: float | None) -> str:
    return "–" if value is None else format_number(value)


def _percentile(stats: Stats, name: str) -> str:
    return _number(stats.percentiles_us.get(name)) + "*" * (name in stats.thin)


def figures_table(result: Result) -> Table:
    return Table(
        ["Point", "Jobs × depth", "IOPS", "MB/s", "Mean µs", "p99 µs", "CPU %"],
        [
            [
                *(label, f"{point.jobs} × {point.iodepth}"),
                *map(_number, (stats.iops, stats.mb_s, stats.mean_us)),
                *(_percentile(stats, "99"), _number(point.cpu_percent)),
            ]
            for label, point, stats in _rows(result)
        ],
    )


def percentile_table(result: Result) -> Table:
    """In microseconds. A column that is withheld for every point is left out."""
    rows = list(_rows(result))
    shown = [p for p in PERCENTILES if any(s.percentiles_us.get(p) is not None for *_, s in rows)]
    return Table(
        ["Point", "Samples", *(f"p{name}" for name in shown), "Max"],
        [
            [label, f"{s.samples:,}", *(_percentile(s, name) for name in shown), _number(s.max_us)]
            for label, _, s in rows
        ],
    )
