"""Which drives the device guard takes for spare ones. The lab tries real block devices."""

import ctypes
import os
import subprocess
import uuid

import pytest

from nvmetune_core.errors import Refused
from nvmetune_core.records import DriveRequest
from tests.support.machines import SPARE

WRITE = ("run", "sweep", "--target", "nvme0n1", "--workload", "write", "--depths", "1")
ERASE = (*WRITE, "--seconds", "0.1", "--erase", "SERIAL0")
UUID = "5b1f6c1e-8a52-4f0e-9d7a-3c2b1a0f9e8d"
_IN_CLOSE_WRITE = 8


@pytest.fixture
def drive(machine):
    return machine.root / "dev/nvme0n1"


@pytest.fixture
def with_data(drive):
    subprocess.run(["/sbin/mkswap", "-q", "-U", UUID, "-L", "my data", drive], check=True)


@pytest.fixture
def was_opened_for_writing(drive):
    """By the event that udev watches for."""
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)

    def check():
        try:
            return bool(os.read(events, 4096))
        except BlockingIOError:
            return False

    assert libc.inotify_add_watch(events, bytes(drive), _IN_CLOSE_WRITE) > 0
    yield check
    os.close(events)


def put(drive, contents):
    with open(drive, "r+b") as file:
        for offset, content in contents.items():
            file.seek(offset)
            file.write(content)


@pytest.mark.usefixtures("with_data")
@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("etc/fstab", "/dev/nvme0n1 /data ext4 noauto,x-systemd.automount 0 2"),
        ("etc/fstab", f"UUID={UUID.upper()}\t/data\text4\tdefaults"),
        ("etc/fstab", f'UUID="{UUID}" /data ext4 defaults'),
        ("etc/fstab", r"LABEL=my\040data /data ext4 defaults"),
        ("etc/fstab", "/dev/disk/by-path/pci-0000:17:00.0-nvme-1 /data ext4 defaults"),
        ("etc/fstab", "ID=nvme-Made-up /data ext4 defaults"),
        ("etc/fstab", "/dev/sda1 /data xfs logdev=/dev/nvme0n1,noatime"),
        ("etc/fstab", "/dev/sda1:/dev/nvme0n1 /data bcachefs defaults"),
        ("etc/crypttab", "scratch /dev/nvme0n1 /dev/urandom swap"),
        ("etc/crypttab", f"vault /dev/sda2 /vault.key:UUID={UUID} luks"),
        ("etc/crypttab", f"vault /dev/sda2 none header=/header:UUID={UUID},luks"),
        ("etc/systemd/system/data.mount", f"[Mount]\nWhat=UUID={UUID}"),
        ("etc/auto.misc", "data -fstype=ext4 :/dev/nvme0n1"),
    ],
)
def test_a_drive_that_a_table_names_is_refused(tune, machine, table, line):
    for link in ("by-path/pci-0000:17:00.0-nvme-1", "by-id/nvme-Made-up"):
        machine.put(f"dev/disk/{os.path.dirname(link)}")
        (machine.root / "dev/disk" / link).symlink_to("../../nvme0n1")
    machine.write(table, line)

    refused = tune(*ERASE)

    assert (refused.status, f"/{table} names nvme0n1" in refused.err) == (3, True)


@pytest.mark.usefixtures("with_data")
def test_comments_and_other_drives_names_refuse_nothing(tune, machine):
    lines = f"# was on /dev/nvme0n1\n/dev/nvme0n10 /a ext4 rw\nPARTUUID={UUID} /b ext4 rw"
    machine.write("etc/fstab", lines)

    erased = tune(*ERASE)

    assert (erased.status, "“my data”: swap" in erased.err) == (0, True)


def btrfs(devices):
    return {0x10040: b"_BHRfS_M", 0x10088: devices.to_bytes(8, "little")}


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ({0: b"\xeb\x52\x90-FVE-FS-"}, "BitLocker"),
        ({32: b"ORCLDISK"}, "Oracle ASM"),
        ({1 << 20: b"\x0d\xd0\x01\xc0"}, "VMware"),
        ({1024: b"OCFSV2"}, "cluster"),
    ],
)
def test_a_part_of_a_whole_is_refused(tune, drive, contents, words):
    put(drive, contents)

    refused = tune(*ERASE)

    assert (refused.status, words in refused.err) == (3, True)


def test_a_file_systems_external_journal_is_refused(tune, drive):
    subprocess.run(["/sbin/mke2fs", "-qF", "-O", "journal_dev", drive], check=True)

    assert "as its journal" in tune(*ERASE).err


@pytest.mark.parametrize("way", ["tcp", "shared"])
def test_a_drive_that_other_machines_reach_is_taken_only_when_blank(tune, machine, drive, way):
    if way == "tcp":
        machine.write("sys/class/nvme/nvme0/transport", "tcp")
    else:
        (machine.root / "identify-page").write_bytes(bytes(30) + b"\1" + bytes(4065))
    assert tune(*ERASE).status == 0
    subprocess.run(["/sbin/mkswap", "-q", drive], check=True)

    refused = tune(*ERASE)

    assert (refused.status, "other machines" in refused.err) == (3, True)


@pytest.mark.parametrize("cause", ["fstab", "LUKS", "serial"])
def test_a_refused_drive_is_never_opened_for_writing(
    tune, machine, drive, was_opened_for_writing, cause
):
    if cause == "fstab":
        machine.write("etc/fstab", "/dev/nvme0n1 /data ext4 defaults")
    elif cause == "LUKS":
        put(drive, {0: b"LUKS\xba\xbe\0\1"})
        assert was_opened_for_writing()

    refused = tune(*WRITE, "--erase", "SERIAL1" if cause == "serial" else "SERIAL0")

    assert (refused.status, cause in refused.err) == (3, True), refused.err
    assert not was_opened_for_writing()


def test_the_checks_come_again_before_a_purge(bus, machine):
    with bus.client() as helper:
        helper.acquire_lease([DriveRequest(SPARE, "nvme0n1", "write")], [])
        helper.confirm_drive(SPARE, "SERIAL0")
        machine.write("etc/fstab", "/dev/nvme0n1 /data ext4 defaults")

        with pytest.raises(Refused, match="fstab"):
            helper.discard(SPARE, 0, 4096)

    assert not (machine.root / "discarded").exists()


def test_the_prompt_does_not_give_its_own_answer(tune, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdin.readline", lambda: "\n")

    asked = tune(*WRITE)

    assert (asked.status, "type the serial number" in asked.err) == (3, True)
    assert "SERIAL0" not in asked.out + asked.err


@pytest.mark.parametrize("by", ["firmware", "loader"])
def test_the_partition_that_the_machine_started_from_is_refused(tune, machine, by):
    machine.write("partition-entries/nvme0n1", f"ID_PART_ENTRY_UUID={UUID}")
    variables = {
        "firmware": {
            "BootCurrent-8be4df61-93ca-11d2-aa0d-00e098032b8c": b"\x1a\0",
            "Boot001A-8be4df61-93ca-11d2-aa0d-00e098032b8c": bytes(40) + uuid.UUID(UUID).bytes_le,
        },
        "loader": {
            "LoaderDevicePartUUID-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f": UUID.encode("utf-16-le")
        },
    }
    machine.put("sys/firmware/efi/efivars")
    for name, value in variables[by].items():
        (machine.root / "sys/firmware/efi/efivars" / name).write_bytes(b"\7\0\0\0" + value)

    assert "the machine starts from nvme0n1" in tune(*ERASE).err


@pytest.mark.parametrize(
    ("entry", "name"),
    [(f"UUID={UUID}", f"PARTUUID={UUID}"), (r"NAME=big\x20data", 'PARTLABEL="big data"')],
)
def test_a_partition_is_known_by_its_tables_entry(tune, machine, entry, name):
    machine.write("partition-entries/nvme0n1", f"ID_PART_ENTRY_{entry}")
    machine.write("etc/fstab", f"{name} /data ext4 defaults")

    assert "/etc/fstab names nvme0n1" in tune(*ERASE).err


@pytest.mark.parametrize(("devices", "status"), [(1, 0), (2, 3)])
def test_btrfs_is_refused_only_as_one_of_several_devices(tune, machine, drive, devices, status):
    machine.write("signatures/nvme0n1", "btrfs")
    put(drive, btrfs(devices))

    assert tune(*ERASE).status == status
