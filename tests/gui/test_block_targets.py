"""A volume is chosen in the window like a whole drive."""

from tests.support.stacked_devices import ARRAY, add_stacks


def test_an_array_is_offered_and_read_but_not_written(user, bus, machine):
    add_stacks(machine)
    page = user.open(bus.host(machine)).measure_page
    user.go_to("measure")
    page.form.target.setCurrentText("The RAID array md0, for reading")

    page.form.study.setCurrentIndex(page.form.study.findData("sustained"))
    user.wait_to_read("nvmetune only reads the RAID array md0")
    assert not page.start_button.isEnabled()

    page.form.study.setCurrentIndex(page.form.study.findData("custom"))
    user.type(page.form.field("seconds"), "0.2")
    user.click(page.start_button)
    user.wait(lambda: user.window.results_page.shown)

    (target,) = user.window.results_page.shown[0].targets
    assert (target.wwid, target.drives) == (ARRAY, ["nvme0", "nvme1"])
