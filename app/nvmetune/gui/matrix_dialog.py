"""The form for a study of the user's own. It holds the same as the TOML file."""

from collections.abc import Callable

import msgspec
from PySide6.QtWidgets import QCheckBox, QLayout, QLineEdit, QPlainTextEdit, QWidget

from nvmetune.gui import dialogs
from nvmetune.gui.widgets import STRETCH, Banner, button, captioned, label, row
from nvmetune.quantities import split_list
from nvmetune.results.limits import EXAMPLE
from nvmetune.studies.study_file import Matrix, listed, load_matrix, matrix_of
from nvmetune_core.errors import Error
from nvmetune_core.fio.arrivals import Arrivals

_LISTS = {
    "workloads": ("&Workloads", "randread, read, randwrite, write, randrw90, rw50, flush, append"),
    "block_sizes": ("&Block sizes", "4K, 128K, or 4K-1M"),
    "depths": ("Queue &depths, over all jobs", "1, 32, or 1-32"),
    "jobs": ("&Jobs", "As many as there are cores for"),
    "engines": ("&Engines", "io_uring, libaio"),
    "rates": ("Offered &rates, in requests a second", "Full tilt, or 10k, 50k"),
}
#: A comma in one of these may mark thousands, which their own readers know.
_READ_WHOLE = ("block_sizes", "rates")


class MatrixDialog(dialogs.Dialog):
    def __init__(
        self, parent: QWidget, matrix: Matrix, on_done: Callable[[Matrix], object]
    ) -> None:
        title = QLineEdit()
        limits = QPlainTextEdit(placeholderText=EXAMPLE)
        at_random = QCheckBox("Requests arrive at ra&ndom, as from many users")
        problem = Banner()
        entries = {name: QLineEdit(placeholderText=hint) for name, (_, hint) in _LISTS.items()}
        fields = {name: captioned(_LISTS[name][0], entry) for name, entry in entries.items()}
        limits.setTabChangesFocus(True)
        limits.setFixedHeight(limits.fontMetrics().height() * 5)
        body: list[QWidget | QLayout] = [
            label("Each combination is one point. Separate the values with commas.", "muted"),
            captioned("&Title", title),
            fields["workloads"],
            row(fields["block_sizes"], fields["depths"]),
            row(fields["jobs"], fields["engines"]),
            fields["rates"],
            at_random,
            captioned("&Limits to pass, one on each line", limits),
        ]
        below = problem, row(button("&Open a TOML file…", self._ask_for_file), STRETCH)
        super().__init__(parent, "Your own study", body, "Use it", below)
        self.title = title
        self.entries = entries
        self.at_random = at_random
        self.limits = limits
        self.problem = problem
        self._on_done = on_done
        self._show(matrix)

    def accept(self) -> None:
        fields = msgspec.to_builtins(self._matrix) | {"title": self.title.text().strip()}
        fields |= {name: split_list(e.text()) for name, e in self.entries.items()}
        fields |= {name: self.entries[name].text() for name in _READ_WHOLE}
        fields["arrivals"] = Arrivals.RANDOM if self.at_random.isChecked() else Arrivals.EVEN
        fields["limits"] = [line for line in self.limits.toPlainText().splitlines() if line.strip()]
        try:
            matrix = matrix_of(fields, "The form")
        except Error as error:
            self.problem.say(str(error), "bad")
            return
        self._on_done(matrix)
        super().accept()

    def _show(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self.title.setText(matrix.title)
        for name, entry in self.entries.items():
            entry.setText(", ".join(map(str, listed(getattr(matrix, name)))))
        self.at_random.setChecked(matrix.arrivals is Arrivals.RANDOM)
        self.limits.setPlainText("\n".join(listed(matrix.limits)))

    def _ask_for_file(self) -> None:
        def load(path: str) -> None:
            try:
                self._show(load_matrix(path))
                self.problem.say("")
            except Error as error:
                self.problem.say(str(error), "bad")

        dialogs.choose_file_to_open(self, "Open a study", "Studies (*.toml)", load)
