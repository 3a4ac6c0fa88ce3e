"""What must hold before swap is made or turned off."""

import os
import re

from nvmetune_core.errors import InvalidRequest, Refused, printable
from nvmetune_core.machine.blocks import Block, BlockGraph, read_mounts
from nvmetune_core.machine.drives import Namespace
from nvmetune_core.machine.swap import is_encrypted, is_encrypted_system, stack_under
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT, Control
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper.lease import Lease
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.swap_areas import (
    KEPT,
    OFF,
    SWAP,
    SWAP_OFF,
    UNTIL_RESTART,
    ExistingArea,
    SwapDrive,
    SwapFile,
    area_at,
)
from nvmetune_helper.tuner import Step

_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "f2fs")
_LEAST_BYTES, _MOST_BYTES = 16 << 20, 16 << 40


def step_to_make(
    system: RootSystem, lease: Lease, wwid: str, file_bytes: int, keep: bool, unencrypted: bool
) -> Step:
    """With no size it takes the whole drive, and must then be acted on at once."""
    lease.require(SWAP.id)
    graph, stack = BlockGraph(system), list[Block]()
    control: Control = SwapDrive(system, wwid)
    if file_bytes:
        folder = _place_for_file(system, graph, lease.namespace_of(wwid), file_bytes)
        control, stack = SwapFile(system, folder, file_bytes), stack_under(graph, folder)
    if is_encrypted_system(system, graph) and not (is_encrypted(stack) or unencrypted):
        raise Refused(
            "This system is encrypted, and this swap would not be: passwords and keys could be "
            "read from it. That needs a yes of its own."
        )
    if control.read() != ABSENT:
        raise Refused(f"There is {control.location} already. Undo that first.")
    if not file_bytes:
        lease.hand_over(wwid, "write")
    value = KEPT if keep else UNTIL_RESTART
    return Step(Change(SWAP.id, value, wwid), control, value)


def step_to_turn_off(system: System, path: str, hibernation_too: bool) -> Step:
    if not (area := area_at(system, path)):
        raise Refused(f"'{printable(path)}' is not swap that is in use. `nvmetune swap` lists it.")
    if area.for_hibernation and not hibernation_too:
        raise Refused(f"The machine hibernates to {printable(path)}. That needs a yes of its own.")
    return Step(Change(SWAP_OFF.id, OFF), ExistingArea(system, path), OFF)


def _place_for_file(
    system: RootSystem, graph: BlockGraph, namespace: Namespace, size_bytes: int
) -> str:
    """The caller names no path: it is the top of the drive's roomiest fitting file system."""
    if not _LEAST_BYTES <= size_bytes <= _MOST_BYTES:
        raise InvalidRequest("A swap file must have from 16 MiB to 16 TiB.")
    ours, room = {block.name for block in graph.stack_above(namespace.name)}, {}
    for mount in read_mounts(system, "1"):  # Our own view has them all read-only.
        devices = graph.devices_of(mount)
        fits = (
            mount.file_system in _FILE_SYSTEMS and "ro" not in mount.options and len(devices) == 1
        )
        is_plain = re.fullmatch(r"/(?!boot|\.)[\w/.-]*", mount.folder, re.ASCII)
        if fits and is_plain and devices[0] in ours and system.is_roots_alone(mount.folder):
            space = os.statvfs(system.path(mount.folder))
            room[mount.folder] = (space.f_bavail - space.f_blocks // 10) * space.f_frsize
    if not room:
        raise Refused(
            f"{namespace.name} has no mounted {', '.join(_FILE_SYSTEMS)} file system of its own "
            "whose top folder only root can change. Mount one, or use the whole drive."
        )
    folder = max(room, key=lambda folder: (room[folder] >> 20, -len(folder)))
    if size_bytes > room[folder]:
        raise Refused(
            f"{folder} has room for {max(0, room[folder]) >> 20:,} MiB, with a tenth left free. "
            "Choose a smaller size."
        )
    return folder
