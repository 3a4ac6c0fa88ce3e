"""Making swap and taking it back, on drives that are files."""

import contextlib
import itertools
import os

import pytest

from nvmetune.tuning.swap import SwapWish, make_swap
from nvmetune_core.errors import Failed, Refused
from tests.support import faults
from tests.support.machines import DRIVE_BYTES

WHOLE = ("swap", "make", "nvme0n1", "--erase", "SERIAL0")
HEADER = "Filename Type Size Used Priority"


@pytest.fixture(autouse=True)
def _units(machine):
    machine.put("etc/systemd/system")
    machine.write("proc/1/mountinfo", machine.read("proc/self/mountinfo"))


def everything(machine):
    has_signature = b"SWAPSPACE2" in (machine.root / "dev/nvme0n1").read_bytes()[:4096]
    folder = (machine.root / "nvmetune-swap").exists()
    return machine.state(), machine.read("proc/swaps"), has_signature, folder


def test_a_spare_drive_becomes_swap_and_only_it_is_tuned_for_that(tune, machine):
    machine.write("boot/config-6.12.9", "CONFIG_RCU_NOCB_CPU=y")
    before = everything(machine)

    (area,) = tune(*WHOLE, "--persist", "--json").json["areas"]
    tune("apply", "--profile", "swap", "--persist", "--yes")

    assert (area["drives"], area["priority"]) == (["nvme0"], 10)
    assert [machine.read(f"{machine.disk(n)}/queue/nr_requests") for n in (0, 1)] == ["64", "128"]
    assert "rcu_nocbs=0-3" in machine.read("boot/grub/grub.cfg")
    assert "Profiles disagree" in tune("apply", "--profile", "workstation", "--dry-run").err
    assert tune("undo").status == 0
    assert everything(machine) == before


def test_a_file_goes_on_the_drive_in_use_and_its_whole_is_refused(tune, machine):
    assert "mounted on /" in tune("swap", "make", "nvme1n1", "--erase", "SERIAL1").err

    (area,) = tune("swap", "make", "nvme1n1", "--size", "16M", "--json").json["areas"]

    assert (area["path"], area["drives"]) == ("/nvmetune-swap/swap", ["nvme1"])
    assert (machine.root / "nvmetune-swap/swap").stat().st_mode & 0o777 == 0o600
    assert (machine.root / "dev/nvme1n1").read_bytes() == bytes(DRIVE_BYTES)
    assert "already" in tune("swap", "make", "nvme1n1", "--size", "16M").err


def test_an_area_is_no_larger_than_the_memory_can_index(tune, machine):
    machine.write("proc/meminfo", "MemTotal: 1024 kB\nMemAvailable: 512 kB")

    refused = tune("swap", "make", "nvme1n1", "--size", "17M")
    made = tune(*WHOLE)

    assert (refused.status, "choose 16 MiB or less" in refused.err) == (3, True)
    assert "It has 16 MiB of the drive" in made.err
    last_page = (machine.root / "dev/nvme0n1").read_bytes()[1028:1032]
    assert int.from_bytes(last_page, "little") + 1 == (16 << 20) // os.sysconf("SC_PAGE_SIZE")


def test_on_an_encrypted_system_open_swap_needs_its_own_yes(tune, bus, machine):
    machine.put("sys/devices/virtual/block/dm-0/dm", name="root", uuid="CRYPT-LUKS2-1")
    machine.put("sys/devices/virtual/block/dm-0", dev="253:0")
    machine.link("sys/block/dm-0", "sys/devices/virtual/block/dm-0")
    machine.write("proc/self/mountinfo", "25 1 253:0 / / rw - ext4 /dev/mapper/root rw")

    assert "--unencrypted" in tune(*WHOLE).err
    with pytest.raises(Refused, match="add --unencrypted"):
        make_swap(bus.host(machine), SwapWish("nvme0n1", 0, False), lambda drive: drive.serial)
    assert tune(*WHOLE, "--unencrypted").status == 0


def test_swap_stays_while_its_pages_would_not_fit(tune, bus, machine):
    before = everything(machine)
    tune(*WHOLE)
    machine.write("proc/swaps", f"{HEADER}\n/dev/nvme0n1 partition 99000000 20000000 10")

    refused = tune("undo")

    assert (refused.status, "19,531 MiB" in refused.err) == (3, True)
    machine.write("proc/swaps", f"{HEADER}\n/dev/nvme0n1 partition 99000000 1000 10")
    bus.kill_helper()
    assert len(tune("status", "--json").json["changes"]) == 1  # No restart turns it off unasked.
    assert tune("undo").status == 0
    assert everything(machine) == before


def test_the_hibernation_device_is_turned_off_only_when_that_is_said(tune, machine):
    machine.write("proc/swaps", f"{HEADER}\n/dev/nvme1n1p1 partition 32764 0 5")
    machine.write("sys/power/resume", "259:9")
    before = everything(machine)

    assert "hibernates" in tune("swap", "off", "/dev/nvme1n1p1").err
    assert tune("swap", "off", "/dev/nvme1n1p1", "--hibernation-too", "--json").json["areas"] == []

    tune("undo")
    assert everything(machine) == before


def test_after_a_restart_undo_still_removes_what_is_no_longer_in_use(tune, bus, machine):
    before = everything(machine)
    tune(*WHOLE)
    bus.kill_helper()
    machine.new_boot_id()
    machine.write("proc/swaps", HEADER)

    assert tune("status", "--json").json["changes"][0]["now"] == "unused"
    tune("undo")
    assert everything(machine) == before


@pytest.mark.parametrize("wish", [SwapWish("nvme0n1", 0, True), SwapWish("nvme1n1", 1 << 24, True)])
def test_a_kill_at_any_step_leaves_nothing_after_undo(bus, machine, wish):
    before = everything(machine)
    host = bus.host(machine)

    for step in itertools.count():
        host.status()
        faults.arm(machine.root / "fault", step, "kill")
        with contextlib.suppress(Failed):
            make_swap(host, wish, lambda drive: drive.serial)
        struck = faults.disarm(machine.root / "fault")
        bus.kill_helper()
        with bus.client() as helper:
            helper.undo()
        assert everything(machine) == before, step
        if not struck:
            break

    assert step > 10
