"""`--target`: the mount and layers under a folder, and what the checklist says of them."""

import pytest

from nvmetune.checklist.profiles import target_rules
from nvmetune_core.machine.blocks import BlockKind
from tests.support.machines import SPARE
from tests.support.made_up_volumes import (
    add_btrfs,
    add_device,
    add_luks,
    add_lvm,
    add_mapped,
    add_mount,
    add_partition,
)


@pytest.fixture
def check(nvmetune, machine):
    def run(*options):
        return nvmetune("check", "--root", machine.root, *options)

    return run


@pytest.fixture
def findings_of(check):
    def run(target):
        found = check("--json", "--target", target).json["findings"]
        return {each["id"]: each for each in found if each["target"]}

    return run


def drives_judged(checked):
    return {finding["drive"] for finding in checked.json["findings"]} - {None}


def plain_ext4(machine):
    add_mount(machine, "/data", "ext4", add_partition(machine, "nvme0n1"))


def compressed_btrfs_on_luks(machine):
    volume = add_luks(machine, "dm-0", add_partition(machine, "nvme0n1"))
    add_mount(machine, "/data", "btrfs", add_btrfs(machine, volume), "rw,compress=zstd:1")


def lvm_on_luks_on_raid(machine):
    array = add_device(machine, "md0", add_partition(machine, "nvme0n1"), "nvme1n1p1")
    add_mount(machine, "/data", "xfs", add_lvm(machine, "dm-1", add_luks(machine, "dm-0", array)))


def btrfs_on_two_drives(machine):
    second = add_luks(machine, "dm-0", "nvme1n1p1")
    add_mount(machine, "/data", "btrfs", add_btrfs(machine, "nvme0n1", second))


def ext4_on_sata(machine):
    add_mount(machine, "/data", "ext4", add_partition(machine, add_device(machine, "sda")))


def mirror_with_sata(machine):
    add_mount(
        machine, "/data", "ext4", add_device(machine, "md0", "nvme0n1", add_device(machine, "sda"))
    )


def tmpfs(machine):
    add_mount(machine, "/data", "tmpfs")


def fuse(machine):
    add_mount(machine, "/data", "fuseblk", "nvme0n1")


def zfs(machine):
    add_mount(machine, "/data", "zfs")


def loop(machine):
    add_mount(machine, "/data", "ext4", add_device(machine, "loop0"))


def bcache(machine):
    add_mount(machine, "/data", "ext4", add_device(machine, "bcache0", "nvme0n1"))


def overlay(machine):
    add_mount(machine, "/data", "overlay")


def btrfs_without_copying(machine):
    add_mount(machine, "/data", "btrfs", add_btrfs(machine, "nvme0n1"), "nodatacow,compress=no")


def no_table_of_mounts(machine):
    (machine.root / "proc/self/mountinfo").unlink()


@pytest.mark.parametrize(
    ("set_up", "layers", "drives"),
    [
        (plain_ext4, ["partition", "disk"], ["nvme0"]),
        (compressed_btrfs_on_luks, ["encrypted", "partition", "disk"], ["nvme0"]),
        (
            lvm_on_luks_on_raid,
            ["lvm", "encrypted", "raid", "partition", "partition", "disk", "disk"],
            ["nvme0", "nvme1"],
        ),
        (btrfs_on_two_drives, ["encrypted", "partition", "disk", "disk"], ["nvme0", "nvme1"]),
        (ext4_on_sata, ["partition", "disk"], []),
    ],
)
def test_only_the_drives_under_a_folder_are_judged(check, machine, set_up, layers, drives):
    set_up(machine)

    checked = check("--json", "--target", "/data/not/in/the/capture")

    (target,) = checked.json["targets"]
    assert target["mount"]["folder"] == "/data"
    assert [layer["kind"] for layer in target["layers"]] == layers
    assert target["drives"] == drives
    assert drives_judged(checked) == set(drives)


@pytest.mark.parametrize(
    ("set_up", "name", "status", "words"),
    [
        (plain_ext4, "in-memory", "ok", "not in memory"),
        (tmpfs, "in-memory", "manual", "Choose a folder on a drive"),
        (overlay, "in-memory", "ok", "as far as this system shows"),
        (plain_ext4, "on-nvme", "ok", "nvme0"),
        (mirror_with_sata, "on-nvme", "ok", "nvme0; also sda"),
        (ext4_on_sata, "on-nvme", "not-applicable", "sda (not NVMe)"),
        (loop, "on-nvme", "unknown", "losetup"),
        (overlay, "on-nvme", "unknown", "no block device"),
        (tmpfs, "on-nvme", "not-applicable", "in memory"),
        (plain_ext4, "layers", "ok", "none"),
        (lvm_on_luks_on_raid, "layers", "ok", "LVM volume dm-1, encrypted volume dm-0, RAID array"),
        (plain_ext4, "caching", "ok", "none"),
        (fuse, "caching", "manual", "fuseblk"),
        (zfs, "caching", "manual", "zfs"),
        (loop, "caching", "manual", "loop0"),
        (bcache, "caching", "manual", "bcache0"),
        (overlay, "caching", "unknown", "no block device"),
        (compressed_btrfs_on_luks, "compression", "ok", "on (compress=zstd:1)"),
        (btrfs_without_copying, "compression", "ok", "not among"),
        (zfs, "compression", "unknown", "zfs get compression"),
        (plain_ext4, "copy-on-write", "ok", "not on ext4"),
        (compressed_btrfs_on_luks, "copy-on-write", "ok", "on (btrfs)"),
        (btrfs_without_copying, "copy-on-write", "ok", "nodatacow"),
    ],
)
def test_a_targets_finding(findings_of, machine, set_up, name, status, words):
    set_up(machine)

    finding = findings_of("/data")[name]

    assert (finding["status"], finding["target"]) == (status, "/data")
    assert words in f"{finding['current']} {finding['advice']}"


def test_nothing_is_called_good_where_the_mount_cannot_be_seen(findings_of, machine):
    no_table_of_mounts(machine)

    statuses = {name: finding["status"] for name, finding in findings_of("/data").items()}

    assert statuses == dict.fromkeys(target_rules(), "unknown")


@pytest.mark.parametrize(
    "set_up", [plain_ext4, compressed_btrfs_on_luks, lvm_on_luks_on_raid, btrfs_on_two_drives]
)
def test_a_healthy_folder_is_not_faulted(check, findings_of, machine, set_up):
    set_up(machine)
    machine.write("sys/devices/system/cpu/intel_pstate/no_turbo", 0)
    for cpu in range(4):
        policy = f"sys/devices/system/cpu/cpufreq/policy{cpu}"
        machine.put(policy, scaling_governor="performance")
        machine.put(policy, energy_performance_preference="performance")
    for number in (0, 1):
        machine.put(f"{machine.disk(number)}/queue", scheduler="[none]", iostats=0)
        machine.put(f"{machine.disk(number)}/queue", nomerges=2, rq_affinity=0)
    strict = ("--profile", "throughput", "--strict", "--target", "/data")

    assert {finding["status"] for finding in findings_of("/data").values()} == {"ok"}
    assert check(*strict).status == 0

    add_mount(machine, "/data", "fuseblk", "nvme0n1", parent=26)

    assert check(*strict).status == 1


def test_a_targets_findings_hold_none_of_the_users_names(findings_of, machine):
    lvm_on_luks_on_raid(machine)
    add_mount(machine, "/private", "tmpfs")

    found = [*findings_of("/data").values(), *findings_of("/private").values()]

    assert len(found) == 2 * len(target_rules())
    assert "private" not in str([{**finding, "target": None} for finding in found])


@pytest.mark.parametrize("name", ["nvme0", "nvme0n1", "/dev/nvme0n1", SPARE])
def test_a_drive_is_a_target_by_any_of_its_names(check, findings_of, name):
    found = findings_of(name)

    assert drives_judged(check("--json", "--target", name)) == {"nvme0"}
    assert {finding["target"] for finding in found.values()} == {"/dev/nvme0n1"}
    assert (found["on-nvme"]["status"], found["compression"]["status"]) == ("ok", "not-applicable")


def test_a_dead_drive_under_a_target_is_a_finding_and_no_error(check, machine):
    machine.write("sys/class/nvme/nvme1/state", "dead")

    for target in ("/home", "nvme1n1"):
        found = check("--json", "--target", target).json["findings"]

        assert [f["status"] for f in found if f["id"] == "drive-state"] == ["manual"]


def test_targets_and_drives_add_up_and_repeat_nothing(check, machine):
    ext4_on_sata(machine)

    checked = check("--json", *("--target", "/data", "--target", "/data/", "--target", "/"))
    with_drive = check("--json", "--target", "/", "--drive", "nvme0")

    assert [f["target"] for f in checked.json["findings"] if f["id"] == "layers"] == ["/data", "/"]
    assert drives_judged(checked) == {"nvme1"}
    assert drives_judged(with_drive) == {"nvme0", "nvme1"}


def test_without_a_target_there_is_no_finding_about_one(check):
    assert not {finding["id"] for finding in check("--json").json["findings"]} & {*target_rules()}


def test_a_real_folder_is_found_through_its_link_and_shown(nvmetune, machine, folder, tmp_path):
    add_mount(machine, folder, "ext4", add_luks(machine, "dm-0", "nvme0n1"))
    link = tmp_path / "my link"
    link.symlink_to(folder)

    checked = nvmetune("check", "--target", link, host=machine.host())

    assert "encrypted volume dm-0" in checked.out
    assert "nvme1" not in checked.out
    assert f"nvmetune apply --profile best-known --target '{link}'" in checked.err
    assert not list(folder.iterdir())


def test_an_export_for_a_folder_goes_only_to_its_drive(nvmetune, machine):
    plain_ext4(machine)

    script = nvmetune("export", "shell", "--root", machine.root, "--target", "/data").out

    assert "only to drives of the model Made-up SSD 0." in script


@pytest.mark.parametrize(
    ("name", "captured", "words"),
    [
        ("home/me", True, "by its full path"),
        ("nvme9", True, "has no drive 'nvme9'"),
        ("", True, "has no drive ''"),
        ("/dev/nvme9n1", True, "not a whole NVMe drive"),
        ("/dev/mapper/root", True, "not a whole NVMe drive"),
        ("/no/such/folder", False, "Give an existing folder"),
        (__file__, False, "is not a folder"),
    ],
)
def test_a_target_that_is_none_is_explained(nvmetune, machine, name, captured, words):
    if captured:
        refused = nvmetune("check", "--target", name, "--root", machine.root)
    else:
        refused = nvmetune("check", "--target", name, host=machine.host())

    assert refused.status == 2
    assert words in refused.err


def holder(machine, path):
    return machine.host().machine().blocks.mount_holding(path)


def test_a_mount_holds_its_own_folders_and_no_namesakes(machine):
    add_mount(machine, "/my data", "xfs", "nvme0n1")

    assert holder(machine, "/my data").file_system == "xfs"
    assert holder(machine, "/my data/below").file_system == "xfs"
    assert holder(machine, "/my database").file_system == "ext4"


@pytest.mark.parametrize("order", [list, reversed])
def test_a_covered_mount_holds_nothing_whatever_the_tables_order(machine, order):
    add_mount(machine, "/srv/deep", "xfs", "nvme0n1")
    cover = add_mount(machine, "/srv", "tmpfs")
    add_mount(machine, "/srv", "ramfs", parent=cover)
    table = machine.read("proc/self/mountinfo").splitlines()
    machine.write("proc/self/mountinfo", "\n".join(order(table)))

    assert holder(machine, "/srv/deep/file").file_system == "ramfs"


def test_a_capture_with_only_the_short_table_goes_by_the_deepest_and_latest(machine):
    no_table_of_mounts(machine)
    lines = ["/dev/nvme1n1p1 / ext4 rw", "tmpfs /srv tmpfs rw", "/dev/nvme0n1 /srv xfs rw"]
    machine.write("proc/mounts", "\n".join(lines))

    assert holder(machine, "/srv/file").file_system == "xfs"


def test_a_swap_file_is_placed_by_the_same_answer(machine):
    add_mount(machine, "/srv/deep", "xfs", "nvme1n1p1")
    add_mount(machine, "/srv", "ext4", "nvme0n1")
    machine.write("proc/swaps", "Filename Type Size Used Priority\n/srv/deep/swap file 1024 0 -2")

    (area,) = machine.host().machine().swap

    assert [block.name for block in area.stack] == ["nvme0n1"]


@pytest.mark.parametrize(
    ("uuid", "kind"),
    [
        ("CRYPT-LUKS2-0123-root", BlockKind.ENCRYPTED),
        ("CRYPT-PLAIN-swap", BlockKind.ENCRYPTED),
        ("CRYPT-INTEGRITY-data", BlockKind.INTEGRITY),
        ("CRYPT-SUBDEV-0123-root_dif", BlockKind.INTEGRITY),
        ("CRYPT-VERITY-0123-usr", BlockKind.VERITY),
        ("mpath-0123", BlockKind.MULTIPATH),
        ("", BlockKind.MAPPED),
    ],
)
def test_only_what_encrypts_counts_as_encryption(machine, uuid, kind):
    add_mapped(machine, "dm-0", uuid, "nvme0n1")

    blocks = machine.host().machine().blocks

    assert blocks.blocks["dm-0"].kind is kind
    assert blocks.is_encrypted("dm-0") == (kind is BlockKind.ENCRYPTED)
