"""What else goes along a study's time: where its points change, and its heat and CPU."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from nvmetune.present.charts.axes import Notation, linear_axis, time_axis
from nvmetune.present.charts.model import BLUE, ORANGE, Chart, Mark, Series
from nvmetune.present.charts.rates import CELSIUS, stretches
from nvmetune.results.model import Point, Slice

#: More would hide the curve.
_MOST_MARKS = 40
_PERCENT = Notation("{:.0f}% of one core".format, "{:.9g}%".format)


def with_point_marks(chart: Chart, points: Sequence[Point]) -> Chart:
    starts = [slices[0].at_s - slices[0].seconds for _, slices in _turns(points)][1:]
    if not starts or len(starts) > _MOST_MARKS:
        return chart
    marks = [
        Mark(name="" if n else "Next point", x=at_s, is_short=True) for n, at_s in enumerate(starts)
    ]
    return replace(chart, marks=marks)


def with_heat(chart: Chart, slices: Sequence[Slice]) -> Chart:
    if not (series := _heat(slices)):
        return chart
    right = linear_axis("°C (dashed)", (y for each in series for y in each.ys), CELSIUS)
    return replace(chart, right=right, series=[*chart.series, *series])


def cpu_and_heat(points: Sequence[Point]) -> Chart | None:
    """The CPU's use is known only as each point's mean."""
    turns = _turns(points)
    busy = [(point.cpu_percent, slices) for point, slices in turns if point.cpu_percent is not None]
    if not busy or len(busy) > _MOST_MARKS:
        return None
    series = [
        Series(
            name="" if place else "CPU",
            xs=[slices[0].at_s - slices[0].seconds, slices[-1].at_s],
            ys=[percent, percent],
            colour=BLUE,
        )
        for place, (percent, slices) in enumerate(busy)
    ]
    every = [piece for _, slices in turns for piece in slices]
    chart = Chart(
        title="CPU use over time",
        x=time_axis(every[-1].at_s),
        y=linear_axis("Each point's mean", (percent for percent, _ in busy), _PERCENT),
        series=series,
    )
    return with_heat(chart, every)


def _heat(slices: Sequence[Slice]) -> list[Series]:
    known = [piece for piece in slices if piece.celsius is not None]
    return [
        Series(
            name="" if place else "°C",
            xs=[piece.at_s for piece in stretch],
            ys=[piece.celsius or 0 for piece in stretch],
            colour=ORANGE,
            dashed=True,
            on_right=True,
        )
        for place, stretch in enumerate(stretches(known))
    ]


def _turns(points: Sequence[Point]) -> list[tuple[Point, list[Slice]]]:
    """Each time that a point had the drive, in order."""
    owned = [(place, piece) for place, point in enumerate(points) for piece in point.timeline]
    owned.sort(key=lambda pair: pair[1].at_s)
    turns = groupby(owned, key=lambda pair: pair[0])
    return [(points[place], [piece for _, piece in turn]) for place, turn in turns]
