"""An ordinary user's job file, on a drive whose rate is known."""

import shlex

import pytest

UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
IOPS = 300
JOB = "[reads]\nfilename=/mnt/mine\nsize=8m\nrw=randread\ndirect=1\nioengine=libaio\niodepth=8\n"
JOB += "ramp_time=1\nruntime=4\ntime_based\n"


@pytest.fixture
def _throttled_folder(guest):
    disk = guest.disk("NODE1")
    guest.run(f"mkfs.ext4 -qF {disk}; mount {disk} /mnt; chown admin /mnt")
    guest.monitor("block_set_io_throttle", device="NODE1", **UNTHROTTLED | {"iops_rd": IOPS})
    yield
    guest.monitor("block_set_io_throttle", device="NODE1", **UNTHROTTLED)
    guest.run(f"umount /mnt; wipefs -af {disk}")


@pytest.mark.usefixtures("_throttled_folder")
def test_a_job_agrees_with_bare_fio_and_leaves_the_named_file_alone(guest):
    guest.run(f"cd /mnt; echo mine > mine; printf %s {shlex.quote(JOB)} > my.fio", "admin")

    (point,) = guest.nvmetune("run job --file /mnt/my.fio --target /mnt --json").json["points"]
    left = guest.run("ls -A /mnt; cat /mnt/mine").out.split()
    again = f"cd /mnt; printf %s {shlex.quote(point['job'])} | fio --output-format=json -"
    (bare,) = guest.run(again, "admin").json["jobs"]

    assert left == ["lost+found", "mine", "my.fio", "mine"]
    assert point["voided_by"] == []
    assert point["read"]["iops"] == pytest.approx(IOPS, rel=0.1)
    assert point["read"]["iops"] == pytest.approx(bare["read"]["iops"], rel=0.1)
