"""Making swap, and turning swap off."""

from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure.consent import AskSerial, confirm_drive, contents_of
from nvmetune.measure.targets import Target, find_target
from nvmetune.topology.machine import Machine
from nvmetune_core.machine.swap import SWAP_ID, is_encrypted, is_encrypted_system
from nvmetune_core.records import DriveRequest

UNENCRYPTED = (
    "This system is encrypted, and this swap would not be. Passwords, keys and open documents "
    "could be read from the drive, also after an undo."
)


class SwapWish(NamedTuple):
    drive: str
    #: With 0, the whole drive, which is erased.
    file_bytes: int
    persist: bool
    unencrypted: bool = False


def would_leak(host: Host, machine: Machine, wish: SwapWish) -> bool:
    """The helper picks the file system, and has the last word."""
    graph, name = machine.blocks, _drive(host, machine, wish.drive).name
    is_covered = wish.file_bytes and is_encrypted(graph.stack_above(name))
    return is_encrypted_system(host.system, graph) and not is_covered


def make_swap(host: Host, wish: SwapWish, ask: AskSerial) -> None:
    target, access = (
        _drive(host, host.machine(), wish.drive),
        "read" if wish.file_bytes else "write",
    )
    with host.helper() as helper:
        helper.acquire_lease([DriveRequest(target.wwid, target.name, access)], [], [SWAP_ID])
        if not wish.file_bytes:
            confirm_drive(helper, target.wwid, contents_of(target, access), ask)
        helper.make_swap(target.wwid, *wish[1:])
        helper.release_lease()


def _drive(host: Host, machine: Machine, name: str) -> Target:
    if not (target := find_target(host.system, machine, name, None)).is_drive:
        raise BadInput(f"{target.name} is not a drive. Give one, such as /dev/nvme0n1.")
    return target
