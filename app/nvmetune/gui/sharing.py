"""Results on their way out of the window: to a file, or to the clipboard."""

import os
import re
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QApplication, QWidget

from nvmetune.files import shown_path
from nvmetune.gui import dialogs
from nvmetune.gui.state import WindowState
from nvmetune.present.report.export import ReportOptions, render_report, write_report
from nvmetune.results.model import Result


def copy_text(state: WindowState, results: Sequence[Result], options: ReportOptions) -> None:
    def copy(content: bytes) -> None:
        QApplication.clipboard().setText(content.decode())
        state.told.emit("The figures are on the clipboard.", "good")

    state.worker.start(partial(render_report, results, "md", options), copy, state.complain)


def copy_picture(state: WindowState, results: Sequence[Result], options: ReportOptions) -> None:
    def draw() -> QImage:
        return QImage.fromData(render_report(results, "png", options))

    def copy(picture: QImage) -> None:
        QApplication.clipboard().setImage(picture)
        state.told.emit("The picture is on the clipboard.", "good")

    state.worker.start(draw, copy, state.complain)


def export(
    state: WindowState,
    parent: QWidget,
    results: Sequence[Result],
    kind: str,
    options: ReportOptions,
) -> None:
    def tell(path: str, archive: str | None) -> None:
        words = f"The report is in {shown_path(path)}"
        if archive:
            words += ", and the raw output in a zip beside it."
        state.told.emit(words, "good")
        state.offered.emit("Open", partial(_open, path))

    def write(path: str) -> None:
        # The file dialog has asked before it names a file that exists.
        work = partial(write_report, results, path, kind, options, force=True)
        state.worker.start(work, partial(tell, path), state.complain)

    subject = "comparison" if len(results) > 1 else results[0].study
    name = re.sub(r"[^0-9A-Za-z]+", "-", f"nvmetune {subject} {results[-1].started[:16]}")
    dialogs.choose_file_to_save(parent, "Export", f"{name.strip('-')[:80]}.{kind}", write)


def _open(path: str) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(os.path.abspath(path)))
