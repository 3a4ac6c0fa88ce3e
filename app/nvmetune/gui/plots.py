"""Charts with their titles and legends. Slow to import, so only a step that shows charts does."""

import html
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QWidget

from nvmetune.gui.theme import Theme, current_theme
from nvmetune.gui.widgets import button, column, label, set_tone
from nvmetune.gui.zoomable_plot import ZoomablePlot, colour_of
from nvmetune.present.charts.axes import shortened
from nvmetune.present.charts.model import Chart, Series, Style

_MOST_LEGEND_NAMES = 8
_LONGEST_NAME = 27
_HOW_TO_ZOOM = (
    "Zoom by dragging a box, with Ctrl and the wheel, or with + and -. "
    "Move with Shift and a drag, or with the arrows. A double click or Home goes back."
)


class ChartView(QFrame):
    def __init__(self, can_grow: bool = True) -> None:
        super().__init__()
        self.setProperty("role", "card")
        #: The same chart in a window of its own.
        self.enlarged: ChartView | None = None
        self.chart: Chart | None = None
        self._theme: Theme | None = None
        self._read_out = ""
        self._title = label(role="strong", wrap=False)
        self._title.setToolTip(_HOW_TO_ZOOM)
        self._legend = label(role="small")
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self.plot = ZoomablePlot()
        self.plot.setAccessibleDescription(_HOW_TO_ZOOM)
        self.plot.installEventFilter(self)
        self.plot.viewport().installEventFilter(self)
        self.plot.zoom_changed.connect(self._on_zoom)
        # It floats over the plot's corner, so that the plot keeps its size under the pointer.
        self.reset_button = button("Show all", self.plot.reset_zoom, "link")
        self.reset_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reset_button.setToolTip(_HOW_TO_ZOOM)
        corner = QGridLayout(self.plot)
        corner.setContentsMargins(0, 0, 0, 0)
        corner.addWidget(
            self.reset_button, 0, 0, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
        )
        self.reset_button.hide()
        self.enlarge_button = button("Enlarge", self._enlarge, "link")
        corner.addWidget(
            self.enlarge_button, 0, 0, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
        )
        self.enlarge_button.setVisible(can_grow)
        layout = column(self._title, self._legend, self.plot, gap=0, grow=self.plot)
        layout.setContentsMargins(10, 7, 8, 4)
        self.setLayout(layout)
        self.setMinimumHeight(self.fontMetrics().height() * 7)

    def draw(self, chart: Chart) -> None:
        theme = current_theme()
        if theme != self._theme:
            self.plot.setBackground(theme.card)
        elif chart == self.chart:
            return
        self.chart = chart
        self._theme = theme
        self._title.setText(chart.title)
        self.plot.setAccessibleName(chart.title)
        self._show_legend()
        self.plot.draw(chart, theme)
        if self.enlarged:
            self.enlarged.draw(chart)

    def _enlarge(self) -> None:
        assert self.chart
        dialog = QDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(self.chart.title)
        self.enlarged = ChartView(can_grow=False)
        self.enlarged.draw(self.chart)
        dialog.setLayout(column(self.enlarged))
        dialog.finished.connect(self._forget_the_enlarged)
        dialog.resize(self.window().size() * 0.95)
        dialog.open()

    def _forget_the_enlarged(self) -> None:
        self.enlarged = None

    def _on_zoom(self) -> None:
        self.reset_button.setVisible(self.plot.is_zoomed)

    def _show_legend(self) -> None:
        """Under the pointer, a read-out takes the legend's place."""
        # A legend of two lines keeps its room, or the plot would move under the pointer.
        self._legend.setMinimumHeight(self._legend.height() if self._read_out else 0)
        if self._read_out:
            self._legend.setText(f"<b>{html.escape(self._read_out)}</b>")
        elif self.chart and self._theme:
            self._legend.setText(_legend(self.chart.drawn, self._theme))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseMove:
            if not event.buttons():
                self._read_out = self.plot.read_out(event.position()) or ""
                self._show_legend()
        elif event.type() == QEvent.Type.Leave:
            self._read_out = ""
            self._show_legend()
        elif event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            set_tone(self, "focus" if event.type() == QEvent.Type.FocusIn else "")
        return super().eventFilter(watched, event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.chart:
            self._theme = None  # The font may be new as well.
            self.draw(self.chart)
        super().changeEvent(event)


class ChartGrid(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.views: list[ChartView] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(8)
        for place in (0, 1):
            self._grid.setColumnStretch(place, 1)

    def draw(self, charts: Sequence[Chart]) -> None:
        """Two side by side, and the same places each time."""
        while len(self.views) < len(charts):
            line, place = divmod(len(self.views), 2)
            self.views.append(ChartView())
            self._grid.addWidget(self.views[-1], line, place)
            self._grid.setRowStretch(line, 1)
        for view, chart in zip(self.views, charts, strict=False):
            view.draw(chart)

    def lay_out(self, charts: Sequence[Chart]) -> Iterator[None]:
        """In steps, for a page that scrolls. Names, a heat map and an odd one get a whole row."""
        waiting: ChartView | None = None
        for chart in charts:
            view = ChartView()
            yield
            view.draw(chart)
            yield
            text_lines = 7 + 1.6 * max(chart.rows, 3) if chart.rows else 17
            view.setFixedHeight(round(self.fontMetrics().height() * text_lines))
            self.views.append(view)
            if chart.rows or chart.heat:
                if waiting:
                    self._add_row(waiting)
                    waiting = None
                self._add_row(view)
            elif waiting:
                self._add_row(waiting, view)
                waiting = None
            else:
                waiting = view
        if waiting:
            self._add_row(waiting)

    def draw_chosen_points(self, charts: Sequence[Chart]) -> None:
        views = [view for view in self.views if view.chart and view.chart.is_of_chosen_points]
        for view, chart in zip(views, charts[-len(views) :], strict=False):
            view.draw(chart)

    def _add_row(self, *views: ChartView) -> None:
        line = self._grid.rowCount() if self._grid.count() else 0
        for place, view in enumerate(views):
            self._grid.addWidget(view, line, place, 1, 2 // len(views))


def _legend(all_series: Sequence[Series], theme: Theme) -> str:
    named = [series for series in all_series if series.name]
    entries = [_legend_entry(series, theme) for series in named[:_MOST_LEGEND_NAMES]]
    if more := named[_MOST_LEGEND_NAMES:]:
        entries.append(f"and&nbsp;{len(more)}&nbsp;more")
    return "&nbsp; ".join(entries)


def _legend_entry(series: Series, theme: Theme) -> str:
    if series.style is Style.RINGS:
        symbol = "○"
    elif series.style is Style.MARKERS and series.dashed:
        symbol = "■"
    else:
        symbol = "●"
    name = html.escape(shortened(series.name, _LONGEST_NAME)).replace(" ", "&nbsp;")
    return f'<span style="color: {colour_of(series, theme).name()}">{symbol}</span>&nbsp;{name}'
