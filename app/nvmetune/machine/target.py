"""A folder, a whole drive or a device on drives, with all that lies beneath it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from nvmetune.errors import BadInput
from nvmetune.machine import obstacles
from nvmetune.machine.links import joint_limit_mb_s
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune.machine.target_summary import TargetKind, TargetSummary
from nvmetune.units import MIB
from nvmetune_core.errors import Refused
from nvmetune_core.machine.blocks import Block, Mount
from nvmetune_core.machine.drives import Route
from nvmetune_core.subjects import Subject

SPDK_NULL = "spdk:null"


class Unusable(Refused):
    """The target is there, and in no state to be measured."""


@dataclass(frozen=True, eq=False)
class Target:
    path: str
    #: What a load ranges over: the drive, or the scratch file. A folder that is only checked has 0.
    span_bytes: int
    block_bytes: int
    #: The NVMe drives underneath, and the ways to their namespaces.
    drives: tuple[PlacedDrive, ...]
    routes: tuple[Route, ...]
    #: Every block device from the file system's own down to the disks.
    stack: tuple[Block, ...]
    kind: TargetKind = TargetKind.FOLDER
    mount: Mount | None = None
    #: The targets that this one joins, for a job that uses them all.
    joined: tuple["Target", ...] = ()
    #: The kernel's name for a device on the drive, of which only a window is read.
    layer: str = ""
    fixed_limit_mb_s: int | None = None
    #: For a folder whose data stays in RAM, the layer that keeps it there.
    memory: str | None = None
    #: What names a partition, a volume or an array across restarts.
    identity: str = ""

    @property
    def is_drive(self) -> bool:
        return self.kind is TargetKind.DRIVE

    @property
    def is_block(self) -> bool:
        return self.kind is TargetKind.BLOCK

    @property
    def is_device(self) -> bool:
        """Whether a load reaches it through the helper, with no file system between."""
        return self.is_drive or self.is_block

    @property
    def is_folder(self) -> bool:
        return self.kind is TargetKind.FOLDER

    @property
    def is_storage(self) -> bool:
        """Whether it is a folder or a device of this machine."""
        return self.is_device or self.is_folder

    @property
    def disks(self) -> list[Block]:
        """The bottom of its stack."""
        return [block for block in self.stack if block.is_disk]

    @property
    def volumes(self) -> list[Block]:
        """The layers that do work of their own, from the top. A partition only adds an offset."""
        return [block for block in self.stack if block.is_volume]

    @property
    def other_disks(self) -> list[Block]:
        """Its disks that are not NVMe namespaces."""
        namespaces = {route.namespace.name for route in self.routes}
        return [disk for disk in self.disks if disk.name not in namespaces]

    @property
    def members(self) -> tuple["Target", ...]:
        return self.joined or (self,)

    @property
    def limit_mb_s(self) -> int | None:
        """What its drives' links can carry together. None unless every link is known."""
        if (
            not self.is_storage
            or not self.drives
            or not all(member.drives for member in self.members)
        ):
            return self.fixed_limit_mb_s
        return joint_limit_mb_s([(placed.link, placed.uplinks) for placed in self.drives])

    @property
    def own_links_mb_s(self) -> int | None:
        own = joint_limit_mb_s([(placed.link, []) for placed in self.drives])
        return self.limit_mb_s and (own or self.limit_mb_s)

    @property
    def wwid(self) -> str:
        """A block's is its own, so that nothing meant for it can reach the drive beneath."""
        return self.identity if self.is_block else self.routes[0].namespace.wwid or ""

    @property
    def subject(self) -> Subject:
        """A device, as the helper knows it under a lease."""
        if self.is_block or self.layer:
            return Subject.block(self.stack[0].name)
        return Subject.drive(self.wwid)

    @property
    def name(self) -> str:
        if self.joined:
            return ", ".join(member.name for member in self.joined)
        if self.is_block:
            return self.stack[0].name
        return self.routes[0].namespace.name if self.is_drive else shown_path(self.path)

    def check_writable(self) -> None:
        """For writes straight to a drive. A folder is tried with a scratch file."""
        if self.is_block:
            block = self.stack[0]
            raise Refused(
                f"nvmetune only reads the {block.kind.words} {block.label}: writing to it would "
                "destroy what it holds. Choose a study that only reads, or the workload randread. "
                "For writes, measure a folder on it."
            )
        if self.is_drive:
            check_writable(self.routes)

    def summary(self) -> TargetSummary:
        models = dict.fromkeys(placed.drive.model for placed in self.drives)
        return TargetSummary(
            kind=self.kind,
            path=shown_path(self.path),
            span_bytes=self.span_bytes,
            drives=[placed.drive.name for placed in self.drives],
            model=", ".join(filter(None, models)) or None,
            file_system=self.mount.file_system if self.mount else None,
            wwid=self.wwid if self.is_device else None,
            block_kind=self.stack[0].kind if self.is_block else None,
            volume_name=self.stack[0].mapper_name if self.is_block else None,
        )


def join(targets: Sequence[Target]) -> Target:
    first = targets[0]
    if len(targets) == 1:
        return first
    if len({target.kind for target in targets}) > 1:
        raise BadInput(
            "One job cannot mix folders and whole drives, or either with partitions and volumes. "
            "Give only one kind."
        )
    return Target(
        path=first.path,
        span_bytes=min(target.span_bytes for target in targets) // MIB * MIB,
        block_bytes=max(target.block_bytes for target in targets),
        drives=tuple({d.drive.name: d for target in targets for d in target.drives}.values()),
        routes=tuple(dict.fromkeys(route for target in targets for route in target.routes)),
        stack=tuple(dict.fromkeys(block for target in targets for block in target.stack)),
        kind=first.kind,
        joined=tuple(targets),
    )


def check_writable(routes: Sequence[Route]) -> None:
    for route in routes:
        if reason := obstacles.why_unwritable(route.namespace):
            raise Refused(
                f"{reason} So nvmetune does not write to it. It can measure reads: choose a "
                "study that only reads, or the workload randread."
            )


def check_readable(routes: Sequence[Route]) -> None:
    """One open way is enough: shared storage and mirrors go on without the others."""
    found = [obstacles.of_route(route) for route in routes]
    blocking = [each for each in found if each and not each.allows_reading]
    if blocking and len(blocking) == len(routes):
        raise Unusable(blocking[0].explanation)


def shown_path(path: str) -> str:
    """A name that is not valid UTF-8 still has to go into JSON."""
    return os.fsencode(path).decode(errors="replace")
