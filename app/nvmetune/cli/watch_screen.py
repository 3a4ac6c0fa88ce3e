"""A running watch: a screen that is drawn anew in a terminal, and a line a second in a log."""

import math
import os
import sys
import textwrap
from collections.abc import Iterator

from nvmetune.cli.streams import harmless, tell
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.watched import named_ranges
from nvmetune.present.watching import Glimpse
from nvmetune.results.watched import Ranges
from nvmetune.units import format_latency

_BARS = " ▁▂▃▄▅▆▇█"
_CLEAR_BELOW = "\r\x1b[J"


class WatchScreen:
    """It draws by itself: Rich's tables would take the 1% of a core that a watch may use."""

    def __init__(self, notes_told: int) -> None:
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lines_drawn = 0
        self._notes_told = notes_told
        self._warnings: list[str] = []

    def show(self, glimpse: Glimpse) -> None:
        if self._is_terminal:
            self._draw(glimpse)
        else:
            self._log(glimpse)

    def clear(self) -> None:
        if self._lines_drawn:
            self._replace_with([])

    def _draw(self, glimpse: Glimpse) -> None:
        try:
            columns, rows = os.get_terminal_size(sys.stderr.fileno())
        except OSError:  # The terminal has been closed.
            return
        width = max(20, (columns or 80) - 1)
        lines = [glimpse.status]
        for warning in (*glimpse.warnings, *glimpse.notes[self._notes_told :]):
            lines += textwrap.wrap(warning, width)
        lines += _table_lines(glimpse.activity_table())
        lines += _table_lines(glimpse.sources_table())
        lines += _table_lines(glimpse.latency_table())
        lines += _histogram_lines(glimpse)
        # A line that wrapped, or left the screen, could not be drawn over.
        self._replace_with([line[:width] for line in lines[: max(1, (rows or 24) - 1)]])

    def _replace_with(self, lines: list[str]) -> None:
        up = f"\x1b[{self._lines_drawn}A" if self._lines_drawn else ""
        text = "".join(f"{harmless(line)}\n" for line in lines)
        print(up, _CLEAR_BELOW, text, sep="", end="", file=sys.stderr, flush=True)
        self._lines_drawn = len(lines)

    def _log(self, glimpse: Glimpse) -> None:
        warnings = glimpse.warnings
        news = [each for each in warnings if each not in self._warnings]
        lines = [*news, *glimpse.notes[self._notes_told :]]
        self._warnings = warnings
        self._notes_told = len(glimpse.notes)
        table = glimpse.activity_table()
        for device, *cells in table.rows:
            figures = ", ".join(map(" ".join, zip(table.header[1:], cells, strict=True)))
            lines.append(f"{glimpse.now.at_s:.0f} s, {device}: {figures}")
        tell("\n".join(lines))


def _table_lines(table: Table) -> list[str]:
    return ["", table.title, *table.as_text().split("\n")] if table.cells else []


def _histogram_lines(glimpse: Glimpse) -> Iterator[str]:
    """One bar for each power of two, on one scale for all."""
    named = named_ranges(glimpse.traced)
    if not named:
        return
    bounds = [most_ns for ranges in named.values() for most_ns in ranges]
    steps = [min(bounds) << n for n in range(round(math.log2(max(bounds) / min(bounds))) + 1)]
    widest = max(map(len, named))
    yield ""
    yield f"Spread from {format_latency(steps[0] / 2e3)} to {format_latency(steps[-1] / 1e3)}"
    for name, ranges in named.items():
        yield f"{name:{widest}}  |{_bars(ranges, steps)}|"


def _bars(ranges: Ranges, steps: list[int]) -> str:
    tallest = max(ranges.values())
    heights = (math.ceil(ranges.get(step, 0) / tallest * (len(_BARS) - 1)) for step in steps)
    return "".join(2 * _BARS[height] for height in heights)
