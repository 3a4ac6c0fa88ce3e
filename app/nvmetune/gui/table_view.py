"""Rows of plain text as a Qt model, and a view that is as high as its rows, sorts and copies."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    QSize,
    QSortFilterProxyModel,
    Qt,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QSizePolicy,
    QStyleOptionViewItem,
    QTableView,
)

from nvmetune.gui import widgets
from nvmetune.present.tables.model import Cell

Index = QModelIndex | QPersistentModelIndex
SORT_ROLE = Qt.ItemDataRole.UserRole
ROOT = QModelIndex()
#: A longer table scrolls within itself, and has one line for each row.
_MOST_ROWS_IN_SIGHT = 40
#: Of a longer table, only this many rows are measured for the columns' widths.
_MOST_ROWS_MEASURED = 200
#: With room for a heading's arrow.
_COLUMN_GAP = 22
_ROW_GAP = 6


class TableModel(QAbstractTableModel):
    """The columns after the first `wordy` hold numbers. With no `wordy`, all hold words."""

    def __init__(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell | str]],
        wordy: int | None = None,
        parent: QObject | None = None,
    ) -> None:
        super().__init__(parent)
        self.header = header
        self.wordy = len(header) if wordy is None else wordy
        self.cells = [[Cell(c) if isinstance(c, str) else c for c in row] for row in rows]
        #: The column that the view is sorted by, and the arrow that its heading shows.
        self._arrows: dict[int, str] = {}
        self._with_values = {
            column
            for row in self.cells
            for column, cell in enumerate(row)
            if cell.value is not None
        }

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.cells)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.header)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        cell = self.cells[index.row()][index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return cell.text
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._side_of(index.column()) | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.ToolTipRole:
            return widgets.tool_tip(cell.text, repeat=index.column() < self.wordy)
        if role == SORT_ROLE:
            if index.column() not in self._with_values:
                return _in_natural_order(cell.text)
            return -math.inf if cell.value is None else float(cell.value)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.header):
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{self.header[section]}{self._arrows.get(section, '')}"
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._side_of(section) | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.ToolTipRole:
            return widgets.tool_tip(self.header[section])
        return None

    def mark_sorted(self, column: int, order: Qt.SortOrder) -> None:
        """Qt's own arrow is painted over a heading that is aligned to the right."""
        self._arrows = {column: " ↑" if order == Qt.SortOrder.AscendingOrder else " ↓"}
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.header) - 1)

    def _side_of(self, column: int) -> Qt.AlignmentFlag:
        return Qt.AlignmentFlag.AlignLeft if column < self.wordy else Qt.AlignmentFlag.AlignRight


def _in_natural_order(text: str) -> str:
    """So that QD 2 comes before QD 16."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


class TableView(QTableView):
    def __init__(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell | str]],
        wordy: int | None = None,
        sortable: bool = True,
    ) -> None:
        super().__init__()
        self.source = TableModel(header, rows, wordy, self)
        self._ordered = QSortFilterProxyModel(self)
        self._ordered.setSourceModel(self.source)
        self._ordered.setSortRole(SORT_ROLE)
        self.setModel(self._ordered)
        self._is_long = len(self.source.cells) > _MOST_ROWS_IN_SIGHT
        self._heights_by_width: dict[int, int] = {}

        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setWordWrap(not self._is_long)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        if not self._is_long:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.horizontalHeader().setHighlightSections(False)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._add_action("&Copy", QKeySequence(QKeySequence.StandardKey.Copy), self.copy)
        if sortable and len(self.source.cells) > 1:
            # A third click on a heading brings the first order back.
            self.horizontalHeader().setSortIndicatorClearable(True)
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            self.setSortingEnabled(True)
            self.horizontalHeader().setSortIndicatorShown(False)
            self.horizontalHeader().sortIndicatorChanged.connect(self.source.mark_sorted)
            self.horizontalHeader().sortIndicatorChanged.connect(self._fit)
            self._add_action("&Sort by this column", QKeySequence("F3"), self._sort_by_current)

    def _add_action(self, title: str, keys: QKeySequence, call: Callable[[], None]) -> None:
        action = self.addAction(title)
        action.setShortcut(keys)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(call)

    def texts(self) -> list[list[str]]:
        """The header, and the rows in the order in which they are shown."""
        model = self.model()
        columns = range(model.columnCount())
        rows = ([model.index(r, c).data() for c in columns] for r in range(model.rowCount()))
        return [list(self.source.header), *rows]

    def chosen_rows(self) -> list[int]:
        """By their places before any sorting."""
        return sorted({self._ordered.mapToSource(index).row() for index in self.selectedIndexes()})

    def copy(self) -> None:
        """The selected cells, with tabs between them. The whole table comes with its header."""
        selected = sorted((index.row(), index.column()) for index in self.selectedIndexes())
        header, *rows = self.texts()
        if len(selected) in (0, len(rows) * len(header)):
            lines = [header, *rows]
        else:
            by_row: dict[int, list[str]] = {}
            for row, column in selected:
                by_row.setdefault(row, []).append(rows[row][column])
            lines = list(by_row.values())
        text = "\n".join("\t".join(" ".join(cell.split()) for cell in line) for line in lines)
        QApplication.clipboard().setText(text)

    def _sort_by_current(self) -> None:
        """Upwards, then downwards, then as at first."""
        header = self.horizontalHeader()
        column = max(self.currentIndex().column(), 0)
        if header.sortIndicatorSection() != column:
            header.setSortIndicator(column, Qt.SortOrder.AscendingOrder)
        elif header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder:
            header.setSortIndicator(column, Qt.SortOrder.DescendingOrder)
        else:
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The page follows the keys through a table that is higher than the window."""
        super().keyPressEvent(event)
        if event.isAccepted():
            widgets.scroll_to(self.viewport(), self.visualRect(self.currentIndex()).center())

    def sizeHint(self) -> QSize:
        width = sum(self._natural_widths())
        return QSize(width, self.heightForWidth(width))

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1)

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights_by_width:
            widths = self._column_widths(width)
            rows = range(min(len(self.source.cells), _MOST_ROWS_IN_SIGHT))
            height = sum(self._row_height(row, widths) for row in rows)
            height += self.horizontalHeader().sizeHint().height()
            if sum(widths) > width:
                height += self.horizontalScrollBar().sizeHint().height()
            self._heights_by_width[width] = height
        return self._heights_by_width[width]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _fit(self) -> None:
        widths = self._column_widths(self.width())
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)
        self.verticalHeader().setDefaultSectionSize(self._one_line())
        if not self._is_long:
            for row in range(len(self.source.cells)):
                shown = self._ordered.mapFromSource(self.source.index(row, 0))
                self.setRowHeight(shown.row(), self._row_height(row, widths))

    def _natural_widths(self) -> list[int]:
        width_of = self.fontMetrics().horizontalAdvance
        widths = [width_of(title) for title in self.source.header]
        for row in self.source.cells[:_MOST_ROWS_MEASURED]:
            for column, cell in enumerate(row):
                widths[column] = max(widths[column], width_of(cell.text))
        return [width + _COLUMN_GAP for width in widths]

    def _column_widths(self, room: int) -> list[int]:
        """Spare room is shared out. Where it lacks, the widest columns of words wrap."""
        if self._is_long:
            room -= self.verticalScrollBar().sizeHint().width()
        widths = self._natural_widths()
        if sum(widths) <= room:
            return [width * room // sum(widths) for width in widths]
        words = widths[: self.source.wordy]
        numbers = widths[self.source.wordy :]
        widest = _level(words, room - sum(numbers))
        widest = max(widest, self.fontMetrics().height() * 7)
        return [*(min(width, widest) for width in words), *numbers]

    def _one_line(self) -> int:
        return self.fontMetrics().height() + _ROW_GAP

    def _row_height(self, row: int, widths: Sequence[int]) -> int:
        height = self._one_line()
        if self._is_long:
            return height
        option = QStyleOptionViewItem()
        self.initViewItemOption(option)
        option.features |= QStyleOptionViewItem.ViewItemFeature.WrapText
        for column in range(self.source.wordy):
            option.rect = QRect(0, 0, widths[column], 1)
            needed = self.itemDelegate().sizeHint(option, self.source.index(row, column))
            height = max(height, needed.height() + _ROW_GAP)
        return height


def table_card(header: Sequence[str], rows: Iterable[Sequence[Cell | str]]) -> QFrame:
    """For a dialog. Its rows stand in the order in which things happen, and are not sorted."""
    return widgets.frame(widgets.column(TableView(header, rows, sortable=False)), margins=(10, 8))


def _level(widths: Sequence[int], room: int) -> int:
    """The greatest width to which the wider of them can be cut, so that all fit the room."""
    for count_kept, width in enumerate(sorted(widths)):
        share = room // (len(widths) - count_kept)
        if width > share:
            return share
        room -= width
    return max(widths, default=0)
