"""A chart's axes: their scale, range and unit, and the ticks for any part of that range."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nvmetune.units import format_latency, format_number, format_size
from nvmetune_core.ids import Id

MOST_TICKS = 8
_LARGEST_US = 1e18
_SMALLEST = 1e-3
#: Lets a tick at the very end of a range survive rounding.
_SLACK = 1e-9


class Scale(Id):
    LINEAR = "linear"
    LOG = "log"
    #: For percentiles: 90, 99 and 99.9 are equally far apart.
    NINES = "nines"

    def apply(self, value: float) -> float:
        """The value's coordinate, on a scale where equal steps are equal distances."""
        if self is Scale.LOG:
            return math.log10(max(value, _SLACK))
        if self is Scale.NINES:
            return -math.log10(1 - value / 100)
        return value

    def invert(self, coordinate: float) -> float:
        if self is Scale.LOG:
            return math.pow(10, coordinate)
        if self is Scale.NINES:
            return 100 * (1 - math.pow(10, -coordinate))
        return coordinate


def _round_number(value: float) -> str:
    """With all the digits that a tick has, however far the chart is zoomed."""
    return f"{value:.12g}"


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{_round_number(value / size)}{suffix}"
    return _round_number(value)


def short_latency(latency_us: float) -> str:
    for size, unit in ((1e6, "s"), (1e3, "ms"), (1, "µs")):
        if latency_us >= size:
            return f"{_round_number(latency_us / size)} {unit}"
    return f"{_round_number(latency_us * 1e3)} ns"


class Notation(NamedTuple):
    """How the values along an axis are written."""

    #: A measured value, for the read-out.
    in_full: Callable[[float], str] = format_number
    #: A round value, for a tick.
    at_tick: Callable[[float], str] = short_number
    #: Ticks are round multiples of this: 60 where seconds are shown as minutes.
    multiple: float = 1
    #: Whether it counts things, so that no tick stands between two whole numbers.
    whole: bool = False


def named_notation(name: str, multiple: float = 1) -> Notation:
    return Notation(
        in_full=lambda value: f"{format_number(value / multiple)} {name}",
        at_tick=lambda value: short_number(value / multiple),
        multiple=multiple,
    )


NUMBER = Notation()
COUNT = Notation("{:g}".format, _round_number)
LATENCY = Notation(format_latency, short_latency)


class AxisTick(NamedTuple):
    value: float
    text: str


@dataclass(frozen=True)
class ChartAxis:
    """`low` and `high`, and every value passed in, are in the unit that was measured."""

    title: str
    low: float
    high: float
    unit: Notation = NUMBER
    scale: Scale = Scale.LINEAR
    #: The values that were measured at. Where there are any, the ticks stand there.
    stops: tuple[float, ...] = ()
    #: On an axis of names. Name n stands at -n, so that the first is at the top.
    names: tuple[str, ...] | None = None
    #: False while there is nothing to show, and the range is made up.
    has_values: bool = True

    def position(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        start, end = self.coordinates
        return (self.scale.apply(value) - start) / (end - start)

    def value_at(self, position: float) -> float:
        start, end = self.coordinates
        return self.scale.invert(start + position * (end - start))

    @property
    def coordinates(self) -> tuple[float, float]:
        return self.scale.apply(self.low), self.scale.apply(self.high)

    def between(self, low: float, high: float) -> "ChartAxis":
        return replace(self, low=low, high=high)

    def describe(self, value: float) -> str:
        if self.names is not None:
            return self.names[round(-value)]
        return self.unit.in_full(value)

    def ticks(self, most: int = MOST_TICKS) -> list[AxisTick]:
        if self.names is not None:
            named = (AxisTick(-place, name) for place, name in enumerate(self.names))
            return [tick for tick in named if self.low <= tick.value <= self.high]
        if not self.has_values:
            return []
        return [
            AxisTick(value, self.unit.at_tick(value) if value else "0")
            for value in self._tick_values(most)
        ]

    def _tick_values(self, most: int) -> list[float]:
        if stops := self._stops_with_room(most):
            return stops
        if self.scale is Scale.LOG:
            return _log_ticks(self.low, self.high, most)
        if self.scale is Scale.NINES:
            beyond = _log_ticks(100 - self.high, 100 - self.low, most)
            return [100 - percent for percent in reversed(beyond)]
        multiple = self.unit.multiple
        ticks = _linear_ticks(self.low / multiple, self.high / multiple, most)
        if self.unit.whole:
            ticks = [tick for tick in ticks if math.isclose(tick, round(tick))]
        return [tick * multiple for tick in ticks]

    def _stops_with_room(self, most: int) -> list[float]:
        least_gap = 0.6 / most
        kept: list[float] = []
        for stop in self.stops:
            has_room = not kept or self.position(stop) - self.position(kept[-1]) > least_gap
            if self.low <= stop <= self.high and has_room:
                kept.append(stop)
        return kept


def _round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least this."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * n for n in (1, 2, 5, 10) if decade * n >= least * (1 - _SLACK))


def _linear_ticks(low: float, high: float, most: int) -> list[float]:
    step = _round_step((high - low) / (most - 1))
    first = math.ceil(low / step - _SLACK)
    last = math.floor(high / step + _SLACK)
    return [number * step for number in range(first, last + 1)]


def _log_grid(low: float, high: float, factors: Sequence[int]) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    grid = (factor * 10.0**decade for decade in decades for factor in factors)
    return [value for value in grid if low * (1 - _SLACK) <= value <= high * (1 + _SLACK)]


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    ticks = _log_grid(low, high, (1, 2, 5))
    if len(ticks) < 3:  # So short a stretch of the scale is nearly linear.
        return _linear_ticks(low, high, min(most, 6))
    if len(ticks) <= most:
        return ticks
    decades = _log_grid(low, high, (1,))
    return decades[:: math.ceil(len(decades) / most)]


def linear_axis(title: str, values: Iterable[float], unit: Notation = NUMBER) -> ChartAxis:
    """It holds zero, so that a small difference looks small, and ends at round values."""
    multiples = [0, *(value / unit.multiple for value in values)]
    lowest = min(multiples)
    highest = max(multiples)
    if not highest - lowest > _SLACK:
        return ChartAxis(title, 0, 1, unit, has_values=False)
    step = _round_step((highest - lowest) / 5.5)
    first = math.floor(lowest / step * 1.02)
    last = math.floor(highest / step * 1.02) + 1
    return ChartAxis(title, first * step * unit.multiple, last * step * unit.multiple, unit)


def latency_axis(title: str, values_us: Iterable[float]) -> ChartAxis:
    values = [min(value, _LARGEST_US) for value in values_us if value >= _SMALLEST]
    if not values:
        return ChartAxis(title, 1, 1000, LATENCY, Scale.LOG, has_values=False)
    least = min(values)
    most = max(values)
    grid = _log_grid(least / 10, most * 10, (1, 2, 5))
    low = max(value for value in grid if value < least)
    high = min(value for value in grid if value > most)
    return ChartAxis(title, low, high, LATENCY, Scale.LOG)


def doubling_axis(title: str, values: Iterable[float]) -> ChartAxis:
    """For depths and block sizes, of which each is about twice the last."""
    stops = tuple(sorted({max(value, _SMALLEST) for value in values})) or (1,)
    return ChartAxis(
        title, low=stops[0] / 1.25, high=stops[-1] * 1.25, unit=COUNT, scale=Scale.LOG, stops=stops
    )


def block_size_axis(sizes_kib: Iterable[float]) -> ChartAxis:
    def in_full(size_kib: float) -> str:
        return format_size(size_kib * 1024, binary=True)

    def at_tick(size_kib: float) -> str:
        return in_full(size_kib).replace(" KiB", "K").replace(" MiB", "M")

    return replace(doubling_axis("Block size", sizes_kib), unit=Notation(in_full, at_tick))


def counting_axis(title: str, values: Iterable[float]) -> ChartAxis:
    stops = tuple(sorted(set(values)))
    return ChartAxis(title, 0.5, max([1, *stops]) + 0.5, COUNT._replace(whole=True), stops=stops)


def names_axis(names: Sequence[str]) -> ChartAxis:
    shown = tuple(shortened(name, 44) for name in names)
    return ChartAxis("", 0.4 - max(len(names), 1), 0.6, names=shown)


_HOURS = named_notation("hours", 3600)
_MINUTES = named_notation("minutes", 60)
_SECONDS = named_notation("seconds")


def time_axis(longest_s: float) -> ChartAxis:
    """Its values are seconds, whatever unit its ticks are in."""
    if longest_s >= 3 * 3600:
        return linear_axis("Hours", [longest_s], _HOURS)
    if longest_s >= 5 * 60:
        return linear_axis("Minutes", [longest_s], _MINUTES)
    return linear_axis("Seconds", [longest_s], _SECONDS)


def shortened(text: str, most: int) -> str:
    """Cuts from the middle, since names that are alike differ at their ends."""
    if len(text) <= most:
        return text
    start = most // 3
    return f"{text[:start]}…{text[start + 1 - most :]}"
