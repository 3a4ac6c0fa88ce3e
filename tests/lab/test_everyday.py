"""Freezes during a copy, and pauses, on a real kernel with its page cache and its schedulers."""

import pytest

_UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
_MAKE_EXT4 = "mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0"


@pytest.fixture
def folder(guest):
    disk = guest.disk("NODE0")
    guest.run(f"{_MAKE_EXT4} {disk}; mount {disk} /mnt; chown admin /mnt")
    yield "/mnt"
    guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED)
    guest.run(f"umount /mnt; wipefs -aq {disk}")


@pytest.fixture
def early_writeback(guest):
    """The kernel's own threads then write a small copy, as they would a large one."""
    ratios = guest.run("sysctl vm.dirty_ratio vm.dirty_background_ratio").out.replace(" ", "")
    guest.run("sysctl vm.dirty_bytes=1048576 vm.dirty_background_bytes=131072")
    yield
    guest.run(f"sysctl {' '.join(ratios.split())}")


@pytest.mark.usefixtures("early_writeback")
def test_interference_ranks_two_schedulers(guest, folder):
    """Reads and writes share one slow throttle. Only bfq holds writes back for an urgent reader."""
    before = guest.settings()
    guest.monitor("block_set_io_throttle", device="NODE0", **_UNTHROTTLED | {"bps": 2 << 20})
    options = "--size 1M --copy-size 16M --seconds 1 --schedulers none,bfq --json"

    result = guest.run(
        f"ionice -c realtime nvmetune run interference --target {folder} {options}"
    ).json

    verdict = result["verdicts"][0]
    assert (verdict["label"], verdict["verdict"]) == ("bfq against none", "better"), verdict
    assert "So bfq is the best of them here." in result["conclusion"]
    assert "Beside a large copy, small reads take" in result["conclusion"]
    assert guest.settings() == before


@pytest.mark.full
def test_idle_keeps_its_own_saving_out_and_drops_what_another_program_disturbs(guest, folder):
    idle = f"run idle --target {folder} --size 4M --pauses 5ms,300ms,1200ms --json"

    quiet = guest.nvmetune(f"{idle} -o {folder}/r.json").json
    writer = f"dd if=/dev/zero of={folder}/other bs=4k count=1 conv=fsync status=none"
    guest.start(f"while [ ! -e /tmp/enough ]; do {writer}; sleep 0.5; done", "writer")
    try:
        busy = guest.nvmetune(idle).json
    finally:
        guest.run("touch /tmp/enough")
        guest.finish("writer")
        guest.run("rm /tmp/enough")

    assert [point["figures"]["pauses_dropped"] for point in quiet["points"]] == [0, 0, 0]
    assert all(point["read"]["samples"] >= 4 for point in quiet["points"])
    assert "no-quiet-pause" in [caveat["id"] for caveat in busy["points"][-1]["caveats"]]
    assert busy["points"][-1]["figures"]["pauses_dropped"] >= 5


@pytest.mark.full
def test_layers_holds_an_encrypted_folder_against_a_plain_one(guest, folder):
    disk = guest.disk("NODE1")
    guest.run(f"""
        printf key > /tmp/key
        cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 {disk} /tmp/key
        cryptsetup open --key-file /tmp/key {disk} locked
        {_MAKE_EXT4} /dev/mapper/locked; mount /dev/mapper/locked /srv; chown admin /srv
    """)
    options = "--workload flush --size 2M --seconds 0.3 --repeats 2 --json"
    try:
        result = guest.nvmetune(f"run layers --target {folder} --target /srv {options}").json
    finally:
        guest.run(f"umount /srv; cryptsetup close locked; udevadm settle; wipefs -af {disk}")

    assert [(point["series"], point["target"]) for point in result["points"]] == [
        ("without the encrypted volume", 0),
        ("with the encrypted volume", 1),
    ]
    assert all(point["sync"]["samples"] for point in result["points"])
    assert "also differ in their drives" in result["conclusion"]
