"""Partitions, volumes and arrays as targets: they are only read, and known by what lasts."""

import base64
import json
import os
import shutil
import zlib

import pypdf
import pytest

from nvmetune_core.errors import ErrorId, InvalidRequest, NoAgent, NotAuthorized, Refused
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.records import BlockRequest
from nvmetune_core.subjects import Subject
from tests.support.loads import on_drives
from tests.support.machines import SPARE, SYSTEM
from tests.support.planning import schedule_of, session_of
from tests.support.stacked_devices import (
    ARRAY,
    BLOCK_BYTES,
    LOCKED,
    PARTITION,
    VOLUME,
    add_stacks,
    fill,
)

READS = "run", "sweep", "--depths", "1", "--seconds", "0.1", "--json", "--target"


@pytest.fixture(autouse=True)
def _stacks(machine):
    add_stacks(machine)


def caveats_of(result):
    return [caveat["id"] for caveat in result["points"][0]["caveats"]]


def options_of(result):
    report = json.loads(zlib.decompress(base64.b64decode(result["points"][0]["raw"][0])))
    return report["global options"] | report["jobs"][0]["job options"]


@pytest.mark.parametrize(
    ("name", "device", "identity", "drives"),
    [
        ("/dev/nvme0n1p2", "nvme0n1p2", PARTITION, [SPARE]),
        ("/dev/disk/by-partlabel/data", "nvme0n1p2", PARTITION, [SPARE]),
        (PARTITION, "nvme0n1p2", PARTITION, [SPARE]),
        ("/dev/mapper/family-photos", "dm-0", VOLUME, [SPARE]),
        ("/dev/family/photos", "dm-0", VOLUME, [SPARE]),
        ("md0", "md0", ARRAY, [SPARE, SYSTEM]),
        ("/dev/mapper/locked", "dm-1", LOCKED, [SYSTEM]),
    ],
)
def test_it_is_read_by_any_name_and_alone(tune, machine, name, device, identity, drives):
    result = tune(*READS, name).json

    (target,) = result["targets"]
    (point,) = result["points"]
    assert (target["kind"], target["path"], target["wwid"]) == ("block", f"/dev/{device}", identity)
    assert len(target["drives"]) == len(drives)
    assert point["conditions"]["devices"] == [*drives, identity]
    assert point["read"]["iops"] > 0
    assert "blank-blocks" not in caveats_of(result)
    assert f"filename=/dev/{device}\n" in point["job"]
    assert options_of(result)["size"] == str(BLOCK_BYTES)
    assert json.loads(machine.read("allowance"))["devices"] == [f"/dev/{device} r"]


@pytest.mark.parametrize(
    "study",
    [
        ("sweep", "--workload", "randwrite", "--erase", "SERIAL0"),
        ("quick", "--erase", "SERIAL0"),
        ("sustained",),
        ("precondition",),
        ("fsync",),
    ],
)
def test_writing_to_one_is_refused(tune, machine, study):
    before = (machine.root / "dev/dm-0").read_bytes()

    ran = tune("run", *study, "--target", "/dev/family/photos")

    assert ran.status == 3
    assert "only reads the LVM volume family-photos" in ran.err
    assert (machine.root / "dev/dm-0").read_bytes() == before


@pytest.mark.parametrize("study", ["quick", "blocks", "load-curve"])
def test_the_studies_that_can_do_without_writes_read_it(tune, study):
    options = "--seconds", "0.05", "--repeats", "1", "--engine", "libaio", "--json"

    points = tune("run", study, "--target", "/dev/md0", *options).json["points"]

    assert points
    assert all(point["read"] and not point["write"] for point in points)


def test_it_never_stands_in_for_its_whole_drive(tune):
    ran = tune("swap", "make", "/dev/nvme0n1p2", "--whole-drive", "--erase", "SERIAL0")

    assert (ran.status, "not a whole drive" in ran.err) == (2, True)


def test_its_lease_reaches_nothing_else_but_its_drives_health(bus):
    reads = on_drives().stream
    writes = on_drives(workload="randwrite").stream
    with bus.client() as helper:
        helper.acquire_lease([], ["randread", "randwrite"], blocks=[BlockRequest(ARRAY, "md0")])
        bus.allow()

        assert set(helper.drive_logs([SPARE, SYSTEM])) == {SPARE, SYSTEM}
        for stream, subject in (
            (writes, Subject.block("md0")),
            (reads, Subject.drive(SPARE)),
            (reads, Subject.block("nvme0n1p3")),
        ):
            with pytest.raises(Refused) as refusal:
                helper.start_load([PlacedStream(stream, [subject])])
            assert refusal.value.id is ErrorId.OUTSIDE_LEASE
        with pytest.raises(Refused, match="does not cover"):
            helper.open_layers(SPARE, "nvme0n1", 1 << 20)


@pytest.mark.parametrize(
    ("blocks", "words"),
    [
        ([(VOLUME, "dm-1")], "now called dm-0"),
        ([("dm-uuid-gone", "dm-0")], "no longer present"),
        ([("", "dm-0")], "no longer present"),
        ([(SPARE, "nvme0n1")], "no longer present"),
        ([(VOLUME, "dm-0")] * 2, "listed twice"),
    ],
)
def test_the_helper_goes_by_its_own_listing(bus, blocks, words):
    with bus.client() as helper, pytest.raises((Refused, InvalidRequest), match=words):
        helper.acquire_lease([], ["randread"], blocks=blocks)


def test_one_that_lies_on_another_kind_of_disk_too_is_refused(tune, bus, machine):
    machine.put("sys/block/sda", dev="8:0")
    machine.write("sys/block/md0/slaves/sda", "")

    assert "lies on sda" in tune(*READS, "/dev/md0").err
    with bus.client() as helper, pytest.raises(Refused, match="lies on sda"):
        helper.acquire_lease([], ["randread"], blocks=[BlockRequest(ARRAY, "md0")])


def test_copies_that_cannot_be_told_apart_are_refused(tune, machine):
    machine.write("sys/block/dm-0/dm/uuid", machine.read("sys/block/dm-1/dm/uuid") + "-copy")

    assert "same identifier" in tune(*READS, "/dev/mapper/locked").err


def test_the_prompt_names_it_and_its_drives(mock_polkit_bus):
    mock_polkit_bus.allow(otherwise="ask")

    with mock_polkit_bus.client() as helper, pytest.raises(NoAgent):
        helper.acquire_lease([], ["randread"], blocks=[BlockRequest(ARRAY, "md0")])

    drives = "nvme0n1 (Made-up SSD 0), nvme1n1 (Made-up SSD 1)"
    details = {"drive": drives, "device": f"the RAID array md0 on {drives}"}
    assert mock_polkit_bus.questions[-1] == ["org.nvmetune.read", details, 1]


def test_a_rule_about_a_drive_holds_for_what_lies_on_it(bus):
    if not bus.real_polkit:
        pytest.skip("Only the real polkitd runs rules.")
    bus.allow("read", otherwise="never-nvme1n1")

    with bus.client() as helper:
        with pytest.raises(NotAuthorized):
            helper.acquire_lease([], [], blocks=[BlockRequest(LOCKED, "dm-1")])
        helper.acquire_lease([], [], blocks=[BlockRequest(VOLUME, "dm-0")])


def test_a_partly_written_one_is_read_where_it_holds_data(tune, machine):
    fill(machine, "md0", start=6 << 20, length=2 << 20)

    result = tune(*READS, "/dev/md0").json

    assert "blank-blocks" not in caveats_of(result)
    assert int(options_of(result)["offset"]) in (6 << 20, 7 << 20)


def test_blanks_are_seen_beneath_encryption_which_makes_them_look_like_data(tune, machine):
    fill(machine, "nvme1n1p3", length=0)
    blank = tune(*READS, "/dev/mapper/locked").json
    fill(machine, "nvme1n1p3", start=5 << 20, length=1 << 20)
    partly = tune(*READS, "/dev/mapper/locked").json

    assert "blank-blocks" in caveats_of(blank)
    assert "blank-blocks" not in caveats_of(partly)
    assert options_of(partly)["offset"] == str(3 << 20)  # Less the header's 2 MiB.


def test_blanks_are_followed_through_stripes_over_encryption(tune, machine):
    machine.write("sys/block/dm-0/slaves/dm-1", "")
    stripes = f"0 {BLOCK_BYTES >> 9} striped 2 2048 259:21 0 253:1 0"
    machine.write("tables/family-photos", stripes)
    fill(machine, "nvme0n1p1", length=0)
    fill(machine, "nvme1n1p3", start=4 << 20, length=1 << 20)

    result = tune(*READS, "/dev/family/photos").json

    assert options_of(result)["offset"] == str(5 << 20)  # The second stripe's third chunk.


def test_a_study_is_resumed_on_it_under_its_new_name(tune, bus, machine, tmp_path):
    def on_progress(_):
        if path.exists():
            session.stop.set()

    path = tmp_path / "r.json"
    schedule = schedule_of(bus.host(machine), "custom", "md0", "dm-0", seconds=0.4, engine="libaio")
    session = session_of(schedule, on_progress, str(path))
    assert len(session.run().result.points) == 1
    for folder in ("sys/block", "dev"):
        os.rename(machine.root / folder / "dm-0", machine.root / folder / "dm-7")

    points = tune("run", "--resume", path, "--json").json["points"]

    assert [(p["target"], p["conditions"]["devices"][-1]) for p in points] == [
        (0, ARRAY),
        (1, VOLUME),
    ]
    assert json.loads(machine.read("allowance"))["devices"] == ["/dev/dm-7 r"]


def test_comparing_tells_it_from_its_drive_and_not_from_itself(tune, machine, tmp_path):
    shutil.copy(machine.root / "dev/md0", machine.root / "dev/nvme0n1")
    machine.write(f"{machine.disk(0)}/size", BLOCK_BYTES >> 9)
    for number, name in enumerate(("nvme0n1p2", "/dev/disk/by-partlabel/data", "nvme0n1")):
        tune(*READS, name, "-o", tmp_path / f"{number}.json")

    same = tune("compare", tmp_path / "0.json", tmp_path / "1.json", "--json").json
    other = tune("compare", tmp_path / "0.json", tmp_path / "2.json", "--json").json

    assert same["differences"] == []
    assert PARTITION in json.dumps(other["differences"])


def test_a_report_names_the_device_and_its_drive_but_not_the_volumes_name(tune, tmp_path):
    ran = tune(*READS[:-2], "--target", "/dev/family/photos", "--pdf", tmp_path / "r.pdf")

    text = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "r.pdf").pages)
    assert ran.status == 0
    assert "The LVM volume /dev/dm-0" in text
    assert "Made-up SSD 0" in text
    assert "photos" not in text
    assert VOLUME not in text
