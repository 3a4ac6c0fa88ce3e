"""Mixes, rates and lists, typed into the form and into the matrix's dialog."""

import pytest

pytestmark = pytest.mark.usefixtures("scripted_fio")


def form_of(user, machine, folder):
    window = user.open(machine.host())
    user.set_up_study(folder, 1)
    return window.measure_page.form


def test_the_workload_field_offers_the_usual_ones_and_takes_any_mix(user, machine, folder):
    form = form_of(user, machine, folder)
    workload = form.field("workload")

    workload.setCurrentIndex(workload.findText("Append and flush"))
    assert form.request().values["workload"] == "append"
    user.type(workload.lineEdit(), "randrw90")
    user.type(form.field("block_sizes"), "4k-16k")

    values = form.request().values
    assert (values["workload"], values["block_sizes"]) == ("randrw90", (4096, 8192, 16384))
    user.type(workload.lineEdit(), "randrw900")
    user.wait_to_read("There is no workload 'randrw900'")


def test_the_matrix_takes_mixes_ranges_and_rates(user, machine, folder):
    form = form_of(user, machine, folder)
    form.study.setCurrentText("Your own study")
    user.click(form.field("matrix"))
    dialog = user.dialog()

    for name, text in {"workloads": "rw50", "depths": "1-4", "rates": "12.5k"}.items():
        user.type(dialog.entries[name], text)
    dialog.at_random.setChecked(True)
    user.click(dialog.confirm_button)

    matrix = form.request().values["matrix"]
    assert (matrix.workloads, matrix.depths) == (["rw50"], [1, 2, 4])
    assert (matrix.rates, matrix.arrivals) == ([12_500], "random")
