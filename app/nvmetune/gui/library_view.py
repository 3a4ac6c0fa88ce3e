"""The table of stored results, and its search."""

from PySide6.QtCore import QItemSelectionModel, QSortFilterProxyModel, Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from nvmetune.gui.library_model import COLUMNS, SEARCH_ROLE, LibraryModel, Listed
from nvmetune.gui.table_view import SORT_ROLE, Index

_MOST_ROWS_IN_SIGHT = 4


class _Matching(QSortFilterProxyModel):
    """A row matches if it has every word."""

    words: list[str] = []  # noqa: RUF012 (it is replaced, never changed)

    def filterAcceptsRow(self, row: int, parent: Index) -> bool:
        if not self.words:
            return True
        text = self.sourceModel().index(row, 0, parent).data(SEARCH_ROLE)
        return all(word in text for word in self.words)


class LibraryView(QTableView):
    chosen_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.stored = LibraryModel(self)
        self._matching = _Matching(self)
        self._matching.setSourceModel(self.stored)
        self._matching.setSortRole(SORT_ROLE)
        self.setModel(self._matching)
        self.setAccessibleName("Stored results")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(self.chosen_changed)
        for signal in (self.stored.rowsInserted, self.stored.rowsRemoved):
            signal.connect(self._fit_height)
        self._fit_height()

    @property
    def chosen(self) -> list[Listed]:
        """The oldest first."""
        selected = self.selectionModel().selectedRows()
        rows = sorted((self._matching.mapToSource(index).row() for index in selected), reverse=True)
        listed = [self.stored.stored_at(row) for row in rows]
        return sorted(listed, key=lambda each: each.summary.started)

    def choose(self, *rows: int) -> None:
        """By their places in the model, whatever the order and the search."""
        selection = self.selectionModel()
        flags = QItemSelectionModel.SelectionFlag
        indexes = [self._matching.mapFromSource(self.stored.index(row, 0)) for row in rows]
        for place, index in enumerate(indexes):
            how = flags.Select if place else flags.ClearAndSelect
            selection.setCurrentIndex(index, how | flags.Rows)

    def search(self, text: str) -> None:
        self._matching.words = text.casefold().split()
        self._matching.invalidate()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        whole = sum(column.share for column in COLUMNS)
        for place, column in enumerate(COLUMNS):
            self.setColumnWidth(place, self.viewport().width() * column.share // whole)

    def _fit_height(self) -> None:
        rows = min(self.stored.rowCount(), _MOST_ROWS_IN_SIGHT)
        heading = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(heading + rows * self.verticalHeader().defaultSectionSize() + 2)
