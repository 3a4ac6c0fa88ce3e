"""One description of a chart, in measured units, which the window and the PDF both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nvmetune.present.charts.axes import ChartAxis
from nvmetune.present.charts.axes import latency_axis as latency_axis
from nvmetune.present.charts.axes import linear_axis as linear_axis
from nvmetune.present.charts.axes import shortened as shortened
from nvmetune_core.ids import Id

#: A chart in the window has less room than one on paper.
MOST_CURVES_ON_SCREEN = 4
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
#: Places in both lists.
BLUE = 0
ORANGE = 1
GREEN = 2
PURPLE = 3
GREY = 4
CYAN = 6
RED = 7
#: A heat map's cell is as strong as this power of its share, so that 1 in 10,000 still shows.
HEAT_EXPONENT = 1 / 5
_NEAR_PIXELS = 24
_SHORT_MARK = 0.05


class Style(Id):
    LINE = "line"
    #: A line with a dot at each value.
    MARKERS = "markers"
    #: Rings around values of another series, with no line.
    RINGS = "rings"
    #: They run from the left.
    BARS = "bars"


@dataclass(frozen=True, kw_only=True)
class Series:
    #: Empty for one that stays out of the legend.
    name: str = ""
    xs: Sequence[float]
    ys: Sequence[float]
    colour: int
    style: Style = Style.LINE
    dashed: bool = False
    on_right: bool = False


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A dashed line across the whole chart, at one value of x."""

    name: str = ""
    x: float
    colour: int = GREY
    #: One of many stands on the axis as a short stroke, and leaves the curve clear.
    is_short: bool = False


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    x: ChartAxis
    y: ChartAxis
    right: ChartAxis | None = None
    series: Sequence[Series] = ()
    marks: Sequence[Mark] = ()
    #: Columns of shares from 0 to 1, each from the bottom up. Together they fill both axes.
    heat: Sequence[Sequence[float]] = ()
    #: Whether each series is one point's latencies, so that a reader may choose which are drawn.
    is_of_chosen_points: bool = False

    @property
    def rows(self) -> int:
        """How many names need a line of their own."""
        return len(self.y.names or ())

    @property
    def drawn(self) -> list[Series]:
        """The series, and then the marks as lines from the bottom to the top."""
        lines = (
            Series(
                name=mark.name,
                xs=[mark.x, mark.x],
                ys=[self.y.low, self.y.value_at(_SHORT_MARK) if mark.is_short else self.y.high],
                colour=mark.colour,
                dashed=not mark.is_short,
            )
            for mark in self.marks
        )
        return [*self.series, *lines]

    def y_axis_of(self, series: Series) -> ChartAxis:
        return self.right if series.on_right and self.right else self.y

    def positions(self, series: Series) -> tuple[list[float], list[float]]:
        """From 0 to 1 along each axis."""
        y_axis = self.y_axis_of(series)
        return list(map(self.x.position, series.xs)), list(map(y_axis.position, series.ys))

    def read_out(self, x: float, y: float, size: tuple[float, float]) -> str | None:
        """What lies at or near these values, when the whole chart takes `size` pixels."""
        across = self.x.position(x)
        up = self.y.position(y)
        if self.heat and 0 <= across < 1 and 0 <= up < 1:
            column = self.heat[int(across * len(self.heat))]
            share = column[int(up * len(column))]
            return f"{self.x.describe(x)}, {self.y.describe(y)}: {100 * share:.2g}% of requests"
        width, height = size
        nearest = None
        least_distance: float = _NEAR_PIXELS
        for series in self.series:
            for index, (at_x, at_y) in enumerate(zip(*self.positions(series), strict=True)):
                distance = math.hypot((at_x - across) * width, (at_y - up) * height)
                if distance < least_distance:
                    least_distance = distance
                    nearest = series, index
        return self._describe(*nearest) if nearest else None

    def _describe(self, series: Series, index: int) -> str:
        x = self.x.describe(series.xs[index])
        y = self.y_axis_of(series).describe(series.ys[index])
        return " · ".join(filter(None, (series.name, x, y)))
