"""A user's own fio job file, run with the real fio in the real sandbox."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from nvmetune.measure.backends.job_file.sandbox import fresh_folder, sandbox_command
from tests.support.job_files import SMALL, caveats_of, needs_sandboxes, points_of, run_job
from tests.support.private_bus import wait_until

__all__ = ["run_job"]
pytestmark = needs_sandboxes


def test_each_reporting_entry_is_a_point_in_the_files_order(run_job, folder):
    text = (
        f"{SMALL}[reader]\nrw=randread\nnumjobs=2\n"
        "[log writer]\nrw=write\nbs=8k\nfdatasync=1\n"
        "[together]\nstonewall\ngroup_reporting\nrw=randrw\nnumjobs=2\n"
    )

    points = {point["label"]: point for point in run_job(text, "--json").json["points"]}

    assert list(points) == ["reader, clone 1", "reader, clone 2", "log writer", "together"]
    assert [point["jobs"] for point in points.values()] == [1, 1, 1, 2]
    reader, writer = points["reader, clone 1"], points["log writer"]
    assert (bool(reader["read"]), reader["write"], reader["sync"]) == (True, None, None)
    assert (writer["read"], writer["block_size"]) == (None, 8192)
    assert writer["sync"]["samples"] == pytest.approx(writer["write"]["samples"], abs=1)
    assert list(folder.iterdir()) == []


def test_a_job_that_ends_by_its_size_moves_exactly_that(run_job):
    result = run_job(
        "[copy]\r\nrw=write ; once\r\nbs=64k\r\nsize=4m\r\n", "--json", encoding="utf-16"
    )

    assert result.json["points"][0]["write"]["samples"] == 64


def test_a_file_that_the_job_names_is_left_alone(run_job, on_disk):
    precious = on_disk / "precious"
    precious.write_text("mine")
    precious.chmod(0o666)

    result = run_job(f"{SMALL}[a]\nrw=write\nfilename={precious}\ndirectory=/\n", "--json").json

    assert precious.read_text() == "mine"
    assert result["points"][0]["write"]["samples"]
    assert str(precious) not in result["points"][0]["job"]
    assert any("directory and filename" in note for note in result["notes"])


def test_it_runs_only_on_a_folder(nvmetune, machine, tmp_path):
    (tmp_path / "my.fio").write_text("[a]\n")

    refused = nvmetune(
        "run", "job", "--file", tmp_path / "my.fio", "--target", "nvme0n1", host=machine.host()
    )

    assert (refused.status, "only on a folder" in refused.err) == (2, True)


def test_a_point_tells_its_rate_its_mixed_sizes_and_that_it_did_nothing(run_job):
    text = (
        "[global]\nsize=4m\n[slow]\nrate_iops=100\nbssplit=4k/50:64k/50\nruntime=1\n"
        "time_based\nexitall\n[late]\nstartdelay=30\n"
    )

    slow, late = run_job(text, "--json").json["points"]

    assert slow["conditions"]["rate_iops"] == 100
    assert slow["block_size"] == 34 << 10
    assert "mean-block-size" in [caveat["id"] for caveat in slow["caveats"]]
    assert "no-io" in [caveat["id"] for caveat in late["caveats"]]


def test_the_folder_goes_even_if_the_study_is_killed(folder):
    script = (
        "import os, sys\n"
        "from nvmetune.measure.backends.job_file.sandbox import fresh_folder\n"
        "with fresh_folder(sys.argv[1]) as own:\n"
        "    print(os.path.isdir(own), flush=True)\n"
        "    os.kill(os.getpid(), 9)\n"
    )

    command = [sys.executable, "-c", script, folder]
    killed = subprocess.run(command, capture_output=True, check=False)

    assert (killed.returncode, killed.stdout) == (-9, b"True\n")
    wait_until(lambda: not list(folder.iterdir()))


def test_the_sandbox_shows_no_other_folder_and_has_no_root_or_network(folder, on_disk):
    script = f"touch own; id -u; test -e {on_disk} || echo hidden; touch /usr/x || touch /x "
    script += "|| touch /dev/x || touch /dev/shm/x || echo read-only; "
    script += "grep -c : /proc/net/dev"

    with fresh_folder(str(folder)) as own:
        command = [*sandbox_command(own, shutil.which("fio")), "/bin/sh", "-c", script]
        user, *rest = subprocess.run(command, capture_output=True, check=False).stdout.split()
        written = os.listdir(own)

    assert int(user) != 0
    assert (rest, written) == ([b"hidden", b"read-only", b"1"], ["own"])


def test_a_folder_that_a_killed_study_left_is_removed_and_one_in_use_is_not(folder):
    left = folder / ".nvmetune-job-abcd1234"
    (left / "files").mkdir(parents=True)
    somebody_elses = folder / ".nvmetune-job-mynotes1"
    (somebody_elses / "notes").mkdir(parents=True)

    with fresh_folder(str(folder)) as first, fresh_folder(str(folder)):
        assert os.path.isdir(first)

    assert list(folder.iterdir()) == [somebody_elses]


def test_the_plan_has_the_points_of_the_result(run_job):
    text = (
        f"{SMALL}[a]\nnumjobs=2\n[b]\ngroup_reporting\nnumjobs=2\n[c]\ngroup_reporting\nrw=write\n"
        "[a]\nname=d\nnew_group\ngroup_reporting\nioengine=psync\niodepth=8\n"
    )

    planned = run_job(text, "--dry-run", "--json").json["points"]
    points = points_of(run_job(text, "--json"))

    assert list(points) == ["a, clone 1", "a, clone 2", "b + c", "d"]
    shapes = [(each["label"], each["jobs"], each["iodepth"]) for each in points.values()]
    assert [(each["label"], each["jobs"], each["iodepth"]) for each in planned] == shapes
    assert shapes[2:] == [("b + c", 3, 1), ("d", 1, 1)]
    assert "unlike-jobs" in caveats_of(points["b + c"])
    assert all(point["timeline"] for point in points.values())


def test_the_answer_has_a_sentence_for_each_job_whose_figures_count(run_job):
    text = f"{SMALL}[mine]\nnumjobs=2\n[nothing]\nioengine=null\n[log]\nrw=write\nfsync=1\n"

    answer = run_job(text, "--json").json["conclusion"]

    assert re.fullmatch(r"\[mine\] made \S+ reads .* \[log\] made .* for each flush\.", answer)
    assert "nothing" not in answer


def test_clones_have_a_sum_that_limits_go_by(run_job):
    text = "[a]\nsize=1m\ndirect=1\nnumjobs=3\n[b]\nsize=1m\ndirect=1\n"

    limits = "--limit", "read.iops >= 1", "--limit", "read.iops >= 2 at a, clone 2"

    result = run_job(text, "--repeats", "2", *limits, "--json").json

    (total,) = result["totals"]
    assert (total["label"], total["jobs"], total["read"]["samples"]) == ("a", 3, 2 * 3 * 256)
    assert [run["read"]["samples"] for run in total["each_run"]] == [3 * 256] * 2
    assert [point["total"] for point in result["points"]] == [0, 0, 0, None]
    assert [check["label"] for check in result["limits"]] == ["a", "b", "a, clone 2"]


def test_bare_fio_does_the_same_with_each_stored_job(run_job, on_disk):
    text = (
        "[global]\nfilename=data\nsize=2m\nbs=16k\ndirect=1\nverify=crc32c\n"
        "[fill]\nrw=write\ndo_verify=0\n[check]\nstonewall\nrw=read\n"
        "[half]\nstonewall\nverify=0\nrw=randrw\nrwmixwrite=25\nio_size=50%\n"
    )
    bare = on_disk / "bare"

    for point in points_of(run_job(text, "--json")).values():
        bare.mkdir()
        command = ["fio", "--output-format=json", "-"]
        done = subprocess.run(
            command, input=point["job"].encode(), cwd=bare, capture_output=True, check=True
        )
        entry = json.loads(done.stdout)["jobs"][-1]
        for way in ("read", "write"):
            assert entry[way]["total_ios"] == (point[way] or {"samples": 0})["samples"]
        shutil.rmtree(bare)


def test_a_job_waits_for_another_by_its_name(run_job):
    text = (
        "[global]\nfilename=shared\nfilesize=1m\ndirect=1\nverify=md5\n"
        "[one]\nname=writer\nrw=write\ndo_verify=0\nthinktime=1ms\n[reader]\nwait_for=writer\n"
    )

    points = points_of(run_job(text, "--json"))  # Too early, it would find no data to verify.

    assert points["reader"]["read"]["samples"] == points["writer"]["write"]["samples"] == 256


def test_a_stage_may_only_make_the_files_of_the_next(run_job):
    text = "[global]\nsize=1m\nnrfiles=4\nfilename_format=f.$filenum\ndirect=1\n"
    text += "[prepare]\ncreate_only=1\n[use]\nstonewall\n"

    points = points_of(run_job(text, "--json"))

    assert "no-io" in caveats_of(points["prepare"])
    assert points["use"]["read"]["samples"] == 256


def test_each_entry_is_told_only_of_its_own_cache(run_job):
    text = f"{SMALL}[drive]\n[memory]\nbuffered=1\n[nothing]\nioengine=null\n"
    text += "[log]\nrw=write\ndirect=0\nfdatasync=1\n"

    points = points_of(run_job(text, "--json"))

    of_caches = {"through-page-cache", "no-drive", "cache-answered"}
    assert of_caches & caveats_of(points["drive"]) == set()
    assert of_caches & caveats_of(points["nothing"]) == {"no-drive"}
    assert "through-page-cache" in caveats_of(points["memory"]) - caveats_of(points["log"])


def test_a_rate_that_is_not_met_is_told(run_job):
    points = points_of(run_job(f"{SMALL}[a]\nrate_iops=900000\nthinktime=5ms\n", "--json"))

    assert "rate-not-met" in caveats_of(points["a"])


def test_offloaded_submission_is_replaced_since_fio_hangs_or_forgets(run_job):
    text = f"{SMALL}[a]\nioengine=libaio\niodepth=32\nio_submit_mode=offload\n"

    result = run_job(text, "--json").json

    assert result["points"][0]["read"]["mean_us"]
    assert any("offload" in note for note in result["notes"])


def test_what_fio_objects_to_is_told_in_the_users_names(run_job, folder):
    unknown = run_job("[mine]\nsize=1m\nrandom_generator=dice\n", "--dry-run")
    clashing = run_job("[mine]\nsize=1m\nrate=1m\nrate_iops=5\n")
    damaged = run_job(
        "[global]\nfilename=x\nsize=1m\n[w]\nrw=write\n[check]\nstonewall\nverify=md5\n"
    )

    assert (unknown.status, "random_generator=dice" in unknown.err) == (2, True)
    assert (clashing.status, "mutually exclusive" in clashing.err) == (3, True)
    assert (damaged.status, "verify: bad" in damaged.err) == (3, True)
    assert list(folder.iterdir()) == []


def test_two_results_compare_though_their_sizes_come_at_random(run_job, nvmetune, tmp_path):
    paths = [tmp_path / "before.json", tmp_path / "after.json"]
    for path in paths:
        run_job(f"{SMALL}[a]\nrw=randread\nbsrange=4k-64k\nrandrepeat=0\n", "-o", path)

    comparison = nvmetune("compare", *paths, "--json").json

    assert not any("Block size" in line for line in comparison["differences"])
