"""Usage: on_a_display.py FOLDER WIDTH HEIGHT. Prints as JSON how each step lies on the screen."""

import json
import os
import sys
from pathlib import Path

from PySide6.QtGui import QColor, QPalette
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from nvmetune import folders
from nvmetune.gui.loading import load_the_rest
from nvmetune.gui.window import STEPS, Window
from nvmetune.gui.work import prepare_for_workers
from nvmetune.results import store
from tests.support.machines import MadeUpMachine
from tests.support.results import made_up_result

GROUNDS = {"light": "#efefef", "dark": "#2a2e32"}


def wait(condition):
    while not condition():
        QTest.qWait(20)
    QTest.qWait(150)  # For the layout, and the compositor's answer.


def cut_off_buttons(window):
    """Of those that no scrolling would bring into view."""
    scrolled = {
        button
        for area in window.findChildren(QScrollArea)
        for button in area.findChildren(QAbstractButton)
    }
    return [
        button.text()
        for button in window.findChildren(QAbstractButton)
        if button.isVisible()
        and button not in scrolled
        and button.visibleRegion().boundingRect().size() != button.size()
    ]


def look(window, picture):
    image = window.grab().toImage()
    image.save(str(picture))
    areas = [area for area in window.findChildren(QScrollArea) if area.isVisible()]
    return {
        "size": [window.width(), window.height()],
        "scale": window.devicePixelRatio(),
        "too_wide": any(area.widget().width() > area.viewport().width() for area in areas),
        "cut_off": cut_off_buttons(window),
        "is_dark": image.pixelColor(image.width() - 3, 3).lightness() < 128,
    }


def main(folder, width, height):
    machine = MadeUpMachine(folder / "machine")
    os.makedirs(folders.results_folder())
    store.save(made_up_result(machine), f"{folders.results_folder()}/saved.json")
    application = QApplication(["nvmetune"])
    prepare_for_workers(application)
    window = Window(machine.host())
    window.resize(width, height)
    load_the_rest(window.state)
    window.show()
    seen = {}
    for theme, ground in GROUNDS.items():
        application.setPalette(QPalette(QColor(ground)))
        for step in STEPS:
            window.go_to(step)
            wait(lambda: window.state.idle)
            if step == "results":
                wait(lambda: window.results_page.shown)
            seen[f"{theme} {step}"] = look(window, folder / f"{theme}-{step}.png")
    print(json.dumps({"platform": application.platformName(), "steps": seen}))
    window.close_now()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
