"""What a real kernel makes of flushes, buffered writes and pauses."""

import pytest

_FLUSHES = 15


def counts(guest, disk):
    return list(
        map(int, guest.run(f"cat /sys/block/{disk.removeprefix('/dev/')}/stat").out.split())
    )


@pytest.fixture
def mounted(guest, request):
    disk = guest.disk("NODE1")
    guest.run(f"mkfs.{request.param} -q {disk}; mount {disk} /mnt; chown admin /mnt")
    yield disk
    guest.run(f"umount /mnt; wipefs -af {disk}")


@pytest.mark.full
@pytest.mark.parametrize("mounted", ["btrfs -f"], indirect=True)
def test_on_btrfs_each_flush_reaches_the_drive_and_no_file_stays(guest, mounted):
    """btrfs skips the flush of a file that has no name, which a scratch file has not."""
    for workload in ("flush", "append"):
        before = counts(guest, mounted)[_FLUSHES]

        sweep = f"run sweep --target /mnt --size 16M --seconds 2 --depths 1 --workload {workload}"
        (point,) = guest.nvmetune(f"{sweep} --json").json["points"]

        assert counts(guest, mounted)[_FLUSHES] - before >= point["sync"]["samples"] > 10
        assert guest.run("ls -A /mnt").out == ""


@pytest.mark.full
def test_root_makes_pauses_and_random_arrivals_on_a_whole_drive(guest):
    disk = guest.disk("NODE1")
    guest.run(f"dd if=/dev/urandom of={disk} bs=1M count=64 oflag=direct; udevadm settle")
    custom = f"run custom --target {disk} --seconds 3 --json"
    try:
        (paused,) = guest.nvmetune(f"{custom} --pause 100ms").json["points"]
        (offered,) = guest.nvmetune(f"{custom} --rate 100 --arrivals random").json["points"]
    finally:
        guest.run(f"blkdiscard -f {disk}")

    assert 10 < paused["read"]["samples"] <= 31
    assert (paused["figures"]["pauses_dropped"], paused["voided_by"]) == (0, [])
    assert offered["read"]["iops"] == pytest.approx(100, rel=0.3)
