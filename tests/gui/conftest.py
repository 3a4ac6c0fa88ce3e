import gc
import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit

from nvmetune import folders
from nvmetune.gui.table_view import TableView
from nvmetune.gui.window import Window
from nvmetune.results import store


class User:
    """Sees the window, and clicks and types in it."""

    def __init__(self, qtbot):
        self._qtbot = qtbot
        self.window = None

    def open(self, host):
        if self.window:
            self.window.close_now()
        self.window = Window(host)
        self._qtbot.addWidget(self.window, before_close_func=Window.close_now)
        self.window.resize(1280, 690)
        self.window.show()
        self.settle()
        return self.window

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def settle(self):
        self.wait(lambda: self.window.state.idle)

    def click(self, widget):
        self.wait(lambda: widget.isEnabled() and widget.isVisible())
        corner = widget.rect().center()
        corner.setX(8)  # A tick box answers only where its box or text is.
        self._qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=corner)

    def type(self, widget, text):
        widget.selectAll()
        self._qtbot.keyClicks(widget, text)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self._qtbot.keyClick(self._focus(), key, modifier)

    def tab_to(self, widget):
        for _ in range(200):
            if self._focus() is widget:
                return
            self.press(Qt.Key.Key_Tab)
        raise AssertionError(f"The Tab key never reaches {widget}.")

    def _focus(self):
        if not QApplication.focusWidget():
            self.window.activateWindow()
            self.wait(QApplication.focusWidget)
        return QApplication.focusWidget()

    def open_result(self, host, result):
        os.makedirs(folders.results_folder(), exist_ok=True)
        store.save(result, f"{folders.results_folder()}/saved.json")
        page = self.open(host).results_page
        self.go_to("results")
        self.wait(lambda: page.shown)
        self._qtbot.wait(50)  # For the layout, and the first painting.
        return page

    def choose_results(self, *rows):
        """By clicks in the library, the later ones with Ctrl."""
        view = self.window.results_page.library
        modifiers = Qt.KeyboardModifier
        for place, row in enumerate(rows):
            index = view.model().index(row, 0)
            view.scrollTo(index)
            modifier = modifiers.ControlModifier if place else modifiers.NoModifier
            spot = view.visualRect(index).center()
            QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, spot)

    def library_rows(self):
        model = self.window.results_page.library.model()
        columns = range(model.columnCount())
        return [[model.index(r, c).data() for c in columns] for r in range(model.rowCount())]

    def copied(self, button):
        """The text that the button puts on the clipboard."""
        QApplication.clipboard().clear()
        self.click(button)
        self.wait(QApplication.clipboard().text)
        return QApplication.clipboard().text()

    def go_to(self, step):
        self.click(self.window.step_buttons[step])

    def dialog(self):
        def shown():
            return [each for each in self.window.findChildren(QDialog) if each.isVisible()]

        self.wait(shown)
        return shown()[0]

    def choose_file(self, path):
        dialog = self.dialog()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    def reads(self, widget=None):
        widget = widget or self.window
        lines = [label.text() for label in widget.findChildren(QLabel) if label.isVisible()]
        for table in widget.findChildren(TableView):
            if table.isVisible():
                lines += ["\t".join(cells) for cells in table.texts()]
        return "\n".join(lines)

    def wait_to_read(self, words):
        self.wait(lambda: words in self.reads())

    def apply(self):
        self.click(self.window.checklist_page.apply_button)
        self.click(self.dialog().confirm_button)
        self.settle()

    def set_up_study(self, folder, seconds, study="Queue-depth sweep"):
        self.go_to("measure")
        form = self.window.measure_page.form
        form.study.setCurrentText(study)
        self.click(form.folder_button)
        self.choose_file(folder)
        self.type(form.field("seconds"), str(seconds))
        self.type(form.field("size_bytes"), "16M")


@pytest.fixture
def user(qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    gc.disable()  # As in the real window: a worker thread must not collect Qt's objects.
    yield User(qtbot)
    gc.collect()
    gc.enable()
