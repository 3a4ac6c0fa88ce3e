"""A drive that reports a critical warning is not loaded."""

import contextlib
import json
import os
import sys
import threading

import pypdf
import pytest

from nvmetune.measure.backends.fabric.ends import RemoteEnd
from tests.support.machines import DRIVE_BYTES, SYSTEM
from tests.support.mock_services import MockService

SHORT = ("--seconds", "0.05", "--depths", "1")
SPARE_AND_DEGRADED = 0b101
UDISKS = "org.freedesktop.UDisks2"
ATTRIBUTES = "{'percent_used': dbus.Byte(2), 'total_data_written': dbus.UInt64(7593367552000)}"


def health_log(machine, bits):
    (machine.root / "health-log").write_bytes(bytes([bits]).ljust(512, b"\0"))


def alarm(machine, number, value=1):
    machine.write(f"sys/class/nvme/nvme{number}/hwmon{number}/temp1_alarm", value)


def health_finding(result):
    return next(each for each in result["findings"] if each["id"] == "health")


def assert_stopped(ran, *words):
    assert ran.status == 3, ran.err
    for each in (*words, "back it up first", "--despite-health"):
        assert each in ran.err
    assert "Measuring" not in ran.err


@pytest.fixture
def udisks(mock_polkit_bus, monkeypatch):
    mock_polkit_bus.allow(otherwise="ask")  # So the helper gives no log.
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", mock_polkit_bus.address)
    service = MockService(mock_polkit_bus, UDISKS, "/org/freedesktop/UDisks2", UDISKS)
    drive = "/org/freedesktop/UDisks2/drives/Made_up"
    block = "/org/freedesktop/UDisks2/block_devices/nvme1n1"
    service.add_object(block, f"{UDISKS}.Block", Drive=("o", drive))

    def report(*warnings):
        service.add_object(
            drive,
            f"{UDISKS}.NVMe.Controller",
            [("SmartGetAttributes", "a{sv}", "a{sv}", f"ret = {ATTRIBUTES}")],
            SmartUpdated=("t", 1_700_000_000),
            SmartCriticalWarning=("as", list(warnings)),
        )

    return report


@pytest.fixture
def on_folder(nvmetune, machine, folder):
    sweep = "run", "sweep", "--target", folder, "--size", "4M", *SHORT
    return lambda *options: nvmetune(*sweep, *options, host=machine.host())


def test_a_whole_drive_is_not_loaded_and_its_warning_is_named(tune, machine):
    health_log(machine, SPARE_AND_DEGRADED)

    ran = tune("run", "sweep", "--target", "nvme1n1", *SHORT)

    assert_stopped(ran, "nvme1 (Made-up SSD 1)", "spare blocks", "reliability is degraded")


def test_the_warning_comes_before_the_drive_is_offered_for_erasing(tune, machine):
    health_log(machine, 0x80)
    options = "--target", "nvme0n1", "--erase", "SERIAL0", "--workload", "write"

    ran = tune("run", "sweep", *options, *SHORT)

    assert_stopped(ran, "code 0x80")
    assert "Holds" not in ran.err
    assert (machine.root / "dev/nvme0n1").read_bytes() == bytes(DRIVE_BYTES)


def test_going_on_by_name_is_recorded_and_holds_for_one_start(tune, machine, tmp_path):
    health_log(machine, SPARE_AND_DEGRADED)
    path = tmp_path / "r.json"

    ran = tune("run", "sweep", "--target", "nvme1n1", *SHORT, "--despite-health", "-o", path)

    assert ran.status == 0
    assert ran.err.index("critical warning") < ran.err.index("Measuring")
    result = json.loads(path.read_text())
    assert "reliability is degraded" in health_finding(result)["advice"]
    assert any("all the same" in note for note in result["notes"])
    result["complete"] = False
    result["request"] |= {"despite_health": True, "repeats": 2}
    path.write_text(json.dumps(result))
    assert_stopped(tune("run", "--resume", path))
    assert tune("run", "--resume", path, "--despite-health").status == 0


def test_a_log_that_was_read_reaches_the_report(tune, machine, tmp_path):
    health_log(machine, 0)

    ran = tune("run", "sweep", "--target", "nvme1n1", *SHORT, "--json", "--pdf", tmp_path / "r.pdf")

    assert health_finding(ran.json)["status"] == "ok"
    text = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "r.pdf").pages)
    assert "not read yet" not in text


def test_a_lease_for_settings_gives_the_log_of_the_folders_drive(tune, machine, folder):
    health_log(machine, SPARE_AND_DEGRADED)

    ran = tune("run", "prove", "--target", folder, "--size", "4M", "--only", "governor")

    assert_stopped(ran, "spare blocks")


def test_a_folder_study_reads_the_log_only_where_that_takes_no_password(
    nvmetune, mock_polkit_bus, machine, folder
):
    health_log(machine, SPARE_AND_DEGRADED)
    sweep = "run", "sweep", "--target", folder, "--size", "4M", *SHORT
    mock_polkit_bus.allow(otherwise="ask")

    ran = nvmetune(*sweep, "--json", host=mock_polkit_bus.host(machine))

    assert health_finding(ran.json)["status"] == "unknown"
    assert {prompt for _, _, prompt in mock_polkit_bus.questions} == {0}

    mock_polkit_bus.allow("read-health", otherwise="ask")

    assert_stopped(nvmetune(*sweep, host=mock_polkit_bus.host(machine)), "spare blocks")


def test_a_folder_study_goes_by_udisks(udisks, on_folder):
    udisks("readonly", "volatile_mem")

    assert_stopped(on_folder(), "nvme1", "read-only", "power-loss protection")
    assert health_finding(on_folder("--despite-health", "--json").json)["status"] == "manual"
    assert on_folder("--engine", "null").status == 0


def test_a_result_has_the_wear_that_udisks_tells(udisks, on_folder):
    udisks()

    (health,) = on_folder("--json").json["health"]

    assert (health["drive"], health["critical_warning_bits"]) == ("nvme1", 0)
    assert (health["life_used_percent"], health["bytes_written"]) == (2, 7_593_367_552_000)


def test_a_drive_that_has_cooled_since_udisks_looked_is_measured(udisks, on_folder, machine):
    udisks("temperature")
    alarm(machine, 1, 0)

    assert on_folder().status == 0


def test_without_udisks_the_kernels_temperature_alarm_counts(on_folder, machine):
    alarm(machine, 0)
    assert on_folder().status == 0

    alarm(machine, 1)
    assert_stopped(on_folder(), "temperature", "cool down")


def test_paging_does_not_load_the_drive_under_the_swap(nvmetune, machine):
    machine.write("proc/swaps", "Filename\n/dev/nvme0n1 partition 99000000 0 10")
    alarm(machine, 0)

    assert_stopped(nvmetune("run", "paging", host=machine.host()), "nvme0")


def test_a_drive_is_not_exported(tune, machine):
    health_log(machine, SPARE_AND_DEGRADED)
    machine.put("sys/kernel/config/nvmet")
    machine.write("dev/nvme-fabrics", "")

    ran = tune("run", "tcp-connections", "--target", "nvme0n1", "--erase", "SERIAL0")

    assert_stopped(ran, "nvme0n1 on this machine")


def test_the_log_of_another_machines_drive_crosses_ssh(bus, machine, tmp_path, monkeypatch):
    health_log(machine, SPARE_AND_DEGRADED)
    (tmp_path / "ssh").write_text(f"#!/bin/sh\nexec '{sys.executable}' -m nvmetune agent\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus.address)

    with contextlib.closing(RemoteEnd("other", threading.Event())) as end:
        page, _ = end.helper.drive_logs([SYSTEM])[SYSTEM]

    assert page == (machine.root / "health-log").read_bytes()


def test_in_a_batch_the_drive_is_named_and_left_out_and_the_others_go_on(tune, machine):
    machine.add_drive(2, "pci0000:16/0000:16:02.0/0000:17:00.1", "16.0")
    alarm(machine, 0)
    targets = "--target", "nvme0n1", "--target", "nvme2n1", "--erase", "SERIAL2"

    ran = tune("run", "qualify", *targets, "--seconds", "0.02", "--depths", "1", "--json")

    assert ran.status == 3
    assert ran.err.index("nvme0 (Made-up SSD 0) reports") < ran.err.index("Measuring")
    assert {point["target"] for point in ran.json["points"]} == {1}
    assert ran.json["conclusion"].startswith("1 of 2 drives finished")
    assert (machine.root / "dev/nvme0n1").read_bytes() == bytes(DRIVE_BYTES)
