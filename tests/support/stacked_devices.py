"""Devices on a made-up machine's two drives, each with a file that can be read."""

import os

from tests.support.machines import SPARE

BLOCK_BYTES = 8 << 20
_HEADER_BYTES = 2 << 20
_ARRAY_UUID = "5d1c0a7e-0000-4000-8000-00000000a77a"
_LUKS_UUID = f"CRYPT-LUKS2-{'5' * 32}"
PARTITION = f"{SPARE}-part2"
VOLUME = "dm-uuid-LVM-0123"
LOCKED = f"dm-uuid-{_LUKS_UUID}"
ARRAY = f"md-uuid-{_ARRAY_UUID}"


def add_stacks(machine):
    """A bare partition, an LVM volume, a LUKS volume, and an array over both drives."""
    for drive, number in ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3)):
        name = f"nvme{drive}n1p{number}"
        size_bytes = BLOCK_BYTES + (_HEADER_BYTES if name == "nvme1n1p3" else 0)
        folder = f"{machine.disk(drive)}/{name}"
        machine.put(folder, dev=f"259:{drive + 2}{number}", partition=number, size=size_bytes >> 9)
        fill(machine, name, length=size_bytes, size_bytes=size_bytes)
    _add(machine, "dm-0", "253:0", "nvme0n1p1")
    machine.put("sys/block/dm-0/dm", name="family-photos", uuid="LVM-0123")
    _add(machine, "dm-1", "253:1", "nvme1n1p3")
    machine.put("sys/block/dm-1/dm", name="locked", uuid=f"{_LUKS_UUID}-locked")
    table = f"0 {BLOCK_BYTES >> 9} crypt aes-xts-plain64 0000 0 259:33 {_HEADER_BYTES >> 9}"
    machine.write("tables/locked", table)
    _add(machine, "md0", "9:0", "nvme0n1p3", "nvme1n1p2")
    machine.put("sys/block/md0/md", uuid=_ARRAY_UUID)
    for link, device in (("family/photos", "dm-0"), ("disk/by-partlabel/data", "nvme0n1p2")):
        machine.put(f"dev/{os.path.dirname(link)}")
        (machine.root / "dev" / link).symlink_to(machine.root / "dev" / device)


def fill(machine, name, start=0, length=BLOCK_BYTES, size_bytes=None):
    """The rest of the device was never written."""
    path = machine.root / "dev" / name
    size_bytes = size_bytes or path.stat().st_size
    with open(path, "wb") as device:
        device.seek(start)
        device.write(os.urandom(length))
        device.truncate(size_bytes)


def _add(machine, name, number, *lower):
    machine.put(f"sys/block/{name}", dev=number, size=BLOCK_BYTES >> 9)
    for each in lower:
        machine.write(f"sys/block/{name}/slaves/{each}", "")
    fill(machine, name, size_bytes=BLOCK_BYTES)
