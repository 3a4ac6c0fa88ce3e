"""A drive that the machine counts on is refused, and a refusal does not stir udev or UDisks."""

import pytest

WRITE = "run sweep --workload randwrite --seconds 1 --depths 1 --target"
_UUID = "0b0c7b3e-5d1a-4c58-9a57-3f2e6d1c9b11"
_PARTITION_UUID = "6f1d2c3b-7a49-4e0d-8b65-1c2d3e4f5a22"
_BY_ID = "nvme-QEMU_NVMe_Ctrl_SECOND"
NAMES = {
    "disk": "$DISK",
    "partition": "${DISK}p1",
    "by-id": f"/dev/disk/by-id/{_BY_ID}-part1",
    "by-path": "$(find /dev/disk/by-path -maxdepth 1 -lname *${DISK#/dev/}p1 | head -n 1)",
    "by-uuid": f"/dev/disk/by-uuid/{_UUID}",
    "by-label": "/dev/disk/by-label/photos",
    "by-partuuid": f"/dev/disk/by-partuuid/{_PARTITION_UUID}",
    "by-partlabel": "/dev/disk/by-partlabel/archive",
    "UUID": f"UUID={_UUID}",
    "LABEL": "LABEL=photos",
    "PARTUUID": f"PARTUUID={_PARTITION_UUID}",
    "PARTLABEL": "PARTLABEL=archive",
    "ID": f"ID={_BY_ID}-part1",
}
LINES = {"fstab": "{} /data ext4 noauto 0 0", "crypttab": "data {} none noauto"}


@pytest.fixture(scope="module")
def laptop(booted_desktop):
    booted_desktop.allow(admin=".*")
    booted_desktop.run("touch /etc/crypttab; cp /etc/fstab /etc/crypttab /root")
    return booted_desktop


@pytest.fixture(scope="module")
def disk(laptop):
    path = laptop.disk("SECOND")
    laptop.run(f"""
        echo 'name=archive, uuid={_PARTITION_UUID}' | sfdisk -q --label gpt {path}; udevadm settle
        mkfs.ext4 -qF -L photos -U {_UUID} {path}p1; udevadm settle
    """)
    yield path
    laptop.run(f"wipefs -af {path}p1 {path}; udevadm settle")


def refusal(guest, command):
    """Its words, once it is clear that udev saw nothing."""
    guest.run("udevadm settle")
    guest.start("udevadm monitor --kernel --subsystem-match=block", "udev", user="root")
    guest.wait_for("grep -qs ^KERNEL /tmp/udev.out")
    try:
        words = guest.nvmetune(command, status=3).err
    finally:
        # udev takes events in order, so any that the command caused come before this one.
        guest.run("udevadm settle; udevadm trigger --settle /dev/vda")
        guest.run("until grep -q vda /tmp/udev.out; do sleep 0.2; done; kill $(cat /tmp/udev.pid)")
    events = guest.finish("udev").out
    assert "vda" in events
    assert "nvme" not in events
    return words


def each_name_in_each_table():
    for table in LINES:
        for kind, name in NAMES.items():
            # The two files share their links, so one link stands for the others in crypttab.
            repeated = table == "crypttab" and kind.startswith("by-") and kind != "by-id"
            marks = [pytest.mark.full] if repeated else []
            yield pytest.param(table, name, id=f"{table}-{kind}", marks=marks)


@pytest.mark.parametrize(("table", "name"), list(each_name_in_each_table()))
def test_a_drive_that_a_boot_table_names_is_refused(laptop, disk, table, name):
    laptop.run(f'DISK={disk}; echo "{LINES[table].format(name)}" >> /etc/{table}')
    try:
        before = laptop.checksum("SECOND")
        assert f"/etc/{table}" in refusal(laptop, f"{WRITE} {disk} --erase SECOND")
        assert laptop.checksum("SECOND") == before
    finally:
        laptop.run(f"cp /root/{table} /etc")


def test_a_wrong_serial_number_causes_no_event(laptop, disk):
    assert "serial number" in refusal(laptop, f"{WRITE} {disk} --erase FIRST")


@pytest.mark.parametrize(
    "command",
    [f"{WRITE} {{}} --erase FIRST", "swap make {} --erase FIRST", "poll-now {} --serial FIRST"],
    ids=["write", "swap", "rebind"],
)
def test_a_stopped_array_stays_stopped(laptop, command):
    member = laptop.disk("FIRST")
    laptop.run(f"""
        mdadm --create /dev/md0 --run --force --level 1 --bitmap none --raid-devices 1 {member}
        udevadm settle; mdadm --stop /dev/md0
    """)
    try:
        assert "RAID" in refusal(laptop, command.format(member))
        assert "nvme" not in laptop.run("cat /proc/mdstat").out
    finally:
        laptop.run(f"udevadm settle; mdadm --stop --scan; wipefs -af {member}; udevadm settle")
