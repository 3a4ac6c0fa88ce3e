"""What lies between a folder and its drives.

Encryption, compression and copy-on-write are there by choice, so they are told and never faulted.
The texts name devices as the kernel does. Reports hide a user's own names only in `Finding.target`.
"""

from collections.abc import Sequence

from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import MANUAL, NOT_APPLICABLE, OK, UNKNOWN, Outcome
from nvmetune.checklist.rule import Wanted, target_rule
from nvmetune.machine import target_facts
from nvmetune.machine.target import Target
from nvmetune.units import join_words
from nvmetune_core.machine.blocks import Block

_NO_MOUNT = Outcome(UNKNOWN, None, "The mount that holds this folder cannot be seen from here.")


def _without_a_file_system(target: Target) -> Outcome | None:
    if target.is_device:
        what = "a whole drive" if target.is_drive else "a block device"
        return Outcome(NOT_APPLICABLE, f"{what}, with no file system in the path")
    return None if target.mount else _NO_MOUNT


def _without_devices(target: Target) -> Outcome | None:
    if target.is_folder and not target.mount:
        return _NO_MOUNT
    if target.stack:
        return None
    if target.memory:
        return Outcome(NOT_APPLICABLE, "in memory")
    return Outcome(UNKNOWN, None, "The kernel names no block device beneath it.")


def _names(blocks: Sequence[Block]) -> str:
    return join_words(block.name for block in blocks)


@target_rule(
    "in-memory",
    "Folder in memory",
    wanted=Wanted("not in memory"),
    why="A folder whose data stays in RAM never reaches a drive, so it says nothing about one.",
)
def in_memory(_: Context, target: Target, wanted: Wanted) -> Outcome:
    if outcome := _without_a_file_system(target):
        return outcome
    if target.memory:
        advice = "nvmetune does not measure it. Choose a folder on a drive."
        return Outcome(MANUAL, "in memory", advice)
    if not target.stack or target_facts.loop_devices(target):
        # An overlay's upper folder or a loop's file can be out of sight, as in a container.
        return Outcome(OK, "not in memory, as far as this system shows")
    return Outcome(OK, wanted.words)


@target_rule(
    "on-nvme",
    "Drives beneath",
    wanted=Wanted("an NVMe drive"),
    why="The findings about drives, and their fixes, are for the NVMe drives beneath the target.",
)
def on_nvme(_: Context, target: Target, _wanted: Wanted) -> Outcome:
    if outcome := _without_devices(target):
        return outcome
    drives = join_words(placed.drive.name for placed in target.drives)
    others = _names(target.other_disks)
    if target.drives and others:
        advice = f"Requests to {others} count in its figures too, and nothing is checked there."
        return Outcome(OK, f"{drives}; also {others} (not NVMe)", advice)
    if target.drives:
        return Outcome(OK, drives)
    if target.memory:
        return Outcome(NOT_APPLICABLE, "in memory")
    if loops := target_facts.loop_devices(target):
        advice = "The drive is the one that holds its file, which `losetup --list` names."
        return Outcome(UNKNOWN, f"a file behind {_names(loops)}", advice)
    if not others:
        return Outcome(UNKNOWN, None, "The kernel names no disk beneath it.")
    advice = "nvmetune can measure it, and has no drive settings for it."
    return Outcome(NOT_APPLICABLE, f"{others} (not NVMe)", advice)


@target_rule(
    "layers",
    "Layers in the path",
    wanted=Wanted("only those that you need"),
    why="Each volume between a file system and its drive does work of its own for every request.",
)
def layers(_: Context, target: Target, _wanted: Wanted) -> Outcome:
    if outcome := _without_devices(target):
        return outcome
    if not target.volumes:
        return Outcome(OK, "none")
    current = ", ".join(f"{block.kind.words} {block.name}" for block in target.volumes)
    advice = "Measurements here include their cost. `nvmetune run layers` shows each one's share."
    return Outcome(OK, current, advice)


@target_rule(
    "caching",
    "Cache in the path",
    wanted=Wanted("none that answers for the drive"),
    why="Some file systems and devices answer even direct I/O from a cache, so that figures "
    "measured through them are not the drive's.",
)
def caching(_: Context, target: Target, _wanted: Wanted) -> Outcome:
    if target.is_folder and not target.mount:
        return _NO_MOUNT
    caches = [block.name for block in target_facts.caching_devices(target)]
    if file_system := target_facts.caching_file_system(target):
        caches.insert(0, file_system)
    if caches:
        advice = (
            "That is no fault in daily use, but figures from here are void. To measure the drive, "
            "choose the whole drive, or a folder on ext4, XFS or btrfs straight on it."
        )
        return Outcome(MANUAL, join_words(caches), advice)
    return _without_devices(target) or Outcome(OK, "none")


@target_rule(
    "compression",
    "Compression",
    wanted=Wanted("as you chose"),
    why="A file system that compresses spends CPU time, and moves fewer bytes than programs do.",
)
def compression(_: Context, target: Target, _wanted: Wanted) -> Outcome:
    if outcome := _without_a_file_system(target):
        return outcome
    if option := target_facts.compression_option(target):
        advice = "nvmetune measures with random data, which does not shrink. Your own files may."
        return Outcome(OK, f"on ({option})", advice)
    if target_facts.hides_compression(target):
        return Outcome(UNKNOWN, None, "`zfs get compression` tells; the mount does not.")
    return Outcome(OK, "not among the mount's options")


@target_rule(
    "copy-on-write",
    "Copy-on-write",
    wanted=Wanted("as you chose"),
    why="A file system that writes each change to a new place does more work for a small write.",
)
def copy_on_write(_: Context, target: Target, _wanted: Wanted) -> Outcome:
    if outcome := _without_a_file_system(target):
        return outcome
    assert target.mount
    file_system = target.mount.file_system
    if not target_facts.copy_on_write_file_system(target):
        return _without_devices(target) or Outcome(OK, f"not on {file_system}")
    if not target_facts.copies_new_files(target):
        return Outcome(OK, f"off for new files on {file_system} (nodatacow)")
    advice = "Measured writes include the file system's own work."
    if file_system == "btrfs":
        advice += (
            " nvmetune turns copying off for its scratch file, so your own files can be slower to "
            "overwrite than it measures."
        )
    return Outcome(OK, f"on ({file_system})", advice)
