"""`interference`, and job files in comparisons, with real fio. No figure here depends on speed."""

import os
import shutil

import pytest

from tests.support.bare_fio import run_bare

MIB = 1 << 20
JOB = "[global]\nsize=1M\ndirect=1\n[index]\nrw=randread\n[log]\nrw=write\nfdatasync=16\n"
needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="It needs bubblewrap.")


def test_bare_fio_repeats_each_stored_job_and_nothing_stays_behind(nvmetune, folder):
    # A copy that is over within milliseconds could end the small requests before their first.
    options = "--size", "4M", "--copy-size", "256M", "--seconds", "0.3", "--json"

    result = nvmetune("run", "interference", "--target", folder, *options).json

    for point in result["points"]:
        small, *beside = run_bare(point, folder)
        direction = "write" if point["sync"] else "read"
        assert small[direction]["io_bytes"] == 4096 * small[direction]["total_ios"] > 0
        assert bool(small["sync"]["lat_ns"]["N"]) == bool(point["sync"])
        assert len(beside) == point["x"]
        assert all(0 < writer["write"]["io_bytes"] <= 256 * MIB for writer in beside)
    assert [point["x"] for point in result["points"]] == [0, 1, 0, 1]
    assert os.listdir(folder) == []


def test_bare_fio_pauses_as_the_study_did(nvmetune, folder):
    options = "--size", "4M", "--pauses", "1ms,50ms", "--seconds", "0.1", "--json"

    point = nvmetune("run", "idle", "--target", folder, *options).json["points"][1]

    (entry,) = run_bare(point, folder)
    assert 0 < entry["read"]["total_ios"] <= entry["read"]["runtime"] / 50 + 1
    assert 0 < point["read"]["iops"] < 25


@needs_bubblewrap
@pytest.mark.parametrize("study", ["prove", "layers"])
def test_a_job_file_is_compared_by_the_sum_of_its_jobs(nvmetune, folder, on_disk, study):
    (on_disk / "own.fio").write_text(JOB)
    (on_disk / "other").mkdir()
    options = ("--only", "kernel") if study == "prove" else ("--target", on_disk / "other")
    options += "--workload", "job", "--file", on_disk / "own.fio", "--repeats", "2", "--json"

    ran = nvmetune("run", study, "--target", folder, *options)

    assert ran.status == 0, ran.err
    before, after = ran.json["points"]
    assert (before["read"]["samples"], after["write"]["samples"]) == (2 * 256, 2 * 256)
    verdict = ran.json["verdicts"][0]
    assert (verdict["before_label"], verdict["after_label"]) == (before["label"], after["label"])
    assert os.listdir(folder) == os.listdir(on_disk / "other") == []


@needs_bubblewrap
@pytest.mark.parametrize(
    ("study", "more", "options", "words"),
    [
        ("layers", "", (), "Give a second folder"),
        ("prove", "", ("--rate", "5"), "Leave --rate out"),
        ("prove", "file_append=1", (), "a longer file"),
    ],
)
def test_what_a_job_file_cannot_do_is_refused(
    nvmetune, folder, on_disk, study, more, options, words
):
    (on_disk / "own.fio").write_text(JOB + more)
    job = "--workload", "job", "--file", on_disk / "own.fio"

    refused = nvmetune("run", study, "--target", folder, *job, *options)

    assert (refused.status, words in refused.err) == (2, True), refused.err
