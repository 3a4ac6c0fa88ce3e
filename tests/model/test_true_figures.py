"""With default options, every made-up drive gets its true figures."""

import pytest

from tests.model.drives import DATA_CENTRE, DRIVES, GEN3, GEN4, GEN5
from tests.model.reading import caveats_of, close_to, mb_s, point_named

STEADY = {name: drive for name, drive in DRIVES.items() if name != "overheating"}


@pytest.mark.parametrize("drive", STEADY.values(), ids=STEADY)
def test_the_grid_gives_the_boxs_four_figures(model, measure, drive):
    machine = model(drive)
    machine.set_most_reports(10)

    result = measure(machine, "quick")

    def figures(row, direction):
        return point_named(result, f"{row} {direction}")[direction]

    assert mb_s(figures("SEQ1M Q8T1", "read")) == close_to(drive.true_read_mb_s)
    assert mb_s(figures("SEQ1M Q8T1", "write")) == close_to(drive.true_write_mb_s)
    assert figures("RND4K Q32T16", "read")["iops"] == close_to(drive.true_read_iops)
    assert figures("RND4K Q32T16", "write")["iops"] == close_to(drive.true_write_iops)
    labels = [point["label"] for point in result["points"]]
    assert labels[8:] == ["RND4K Q32T16 read", "RND4K Q32T16 write"]
    assert {point["runs"] for point in result["points"]} == {2}
    assert machine.written_bytes < 50e9
    assert not {"drive-shared", "paused"} & set(caveats_of(result))
    assert ("in a burst" in result["conclusion"]) == ("Optane" not in drive.model)


def test_spare_runs_go_to_the_cell_whose_rate_has_not_settled(model, measure):
    machine = model(GEN4)
    machine.during("read", after_s=0.2, stall_s=0.1)

    result = measure(machine, "quick")

    runs = {point["label"]: point["runs"] for point in result["points"]}
    assert runs.pop("SEQ1M Q8T1 read") == 6
    assert set(runs.values()) == {2}


def test_the_grid_gets_no_spare_runs_where_the_user_says_how_many(model, measure):
    machine = model(GEN4)
    machine.during("read", after_s=0.2, stall_s=0.1)

    result = measure(machine, "quick", "--repeats", "2")

    assert {point["runs"] for point in result["points"]} == {2}


def test_a_fast_drives_drop_is_found(model, measure):
    machine = model(GEN5)
    machine.set_most_reports(100)

    result = measure(machine, "sustained", "--size", "800G", "--yes")

    assert result["drop"]["burst_mb_s"] == close_to(GEN5.write_mb_s)
    assert result["drop"]["sustained_mb_s"] == close_to(GEN5.cache.sustained_mb_s)


def test_the_sweep_goes_deeper_only_while_it_rises(model, measure):
    result = measure(model(GEN5._replace(read_us=70)), "sweep")

    points = result["points"]
    assert [point["x"] for point in points[7:]] == [128, 256, 512]
    assert points[-1]["read"]["iops"] == close_to(GEN5.read_iops)
    assert [point["x"] for point in points if point["knee"]] == [256]
    assert {point["runs"] for point in points} == {3}


def test_a_sweep_that_has_levelled_off_ends_at_128(model, measure):
    assert measure(model(GEN3), "sweep", "--seconds", "1")["points"][-1]["x"] == 128


def test_a_rising_curve_has_no_knee(model, measure):
    points = measure(model(GEN4), "sweep", "--depths", "1,2,4")["points"]

    assert [(point["x"], point["knee"]) for point in points] == [(1, False), (2, False), (4, False)]


def test_two_default_sweeps_can_be_compared(model, measure, nvmetune, tmp_path):
    machine = model(GEN4)
    measure(machine, "sweep", "--depths", "1", "-o", tmp_path / "a.json")
    with machine.changing() as world:
        world.drives["nvme0"].drive = GEN4._replace(read_us=60)
    measure(machine, "sweep", "--depths", "1", "-o", tmp_path / "b.json")

    compared = nvmetune("compare", tmp_path / "a.json", tmp_path / "b.json", "--json").json

    assert compared["verdicts"][0]["verdict"] == "worse"


def test_cpu_use_includes_what_interrupts_take_from_the_loads_cores(model, measure):
    machine = model(GEN4)
    (quiet,) = measure(machine, "sweep", "--depths", "2")["points"]
    with machine.changing() as world:
        world.interrupt_share = 0.3

    (interrupted,) = measure(machine, "sweep", "--depths", "2")["points"]

    assert interrupted["figures"]["load_cores"] == 2
    assert interrupted["cpu_percent"] == pytest.approx(quiet["cpu_percent"] + 60, abs=4)


def test_steady_state_comes_only_after_a_capacity_of_random_writes(model, measure_drive):
    result = measure_drive(model(DATA_CENTRE, spare=True), "precondition", "--erase", "SERIAL0")

    _, scattered, rounds = result["points"]
    assert scattered["write"]["samples"] * 4096 == close_to(DATA_CENTRE.capacity_bytes)
    assert rounds["steady"]
    assert rounds["write"]["iops"] == close_to(DATA_CENTRE.garbage.steady_write_iops)


def test_fio_342s_longer_warm_up_is_counted_and_ends_far_from_a_tick(model, measure):
    machine = model(GEN4, fio="3.42")
    sweep = "sweep", "--depths", "1", "--seconds", "4.5"

    planned = measure(machine, *sweep, "--dry-run")
    result = measure(machine, *sweep)

    assert planned["seconds"] == 5.5
    assert "ramp_time=500ms" in result["points"][0]["job"]


def test_a_sensors_glitch_is_no_heat(model, measure):
    machine = model(GEN4)
    machine.set_most_reports(60)
    machine.during("randread", after_s=4.5, glitch_s=1)

    result = measure(machine, "sweep", "--depths", "1", "--seconds", "8")

    assert caveats_of(result) == {}
    assert result["points"][0]["celsius"] < 50
