"""A form's field for each kind of option."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QLabel, QLineEdit, QWidget

from nvmetune.gui import dialogs
from nvmetune.gui.matrix_dialog import MatrixDialog
from nvmetune.gui.widgets import button, captioned
from nvmetune.measure.option import Option
from nvmetune.studies.study_file import Matrix

OnChange = Callable[[], object]
#: In heights of a line.
_LEAST_WIDTH = 4
_USUAL_WIDTH = 8


class Field:
    """It keeps what was entered while the user looks at studies that do not take its option."""

    #: What the user works with, and that with its caption.
    editor: Any
    widget: QWidget

    def value(self, option: Option[Any]) -> Any:
        """None where it is left to the study."""
        raise NotImplementedError

    def show_usual(self, text: str) -> None:
        """What the study does by itself. While the field holds a value, a plan does not tell."""

    def describe(self, option: Option[Any]) -> None:
        """The same option can have another caption on another backend."""
        self.editor.setToolTip(option.help[:1].upper() + option.help[1:])
        self.editor.setAccessibleName(option.plain_caption)
        if caption := self.widget.findChild(QLabel):
            caption.setText(option.caption)


class _Switch(Field):
    def __init__(self, option: Option[Any], on_change: OnChange) -> None:
        self.editor = self.widget = QCheckBox(option.caption)
        self.editor.toggled.connect(on_change)

    def value(self, option: Option[Any]) -> Any:
        return self.editor.isChecked() or None


class _Choice(Field):
    """Its first entry leaves the option to the study."""

    def show_usual(self, text: str) -> None:
        if self.editor.currentText() == self.editor.itemText(0):
            self._name_the_first(f"{text} (usual)")

    def describe(self, option: Option[Any]) -> None:
        super().describe(option)
        if self.editor.currentText() != self.editor.itemText(0):
            self._name_the_first(option.usual)

    def _name_the_first(self, text: str) -> None:
        typed = self.editor.currentText()
        if text == self.editor.itemText(0) or self.editor.hasFocus():
            return
        is_left_to_the_study = typed == self.editor.itemText(0)
        with QSignalBlocker(self.editor):
            self.editor.setItemText(0, text)
            self.editor.setEditText(text if is_left_to_the_study else typed)


class _List(_Choice):
    def __init__(self, option: Option[Any], on_change: OnChange) -> None:
        self.editor = QComboBox(maxVisibleItems=20)
        self.editor.addItem(option.usual)
        for value, title in option.choices.items():
            if title:
                self.editor.addItem(title, str(value))
        self.editor.setMinimumWidth(self.editor.fontMetrics().height() * 8)
        self.editor.currentIndexChanged.connect(on_change)
        self.widget = captioned(option.caption, self.editor)

    def value(self, option: Option[Any]) -> Any:
        return self.editor.currentData()


class _OpenList(_Choice):
    """It offers the usual values, and takes any other that is typed."""

    def __init__(self, option: Option[Any], on_change: OnChange) -> None:
        self.editor = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.editor.setCompleter(None)  # It would turn the name "write" into "Write and flush".
        self.editor.addItem(option.usual)
        for value, title in option.suggestions.items():
            self.editor.addItem(title, value)
        self.editor.setMinimumWidth(self.editor.fontMetrics().height() * 11)
        self.editor.currentTextChanged.connect(on_change)
        self.widget = captioned(option.caption, self.editor)

    def value(self, option: Option[Any]) -> Any:
        text = self.editor.currentText().strip()
        place = self.editor.findText(text, Qt.MatchFlag.MatchFixedString)
        if place >= 0:
            return self.editor.itemData(place)
        return option.read(text, called=option.plain_caption) if text else None


class _Text(Field):
    def __init__(self, option: Option[Any], on_change: OnChange) -> None:
        self.editor = QLineEdit(placeholderText=option.usual)
        self.editor.textChanged.connect(on_change)
        line_height = self.editor.fontMetrics().height()
        self.editor.setMinimumWidth(line_height * _LEAST_WIDTH)
        if option.names_file:
            browse = button("C&hoose…", self._ask_for_file)
            self.widget = captioned(option.caption, self.editor, browse)
        else:
            self.editor.setMaximumWidth(line_height * _USUAL_WIDTH)
            self.widget = captioned(option.caption, self.editor)

    def value(self, option: Option[Any]) -> Any:
        text = self.editor.text().strip()
        return option.read(text, called=option.plain_caption) if text else None

    def show_usual(self, text: str) -> None:
        if not self.editor.text().strip():
            self.editor.setPlaceholderText(text)

    def describe(self, option: Option[Any]) -> None:
        super().describe(option)
        self.editor.setPlaceholderText(option.usual)

    def _ask_for_file(self) -> None:
        dialogs.choose_file_to_open(
            self.widget, "Choose a file", "Any file (*)", self.editor.setText
        )


class _MatrixButton(Field):
    def __init__(self, option: Option[Any], on_change: OnChange) -> None:
        self._matrix = Matrix()
        self._on_change = on_change
        self.editor = button("&Edit…", self._edit)
        self.widget = captioned(option.caption, self.editor)

    def value(self, option: Option[Any]) -> Any:
        return self._matrix

    def _edit(self) -> None:
        MatrixDialog(self.widget, self._matrix, self._use).open()

    def _use(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._on_change()


def field_for(option: Option[Any], on_change: OnChange) -> Field:
    if option.value_type is Matrix:
        return _MatrixButton(option, on_change)
    if not option.parse:
        return _Switch(option, on_change)
    if option.choices:
        return _List(option, on_change)
    if option.suggestions:
        return _OpenList(option, on_change)
    return _Text(option, on_change)
