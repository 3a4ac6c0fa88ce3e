"""The stored results, as a Qt model."""

import html
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractListModel, QObject, Qt

from nvmetune.files import shown_path
from nvmetune.gui.table_view import ROOT, SORT_ROLE, Index
from nvmetune.results import store
from nvmetune.results.library import Entry, Summary
from nvmetune.results.model import Result


class Listed(NamedTuple):
    #: Empty where it could not be saved.
    path: str
    summary: Summary
    #: What was measured or opened in this window. The rest is read when it is chosen.
    held: Result | None = None

    def open(self) -> Result:
        return self.held or store.load(self.path)


class HistoryModel(QAbstractListModel):
    """What was measured or opened in this window comes first, and then the rest, newest first."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._listed: list[Listed] = []

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._listed)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        stored = self._listed[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            if not stored.summary.problem:
                return stored.summary.caption
            return f"{shown_path(os.path.basename(stored.path))} (cannot be opened)"
        if role == Qt.ItemDataRole.ToolTipRole and stored.summary.note:
            return f"<p>{html.escape(stored.summary.note)}</p>"
        if role == SORT_ROLE:
            return stored.summary.started
        return None

    def stored_at(self, row: int) -> Listed:
        return self._listed[row]

    def readable(self) -> list[Listed]:
        return [stored for stored in self._listed if not stored.summary.problem]

    def first_readable_row(self) -> int:
        return next((row for row, each in enumerate(self._listed) if not each.summary.problem), 0)

    def put_first(self, stored: Listed) -> None:
        """It replaces an earlier state of the same file, such as a study's before it resumed."""
        paths = [each.path for each in self._listed]
        if stored.path and stored.path in paths:
            row = paths.index(stored.path)
            self.beginRemoveRows(ROOT, row, row)
            del self._listed[row]
            self.endRemoveRows()
        self._insert(0, [stored])

    def update(self, stored: Listed) -> None:
        """It keeps its place."""
        for row, each in enumerate(self._listed):
            if each.path == stored.path:
                self._listed[row] = stored
                self.dataChanged.emit(self.index(row), self.index(row))

    def add_earlier(self, earlier: Sequence[Entry]) -> None:
        known = {stored.path for stored in self._listed}
        added = [Listed(each.path, each.summary) for each in earlier if each.path not in known]
        self._insert(len(self._listed), added)

    def _insert(self, row: int, added: Sequence[Listed]) -> None:
        if added:
            self.beginInsertRows(ROOT, row, row + len(added) - 1)
            self._listed[row:row] = added
            self.endInsertRows()
