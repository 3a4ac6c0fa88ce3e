"""A network study's bit rate, and what it costs at each end."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from nvmetune.present.charts.axes import Notation, counting_axis, linear_axis, names_axis
from nvmetune.present.charts.model import Chart, Mark, Series, Style
from nvmetune.results import network
from nvmetune.results.keys import Axis
from nvmetune.results.model import Point

_ENDS = {"target_cores": "target", "host_cores": "initiator", "both_cores": "both ends"}
_PLAIN = Notation("{:,g}".format)
_TIMES = Notation("{:g}×".format)
_MOST_BARS = 24


def network_charts(points: Sequence[Point], axis: Axis) -> list[Chart]:
    per_core = {network.PER_CORE[cores]: end for cores, end in _ENDS.items()}
    charts = [
        _chart(points, axis, "Gb/s", {network.GBIT_S: ""}),
        _chart(points, axis, "Busy cores", _ENDS),
        _chart(points, axis, "IOPS a core", per_core),
        _chart(points, axis, "IOPS a core, over the kernel's", {network.RELATIVE: ""}),
    ]
    return [chart for chart in charts if chart]


def _chart(
    points: Sequence[Point], axis: Axis, title: str, figures: Mapping[str, str]
) -> Chart | None:
    """`figures` has each one's name in the legend."""
    values = [
        (point, name, own[figure])
        for point in points
        for own in [point.figures | network.network_figures(point, points)]
        for figure, name in figures.items()
        if figure in own
    ]
    if not values:
        return None
    is_relative = network.RELATIVE in figures
    amounts = [value for *_, value in values] + ([1] if is_relative else [])
    amount_axis = linear_axis(title, amounts, _TIMES if is_relative else _PLAIN)
    axis = points[0].axis or axis
    if axis is Axis.NONE:
        bars = values[:_MOST_BARS]
        return Chart(
            title=title,
            x=amount_axis,
            y=names_axis([_joined(point.label, name) for point, name, _ in bars]),
            series=[
                Series(
                    xs=[value for *_, value in bars],
                    ys=[-place for place in range(len(bars))],
                    colour=0,
                    style=Style.BARS,
                )
            ],
            marks=[Mark(name="Kernel", x=1)] if is_relative else [],
        )
    curves = defaultdict(list)
    for point, name, value in sorted(values, key=lambda each: each[0].x or 0):
        curves[_joined(point.chart, point.series, name)].append((point.x or 0, value))
    return Chart(
        title=f"{title} against {axis.value.lower()}",
        x=counting_axis(axis.value, [point.x or 0 for point in points]),
        y=amount_axis,
        series=[
            Series(
                name=name,
                xs=[x for x, _ in curve],
                ys=[y for _, y in curve],
                colour=colour,
                style=Style.MARKERS,
            )
            for colour, (name, curve) in enumerate(curves.items())
        ],
    )


def _joined(*words: str) -> str:
    return ", ".join(filter(None, words))
