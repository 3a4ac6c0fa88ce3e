"""Causes in the file system, and in the layers between it and the drive."""

from tests.lab.clinic.advice import advised
from tests.lab.clinic.plant import Pair, Plant
from tests.lab.clinic.setups import (
    BTRFS,
    BTRFS_ON_TWO,
    EXT4,
    LUKS_ON_LVM,
    LVM,
    LVM_ON_LUKS,
    LVM_ON_MIRROR,
    SetUp,
    luks,
    partition,
)

_ON_LVM = SetUp("lvm", (LVM,))
_NTFS = SetUp("ntfs", make_file_system="mkntfs -qQF $TOP")
_AS_IN_A_RESTART = (
    "umount $FOLDER; vgchange -qan; vgchange -qay; udevadm settle; mount $TOP $FOLDER"
)
_WITHOUT_QUEUES = "--allow-discards --perf-no_read_workqueue --perf-no_write_workqueue"
_UNMASK_THE_TIMER = "systemctl unmask fstrim.timer"
_MASK_THE_TIMER = (
    "nvmetune undo --all-users; systemctl enable --no-reload fstrim.timer; "
    "systemctl mask --now fstrim.timer"
)
_ARRAY = "/sys/block/$(basename $(realpath /dev/md/clinic))/md"
_FIO = "fio --name=plant --minimal --direct=1 --filename=$FOLDER/notes.sqlite --size=20M"


def _merely_there(cause, **how):
    """An emulated drive has no flash, and so lacks these causes' symptoms."""
    return Plant(cause, **{"counts": False, "no_load": True} | how)


PLANTS = (
    Plant(
        "nearly-full",
        plant="fallocate -l $(( $(df -B1 --output=avail $FOLDER | tail -1) * 97 / 100 )) "
        "$FOLDER/filler",
        cure="rm $FOLDER/filler; sync; fstrim $FOLDER",
        setups=(EXT4, LVM_ON_LUKS),
        names="no room for a test",
    ),
    _merely_there(
        "no-trim",
        variant="timer",
        plant=f"{_UNMASK_THE_TIMER}; systemctl disable --no-reload fstrim.timer",
        clean_up=_MASK_THE_TIMER,
        setups=(EXT4, LVM_ON_MIRROR),
        names="fstrim.timer is off",
    ),
    _merely_there(
        "no-trim",
        variant="encrypted",
        layer=luks(opening="--perf-same_cpu_crypt"),
        plant=_UNMASK_THE_TIMER,
        cure=advised("no-trim", stdin="clinic", between=_AS_IN_A_RESTART),
        clean_up=_MASK_THE_TIMER,
        setups=(_ON_LVM, BTRFS),
        names="encrypted volume clinic-crypt",
    ),
    _merely_there(
        "continuous-discard",
        mount_options="discard",
        cure=advised("continuous-discard"),
        setups=(EXT4, BTRFS, LVM_ON_LUKS),
    ),
    _merely_there(
        "encryption",
        variant="queues",
        layer=luks(),
        cure=advised("encryption", stdin="clinic"),
        setups=(_ON_LVM, EXT4),
        names="clinic-crypt passes requests through queues",
    ),
    _merely_there(
        "encryption",
        variant="small-sectors",
        layer=luks("--sector-size 512", _WITHOUT_QUEUES),
        rebuild_as=SetUp("quick-luks", (luks(opening=_WITHOUT_QUEUES),)),
        names="sectors of 512 bytes",
    ),
    _merely_there(
        "misaligned",
        layer=partition(start_sector=63),
        rebuild_as=SetUp("aligned", (partition(),)),
        setups=(EXT4, _ON_LVM),
        names="sector 63",
    ),
    _merely_there(
        "sync-mount",
        mount_options="sync",
        cure=advised("sync-mount"),
        setups=(EXT4, BTRFS, LUKS_ON_LVM),
    ),
    Plant(
        "sync-mount",
        variant="under-load",
        mount_options="sync",
        cure=advised("sync-mount"),
        counts=False,
    ),
    _merely_there("data-journal", mount_options="data=journal", rebuild_as=EXT4),
    _merely_there(
        "btrfs-quotas",
        plant="btrfs quota enable $FOLDER; btrfs quota rescan -W $FOLDER",
        cure=advised("btrfs-quotas"),
        setups=(BTRFS, BTRFS_ON_TWO),
    ),
    Plant(
        "copy-on-write",
        plant=f"{_FIO} --rw=randwrite --bs=8k --fallocate=none; sync; chmod a+r $FOLDER/*",
        cure="cd $FOLDER; chattr +C .; cp --reflink=never notes.sqlite new; mv new notes.sqlite",
        setups=(BTRFS,),
        no_load=True,
        names="notes.sqlite",
    ),
    _merely_there("fuse", setups=(_NTFS,), rebuild_as=EXT4, names="fuseblk"),
    Plant("fuse", variant="under-load", setups=(_NTFS,), rebuild_as=EXT4, counts=False),
    Plant(
        "array-resync",
        plant=f"echo 1000 > {_ARRAY}/sync_speed_max; echo repair > {_ARRAY}/sync_action; sleep 4",
        cure=f"echo 2000000 > {_ARRAY}/sync_speed_max; mdadm --wait /dev/md/clinic || true",
        setups=(LVM_ON_MIRROR,),
        no_load=True,
        names="repairing itself",
    ),
    _merely_there(
        "read-ahead",
        plant="blockdev --setra 65536 $TOP",
        clean_up="nvmetune undo --all-users; blockdev --setra 256 $TOP",
        setups=(LVM_ON_LUKS, EXT4),
        names="32,768 KiB",
    ),
)
PAIRS = (
    Pair("misaligned", "sync-mount", _ON_LVM, is_core=True),
    Pair("btrfs-quotas", "no-trim-encrypted", BTRFS),
    Pair("array-resync", "continuous-discard", LVM_ON_MIRROR),
    Pair("nearly-full", "encryption-small-sectors"),
)
