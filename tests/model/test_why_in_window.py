"""The Test button, by clicks and keys."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from nvmetune.present.grid_model import EMPTY_GRID
from nvmetune.results import library, store
from tests.model import surroundings
from tests.model.drives import DRIVES, GEN3, GEN4, IN_SLOW_SLOT, SleepState
from tests.model.reading import close_to


@pytest.fixture
def open_on(user, monkeypatch):
    """Opens the window of a user who works from the made-up drive, and gives the Test panel."""
    monkeypatch.setattr(surroundings.Clock, "sleep", lambda *_: None)

    def open_window(machine, host=None):
        machine.set_most_reports(2)
        monkeypatch.setenv("HOME", str(machine.folder))
        page = user.open(host or machine.host()).machine_page
        user.click(page.picture.buttons["nvme0"])
        user.settle()
        return page.why

    return open_window


def button_in(user, panel, words):
    def shown():
        buttons = panel.findChildren(QPushButton)
        return [each for each in buttons if each.isVisible() and words in each.text()]

    user.wait(shown)
    return shown()[0]


def click_and_wait(user, panel, button):
    user.click(button)
    user.wait(lambda: not panel.is_running)
    user.settle()
    button_in(user, panel, "Show the rest")
    return user.reads(panel)


@pytest.mark.parametrize("name", ["gen3", "gen4", "gen5", "data-centre", "optane"])
def test_one_click_gives_a_healthy_drive_good_news(user, model, open_on, name):
    panel = open_on(model(DRIVES[name]))

    said = click_and_wait(user, panel, panel.test_button)

    assert "Good news: nothing was found that slows this drive." in said
    assert panel.grid.grid.rows[0].read.mb_s == close_to(DRIVES[name].read_mb_s)
    assert "Ruled out" not in said
    user.click(button_in(user, panel, "Show the rest"))
    assert "slow flushes" in user.reads(panel)


def test_a_rating_that_is_typed_afterwards_needs_no_new_test(user, model, open_on):
    machine = model(IN_SLOW_SLOT)
    panel = open_on(machine)
    assert "1. The PCIe link" in click_and_wait(user, panel, panel.test_button)
    runs = len(machine.jobs)

    user.click(panel.box.read)
    user.type(panel.box.read, "7400/6900 MB/s")
    user.press(Qt.Key.Key_Return)

    user.wait_to_read("50% of the box")
    assert "box 7,400 MB/s → slot 3,700 MB/s → measured 3,6" in user.reads(panel)
    assert (panel.box.read.text(), panel.box.write.text()) == ("7400", "6900")
    assert len(machine.jobs) == runs
    user.wait(lambda: store.load(library.entries()[0].path).rated)
    user.go_to("results")
    user.wait(lambda: "This slot gives your drive half its speed." in user.reads())


def test_a_fix_is_one_button_and_the_next_test_shows_before_and_after(
    user, model, open_on, host_with_helper
):
    machine = model(GEN4._replace(sleep_states=(SleepState(2000, 90_000),)))
    panel = open_on(machine, host_with_helper(machine))
    assert "slow to wake" in click_and_wait(user, panel, panel.test_button)

    user.click(button_in(user, panel, "Fix"))
    user.click(user.dialog().confirm_button)
    user.settle()
    user.dialog().reject()
    said = click_and_wait(user, panel, button_in(user, panel, "Applied. Test again"))

    assert "Good news" in said
    assert "Gone since the last test: waking from sleep" in said
    (row,) = [line for line in said.splitlines() if "of quiet" in line]
    assert row.endswith("× as fast")


def test_a_bad_rating_starts_no_test(user, model, open_on):
    machine = model(GEN3)
    panel = open_on(machine)
    user.type(panel.box.read, "fast")

    user.click(panel.test_button)

    user.wait_to_read("On the box: 'fast' is not a rated figure")
    assert machine.jobs == []


def test_a_test_can_be_cancelled(user, model, open_on):
    panel = open_on(model(GEN3))

    user.click(panel.test_button)
    user.click(user.window.cancel_button)

    user.wait_to_read("The test was stopped.")
    assert panel.grid.grid is EMPTY_GRID
