"""What stops a study: too much writing, a stalled drive, short data and errors."""

import itertools

import pytest

from nvmetune.machine import scratch
from nvmetune.units import MIB
from tests.model.drives import GB, GEN3, OPTANE
from tests.model.stand_in.world import Fault

LIMIT_BYTES = 50 * GB
LARGE_WRITES = "sweep", "--workload", "write", "--block-size", "1M", "--depths", "8"
TWO_POINTS = "sweep", "--depths", "1,2", "--seconds", "2"


def test_a_study_that_would_write_over_50_gb_is_refused_before_its_first_write(model, run):
    machine = model(OPTANE)

    refused = run(machine, *LARGE_WRITES, "--seconds", "30")

    assert (refused.status, "--yes" in refused.err) == (3, True)
    assert machine.jobs == []


def test_a_yes_lifts_the_write_limit(model, measure):
    machine = model(OPTANE)

    measure(machine, *LARGE_WRITES, "--seconds", "30", "--yes")

    assert machine.written_bytes > LIMIT_BYTES


def test_a_scratch_file_of_over_50_gb_needs_a_yes_even_for_reading(model, run):
    machine = model(GEN3)

    refused = run(machine, "sweep", "--depths", "1", "--size", "60G")

    assert (refused.status, "--yes" in refused.err) == (3, True)
    assert machine.jobs == []


def test_runs_are_capped_where_a_drive_outwrites_the_usual_one(model, measure):
    machine = model(OPTANE)
    writes = "--workload", "randwrite", "--depths", "64", "--seconds", "40"

    (point,) = measure(machine, "sweep", *writes)["points"]

    assert point["write"]["iops"] * 4096 * 40 > LIMIT_BYTES
    assert 40 * GB < machine.written_bytes <= LIMIT_BYTES


@pytest.mark.parametrize(
    "length",
    ["--seconds 40 --size 64M", "--seconds 8 --repeats 4 --size 64M", "--seconds 20 --size 20G"],
    ids=["in one run", "over several", "with the scratch file"],
)
def test_writing_more_than_was_planned_is_stopped_at_the_limit(model, run, length):
    machine = model(OPTANE)
    width = f"{machine.drive.pci}/current_link_width"
    machine.write(width, 1)  # On one lane, the study would stay under the limit.
    machine.during("write", after_s=0.6, files={width: 4})
    machine.set_most_reports(40)

    stopped = run(machine, *LARGE_WRITES, *length.split())

    assert (stopped.status, "wears nvme0" in stopped.err) == (3, True)
    assert machine.written_bytes == pytest.approx(LIMIT_BYTES, rel=0.1)


def test_a_drive_that_stalls_for_90_seconds_is_given_up_and_earlier_points_stay(model, run):
    machine = model(GEN3)
    machine.during("randread", after_s=1, stall_s=100, skipped_runs=1)

    given_up = run(machine, *TWO_POINTS)

    assert (given_up.status, "90 seconds" in given_up.err) == (3, True)
    assert (given_up.json["complete"], len(given_up.json["points"])) == (False, 1)


def test_a_stall_as_long_as_a_controller_reset_is_waited_out(model, measure):
    machine = model(GEN3)
    machine.during("randread", after_s=1, stall_s=80)

    result = measure(machine, *TWO_POINTS)

    assert (result["complete"], len(result["points"])) == (True, 2)
    assert machine.now.clock_s > 80


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ({"fault": Fault.SHORT_DATA}, "less data"),
        ({"fault": Fault.IO_ERROR}, "Input/output error"),
        ({"files": {"sys/class/nvme/nvme0/state": "dead"}}, "vanished"),
    ],
    ids=["short data", "an error", "a dead controller"],
)
def test_a_drive_that_fails_gives_no_figure_and_earlier_points_stay(model, run, trouble, words):
    machine = model(GEN3)
    machine.during("randread", after_s=1, skipped_runs=1, **trouble)

    failed = run(machine, *TWO_POINTS)

    assert (failed.status, words in failed.err) == (3, True)
    assert len(failed.json["points"]) == 1


def test_the_default_scratch_file_still_fits_after_another_programs_write(model, monkeypatch, run):
    machine = model(GEN3)
    rooms = itertools.chain([200 * MIB], itertools.repeat(199 * MIB))
    monkeypatch.setattr(scratch, "room_in", lambda _: next(rooms))

    assert run(machine, "sweep", "--depths", "1").status == 0


def test_a_tenth_of_the_file_system_stays_free(model, run):
    machine = model(GEN3)  # Half of its terabyte is free.

    refused = run(machine, "sweep", "--depths", "1", "--size", "380G", "--yes")

    assert (refused.status, "a tenth" in refused.err, machine.jobs) == (3, True, [])
    assert run(machine, "sweep", "--depths", "1", "--size", "370G", "--yes").status == 0
