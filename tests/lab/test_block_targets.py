"""Real partitions, volumes and arrays are read, and nothing else is."""

import contextlib

import pytest

from tests.lab.test_confinement import ON_BLOCK_DEVICES, REFUSED, STRAY_LOAD, in_place_of

READS = "run sweep --depths 1 --seconds 0.3 --engine libaio --json --target"
LUKS = "--key-file /tmp/key"


@contextlib.contextmanager
def partitioned(guest, make, remove):
    """Two drives, each with a blank partition of 32 MiB, as $one and $two."""
    first, second = guest.disk("NODE0"), guest.disk("NODE1")
    names = f"one={first}p1; two={second}p1; disks='{first} {second}'"
    try:
        guest.run(f"""{names}
            for disk in $disks; do echo ,32M | sfdisk -q --label gpt $disk; done; udevadm settle
            for part in $one $two; do blkdiscard -fz $part; done
        """)
        guest.run(f"{names}; {make}; udevadm settle")
        yield f"{first}p1"
    finally:
        guest.run(f"{names}; udevadm settle; {remove}", status=None)
        guest.run(f"{names}; udevadm settle; wipefs -af $one $two $disks")
        for disk in (first, second):
            guest.wait_for(f"blockdev --rereadpt {disk}")


def write(guest, device, megabytes=""):
    size = f"--size={megabytes}M --offset=8M" if megabytes else ""
    guest.run(f"fio --name=fill --filename={device} --rw=write --bs=1M --direct=1 {size}")


def reads_of(guest, device):
    return int(
        guest.run(f"cat /sys/class/block/$(basename $(realpath {device}))/stat").out.split()[0]
    )


def voids(result):
    return result["points"][0]["voided_by"]


def test_a_stripe_over_two_drives_is_read_and_the_kernel_allows_nothing_else(guest):
    make = "mdadm --create /dev/md/fast --run --level=0 --chunk=64 --raid-devices=2 $one $two"
    with partitioned(guest, make, "mdadm --stop /dev/md/fast") as member:
        write(guest, "/dev/md/fast")
        before = reads_of(guest, member)
        result = guest.nvmetune(f"{READS} /dev/md/fast").json
        (target,) = result["targets"]
        read = reads_of(guest, member) - before
        stored = guest.checksum("NODE0"), guest.checksum("NODE1")
        attempts = ON_BLOCK_DEVICES.format(other=member, system=guest.disk("NODE0"))
        with in_place_of(guest, "fio", STRAY_LOAD + attempts):
            name = target["path"].removeprefix("/dev/")
            said = guest.script("run_block_load", target["wwid"], name, user="admin").json
        assert (guest.checksum("NODE0"), guest.checksum("NODE1")) == stored

    assert target["wwid"].startswith("md-uuid-")
    assert (len(target["drives"]), voids(result)) == (2, [])
    assert read > result["points"][0]["read"]["samples"] / 4
    assert said["read"] == "done"
    assert all(REFUSED in said[name] for name in ("write", "other", "system"))


@pytest.mark.full
def test_a_mounted_partition_is_read_where_it_holds_data(guest):
    make = "mkfs.ext4 -q $one; mount $one /mnt; dd if=/dev/urandom of=/mnt/a bs=1M count=20; sync"
    with partitioned(guest, make, "umount /mnt") as partition:
        link = guest.run(f"echo /dev/disk/by-uuid/$(blkid -s UUID -o value {partition})").out
        result = guest.nvmetune(f"{READS} {link}").json
        refused = guest.nvmetune(f"{READS} {link} --workload randwrite --erase NODE0", status=3)

    assert (result["targets"][0]["path"], voids(result)) == (partition, [])
    assert any("that holds data was read" in note for note in result["notes"])
    assert "only reads the partition" in refused.err


@pytest.mark.full
def test_a_mirror_keeps_its_identity_under_another_name(guest):
    make = "mdadm --create /dev/md0 --run --level=1 --assume-clean --raid-devices=2 $one $two"
    with partitioned(guest, make, "mdadm --stop /dev/md0 /dev/md5") as member:
        write(guest, "/dev/md0")
        first = guest.nvmetune(f"{READS} /dev/md0").json
        guest.run("udevadm settle; mdadm --stop /dev/md0")
        guest.run(f"mdadm --assemble /dev/md5 {member} {guest.disk('NODE1')}p1; udevadm settle")
        second = guest.nvmetune(f"{READS} {first['targets'][0]['wwid']}").json

    assert (second["targets"][0]["path"], voids(first), voids(second)) == ("/dev/md5", [], [])
    assert first["points"][0]["conditions"] == second["points"][0]["conditions"]


@pytest.mark.full
def test_blank_blocks_are_seen_through_a_striped_volume_on_encryption(guest):
    make = f"""printf key > /tmp/key; number=0
        for part in $one $two; do
            cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 $part /tmp/key
            cryptsetup open {LUKS} $part locked$((number++))
        done
        vgcreate stack /dev/mapper/locked?; lvcreate -y --stripes 2 -L 48M -n top stack"""
    remove = "vgremove -y stack; cryptsetup close locked0; cryptsetup close locked1"
    with partitioned(guest, make, remove):
        blank = guest.nvmetune(f"{READS} /dev/stack/top").json
        write(guest, "/dev/stack/top", megabytes=16)
        partly = guest.nvmetune(f"{READS} /dev/mapper/stack-top").json

    assert "never written" in voids(blank)[0]
    assert voids(partly) == []
    assert partly["targets"][0]["volume_name"] == "stack-top"
