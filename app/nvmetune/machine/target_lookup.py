"""From the name that a user gives to a Target."""

import contextlib
import logging
import os
import stat
from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.flatpak import is_flatpak
from nvmetune.folders import cache_home
from nvmetune.machine import obstacles, scratch
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.machine.target import SPDK_NULL, Target, Unusable, check_readable
from nvmetune.machine.target_summary import TargetKind
from nvmetune.units import GIB, join_words
from nvmetune_core.errors import Refused, cause, printable
from nvmetune_core.machine.block_identity import (
    block_bytes_of,
    block_with,
    describe,
    identity_of,
    routes_under,
    size_bytes_of,
)
from nvmetune_core.machine.blocks import Block, Mount
from nvmetune_core.machine.drives import SECTOR_BYTES, Route, routes_to
from nvmetune_core.system import System

_log = logging.getLogger(__name__)
_DEVICE_FOLDERS = ("/dev/mapper/", "/dev/disk/", "/dev/md/")
_GIVE_A_TARGET = "Give an existing folder, or a drive such as /dev/nvme0n1."


def find_target(
    system: System, machine: Machine, name: str, size_bytes: int | None, usual_bytes: int = GIB
) -> Target:
    """A target to measure: a folder, or a device by any of its paths, its name or its identity."""
    if name == SPDK_NULL:
        return Target(
            path=SPDK_NULL,
            span_bytes=GIB,
            block_bytes=SECTOR_BYTES,
            drives=(),
            routes=(),
            stack=(),
            kind=TargetKind.NULL,
        )
    if os.path.isdir(name):
        return _folder_to_measure(system, machine, os.path.realpath(name), size_bytes, usual_bytes)
    if block := _block_named(system, machine, name):
        return _block_to_measure(system, machine, block)
    return _drive_to_measure(machine, _route_here(machine, name))


def target_to_check(system: System, machine: Machine, name: str, captured: bool) -> Target:
    """A target to look at. One that could not be measured is no error: its findings say why."""
    if captured:
        return _captured_target(system, machine, name)
    if not os.path.isdir(name):
        if block := _block_named(system, machine, name):
            return _block(system, machine, block)
        return _drive(machine, _routes_like(machine, _route_here(machine, name)))
    folder = os.path.realpath(name)
    mount = machine.blocks.mount_holding(folder)
    if _is_beyond_the_sandbox(folder) and not system.sees_mounts:
        mount = None  # It is the sandbox's own, and says nothing of the real folder.
    return _folder(system, machine, folder, mount)


def suggest_folder(machine: Machine, placed: PlacedDrive | None) -> str | None:
    """A folder of the user's that lies on the drive, through any LUKS, LVM or btrfs between."""
    if placed and placed.obstacle:
        return None
    disks = {namespace.name for namespace in placed.drive.namespaces} if placed else set()
    for folder in _likely_folders(machine, disks):
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK | os.X_OK):
            continue
        mount = machine.blocks.mount_holding(os.path.realpath(folder))
        if mount and machine.layers.memory_beneath(mount):
            continue
        stack = machine.layers.stack_of(mount) if mount else ()
        if not placed or any(block.name in disks for block in stack):
            return folder
    return None


def blocks_to_offer(system: System, machine: Machine, placed: PlacedDrive) -> list[Target]:
    """The partitions, volumes and arrays on a drive that can be read."""
    spaces = placed.drive.namespaces
    above = (block for space in spaces for block in machine.blocks.stack_above(space.name)[1:])
    found = []
    for block in dict.fromkeys(above):
        with contextlib.suppress(Refused):
            found.append(_block_to_measure(system, machine, block))
    return found


def _likely_folders(machine: Machine, disks: set[str]) -> list[str]:
    if is_flatpak():
        return [cache_home()]
    home = os.path.expanduser("~")
    mounted = [mount.folder for disk in sorted(disks) for mount in machine.blocks.mounts_on(disk)]
    below = [f"{top}/{name}" for top in mounted for name in (os.path.basename(home), "tmp")]
    return [home, "/var/tmp", os.getcwd(), *mounted, *below]


def _is_beyond_the_sandbox(folder: str) -> bool:
    return is_flatpak() and not f"{folder}/".startswith(f"{cache_home()}/")


def _folder_to_measure(
    system: System, machine: Machine, folder: str, size_bytes: int | None, usual_bytes: int
) -> Target:
    if _is_beyond_the_sandbox(folder):
        raise Refused(
            "In the Flatpak, other folders are in memory or come through a portal, and would "
            f"give false figures. Measure {cache_home()}, or a whole drive."
        )
    span_bytes = scratch.settle_size(folder, size_bytes, usual_bytes)
    target = _folder(system, machine, folder, machine.blocks.mount_holding(folder))
    if not target.other_disks:
        check_readable(target.routes)
    return replace(target, span_bytes=span_bytes)


def _drive_to_measure(machine: Machine, route: Route) -> Target:
    namespace = route.namespace
    check_readable(_routes_like(machine, route))
    if not namespace.wwid or not namespace.size_bytes:
        raise Refused(f"{namespace.name} reports no identifier or no size. Measure a folder on it.")
    routes = routes_to((placed.drive for placed in machine.drives), namespace.wwid)
    return _drive(machine, [each for each in routes if obstacles.is_readable(each)])


def _block_to_measure(system: System, machine: Machine, block: Block) -> Target:
    if block.is_disk:
        raise _not_a_whole_drive(f"/dev/{block.name}")
    target = _block(system, machine, block)
    routes = routes_under(machine.blocks, (placed.drive for placed in machine.drives), block)
    check_readable(routes)
    if not target.span_bytes or not block_with(system, machine.blocks, target.identity):
        raise Refused(f"{describe(block)} has no identifier or no size. Measure a folder on it.")
    return target


def _block_named(system: System, machine: Machine, name: str) -> Block | None:
    """Any block device but an NVMe namespace."""
    if "\0" in name:
        return None
    graph = machine.blocks
    path = os.path.realpath(name) if system.live and os.path.lexists(name) else name
    kernel_name = graph.named(path if path.startswith("/") else f"/dev/{path}")
    if not kernel_name:
        return block_with(system, graph, name)
    return None if _route_named(machine, kernel_name) else graph.blocks[kernel_name]


def _captured_target(system: System, machine: Machine, name: str) -> Target:
    """A capture holds few folders or none, so only its table of mounts can place a path."""
    path = name
    if name.startswith("/") and "\0" not in name:
        path = system.resolve(name) or os.path.normpath("/" + name.lstrip("/"))
    if route := _route_named(machine, path):
        return _drive(machine, _routes_like(machine, route))
    if block := _block_named(system, machine, path):
        return _block(system, machine, block)
    if not path.startswith("/") or "\0" in path:
        raise BadInput(
            f"The captured machine has no drive '{printable(name, 300)}'. Give one of its drives, "
            "or a folder by its full path there, such as /home."
        )
    mount = machine.blocks.mount_holding(path)
    is_in_dev = os.path.dirname(path) == "/dev" or path.startswith(_DEVICE_FOLDERS)
    if is_in_dev and not (mount and mount.folder == path):
        raise _not_a_whole_drive(name)
    return _folder(system, machine, path, mount)


def _route_here(machine: Machine, name: str) -> Route:
    if route := _route_named(machine, os.path.realpath(name) if os.path.lexists(name) else name):
        return route
    try:
        is_device = stat.S_ISBLK(os.stat(name).st_mode)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"The target '{printable(name, 300)}' cannot be used: {cause(error)}. {_GIVE_A_TARGET}"
        ) from None
    if is_device:
        raise _not_a_whole_drive(name)
    raise BadInput(f"'{printable(name, 300)}' is not a folder. {_GIVE_A_TARGET}")


def _not_a_whole_drive(name: str) -> BadInput:
    return BadInput(
        f"{printable(name, 300)} is not a whole NVMe drive, or a partition, volume or array on "
        "one. Give one such as /dev/nvme0n1, or a folder."
    )


def _route_named(machine: Machine, name: str) -> Route | None:
    bare = name.removeprefix("/dev/")
    for placed in machine.drives:
        if bare == placed.drive.name:
            return _only_route(placed)
        for route in placed.routes:
            if bare in (route.namespace.name, route.namespace.wwid):
                return route
    return None


def _only_route(placed: PlacedDrive) -> Route:
    drive = placed.drive
    if not drive.controller:
        raise Unusable(f"The drive at {drive.name} is not with the kernel's NVMe driver now.")
    if len(placed.routes) == 1:
        return placed.routes[0]
    if placed.obstacle and not placed.is_readable:
        raise Unusable(placed.obstacle.explanation)
    names = [namespace.name for namespace in drive.namespaces]
    raise BadInput(
        f"{drive.name} has {len(names)} namespaces: {join_words(names)}. Give one of them, such "
        f"as /dev/{names[0]}."
    )


def _routes_like(machine: Machine, route: Route) -> list[Route]:
    """Every route to the same namespace, open or not."""
    return _routes_into(machine, {route.namespace.name})


def _routes_into(machine: Machine, disks: set[str]) -> list[Route]:
    every = (route for placed in machine.drives for route in placed.routes)
    return [route for route in every if route.namespace.name in disks]


def _drives_on(machine: Machine, routes: list[Route]) -> tuple[PlacedDrive, ...]:
    names = {route.drive.name for route in routes}
    return tuple(placed for placed in machine.drives if placed.drive.name in names)


def _drive(machine: Machine, routes: list[Route]) -> Target:
    namespace = routes[0].namespace
    return Target(
        path=f"/dev/{namespace.name}",
        span_bytes=namespace.size_bytes or 0,
        block_bytes=namespace.block_bytes or SECTOR_BYTES,
        drives=_drives_on(machine, routes),
        routes=tuple(routes),
        stack=tuple(machine.blocks.stack_below(namespace.name)),
        kind=TargetKind.DRIVE,
    )


def _block(system: System, machine: Machine, block: Block) -> Target:
    stack = tuple(machine.blocks.stack_below(block.name))
    routes = _routes_into(machine, {each.name for each in stack})
    return Target(
        path=f"/dev/{block.name}",
        span_bytes=size_bytes_of(system, block),
        block_bytes=block_bytes_of(system, stack),
        drives=_drives_on(machine, routes),
        routes=tuple(routes),
        stack=stack,
        kind=TargetKind.BLOCK,
        identity=identity_of(system, machine.blocks, block),
    )


def _folder(system: System, machine: Machine, folder: str, mount: Mount | None) -> Target:
    stack = machine.layers.stack_of(mount) if mount else ()
    file_system = mount.file_system if mount else None
    _log.debug("%r is on %s, over %s", folder, file_system, [block.name for block in stack])
    routes = _routes_into(machine, {block.name for block in stack})
    return Target(
        path=folder,
        span_bytes=0,
        block_bytes=block_bytes_of(system, stack),
        drives=_drives_on(machine, routes),
        routes=tuple(routes),
        stack=stack,
        mount=mount,
        memory=machine.layers.memory_beneath(mount) if mount else None,
    )
