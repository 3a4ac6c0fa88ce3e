import os
import subprocess
import sys

import pypdf
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from nvmetune import folders
from nvmetune.gui.window import STEPS
from nvmetune.present.charts.model import LIGHT_COLOURS
from nvmetune.present.charts.standard import live_charts
from nvmetune.results import library, store
from tests.support.machines import CPU, DRIVE_BYTES
from tests.support.processes import holders_of

GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"


def row_of(window, finding_id):
    return next(row for row in window.checklist_page.rows if row.finding.id == finding_id)


def curve_pixels(view):
    image = view.plot.grab().toImage()
    blue = QColor(LIGHT_COLOURS[0])
    points = ((x, y) for x in range(0, image.width(), 2) for y in range(image.height()))
    colours = (image.pixelColor(*point) for point in points)
    return sum(abs(c.hue() - blue.hue()) < 10 and c.saturation() > 100 for c in colours)


def test_all_four_steps(user, bus, machine, folder, tmp_path):
    before = machine.state()
    window = user.open(bus.host(machine))
    assert window.checklist_page.profile_buttons["workstation"].isChecked()
    user.wait_to_read("behind the chipset")

    user.click(window.machine_page.picture.buttons["nvme0"])
    user.wait_to_read("CPU lanes.")
    user.click(window.next_button)
    user.click(window.checklist_page.profile_buttons["best-known"])
    user.settle()
    user.click(row_of(window, "smt").tick)
    user.apply()
    assert "powersave → performance" in user.reads(user.dialog())
    user.click(user.dialog().cancel_button)
    assert (machine.read(GOVERNOR), machine.read(f"{CPU}/smt/control")) == ("performance", "on")
    assert "nvme.poll_queues" not in machine.read("boot/grub/grub.cfg")
    assert machine.read(f"{machine.disk(1)}/queue/scheduler") == "none [mq-deadline]"

    user.set_up_study(folder, 0.5)
    user.wait_to_read("8 points in about 5 s. It writes 16 MiB")
    assert window.measure_page.charts is None
    user.click(window.measure_page.start_button)
    user.wait(lambda: window.step == "results" and window.results_page.shown)
    assert all(curve_pixels(view) > 20 for view in window.measure_page.charts.views)
    user.wait_to_read("It reached")

    user.click(window.results_page.exports.pdf_button)
    user.choose_file(tmp_path / "report")
    user.wait_to_read("The report is in")
    pages = [page.extract_text() for page in pypdf.PdfReader(tmp_path / "report.pdf").pages]
    assert f"{max(p.iops for p in window.results_page.shown[0].points):,.0f}" in pages[0]
    assert "SERIAL1" not in "".join(pages)

    user.click(window.undo_button)
    user.wait_to_read("The settings are back as they were.")
    assert machine.state() == before
    user.wait(window.undo_button.isHidden)


def test_stop_keeps_the_finished_points_and_the_history_has_them(user, machine, folder):
    window = user.open(machine.host())
    user.set_up_study(folder, 1)
    user.click(window.measure_page.start_button)
    user.wait_to_read("Measuring QD 2 ")

    user.click(window.measure_page.stop_button)

    user.wait_to_read("Stopped. Step 4 has the")
    assert not holders_of(folder)
    window = user.open(machine.host())
    user.go_to("results")
    user.wait_to_read("The study did not finish. It was stopped.")
    assert window.results_page.shown[0].points[0].label == "QD 1"


def test_closing_the_window_ends_fio_and_saves(user, machine, folder):
    window = user.open(machine.host())
    user.set_up_study(folder, 1)
    user.click(window.measure_page.start_button)
    user.wait_to_read("Measuring QD 2 ")

    window.close()
    user.click(user.dialog().confirm_button)

    assert not holders_of(folder)
    assert store.load(library.entries()[0].path).ended_by == "It was stopped."


def test_a_drive_is_erased_only_after_its_serial_number_is_typed(user, bus, machine):
    window = user.open(bus.host(machine))
    user.click(window.machine_page.picture.buttons["nvme0"])
    user.settle()
    user.go_to("measure")
    form = window.measure_page.form
    form.study.setCurrentText("Queue-depth sweep")
    form.target.setCurrentText("The whole drive nvme0n1")
    form.field("workload").setCurrentText("Random write")
    user.type(form.field("seconds"), "0.1")
    user.wait_to_read("This destroys all data on nvme0n1")

    user.click(window.measure_page.start_button)
    dialog = user.dialog()
    assert "Made-up SSD 0" in user.reads(dialog)
    user.type(dialog.findChild(QLineEdit), "SERIAL1")
    assert not dialog.confirm_button.isEnabled()
    user.click(dialog.cancel_button)
    user.wait_to_read("left untouched")
    assert (machine.root / "dev/nvme0n1").read_bytes() == bytes(DRIVE_BYTES)

    user.click(window.measure_page.start_button)
    user.type(user.dialog().findChild(QLineEdit), "SERIAL0")
    user.click(user.dialog().confirm_button)
    user.wait(lambda: window.results_page.shown)
    assert window.results_page.shown[0].points[0].write.samples


@pytest.mark.parametrize(
    ("answer", "words"), [("refuse", "Permission was refused"), ("cancel", "was cancelled")]
)
def test_a_password_that_is_not_given_changes_nothing(
    user, mock_polkit_bus, machine, answer, words
):
    before = machine.state()
    mock_polkit_bus.allow(otherwise=answer)
    window = user.open(mock_polkit_bus.host(machine))
    user.go_to("checklist")

    user.apply()

    assert words in window.notice.text
    assert machine.state() == before
    assert window.checklist_page.apply_button.isEnabled()


def test_the_helper_is_offered_where_it_is_missing(user, bus, machine):
    bus.set_installed(False)
    page = user.open(bus.host(machine)).checklist_page
    user.go_to("checklist")
    assert not page.apply_button.isEnabled()

    user.click(page.install_button)

    user.wait(page.apply_button.isEnabled)
    assert page.helper_notice.isHidden()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("nvme.poll_queues=1", "every kept change is in force"), ("", "not every change took")],
)
def test_after_a_restart_it_opens_where_it_was_and_checks(user, bus, machine, arguments, words):
    page = user.open(bus.host(machine)).checklist_page
    user.go_to("checklist")
    user.click(page.profile_buttons["best-known"])
    user.settle()
    user.click(page.keep)
    user.click(page.keep_also["turbo"])
    user.apply()
    assert "Restart to finish: Poll queues" in user.reads(user.dialog())
    kept = {change.tunable for change in bus.host(machine).status().kept}
    assert kept & {"governor", "turbo", "smt", "c-states"} == {"governor", "turbo"}

    bus.kill_helper()
    machine.write(GOVERNOR, "powersave")
    machine.write("proc/cmdline", f"BOOT_IMAGE=/vmlinuz {arguments}")
    machine.new_boot_id()
    window = user.open(bus.host(machine))

    assert window.step == "checklist"
    assert window.checklist_page.profile_buttons["best-known"].isChecked()
    assert words in window.notice.text
    assert not user.open(bus.host(machine)).notice.text


def test_a_bad_size_is_explained_before_the_start(user, machine, folder):
    page = user.open(machine.host()).measure_page
    user.set_up_study(folder, 1)

    user.type(page.form.field("size_bytes"), "lots")

    user.wait_to_read("'lots' is not a size")
    assert not page.start_button.isEnabled()


def test_the_plan_is_exported_without_the_helper(user, machine, tmp_path):
    page = user.open(machine.host()).checklist_page
    user.go_to("checklist")
    menu = page.more_button.menu()
    menu.aboutToShow.emit()

    next(action for action in menu.actions() if "shell" in action.text()).trigger()
    user.choose_file(tmp_path / "plan.sh")

    user.wait_to_read("The plan is in")
    assert "scaling_governor" in (tmp_path / "plan.sh").read_text()


def test_a_drives_name_stays_text(user, machine):
    machine.write("sys/class/nvme/nvme1/model", "<h1>R&D</h1> 固态")

    labels = user.open(machine.host()).findChildren(QLabel)

    showing = [label for label in labels if "<h1>R&D</h1> 固态" in label.text()]
    assert {label.textFormat() for label in showing} == {Qt.TextFormat.PlainText}


def test_the_keyboard_reaches_the_checklist_in_reading_order(user, qtbot, bus, machine):
    window = user.open(bus.host(machine))
    window.activateWindow()
    user.wait(window.isActiveWindow)
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Space)
    assert window.step == "checklist"
    page = window.checklist_page
    visited = []

    while len(visited) < 100 and (window.focusWidget() is not window.next_button or not visited):
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
        visited.append(window.focusWidget())

    wanted = [
        page.rows[0].tick,
        page.rows[1].tick,
        page.keep,
        page.apply_button,
        window.next_button,
    ]
    assert [widget for widget in visited if widget in wanted] == wanted


def test_every_step_fits_a_small_screen_with_a_large_font(user, machine):
    usual = QApplication.font()
    QApplication.setFont(QFont(usual.family(), 11))
    try:
        window = user.open(machine.host())
        for step in STEPS:
            user.go_to(step)
            user.settle()
            assert window.minimumSizeHint().width() <= 1280
            assert window.minimumSizeHint().height() <= 690
    finally:
        QApplication.setFont(usual)


def test_the_plots_follow_a_change_to_a_dark_theme(user, machine):
    window = user.open(machine.host())
    user.go_to("measure")
    window.measure_page.draw(live_charts([], [], [], "", 4))
    usual = QApplication.palette()
    view = window.measure_page.charts.views[0]

    QApplication.setPalette(QPalette(QColor("#333333"), QColor("#222222")))
    try:
        user.wait(lambda: view.plot.grab().toImage().pixelColor(2, 2).lightness() < 80)
    finally:
        QApplication.setPalette(usual)


@pytest.mark.parametrize("content", ["{broken", '{"format": 2, "step": "checklist", "new": 1}'])
def test_settings_that_this_release_cannot_keep_whole_are_not_overwritten(user, machine, content):
    os.makedirs(os.path.dirname(folders.settings_file()))
    with open(folders.settings_file(), "w") as file:
        file.write(content)

    user.open(machine.host())
    user.go_to("results")

    with open(folders.settings_file()) as file:
        assert file.read() == content


def test_a_display_that_is_not_there_gets_a_sentence():
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb", "DISPLAY": "/nonexistent:0"}

    done = subprocess.run(
        [sys.executable, "-m", "nvmetune"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 3
    assert done.stderr.splitlines()[-1].startswith("nvmetune: The window cannot open")
