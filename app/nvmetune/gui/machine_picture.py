"""The machine's picture. Each drive is a real button, so keys and screen readers reach it."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QFontMetricsF, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from nvmetune.gui.theme import current_theme
from nvmetune.machine.picture import Box, draw_machine
from nvmetune.machine.summary import MachineSummary

_LEAST_SCALE = 0.72


def _font(widget: QWidget, unit: float, bold: bool = False, scale: float = 1) -> QFont:
    font = QFont(widget.font())
    font.setPixelSize(max(7, round(unit * 0.7 * scale)))
    font.setBold(bold)
    return font


def _paint_box(widget: QWidget, painter: QPainter, box: Box, area: QRectF, chosen: bool) -> None:
    theme = current_theme()
    unit = area.height() / box.height
    edge = theme.warning if box.trouble else theme.rule
    painter.setPen(QPen(theme.accent, 2) if chosen else QPen(edge, 1))
    if box.trouble:
        painter.setBrush(theme.tint(theme.warning))
    elif chosen:
        painter.setBrush(theme.tint(theme.accent))
    else:
        painter.setBrush(theme.card if box.drive else theme.tint(theme.muted))
    painter.drawRoundedRect(area.adjusted(1, 1, -1, -1), 6, 6)
    for number, text in enumerate(box.lines):
        is_title = number == 0
        if box.trouble and box.drive and number == len(box.lines) - 1:
            painter.setPen(theme.warning)
        else:
            painter.setPen(theme.ink if is_title else theme.muted)
        painter.setFont(_font(widget, unit, bold=is_title, scale=1 if is_title else 0.92))
        top = area.top() + unit * (0.27 + number)
        line = QRectF(area.left() + unit / 2, top, area.width() - unit * 0.75, unit)
        marked = f"▸ {text}" if chosen and is_title else text
        metrics = QFontMetricsF(painter.font())
        shown = metrics.elidedText(marked, Qt.TextElideMode.ElideRight, line.width())
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, shown)


class DriveButton(QAbstractButton):
    def __init__(self, box: Box, parent: QWidget) -> None:
        super().__init__(parent)
        self.box = box
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(". ".join(box.lines))

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            _paint_box(self, painter, self.box, QRectF(self.rect()), self.isChecked())
            if self.hasFocus():
                painter.setPen(QPen(current_theme().ink, 1, Qt.PenStyle.DotLine))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(3.5, 3.5, -3.5, -3.5), 4, 4)


class MachinePicture(QWidget):
    drive_chosen = Signal(str)

    def __init__(self, machine: MachineSummary, with_cards: bool) -> None:
        super().__init__()
        self._draw = partial(draw_machine, machine, with_cards=with_cards)
        self._picture = self._draw(0)
        self._unit = self._full_unit = self.fontMetrics().height() * 1.3
        self.setMinimumWidth(round(self._picture.width * self._unit * _LEAST_SCALE))
        self.buttons = {
            box.drive: DriveButton(box, self) for box in self._picture.boxes if box.drive
        }
        for name, each in self.buttons.items():
            each.clicked.connect(lambda _=False, name=name: self.drive_chosen.emit(name))

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._picture = self._draw(self.width() / self._full_unit)
        self._unit = self.width() / self._picture.width
        self.setFixedHeight(round(self._picture.height * self._unit) + 2)
        for box in self._picture.boxes:
            if box.drive:
                self.buttons[box.drive].setGeometry(self._area(box).toRect())

    def _area(self, box: Box) -> QRectF:
        return QRectF(*(length * self._unit for length in (box.x, box.y, box.width, box.height)))

    def paintEvent(self, _: QPaintEvent) -> None:
        theme = current_theme()
        unit = self._unit
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(_font(self, unit, scale=0.85))
            for wire in self._picture.wires:
                points = [QPointF(x * unit, y * unit) for x, y in wire.points]
                painter.setPen(QPen(theme.warning if wire.trouble else theme.muted, 1.5))
                painter.drawPolyline(points)
                if wire.label:
                    width = QFontMetricsF(painter.font()).horizontalAdvance(wire.label)
                    painter.drawText(points[-1] - QPointF(width + unit / 3, unit / 3), wire.label)
            for box in self._picture.boxes:
                if not box.drive:
                    _paint_box(self, painter, box, self._area(box), chosen=False)
