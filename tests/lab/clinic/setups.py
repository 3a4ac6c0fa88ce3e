"""Healthy ways to put a file system on the guest's drives."""

from typing import NamedTuple


class Layer(NamedTuple):
    """Scripts for root. `make` finds the device below it in $TOP, and makes `device`."""

    make: str
    device: str
    remove: str


class SetUp(NamedTuple):
    name: str
    #: From the drive up.
    layers: tuple[Layer, ...] = ()
    make_file_system: str = "mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0 $TOP"


def partition(start_sector=2048):
    return Layer(
        make=f"echo 'start={start_sector}' | sfdisk -q --wipe always $TOP; udevadm settle",
        device="${DISK}p1",
        remove="wipefs -qa ${DISK}p1; wipefs -qa $DISK",
    )


def luks(formatting="--sector-size 4096", opening="--allow-discards"):
    return Layer(
        make="echo -n clinic > $KEY; "
        "cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "
        f"--luks2-metadata-size 16k --luks2-keyslots-size 1m {formatting} $TOP $KEY; "
        f"cryptsetup open --key-file $KEY {opening} $TOP clinic-crypt",
        device="/dev/mapper/clinic-crypt",
        remove="cryptsetup close clinic-crypt; rm -f $KEY",
    )


LVM = Layer(
    make="vgcreate -qy clinic $TOP; lvcreate -qy -l 100%FREE -n volume clinic",
    device="/dev/mapper/clinic-volume",
    remove="vgremove -qfy clinic",
)
MIRROR = Layer(
    make="mdadm --create /dev/md/clinic --quiet --run --level=1 --raid-devices=2 --assume-clean "
    "--bitmap=none $TOP $DISK2; udevadm settle",
    device="/dev/md/clinic",
    remove="mdadm --stop --quiet /dev/md/clinic",
)

EXT4 = SetUp("ext4")
BTRFS = SetUp("btrfs", make_file_system="mkfs.btrfs -qf -m single $TOP")
LUKS = SetUp("luks", (luks(),))
LVM_ON_LUKS = SetUp("lvm-on-luks", (luks(), LVM))
LUKS_ON_LVM = SetUp("luks-on-lvm", (LVM, luks()))
LVM_ON_MIRROR = SetUp("lvm-on-mirror", (MIRROR, LVM))
BTRFS_ON_TWO = SetUp(
    "btrfs-on-two", make_file_system="mkfs.btrfs -qf -d raid0 -m raid1 $TOP $DISK2"
)
HEALTHY = (EXT4, BTRFS, LUKS, LVM_ON_LUKS, LUKS_ON_LVM, LVM_ON_MIRROR, BTRFS_ON_TWO)
