"""The stored results, as a Qt model."""

import html
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from nvmetune.files import shown_path
from nvmetune.gui.table_view import ROOT, SORT_ROLE, Index
from nvmetune.results import store
from nvmetune.results.library import Entry, Summary
from nvmetune.results.model import Result

SEARCH_ROLE = Qt.ItemDataRole.UserRole + 1


class Listed(NamedTuple):
    #: Empty where it could not be saved.
    path: str
    summary: Summary
    #: What was measured or opened in this window. The rest is read when it is chosen.
    held: Result | None = None

    def open(self) -> Result:
        return self.held or store.load(self.path)


class Column(NamedTuple):
    title: str
    #: Of the table's width.
    share: int
    text: Callable[[Listed], str]
    sort_key: Callable[[Listed], float] | None = None


def _what(listed: Listed) -> str:
    if listed.summary.problem:
        return f"{shown_path(os.path.basename(listed.path))} (cannot be opened)"
    return listed.summary.what


_TUNED = {True: "tuned", False: "not tuned", None: ""}
COLUMNS = (
    Column("Date", 16, lambda each: each.summary.started[:16].replace("T", " ")),
    Column("Name", 11, lambda each: each.summary.name),
    Column("Drive", 18, lambda each: each.summary.subject),
    Column("What was run", 39, _what),
    Column("Best", 14, lambda each: each.summary.best, lambda each: each.summary.best_mb_s or 0),
    Column("Tuning", 9, lambda each: _TUNED[each.summary.is_tuned]),
)


class LibraryModel(QAbstractTableModel):
    """What was measured or opened in this window comes first, and then the rest, newest first."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._listed: list[Listed] = []

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._listed)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return COLUMNS[section].title if is_title and 0 <= section < len(COLUMNS) else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        listed = self._listed[index.row()]
        column = COLUMNS[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return column.text(listed)
        if role == Qt.ItemDataRole.ToolTipRole:
            tips = filter(None, (column.text(listed), listed.summary.note))
            return "".join(f"<p>{html.escape(tip)}</p>" for tip in tips)
        if role == SORT_ROLE:
            return float(column.sort_key(listed)) if column.sort_key else column.text(listed)
        if role == SEARCH_ROLE:
            texts = [listed.summary.note, listed.summary.study, *listed.summary.targets]
            return " ".join([*(each.text(listed) for each in COLUMNS), *texts]).casefold()
        return None

    def stored_at(self, row: int) -> Listed:
        return self._listed[row]

    def first_readable_row(self) -> int:
        return next((row for row, each in enumerate(self._listed) if not each.summary.problem), 0)

    def put_first(self, stored: Listed) -> None:
        """It replaces an earlier state of the same file, such as a study's before it resumed."""
        if stored.path:
            self.remove(stored.path)
        self._insert(0, [stored])

    def remove(self, path: str) -> None:
        for row in reversed(range(len(self._listed))):
            if self._listed[row].path == path:
                self.beginRemoveRows(ROOT, row, row)
                del self._listed[row]
                self.endRemoveRows()

    def update(self, stored: Listed) -> None:
        """It keeps its place."""
        for row, each in enumerate(self._listed):
            if each.path == stored.path:
                self._listed[row] = stored
                self.dataChanged.emit(self.index(row, 0), self.index(row, len(COLUMNS) - 1))

    def add_earlier(self, earlier: Sequence[Entry]) -> None:
        known = {stored.path for stored in self._listed}
        added = [Listed(each.path, each.summary) for each in earlier if each.path not in known]
        self._insert(len(self._listed), added)

    def _insert(self, row: int, added: Sequence[Listed]) -> None:
        if added:
            self.beginInsertRows(ROOT, row, row + len(added) - 1)
            self._listed[row:row] = added
            self.endInsertRows()
