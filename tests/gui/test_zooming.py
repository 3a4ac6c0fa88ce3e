"""Zooming and panning the charts, by mouse and by keyboard."""

from itertools import pairwise

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea

from nvmetune.gui.table_view import TableView
from nvmetune.present.charts.axes import Scale
from tests.gui.test_tables import click_cell
from tests.support.results import made_up_result

NO_KEY = Qt.KeyboardModifier.NoModifier
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def page(user, machine):
    return user.open_result(machine.host(), made_up_result(machine))


def chart_named(page, title):
    view = next(view for view in page.charts.views if view.chart.title == title)
    page.findChild(QScrollArea).ensureWidgetVisible(view)
    return view


def place_of(view, x, y):
    at = QPointF(view.chart.x.scale.apply(x), view.chart.y.scale.apply(y))
    return view.plot.mapFromScene(view.plot.getViewBox().mapViewToScene(at))


def in_view(view, side):
    axis = view.plot.axes[side].in_view()
    return axis.low, axis.high


def ticks(view, side):
    view.plot.grab()
    return [tick.text for tick in view.plot.axes[side].ticks]


def drag(view, start, end, modifier=NO_KEY):
    """Through the window, as the desktop would send it."""
    window = view.window()
    handle = window.windowHandle()
    start, end = (view.plot.viewport().mapTo(window, place) for place in (start, end))
    QTest.mouseMove(handle, start)
    QTest.mousePress(handle, LEFT, modifier, start)
    for place in ((start + end) / 2, end):
        QTest.qWait(20)  # pyqtgraph drops moves that come faster.
        QTest.mouseEvent(QTest.MouseAction.MouseMove, handle, LEFT, modifier, place)
    QTest.mouseRelease(handle, LEFT, modifier, end)


def turn_wheel(view, place, modifier):
    viewport = view.plot.viewport()
    event = QWheelEvent(
        QPointF(place),
        QPointF(viewport.mapToGlobal(place)),
        QPoint(),
        QPoint(0, 600),
        Qt.MouseButton.NoButton,
        modifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(viewport, event)
    return event.isAccepted()


def test_a_dragged_box_is_what_the_chart_then_shows(user, page):
    view = chart_named(page, "IOPS over time")
    whole = ticks(view, "left")
    assert view.reset_button.isHidden()

    drag(view, place_of(view, 1.45, 182_000), place_of(view, 1.95, 138_000))

    assert in_view(view, "bottom") == pytest.approx((1.45, 1.95), abs=0.02)
    assert in_view(view, "left") == pytest.approx((138_000, 182_000), abs=1500)
    assert ticks(view, "bottom") == ["1.5", "1.6", "1.7", "1.8", "1.9"]
    assert ticks(view, "left") == ["140k", "150k", "160k", "170k", "180k"]
    user.click(view.reset_button)
    assert ticks(view, "left") == whole
    assert view.reset_button.isHidden()


def test_log_axes_get_new_ticks_in_the_tail(page):
    view = chart_named(page, "Latency percentiles")
    assert view.chart.y.scale is Scale.LOG
    assert ticks(view, "left") == ["5 µs", "10 µs", "20 µs", "50 µs", "100 µs"]

    drag(view, place_of(view, 98.5, 32), place_of(view, 99.93, 14))

    assert ticks(view, "left") == ["15 µs", "20 µs", "25 µs", "30 µs"]
    assert ticks(view, "bottom") == ["99", "99.5", "99.8", "99.9"]


def test_a_flat_drag_zooms_time_alone_and_shift_pans(page):
    view = chart_named(page, "IOPS over time")
    rates = in_view(view, "left")
    drag(view, place_of(view, 1, 150_000), place_of(view, 2, 150_000))

    shift = Qt.KeyboardModifier.ShiftModifier
    drag(view, place_of(view, 1.2, 150_000), place_of(view, 1.7, 150_000), shift)

    assert in_view(view, "bottom") == pytest.approx((0.5, 1.5), abs=0.03)
    assert in_view(view, "left") == pytest.approx(rates)


def test_the_wheel_zooms_only_with_ctrl_and_a_double_click_goes_back(page):
    view = chart_named(page, "IOPS over time")
    place = place_of(view, 2, 200_000)
    assert not turn_wheel(view, place, NO_KEY)
    assert not view.plot.is_zoomed

    turn_wheel(view, place, Qt.KeyboardModifier.ControlModifier)

    assert view.plot.is_zoomed
    assert (place_of(view, 2, 200_000) - place).manhattanLength() < 8
    window = view.window()
    QTest.mouseDClick(window.windowHandle(), LEFT, NO_KEY, view.plot.mapTo(window, place))
    assert not view.plot.is_zoomed


def test_keys_zoom_and_pan_both_vertical_axes_and_stop_at_the_data(user, page):
    view = page.charts.views[0]
    whole = {side: in_view(view, side) for side in ("left", "right")}
    user.tab_to(view.plot)

    user.press(Qt.Key.Key_Plus)
    user.press(Qt.Key.Key_Plus)
    for _ in range(10):
        user.press(Qt.Key.Key_Up)

    for side, (_, high) in whole.items():
        assert in_view(view, side) == pytest.approx((high * (1 - 1 / 2.25), high))
        assert ticks(view, side)[0] != "0"
    user.press(Qt.Key.Key_Home)
    assert in_view(view, "right") == pytest.approx(whole["right"])
    user.press(Qt.Key.Key_Minus)
    assert in_view(view, "left") == pytest.approx(whole["left"])


def test_at_the_deepest_zoom_every_axis_still_has_ticks_that_differ(user, page):
    for view in page.charts.views:
        user.tab_to(view.plot)
        for _ in range(30):
            user.press(Qt.Key.Key_Plus)

        for side in ("bottom", "left"):
            texts = ticks(view, side)
            assert texts, (view.chart.title, side)
            assert all(first != second for first, second in pairwise(texts))


def test_the_read_out_follows_the_zoom(user, qtbot, page):
    view = chart_named(page, "IOPS over time")
    drag(view, place_of(view, 1.8, 220_000), place_of(view, 2.3, 170_000))

    qtbot.mouseMove(view.plot.viewport(), place_of(view, 2, 200_000))

    user.wait_to_read("seconds · 200,000 IOPS")


def test_a_zoom_stays_while_a_study_runs_and_ends_with_the_next(user, machine, folder):
    page = user.open(machine.host()).measure_page
    user.set_up_study(folder, 1)
    user.click(page.start_button)
    view = page.charts.views[0]
    user.wait(lambda: view.chart.series)
    user.tab_to(view.plot)
    user.press(Qt.Key.Key_Plus)
    zoomed = in_view(view, "bottom")
    drawn = view.chart

    user.wait(lambda: view.chart != drawn)

    assert view.plot.is_zoomed
    assert in_view(view, "bottom") == pytest.approx(zoomed)
    user.click(page.stop_button)
    user.settle()
    user.click(page.start_button)
    user.wait(lambda: not view.plot.is_zoomed)


def test_rows_of_the_table_choose_the_tails_that_are_drawn_and_enlarged(user, machine):
    result = made_up_result(machine)
    first = result.points[0]
    result.points = [replace(first, label=f"QD {n}", key={"depth": f"QD {n}"}) for n in range(1, 9)]
    page = user.open_result(machine.host(), result)
    view = page.charts.views[-1]
    (table,) = (t for t in page.findChildren(TableView) if "percentiles" in t.accessibleName())
    assert view.chart.title == "Latency percentiles (4 of 8)"

    click_cell(table, 6, 0)
    click_cell(table, 2, 1, Qt.KeyboardModifier.ControlModifier)
    user.click(view.enlarge_button)

    assert [each.name for each in view.enlarged.chart.series if each.name] == ["QD 3", "QD 7"]
    assert view.enlarged.height() > view.height()
