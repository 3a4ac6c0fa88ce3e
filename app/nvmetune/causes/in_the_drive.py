"""Causes in the drive's own state: its cache, its memory, its interrupts and its health."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.unseen import for_root, from_the_drives
from nvmetune.machine.look.model import DriveLook, Look
from nvmetune.results.answer import Certainty
from nvmetune.units import count, format_latency, join_words
from nvmetune_core.machine.kernel_log import Trouble

_SHOWS_HOST_MEMORY_SINCE = (5, 15)


def _setting_feature(drive: DriveLook, feature_id: int, value: int) -> str:
    return commands.as_root(
        "nvme", "set-feature", f"/dev/{drive.name}", "-f", str(feature_id), "-v", str(value)
    )


@cause(
    "write-cache-off",
    "a write cache that is off",
    seen="The drive's feature 0x06, through the helper. sysfs only shows that there is a cache",
    slows="Writes",
    remedy="Advice: `nvme set-feature`, and only while the kernel sends flushes",
    tried=Tried.LAB,
)
@from_the_drives
def write_cache_off(case: Case, look: Look) -> Evidence:
    # Without flushes, a cache that is off is all that keeps the data safe.
    flushed = {disk.controller for disk in look.disks if disk.gets_flushes is not False}
    unflushed = {disk.controller for disk in look.disks if disk.gets_flushes is False}
    drives = [drive for drive in look.drives if drive.name in flushed - unflushed]
    if not drives:
        return NotApplicable()
    for drive in drives:
        if drive.features and drive.features.write_cache_on is False:
            symptom = symptoms.each_write_waits(case) or symptoms.writes_fall_short(case)
            return Found(
                symptoms.certainty_with(symptom),
                headline="The drive's write cache is turned off.",
                evidence=symptoms.with_symptom(
                    f"{drive.name} has a write cache, and somebody has turned it off.", symptom
                ),
                advice=f"{_setting_feature(drive, 6, 1)} turns it on, as drives are sold. The "
                "kernel flushes it whenever a program asks for its data to be safe.",
                estimate=0.5,
            )
    if any(drive.features is None for drive in drives):
        return for_root(look, "the drive's settings")
    if any(drive.features and drive.features.write_cache_on is None for drive in drives):
        return Unchecked("The drive does not say whether its write cache is on.")
    return RuledOut()


@cause(
    "no-hmb",
    "a missing host memory buffer",
    seen="The controller's `hmb`, which only a drive that wants one has, and the kernel's log",
    slows="Small scattered requests, on a drive with no memory of its own",
    remedy="Advice: raise `nvme.max_host_mem_size_mb`",
    tried=Tried.MADE_UP,
)
@from_the_drives
def no_hmb(case: Case, look: Look) -> Evidence:
    logged = look.log.troubles if look.log else []
    refused = {
        t.drive for t in logged if t.trouble is Trouble.NO_HOST_MEMORY and t.ago_s is not None
    }
    for drive in look.drives:
        if drive.has_host_memory is False or (not drive.has_host_memory and drive.name in refused):
            symptom = symptoms.small_reads_fall_short(case)
            return Found(
                symptoms.certainty_with(symptom),
                headline="The drive lacks the memory that it borrows from the machine.",
                evidence=symptoms.with_symptom(
                    f"{drive.name} asks for a host memory buffer, and has none.", symptom
                ),
                advice="Add `nvme.max_host_mem_size_mb=256` to the kernel's arguments, and "
                "restart. The drive then takes up to 256 MiB of the machine's memory.",
                estimate=0.3,
            )
    if any(drive.has_host_memory for drive in look.drives):
        return RuledOut()
    if (look.kernel_version or (0, 0)) < _SHOWS_HOST_MEMORY_SINCE and not look.log:
        return for_root(look, "the kernel's log")
    return NotApplicable()


@cause(
    "interrupt-coalescing",
    "interrupt coalescing",
    seen="The drive's feature 0x08, through the helper, held against the time of one small read",
    slows="Programs that wait for each request",
    remedy="Advice: `nvme set-feature`",
    tried=Tried.MADE_UP,
)
@from_the_drives
def interrupt_coalescing(case: Case, look: Look) -> Evidence:
    for drive in look.drives:
        features = drive.features
        if not features or not features.coalescing_us or (features.coalescing_completions or 0) < 2:
            continue
        read = symptoms.small_and_single(case, "randread")
        if read and read.mean_us < features.coalescing_us:
            continue  # This drive does not hold a lone answer back.
        symptom = f"One small read took {format_latency(read.mean_us)}." if read else None
        is_most_of_it = read and read.mean_us < 3 * features.coalescing_us
        return Found(
            Certainty.LIKELY if is_most_of_it else Certainty.POSSIBLE,
            headline="The drive holds its answers back, to send several together.",
            evidence=symptoms.with_symptom(
                f"{drive.name} waits up to {format_latency(features.coalescing_us)} for "
                f"{features.coalescing_completions} answers to gather.",
                symptom,
            ),
            advice=f"{_setting_feature(drive, 8, 0)} ends that. Under a heavy load, more "
            "interrupts then cost CPU time.",
            estimate=0.3,
        )
    if any(drive.features is None for drive in look.drives):
        return for_root(look, "the drive's settings")
    return RuledOut()


@cause(
    "failing-drive",
    "a failing drive",
    seen="The alarms and media errors in the drive's health log, through the helper",
    slows="Reads, which the drive has to retry",
    remedy="Advice: back it up, and replace it",
    tried=Tried.MADE_UP,
)
@from_the_drives
def failing_drive(case: Case, look: Look) -> Evidence:
    for drive in look.drives:
        if not drive.health or not (drive.health.alarms or drive.health.media_errors):
            continue
        signs = list(drive.health.alarms)
        if drive.health.media_errors:
            signs.append(f"it has had {count(drive.health.media_errors, 'media error')}")
        symptom = symptoms.large_reads_fall_short(case) or symptoms.writes_fall_short(case)
        return Found(
            symptoms.certainty_with(symptom),
            headline="The drive reports signs of failing.",
            evidence=symptoms.with_symptom(f"{drive.name} says that {join_words(signs)}.", symptom),
            advice="Back up its data now. If the count grows or an alarm stays, replace it.",
            estimate=0.6 if drive.health.alarms else 0.1,
        )
    if any(drive.health is None for drive in look.drives):
        return for_root(look, "the drive's health log")
    return RuledOut()
