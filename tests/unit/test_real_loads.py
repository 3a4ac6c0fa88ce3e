"""Loads as real programs make them, with real fio. Each is held against its own stored job."""

import json
import os
import shutil
import signal
import threading
import time
from dataclasses import replace

import pytest

from nvmetune.machine import scratch
from nvmetune.measure.backends import load_files
from nvmetune.measure.beside import Beside
from nvmetune.measure.fio_reports import parse_report
from nvmetune.measure.processes import Enough, OwnProcess, follow
from nvmetune_core.errors import InvalidRequest
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.job import Section
from nvmetune_core.fio.load import PlacedStream, check_load
from nvmetune_core.fio.process import load_launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.subjects import Subject
from tests.support.bare_fio import run_bare
from tests.support.own_study import study_of
from tests.support.planning import planned, refusal
from tests.support.private_bus import wait_until

MIB = 1 << 20
#: Never reached: these runs end by their bytes, however slow the host is.
AMPLE = "--seconds", "100", "--yes"


@pytest.fixture
def point_of(nvmetune, machine, folder, monkeypatch):
    def measure(load_of, *options):
        study = study_of(monkeypatch, load_of)
        ran = nvmetune("run", study, "--target", folder, "--size", "16M", *options, "--json")
        assert ran.status == 0, ran.err
        (point,) = ran.json["points"]
        return point

    return measure


def test_appends_fill_a_new_file_once_and_flush_each_write(point_of, folder):
    def appends(context, target):
        return context.stream(target, 1, "append")._replace(file_bytes=200 * 2300)

    point = point_of(appends, *AMPLE)
    (bare,) = run_bare(point, folder)

    assert (point["block_size"], point["voided_by"]) == (2300, [])
    assert point["write"]["samples"] == bare["write"]["total_ios"] == 200
    assert point["sync"]["samples"] == bare["sync"]["lat_ns"]["N"] >= 199
    assert "direct=0" in point["job"]
    assert list(folder.iterdir()) == []


def test_etcds_check_is_its_published_job(machine, folder):
    (job,) = planned(machine, folder, workload="append", depths=(1,)).jobs

    stream = job.stream
    assert (stream.block_bytes, stream.own_file_bytes(job.target.span_bytes)) == (2300, 22 * MIB)
    assert (stream.kind.fio_options, stream.ramp_ms) == (["rw=write", "fdatasync=1"], 0)


def test_each_of_several_writers_flushes_each_of_its_writes(point_of, folder):
    def writers(context, target):
        return context.stream(target, 4, "flush")._replace(most_bytes=200 * 4096, ramp_ms=0)

    point = point_of(writers, *AMPLE)
    (bare,) = run_bare(point, folder)

    assert (point["jobs"], point["iodepth"]) == (4, 1)
    assert point["write"]["samples"] == bare["write"]["total_ios"] == 200
    assert point["sync"]["samples"] == bare["sync"]["lat_ns"]["N"] >= 200 - 4


@pytest.mark.parametrize("workload", ["randread", "flush"])
def test_a_load_beside_a_writer_has_its_own_figures_and_ends_with_it(point_of, folder, workload):
    def beside(context, target):
        writer = context.copying(target, most_bytes=40 * MIB)._replace(rate_iops=80)
        return Beside(context.stream(target, 1, workload), writer)

    point = point_of(beside, *AMPLE)
    foreground, background = run_bare(point, folder)

    own = point["read"] or point["write"]
    assert own["mib_s"] == pytest.approx(own["iops"] * 4096 / MIB, rel=0.02)
    assert 0 < point["figures"]["background_mb_s"] < 1.1 * 80 * MIB / 1e6
    assert (point["voided_by"], point["conditions"]["background"]) == ([], "copy")
    assert background["write"]["io_bytes"] == 40 * MIB
    assert foreground["read"]["total_ios"] + foreground["write"]["total_ios"]
    assert max(point["seconds"], foreground["job_runtime"] / 1000) < 90
    assert list(folder.iterdir()) == []


def test_a_pause_spaces_the_reads_and_the_first_is_not_timed(point_of, folder):
    point = point_of(lambda c, target: c.stream(target, 1).pausing(50_000, 14), "--repeats", "1")
    (bare,) = run_bare(point, folder)

    timed = point["read"]["samples"] + point["figures"]["pauses_dropped"]
    assert point["label"] == "4K random read after 50 ms, QD 1"
    assert 1 <= bare["read"]["total_ios"] <= 16
    assert timed <= 15 or point["voided_by"]


@pytest.mark.parametrize("wanted_iops", [150_000, 333_000])
def test_random_arrivals_offer_no_more_than_the_rate_that_is_stored(point_of, folder, wanted_iops):
    """A busy host can only fall short. Asked as it is, fio would offer a fifth more."""
    options = "--engine", "null", "--seconds", "0.5"

    point = point_of(lambda c, t: c.stream(t, 1).offering(wanted_iops, Arrivals.RANDOM), *options)
    (bare,) = run_bare(point, folder)

    offered = point["conditions"]["rate_iops"]
    assert offered == pytest.approx(wanted_iops, rel=0.2)
    assert max(point["read"]["iops"], bare["read"]["iops"]) < 1.03 * offered


@pytest.mark.parametrize("workload", ["randread", "randrw90", "rw1"])
@pytest.mark.parametrize("jobs", [1, 8, 48])
def test_a_rate_that_fio_can_offer_stays_as_it_is(workload, jobs):
    stream = Stream(workload, "libaio", 4096, jobs, 4, 1000)

    for wanted_iops in (1, 90, 1234, 77_777, 650_000, 5_000_000):
        offered = stream.offering(wanted_iops, Arrivals.RANDOM)
        assert offered.offering(offered.rate_iops, Arrivals.RANDOM) == offered


READS = Stream("randread", "psync", 4096, 1, 1, 1000)


@pytest.mark.parametrize(
    ("streams", "words"),
    [
        ([READS._replace(workload="copy")], "only on a folder"),
        ([READS._replace(workload="append", block_bytes=2300)], "only on a folder"),
        ([READS._replace(workload="flush", block_bytes=2300)], "multiple of 512"),
        ([READS._replace(file_bytes=MIB)], "its own file"),
        ([READS._replace(pause_us=61_000_000)], "pause in microseconds"),
        ([READS._replace(arrivals=Arrivals.RANDOM)], "need an offered rate"),
        ([READS._replace(in_background=True)], "another in the foreground"),
        ([READS._replace(jobs=2).pausing(1000, 5)], "one read at a time"),
        ([READS.pausing(1000, 5), READS], "runs by itself"),
    ],
)
def test_root_refuses_what_makes_no_sense_on_a_drive(streams, words):
    with pytest.raises(InvalidRequest, match=words):
        check_load([PlacedStream(stream, [Subject.drive("eui.1")]) for stream in streams])


def test_a_flushed_file_has_a_name_on_btrfs_and_only_meanwhile(machine, folder):
    (job,) = planned(machine, folder, depths=(1,)).jobs
    on_btrfs = replace(job.target, mount=job.target.mount._replace(file_system="btrfs"))
    (folder / ".nvmetune-flushed-0123456789abcdef").write_text("left by a power cut")
    (folder / ".nvmetune-flushed-notes").write_text("the user's")

    with load_files.new_file(job.target, MIB, flushes=True) as descriptor:
        assert os.fstat(descriptor).st_nlink == 0
    with load_files.new_file(on_btrfs, MIB, flushes=True) as descriptor:
        assert os.fstat(descriptor).st_nlink == 1
        with load_files.new_file(on_btrfs, MIB, flushes=True):
            assert os.fstat(descriptor).st_nlink == 1

    assert [path.name for path in folder.iterdir()] == [".nvmetune-flushed-notes"]


def test_a_writers_own_file_must_fit_beside_the_scratch_file(machine, folder, monkeypatch):
    monkeypatch.setattr(scratch, "room_in", lambda _: 100 * MIB)

    reason = refusal(machine, folder, workload="copy", depths=(1,), size_bytes=64 * MIB)

    assert "no room for 64 MiB beside the scratch file" in reason


def test_a_load_that_was_stopped_is_told_from_one_that_waits_for_its_drive():
    stream = Stream("randread", "null", 4096, 1, 1, runtime_ms=20_000, rate_iops=100)
    process = OwnProcess(load_launch(shutil.which("fio"), [Section(stream, [], MIB)], []))
    fio = process._child.pid
    samples = []

    def stop_it_once(sample):
        samples.append(sample)
        if len(samples) == 1:
            os.kill(fio, signal.SIGSTOP)
            wait_until(lambda: process.is_stopped)
            threading.Timer(0.3, os.kill, [fio, signal.SIGCONT]).start()
        elif sample.was_held_up:
            raise Enough

    with pytest.raises(Enough):
        follow(process, threading.Event(), stop_it_once)


def test_requests_in_flight_as_the_warm_up_ends_count_in_the_rate():
    """As fio reports 256 requests in flight on a drive that serves 450 a second."""
    idle = {"total_ios": 0, "runtime": 0, "iops": 0, "bw_bytes": 0, "lat_ns": {}, "slat_ns": {}}
    counted = {"total_ios": 1544, "runtime": 4000, "iops": 386, "bw_bytes": 450 * 4096}
    read = idle | counted | {"lat_ns": {"N": 1800, "mean": 5.7e8}}
    job = {"error": 0, "read": read, "write": idle, "usr_cpu": 0, "sys_cpu": 0}

    sample, _ = parse_report(json.dumps({"timestamp_ms": 0, "jobs": [job]}).encode())

    assert sample.iops == 450


def test_a_writers_time_counts_from_its_first_write_however_late_fio_starts(folder):
    with open(folder / "copy", "wb", buffering=0) as file:
        file.truncate(MIB)
        os.utime(file.fileno(), (0, 0))

        with load_files.emptied_after(file.fileno(), seconds=0):
            time.sleep(0.3)
            assert os.fstat(file.fileno()).st_size == MIB
            file.write(b"dirty")
            wait_until(lambda: os.fstat(file.fileno()).st_size == 0)
