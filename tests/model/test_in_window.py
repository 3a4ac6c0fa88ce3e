"""The same drives in the real window, by clicks and keys."""

import re

from tests.model.drives import GEN3, GEN5, IN_SLOW_SLOT, OVERHEATING
from tests.model.reading import close_to
from tests.model.stand_in.world import Fault


def figures_in(text, pattern):
    return [float(each.replace(",", "")) for each in re.search(pattern, text).groups()]


def measure_by_clicks(user, machine, study, seconds, **fields):
    """Gives what the page of results then says."""
    window = user.open(machine.host())
    user.set_up_study(machine.folder, seconds, study)
    for name, text in fields.items():
        user.type(window.measure_page.form.field(name), text)
    user.click(window.measure_page.start_button)
    user.wait(lambda: window.results_page.isVisible() and window.results_page.shown)
    user.settle()
    return user.reads(window.results_page)


def test_the_quick_test_gives_a_gen5_drives_read_rate(user, model):
    said = measure_by_clicks(user, model(GEN5), "Quick test", 2)

    assert figures_in(said, r"reads large files at ([0-9,]+) MB/s") == [close_to(GEN5.read_mb_s)]


def test_a_slow_slot_is_named_before_and_after_measuring(user, model):
    machine = model(IN_SLOW_SLOT)
    user.click(user.open(machine.host()).machine_page.picture.buttons["nvme0"])
    user.wait_to_read("What this means for nvme0")
    assert "This slot allows about" in user.reads()

    said = measure_by_clicks(user, machine, "Quick test", 2, rated="read=7400")

    assert "against a rated 7,400 MB/s), the limit is the PCIe link" in said


def test_the_end_of_the_cache_is_told_in_figures(user, model):
    machine = model(GEN3)
    machine.set_most_reports(80)

    said = measure_by_clicks(user, machine, "Sustained writing", 60, size_bytes="40G")

    pattern = r"first ([0-9.]+) GB at ([0-9,]+) MB/s, and then sustains ([0-9,]+) MB/s"
    truths = GEN3.cache.size_bytes / 1e9, GEN3.write_mb_s, GEN3.cache.sustained_mb_s
    assert figures_in(said, pattern) == [close_to(truth) for truth in truths]


def test_heat_is_named(user, model):
    said = measure_by_clicks(user, model(OVERHEATING), "Queue-depth sweep", 60, depths="256")

    assert "the limit is heat" in said


def test_figures_that_a_cache_gave_are_not_put_down_to_the_drive(user, model):
    machine = model(GEN3)
    machine.plant(Fault.PAGE_CACHE_ANSWERS)

    said = measure_by_clicks(user, machine, "Queue-depth sweep", 1, depths="1")

    assert "There is no figure to give. Most requests never reached the drive" in said
    assert "at most" not in said
