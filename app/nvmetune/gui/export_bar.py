"""The buttons by which the shown results leave the window, and how their report is made."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from nvmetune.gui import dialogs, sharing
from nvmetune.gui.state import WindowState
from nvmetune.gui.widgets import STRETCH, button, captioned, label, row
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.export import ReportOptions
from nvmetune.results.model import Result
from nvmetune.results.naming import LONGEST_NAME, LONGEST_NOTE


class ExportBar(QWidget):
    def __init__(self, state: WindowState, shown: Callable[[], Sequence[Result]]) -> None:
        super().__init__()
        self._state = state
        self._shown = shown
        self._options = ReportOptions(cover=Cover(author=state.settings.author))
        #: The title and the note are for these results alone.
        self._covered: Sequence[Result] = ()
        self.identify = QCheckBox("&Identify this machine")
        self.identify.setToolTip(
            "Adds paths, host names, addresses and serial numbers, which otherwise stay out."
        )
        self.options_button = button("Option&s…", self._ask_for_options)
        self.copy_button = button("Copy &text", partial(self._copy, sharing.copy_text))
        self.picture_button = button("Copy pict&ure", partial(self._copy, sharing.copy_picture))
        self.png_button = button("&PNG", partial(self._export, "png"))
        self.csv_button = button("&CSV", partial(self._export, "csv"))
        self.pdf_button = button("&Export PDF", partial(self._export, "pdf"), "primary")
        copies = self.copy_button, self.picture_button
        files = self.png_button, self.csv_button, self.pdf_button
        self.setLayout(row(self.identify, self.options_button, STRETCH, *copies, *files, gap=6))

    @property
    def options(self) -> ReportOptions:
        cover = self._options.cover
        if self._covered is not self._shown():
            cover = Cover(author=cover.author)
        return self._options._replace(identify=self.identify.isChecked(), cover=cover)

    def _copy(self, copy: Callable[[WindowState, Sequence[Result], ReportOptions], None]) -> None:
        copy(self._state, self._shown(), self.options._replace(vendor=False))

    def _export(self, kind: str) -> None:
        sharing.export(self._state, self, self._shown(), kind, self.options)

    def _ask_for_options(self) -> None:
        options = self.options
        title = QLineEdit(options.cover.title, maxLength=LONGEST_NAME)
        author = QLineEdit(options.cover.author, maxLength=LONGEST_NAME)
        note = QLineEdit(options.cover.note, maxLength=LONGEST_NOTE)
        brief = QCheckBox("Only the &first page")
        brief.setChecked(options.brief)
        vendor = QCheckBox("For a &vendor: adds the drive's serial number, and a zip of raw output")
        vendor.setChecked(options.vendor)

        def use() -> None:
            cover = Cover(title.text().strip(), author.text().strip(), note.text().strip())
            self._options = ReportOptions(
                vendor=vendor.isChecked(), brief=brief.isChecked(), cover=cover
            )
            self._covered = self._shown()
            self._state.remember(author=cover.author)

        body = [label("Without a title and a note, a report has the result's own name and note.")]
        fields = captioned("&Title", title), captioned("&Author", author), captioned("&Note", note)
        dialog = dialogs.Dialog(self, "The report", body, "Use these", [*fields, brief, vendor])
        dialog.accepted.connect(use)
        dialog.confirm_button.setDefault(True)
        title.setFocus()
        dialog.open()
