"""Heat, links, schedulers and counters, each as findings and runs both see it."""

import struct

import pytest

from nvmetune.checklist import profiles
from nvmetune.machine.counters import COUNTERS, read_counters
from nvmetune.machine.health import counted_spare
from nvmetune.machine.heat import Heat, read_heat, worst_heat
from nvmetune.machine.links import read_slow_link
from nvmetune.machine.scheduler import read_schedulers

SENSOR = "sys/class/nvme/nvme0/hwmon0"
LINK = "sys/bus/pci/devices/0000:17:00.0"


def spare(machine):
    return machine.host().machine().drives[0]


def status_of(machine, name):
    host = machine.host()
    seen = host.machine()
    found = profiles.check(host, seen, "best-known", seen.drives[:1])
    return next(finding.status for finding in found if finding.id == name)


@pytest.mark.parametrize(
    ("celsius", "limit", "at_limit", "status"),
    [
        (74, 80, False, "ok"),
        (75, 80, False, "manual"),
        (78, 80, True, "manual"),
        (64, 0, False, "ok"),
        (90, 0, False, "manual"),
        (90, 65261, False, "manual"),  # What a drive with no threshold reads as.
    ],
)
def test_a_drive_is_warned_of_before_it_is_at_its_limit(machine, celsius, limit, at_limit, status):
    machine.put(SENSOR, temp1_input=celsius * 1000, temp1_max=limit * 1000)

    heat = read_heat(machine.host().system, spare(machine).drive)

    assert (heat.celsius, heat.is_at_limit) == (celsius, at_limit)
    assert status_of(machine, "temperature") == status


def test_a_drive_at_its_limit_is_worse_than_a_hotter_one_that_is_not():
    assert worst_heat([Heat(75, 90), None, Heat(69, 70)]) == Heat(69, 70)
    assert worst_heat([Heat(40, 70), Heat(50, 70)]) == Heat(50, 70)


@pytest.mark.parametrize(
    ("file", "text", "now"),
    [("current_link_speed", "8.0 GT/s PCIe", (8.0, 4)), ("current_link_width", 2, (16.0, 2))],
)
def test_a_link_is_read_afresh(machine, file, text, now):
    system = machine.host().system
    placed = spare(machine)
    assert read_slow_link(system, placed.drive, placed.link) is None

    machine.write(f"{LINK}/{file}", text)

    slow = read_slow_link(system, placed.drive, placed.link)
    assert (slow.now, slow.best) == (now, (16.0, 4))
    assert status_of(machine, "link") != "ok"


def test_a_link_that_fills_a_slow_slot_is_not_slow(machine):
    placed = machine.host().machine().drives[1]

    assert placed.link.has_slow_slot
    assert read_slow_link(machine.host().system, placed.drive, placed.link) is None


@pytest.mark.parametrize(
    ("files", "needed", "status"),
    [
        ({}, False, "fix"),
        ({"scheduler": "[none] mq-deadline"}, False, "ok"),
        ({"zoned": "host-managed"}, True, "not-applicable"),
    ],
)
def test_a_scheduler_is_needless_unless_the_drive_is_zoned(machine, files, needed, status):
    machine.put(f"{machine.disk(0)}/queue", **files)

    (scheduler,) = read_schedulers(machine.host().system, spare(machine).routes)

    assert scheduler.is_needed == needed
    assert status_of(machine, "scheduler") == status


def test_counters_come_from_their_places_in_the_health_page_and_from_the_link(machine):
    page = bytearray(512)
    page[0:6] = struct.pack("<BHBBB", 4, 310, 97, 10, 12)
    for offset in (32, 48, 112, 128, 144, 160, 176, 192, 196, 216, 220):
        page[offset] = offset
    machine.put(LINK, aer_dev_correctable="RxErr 2\nBadTLP 5\nTOTAL_ERR_COR 7")

    counts = read_counters(machine.host().system, spare(machine).drive, bytes(page))

    assert {name: n for name, n in counts.items() if COUNTERS[name].rise_is_bad} == {
        "critical_warning_bits": 4,
        "unsafe_shutdowns": 144,
        "media_errors": 160,
        "minutes_too_hot": 192 + 196,
        "thermal_throttlings": 216 + 220,
        "pcie_correctable_errors": 7,
    }
    assert {name: n for name, n in counts.items() if not COUNTERS[name].rise_is_bad} == {
        "spare_percent": 97,
        "error_log_entries": 176,
        "life_used_percent": 12,
        "bytes_read": 32 * 512_000,
        "bytes_written": 48 * 512_000,
        "power_cycles": 112,
        "power_on_hours": 128,
    }


@pytest.mark.parametrize(("threshold", "spare"), [(0, None), (10, 0)])
def test_a_drive_that_counts_no_spare_blocks_is_not_said_to_have_none(threshold, spare):
    assert counted_spare(0, threshold) == spare
