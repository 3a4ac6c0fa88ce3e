"""The write budget and the free room hold, whatever a job file says."""

import pytest

from nvmetune.measure import wear
from tests.support.job_files import caveats_of, needs_sandboxes, points_of, run_job

__all__ = ["run_job"]
pytestmark = needs_sandboxes
MIB = 1 << 20
ENDLESS = "[a]\nrw=write\nsize=4m\nruntime=30\ntime_based\n"


def test_the_write_limit_and_the_free_room_hold(run_job, folder):
    wearing = run_job("[a]\nrw=write\nsize=4m\nloops=20000\n")
    too_large = run_job("[a]\nsize=100t\n")
    growing = run_job("[a]\nrw=write\nfile_append=1\nsize=10g\n", "--repeats", "1000", "--yes")

    assert (wearing.status, "Writing over 50 GB" in wearing.err) == (3, True)
    assert (too_large.status, "has no room" in too_large.err) == (3, True)
    assert (growing.status, "has no room" in growing.err) == (3, True)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("jobs", "least_mib", "most_mib"),
    [
        ("[a]\nrw=write\nbs=64\nfdatasync=1\nsize=1m\n", 64, 64),  # A page for each write.
        ("[a]\nfilename=x\nsize=16m\n[b]\nstonewall\nfilename=x\nsize=17m\n", 17, 17),
        ("[a]\nfilename=x\nsize=1m\nnumjobs=8\noffset_increment=1m\n", 8, 8),
        ("[a]\nfilename=a:b:c:d\noffset=8m\nsize=1m\n", 33, 33),
        ("[a]\nrw=write\nsize=1m\nrate_iops=256\nruntime=60\ntime_based\n", 60, 60),
        ("[a]\nrw=write\nsize=1m\nio_size=300%\nloops=0x10\nnumjobs=2\n", 96, 96),
        ("[a]\nrw=write\nsize=1m\nrate=1m,\nruntime=60\ntime_based\n", 50_000, 1e9),
        ("[a]\nrw=write\nsize=1t\nioengine=null\n", 0, 0),
    ],
)
def test_the_estimate_covers_what_the_drive_gets(run_job, jobs, least_mib, most_mib):
    plan = run_job(jobs, "--dry-run", "--json", "--yes").json

    assert least_mib <= plan["write_bytes"] / MIB <= most_mib


def test_size_and_seconds_replace_the_files(run_job):
    text = "[a]\nsize=100t\nruntime=1h\ntime_based\nnumjobs=3\n"

    plan = run_job(text, "--size", "8M", "--seconds", "2", "--dry-run", "--json").json

    assert (plan["seconds"], plan["write_bytes"]) == (2, 3 * 8 * MIB)


def test_small_writes_need_no_yes_unless_a_sleeping_job_would_hide_them(run_job):
    alone = run_job(ENDLESS, "--dry-run", "--json").json
    beside_a_sleeper = run_job(
        f"{ENDLESS}[b]\nsize=1m\nthinktime=20s\n", "--dry-run", "--json"
    ).json

    assert (alone["needs_yes"], beside_a_sleeper["needs_yes"]) == (False, True)
    assert alone["write_bytes"] <= wear.WRITE_BUDGET_BYTES


def test_a_run_that_has_had_its_share_ends_early_and_counts(run_job, monkeypatch):
    monkeypatch.setattr(wear, "WRITE_BUDGET_BYTES", 10**10)
    monkeypatch.setattr(wear, "SHARED_OUT_BYTES", MIB)
    monkeypatch.setattr(wear, "_USUAL_WRITE_IOPS", 1)

    (point,) = points_of(run_job(ENDLESS, "--json")).values()

    assert "ended-at-write-limit" in caveats_of(point)
    assert point["write"]["samples"]


@pytest.mark.parametrize("more", ["", "ramp_time=1h\n"], ids=["measured", "in its warm-up"])
def test_a_job_that_outwrites_its_estimate_is_stopped(run_job, folder, monkeypatch, more):
    monkeypatch.setattr(wear, "WRITE_BUDGET_BYTES", 5 * MIB)
    monkeypatch.setattr(wear, "link_bytes_s", lambda _: 1000)

    stopped = run_job(f"{ENDLESS}bs=256k\n{more}")

    assert (stopped.status, "and needs a yes" in stopped.err) == (3, True)
    assert list(folder.iterdir()) == []
