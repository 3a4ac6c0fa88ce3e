"""What the helper adds to a watch, and that a watch stands in nobody's way."""

import json
import os

import pytest

from nvmetune.measure.watching.trace import TraceReader
from nvmetune_core.errors import Busy, Refused
from nvmetune_core.records import Access, DriveRequest
from nvmetune_core.tunables.tunable import Change
from tests.support.machines import SPARE
from tests.support.other_loads import DATABASE, DATABASE_BYTES_S, OtherLoads
from tests.support.private_bus import wait_until
from tests.support.tracing import histogram_text, install_tracer, trace

WATCH = "watch", "--seconds", "5", "--target", "nvme0n1"
READS = histogram_text("nvme0n1", "Sync-Read", {0: 0, 64: 3000, 128: 1900, 4096: 100})


@pytest.fixture
def loads(bus, machine, monkeypatch):
    install_tracer(bus, machine)
    loads = OtherLoads(machine)
    loads.time_the_command_line(monkeypatch)
    loads.on(machine.disk(0), **DATABASE)
    loads.by(800, "postgres", "postgresql.service", DATABASE_BYTES_S, DATABASE_BYTES_S)
    return loads


def left_behind(machine):
    names = [*os.listdir(machine.root), *os.listdir(machine.root / "run/nvmetune")]
    return [name for name in names if name == "tracer" or name.startswith("trace-")]


def test_percentiles_come_from_the_tracer_which_is_gone_afterwards(tune, machine, loads):
    others = histogram_text("nvme1n1", "Read", {8: 7}) + histogram_text("nvme0n1", "DrvIn", {8: 7})
    loads.at(1.5, lambda: trace(machine, READS[:150]))
    loads.at(2.5, lambda: trace(machine, READS[150:] + others))
    machine.write("trace-last", histogram_text("nvme0n1", "PreFlush-Flush", {1024: 250}))

    result = tune(*WATCH, "--json").json

    (point,) = result["points"]
    assert point["read"]["histogram_ns"] == {"128000": 3000, "256000": 1900, "8192000": 100}
    shown = {name: us for name, us in point["read"]["percentiles_us"].items() if us}
    assert (shown, point["read"]["thin"]) == ({"50": 128, "90": 256, "99": 8192}, ["99"])
    assert point["sync"]["histogram_ns"] == {"2048000": 250}
    assert (point["write"]["percentiles_us"], result["notes"]) == ({}, [])
    assert left_behind(machine) == ["trace-last"]


def test_with_iostats_off_the_tracer_still_shows_the_requests(tune, machine, loads):
    machine.write(f"{machine.disk(0)}/queue/iostats", 0)
    loads.at(1.5, lambda: trace(machine, READS))

    (row,) = [line for line in tune(*WATCH).out.splitlines() if "nvme0n1 reads" in line]

    assert row.split()[2:5] == ["5,000", "<128", "µs"]


def test_other_users_programs_are_named_through_the_helper(bus, nvmetune, machine, loads):
    host = bus.host(machine)
    read = host.system.read
    host.system.read = lambda path: None if path.startswith("/proc/800/") else read(path)

    alone = nvmetune(*WATCH, "--json", "--no-helper", host=host).json
    helped = nvmetune(*WATCH, "--json", host=host).json

    assert alone["sources"] == []
    assert [(each["name"], each["unit"]) for each in helped["sources"]] == [
        ("postgres", "postgresql.service")
    ]


def test_where_two_drives_are_as_busy_a_programs_open_files_decide(tune, machine, loads):
    loads.on(machine.disk(1), **DATABASE)
    loads.by(801, "rsync", read_bytes=DATABASE_BYTES_S)
    for pid, path in ((800, "/dev/nvme0n1"), (801, "/home/file")):
        machine.put(f"proc/{pid}/fd")
        os.symlink(path, machine.root / f"proc/{pid}/fd/3")

    assert [each["name"] for each in tune(*WATCH, "--json").json["sources"]] == ["postgres"]


def test_it_blocks_neither_apply_nor_undo_nor_a_study(tune, bus, machine, loads):
    before = machine.state()
    with bus.client() as watcher, bus.client() as other:
        watcher.start_watch()

        other.apply([Change("governor", "performance")])
        other.undo()
        other.acquire_lease([DriveRequest(SPARE, "nvme0n1", Access.READ)], ["randread"])

        assert watcher.read_trace()[1] is False
    assert machine.state() == before


def test_the_tracer_is_not_root_and_goes_with_its_caller(bus, machine, loads):
    with bus.client() as helper:
        assert helper.start_watch() == ""
        unit = json.loads(machine.read("tracer"))

    wait_until(lambda: not left_behind(machine))
    assert {"--property=DynamicUser=yes", "--property=BindsTo=nvmetune-helper.service"} < set(
        unit["command"]
    )
    assert "259 7 1 nvme2c2n1" in unit["disks"]


def test_a_watch_is_its_owners_alone(bus, loads):
    with bus.client() as owner, bus.client() as other:
        owner.start_watch()

        for method, arguments in (("ReadTrace", ()), ("ReadPrograms", ()), ("ReadOpenDisks", (1,))):
            with pytest.raises(Refused, match="has none"):
                other.call(method, *arguments)
        assert other.stop_watch() == ""
        with pytest.raises(Busy):
            owner.start_watch()
        assert owner.read_trace()[1] is False


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda bus, _: bus.allow(), "Permission was refused"),
        (lambda bus, _: bus.set_installed(False), "The root helper is not installed"),
        (lambda _, machine: (machine.root / "usr/sbin/biolatency").unlink(), "libbpf-tools"),
    ],
)
def test_without_the_tracer_it_goes_on_and_says_why(tune, bus, machine, loads, trouble, words):
    trouble(bus, machine)

    ran = tune(*WATCH, "--json")

    assert (ran.status, ran.json["points"][0]["read"]["iops"]) == (0, 1000)
    assert words in ran.json["notes"][0]
    assert ran.err.index(words) < ran.err.index("1 s, nvme0n1")


def test_a_tracer_that_cannot_start_has_its_reason_passed_on(tune, machine, loads):
    machine.write("trace", "failed to load BPF object: -22")
    machine.write("tracer-fails", "")

    (note,) = tune(*WATCH, "--json").json["notes"]

    assert "failed to load BPF object: -22" in note


def test_it_outlasts_the_helper(tune, bus, loads):
    loads.at(2.5, bus.kill_helper)

    result = tune("watch", "--seconds", "8", "--target", "nvme0n1", "--json").json

    assert result["points"][0]["read"]["samples"] == 8000
    assert ["helper ended" in note for note in result["notes"]] == [True]
    assert result["sources"][0]["name"] == "postgres"


def test_the_trace_may_be_cut_anywhere():
    for cut in range(len(READS)):
        reader = TraceReader()
        parts = [reader.read(READS[:cut]), reader.read(READS[cut:])]

        assert sum(sum(part["nvme0n1"].read.values()) for part in parts) == 5000
        assert reader.complaint == ""
