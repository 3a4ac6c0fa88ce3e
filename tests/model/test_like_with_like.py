"""Runs that were disturbed are made again, and runs that are not alike are never joined."""

from pathlib import Path

import pytest

from nvmetune.results import store
from tests.model.drives import GEN3, GEN4
from tests.model.reading import QUALIFIES, VOIDS, caveats_of, close_to
from tests.model.stand_in.world import Fault
from tests.support.machines import CPU
from tests.support.planning import schedule_of, session_of

DEEP = "sweep", "--depths", "512", "--engine", "io_uring"
GOVERNOR = f"{CPU}/cpufreq/policy5/scaling_governor"


def measured_runs(machine):
    return [job for job in machine.jobs if "qd512]" in job]


def test_a_run_that_was_paused_is_measured_again(model, measure):
    machine = model(GEN4)
    machine.set_most_reports(30)
    machine.during("randread", after_s=2, pause_s=2)

    result = measure(machine, *DEEP, "--seconds", "5")

    (point,) = result["points"]
    assert (len(measured_runs(machine)), point["runs"], caveats_of(result)) == (2, 1, {})
    assert point["read"]["iops"] == close_to(GEN4.read_iops)


def test_one_that_is_paused_each_time_is_void(model, measure):
    machine = model(GEN4)
    machine.set_most_reports(30)
    for skipped_runs in range(3):
        machine.during("randread", after_s=2, pause_s=2, skipped_runs=skipped_runs)

    result = measure(machine, *DEEP, "--seconds", "5")

    assert (len(measured_runs(machine)), caveats_of(result)) == (3, {"paused": VOIDS})


def test_a_drive_that_stalls_is_measured_as_it_is(model, measure):
    machine = model(GEN4)
    machine.set_most_reports(30)
    machine.during("randread", after_s=2, stall_s=2)

    result = measure(machine, *DEEP, "--seconds", "5")

    assert (len(measured_runs(machine)), caveats_of(result)) == (1, {})
    assert result["points"][0]["read"]["iops"] == close_to(GEN4.read_iops * 3 / 5)


def test_a_void_run_is_not_averaged_with_sound_ones(model, measure):
    machine = model(GEN3)
    machine.during("randread", after_s=0.2, skipped_runs=2, fault=Fault.PAGE_CACHE_ANSWERS)

    result = measure(machine, *DEEP)

    (point,) = result["points"]
    assert (point["runs"], caveats_of(result)) == (2, {"run-left-out": QUALIFIES})
    assert point["read"]["iops"] == close_to(GEN3.read_iops)


def test_points_after_a_change_of_settings_do_not_count(model, measure):
    machine = model(GEN4)
    machine.during("randread", skipped_runs=1, files={GOVERNOR: "performance"})

    result = measure(machine, "sweep", "--depths", "1,2,4", "--seconds", "1")

    assert [caveats_of({"points": [each]}) for each in result["points"]] == [
        {},
        {"setting-changed": VOIDS},
        {"setting-changed": VOIDS},
    ]


@pytest.mark.parametrize(
    ("workload", "foreign_mb_s", "expected"),
    [("randread", 60, True), ("randwrite", 60, True), ("randread", 1, False)],
)
def test_a_run_that_shared_its_drive_says_so(model, measure, workload, foreign_mb_s, expected):
    machine = model(GEN4)
    with machine.changing() as world:
        world.drives["nvme0"].foreign_mb_s = foreign_mb_s

    result = measure(machine, "sweep", "--depths", "1", "--workload", workload)

    assert ("drive-shared" in caveats_of(result)) == expected
    assert VOIDS not in caveats_of(result).values()


@pytest.fixture
def half_done(model, tmp_path):
    machine = model(GEN4)

    def stop_after_one_point(progress):
        if len(progress.points) > 1:
            session.stop.set()

    schedule = schedule_of(machine.host(), "sweep", machine.folder, depths=(1, 2))
    session = session_of(schedule, stop_after_one_point, tmp_path / "half.json")
    assert session.run().stopped
    return machine


def test_a_study_resumes_under_the_same_conditions(nvmetune, half_done, tmp_path):
    resumed = nvmetune("run", "--resume", tmp_path / "half.json", "--json", host=half_done.host())

    assert [point["runs"] for point in resumed.json["points"]] == [3, 3]


@pytest.mark.parametrize("what", ["governor", "CPUs", "disk", "file system", "kernel"])
def test_it_does_not_under_others(nvmetune, half_done, tmp_path, monkeypatch, what):
    machine = half_done
    if what == "governor":
        machine.write(GOVERNOR, "performance")
    elif what == "CPUs":
        monkeypatch.setattr("os.sched_getaffinity", lambda _: {12, 13})
    elif what == "kernel":
        machine.write("proc/sys/kernel/osrelease", "6.99.0")
    elif what == "file system":  # The folder's is gone, and the one beneath is on the same drive.
        mounts = machine.read("proc/self/mountinfo")
        beneath = mounts.replace(f" {machine.folder} ", f" {Path(machine.folder).parent} ")
        machine.write("proc/self/mountinfo", beneath)
    else:
        mounts = machine.read("proc/self/mountinfo").splitlines()
        machine.write("proc/self/mountinfo", "\n".join(mounts[:-1]))
    jobs = len(machine.jobs)

    refused = nvmetune("run", "--resume", tmp_path / "half.json", host=machine.host())

    assert (refused.status, "began under other conditions" in refused.err) == (3, True)
    assert len(machine.jobs) == jobs
    assert len(store.load(str(tmp_path / "half.json")).points) == 1
