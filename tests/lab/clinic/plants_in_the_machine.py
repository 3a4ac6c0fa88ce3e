"""Causes in the drive and its link, in the processor, and in what else the machine does."""

from tests.lab.clinic.advice import advised
from tests.lab.clinic.plant import Pair, Plant
from tests.lab.clinic.setups import BTRFS, EXT4, LUKS_ON_LVM, LVM_ON_LUKS, LVM_ON_MIRROR, Layer

_NUMBER_OF = "$(lsblk -dno MAJ:MIN {} | tr -d ' ')".format
_QUEUE = "/sys/block/${DISK#/dev/}/queue"
_CLOCK = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
_IOMMU_MODE = "/sys/bus/pci/devices/$ADDRESS/iommu_group/type"
_FORGET_THE_LOG = "dmesg -C; journalctl -q --rotate --vacuum-time=1s"
_STOP = "systemctl stop clinic-busy.service"
_USB_DISK = "/dev/disk/by-id/usb-QEMU_QEMU_HARDDISK_CLINIC-0:0"
#: The way to strict mode is through unbinding the drive.
_STRICT_IOMMU = Layer(
    make="cd /sys/bus/pci/drivers/nvme; echo $ADDRESS > unbind; "
    f"echo DMA > {_IOMMU_MODE}; echo $ADDRESS > bind; "
    'timeout 60 sh -c "until test -b $DISK; do sleep 0.5; done"; udevadm settle',
    device="$DISK",
    remove=f"echo DMA-FQ > {_IOMMU_MODE}",
)
_SWAP_ALL_THE_TIME = (
    "import itertools; data = bytearray(80 << 20); "
    "any(data.__setitem__(at, 1) for at in itertools.cycle(range(0, len(data), 4096)))"
)


def _governors(name):
    return f"echo {name} | tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor"


def _plug_in_usb(bed):
    """Its file system covers the folder's own."""
    with open(bed.guest.folder / "usb.img", "wb") as image:
        image.truncate(256 << 20)
    bed.guest.monitor("blockdev-add", driver="file", filename="usb.img", **{"node-name": "usb"})
    bed.guest.monitor(
        "device_add", driver="usb-storage", id="usb", bus="usb2.0", drive="usb", serial="CLINIC"
    )
    bed.guest.wait_for(f"test -b {_USB_DISK}")
    bed.run(
        f"mkfs.ext4 -qF -E lazy_itable_init=0 -O ^has_journal {_USB_DISK}; "
        f"mount {_USB_DISK} $FOLDER; chown admin $FOLDER; sync"
    )


def _unplug_usb(bed):
    bed.run(f"umount {_USB_DISK}", status=None)
    bed.guest.monitor("device_del", id="usb")
    bed.guest.wait_for(f"! test -b {_USB_DISK}")
    bed.guest.monitor("blockdev-del", **{"node-name": "usb"})
    (bed.guest.folder / "usb.img").unlink()


PLANTS = (
    Plant(
        "io-cap",
        plant=f'echo "{_NUMBER_OF("$DISK")} rbps=2000000 wbps=2000000" > $GROUP/io.max',
        cure=advised("io-cap"),
        setups=(EXT4, BTRFS),
        names="/clinic",
        is_core=True,
    ),
    Plant(
        "io-cap",
        variant="of-requests-on-a-volume",
        plant=f'echo "{_NUMBER_OF("$TOP")} riops=100" > $GROUP/io.max',
        cure=advised("io-cap"),
        setups=(LVM_ON_LUKS, LVM_ON_MIRROR),
        names="100 a second",
    ),
    Plant(
        "other-io",
        plant="systemd-run -qG --unit clinic-busy fio --name=busy --filename=$DISK --readonly "
        "--rw=randread --bs=64k --direct=1 --time_based --runtime=600; sleep 5",
        cure=_STOP,
        clean_up=_STOP,
        setups=(EXT4, LUKS_ON_LVM),
        names="clinic-busy.service",
    ),
    Plant(
        "swapping",
        plant="fallocate -l 128M $FOLDER/swap; chmod 600 $FOLDER/swap; mkswap -q $FOLDER/swap; "
        "swapon $FOLDER/swap; systemd-run -qG --unit clinic-busy -p MemoryMax=32M "
        f"python3 -c '{_SWAP_ALL_THE_TIME}'; sleep 8",
        cure=_STOP,
        clean_up=f"set +e; {_STOP}; swapoff $FOLDER/swap",
        no_load=True,
    ),
    Plant(
        "usb-link",
        plant=_plug_in_usb,
        cure="umount $FOLDER",
        clean_up=_unplug_usb,
        names="USB 2",
    ),
    Plant(
        "resets",
        plant=f"echo 1000 > {_QUEUE}/io_timeout; setpci -s $ADDRESS CAP_MSIX+2.w=4000:4000; "
        "dd if=$DISK of=/dev/null iflag=direct bs=4k count=3; "
        f"setpci -s $ADDRESS CAP_MSIX+2.w=0:4000; echo 30000 > {_QUEUE}/io_timeout; "
        "journalctl --sync",
        # No cure takes a line out of the log. This stands for two restarts without a timeout.
        cure=_FORGET_THE_LOG,
        clean_up=f"setpci -s $ADDRESS CAP_MSIX+2.w=0:4000; {_FORGET_THE_LOG}",
        setups=(EXT4, LVM_ON_LUKS),
        no_load=True,
        names="lost interrupt",
    ),
    Plant(
        "write-cache-off",
        plant="nvme set-feature /dev/$CONTROLLER -f 6 -v 0",
        cure=advised("write-cache-off"),
        clean_up="nvme set-feature /dev/$CONTROLLER -f 6 -v 1",
        setups=(EXT4, LVM_ON_MIRROR),
        counts=False,
        no_load=True,
    ),
    Plant(
        "scheduler",
        plant=f"echo bfq > {_QUEUE}/scheduler",
        clean_up=f"nvmetune undo --all-users; echo none > {_QUEUE}/scheduler",
        setups=(EXT4, LUKS_ON_LVM),
        counts=False,
        no_load=True,
        names="bfq",
    ),
    Plant(
        "governor",
        plant=f"modprobe cpufreq_powersave; {_governors('powersave')}",
        clean_up=f"nvmetune undo --all-users; {_governors('schedutil')}",
        counts=False,
        no_load=True,
    ),
    Plant(
        "iommu-strict",
        layer=_STRICT_IOMMU,
        cure=advised("iommu-strict"),
        counts=False,
        no_load=True,
    ),
    Plant(
        "clocksource",
        plant=f"echo hpet > {_CLOCK}",
        cure=advised("clocksource"),
        clean_up=f"echo tsc > {_CLOCK}",
        counts=False,
        no_load=True,
    ),
)
PAIRS = (
    Pair("io-cap", "sync-mount", LVM_ON_LUKS),
    Pair("other-io", "clocksource"),
    Pair("resets", "write-cache-off", LUKS_ON_LVM),
    Pair("scheduler", "btrfs-quotas", BTRFS),
    Pair("governor", "iommu-strict"),
)
