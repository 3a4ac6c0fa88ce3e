"""Health with no password, and a checklist that leads with what is worth doing."""

import struct

import pytest
from PySide6.QtWidgets import QComboBox

from tests.gui.test_proving import GOVERNOR, button_named
from tests.gui.test_wizard import row_of


def give_health_log(machine, warning_bits=0):
    page = bytearray(512)
    struct.pack_into("<BHBBB", page, 0, warning_bits, 315, 98, 10, 3)
    struct.pack_into("<Q", page, 48, 25_000_000)
    (machine.root / "health-log").write_bytes(page)


def test_health_is_on_the_first_step_and_in_the_checklist_with_no_click(user, bus, machine):
    give_health_log(machine)

    window = user.open(bus.host(machine))

    assert "Health: good" in user.reads()
    assert "3% worn, 12.8 TB written, 98% spare, no errors" in user.reads()
    assert row_of(window, "health").finding.status == "ok"


def test_a_failing_drive_is_the_verdict(user, bus, machine):
    give_health_log(machine, warning_bits=0b100)

    panel = user.open(bus.host(machine)).machine_page.why

    assert panel.verdict.text() == "This drive reports a fault. Back it up first."
    assert "Reliability is degraded" in user.reads(panel)


def test_without_the_helper_health_is_not_called_good(user, machine):
    user.open(machine.host())

    assert "Health: not read" in user.reads()


def test_the_checklist_folds_what_needs_nothing_and_its_question_names_the_purpose(
    user, bus, machine
):
    window = user.open(bus.host(machine))
    user.click(window.machine_page.why.checklist_button)
    page = window.checklist_page

    assert {row.finding.status for row in page.rows if row.isVisible()} == {"fix", "manual"}
    user.click(page.rest_button)
    assert all(row.isVisible() for row in page.rows)
    user.click(page.apply_button)
    assert "Purpose: For everyday use." in user.reads(user.dialog())


def test_one_setting_is_undone_and_the_others_stay(user, bus, machine):
    window = user.open(bus.host(machine))
    user.go_to("checklist")
    user.apply()
    user.click(user.dialog().cancel_button)
    applied = {setting.tunable for setting in bus.host(machine).status().settings}

    user.click(window.changes_button)
    dialog = user.dialog()
    dialog.findChild(QComboBox).setCurrentText("CPU governor")
    user.click(button_named(dialog, "Undo only this"))

    user.wait_to_read("The setting is back as it was.")
    assert machine.read(GOVERNOR) == "powersave"
    assert {each.tunable for each in bus.host(machine).status().settings} == applied - {"governor"}


@pytest.mark.usefixtures("scripted_fio")
def test_what_a_proof_tried_in_vain_is_remembered_for_that_drive(
    user, bus, machine, folder, nvmetune
):
    proof = "run", "prove", "--target", folder, "--only", "governor", "--workload", "randread"
    ran = nvmetune(*proof, "--size", "16M", "--json", host=bus.host(machine))
    assert ran.json["verdict"] == "no-difference"

    window = user.open(bus.host(machine))
    user.go_to("checklist")

    assert "no gain was shown" in user.reads(row_of(window, "governor"))
    assert "no gain was shown" not in user.reads(row_of(window, "aspm"))
    user.go_to("machine")
    user.click(window.machine_page.picture.buttons["nvme0"])
    user.settle()
    assert window.state.overview.tried_in_vain == {}


def test_the_form_shows_what_the_study_does_by_itself(user, machine, folder):
    window = user.open(machine.host())
    user.set_up_study(folder, 1)
    form = window.measure_page.form

    user.wait(lambda: form.field("depths").placeholderText() == "1 to 128")

    assert form.field("workload").currentText() == "Random read (usual)"
    assert "workload" not in form.request().values
