"""The two figures on a drive's box."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from nvmetune.errors import BadInput
from nvmetune.gui.widgets import captioned, row
from nvmetune.results.ratings import parse_rated


class BoxFields(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        #: Step 3 takes the ratings of random loads too, which have no field here.
        self._others: dict[str, float] = {}
        self.read = QLineEdit(placeholderText="MB/s")
        self.write = QLineEdit(placeholderText="MB/s")
        self._fields = {"read": self.read, "write": self.write}
        for field in self._fields.values():
            field.setAlignment(Qt.AlignmentFlag.AlignRight)
            field.editingFinished.connect(self._on_finished)
        self.setLayout(
            row(captioned("On the box: read", self.read), captioned("write", self.write), gap=6)
        )
        self.write.setAccessibleName("On the box: write")

    def rated(self) -> dict[str, float]:
        """Both figures may be pasted into the first field, as a shop's page has them."""
        write = self.write.text().strip()
        try:
            typed = parse_rated(f"write={write}") if write else {}
            return self._others | typed | parse_rated(self.read.text())
        except BadInput as error:
            raise BadInput(f"On the box: {error}") from None

    def show_rated(self, rated: Mapping[str, float]) -> None:
        self._others = {name: rated[name] for name in rated if name not in self._fields}
        for name, field in self._fields.items():
            field.setText(f"{rated[name]:.0f}" if name in rated else "")

    def set_read_only(self, is_read_only: bool) -> None:
        for field in self._fields.values():
            field.setReadOnly(is_read_only)

    def _on_finished(self) -> None:
        if any(field.isModified() for field in self._fields.values()):
            for field in self._fields.values():
                field.setModified(False)
            self.edited.emit()
