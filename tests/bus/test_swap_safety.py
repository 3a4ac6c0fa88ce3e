"""Our swap gives nothing away, and never takes hibernation's place."""

import os
import struct
import subprocess

import pytest

from tests.support.lifetimes import reboot, unplug

WHOLE = ("swap", "make", "nvme0n1", "--erase", "SERIAL0")
FILE = ("swap", "make", "nvme1n1", "--size", "16M")
HEADER = "Filename Type Size Used Priority"
MARKER = b"a password that was swapped out"


@pytest.fixture(autouse=True)
def _units(machine):
    machine.put("etc/systemd/system")
    machine.write("proc/1/mountinfo", machine.read("proc/self/mountinfo"))


def add_volume(machine, number, uuid, *below):
    folder = f"sys/devices/virtual/block/dm-{number}"
    machine.put(f"{folder}/dm", name=f"volume{number}", uuid=uuid)
    machine.put(folder, dev=f"253:{number}")
    for name in below:
        machine.put(f"{folder}/slaves/{name}")
    machine.link(f"sys/block/dm-{number}", folder)


def mount_root_from(machine, number):
    for process in ("self", "1"):
        line = f"25 1 253:{number} / / rw - ext4 /dev/mapper/volume{number} rw"
        machine.write(f"proc/{process}/mountinfo", line)


def ours(tune, *command):
    return tune(*command, "--json").json["areas"][-1]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("proc/self/mountinfo", "30 1 0:50 / /home/a rw - ecryptfs /home/a/.Private rw"),
        ("proc/self/mountinfo", "30 1 0:50 / /srv/vault rw - fuse.gocryptfs /srv/.vault rw"),
        ("home/.ecryptfs/a/wrapped-passphrase", ""),
        ("home/a.home", ""),
        (".fscrypt/policies/1", ""),
        ("var/lib/systemd/home/a.identity", '{"storage" : "fscrypt"}'),
        ("etc/crypttab", "# name device\nbackup UUID=1 none noauto"),
        ("run/udev/data/b259:9", "E:ID_FS_TYPE=crypto_LUKS"),
        ("an open volume that is mounted anywhere, or nowhere", None),
    ],
)
def test_anything_encrypted_refuses_swap_that_is_not(tune, bus, machine, path, text):
    if text is None:
        add_volume(machine, 0, "CRYPT-LUKS2-1-data")
    else:
        machine.write(path, text)

    refused = tune(*WHOLE)

    assert (refused.status, "--unencrypted" in refused.err) == (3, True)
    assert tune(*WHOLE, "--unencrypted").status == 0


@pytest.mark.parametrize("kind", ["INTEGRITY", "VERITY"])
def test_integrity_and_verity_are_no_encryption(tune, machine, kind):
    add_volume(machine, 0, f"CRYPT-{kind}-root", "nvme1n1p1")
    mount_root_from(machine, 0)
    assert tune(*WHOLE).status == 0
    add_volume(machine, 1, "CRYPT-LUKS2-1-data")

    assert "--unencrypted" in tune(*FILE).err


@pytest.mark.parametrize(("below", "status"), [(["dm-0"], 0), (["dm-0", "nvme0n1"], 3)])
def test_a_file_counts_as_encrypted_only_if_every_way_down_is(tune, machine, below, status):
    add_volume(machine, 0, "CRYPT-LUKS2-1-data", "nvme1n1p1")
    add_volume(machine, 1, "LVM-1", *below)
    mount_root_from(machine, 1)

    assert tune(*FILE).status == status


@pytest.mark.parametrize("can_discard", [True, False])
def test_undo_leaves_no_page_on_a_whole_drive(tune, machine, can_discard):
    drive = machine.root / "dev/nvme0n1"
    if not can_discard:
        machine.write("no-discard", "")
    tune(*WHOLE)
    with open(drive, "r+b") as file:
        for offset in (4096, 1 << 20, 31 << 20):
            file.seek(offset)
            file.write(MARKER)

    assert tune("undo").status == 0

    assert not drive.read_bytes().strip(b"\0")


def test_undo_spares_a_drive_that_was_partitioned_since(tune, bus, machine):
    drive = machine.root / "dev/nvme0n1"
    tune(*WHOLE)
    reboot(bus, machine, {"proc/swaps": HEADER})
    with open(drive, "r+b") as file:
        os.pwrite(file.fileno(), struct.pack("<4xB3xII48xH", 0x83, 2048, 8192, 0xAA55), 446)
        os.pwrite(file.fileno(), b"the user's own data", 1 << 20)
    before = drive.read_bytes()

    assert "holds something else now" in tune("undo").out

    assert drive.read_bytes() == before.replace(b"SWAPSPACE2", bytes(10))


def test_undo_says_that_a_drive_that_is_gone_was_not_cleared(tune, bus, machine):
    tune(*WHOLE)
    reboot(bus, machine, {"proc/swaps": HEADER})
    unplug(machine, "0000:17:00.0")

    assert "was not cleared" in tune("undo").out


def test_undo_leaves_no_page_in_a_files_blocks(tune, machine):
    tune(*FILE)
    with open(machine.root / "nvmetune-swap/swap", "r+b") as file:
        os.pwrite(file.fileno(), MARKER, 1 << 20)

        assert tune("undo").status == 0

        assert file.read() == bytes(16 << 20)


@pytest.mark.parametrize(("theirs", "priority"), [(-2, -3), (0, -2), (5, 4), (100, 10)])
def test_it_ranks_below_the_area_that_systemd_would_hibernate_to(tune, machine, theirs, priority):
    machine.write("proc/swaps", f"{HEADER}\n/swap.img file 33554428 0 {theirs}")

    assert ours(tune, *FILE, "--persist")["priority"] == priority

    unit = machine.read(r"etc/systemd/system/nvmetune\x2dswap-swap.swap")
    assert unit.endswith(f"Priority={priority}" if priority >= 0 else "What=/nvmetune-swap/swap")


def test_an_area_with_more_room_than_hibernations_is_refused(tune, machine):
    machine.write("proc/swaps", f"{HEADER}\n/swap.img file 20476 0 -2")

    refused = tune(*WHOLE)

    assert (refused.status, "resume=" in refused.err) == (3, True)
    assert ours(tune, *WHOLE, "--hibernation-too")["priority"] == 10


@pytest.mark.parametrize(
    ("area", "path", "text"),
    [
        ("/dev/nvme1n1p1", "sys/power/resume", "259:9"),
        ("/dev/nvme1n1p1", "sys/power/state", "freeze mem"),
        ("/dev/zram0", "sys/power/resume", "0:0"),
    ],
)
def test_where_it_cannot_be_hibernated_to_it_comes_first(tune, machine, area, path, text):
    machine.write("proc/swaps", f"{HEADER}\n{area} partition 1020 0 -2")
    machine.write(path, text)

    assert ours(tune, *WHOLE)["priority"] == 10


def test_our_own_areas_share_one_priority(tune):
    assert [ours(tune, *command)["priority"] for command in (FILE, WHOLE)] == [10, 10]


def test_undo_leaves_our_area_while_the_machine_hibernates_to_it(tune, machine):
    tune(*WHOLE)
    machine.write("sys/power/resume", "259:0")

    refused = tune("undo")

    assert (refused.status, "/dev/nvme0n1" in machine.read("proc/swaps")) == (3, True)
    assert tune("undo", "--hibernation-too").status == 0
    assert machine.read("proc/swaps") == HEADER


@pytest.mark.parametrize(
    ("areas", "configured", "chosen"),
    [
        ("/dev/zram0 partition 99999999 0 100", "", "none"),
        (
            "/dev/sda2 partition 40000 0 -2\n/dev/sda3 partition 90000 0 -3",
            "auto",
            "UUID=uuid-of-sda3",
        ),
        ("/dev/sda2 partition 40000 0 -2", "/dev/mine", "/dev/mine"),
    ],
)
def test_the_initramfs_keeps_the_choice_that_it_had(tune, machine, areas, configured, chosen):
    machine.put("etc/initramfs-tools/conf.d")
    machine.write("proc/swaps", f"{HEADER}\n{areas}")
    before = machine.state()

    tune(*WHOLE)

    (pin,) = (machine.root / "etc/initramfs-tools/conf.d").iterdir()
    script = f'RESUME={configured}; . "$0"; printf %s "$RESUME"'
    assert subprocess.check_output(["sh", "-c", script, pin], text=True) == chosen
    tune("undo")
    assert machine.state() == before


def test_zram_comes_back_through_its_unit(tune, machine):
    swaps = f"{HEADER}\n/dev/zram0 partition 32764 0 100"
    machine.write("proc/swaps", swaps)
    unit = "What=/dev/zram0\nId=dev-zram0.swap\nFragmentPath=/run/systemd/generator/dev-zram0.swap"
    machine.write("swap-units", f"What=/dev/zram0\nId=a-mirror.swap\nFragmentPath=\n\n{unit}")
    assert tune("swap", "off", "/dev/zram0", "--json").json["areas"] == []

    assert tune("undo").status == 0

    assert machine.read("proc/swaps") == swaps
