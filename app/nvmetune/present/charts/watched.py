"""The charts of a watch. Where the kernel counted nothing there is a gap, and never a zero."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from nvmetune.present.charts.axes import (
    ChartAxis,
    Notation,
    latency_axis,
    linear_axis,
    named_notation,
    time_axis,
)
from nvmetune.present.charts.model import GREY, LIGHT_COLOURS, Chart, Series, Style
from nvmetune.present.charts.rates import IOPS
from nvmetune.present.tables.watched import named_ranges
from nvmetune.results.watched import Activity, Stretch, Traced, WatchedDevice

Disks = Sequence[WatchedDevice]
Stretches = Sequence[Stretch]
_Figure = Callable[[Activity], float | None]
_PERCENT = Notation("{:.0f}%".format, "{:.9g}%".format)
_CELSIUS = Notation("{:.0f} °C".format)
_FEWEST_SECONDS = 10
#: A line at 100% stays clear of the chart's edge.
_OVER_ALL_PERCENT = 104


def iops(disks: Disks, stretches: Stretches) -> Chart:
    series = _of_each(disks, stretches, {"": lambda activity: activity.iops})
    return _over_time("IOPS", stretches, IOPS.axis(_ys(series)), series)


def speeds(disks: Disks, stretches: Stretches) -> Chart:
    figures: dict[str, _Figure] = {
        "read": lambda activity: activity.read_mb_s,
        "write": lambda activity: activity.write_mb_s,
    }
    series = _of_each(disks, stretches, figures)
    axis = linear_axis("MB/s", _ys(series), named_notation("MB/s"))
    return _over_time("MB/s", stretches, axis, series)


def mean_latency(disks: Disks, stretches: Stretches) -> Chart:
    series = _of_each(disks, stretches, {"": lambda activity: activity.mean_us})
    return _over_time("Mean latency", stretches, latency_axis("Latency", _ys(series)), series)


def depth_and_pressure(disks: Disks, stretches: Stretches) -> Chart:
    series = _of_each(disks, stretches, {"": lambda activity: activity.mean_depth})
    axis = linear_axis("Requests in flight", _ys(series))
    shares = [each.pressure_share for each in stretches]
    percents = [None if share is None else 100 * share for share in shares]
    pressure = [
        replace(line, dashed=True, on_right=True)
        for line in _lines("Pressure", GREY, stretches, percents)
    ]
    if not pressure:
        return _over_time("Queue depth", stretches, axis, series)
    chart = _over_time("Queue depth and pressure", stretches, axis, [*series, *pressure])
    return replace(
        chart, right=ChartAxis("Time spent waiting (dashed)", 0, _OVER_ALL_PERCENT, _PERCENT)
    )


def flushes_and_discards(disks: Disks, stretches: Stretches) -> Chart:
    figures: dict[str, _Figure] = {
        "flushes": lambda activity: activity.per_second(activity.counts.flushes),
        "discards": lambda activity: activity.per_second(activity.counts.discards),
    }
    series = _of_each(disks, stretches, figures)
    axis = linear_axis("Each second", _ys(series))
    return _over_time("Flushes and discards", stretches, axis, series)


def temperature(disks: Disks, stretches: Stretches) -> Chart:
    series = _of_each(disks, stretches, {"": lambda activity: activity.celsius})
    return _over_time("Temperature", stretches, linear_axis("°C", _ys(series), _CELSIUS), series)


def histogram(by_disk: Mapping[str, Traced]) -> Chart:
    """In steps, since the tracer tells only between which powers of two a request lay."""
    series = []
    for colour, (name, ranges) in enumerate(named_ranges(by_disk).items()):
        requests = sum(ranges.values())
        doublings = round(math.log2(max(ranges) / min(ranges)))
        xs = [min(ranges) / 2e3]
        ys = [0.0]
        for most_ns in (min(ranges) << step for step in range(doublings + 1)):
            xs += [most_ns / 2e3, most_ns / 1e3]
            ys += [100 * ranges.get(most_ns, 0) / requests] * 2
        series.append(Series(name=name, xs=[*xs, xs[-1]], ys=[*ys, 0], colour=colour))
    shares = linear_axis("Share of requests", _ys(series), _PERCENT)
    return Chart(
        title="Latency histogram",
        x=latency_axis("Latency at the drive", (x for each in series for x in each.xs)),
        y=shares.between(0, min(shares.high, _OVER_ALL_PERCENT)),
        series=series,
    )


def _over_time(title: str, stretches: Stretches, y: ChartAxis, series: list[Series]) -> Chart:
    last_s = stretches[-1].at_s if stretches else 0
    first_s = stretches[0].at_s - stretches[0].seconds if stretches else 0
    x = time_axis(max(last_s, _FEWEST_SECONDS))
    if first_s >= 1:  # The live view moves along.
        x = x.between(first_s, last_s)
    return Chart(title=f"{title} over time", x=x, y=y, series=series)


def _of_each(disks: Disks, stretches: Stretches, figures: Mapping[str, _Figure]) -> list[Series]:
    """Each keeps its colour. Of many, only those that are ever above zero are drawn."""
    series: list[Series] = []
    for colour, (disk, kind) in enumerate(itertools.product(disks, figures)):
        values = [figures[kind](stretch.of(disk)) for stretch in stretches]
        if any(values) or len(disks) == 1:
            name = f"{disk.name} {kind}".strip()
            series += _lines(name, colour % len(LIGHT_COLOURS), stretches, values)
    return series


def _lines(
    name: str, colour: int, stretches: Stretches, values: Sequence[float | None]
) -> Iterator[Series]:
    pairs = zip(stretches, values, strict=True)
    for is_gap, group in itertools.groupby(pairs, key=lambda pair: pair[1] is None):
        if not is_gap:
            known = list(group)
            yield Series(
                name=name,
                xs=[stretch.at_s for stretch, _ in known],
                ys=[value or 0 for _, value in known],
                colour=colour,
                style=Style.LINE if len(known) > 1 else Style.MARKERS,
            )
            name = ""  # The legend has it once.


def _ys(series: Sequence[Series]) -> Iterator[float]:
    return (y for each in series for y in each.ys)
