"""Loads that the helper runs: their streams, what the kernel is told to allow, and their jobs."""

import contextlib
import json
import logging
import os
import sys
import threading
from typing import NamedTuple

import pytest

from nvmetune.measure.backends.fabric.ends import RemoteEnd
from nvmetune.measure.processes import HelperProcess, LoadFailed, follow
from nvmetune_core.errors import Busy, InvalidRequest, Refused
from nvmetune_core.fabric import OUR_NQN, Portal, Sockets
from nvmetune_core.fio.stream import Stream
from nvmetune_core.ids import Id
from nvmetune_core.keyed import from_values, to_variants
from nvmetune_core.records import Access, DriveRequest
from nvmetune_core.spdk.devices import Device, Remote
from nvmetune_core.spdk.launch import spdk_launch
from tests.support.loads import on_drives, run_to_the_end
from tests.support.machines import DRIVE_BYTES, SPARE, SYSTEM
from tests.support.private_bus import wait_until
from tests.support.processes import holders_of

WORKLOADS = ["randread", "read", "randwrite"]
CAP_IPC_LOCK = 14


@pytest.fixture
def helper(bus):
    """It may write to the spare drive, and read the system's."""
    drives = [
        DriveRequest(SPARE, "nvme0n1", Access.WRITE),
        DriveRequest(SYSTEM, "nvme1n1", Access.READ),
    ]
    with bus.client() as client:
        client.acquire_lease(drives, WORKLOADS)
        client.confirm_drive(SPARE, "SERIAL0")
        yield client


def allowance(machine):
    return json.loads(machine.read("allowance"))


def test_a_reader_and_a_writer_run_together_and_each_reports_by_itself(helper, machine):
    reader = on_drives(SYSTEM, jobs=2, runtime_ms=60_000, most_bytes=1 << 20)
    writer = on_drives(
        SPARE, workload="randwrite", block_bytes=65536, runtime_ms=60_000, most_bytes=2 << 20
    )

    last, ending = run_to_the_end(helper, reader, writer)

    moved = [
        (job["read"]["io_bytes"], job["write"]["io_bytes"]) for job in json.loads(last)["jobs"]
    ]
    assert (ending.status, moved) == (0, [(1 << 20, 0), (0, 2 << 20)])
    assert (machine.root / "dev/nvme1n1").read_bytes() == bytes(DRIVE_BYTES)
    assert (machine.root / "dev/nvme0n1").read_bytes() != bytes(DRIVE_BYTES)
    assert allowance(machine)["devices"] == ["/dev/nvme1n1 r", "/dev/nvme0n1 rw"]


def test_a_load_is_allowed_less_than_its_lease_where_it_needs_less(helper, machine):
    started = helper.start_load([on_drives(SPARE)])

    assert "--readonly" in started.command
    assert allowance(machine) == {"devices": ["/dev/nvme0n1 r"], "capabilities": [CAP_IPC_LOCK]}


def test_a_streams_rate_reaches_fio(helper):
    last, _ = run_to_the_end(helper, on_drives(SPARE, rate_iops=100))

    assert json.loads(last)["jobs"][0]["job options"]["rate"] == "409600,1"


def test_a_new_field_of_any_kind_crosses_by_its_declaration_alone():
    class Arrivals(Id):
        EVEN = "even"
        POISSON = "poisson"

    class Later(NamedTuple):
        arrivals: Arrivals
        flushes: bool = False
        share: float = 0.0
        pauses_ms: tuple[int, ...] = ()

    sent = Later(Arrivals.POISSON, flushes=True, share=0.5, pauses_ms=(1, 2))
    variants = to_variants(sent)

    assert [signature for signature, _ in variants.values()] == ["s", "b", "d", "at"]
    values = {"arrivals": "poisson", "flushes": True, "share": 0.5, "pauses_ms": (1, 2)}
    assert from_values(Later, values) == sent
    for bad in ({"arrivals": "other"}, {"flushes": 1}, {"share": float("nan")}, {"pauses_ms": 1}):
        with pytest.raises(InvalidRequest, match="The key"):
            from_values(Later, values | bad)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"exec_prerun": ("s", "true")}, "no key 'exec_prerun'"),
        ({"jobs": ("s", "1\nrw=write")}, "'jobs' takes a value of the type 't'"),
        ({"cpus": ("ai", [-1])}, "'cpus' takes a value"),
        ({"iodepth": ("t", 0)}, "must be from 1"),
    ],
)
def test_a_key_that_is_unknown_or_out_of_bounds_is_refused(helper, edit, words):
    stream, subjects = on_drives(SPARE)

    with pytest.raises(InvalidRequest, match=words):
        helper.call("StartLoad", [(to_variants(stream) | edit, subjects)])


@pytest.mark.parametrize(
    "load",
    [
        [],
        [on_drives()],
        [on_drives(SPARE, SPARE)],
        [on_drives(SPARE)] * 17,
        [on_drives(SPARE, jobs=300)] * 2,
        [on_drives(SPARE), on_drives(SPARE, engine="spdk-fio-nvme", cpus=(0,))],
    ],
)
def test_a_load_is_bounded_as_a_whole(helper, load):
    with pytest.raises(InvalidRequest):
        helper.start_load(load)


def test_a_job_is_its_owners_alone(bus, helper):
    job = helper.start_load([on_drives(SPARE, runtime_ms=99_000)]).job

    with bus.client() as other:
        with pytest.raises(Refused, match="no job"):
            other.read_job(job, seen=0)
        with pytest.raises(Refused, match="no job"):
            other.stop_job(job)

    assert helper.read_job(job, seen=0).exit is None


def test_while_a_load_runs_no_other_starts_and_no_block_is_discarded(helper):
    helper.discard(SPARE, 0, 4096)
    job = helper.start_load([on_drives(SPARE, runtime_ms=99_000)]).job

    with pytest.raises(Busy):
        helper.start_load([on_drives(SYSTEM)])
    with pytest.raises(Busy):
        helper.discard(SPARE, 0, 4096)

    assert helper.stop_job(job).status == -9
    helper.start_load([on_drives(SYSTEM)])


@pytest.mark.parametrize("ends", ["lease", "helper"])
def test_a_load_dies_with_its_lease_and_with_the_helper(bus, helper, machine, ends):
    helper.start_load([on_drives(SPARE, runtime_ms=99_000)])
    wait_until(lambda: holders_of(machine.root))

    if ends == "lease":
        helper.release_lease()
    else:
        bus.kill_helper()

    wait_until(lambda: not holders_of(machine.root))


def test_the_log_has_a_failed_loads_command_job_status_and_errors(helper, caplog):
    caplog.set_level(logging.DEBUG, "nvmetune")
    on_a_missing_cpu = on_drives(SPARE, workload="read", runtime_ms=60_000, cpus=(8000,))
    process = HelperProcess(helper, [on_a_missing_cpu])

    with pytest.raises(LoadFailed):
        follow(process, threading.Event(), lambda _: None)

    for words in ("--output-format=json+", "rw=read", "Exit status: -9", "CPU 8000"):
        assert words in caplog.text


@pytest.mark.parametrize("engine", ["spdk-bdevperf", "spdk-perf", "spdk-fio-bdev"])
def test_a_fabrics_key_is_in_nothing_that_is_logged(engine):
    key = f"DHHC-1:00:{'A' * 48}:"
    remote = Remote(Portal("192.0.2.1", 4420, f"{OUR_NQN}a", key), 0, Sockets())
    stream = Stream("randread", engine, 4096, jobs=1, iodepth=1, runtime_ms=1000, cpus=(0,))

    launch = spdk_launch("bdevperf", "fio", stream, [Device("", 1, 1 << 30, remote=remote)])

    assert key in launch.files.values()
    assert key not in launch.text + " ".join(launch.command)


def test_another_machines_load_is_followed_through_ssh(bus, tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text(f"#!/bin/sh\nexec '{sys.executable}' -m nvmetune agent\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus.address)
    load = [on_drives(SPARE, runtime_ms=60_000, most_bytes=1 << 20)]

    with contextlib.closing(RemoteEnd("other", threading.Event())) as end:
        end.helper.acquire_lease([DriveRequest(SPARE, "nvme0n1", Access.READ)], WORKLOADS)
        last = follow(HelperProcess(end.helper, load), threading.Event(), lambda _: None)
        with pytest.raises(Refused, match=r"^other: ") as refusal:
            end.helper.start_load([on_drives(SYSTEM)])
        fio = end.fio()

    assert last.ios == 256
    assert refusal.value.id == "outside-lease"
    assert f"fio-{fio.version}" == json.loads(last.raw)["fio version"]
