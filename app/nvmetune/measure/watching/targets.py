"""What a watch looks at."""

from collections.abc import Sequence
from dataclasses import replace

from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.machine.target_lookup import suggest_folder, target_to_check
from nvmetune_core.errors import Refused
from nvmetune_core.machine.blocks import Block, BlockKind


def targets_to_watch(host: Host, machine: Machine, names: Sequence[str]) -> list[Target]:
    def named(name: str) -> Target:
        return target_to_check(host.system, machine, name, captured=False)

    targets = list({target.path: target for target in map(named, names)}.values())
    for target in targets:
        if not target.disks:
            raise Refused(
                f"The kernel names no disk beneath {target.name}, so there is nothing to watch. "
                "Give a folder on a drive, or the drive itself."
            )
    if targets:
        return targets
    if (folder := suggest_folder(machine, None)) and (worked_from := named(folder)).disks:
        targets.append(worked_from)
    for placed in machine.drives:
        for namespace in placed.drive.namespaces:
            seen = {disk.name for target in targets for disk in target.disks}
            if namespace.name not in seen and not namespace.hidden:
                targets.append(named(namespace.name))
    if not targets:
        raise Refused("No drive was found to watch. Give a folder or a device with --target.")
    return targets


def as_one(targets: Sequence[Target]) -> Target:
    """The first, with the devices of the others beside its own."""
    return replace(
        targets[0],
        drives=tuple({d.drive.name: d for target in targets for d in target.drives}.values()),
        routes=tuple(dict.fromkeys(route for target in targets for route in target.routes)),
        stack=tuple(dict.fromkeys(block for target in targets for block in target.stack)),
    )


def devices_of(targets: Sequence[Target]) -> list[Block]:
    """The layers, and then the disks. A partition beneath a volume would repeat its figures."""
    layers = [
        block
        for target in targets
        for place, block in enumerate(target.stack)
        if block.is_volume or (block.kind is BlockKind.PARTITION and not place)
    ]
    return list(dict.fromkeys([*layers, *as_one(targets).disks]))
