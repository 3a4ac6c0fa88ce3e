"""Series and axes. Ranges and ticks are settled here, so that both renderers agree."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

#: Distinct under the common kinds of colour blindness, on a light and on a dark ground.
LIGHT_COLOURS = (
    "#1f5fbf",
    "#c8580a",
    "#0b8a6a",
    "#a23c94",
    "#5c6672",
    "#a37c00",
    "#1593b8",
    "#c23240",
)
DARK_COLOURS = (
    "#6ea8ff",
    "#ffa252",
    "#45cfa6",
    "#e58ad8",
    "#aab4c0",
    "#e6c84f",
    "#63d2ef",
    "#ff7d87",
)
_LARGEST = 1e18


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    def position(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        if self.log:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Series(NamedTuple):
    name: str  # Empty for one that stays out of the legend.
    xs: Sequence[float]
    ys: Sequence[float]
    colour: int
    style: str = "line"  # line, markers or bars
    dashed: bool = False
    on_right: bool = False


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    right: Axis | None = None

    def positions(self, series: Series) -> tuple[list[float], list[float]]:
        y_axis = self.right if series.on_right and self.right else self.y
        return list(map(self.x.position, series.xs)), list(map(y_axis.position, series.ys))


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


def short_latency(latency_us: float) -> str:
    for size, unit in ((1e6, "s"), (1e3, "ms"), (1, "µs")):
        if latency_us >= size:
            return f"{latency_us / size:.4g} {unit}"
    return f"{latency_us * 1e3:.4g} ns"


def linear_axis(
    title: str, values: Iterable[float], label: Callable[[float], str] = short_number
) -> Axis:
    """It starts at zero, so that a small difference looks small."""
    if not (highest := max(values, default=0)) > 1e-9:
        return Axis(title, 0, 1, [(0, "0")])
    decade = 10 ** math.floor(math.log10(highest / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if highest <= decade * factor * 5.5)
    steps = math.floor(highest / step * 1.02) + 1
    return Axis(
        title,
        0,
        steps * step,
        [(n * step, label(n * step) if n else "0") for n in range(steps + 1)],
    )


def latency_axis(title: str, values_us: Iterable[float]) -> Axis:
    values = [min(value, _LARGEST) for value in values_us if value >= 1e-3]
    if not values:
        return Axis(title, 1, 1000, [], log=True)
    least, most = min(values), max(values)
    decades = range(math.floor(math.log10(least)) - 1, math.ceil(math.log10(most)) + 2)
    grid = [factor * 10.0**decade for decade in decades for factor in (1, 2, 5)]
    low, high = max(g for g in grid if g < least), min(g for g in grid if g > most)
    ticks = [value for value in grid if low <= value <= high]
    if len(ticks) > 7:
        ticks = [value for value in grid[::3] if low <= value <= high]
    ticks = ticks[:: math.ceil(len(ticks) / 7)]
    return Axis(title, low, high, [(value, short_latency(value)) for value in ticks], log=True)


def doubling_axis(title: str, values: Iterable[float]) -> Axis:
    """A tick at each value, as far as there is room."""
    points = sorted({max(value, 1e-3) for value in values}) or [1]
    axis = Axis(title, points[0] / 1.25, points[-1] * 1.25, [], log=True)
    ticks: list[float] = []
    for value in points:
        if not ticks or axis.position(value) - axis.position(ticks[-1]) > 0.075:
            ticks.append(value)
    return axis._replace(ticks=[(value, f"{value:g}") for value in ticks])


def category_axis(names: Sequence[str]) -> Axis:
    return Axis("", -0.6, max(len(names), 1) - 0.4, list(enumerate(names)))
