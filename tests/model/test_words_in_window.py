"""The window says what the terminal does of void figures, bursts and unconfirmed changes."""

from tests.model.drives import GEN3, GEN4
from tests.model.reading import close_to
from tests.model.stand_in.world import Fault
from tests.model.test_in_window import figures_in, measure_by_clicks


def test_a_void_grid_has_no_large_figure(user, model):
    machine = model(GEN3)
    machine.set_most_reports(1)
    machine.plant(Fault.PAGE_CACHE_ANSWERS)

    said = measure_by_clicks(user, machine, "Quick test", 1)

    assert "There is no figure to give. Most requests never reached the drive" in said
    for claim in ("It reads large files", "at most", "mean latency (", "the limit is"):
        assert claim not in said


def test_a_rising_sweep_is_said_to_be_still_rising(user, model):
    said = measure_by_clicks(user, model(GEN4), "Queue-depth sweep", 1, depths="1,8")

    assert "It was still rising at the deepest queue" in said
    assert "IOPS and still rising (QD 8)" in said
    assert "the limit is the queue's depth" in said


def test_a_comparison_of_single_runs_says_what_was_seen(user, model, nvmetune):
    machine = model(GEN3)
    slower = machine.add(GEN3._replace(read_us=4 * GEN3.read_us))
    for folder in (machine.folder, slower.folder):
        once = "--depths", "1", "--repeats", "1"
        nvmetune("run", "sweep", "--target", folder, *once, host=machine.host())
    page = user.open(machine.host()).results_page
    user.go_to("results")
    user.wait_to_read("It reached")

    user.choose_results(0, 1)

    user.wait_to_read("B against A")
    said = user.reads(page)
    pattern = r"IOPS measured (\d+)% lower at QD 1, in one run each, so unconfirmed\."
    assert figures_in(said, pattern) == [close_to(74)]
    assert "measure both again with 8 runs of each point" in said
