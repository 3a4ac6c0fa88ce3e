"""The device guard: a drive is written or rebound only when nothing uses it."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Iterator

from nvmetune_core.errors import Refused, cause, printable
from nvmetune_core.machine.blocks import BlockGraph, read_mounts
from nvmetune_core.machine.drives import SECTOR_BYTES, Namespace, read_drives
from nvmetune_core.records import DrivePart
from nvmetune_helper.kernel_target import NVMET
from nvmetune_helper.root_system import RootSystem

# Data that can be in use elsewhere, or later, without any sign of it in the running kernel.
_MEMBERSHIPS = {
    "LVM1_member": "an LVM volume group",
    "LVM2_member": "an LVM volume group",
    "crypto_LUKS": "a LUKS encrypted volume",
    "zfs_member": "a ZFS pool",
    "bcache": "a bcache set",
    "ceph_bluestore": "a Ceph cluster",
    "drbd": "a DRBD mirror",
    "stratis": "a Stratis pool",
    "swsuspend": "a hibernated system",
    "tuxonice": "a hibernated system",
}
_EXPORTS = f"{NVMET}/subsystems"
# udev opens a drive for a moment after each change to it.
_RETRY_PAUSES_S = (0.2, 0.5, 1.0, 0)


def claim_unused(system: RootSystem, namespace: Namespace, flags: int = 0) -> int:
    """Opens the disk exclusively, which keeps out mounts, swap and volume managers from now on."""
    _refuse(namespace, _lasting_uses(system, namespace))
    for pause_s in _RETRY_PAUSES_S:
        if not (handles := list(_open_handles(system, namespace))):
            break
        time.sleep(pause_s)
    _refuse(namespace, handles)
    try:
        return system.open_disk(namespace, os.O_EXCL | flags)
    except OSError as error:
        if error.errno == errno.EBUSY:
            _refuse(namespace, ["the kernel or another program holds it exclusively"])
        raise Refused(f"{namespace.name} cannot be opened: {cause(error)}.") from None


def describe(system: RootSystem, namespace: Namespace) -> list[DrivePart]:
    """The disk and its partitions, each with every signature that util-linux finds there."""
    partitions = _graph(system, namespace).partitions(namespace.name)
    parts = []
    for name, folder in [
        (namespace.name, namespace.folder),
        *((p.name, p.folder) for p in partitions),
    ]:
        listing = ["wipefs", "--no-act", "--noheadings", "--output", "TYPE"]
        found = system.run([*listing, system.path(f"/dev/{name}")]).split()
        size_bytes = (system.read_int(f"{folder}/size") or 0) * SECTOR_BYTES
        parts.append(DrivePart(name, size_bytes, [printable(s) for s in dict.fromkeys(found)]))
    return parts


def refuse_members(namespace: Namespace, parts: list[DrivePart]) -> None:
    for part in parts:
        for signature in part.signatures:
            raid = "a RAID array" if signature.endswith("_raid_member") else None
            if whole := _MEMBERSHIPS.get(signature, raid):
                raise Refused(
                    f"{namespace.name} was left untouched: {part.name} belongs to {whole} "
                    f"({signature}). If that data is no longer needed, remove it with its own "
                    "tools first; or measure a folder instead."
                )


def _refuse(namespace: Namespace, uses: list[str]) -> None:
    if uses:
        raise Refused(
            f"{namespace.name} is in use and was left untouched: "
            f"{printable('; '.join(uses), 600)}. Free the drive first, or measure a folder on it."
        )


def _graph(system: RootSystem, namespace: Namespace) -> BlockGraph:
    return BlockGraph(system, (namespace.folder,))


def _lasting_uses(system: RootSystem, namespace: Namespace) -> list[str]:
    graph = _graph(system, namespace)
    if uses := graph.uses(namespace.name):
        return uses
    ours = {block.name for block in graph.stack_above(namespace.name)}
    if uses := list(_exports(system, namespace, ours)):
        return uses
    seen = set()
    for process in system.names("/proc", "[0-9]+"):
        if (space := system.link_name(f"/proc/{process}/ns/mnt") or process) in seen:
            continue
        seen.add(space)
        uses += [
            f"{name} is mounted on {mount.folder} for {_program(system, process)}"
            for mount in read_mounts(system, process)
            for name in ours.intersection(graph.devices_of(mount))
        ]
    return uses


def _exports(system: RootSystem, namespace: Namespace, blocks: set[str]) -> Iterator[str]:
    """The kernel's NVMe target takes no exclusive hold of what it serves."""
    drives = [drive for drive in read_drives(system) if namespace in drive.namespaces]
    names = blocks | {drive.controller for drive in drives}
    for subsystem in system.names(_EXPORTS):
        folder = f"{_EXPORTS}/{subsystem}"
        spaces = (f"namespaces/{number}" for number in system.names(f"{folder}/namespaces"))
        for part in ("passthru", *spaces):
            path = system.read(f"{folder}/{part}/device_path") or ""
            if system.read(f"{folder}/{part}/enable") == "1" and path.startswith("/"):
                name = os.path.basename(os.path.realpath(system.path(path)))
                if name in names:
                    yield f"{name} is exported over the network as {subsystem}"


def _open_handles(system: RootSystem, namespace: Namespace) -> Iterator[str]:
    blocks = _graph(system, namespace).stack_above(namespace.name)
    numbers = {("block", block.number): block.name for block in blocks}
    # The generic character device reaches the same blocks, without the block layer's knowing.
    generic = namespace.name.replace("nvme", "ng", 1)
    numbers["character", system.read(f"/sys/class/nvme-generic/{generic}/dev")] = generic
    for process in system.names("/proc", "[0-9]+"):
        if int(process) == os.getpid():
            continue
        for descriptor in system.names(f"/proc/{process}/fd"):
            if name := numbers.get(_device_behind(system.path(f"/proc/{process}/fd/{descriptor}"))):
                yield f"{_program(system, process)} has {name} open"
                break
    for loop in system.names("/sys/block", "loop[0-9]+"):
        backing = system.read(f"/sys/block/{loop}/loop/backing_file")
        if backing in {f"/dev/{block.name}" for block in blocks}:
            yield f"{backing} backs {loop}"


def _device_behind(link: str) -> tuple[str, str]:
    with contextlib.suppress(OSError):
        # Only under a `dev` folder: looking at a file on a dead network mount would hang us.
        if "/dev/" in os.readlink(link):
            status = os.stat(link)
            kind = "block" if stat.S_ISBLK(status.st_mode) else "character"
            return kind, f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
    return "", ""


def _program(system: RootSystem, process: str) -> str:
    return f"{system.read(f'/proc/{process}/comm') or 'a program'} (process {process})"
