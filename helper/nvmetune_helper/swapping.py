"""What must hold before swap is made or turned off."""

import os
import re
from collections.abc import Sequence

from nvmetune_core.errors import ErrorId, InvalidRequest, Refused, printable
from nvmetune_core.machine.blocks import BlockGraph, read_mounts
from nvmetune_core.machine.drives import Namespace
from nvmetune_core.machine.encryption import find_encryption
from nvmetune_core.machine.swap import most_swap_bytes
from nvmetune_core.records import SwapOrder, Undone, UndoOutcome
from nvmetune_core.subjects import Subject
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper import hibernation
from nvmetune_helper.journal import Entry
from nvmetune_helper.lease import Lease
from nvmetune_helper.restoring import Step, outcome_of
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.swap_areas import (
    SWAP,
    OurArea,
    SwapDrive,
    SwapFile,
    Use,
    our_area,
)
from nvmetune_helper.swap_off import OFF, SWAP_OFF, ExistingArea, area_at

_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "f2fs")
_LEAST_BYTES = 16 << 20
_MOST_BYTES = 16 << 40


def step_to_make(
    system: RootSystem, lease: Lease, order: SwapOrder, journalled: Sequence[Entry]
) -> Step:
    """With no size it takes the whole drive, and must then be acted on at once."""
    lease.require_role(SWAP.id)
    graph = BlockGraph(system)
    namespace = lease.claims.namespace_of(order.wwid)
    wanted_bytes = order.file_bytes or namespace.size_bytes or 0
    size_bytes = min(wanted_bytes, most_swap_bytes(system) or wanted_bytes)
    area: OurArea = SwapDrive(system, order.wwid, size_bytes if size_bytes < wanted_bytes else 0)
    if order.file_bytes:
        folder = _place_for_file(system, graph, namespace, order.file_bytes)
        if size_bytes < wanted_bytes:
            raise Refused(
                f"The kernel would need too much memory to index that. On this machine, choose "
                f"{size_bytes >> 20:,} MiB or less."
            )
        area = SwapFile(system, folder, order.file_bytes)
    encrypted = find_encryption(system, graph)
    if encrypted and not (area.is_encrypted(graph) or order.unencrypted):
        raise Refused(
            f"This swap would not be encrypted, and {printable(encrypted, 300)} is: its keys and "
            "contents could be read from the swap. If that is meant, add --unencrypted.",
            ErrorId.SWAP_UNENCRYPTED,
        )
    if area.read() != ABSENT:
        raise Refused(f"There is {area.location} already. Undo that first.")
    ours = [our_area(system, e.key).path() for e in journalled if e.tunable == SWAP.id]
    area.others_of_ours = ours
    area.may_be_hibernated_to = order.hibernation_too
    if not order.hibernation_too:
        hibernation.refuse_larger(system, ours, size_bytes)
        area.priority = hibernation.safe_priority(system, ours, order.persist)
    if not order.file_bytes:
        lease.claims.hand_over(lease.claims.to_write(Subject.drive(order.wwid)))
    value = Use.AT_EVERY_BOOT if order.persist else Use.UNTIL_RESTART
    return Step(Change(SWAP.id, value, Subject.drive(order.wwid)), area, value)


def refusal_to_undo(system: System, entry: Entry) -> UndoOutcome | None:
    """For an area of ours that the machine hibernates to."""
    area = area_at(system, our_area(system, entry.key).path()) if entry.tunable == SWAP.id else None
    if not area or not area.for_hibernation:
        return None
    reason = f"The machine hibernates to {printable(area.path, 300)}, so it stays."
    return outcome_of(entry, Undone.FAILED, reason)._replace(hibernated_to=True)


def step_to_turn_off(system: System, path: str, hibernation_too: bool) -> Step:
    if not (area := area_at(system, path)):
        raise Refused(f"'{printable(path)}' is not swap that is in use. `nvmetune swap` lists it.")
    if area.for_hibernation and not hibernation_too:
        raise Refused(
            f"The machine hibernates to {printable(path)}. If that is meant, add "
            "--hibernation-too.",
            ErrorId.SWAP_AND_HIBERNATION,
        )
    return Step(Change(SWAP_OFF.id, OFF), ExistingArea(system, path), OFF)


def _place_for_file(
    system: RootSystem, graph: BlockGraph, namespace: Namespace, size_bytes: int
) -> str:
    """The caller names no path: it is the top of the drive's roomiest fitting file system."""
    if not _LEAST_BYTES <= size_bytes <= _MOST_BYTES:
        raise InvalidRequest("A swap file must have from 16 MiB to 16 TiB.")
    ours = {block.name for block in graph.stack_above(namespace.name)}
    room = {}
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
