"""Usage: use_window.py DISK PDF. Does the main job by clicks and keys, and prints what it saw."""

import json
import sys
import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit
from settings import settings

from nvmetune.gui.window import Window
from nvmetune.gui.work import prepare_for_workers
from nvmetune.host import Host
from nvmetune.present.charts.model import LIGHT_COLOURS

_PATIENCE_S = 300


def wait(condition):
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"The window still reads:\n{words()}"
        application.processEvents()
        time.sleep(0.1)


def words():
    return "\n".join(label.text() for label in window.findChildren(QLabel) if label.isVisible())


def click(widget):
    wait(lambda: widget.isEnabled() and widget.isVisible())
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def type_into(widget, text):
    widget.selectAll()
    QTest.keyClicks(widget, text)


def dialog():
    def shown():
        return [each for each in window.findChildren(QDialog) if each.isVisible()]

    wait(shown)
    return shown()[0]


def curve_pixels(view):
    image = view.plot.grab().toImage()
    hue = QColor(LIGHT_COLOURS[0]).hue()
    count = 0
    for x in range(0, image.width(), 4):
        for y in range(image.height()):
            colour = image.pixelColor(x, y)
            if abs(colour.hue() - hue) < 10 and colour.saturation() > 100:
                count += 1
    return count


def inspect(namespace):
    wait(lambda: window.state.idle)
    click(window.machine_page.picture.buttons[namespace.removesuffix("n1")])
    wait(lambda: window.state.idle)
    return {"machine_page": words()}


def apply():
    click(window.next_button)
    page = window.checklist_page
    (profile,) = [name for name, button in page.profile_buttons.items() if button.isChecked()]
    click(page.apply_button)
    click(dialog().confirm_button)
    wait(lambda: window.state.idle)
    click(dialog().cancel_button)
    return {"profile": profile, "settings_after_apply": settings()}


def sweep(namespace):
    click(window.step_buttons["measure"])
    page = window.measure_page
    page.form.study.setCurrentText("Queue-depth sweep")
    page.form.target.setCurrentText(f"The whole drive {namespace}")
    type_into(page.form.field("seconds"), "3")
    type_into(page.form.field("depths"), "1,4")
    click(page.start_button)
    wait(lambda: window.step == "results" and window.results_page.shown)
    return {
        "live_curve_pixels": curve_pixels(page.charts.views[0]),
        "iops": [point.iops for point in window.results_page.shown[0].points],
    }


def save_pdf(path):
    click(window.results_page.exports.pdf_button)
    chooser = dialog()
    chooser.findChild(QLineEdit, "fileNameEdit").setText(path)
    chooser.accept()
    wait(lambda: "The report is in" in words())


def undo():
    click(window.undo_button)
    wait(window.undo_button.isHidden)


application = QApplication(["nvmetune", "-platform", "offscreen"])
prepare_for_workers(application)
window = Window(Host())
window.resize(1280, 690)
window.show()
chosen = sys.argv[1].removeprefix("/dev/")
seen = inspect(chosen) | apply() | sweep(chosen)
save_pdf(sys.argv[2])
undo()
window.close_now()
print(json.dumps(seen))
