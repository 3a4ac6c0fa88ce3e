"""Layers, sustained writes and qualification, on real block devices."""

import json
import zipfile

import pypdf
import pytest

pytestmark = pytest.mark.full
_UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)


@pytest.mark.parametrize("with_lvm", [False, True])
def test_layers_reads_through_a_mounted_encrypted_btrfs(guest, with_lvm):
    disk = guest.disk("NODE1")
    top = "/dev/stack/top" if with_lvm else "/dev/mapper/locked"
    volume = "vgcreate stack /dev/mapper/locked; lvcreate -y -l 100%FREE -n top stack"
    guest.run(f"""
        printf key > /tmp/key; echo ,, | sfdisk -q --label gpt {disk}; udevadm settle
        cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 {disk}p1 /tmp/key
        cryptsetup open --key-file /tmp/key {disk}p1 locked; {volume if with_lvm else "true"}
        mkfs.btrfs -qf {top}; mount {top} /mnt
        btrfs subvolume create /mnt/home; chown admin /mnt/home
        echo precious > /mnt/home/file
    """)
    try:
        layers = "run layers --target /mnt/home --size 32M --seconds 1 --repeats 2 --json"
        result = guest.nvmetune(layers).json

        volumes = ["LVM volume stack-top"] if with_lvm else []
        names = ["raw drive", "encrypted volume locked", *volumes, "btrfs"]
        large = {p["series"]: p for p in result["points"] if p["workload"] == "read"}
        assert list(large) == names
        assert large["raw drive"]["read"]["iops"] > 1.5 * large[names[1]]["read"]["iops"]
        assert all(point["write"] is None for point in result["points"])
        guest.run("btrfs scrub start -B /mnt")
        assert guest.run("cat /mnt/home/*").out == "precious"
    finally:
        guest.run("umount /mnt")
        if with_lvm:
            guest.run("vgremove -y stack")
        guest.run("cryptsetup close locked")
        guest.run(f"udevadm settle; wipefs -af {disk}p1 {disk}")
        guest.wait_for(f"blockdev --rereadpt {disk}")


def test_sustained_marks_a_throttled_drives_drop_as_a_full_cache(guest):
    cache = {"bps_wr": 2 << 20, "bps_wr_max": 16 << 20, "bps_wr_max_length": 6}
    guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED | cache)
    try:
        sustained = f"run sustained --target {guest.disk('NODE0')} --erase NODE0 --block-size 128K"
        result = guest.nvmetune(f"{sustained} --json --pdf /share/sustained.pdf").json
    finally:
        guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED)

    drop = result["drop"]
    assert (drop["burst_mb_s"], drop["sustained_mb_s"]) == pytest.approx((16.8, 2.1), rel=0.25)
    assert "once its cache is full" in result["explanation"]


def test_qualify_outlives_its_terminal_and_a_drive_and_gives_a_vendor_report(guest):
    serials = ("NODE0", "NODE1", "LBA4K")
    address = guest.address("NODE1")
    drives = [word for s in serials for word in ("--target", guest.disk(s), "--erase", s)]
    short = "--seconds 0.2 --depths 1,8 --engine libaio --purge --detach -o /share/q.json"
    started = guest.script(
        "at_terminal", "", "nvmetune", "run", "qualify", *drives, *short.split(), user="admin"
    )
    assert started.json["status"] == 0, started.json["screen"]
    assert guest.nvmetune("status --json").json["runs"][0]["state"] == "running"

    state = "/home/admin/.local/state/nvmetune/runs/*/state.json"
    guest.wait_for(f"grep -qs 'Drive 2, .* sequential write' {state}", patience_s=900)
    guest.run(f"echo {address} > /sys/bus/pci/drivers/nvme/unbind")
    try:
        guest.wait_for(f"! grep -qs running {state}", patience_s=900)
    finally:
        guest.run(f"echo {address} > /sys/bus/pci/drivers/nvme/bind")
        guest.wait_for("test -e /dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_NODE1")

    result = json.loads((guest.share / "q.json").read_text())
    assert result["ended_by"].startswith("Drive 2 ")
    assert [p["target"] for p in result["points"] if p["step"] == "Write consistency"] == [0, 2]
    assert len(result["skipped"]) == 9  # Three block sizes under 4096, in three workloads.
    first = result["counters"][0]
    assert first["after"]["bytes_written"] > first["before"]["bytes_written"]
    guest.nvmetune("report /share/q.json --vendor -o /share/q.pdf")
    report = " ".join(page.extract_text() for page in pypdf.PdfReader(guest.share / "q.pdf").pages)
    assert all(words in report for words in (*serials, "side by side", "4096 bytes", "Spread"))
    assert len(zipfile.ZipFile(guest.share / "q.zip").namelist()) > 2 * len(result["points"])

    # The drive came back with the kernel's own scheduler.
    assert "mq-deadline → none" in guest.nvmetune("run --resume /share/q.json", status=3).err
    guest.run(f"echo mq-deadline > /sys/bus/pci/devices/{address}/nvme/*/nvme*/queue/scheduler")
    assert "--erase" in guest.nvmetune("run --resume /share/q.json", status=3).err
    assert guest.nvmetune("run --resume /share/q.json --erase NODE1 --json").json["complete"]
