"""Draws the chart model with pyqtgraph. Slow to import, so only a step that shows charts does."""

import html
from collections.abc import Sequence

import pyqtgraph
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from nvmetune.charts.model import Axis, Chart, Series
from nvmetune.gui.theme import Theme, current_theme
from nvmetune.gui.widgets import column, label, row

_MOST_LEGEND_NAMES, _LONGEST_NAME = 6, 24


class _Axis(pyqtgraph.AxisItem):  # type: ignore[misc]
    def boundingRect(self) -> QRectF:
        """pyqtgraph drops a label that sticks out, as the first and the last do."""
        return QRectF(super().boundingRect()).adjusted(-30, -12, 30, 12)


class ChartView(QFrame):
    """The view runs from 0 to 1 both ways: the model has settled scales and ticks."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.chart: Chart | None = None
        self._title, self._legend = label(role="strong", wrap=False), label(role="small")
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self._legend.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.plot = pyqtgraph.PlotWidget(
            enableMenu=False, axisItems={side: _Axis(side) for side in ("left", "bottom", "right")}
        )
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        self.plot.getPlotItem().setContentsMargins(0, 10, 22, 0)
        self.plot.wheelEvent = lambda event: event.ignore()  # The page scrolls instead.
        self._axes: dict[str, tuple[Axis | None, Theme]] = {}
        self._curves: list[pyqtgraph.PlotDataItem] = []
        self._bars = pyqtgraph.BarGraphItem(x=[], height=[], width=0)
        self.plot.addItem(self._bars)
        top = row(self._title, self._legend, grow=self._legend)
        layout = column(top, self.plot, gap=0, grow=self.plot)
        layout.setContentsMargins(10, 7, 8, 4)
        self.setLayout(layout)
        self.setMinimumHeight(self.fontMetrics().height() * 9)

    def draw(self, chart: Chart) -> None:
        self.chart, theme = chart, current_theme()
        self._title.setText(chart.title)
        self.plot.setAccessibleName(chart.title)
        self.plot.setBackground(theme.card)
        self._legend.setText(_legend(chart.series, theme))
        for side, axis in (("bottom", chart.x), ("left", chart.y), ("right", chart.right)):
            if self._axes.get(side) != (axis, theme):
                self._axes[side] = axis, theme
                self._set_axis(side, axis, theme)
        lines = [series for series in chart.series if series.style != "bars"]
        while len(self._curves) < len(lines):
            self._curves.append(self.plot.plot())
        for curve, series in zip(self._curves, lines, strict=False):
            colour = _colour(series, theme)
            dashes = Qt.PenStyle.DashLine if series.dashed else Qt.PenStyle.SolidLine
            marked = series.style == "markers" or len(series.xs) == 1
            # A wide line takes ten times as long as one path, but dashes need one.
            curve.curve.setSegmentedLineMode("off" if series.dashed else "on")
            curve.setData(
                *chart.positions(series),
                pen=pyqtgraph.mkPen(colour, width=1.5 * self.devicePixelRatioF(), style=dashes),
                antialias=True,
                symbol=("s" if series.dashed else "o") if marked else None,
                symbolSize=7,
                symbolBrush=colour,
                symbolPen=None,
            )
        for curve in self._curves[len(lines) :]:
            curve.setData([], [])
        self._draw_bars(chart, theme)

    def _draw_bars(self, chart: Chart, theme: Theme) -> None:
        bars = [
            (x, y, _colour(series, theme))
            for series in chart.series
            if series.style == "bars"
            for x, y in zip(*chart.positions(series), strict=True)
        ]
        self._bars.setVisible(bool(bars))
        if bars:
            xs, heights, colours = map(list, zip(*bars, strict=True))
            width = min(0.14, 0.7 / (chart.x.high - chart.x.low))
            self._bars.setOpts(x=xs, height=heights, width=width, brushes=colours, pen=theme.card)

    def _set_axis(self, side: str, axis: Axis | None, theme: Theme) -> None:
        self.plot.showAxis(side, axis is not None)
        if axis is None:
            return
        item = self.plot.getAxis(side)
        item.enableAutoSIPrefix(False)
        item.setTicks([[(axis.position(value), text) for value, text in axis.ticks], []])
        item.setPen(theme.rule)
        item.setTickPen(theme.rule)
        item.setTextPen(theme.muted)
        item.setStyle(hideOverlappingLabels=False, tickAlpha=255)
        item.setGrid(side != "right" and 255)
        item.setZValue(-1000)
        item.setLabel(html.escape(axis.title), color=theme.muted.name())
        if side != "bottom":
            metrics = self.fontMetrics()
            widest = max((metrics.horizontalAdvance(text) for _, text in axis.ticks), default=0)
            item.setWidth(max(widest, metrics.height() * 2) + metrics.height() * 2)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.chart:
            self.draw(self.chart)
        super().changeEvent(event)


class ChartGrid(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.views: list[ChartView] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(8)

    def draw(self, charts: Sequence[Chart]) -> None:
        while len(self.views) < len(charts):
            line, place = divmod(len(self.views), 2)
            self.views.append(ChartView())
            self._grid.addWidget(self.views[-1], line, place)
            self._grid.setRowStretch(line, 1)
            self._grid.setColumnStretch(place, 1)
        for view, chart in zip(self.views, charts, strict=False):
            view.draw(chart)


def _colour(series: Series, theme: Theme) -> QColor:
    return QColor(theme.series[series.colour % len(theme.series)])


def _legend(all_series: Sequence[Series], theme: Theme) -> str:
    def entry(series: Series) -> str:
        name = series.name[:_LONGEST_NAME] + "…" * (len(series.name) > _LONGEST_NAME)
        mark = "■" if series.dashed and series.style == "markers" else "●"
        shown = html.escape(name).replace(" ", "&nbsp;")
        return f'<span style="color: {_colour(series, theme).name()}">{mark}</span>&nbsp;{shown}'

    return "&nbsp; ".join([entry(each) for each in all_series if each.name][:_MOST_LEGEND_NAMES])
