"""What a look found. None always means that it could not be seen, and never that it is absent."""

from typing import Annotated

from msgspec import Meta, Struct, field

from nvmetune.machine.disk_counts import Count, DiskCounts
from nvmetune.machine.io_sources import Source
from nvmetune.machine.trimming import Trimming
from nvmetune_core.ids import Id
from nvmetune_core.machine.blocks import BlockKind
from nvmetune_core.machine.kernel_log import Trouble

Seconds = Annotated[float, Meta(ge=0, le=1e18)]
_BUSY_BYTES_S = 2e6
_BUSY_REQUESTS_S = 100


class Sight(Id):
    """Where the look was taken from, which says why something could not be seen."""

    LIVE = "live"
    CAPTURE = "capture"
    SANDBOX = "sandbox"


class UsbLink(Struct, omit_defaults=True):
    #: As the kernel's log names them, such as 2-1 and 6:0:0:0.
    port: str
    scsi_address: str
    #: Such as 152d:0578.
    product: str
    speed_mbit: Count | None
    #: `uas` queues requests, and `usb-storage` takes one at a time.
    driver: str


class Resync(Struct, omit_defaults=True):
    """Background work of an array that shares a disk with the target."""

    array: str
    #: md's own word, such as `resync` or `check`.
    action: str
    bytes_s: Count | None = None
    done_percent: Count | None = None


class CryptSetup(Struct, omit_defaults=True):
    """A dm-crypt device's parameters, which hold no key."""

    #: The kernel's names of those that are set, such as `allow_discards`.
    flags: list[str]
    cipher: str = ""
    has_integrity: bool = False


class Layer(Struct, omit_defaults=True):
    """A block device under the target."""

    name: str
    kind: BlockKind
    #: Its major and minor number, such as 259:0.
    number: str = ""
    #: The device mapper's name for it, which its owner chose.
    volume_name: str = ""
    below: list[str] = []
    #: The NVMe controller, for a disk that is a namespace.
    controller: str = ""
    block_bytes: Count | None = None
    #: How far a partition or a volume starts from a boundary of the drive's pages.
    misaligned_bytes: Count | None = None
    start_sector: Count | None = None
    passes_discards: bool | None = None
    read_ahead_kib: Count | None = None
    #: Only where the present one is far too small or too large.
    better_read_ahead_kib: Count | None = None
    #: These are a disk's.
    scheduler: str | None = None
    writeback_target_us: Count | None = None
    #: Whether the kernel sends it flushes, as it does where a volatile cache is declared.
    gets_flushes: bool | None = None
    #: Bridges and virtual disks may claim so, whatever is behind them.
    rotates: bool = False
    usb: UsbLink | None = None
    #: An array's members that are missing.
    missing_members: Count = 0
    #: Whether cryptsetup opened it as LUKS2, LUKS1, PLAIN or another type.
    crypt_type: str = ""
    #: It takes root.
    crypt: CryptSetup | None = None
    #: Since it appeared, at the first look; and between the first look and the second.
    counts: DiskCounts | None = None
    during: DiskCounts | None = None

    @property
    def is_disk(self) -> bool:
        return self.kind is BlockKind.DISK

    @property
    def title(self) -> str:
        return f"the {self.kind.words} {self.volume_name or self.name}"


class LinkErrors(Struct, omit_defaults=True):
    """What the drive, or a port above it, has counted since the boot."""

    address: str
    corrected: Count
    uncorrected: Count
    #: Of both kinds, between the first look and the second.
    new: Count = 0

    @property
    def total(self) -> int:
        return self.corrected + self.uncorrected


class DriveHealth(Struct, omit_defaults=True):
    alarms: list[str]
    media_errors: Count
    life_used_percent: Count
    throttlings: Count
    #: Between the first look and the second.
    new_throttlings: Count | None = None
    #: What the drive thinks is in use, where it tells that from its whole size.
    used_bytes: Count | None = None


class DriveFeatures(Struct, omit_defaults=True):
    """A feature that the drive does not have is None."""

    write_cache_on: bool | None = None
    #: The longest that it holds an interrupt back, and the completions that it gathers.
    coalescing_us: Count | None = None
    coalescing_completions: Count | None = None


class DriveLook(Struct, omit_defaults=True):
    """An NVMe controller under the target."""

    name: str
    #: From the top down to the drive.
    pci_addresses: list[str] = []
    is_virtual: bool = False
    #: Behind Thunderbolt or the like, where the kernel does not trust it.
    is_external: bool = False
    #: None for a drive that asks for no host memory.
    has_host_memory: bool | None = None
    iommu_group: str = ""
    #: `DMA` is strict, `DMA-FQ` lazy. Empty where there is no IOMMU.
    iommu_type: str = ""
    #: The longest wake-up that APST may cost. 0 is off, and None a drive without it.
    apst_limit_us: Count | None = None
    link_errors: list[LinkErrors] = []
    #: These take the helper.
    health: DriveHealth | None = None
    features: DriveFeatures | None = None


class CopiedFile(Struct):
    """A disk image or a database that btrfs copies on write."""

    name: str
    size_bytes: Count
    extents: Count | None


class Btrfs(Struct, omit_defaults=True):
    #: `qgroup` or `squota`. Empty where quotas are off.
    quota_mode: str = ""
    longest_commit_ms: Count | None = None
    #: Such as `balance`. Empty where there is none.
    operation: str = ""


class FileSystem(Struct, omit_defaults=True):
    type: str
    mount_point: str
    #: Only those that a cause asks about, since others can hold names and addresses.
    options: list[str] = []
    size_bytes: Count | None = None
    free_bytes: Count | None = None
    has_room_for_a_test: bool | None = None
    #: Whether new files in the folder are copied on write.
    copies_on_write: bool = False
    copied_files: list[CopiedFile] = []
    btrfs: Btrfs | None = None
    is_in_fstab: bool | None = None


class CapKind(Id):
    """The first four are the keys of io.max."""

    READ_BYTES = "rbps"
    WRITE_BYTES = "wbps"
    READS = "riops"
    WRITES = "wiops"
    #: io.latency, in µs. The kernel holds the group's siblings back to keep it.
    LATENCY = "latency"
    #: io.cost, which holds every group to a model of the drive.
    COST_MODEL = "cost-model"


class Cap(Struct):
    group: str
    device: str
    kind: CapKind
    value: Count
    #: Whether it applies to the look's own process, and so to a load on a folder.
    binds_us: bool
    #: In the first version of control groups, the file that it has to itself.
    old_file: str = ""


class Traffic(Struct, omit_defaults=True):
    """What the target's disks did over a time, and which other programs had a part in it."""

    seconds: Seconds
    counts: DiskCounts | None
    sources: list[Source] = []
    #: Units that waited much for I/O, on whichever device. Any user can see that.
    waiting_units: list[str] = []
    swapped_bytes: Count = 0

    @property
    def bytes_s(self) -> float:
        return self.counts.moved_bytes / self.seconds if self.counts and self.seconds else 0

    @property
    def busy_share(self) -> float:
        """Of the time, that with any request in flight."""
        if not self.counts or not self.seconds:
            return 0
        return min(1, self.counts.busy_ms / 1000 / self.seconds)

    @property
    def is_busy(self) -> bool:
        """Whether it is more than the trickle of any running system."""
        if not self.counts or not self.seconds:
            return False
        moves_much = self.bytes_s >= _BUSY_BYTES_S
        asks_often = self.counts.requests / self.seconds >= _BUSY_REQUESTS_S
        return moves_much or asks_often or (self.busy_share >= 0.5 and self.counts.requests > 0)


class LoggedTrouble(Struct):
    trouble: Trouble
    #: The controller's or the disk's present name.
    drive: str
    times: Count
    #: How long before the look it last happened. None in the last boot.
    ago_s: Seconds | None
    #: Between the first look and the second.
    new: Count = 0


class Log(Struct, omit_defaults=True):
    """The kernel's, as far as it is about the target's drives."""

    troubles: list[LoggedTrouble] = []
    has_last_boot: bool = False


class DirtyLimits(Struct, omit_defaults=True):
    """When writers are held back, and when writing back begins. A ratio counts if bytes are 0."""

    ratio: Count
    limit_bytes: Count
    background_ratio: Count
    background_bytes: Count


class Processor(Struct, omit_defaults=True):
    governors: list[str] = []
    #: Whether a governor or an energy preference keeps the clock low under load.
    is_held_down: bool = False
    preferences: list[str] = []
    has_aes: bool | None = None
    clock_source: str | None = None
    clock_sources: list[str] = []


class Look(Struct, omit_defaults=True):
    sight: Sight
    #: The folder or the device.
    path: str
    is_folder: bool
    #: From the file system's own down to the disks.
    layers: list[Layer] = []
    drives: list[DriveLook] = []
    file_system: FileSystem | None = None
    resyncs: list[Resync] = []
    trimming: Trimming | None = None
    caps: list[Cap] | None = None
    #: As in a container, whose own group looks like the root.
    has_hidden_groups: bool = False
    log: Log | None = None
    processor: Processor = field(default_factory=Processor)
    kernel_version: tuple[Count, Count] | None = None
    uptime_s: Seconds | None = None
    memory_bytes: Count | None = None
    dirty_limits: DirtyLimits | None = None
    #: Whether any swap lies on the target's disks.
    holds_swap: bool | None = None
    #: Whether every request is copied through the kernel's bounce buffers.
    bounces_all_io: bool | None = None
    #: Before any load of ours, and between the first look and the second.
    idle: Traffic | None = None
    during: Traffic | None = None
    #: Whether a load of ours ran in that time. After one, disks that were busy before get a rest.
    had_own_load: bool = False
    idle_again: Traffic | None = None
    #: Other users' programs that were using the disks when root looked.
    seen_by_root: Traffic | None = None
    #: The findings that `apply --target PATH --only ID` would change something for.
    fixes: list[str] = []
    #: Whether the step with a password was taken.
    as_root: bool = False

    @property
    def watched(self) -> Traffic | None:
        """The traffic of a watch, which is all other programs'."""
        return None if self.had_own_load else self.during

    @property
    def disks(self) -> list[Layer]:
        return self.layers_of(BlockKind.DISK)

    def layers_of(self, kind: BlockKind) -> list[Layer]:
        return [layer for layer in self.layers if layer.kind is kind]

    def directly_below(self, upper: Layer) -> list[Layer]:
        return [layer for layer in self.layers if layer.name in upper.below]

    @property
    def private_names(self) -> dict[str, str]:
        """For `Result.private_names`: what its owner named, each with what it names."""
        names = {layer.volume_name: "volume" for layer in self.layers}
        for traffic in filter(None, (self.idle, self.during, self.idle_again, self.seen_by_root)):
            names |= dict.fromkeys(traffic.waiting_units, "unit")
            for source in traffic.sources:
                names[source.unit] = "unit"
                names.setdefault(source.name, "program")
        for cap in self.caps or ():
            names |= dict.fromkeys(cap.group.split("/"), "unit")
        if self.file_system:
            names |= {file.name: "file" for file in self.file_system.copied_files}
            if self.file_system.mount_point != "/":
                names[self.file_system.mount_point] = "folder"
        names.pop("", None)
        return names
