"""Real fio on a scratch file."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.machines import CPU
from tests.support.planning import planned, schedule_of, session_of
from tests.support.private_bus import wait_until
from tests.support.processes import holders_of

SHORT = ("run", "sweep", "--seconds", "0.3", "--size", "16M", "--depths", "1")
NVMETUNE = (sys.executable, "-m", "nvmetune")


def fio_stand_in(monkeypatch, folder, script):
    (folder / "fio").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "fio").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_a_sweeps_figures_agree_with_one_another(nvmetune, folder):
    options = "--seconds", "1", "--depths", "1,6", "--repeats", "2", "--json"

    result = nvmetune(*SHORT, *options, "--target", folder).json

    assert (result["format"], result["study"], result["complete"]) == (1, "sweep", True)
    for point, depth in zip(result["points"], (1, 6), strict=True):
        read = point["read"]
        assert (point["label"], point["jobs"] * point["iodepth"]) == (f"QD {depth}", depth)
        assert (point["runs"], point["write"]) == (2, None)
        assert read["mib_s"] == pytest.approx(read["iops"] * 4096 / 2**20, rel=0.02)
        assert sum(read["histogram_ns"].values()) == read["samples"]
        assert read["iops"] * read["mean_us"] / 1e6 <= depth * 1.05  # Little's law.
        binned_us = (
            sum(int(ns) * n for ns, n in read["histogram_ns"].items()) / read["samples"] / 1e3
        )
        assert binned_us == pytest.approx(read["mean_us"], rel=0.02)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(("version", "status"), [("3.38", 3), ("3.39", 0)])
def test_a_depth_that_fio_would_round_up_is_not_measured_under_its_name(
    nvmetune, folder, tmp_path, monkeypatch, version, status
):
    script = f'[ "$1" = --version ] && echo fio-{version} || exec {shutil.which("fio")} "$@"'
    fio_stand_in(monkeypatch, tmp_path, script)

    ran = nvmetune(*SHORT, "--target", folder, "--depths", "11", "--engine", "io_uring")

    assert ran.status == status
    assert ("depth of 11 up to 16" in ran.err) == bool(status)


def test_a_points_job_runs_as_it_stands(nvmetune, folder):
    (point,) = nvmetune(*SHORT, "--target", folder, "--json").json["points"]

    command = ["fio", "--output-format=json", "-"]
    done = subprocess.run(
        command, input=point["job"], cwd=folder, capture_output=True, text=True, check=True
    )

    assert json.loads(done.stdout[done.stdout.index("{") :])["jobs"][0]["read"]["total_ios"]
    assert list(folder.iterdir()) == []


def test_the_ladder_is_the_guides_where_there_are_cores(machine, folder, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(24)))
    machine.put(CPU, online="0-23")
    machine.put("sys/devices/system/node/node0", cpulist="8-19")

    schedule = planned(machine, folder, "sweep")

    shapes = [(job.stream.jobs, job.stream.iodepth) for job in schedule.jobs]
    assert shapes == [(1, 1), (2, 1), (4, 1), (8, 1), (8, 2), (8, 4), (8, 8), (8, 16)]
    assert schedule.jobs[-1].stream.cpus == tuple(range(8, 16))
    assert 50 <= schedule.seconds <= 70


def test_a_folders_name_is_only_a_name(nvmetune, folder):
    odd = folder / os.fsdecode(b"a:b ${HOME};#[x]\nexec_prerun=touch hacked \xff")
    odd.mkdir()

    result = nvmetune(*SHORT, "--target", odd, "--json", "--pdf", folder / "r.pdf").json

    assert result["points"][0]["read"]["samples"]
    assert "hacked" not in result["points"][0]["job"]


def test_a_setting_that_moves_during_a_run_voids_the_point(machine, folder):
    machine.add_card()

    def meddle(progress):
        if progress.points:
            machine.write("proc/irq/90/smp_affinity_list", "1")  # irqbalance at its usual work.
            machine.write(f"{CPU}/cpufreq/policy0/scaling_governor", "ondemand")

    schedule = schedule_of(
        machine.host(), "sweep", folder, seconds=0.6, size_bytes=16 << 20, depths=(1,)
    )
    ending = session_of(schedule, meddle).run()

    moved = [text for text in ending.result.points[0].voided_by if "setting changed" in text]
    assert moved == ["A setting changed during the study: CPU governor."]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_nothing_outlives_nvmetune_and_finished_points_stay(folder, tmp_path, number, status):
    command = [
        *NVMETUNE,
        *SHORT,
        "--seconds",
        "1",
        "--depths",
        "1,2,3,4,5,6,7,8",
        "--target",
        folder,
    ]
    with subprocess.Popen(
        [*command, "-o", tmp_path / "r.json"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        wait_until(lambda: (tmp_path / "r.json").exists() and holders_of(folder))
        process.send_signal(number)

    assert process.returncode == status
    wait_until(lambda: not holders_of(folder))
    assert list(folder.iterdir()) == []
    result = json.loads((tmp_path / "r.json").read_text())
    assert (result["complete"], result["points"][0]["label"]) == (False, "QD 1")


def test_with_no_display_the_wizard_runs_in_the_terminal_in_any_locale(folder):
    environment = {
        name: os.environ[name]
        for name in ("PATH", "XDG_DATA_HOME", "XDG_STATE_HOME", "DBUS_SYSTEM_BUS_ADDRESS")
    }
    environment |= {"HOME": str(folder), "LC_ALL": "de_DE.ISO-8859-1", "PYTHONIOENCODING": "ascii"}

    done = subprocess.run(
        NVMETUNE, env=environment, cwd=folder, capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stderr
    assert f"nvmetune why --target {folder}" in done.stderr
    assert list(folder.iterdir()) == []


def test_a_refused_engine_is_passed_over_and_named(nvmetune, folder, tmp_path, monkeypatch):
    real = shutil.which("fio")
    fio_stand_in(monkeypatch, tmp_path, f'/bin/sed s/=io_uring/=absent/ | {real} "$@"')

    result = nvmetune(*SHORT, "--target", folder, "--json").json

    assert result["points"][0]["engine"] == "libaio"
    assert "io_uring does not work here" in result["notes"][0]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "not installed"),
        ("echo fio, version 1.9.5", "Fiona"),
        ("echo fio-2.2.10", "3.18 or newer"),
    ],
)
def test_a_missing_or_wrong_fio_is_explained(
    nvmetune, folder, tmp_path, monkeypatch, script, words
):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        fio_stand_in(monkeypatch, tmp_path, script)

    refused = nvmetune(*SHORT, "--target", folder)

    assert refused.status == 3
    assert words in refused.err


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--target", "/nonexistent"), 2, "existing folder"),
        (("--target", "/etc/passwd"), 2, "not a folder"),
        (("--target", "/proc"), 2, "No scratch file can be made"),
        (("--target", "/dev/shm"), 3, "would measure RAM"),
        (("--size", "900T"), 3, "no room"),
        (("--size", "lots"), 2, "not a size"),
        (("--seconds", "nan"), 2, "not a length of time"),
        (("--depths", "0"), 2, "--depths must be from 1"),
        (("--repeats", "-1"), 2, "below zero"),
        (("--block-size", "1000"), 2, "multiple of 512"),
        (("--pdf", "/nonexistent/r.pdf"), 2, "does not exist"),
        (("-o", "/tmp"), 2, "is a folder"),
    ],
)
def test_bad_input_is_explained_before_anything_runs(nvmetune, folder, options, status, words):
    refused = nvmetune(*SHORT, "--target", folder, *options)

    assert (refused.status, refused.out) == (status, "")
    assert words in refused.err
    assert "Measuring" not in refused.err


def test_small_blocks_on_a_drive_with_large_ones_are_refused_with_the_reason(
    nvmetune, machine, folder
):
    machine.write(f"{machine.disk(1)}/queue/logical_block_size", 4096)

    refused = nvmetune(*SHORT, "--target", folder, "--block-size", "512", host=machine.host())

    assert "only multiples of 4096-byte blocks" in refused.err


def test_a_scratch_file_that_cannot_grow_is_explained(folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    command = [*NVMETUNE, *SHORT, "--target", folder]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=False)

    assert done.returncode == 3
    assert "File too large" in done.stderr


def test_the_null_engine_never_passes_for_a_drive(nvmetune, folder):
    (point,) = nvmetune(*SHORT, "--target", folder, "--engine", "null", "--json").json["points"]

    assert "touches no drive" in point["voided_by"][0]
