"""Questions and reports. None blocks: each calls back, so the window keeps drawing."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, QStandardPaths, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QLineEdit, QPlainTextEdit, QWidget

from nvmetune.gui.table_view import TableView, table_card
from nvmetune.gui.widgets import (
    STRETCH,
    Banner,
    Part,
    Sheet,
    button,
    captioned,
    column,
    label,
    row,
)

if TYPE_CHECKING:
    from nvmetune.tuning.consent import DriveContents

#: A property of the window.
_LAST_FOLDER = "last_folder"


class Dialog(QDialog):
    """With no `confirm` it only reports. Enter and Escape both take the safe way out."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        body: Sequence[Part],
        confirm: str = "",
        below: Sequence[Part] = (),
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._sheet = Sheet()
        self._sheet.fill(*body)
        self.cancel_button = button("Cancel" if confirm else "Close", self.reject)
        self.confirm_button = button(confirm, self.accept, "primary")
        buttons = row(STRETCH, self.cancel_button, self.confirm_button)
        layout = column(label(title, "heading"), self._sheet, *below, buttons, grow=self._sheet)
        layout.setContentsMargins(18, 16, 18, 16)
        self.setLayout(layout)
        self.confirm_button.setVisible(bool(confirm))
        self.cancel_button.setDefault(True)
        self.cancel_button.setFocus()
        self._largest = parent.window().size() - QSize(40, 40)
        lines_wide = 56 if self._sheet.findChild(TableView) else 38
        self.resize(min(self.fontMetrics().height() * lines_wide, self._largest.width()), 300)

    def showEvent(self, event: QShowEvent) -> None:
        """As high as its text, which is known only once there is a width to wrap it in."""
        content = self._sheet.widget()
        assert content
        needed = max(content.heightForWidth(self._sheet.width()), content.minimumHeight())
        height = self.height() - self._sheet.height() + needed + 8
        self.resize(self.width(), min(height, self._largest.height()))
        super().showEvent(event)


def confirm(
    parent: QWidget, title: str, body: Sequence[Part], action: str, on_yes: Callable[[], object]
) -> None:
    dialog = Dialog(parent, title, body, action)
    dialog.accepted.connect(on_yes)
    dialog.open()


def report(parent: QWidget, title: str, *body: Part) -> None:
    Dialog(parent, title, body).open()


def tick_list(
    parent: QWidget,
    title: str,
    names: Sequence[str],
    action: str,
    on_chosen: Callable[[list[int]], object],
) -> None:
    """Two or more must be ticked. It answers with their places in the list."""
    ticks = [QCheckBox(name.replace("&", "&&")) for name in names]
    dialog = Dialog(parent, title, [column(*ticks, gap=4)], action)

    def chosen() -> list[int]:
        return [place for place, tick in enumerate(ticks) if tick.isChecked()]

    dialog.confirm_button.setEnabled(False)
    for tick in ticks:
        tick.toggled.connect(lambda: dialog.confirm_button.setEnabled(len(chosen()) > 1))
    dialog.accepted.connect(lambda: on_chosen(chosen()))
    dialog.open()


def ask_name(
    parent: QWidget, name: str, note: str, on_answer: Callable[[str, str], object]
) -> None:
    from nvmetune.results import naming  # The window starts sooner without it.

    name_entry = QLineEdit(name, maxLength=naming.LONGEST_NAME)
    note_entry = QPlainTextEdit(tabChangesFocus=True)
    note_entry.setPlainText(note)
    note_entry.setFixedHeight(note_entry.fontMetrics().height() * 6)
    too_long = label(f"A note may have {naming.LONGEST_NOTE:,} characters.", tone="bad")
    too_long.hide()
    body = [label("The name shows in the library, and both show in reports.")]
    fields = [captioned("&Name", name_entry), captioned("N&ote", note_entry), too_long]
    dialog = Dialog(parent, "Name this result", body, "Save", fields)

    def check_length() -> None:
        fits = len(note_entry.toPlainText()) <= naming.LONGEST_NOTE
        too_long.setVisible(not fits)
        dialog.confirm_button.setEnabled(fits)

    note_entry.textChanged.connect(check_length)
    dialog.accepted.connect(lambda: on_answer(name_entry.text(), note_entry.toPlainText()))
    dialog.confirm_button.setDefault(True)  # Here the safe way is to keep what was typed.
    name_entry.setFocus()
    dialog.open()


def ask_serial(
    parent: QWidget, contents: "DriveContents", on_answer: Callable[[str | None], object]
) -> None:
    from nvmetune.tuning.consent import ASK_FOR_SERIAL  # The window starts sooner without it.

    entry = QLineEdit()
    entry.setAccessibleName("Serial number")
    dialog = Dialog(
        parent,
        f"{contents.name}: {contents.model}",
        [
            Banner(
                f"{contents.consequence} {contents.remark}".strip(),
                "bad" if contents.destroys else "warning",
            ),
            table_card(("Part", "Size", "Holds"), contents.rows),
        ],
        "Erase it" if contents.destroys else "Rebind the drive",
        [label(ASK_FOR_SERIAL), entry],
    )
    dialog.confirm_button.setEnabled(False)
    entry.textChanged.connect(
        lambda text: dialog.confirm_button.setEnabled(text.strip() == contents.serial != "")
    )
    dialog.finished.connect(lambda accepted: on_answer(entry.text() if accepted else None))
    entry.setFocus()
    dialog.open()


def choose_file_to_save(
    parent: QWidget, title: str, name: str, on_chosen: Callable[[str], object]
) -> None:
    suffix = name.rpartition(".")[2]
    dialog = _file_dialog(parent, title, on_chosen)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters([f"{suffix.upper()} files (*.{suffix})", "All files (*)"])
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    dialog.open()


def choose_file_to_open(
    parent: QWidget, title: str, kinds: str, on_chosen: Callable[[str], object]
) -> None:
    dialog = _file_dialog(parent, title, on_chosen)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilters([kinds, "All files (*)"])
    dialog.open()


def choose_files_to_open(
    parent: QWidget, title: str, on_chosen: Callable[[list[str]], object]
) -> None:
    dialog = _file_dialog(parent, title, lambda _: None)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(on_chosen)
    dialog.open()


def choose_folder(
    parent: QWidget,
    on_chosen: Callable[[str], object],
    title: str = "A folder for the scratch file",
) -> None:
    dialog = _file_dialog(parent, title, on_chosen)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.open()


def _file_dialog(parent: QWidget, title: str, on_chosen: Callable[[str], object]) -> QFileDialog:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    window = parent.window()
    usual = window.property(_LAST_FOLDER) or documents
    dialog = QFileDialog(parent, title, usual if os.path.isdir(usual) else os.path.expanduser("~"))
    dialog.fileSelected.connect(
        lambda path: window.setProperty(_LAST_FOLDER, os.path.dirname(path))
    )
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(on_chosen)
    return dialog
