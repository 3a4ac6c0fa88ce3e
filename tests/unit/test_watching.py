"""`nvmetune watch` without the helper, on made-up counters with known truths."""

import itertools
import os
import pty
import shutil
import signal
import sys
import time
from types import SimpleNamespace

import pypdf
import pytest

from nvmetune.cli.watch_screen import WatchScreen
from nvmetune.machine.io_sources import Source
from nvmetune.measure.watching.meter import MOST_STRETCHES, History
from nvmetune.measure.watching.sources import MOST_SOURCES, SourceTally
from nvmetune.measure.watching.watch import Watch
from nvmetune.present.charts.standard import result_charts
from nvmetune.results import store
from nvmetune.results.watched import Activity, Stretch
from tests.support.machines import SPARE, SYSTEM
from tests.support.other_loads import DATABASE, DATABASE_BYTES_S, OtherLoads
from tests.support.stacked_devices import add_stacks


@pytest.fixture
def loads(machine, monkeypatch):
    loads = OtherLoads(machine)
    loads.time_the_command_line(monkeypatch)
    return loads


@pytest.fixture
def database(machine, loads):
    loads.on(machine.disk(0), **DATABASE)
    loads.by(800, "postgres", "postgresql.service", DATABASE_BYTES_S - 96_000, DATABASE_BYTES_S)
    loads.by(900, "backup", read_bytes=96_000)
    loads.waiting_share = 0.25


@pytest.fixture
def watch(nvmetune, machine, loads):
    return lambda *options: nvmetune("watch", "--no-helper", *options, host=machine.host())


def points_of(ran):
    return {point["label"]: point for point in ran.json["points"]}


def caveats_of(point):
    return [caveat["id"] for caveat in point["caveats"]]


@pytest.mark.usefixtures("database")
def test_it_gives_each_drives_true_figures_and_who_caused_them(watch):
    ran = watch("--seconds", "10", "--json")

    result = ran.json
    points = points_of(ran)
    busy = points["nvme0n1"]
    assert (ran.status, result["study"], result["complete"]) == (0, "watch", True)
    assert set(points) == {"nvme0n1", "nvme1n1"}
    for direction, iops, mean_us in (("read", 1000, 200), ("write", 250, 1000), ("sync", 50, 2000)):
        assert (busy[direction]["iops"], busy[direction]["mean_us"]) == (iops, mean_us)
    assert (busy["trim"]["iops"], busy["read"]["mib_s"]) == (2, pytest.approx(3.906, abs=0.001))
    assert busy["figures"] == {"mean_depth": 0.56, "busy_share": 0.4, "pressure_some_share": 0.25}
    assert (busy["celsius"], busy["conditions"]["devices"]) == (41.85, [SPARE])
    assert [piece[2] for piece in busy["timeline"]] == [1250] * 10
    assert (points["nvme1n1"]["read"], points["nvme1n1"]["caveats"]) == (None, [])
    assert [(s["name"], s["read_bytes"], s["write_bytes"]) for s in result["sources"]] == [
        ("postgres", 40_000_000, 40_960_000),
        ("backup", 960_000, 0),
    ]
    assert "5 s, nvme0n1: IOPS 1,250, Read 4.10, Write 4.10, Latency 360 µs, Depth 0.56" in ran.err


@pytest.mark.usefixtures("database")
def test_it_saves_an_ordinary_result_that_the_first_release_does_not_misread(
    watch, nvmetune, tmp_path
):
    ran = watch("--seconds", "4", "--target", "nvme0n1", "-o", tmp_path / "w.json")

    assert "nvme0n1 served 1,250 requests a second (8.19 MB/s), in 360 µs each" in ran.out
    assert "Most of the I/O came from postgres (postgresql.service)." in ran.out
    assert store.load(str(tmp_path / "w.json")).format == 2
    assert [each["study"] for each in nvmetune("results", "--json").json["results"]] == ["watch"]
    assert nvmetune("why", tmp_path / "w.json", "--json").json["verdict"] == "nothing-found"
    assert nvmetune("compare", tmp_path / "w.json", tmp_path / "w.json").status == 0
    assert nvmetune("report", tmp_path / "w.json", "-o", tmp_path / "w.csv").status == 0


@pytest.mark.usefixtures("database")
def test_the_causes_run_over_it(watch, machine, loads):
    calm = watch("--seconds", "4", "--target", "nvme0n1", "--json").json["answer"]
    loads.on(machine.disk(0), **DATABASE | {"flushes": 10, "flush_ms": 800, "busy_ms": 990})
    slow = watch("--seconds", "4", "--target", "nvme0n1", "--json").json["answer"]

    assert [each["id"] for each in calm["causes"] if each["certainty"] != "possible"] == []
    assert "slow-flush" in [c["id"] for c in slow["causes"] if c["certainty"] != "possible"]


@pytest.fixture
def _heeding_ctrl_c():
    """A shell has what it starts in the background ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("database", "_heeding_ctrl_c")
def test_ctrl_c_is_its_ordinary_end(watch, loads):
    loads.at(2, lambda: time.sleep(0.2))  # The made-up clock can outrun the thread's own start.
    loads.at(3, lambda: os.kill(os.getpid(), signal.SIGINT))

    ran = watch("--json")

    assert (ran.status, ran.json["complete"], ran.json["ended_by"]) == (0, True, None)
    assert points_of(ran)["nvme0n1"]["read"]["iops"] == pytest.approx(1000, rel=0.001)


def test_an_idle_drive_is_said_to_be_idle(watch):
    assert "Nothing used nvme0n1 in 3 s." in watch("--seconds", "3", "--target", "nvme0n1").out


def test_with_iostats_off_it_says_so_and_shows_no_idle_drive(watch, machine):
    add_stacks(machine)
    machine.write(f"{machine.disk(0)}/nvme0n1p2/stat", " ".join(["0"] * 17))
    machine.write(f"{machine.disk(0)}/queue/iostats", 0)
    options = "--seconds", "3", "--target", "/dev/nvme0n1p2"

    shown = watch(*options)
    (point,) = watch(*options, "--json").json["points"]

    assert "its iostats setting is off" in shown.err
    assert "nvme0n1p2 (partition): IOPS not counted" in shown.err
    assert "IOPS 0" not in shown.err
    assert "Nothing used" not in shown.out
    assert "how busy the drive was is not known" in shown.out
    assert (caveats_of(point), point["timeline"], point["figures"].get("mean_depth")) == (
        ["not-counted"],
        [],
        None,
    )


@pytest.mark.usefixtures("database")
def test_time_with_iostats_off_is_a_gap_and_lowers_no_rate(watch, machine, loads, tmp_path):
    def turn(iostats, rates):
        machine.write(f"{machine.disk(0)}/queue/iostats", iostats)
        loads.on(machine.disk(0), **rates)

    loads.at(3.5, lambda: turn(0, {}))
    loads.at(6.5, lambda: turn(1, DATABASE))

    ran = watch("--seconds", "10", "--target", "nvme0n1", "--json", "-o", tmp_path / "w.json")

    (point,) = ran.json["points"]
    assert (point["read"]["iops"], caveats_of(point)) == (1000, ["partly-counted"])
    lines = result_charts(store.load(str(tmp_path / "w.json")), 4)[0].series
    assert [(line.xs, set(line.ys)) for line in lines] == [
        ([1, 2, 3], {1250}),
        ([8, 9, 10], {1250}),
    ]


@pytest.mark.usefixtures("database")
def test_a_drive_that_vanishes_is_not_taken_for_idle(watch, machine, loads):
    def pull():
        loads.remove(machine.disk(0))
        shutil.rmtree((machine.root / machine.disk(0)).resolve())

    loads.at(2.5, pull)

    ran = watch("--seconds", "5", "--target", "nvme0n1", "--json")

    (point,) = ran.json["points"]
    assert (point["read"]["iops"], caveats_of(point)) == (1000, ["vanished"])
    assert "4 s, nvme0n1: IOPS gone" in ran.err


def test_an_arrays_requests_are_counted_once_on_each_drive(watch, machine, loads):
    add_stacks(machine)
    loads.on("sys/block/md0", writes=100, write_sectors=800)
    for number in (0, 1):
        loads.on(machine.disk(number), writes=100 + number, write_sectors=800)

    ran = watch("--seconds", "3", "--target", "/dev/md0", "--json")

    found = [(p["conditions"]["devices"], p["write"]["iops"]) for p in ran.json["points"]]
    assert found == [([SPARE], 100), ([SYSTEM], 101)]
    assert "md0 (RAID array): IOPS 100," in ran.err


def test_a_multipath_drive_is_one_drive_with_the_sum_of_its_paths(watch, machine, loads):
    head = "sys/devices/virtual/nvme-subsystem/nvme-subsys0/nvme0n1"
    machine.put(head, wwid=SPARE, size=65536, dev="259:50")
    machine.put(f"{head}/queue", iostats=0)  # As on Linux 6.1, where only the paths count.
    for number in (0, 1):
        loads.remove(machine.disk(number))
        path = f"sys/class/nvme/nvme{number}/nvme0c{number}n1"
        os.rename(machine.root / machine.disk(number), machine.root / path)
        (machine.root / f"sys/block/nvme{number}n1").unlink()
        loads.on(path, reads=300 + number, read_sectors=8)
    machine.link("sys/block/nvme0n1", head)

    (point,) = watch("--seconds", "3", "--json").json["points"]

    assert (point["label"], point["read"]["iops"], point["caveats"]) == ("nvme0n1", 601, [])


def test_too_few_milliseconds_give_a_bound_and_no_mean(watch, machine, loads):
    loads.on(machine.disk(0), reads=5, read_sectors=40, read_ms=0.1)

    ran = watch("--seconds", "2", "--target", "nvme0n1", "--json")

    assert ran.json["points"][0]["read"]["mean_us"] is None
    assert "Latency <200 µs" in ran.err


@pytest.mark.usefixtures("database")
def test_programs_names_stay_text_and_stay_out_of_a_report(watch, machine, loads, tmp_path):
    loads.by(901, "\x1b[2J[b]<i>) S 2", "diary.service", write_bytes=50_000)
    loads.on(machine.disk(0), **DATABASE | {"busy_ms": 950})

    def text_of(*options):
        ran = watch("--seconds", "4", "--pdf", tmp_path / "w.pdf", *options)
        assert (ran.status, "\x1b" in ran.out + ran.err) == (0, False)
        assert "?[2J[b]<i>) S 2 (diary.service)" in ran.out
        return " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "w.pdf").pages)

    hidden = text_of()
    named = text_of("--identify")

    for name in ("postgres", "backup", "diary", "[b]<i>"):
        assert (name in hidden, name in named) == (False, True)
    assert "[program 1]" in hidden
    assert "IOPS over time" in hidden


@pytest.mark.usefixtures("database")
def test_a_terminal_is_drawn_over_and_never_past_its_edges(machine, loads, monkeypatch):
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setenv("TERM", "xterm")
        watch = Watch(machine.host(), ["nvme0n1"], 4, clock=loads)
        watch.open(with_helper=False)
        watch.run(WatchScreen(notes_told=1).show)
        drawn = os.read(screen, 1 << 16).decode()
    os.close(screen)

    *_, before, last = drawn.split("\r\x1b[J")
    assert before.endswith(f"\x1b[{before.count(chr(10))}A")
    assert max(map(len, last.split("\r\n"))) < 80
    for words in ("Watched for 3 s", "waited for I/O 25% of the time", "postgres", "Discards  °C"):
        assert words in last


def test_a_day_takes_no_more_room_than_ten_minutes():
    history = History()
    for second in range(1, 24 * 3600 + 1, 8):
        history.add(Stretch(second + 7, 8, None, {"nvme0n1": Activity(counted_s=8)}))

    lengths = [stretch.seconds for stretch in history.stretches]
    assert MOST_STRETCHES / 2 <= len(lengths) <= MOST_STRETCHES
    assert (sum(lengths), len(set(lengths[:-1]))) == (24 * 3600, 1)


def test_only_the_busiest_of_ever_new_programs_are_remembered():
    counts = ([Source(f"job{number}", number, 0)] for number in itertools.count(1))
    tally = SourceTally(SimpleNamespace(take=counts.__next__), lambda: 0)

    for _ in range(MOST_SOURCES + 50):
        tally.count()

    assert (len(tally.total), tally.total[0].read_bytes) == (MOST_SOURCES, MOST_SOURCES + 50)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--target", "/dev/nvme7n1"), 2, "cannot be used"),
        (("--seconds", "0"), 2, "from 0.1 seconds to a year"),
        (("--seconds", "soon"), 2, "soon"),
        (("-o", "/nowhere/w.json"), 2, "/nowhere"),
    ],
)
def test_bad_input_is_refused_before_it_watches(watch, options, status, words):
    ran = watch(*options)

    assert (ran.status, words in ran.err, "Watching" in ran.err) == (status, True, False)


def test_a_folder_with_no_disk_is_refused(watch, machine, folder):
    machine.write("proc/self/mountinfo", "25 1 0:30 / / rw - tmpfs tmpfs rw")

    assert "no disk beneath" in watch("--target", folder).err
