import os

import pypdf
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QPushButton

from nvmetune import folders
from nvmetune.results import store
from tests.support.machines import CPU
from tests.support.results import made_up_result

GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"


def button_named(widget, text):
    buttons = widget.findChildren(QPushButton)
    return next(
        each for each in buttons if each.text().replace("&", "") == text and each.isVisible()
    )


@pytest.fixture
def history(machine):
    os.makedirs(folders.results_folder())
    for name, release in (("1", "6.1.0"), ("3", "6.12.9")):
        result = made_up_result(machine)
        result.machine.kernel.release = release
        store.save(result, f"{folders.results_folder()}/{name}.json")
    for name, text in (("2", '{"format": 9}'), ("4", "{")):
        with open(f"{folders.results_folder()}/{name}.json", "w") as file:
            file.write(text)


@pytest.mark.usefixtures("scripted_fio")
@pytest.mark.parametrize("applied_before", [False, True])
def test_tune_and_prove_then_keep_for_good(user, bus, machine, folder, applied_before):
    machine.scale_rate(GOVERNOR, "performance", 1.1)
    window = user.open(bus.host(machine))
    user.set_up_study(folder, 1)
    user.type(window.measure_page.form.field("repeats"), "4")
    user.go_to("checklist")
    user.click(next(row for row in window.checklist_page.rows if row.finding.id == "aspm").tick)
    if applied_before:
        user.apply()
        user.click(user.dialog().cancel_button)

    user.click(window.checklist_page.prove_button)
    user.click(user.dialog().confirm_button)

    user.wait_to_read("The tuning is better: IOPS +")
    assert "no energy counter" in user.reads()
    user.click(button_named(window, "Keep for good"))
    user.click(user.dialog().confirm_button)
    user.settle()
    assert "until undone" in user.reads(user.dialog())
    kept = {change.tunable for change in bus.host(machine).status().kept}
    assert kept & {"governor", "aspm"} == {"governor"}


@pytest.mark.usefixtures("scripted_fio")
def test_an_unconfirmed_proof_offers_the_runs_that_would_settle_it(
    user, bus, machine, folder, nvmetune
):
    machine.scale_rate(GOVERNOR, "performance", 1.1)
    proof = "run", "prove", "--target", folder, "--only", "governor", "--workload", "randread"
    ran = nvmetune(*proof, "--size", "16M", "--repeats", "1", "--json", host=bus.host(machine))
    assert ran.json["verdict"] == "inconclusive"
    window = user.open(bus.host(machine))
    user.go_to("results")
    user.wait_to_read("runs of each side should tell a change from noise")

    user.click(button_named(window, "Measure longer…"))
    user.click(user.dialog().confirm_button)

    user.wait_to_read("The tuning is better: IOPS +")
    assert "should tell a change" not in user.reads()


@pytest.mark.usefixtures("scripted_fio")
def test_a_custom_study_from_the_form(user, machine, folder):
    window = user.open(machine.host())
    user.set_up_study(folder, 1)
    form = window.measure_page.form
    form.study.setCurrentText("Your own study")
    user.click(form.field("matrix"))
    dialog = user.dialog()
    user.type(dialog.entries["depths"], "1, two")
    user.click(dialog.confirm_button)
    assert "depths: 'two' is not a whole number" in dialog.problem.text
    user.type(dialog.entries["depths"], "1, 4")
    user.type(dialog.limits, "read.iops >= 20k")
    user.click(dialog.confirm_button)

    user.click(window.measure_page.start_button)

    user.wait_to_read("Failed: 1 of 2 checks missed the limit.")


@pytest.mark.usefixtures("history")
def test_earlier_results_are_compared_and_bad_files_hide_none(user, machine, tmp_path):
    page = user.open(machine.host()).results_page
    user.go_to("results")
    user.wait_to_read("It reached")
    for place, words in ((0, "is damaged"), (2, "newer nvmetune")):
        user.choose_results(place)
        user.wait_to_read(words)

    user.choose_results(1, 3)

    user.wait_to_read("Differs. Kernel: 6.1.0")
    for button, name in ((page.exports.pdf_button, "r.pdf"), (page.exports.png_button, "r.png")):
        user.click(button)
        user.choose_file(tmp_path / name)
        user.wait_to_read(name)
    assert "B against A" in pypdf.PdfReader(tmp_path / "r.pdf").pages[0].extract_text()
    assert QImage(str(tmp_path / "r.png")).width() > 1000
