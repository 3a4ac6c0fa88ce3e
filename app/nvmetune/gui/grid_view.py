"""The grid of speeds in large type, each over its bar."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from nvmetune.gui.theme import current_theme, mix
from nvmetune.gui.widgets import Label, column, label
from nvmetune.present.grid_model import EMPTY_GRID, Grid, GridRow

_RADIUS = 4


class _Cell(Label):
    def __init__(self) -> None:
        super().__init__()
        self.share = 0.0
        self.setProperty("role", "figure")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setIndent(10)
        self.setMinimumWidth(self.fontMetrics().height() * 7)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = current_theme()
        ground = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(mix(theme.card, theme.ink, 0.055))
            painter.drawRoundedRect(ground, _RADIUS, _RADIUS)
            painter.setClipRect(QRectF(0, 0, ground.width() * self.share, ground.height()))
            painter.setBrush(mix(theme.card, theme.accent, 0.3))
            painter.drawRoundedRect(ground, _RADIUS, _RADIUS)
        super().paintEvent(event)


class _Line:
    def __init__(self, layout: QGridLayout, place: int) -> None:
        self._title = label(role="strong", wrap=False)
        self._test = label(role="small", wrap=False)
        self._cells = _Cell(), _Cell()
        layout.addLayout(column(self._title, self._test, gap=0), place, 0)
        for side, cell in enumerate(self._cells, 1):
            layout.addWidget(cell, place, side)

    def show(self, grid: Grid, row: GridRow | None) -> None:
        for widget in (self._title, self._test, *self._cells):
            widget.setVisible(row is not None)
        if row is None:
            return
        self._title.setText(row.title)
        self._test.setText(row.test)
        for view, cell, heading in zip(
            self._cells, (row.read, row.write), grid.header, strict=True
        ):
            view.share = grid.share_of(cell)
            view.setText(cell.text)
            view.setAccessibleName(f"{row.title}, {heading}: {cell.text}")
            view.update()


class GridView(QWidget):
    def __init__(self, grid: Grid = EMPTY_GRID) -> None:
        super().__init__()
        self.grid = grid
        self._lines: list[_Line] = []
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setHorizontalSpacing(8)
        self._layout.setVerticalSpacing(5)
        self._headings: list[QLabel] = []
        for side in (1, 2):
            heading = label(role="small", wrap=False)
            heading.setAlignment(Qt.AlignmentFlag.AlignRight)
            heading.setIndent(10)
            self._headings.append(heading)
            self._layout.addWidget(heading, 0, side)
            self._layout.setColumnStretch(side, 1)
        self.show_grid(grid)

    def show_grid(self, grid: Grid) -> None:
        self.grid = grid
        for heading, words in zip(self._headings, grid.header, strict=True):
            heading.setText(words)
        while len(self._lines) < len(grid.rows):
            self._lines.append(_Line(self._layout, len(self._lines) + 1))
        for place, line in enumerate(self._lines):
            line.show(grid, grid.rows[place] if place < len(grid.rows) else None)
