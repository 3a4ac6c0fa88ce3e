"""Tables and the history are Qt models: they sort by value, copy, and keep text plain."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea

from nvmetune.gui.table_view import TableView
from nvmetune.results import store
from nvmetune.results.keys import Facet
from tests.support.results import made_up_result

CTRL = Qt.KeyboardModifier.ControlModifier
LEFT = Qt.MouseButton.LeftButton
MARKUP = "<h1>R&D</h1>\t固态"


def result_with(machine, rates_by_label):
    result = made_up_result(machine)
    result.points = []
    for label, iops in rates_by_label.items():
        point = made_up_result(machine).points[0]
        point.label = label
        point.key = {Facet.STEP: label}
        point.read.iops = iops
        result.points.append(point)
    return result


@pytest.fixture
def page(user, machine):
    rates = {"QD 16": 9_000, "QD 2": 100_000, MARKUP: 20_000}
    return user.open_result(machine.host(), result_with(machine, rates))


def figures(page):
    (table,) = (each for each in page.findChildren(TableView) if each.accessibleName() == "Figures")
    page.findChild(QScrollArea).ensureWidgetVisible(table)
    return table


def column_of(table, title):
    header, *rows = table.texts()
    return [row[header.index(title)] for row in rows]


def click_heading(table, title):
    header = table.horizontalHeader()
    left = header.sectionViewportPosition(table.texts()[0].index(title))
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(left + 12, 5))


def click_cell(table, row, column, modifier=Qt.KeyboardModifier.NoModifier):
    place = table.visualRect(table.model().index(row, column)).center()
    QTest.mouseClick(table.viewport(), LEFT, modifier, place)


def test_every_model_keeps_qts_rules(page, qtmodeltester):
    tables = page.findChildren(TableView)
    assert len(tables) > 1

    for model in (page.library.stored, *(table.source for table in tables)):
        qtmodeltester.check(model)


def test_a_click_on_a_heading_sorts_by_value_and_not_by_text(page):
    table = figures(page)

    click_heading(table, "IOPS")
    assert column_of(table, "IOPS") == ["9,000", "20,000", "100,000"]
    assert table.model().headerData(2, Qt.Orientation.Horizontal) == "IOPS ↑"
    click_heading(table, "IOPS")
    assert column_of(table, "IOPS") == ["100,000", "20,000", "9,000"]
    click_heading(table, "IOPS")
    assert column_of(table, "IOPS") == ["9,000", "100,000", "20,000"]


def test_keys_sort_and_copy_the_whole_table(user, page):
    table = figures(page)
    user.tab_to(table)

    user.press(Qt.Key.Key_F3)
    user.press(Qt.Key.Key_A, CTRL)
    user.press(Qt.Key.Key_C, CTRL)

    lines = [line.split("\t") for line in QApplication.clipboard().text().splitlines()]
    assert [line[0] for line in lines] == ["Point", "<h1>R&D</h1> 固态", "QD 2", "QD 16"]
    assert lines[2][lines[0].index("IOPS")] == "100,000"
    user.press(Qt.Key.Key_Tab)
    assert not table.hasFocus()


def test_cells_that_are_clicked_are_copied(user, page):
    table = figures(page)
    user.tab_to(table)
    column = table.texts()[0].index("IOPS")

    click_cell(table, 0, column)
    click_cell(table, 1, column, Qt.KeyboardModifier.ShiftModifier)
    user.press(Qt.Key.Key_C, CTRL)

    assert QApplication.clipboard().text() == "9,000\n100,000"


def test_a_users_text_stays_text_in_a_cell_and_its_tool_tip(page):
    cell = figures(page).model().index(2, 0)

    assert cell.data() == MARKUP
    assert "&lt;h1&gt;R&amp;D" in cell.data(Qt.ItemDataRole.ToolTipRole)


def test_a_long_table_holds_every_row(user, machine):
    result = made_up_result(machine)
    result.points *= 150
    table = figures(user.open_result(machine.host(), result))
    user.tab_to(table)

    user.press(Qt.Key.Key_End, CTRL)

    assert table.currentIndex().row() == 299
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())
    cell = table.visualRect(table.currentIndex()).center()
    assert table.viewport().visibleRegion().contains(cell)


def test_the_plans_wrapped_rows_are_all_in_sight(user, bus, machine):
    window = user.open(bus.host(machine))
    window.resize(1024, 640)
    user.go_to("checklist")

    user.click(window.checklist_page.apply_button)

    table = user.dialog().findChild(TableView)
    heights = [table.rowHeight(row) for row in range(table.model().rowCount())]
    assert max(heights) > 2 * table.fontMetrics().height()
    assert all(height >= table.sizeHintForRow(row) for row, height in enumerate(heights))
    assert sum(heights) <= table.viewport().height()
    assert not table.horizontalScrollBar().isVisible()


def test_the_library_lists_a_file_once_and_is_walked_by_keys(
    user, page, machine, tmp_path, qtmodeltester
):
    qtmodeltester.check(page.library.stored)
    store.save(result_with(machine, {"opened": 5}), str(tmp_path / "other.json"))
    for _ in range(2):
        earlier = page.shown
        user.click(page.open_button)
        user.choose_file(tmp_path / "other.json")
        user.wait(lambda earlier=earlier: page.shown and page.shown is not earlier)
    assert len(user.library_rows()) == 2
    assert page.shown[0].points[0].label == "opened"

    user.tab_to(page.library)
    user.press(Qt.Key.Key_Down)

    user.wait(lambda: page.shown and page.shown[0].points[0].label == "QD 16")
