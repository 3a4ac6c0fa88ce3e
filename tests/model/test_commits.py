"""The fsync study, on made-up drives whose flushes take a known time."""

import json
import re

import msgspec
import pytest

from nvmetune.present.charts.latency import spread_charts
from nvmetune.results.model import Result
from nvmetune_core.system import System
from tests.model.drives import DATA_CENTRE, GEN4
from tests.model.reading import QUALIFIES, VOIDS, caveats_of, close_to, point_named
from tests.model.stand_in.world import Fault

SLOW = GEN4._replace(flush_us=80_000)
BRIEFLY = "--seconds", "3", "--depths", "1"


def test_a_fast_drive_passes_with_its_commits_a_second(model, measure):
    result = measure(model(GEN4), "fsync", "--repeats", "1")

    labels = [point["label"] for point in result["points"]]
    assert labels == ["etcd", "1 writer", "4 writers", "16 writers"]
    etcd = point_named(result, "etcd")
    assert (etcd["block_size"], etcd["sync"]["mean_us"]) == (2300, close_to(GEN4.flush_us))
    assert result["etcd_check"] == "passed"
    said = result["conclusion"]
    assert said.startswith("It passes etcd's check, and is fit for a database's log.")
    alone, together = re.search(r"1 writer it makes (\d+) .* 16 it makes ([\d,]+)", said).groups()
    assert int(alone) == close_to(1e6 / (GEN4.flush_us + GEN4.write_us))
    assert together == f"{point_named(result, '16 writers')['write']['iops']:,.0f}"


def test_the_crowded_histogram_shows_every_points_flushes(model, measure):
    result = msgspec.json.decode(
        json.dumps(measure(model(GEN4), "fsync", "--seconds", "1")), type=Result
    )

    histogram, _ = spread_charts(result.points, most=4)

    assert [each.name for each in histogram.series] == [f"{p.label} sync" for p in result.points]


def test_each_size_of_a_list_has_its_writers_and_etcd_keeps_its_own(model, measure):
    result = measure(model(GEN4), "fsync", *BRIEFLY, "--block-size", "16k,8k")

    sizes = {point["label"]: point["block_size"] for point in result["points"]}
    assert sizes == {"etcd": 2300, "8K, 1 writer": 8192, "16K, 1 writer": 16384}
    assert "commits a second, of 8 KiB and " in result["conclusion"]


def test_a_slow_drive_fails_on_too_few_flushes_for_a_p99(model, measure):
    result = measure(model(SLOW), "fsync", *BRIEFLY)

    flushes = point_named(result, "etcd")["sync"]
    assert (flushes["mean_us"], flushes["percentiles_us"]["99"]) == (close_to(80_000), None)
    assert result["etcd_check"] == "failed"
    made = flushes["samples"]
    assert f"and {made} of {made} took 10 ms or more" in result["conclusion"]


def test_a_drive_with_a_good_mean_and_a_bad_tail_fails(model, measure):
    result = measure(model(GEN4._replace(flush_us=7000, tail=1.0)), "fsync", "--depths", "1")

    assert point_named(result, "etcd")["sync"]["mean_us"] < 10_000
    assert result["etcd_check"] == "failed"


def test_the_usual_length_lets_a_drive_near_the_limit_pass(model, measure):
    result = measure(model(GEN4._replace(flush_us=7000, tail=0)), "fsync", "--depths", "1")

    assert result["etcd_check"] == "passed"


def test_a_fast_drive_does_not_pass_on_too_few_flushes(model, measure):
    result = measure(model(GEN4), "fsync", "--seconds", "0.5", "--depths", "1")

    assert result["etcd_check"] == "undecided"
    assert "undecided: a longer run would tell" in result["conclusion"]


def test_flushes_that_never_reach_the_drive_give_no_verdict(model, nvmetune):
    machine = model(GEN4)
    machine.plant(Fault.FLUSHES_DROPPED)
    fsync = "run", "fsync", "--target", machine.folder, *BRIEFLY

    result = nvmetune(*fsync, "--json", host=machine.host()).json
    said = " ".join(nvmetune(*fsync, host=machine.host()).out.split())

    assert (caveats_of(result)["flushes-dropped"], result["etcd_check"]) == (VOIDS, None)
    assert "There is no figure to give. The flushes never reached nvme0n1" in said


def test_a_pass_says_that_the_kernel_sends_no_flushes(model, measure):
    machine = model(DATA_CENTRE)
    machine.put(machine.drive.queue, write_cache="write through")

    result = measure(machine, "fsync", *BRIEFLY)

    assert (caveats_of(result)["no-flushes-sent"], result["etcd_check"]) == (QUALIFIES, "passed")
    assert "The kernel sends no flushes to nvme0n1" in result["conclusion"]


def test_a_pass_says_that_flushes_cannot_be_seen(model, measure, monkeypatch):
    machine = model(GEN4)
    read = System.read

    def as_before_linux_5_5(system, path):
        text = read(system, path)
        return " ".join(text.split()[:15]) if text and path.endswith("n1/stat") else text

    monkeypatch.setattr(System, "read", as_before_linux_5_5)

    result = measure(machine, "fsync", *BRIEFLY)

    assert caveats_of(result)["flushes-unseen"] == QUALIFIES
    assert "does not show whether the flushes reach a drive" in result["conclusion"]


def test_a_whole_drive_is_written_only_with_its_serial(model, nvmetune, host_with_helper):
    machine = model(SLOW, spare=True)
    fsync = "run", "fsync", "--target", machine.drive.namespace, *BRIEFLY, "--json"

    refused = nvmetune(*fsync, host=host_with_helper(machine))
    assert (refused.status != 0, machine.written_bytes) == (True, 0)
    result = nvmetune(*fsync, "--erase", machine.drive.serial, host=host_with_helper(machine)).json

    assert [each["label"] for each in result["skipped"]] == ["etcd"]
    assert result["etcd_check"] is None
    assert "needs a folder. The flushes of 1 writer are too slow for it." in result["conclusion"]


def test_the_dry_run_bounds_the_time_and_the_writes(model, measure):
    machine = model(DATA_CENTRE)
    plan = measure(machine, "fsync", "--repeats", "1", "--dry-run")
    assert (machine.written_bytes, plan["needs_helper"], plan["needs_yes"]) == (0, False, False)

    result = measure(machine, "fsync", "--repeats", "1")

    assert sum(point["seconds"] for point in result["points"]) <= plan["seconds"]
    assert plan["write_bytes"] / 3 < machine.written_bytes <= plan["write_bytes"]


@pytest.mark.parametrize(("drive", "status"), [(GEN4, 0), (SLOW, 1)])
def test_a_script_holds_flushes_to_a_limit(model, run, drive, status):
    ran = run(model(drive), "fsync", *BRIEFLY, "--limit", "sync.p99_us <= 10ms at etcd")

    assert (ran.status, [check["label"] for check in ran.json["limits"]]) == (status, ["etcd"])


def test_slower_flushes_compare_as_worse(model, measure, nvmetune, tmp_path):
    machine = model(GEN4)
    options = "--seconds", "1", "--depths", "1", "--repeats", "4"
    (tmp_path / "a.json").write_text(json.dumps(measure(machine, "fsync", *options)))
    with machine.changing() as world:
        world.drives["nvme0"].drive = GEN4._replace(flush_us=3000)
    (tmp_path / "b.json").write_text(json.dumps(measure(machine, "fsync", *options)))

    verdicts = nvmetune("compare", tmp_path / "a.json", tmp_path / "b.json", "--json").json

    deciding = [
        (v["label"], v["metric"], v["verdict"]) for v in verdicts["verdicts"] if v["primary"]
    ]
    assert deciding == [("etcd", "write.iops", "worse"), ("1 writer", "write.iops", "worse")]


def test_on_a_small_file_system_the_scratch_file_leaves_room_for_etcds_check(model, measure):
    machine = model(GEN4._replace(capacity_bytes=10**9))

    result = measure(machine, "fsync", "--dry-run")

    assert result["skipped"] == []
    assert "append" in [point["workload"] for point in result["points"]]
