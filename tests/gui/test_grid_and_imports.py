import subprocess

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from nvmetune.results import library, store


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window, kind(QPointF(400, 300), *how))


@pytest.mark.usefixtures("scripted_fio")
def test_the_default_study_is_the_grid_and_it_can_be_copied(user, machine, folder):
    window = user.open(machine.host())
    form = window.measure_page.form
    assert form.study.currentData() == "quick"
    user.set_up_study(folder, 1, "Quick test")
    user.type(form.field("rated"), "read=350")

    user.click(window.measure_page.start_button)
    user.wait_to_read("that is 94% of its rated 350 MB/s")
    copied = user.copied(window.results_page.exports.copy_button)

    lines = [line.split() for line in copied.splitlines()]
    assert ["SEQ1M", "Q8T1", "328", "328"] in lines


def test_fio_output_is_imported_by_dropping_it(user, machine, tmp_path):
    job = "--name=dropped --ioengine=null --size=1m --output-format=terse"
    subprocess.run(["fio", *job.split(), f"--output={tmp_path}/out"], check=True)
    (tmp_path / "notes").write_text("hello")
    window = user.open(machine.host())

    drop(window, tmp_path / "notes")
    user.wait_to_read("notes is not fio's output")
    drop(window, tmp_path / "out")

    user.wait_to_read("Imported from out")
    assert store.load(library.entries()[0].path).points[0].label == "dropped"
