"""Reasons not to take a point's figures at face value. Code goes by the id, never the text."""

from dataclasses import dataclass

from msgspec import Struct


class Caveat(Struct):
    id: str
    arguments: dict[str, str]
    #: Whether the figures are then not the target's. Otherwise it only qualifies them.
    voids: bool
    text: str


@dataclass(frozen=True)
class CaveatKind:
    """Calling one makes a caveat: `LAYER_IN_PATH(layer="encrypted volume")`."""

    id: str
    voids: bool
    template: str

    def __call__(self, **arguments: str) -> Caveat:
        return Caveat(self.id, arguments, self.voids, self.template.format(**arguments))


KINDS: dict[str, CaveatKind] = {}


def voiding(caveat_id: str, template: str) -> CaveatKind:
    KINDS[caveat_id] = CaveatKind(caveat_id, voids=True, template=template)
    return KINDS[caveat_id]


def qualifying(caveat_id: str, template: str) -> CaveatKind:
    KINDS[caveat_id] = CaveatKind(caveat_id, voids=False, template=template)
    return KINDS[caveat_id]


# Known before the run.
NO_DRIVE = voiding("no-drive", "{what} touches no drive: these figures show only the CPU.")
IN_MEMORY = voiding("in-memory", "The target is in memory ({layer}).")
CACHING_FILE_SYSTEM = voiding(
    "caching-file-system", "{file_system} can answer from a cache, even for direct I/O."
)
CACHING_DEVICE = voiding(
    "caching-device", "A loop or cache device in the path can answer from its cache."
)
VIRTUAL_MACHINE = qualifying(
    "virtual-machine", "This is a virtual machine: the host can cache, limit or emulate the drive."
)
BLANK_BLOCKS = voiding(
    "blank-blocks",
    "About {share} of the drive's blocks were never written, and those read falsely fast. A folder "
    "on the drive gives true figures.",
)
NULL_DEVICE = qualifying(
    "null-device", "SPDK's null device touches no drive: these figures show only the CPU."
)
COMPRESSION = qualifying(
    "compression", "The file system compresses. The scratch file's random data does not shrink."
)
COPY_ON_WRITE = qualifying(
    "copy-on-write", "{file_system} does its own work for each write, which is included."
)
LAYER_IN_PATH = qualifying(
    "layer-in-path", "The figures include the cost of the {layer} in the path."
)
NOT_NVME = qualifying(
    "not-nvme", "The folder is not on an NVMe drive, as far as this system shows."
)
BURST = qualifying(
    "burst", "Short write runs measure a drive's fast cache, not its sustained speed."
)
DRIVE_IN_USE = qualifying(
    "drive-in-use", "The drive is in use, so other programs' requests may be mixed in."
)
OPTANE_JUST_ON = qualifying(
    "optane-just-on", "This Optane drive may not have had its three hours since power-on."
)

# Seen during the run.
SETTING_CHANGED = voiding("setting-changed", "A setting changed during the study: {setting}.")
PAUSED = voiding("paused", "The run was paused, or the machine slept, and that time is counted.")
JOBS_APART = voiding(
    "jobs-apart", "fio's jobs left their warm-up far apart, which makes the rate too high."
)
POLLING_NOT_SEEN = voiding(
    "polling-not-seen", "Polling was asked for and not seen: the drive raised interrupts."
)
CACHE_ANSWERED = voiding(
    "cache-answered", "Most requests never reached the drive: a cache answered them."
)
FASTER_THAN_LINK = voiding(
    "faster-than-link", "This is faster than the PCIe link can carry: a cache answered."
)
POLLING_UNCONFIRMED = qualifying(
    "polling-unconfirmed", "Polling was asked for, and the interrupt counters cannot confirm it."
)
AT_TEMPERATURE_LIMIT = qualifying(
    "at-temperature-limit", "The drive reached its temperature limit, and may have slowed."
)
CPU_THROTTLED = qualifying("cpu-throttled", "The CPU slowed down from heat during the run.")
CPU_BOUND = qualifying(
    "cpu-bound", "The load's cores were full: the CPU, not the drive, set the limit."
)
KERNEL_THREAD = qualifying(
    "kernel-thread", "A kernel thread keeps one more core busy for each job."
)
OTHER_LOAD = qualifying(
    "other-load", "Other programs kept half a core or more busy during the run."
)
DRIVE_SHARED = qualifying(
    "drive-shared", "Something else used the drive during the run, so it can do more than this."
)
RUN_LEFT_OUT = qualifying("run-left-out", "A run did not count, and is left out. {reason}")
SLOW_LINK = qualifying(
    "slow-link", "Under load, the link of {drive} ran at {now} where both ends can do {best}."
)
RATE_NOT_MET = qualifying(
    "rate-not-met",
    "{offered} requests a second were offered, and a run fell behind that. The latencies leave "
    "out the time that requests waited for their turn.",
)

# Over a fabric, and in paging.
ENDS_SHARE_A_MACHINE = qualifying(
    "ends-share-a-machine", "Both ends share one machine's cores, and no network card is involved."
)
TARGET_WAS_FULL = qualifying(
    "target-was-full", "The target's cores were full, so the target was the limit. Give it more."
)
INITIATOR_WAS_FULL = qualifying(
    "initiator-was-full",
    "An initiator's cores were full, so it was the limit and not the target. Give it more, or add "
    "another.",
)
TARGET_HAD_ROOM = qualifying(
    "target-had-room",
    "The target's cores had room, so the limit was the link, the drives or the initiators.",
)
OTHER_SWAP_FIRST = voiding("other-swap-first", "Pages went to {areas} before any NVMe drive.")
SWAP_NOT_NVME = qualifying(
    "swap-not-nvme", "The swap is not on an NVMe drive, as far as this system shows."
)
FAULT_COUNTS_DIFFER = qualifying(
    "fault-counts-differ", "The slow accesses and the kernel's count of faults differ by over 5%."
)
TIMING_IS_COSTLY = qualifying(
    "timing-is-costly", "Timing costs over 0.5 µs an access here, which lowers the rate."
)
