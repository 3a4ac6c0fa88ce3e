"""Causes in the file system: its room, its mount options and its own ways of working."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut
from nvmetune.causes.unseen import from_the_file_system, hidden
from nvmetune.machine.look.model import FileSystem, Look
from nvmetune.results.answer import Certainty
from nvmetune.units import count, format_latency, format_size

_LITTLE_FREE = 0.15
_LONG_COMMIT_MS = 5000
#: Half of what btrfs makes of a compressed file, which is no fault.
_SMALL_EXTENT_BYTES = 64 << 10
_MANY_EXTENTS = 1000
_MOST_OF_A_COMMIT = 0.7


@cause(
    "nearly-full",
    "a nearly full file system",
    seen="Under 15% free. It counts once there is no room for a test, or writes fall short",
    slows="Writes: the file system scatters them, and the drive's fast cache shrinks",
    remedy="Advice: free some space, then trim",
    tried=Tried.LAB,
)
@from_the_file_system
def nearly_full(case: Case, look: Look, file_system: FileSystem) -> Evidence:
    if not file_system.size_bytes or file_system.free_bytes is None:
        return hidden(look, "how full the file system is", "The file system did not give its size.")
    if "ro" in file_system.options:
        return NotApplicable()
    free = file_system.free_bytes / file_system.size_bytes
    if free >= _LITTLE_FREE:
        return RuledOut()
    symptom = symptoms.writes_fall_short(case)
    if file_system.has_room_for_a_test is False:
        symptom = "That leaves no room for a test, since a tenth stays free."
    return Found(
        symptoms.certainty_with(symptom),
        headline="The file system is nearly full, which is itself a cause of slow writes.",
        evidence=symptoms.with_symptom(
            f"{file_system.mount_point} has {format_size(file_system.free_bytes)} of its "
            f"{format_size(file_system.size_bytes)} free ({free:.0%}).",
            symptom,
        ),
        advice="Delete or move files until a fifth is free. Then "
        f"{commands.as_root('fstrim', '-v', file_system.mount_point)} tells the drive, after "
        "which they cannot be recovered.",
        estimate=0.45 if symptom else 0.14,
    )


@cause(
    "sync-mount",
    "a sync mount",
    seen="The mount option `sync` or `dirsync`, and a small write's time against a read's",
    slows="Every write, which waits for the drive",
    remedy="Advice: a remount",
    tried=Tried.LAB,
)
@from_the_file_system
def sync_mount(case: Case, _: Look, file_system: FileSystem) -> Evidence:
    place = file_system.mount_point
    if "sync" in file_system.options:
        symptom = symptoms.each_write_waits(case) or _writes_cost_a_commit(case)
        return Found(
            symptoms.certainty_with(symptom),
            headline="This file system makes every write wait for the drive.",
            evidence=symptoms.with_symptom(f"{place} is mounted with the option sync.", symptom),
            advice=f"{commands.as_root('mount', '-o', 'remount,async', place)} gives it the "
            "usual behaviour until it is mounted again. Leave it if the drive gets unplugged "
            "without being ejected, which is what the option is for.",
            estimate=0.6,
        )
    if "dirsync" in file_system.options:
        return Found(
            Certainty.POSSIBLE,
            headline="This file system makes each new file wait for the drive.",
            evidence=f"{place} is mounted with the option dirsync.",
            advice="Unless a mail server or the like relies on it, mount it again without that "
            "option. A remount does not clear it.",
            estimate=0.2,
        )
    return RuledOut()


def _writes_cost_a_commit(case: Case) -> str | None:
    write = symptoms.small_and_single(case, "randwrite")
    commits = [point for point in case.points if point.sync and point.depth == 1 and point.iops]
    if not write or not commits:
        return None
    commit_us = 1e6 / max(point.iops for point in commits)
    if write.mean_us < _MOST_OF_A_COMMIT * commit_us:
        return None
    return (
        f"One small write took {format_latency(write.mean_us)}, and one with a flush "
        f"{format_latency(commit_us)}."
    )


@cause(
    "data-journal",
    "journalled data",
    seen="ext4's mount option `data=journal`",
    slows="Writes, each of which is made twice",
    remedy="None is offered, since it trades safety for speed",
    tried=Tried.LAB,
)
@from_the_file_system
def data_journal(case: Case, _: Look, file_system: FileSystem) -> Evidence:
    if not file_system.type.startswith("ext"):
        return NotApplicable()
    if "data=journal" not in file_system.options:
        return RuledOut()
    symptom = symptoms.writes_fall_short(case)
    return Found(
        symptoms.certainty_with(symptom),
        headline="This file system writes all data twice.",
        evidence=symptoms.with_symptom(
            f"{file_system.mount_point} is mounted with data=journal.", symptom
        ),
        advice="Somebody chose that for safety. Keep what needs fast writes on another file "
        "system.",
        estimate=0.4,
    )


@cause(
    "btrfs-quotas",
    "btrfs quotas",
    seen="`qgroups` in btrfs's sysfs folder, unless they are simple ones, and its longest commit",
    slows="Everything, in freezes while snapshots are deleted",
    remedy="Advice: `btrfs quota disable`",
    tried=Tried.LAB,
)
@from_the_file_system
def btrfs_quotas(_: Case, look: Look, file_system: FileSystem) -> Evidence:
    if file_system.type != "btrfs":
        return NotApplicable()
    if not (btrfs := file_system.btrfs):
        return hidden(look, "btrfs's state")
    if btrfs.quota_mode in ("", "squota", "disabled"):
        return RuledOut()
    symptom = None
    if btrfs.longest_commit_ms and btrfs.longest_commit_ms >= _LONG_COMMIT_MS:
        symptom = f"Its longest commit took {format_latency(btrfs.longest_commit_ms * 1000)}."
    command = commands.as_root("btrfs", "quota", "disable", file_system.mount_point)
    return Found(
        symptoms.certainty_with(symptom),
        headline="btrfs's quotas can freeze it while it counts.",
        evidence=symptoms.with_symptom(f"Quotas are on for {file_system.mount_point}.", symptom),
        advice=f"{command} turns them off. All size limits are then lost, and snapshot tools no "
        "longer show sizes.",
        estimate=0.3,
    )


@cause(
    "copy-on-write",
    "copy-on-write",
    seen="btrfs without `nodatacow` or `chattr +C`, and the extents of the disk images and "
    "databases in the folder",
    slows="Files that are overwritten in small pieces",
    remedy="Advice: `chattr +C` on their folder",
    tried=Tried.LAB,
)
@from_the_file_system
def copy_on_write(_: Case, look: Look, file_system: FileSystem) -> Evidence:
    if file_system.type != "btrfs":
        return NotApplicable()
    if not file_system.copies_on_write and not file_system.copied_files:
        return RuledOut()
    if not file_system.copied_files:
        return Found(
            Certainty.POSSIBLE,
            headline="btrfs writes each change to a new place.",
            evidence="Files in this folder are copied on write. nvmetune's test file is not, so "
            "disk images and databases can be slower than it measures.",
            advice="Ordinary files are best left so. Keep disk images and databases in a folder "
            "that has `chattr +C`, which costs them btrfs's checksums and compression.",
            estimate=0.025,
        )
    file = max(file_system.copied_files, key=lambda each: each.extents or 0)
    extents = file.extents or 1
    is_scattered = extents >= _MANY_EXTENTS and file.size_bytes / extents < _SMALL_EXTENT_BYTES
    return Found(
        Certainty.LIKELY if is_scattered else Certainty.POSSIBLE,
        headline="btrfs scatters a file that is overwritten in small pieces.",
        evidence=f"{file.name} is copied on write. Its {format_size(file.size_bytes)} lie in "
        f"{count(extents, 'piece')}.",
        advice=f"{commands.shown('chattr', '+C', look.path)} ends that for new files here, at the "
        "cost of their checksums and compression. Then, with the file not in use, replace it by a "
        "copy made with `cp --reflink=never`.",
        estimate=0.3 if is_scattered else 0.16,
    )


@cause(
    "fuse",
    "a FUSE file system",
    seen="The mount's type",
    slows="Everything, as each request goes through a program",
    remedy="Advice: the kernel's own driver, or another file system",
    tried=Tried.LAB,
)
@from_the_file_system
def fuse(case: Case, _: Look, file_system: FileSystem) -> Evidence:
    if not file_system.type.startswith("fuse"):
        return RuledOut()
    advice = "Keep what needs speed on ext4, XFS or btrfs."
    if file_system.type == "fuseblk":
        advice += (
            " For NTFS or exFAT, the kernel's own drivers are faster: mount it with `-t ntfs3` or "
            "`-t exfat`. Back it up first, since some find ntfs3 less reliable."
        )
    symptom = _slow_despite_any_cache(case)
    return Found(
        symptoms.certainty_with(symptom),
        headline="Every request here goes through a program, and not straight to the drive.",
        evidence=symptoms.with_symptom(
            f"{file_system.mount_point} is of the type {file_system.type}.", symptom
        ),
        advice=advice,
        estimate=0.55,
    )


def _slow_despite_any_cache(case: Case) -> str | None:
    """FUSE's figures are void, since a cache may flatter them. So only the shortfall is told."""
    reads = [point for point in case.result.points if point.workload == "read" and point.iops]
    point = max(reads, key=lambda each: each.mb_s, default=None)
    if not point:
        return None
    if point.mb_s < case.result.rated.get("read", 0) / 2:
        return "Even with any cache's help, large reads stayed under half of their rating."
    if not case.result.rated and point.iops < (point.link_limit_iops or 0) / 4:
        return "Even with any cache's help, large reads filled under a quarter of the link."
    return None
