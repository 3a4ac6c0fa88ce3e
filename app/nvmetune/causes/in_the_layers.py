"""Causes between the file system and the drive: encryption, partitions, arrays and queues."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut
from nvmetune.causes.judged import AT_THE_RATING
from nvmetune.causes.unseen import for_root, from_the_devices, from_the_drives, hidden
from nvmetune.machine.look.model import Layer, Look, Resync
from nvmetune.results.answer import Certainty
from nvmetune.units import count, format_number, format_size, join_words, sentence
from nvmetune_core.machine.blocks import BlockKind

_WITHOUT_QUEUES = ("no_read_workqueue", "no_write_workqueue")
_SMALL_SECTOR_BYTES = 512
_MOST_OF_THE_TIME = 0.5
_FEWEST_READS = 100
_MOVING_BYTES_S = 500e3
_WORK = {
    "resync": "making its members alike",
    "recover": "rebuilding a member",
    "check": "checking itself",
    "repair": "repairing itself",
    "reshape": "changing its shape",
}
#: These read ahead by settings of their own, whatever their devices have.
_OWN_READ_AHEAD = ("btrfs", "zfs", "bcachefs", "fuse")


@cause(
    "encryption",
    "encryption",
    seen="dm-crypt's sector size, the CPU's AES instructions, the share of reading time that the "
    "layer took and, through the helper, its flags. The table, which holds the key, is never read",
    slows="Everything",
    remedy="Advice: `cryptsetup refresh` without the queues, repeating the flags in force",
    tried=Tried.LAB,
)
@from_the_devices
def encryption(case: Case, look: Look) -> Evidence:
    volumes = look.layers_of(BlockKind.ENCRYPTED)
    if not volumes:
        return NotApplicable()
    found = [each for volume in volumes if (each := _encryption_of(case, look, volume))]
    if found:
        return max(found, key=lambda each: (each.certainty.counts, each.gravity))
    if any(volume.crypt is None for volume in volumes):
        return for_root(look, "the encryption's flags", "Linux tells its flags safely from 5.15.")
    return RuledOut()


def _encryption_of(case: Case, look: Look, volume: Layer) -> Found | None:
    has_queues = volume.crypt is not None and not set(_WITHOUT_QUEUES) <= set(volume.crypt.flags)
    has_small_sectors = volume.block_bytes == _SMALL_SECTOR_BYTES
    lacks_aes = look.processor.has_aes is False and (
        not volume.crypt or "aes" in volume.crypt.cipher
    )
    share = _share_of_reading_time(look, volume)
    symptom = _held_back(case) if share and share >= _MOST_OF_THE_TIME else None
    if not (symptom or has_queues or has_small_sectors):
        return None
    facts = []
    if has_queues:
        facts.append("passes requests through queues of its own")
    if has_small_sectors:
        facts.append("works in sectors of 512 bytes")
    if lacks_aes:
        facts.append("has no AES instructions in this CPU to use")
    evidence = sentence(f"{volume.title} {join_words(facts) or 'encrypts every request'}")
    if share and share >= 0.1:
        evidence += f" Reads spent {share:.0%} of their time in it."
    return Found(
        Certainty.MEASURED if symptom else Certainty.POSSIBLE,
        headline="Encryption takes a part of the drive's speed.",
        evidence=symptoms.with_symptom(evidence, symptom),
        advice=_about_encryption(volume, has_queues, has_small_sectors),
        cost=share if symptom else None,
        estimate=0.11 if has_small_sectors else 0.07,
    )


def _share_of_reading_time(look: Look, volume: Layer) -> float | None:
    """A request that is split on its way down counts several times there, so this errs low."""
    lower = [layer.during for layer in look.directly_below(volume)]
    upper = volume.during
    if not upper or not upper.read_ms or upper.reads < _FEWEST_READS or len(lower) != 1:
        return None
    if not lower[0] or not lower[0].reads:
        return None
    return max(0, 1 - lower[0].read_ms / upper.read_ms)


def _held_back(case: Case) -> str | None:
    """Short of the rating or, with none given, under half of what the link carries."""
    if case.result.rated:
        return symptoms.large_reads_fall_short(case) or symptoms.small_reads_fall_short(case)
    point = symptoms.best(case, "read")
    if not point or not point.link_limit_iops or point.iops >= point.link_limit_iops / 2:
        return None
    return (
        f"Large reads reached {format_number(point.mb_s)} MB/s, which is "
        f"{point.iops / point.link_limit_iops:.0%} of what the link carries."
    )


def _about_encryption(volume: Layer, has_queues: bool, has_small_sectors: bool) -> str:
    if has_queues and (command := commands.refreshing(volume, *_WITHOUT_QUEUES)):
        return (
            f"{command} bypasses the queues, and asks for your passphrase. Small requests often "
            "gain, and one large stream may lose, so test again. "
            f"{commands.how_a_refresh_lasts(volume)}"
        )
    if not volume.crypt and volume.crypt_type.startswith("LUKS"):
        return (
            "Its queues can often be bypassed. The command must repeat the flags in force, which "
            "only root can read: let nvmetune check with your password."
        )
    if has_small_sectors:
        return (
            "Sectors of 4 KiB take less work. That means encrypting it anew, as LUKS2 with "
            "`--sector-size 4096`, so do it when you next set this volume up."
        )
    return "That is the price of encryption on this CPU. `nvmetune run layers` measures it."


@cause(
    "misaligned",
    "a misaligned partition",
    seen="Each partition's `start`, and each volume's `alignment_offset`",
    slows="Small writes, each of which then touches two of the drive's pages",
    remedy="Advice: make the partition anew, on a whole MiB",
    tried=Tried.LAB,
)
@from_the_devices
def misaligned(case: Case, look: Look) -> Evidence:
    # A volume inherits its partition's fault, so the lowest is the one to name.
    for layer in reversed(look.layers):
        if layer.is_disk or not layer.misaligned_bytes:
            continue
        start = f"at sector {layer.start_sector:,}, " if layer.start_sector else ""
        symptom = symptoms.small_writes_fall_short(case) or symptoms.each_write_waits(case)
        return Found(
            symptoms.certainty_with(symptom),
            headline=f"A {layer.kind.words} does not line up with the drive's pages.",
            evidence=symptoms.with_symptom(
                sentence(
                    f"{layer.title} starts {start}{layer.misaligned_bytes:,} bytes off a "
                    "boundary of the drive's pages"
                ),
                symptom,
            ),
            advice=f"Back up its data, make the {layer.kind.words} anew so that it starts on a "
            "whole MiB, and restore the data.",
            estimate=0.3,
        )
    partitions = look.layers_of(BlockKind.PARTITION)
    if any(partition.start_sector is None for partition in partitions):
        return hidden(look, "where the partition starts")
    return RuledOut() if len(look.layers) > len(look.disks) else NotApplicable()


@cause(
    "array-resync",
    "an array's background work",
    seen="`md/sync_action` and `md/degraded` of the arrays on its disks, and btrfs's "
    "`exclusive_operation`",
    slows="Everything, until it is done",
    remedy="Advice: wait, since it protects the data",
    tried=Tried.LAB,
)
@from_the_devices
def array_resync(_: Case, look: Look) -> Evidence:
    if look.resyncs:
        return _resync(max(look.resyncs, key=lambda each: each.bytes_s or 0))
    file_system = look.file_system
    if file_system and file_system.btrfs and file_system.btrfs.operation:
        is_busy = any(each.is_busy for each in (look.idle, look.watched) if each)
        return Found(
            Certainty.LIKELY if is_busy else Certainty.POSSIBLE,
            headline="btrfs is moving its data about in the background.",
            evidence=f"A {file_system.btrfs.operation} is under way on {file_system.mount_point}.",
            advice="Let it finish, and test again.",
            estimate=0.5,
        )
    arrays = look.layers_of(BlockKind.RAID)
    for array in arrays:
        if array.missing_members:
            return Found(
                Certainty.POSSIBLE,
                headline="An array is running without all of its members.",
                evidence=sentence(f"{array.title} lacks {count(array.missing_members, 'member')}"),
                advice="Your data is at risk: back it up, and replace the missing drive. "
                f"{commands.as_root('mdadm', '--detail', f'/dev/{array.name}')} names it.",
                estimate=0.4,
            )
    if file_system and file_system.type == "btrfs":
        return RuledOut() if file_system.btrfs else hidden(look, "btrfs's state")
    return RuledOut() if arrays else NotApplicable()


def _resync(resync: Resync) -> Found:
    evidence = f"The RAID array {resync.array} is {_WORK.get(resync.action, 'at work')}"
    if resync.bytes_s:
        evidence += f" at {format_size(resync.bytes_s)}/s"
    if resync.done_percent is not None:
        evidence += f", and is {resync.done_percent}% done"
    is_moving = (resync.bytes_s or 0) >= _MOVING_BYTES_S
    return Found(
        Certainty.LIKELY if is_moving else Certainty.POSSIBLE,
        headline="An array is using the drive for work of its own.",
        evidence=sentence(evidence),
        advice="It protects your data, so let it finish, and test again. `cat /proc/mdstat` shows "
        "how long that will take.",
        estimate=0.5,
    )


@cause(
    "scheduler",
    "the I/O scheduler",
    seen="`queue/scheduler`. Only bfq is named without a symptom",
    slows="Small requests in a deep queue",
    remedy="`scheduler`",
    tried=Tried.LAB,
)
@from_the_drives
def scheduler(case: Case, look: Look) -> Evidence:
    disks = [disk for disk in look.disks if disk.controller]
    scheduled = [disk for disk in disks if disk.scheduler not in (None, "none")]
    if not scheduled or not (fix := case.offers("scheduler")):
        is_known = all(disk.scheduler for disk in disks)
        return RuledOut() if is_known else hidden(look, "the drive's scheduler")
    disk = max(scheduled, key=lambda each: each.scheduler == "bfq")
    is_heavy = disk.scheduler == "bfq"
    symptom = symptoms.small_reads_fall_short(case)
    if is_heavy:
        symptom = symptom or symptoms.cpu_is_the_limit(case)
    elif (symptoms.share_of_rating(case, "randread") or 0) >= AT_THE_RATING:
        return RuledOut()
    return Found(
        symptoms.certainty_with(symptom if is_heavy else None),
        headline=f"The scheduler {disk.scheduler} adds work to every request.",
        evidence=symptoms.with_symptom(f"{disk.name} has the scheduler {disk.scheduler}.", symptom),
        advice=f"{commands.applying(look, fix)} changes it. A scheduler can keep a desktop "
        "responsive during a copy, so test again.",
        fix=fix,
        estimate=0.35 if is_heavy else 0.04,
    )


@cause(
    "read-ahead",
    "read-ahead",
    seen="`queue/read_ahead_kb` of the file system's own device: under 64 KiB, or over 4 MiB and "
    "more than two stripes of an array",
    slows="Buffered reads, which nvmetune's direct ones do not show",
    remedy="`read-ahead`",
    tried=Tried.LAB,
)
@from_the_devices
def read_ahead(case: Case, look: Look) -> Evidence:
    if look.file_system and look.file_system.type.startswith(_OWN_READ_AHEAD):
        return NotApplicable()
    top = next((each for each in look.layers if each.kind is not BlockKind.PARTITION), None)
    if not top or top.read_ahead_kib is None:
        return hidden(look, "the device's read-ahead")
    if not top.better_read_ahead_kib:
        return RuledOut()
    harm = "each scattered read of a mapped file drags that much along"
    if top.read_ahead_kib < top.better_read_ahead_kib:
        harm = "a program that reads a large file waits for each small piece"
    fix = case.offers("read-ahead")
    sectors = str(2 * top.better_read_ahead_kib)
    command = commands.as_root("blockdev", "--setra", sectors, f"/dev/{top.name}")
    return Found(
        Certainty.POSSIBLE,
        headline="The kernel reads ahead by an unusual amount.",
        evidence=sentence(f"{top.title} reads {top.read_ahead_kib:,} KiB ahead, so {harm}"),
        advice=f"{commands.applying(look, fix) if fix else command} makes it "
        f"{top.better_read_ahead_kib:,} KiB. Somebody may have chosen it for a database.",
        fix=fix,
        estimate=0.2,
    )
