"""`fsync` and `load-curve` find what was planted in a real kernel's block layer, and in QEMU."""

import contextlib

import pytest

_UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
_FOLDER = "/mnt/log"
_MAKE_EXT4 = "mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0"


@contextlib.contextmanager
def log_folder(guest, flush_delay_ms=0, mount_options="defaults", make=_MAKE_EXT4):
    """A file system on a volume that delays flushes, and nothing else."""
    disk = guest.disk("NODE0")
    delays = f"{disk} 0 0 {disk} 0 0 {disk} 0 {flush_delay_ms}"
    guest.run(f"{make} {disk}")
    guest.run(f'dmsetup create log --table "0 $(blockdev --getsz {disk}) delay {delays}"')
    try:
        guest.run(f"mkdir -p {_FOLDER}; mount -o {mount_options} /dev/mapper/log {_FOLDER}")
        guest.run(f"chown admin {_FOLDER}")
        yield _FOLDER
    finally:
        guest.run(f"umount {_FOLDER}; rmdir {_FOLDER}; udevadm settle; dmsetup remove --retry log")
        guest.run(f"wipefs -aq {disk}; udevadm settle")


def caveats_of(result):
    return {each["id"] for point in result["points"] for each in point["caveats"]}


def test_fsync_finds_a_flush_delay_and_fails_etcds_check(guest):
    with log_folder(guest, flush_delay_ms=80) as folder:
        options = "--size 16M --seconds 4 --depths 1 --json"
        result = guest.nvmetune(f"run fsync --target {folder} {options}").json

    _, one_writer = result["points"]
    # The median, since a busy host holds the whole guest up now and then.
    assert one_writer["sync"]["percentiles_us"]["50"] == pytest.approx(80_000, rel=0.1)
    assert result["etcd_check"] == "failed"
    assert result["conclusion"].startswith("It fails etcd's check")


@pytest.mark.full
def test_fsync_gives_no_verdict_where_the_file_system_drops_flushes(guest):
    with log_folder(guest, mount_options="nobarrier") as folder:
        options = "--size 16M --seconds 2 --depths 1 --json"
        result = guest.nvmetune(f"run fsync --target {folder} {options}").json

    assert all(point["voided_by"] for point in result["points"])
    assert "flushes-dropped" in caveats_of(result)
    assert result["etcd_check"] is None


@pytest.mark.full
def test_the_flushes_of_btrfs_are_seen_to_reach_the_drive(guest):
    with log_folder(guest, make="mkfs.btrfs -qf") as folder:
        options = "--size 16M --seconds 2 --depths 1,4 --json"
        result = guest.nvmetune(f"run fsync --target {folder} {options}").json

    assert [point["voided_by"] for point in result["points"]] == [[], [], []]
    assert not caveats_of(result) & {"no-flushes-sent", "flushes-unseen"}


@pytest.mark.full
def test_fsync_on_a_whole_drive_says_when_the_kernel_sends_no_flushes(guest):
    disk = guest.disk("NODE0")
    cache = f"/sys/block/{disk[5:]}/queue/write_cache"
    fsync = f"run fsync --target {disk} --erase NODE0 --seconds 1 --depths 1,4 --json"
    flushed = guest.nvmetune(fsync).json
    guest.run(f"echo 'write through' > {cache}")
    try:
        unflushed = guest.nvmetune(fsync).json
    finally:
        guest.run(f"echo 'write back' > {cache}")

    assert not caveats_of(flushed) & {"no-flushes-sent", "flushes-dropped", "flushes-unseen"}
    assert "The kernel sends no flushes to nvme" in unflushed["conclusion"]


def test_load_curve_finds_the_rate_at_which_qemu_throttles(guest):
    disk = guest.disk("NODE0")
    guest.fill(disk)
    guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED | {"iops": 290})
    try:
        options = "--seconds 6.5 --depths 64 --p99 3s --json"
        result = guest.nvmetune(f"run load-curve --target {disk} {options}").json
    finally:
        guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED)

    peak = result["points"][0]
    assert peak["read"]["iops"] == pytest.approx(290, rel=0.1)
    # A host that holds the guest up for a moment costs it the round rate nearest to the peak.
    assert 0.65 * 290 <= result["highest_rate_iops"] <= 1.05 * 290
    assert "The rate was not met at " in result["conclusion"]
