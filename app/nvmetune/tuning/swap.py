"""Making swap, and turning swap off."""

import threading
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.machine.target_lookup import find_target
from nvmetune.tuning.consent import AskSerial, confirm_drive, contents_of
from nvmetune.units import format_size
from nvmetune_core.machine.encryption import find_encryption
from nvmetune_core.machine.swap import PRIORITY, SWAP_ID, most_swap_bytes
from nvmetune_core.records import Access, DriveRequest, SwapOrder


class SwapWish(NamedTuple):
    drive: str
    #: With 0, the whole drive, which is erased.
    file_bytes: int
    persist: bool
    unencrypted: bool = False
    #: Whether it may take the place of the area that the machine would hibernate to.
    hibernation_too: bool = False


def leak_of(host: Host, machine: Machine, wish: SwapWish) -> str:
    """What it would give away, if anything. The helper picks the place, and has the last word."""
    graph = machine.blocks
    name = _drive(host, machine, wish.drive).name
    if wish.file_bytes and any(graph.is_encrypted(each.name) for each in graph.stack_above(name)):
        return ""
    if not (encrypted := find_encryption(host.system, graph)):
        return ""
    return (
        f"This swap would not be encrypted, and {encrypted} is. Passwords, keys and open documents "
        "could be read from the drive."
    )


def make_swap(
    host: Host, wish: SwapWish, ask: AskSerial, stop: threading.Event | None = None
) -> str:
    """Returns what the user should know of the new area, if anything."""
    machine = host.machine()
    target = _drive(host, machine, wish.drive)
    target.check_writable()
    access = Access.READ if wish.file_bytes else Access.WRITE
    order = SwapOrder(
        wwid=target.wwid,
        file_bytes=wish.file_bytes,
        persist=wish.persist,
        unencrypted=wish.unencrypted,
        hibernation_too=wish.hibernation_too,
    )
    with host.helper() as helper:
        if stop:
            helper.stop_when(stop)
        helper.acquire_lease([DriveRequest(target.wwid, target.name, access)], [], [SWAP_ID])
        if not wish.file_bytes:
            confirm_drive(helper, target.wwid, contents_of(target, access), ask)
        helper.make_swap(order)
        helper.release_lease()
    earlier = {area.path for area in machine.swap}
    remarks = []
    most_bytes = most_swap_bytes(host.system)
    if not wish.file_bytes and most_bytes and most_bytes < target.span_bytes:
        remarks.append(
            f"It has {format_size(most_bytes, binary=True)} of the drive. The kernel would need "
            "too much memory to index more."
        )
    if any(area.priority < PRIORITY for area in host.machine().swap if area.path not in earlier):
        remarks.append(
            "It ranks below your other swap, so that the machine still hibernates to that. "
            "The other is used first."
        )
    return " ".join(remarks)


def _drive(host: Host, machine: Machine, name: str) -> Target:
    if not (target := find_target(host.system, machine, name, None)).is_drive:
        raise BadInput(f"{target.name} is not a whole drive. Give one, such as /dev/nvme0n1.")
    return target
