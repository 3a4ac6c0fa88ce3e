"""Swap on emulated drives, and paging through it."""

import pytest

from tests.lab.descriptors import passes_no_descriptor
from tests.lab.leftovers import leaves_nothing

full = pytest.mark.full
PAGING = "run paging --size 64M"
SERIALS = ("NODE0", "NODE1")


def areas(guest):
    return {area["path"]: area["priority"] for area in guest.nvmetune("swap --json").json["areas"]}


def make(guest, options=""):
    for serial in SERIALS:
        guest.nvmetune(f"swap make {guest.disk(serial)} --erase {serial} {options}")


@pytest.fixture
def logged_in(guest):
    """The memory limit comes from the user's own systemd."""
    guest.run("systemctl start user@$(id -u admin)")
    return guest


def test_paging_uses_both_drives_and_agrees_with_the_kernel(logged_in):
    guest = logged_in
    stats = " ".join(f"/sys/block/{guest.disk(serial)[5:]}/stat" for serial in SERIALS)

    def sectors_written():
        return [int(line.split()[6]) for line in guest.run(f"cat {stats}").out.splitlines()]

    with leaves_nothing(guest), passes_no_descriptor(guest, "MakeSwap", "Undo"):
        make(guest)
        before = sectors_written()
        study = f"{PAGING} --depths 2 --seconds 8 --json -o /share/paging.json"
        (point,) = guest.nvmetune(study).json["points"]
        assert all(now - was > 20_000 for was, now in zip(before, sectors_written(), strict=True))
        guest.nvmetune("undo")

    assert point["cpus"] == "0,2"
    assert point["figures"]["kernel_faults"] > 1000
    assert point["figures"]["faults"] == pytest.approx(point["figures"]["kernel_faults"], rel=0.05)
    assert not guest.run(f"wipefs {' '.join(map(guest.disk, SERIALS))}").out


@full
def test_stop_too_little_swap_and_a_killed_worker_leave_nothing(logged_in):
    guest = logged_in
    with leaves_nothing(guest):
        assert "of free swap" in guest.nvmetune(PAGING, status=3).err
        make(guest)
        for fault, status, words in (
            ("nvmetune stop", 130, "Stopped"),
            ("kill -9 $(pgrep -n -f 'paging/progra[m]')", 3, "a worker was killed"),
            ("kill -9 $(cat /tmp/study.pid)", 137, ""),
        ):
            with leaves_nothing(guest):
                guest.start(f"nvmetune {PAGING} --depths 2 --seconds 100", "study")
                guest.wait_for("grep -qs ^Measuring /tmp/study.err")
                guest.run(fault, "admin")
                ended = guest.finish("study")
                assert (ended.status, words in ended.err) == (status, True)
        guest.nvmetune("undo")


@pytest.fixture
def _oomd_and_slow_drives(guest):
    """systemd-oomd with a limit that one emulated worker passes, and swap that keeps it waiting."""
    unthrottled = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
    guest.run("systemctl start systemd-oomd user@$(id -u admin)")
    limit = "systemctl set-property --runtime user@$(id -u admin) ManagedOOMMemoryPressureLimit"
    guest.run(f"{limit}=2%")
    guest.wait_for("oomctl | grep -qF 'Limit: 2.0'")
    for serial in SERIALS:
        guest.monitor("block_set_io_throttle", device=serial, **unthrottled | {"iops_rd": 50})
    yield
    for serial in SERIALS:
        guest.monitor("block_set_io_throttle", device=serial, **unthrottled)
    guest.run(f"{limit}=50%; systemctl stop systemd-oomd.socket systemd-oomd")


@full
@pytest.mark.usefixtures("_oomd_and_slow_drives")
def test_a_long_run_gets_nothing_killed_by_systemd_oomd(guest):
    make(guest)

    result = guest.nvmetune(f"{PAGING} --depths 1 --seconds 45 --json").json

    assert "Killed" not in guest.run("journalctl -qb -u systemd-oomd").out
    assert any("workers rested" in note for note in result["notes"])
    (point,) = result["points"]
    assert (point["voided_by"], point["seconds"]) == ([], 45)
    assert point["mixed"]["iops"] * point["mixed"]["mean_us"] / 1e6 == pytest.approx(1, rel=0.1)


@full
def test_prove_switches_the_swap_profile_under_paging(logged_in):
    guest = logged_in
    make(guest)

    with leaves_nothing(guest):
        study = "run prove --workload paging --size 32M --repeats 2 --keep no --json"
        result = guest.nvmetune(study).json

    assert (result["profile"], result["verdicts"][0]["metric"]) == ("swap", "mixed.iops")
    assert "Queue length" in " ".join(result["notes"])


@full
def test_swap_its_profile_and_rcu_nocbs_survive_a_restart_and_undo_restores_all(guest):
    guest.run("grep -q ^###.BEGIN /boot/grub/grub.cfg || update-grub")
    guest.run("for file in /sys/class/nvme/*/nvme*/queue/scheduler; do echo none > $file; done")
    before = guest.settings(), guest.files("/etc", "/boot/grub/grub.cfg")
    make(guest, "--persist")
    guest.nvmetune("apply --profile swap --persist --yes")

    guest.reboot()

    assert areas(guest) == dict.fromkeys(map(guest.disk, SERIALS), 10)
    guest.nvmetune("check --profile swap --strict")
    tuned = guest.settings()
    assert [tuned[f"{s}/nr_requests"] == "64" for s in (*SERIALS, "LBA4K")] == [True, True, False]
    assert guest.run("pgrep -c '^rcuop/'").out == "4"
    guest.nvmetune("undo")
    guest.reboot()
    assert areas(guest) == {}
    assert (guest.settings(), guest.files("/etc", "/boot/grub/grub.cfg")) == before


@full
@pytest.mark.parametrize("file_system", ["ext4 -F", "btrfs -f"])
def test_a_swap_file_erases_nothing_and_the_users_own_swap_comes_back(guest, file_system):
    disk = guest.disk("NODE1")
    theirs = guest.disk("NODE0")
    guest.run(f"mkfs.{file_system} -q {disk}; mount {disk} /mnt; echo precious > /mnt/file")
    guest.run(f"mkswap {theirs}; swapon -p 3 {theirs}")
    try:
        guest.nvmetune(f"swap make {disk} --size 64M")
        guest.nvmetune(f"swap off {theirs}")
        assert areas(guest) == {"/mnt/nvmetune-swap/swap": 2}  # Below the area for hibernating.

        guest.nvmetune("undo")

        assert areas(guest) == {theirs: 3}
        assert guest.run("ls /mnt | grep -v lost; cat /mnt/file").out == "file\nprecious"
    finally:
        guest.run(f"swapoff -a; umount /mnt; wipefs -af {disk} {theirs}")
