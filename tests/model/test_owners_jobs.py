"""What a drive's owner comes for, by clicks, on the made-up drives."""

import shutil

import pypdf
import pytest
from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from nvmetune.gui.window import STEPS
from tests.gui.test_proving import button_named
from tests.model.drives import GEN4, IN_SLOW_SLOT
from tests.model.reading import close_to
from tests.model.test_why_in_window import click_and_wait, open_on  # noqa: F401
from tests.support.lifetimes import make_laptop


@pytest.fixture
def panel_on(open_on, model):  # noqa: F811
    return lambda drive: open_on(model(drive))


def words_of(panel):
    texts = [each.text() for each in panel.findChildren(QLabel) if each.isVisible()]
    texts += [each.text() for each in panel.findChildren(QPushButton) if each.isVisible()]
    return [word for word in " ".join(texts).split() if any(map(str.isalpha, word))]


@pytest.mark.parametrize(
    ("drive", "verdict", "slot"),
    [
        (GEN4, "Nothing looks wrong so far.", "Slot: full speed\nPCIe 4.0 x4, up to 7,500 MB/s"),
        (IN_SLOW_SLOT, "This slot is slower", "Slot: too slow\nPCIe 3.0 x4, up to 3,700 MB/s"),
    ],
)
def test_the_slot_is_judged_with_no_click_and_in_few_words(user, panel_on, drive, verdict, slot):
    panel = panel_on(drive)

    assert panel.verdict.text().startswith(verdict)
    assert slot in user.reads(panel)
    assert len(words_of(panel)) < 100
    user.wait_to_read("System")
    assert ("What this means" in user.reads()) == (drive is IN_SLOW_SLOT)


def test_a_slot_that_carries_the_rating_is_fast_enough_and_the_rating_is_remembered(
    user,
    model,
    open_on,  # noqa: F811
):
    machine = model(IN_SLOW_SLOT)
    panel = open_on(machine)

    user.click(panel.box.read)
    user.type(panel.box.read, "3,500")
    user.press(Qt.Key.Key_Return)

    user.wait_to_read("Slot: fast enough")
    assert user.window.measure_page.form.field("rated").text() == "read 3,500 MB/s"
    page = user.open(machine.host()).machine_page
    assert page.why.box.read.text() == "3500"
    user.click(page.picture.buttons["nvme1"])
    user.wait(lambda: not page.why.box.read.text())


def test_the_answer_fills_the_grid_live_fits_a_small_screen_and_is_shared(
    user, panel_on, qtbot, tmp_path, monkeypatch
):
    panel = panel_on(IN_SLOW_SLOT)
    window = user.window
    window.resize(1024, 640)
    filled = []
    show_grid = panel.grid.show_grid

    def count_cells(grid):
        filled.append(sum(cell.mb_s is not None for row in grid.rows for cell in row[1:]))
        show_grid(grid)

    monkeypatch.setattr(panel.grid, "show_grid", count_cells)

    click_and_wait(user, panel, panel.test_button)

    assert {0, 1, 5, 10} <= set(filled)
    qtbot.wait(50)
    bottom = panel.pdf_button.mapTo(panel, QPoint(0, panel.pdf_button.height()))
    assert bottom.y() < 500
    user.click(panel.picture_button)
    user.wait_to_read("The picture is on the clipboard.")
    assert QApplication.clipboard().image().width() > 1000
    user.click(panel.pdf_button)
    user.choose_file(tmp_path / "why.pdf")
    user.wait_to_read("The report is in")
    first = " ".join(pypdf.PdfReader(tmp_path / "why.pdf").pages[0].extract_text().split())
    for words in ("Made-up Gen4 2TB", "Slot 3,700 MB/s", "1. The PCIe link", "nvmetune 0."):
        assert words in first
    for step in STEPS:
        user.go_to(step)
        user.settle()
        assert (window.width(), window.height()) == (1024, 640)
        assert window.minimumSizeHint().boundedTo(QSize(960, 500)) == window.minimumSizeHint()
    assert "The report is in" not in user.reads()


def test_a_machine_with_no_nvme_drive_says_so_and_offers_a_folder(user, machine):
    for folder in (*machine.root.glob("sys/devices/pci*"), "sys/class/nvme", "sys/block"):
        shutil.rmtree(machine.root / folder)

    page = user.open(machine.host()).machine_page

    assert page.why.verdict.text().startswith("This machine has no NVMe drive.")
    assert "Health" not in user.reads(page)
    assert page.drive_choice.isHidden()
    assert page.why.folder_button.isEnabled()


def test_a_laptops_owner_applies_what_costs_no_battery_tests_again_and_undoes(
    user,
    model,
    open_on,  # noqa: F811
    host_with_helper,
):
    machine = model(GEN4)
    make_laptop(machine)
    host = host_with_helper(machine)
    panel = open_on(machine, host)
    window = user.window
    assert "move it" not in user.reads().lower()

    user.click(panel.checklist_button)
    user.click(window.checklist_page.apply_button)
    question = user.reads(user.dialog())
    assert "battery" not in question
    assert "None of this weakens the machine's security." in question
    user.click(user.dialog().confirm_button)
    user.settle()
    assert host.status().settings
    click_and_wait(user, panel, button_named(user.dialog(), "Test the drive"))

    assert window.step == "machine"
    assert panel.grid.grid.rows[0].read.mb_s == close_to(GEN4.read_mb_s)
    user.click(window.undo_button)
    user.wait_to_read("The settings are back as they were")
    assert not host.status().settings


def test_large_blocks_are_drawn_in_megabytes_live_and_afterwards(user, model):
    machine = model(GEN4)
    window = user.open(machine.host())
    user.set_up_study(machine.folder, 2, "Quick test")

    user.click(window.measure_page.start_button)
    user.wait(lambda: window.results_page.shown)

    for charts in (window.measure_page.charts, window.results_page.charts):
        (chart,) = [view.chart for view in charts.views if view.chart.title == "MB/s over time"]
        speeds = [y for series in chart.series if not series.on_right for y in series.ys]
        assert max(speeds) == pytest.approx(GEN4.read_mb_s, rel=0.1)
    assert window.measure_page.charts.views[1].chart.title == "MB/s (last 8 of 10)"
    user.click(button_named(window, "Open the checklist"))
    assert window.step == "checklist"
