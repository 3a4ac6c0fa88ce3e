"""A target as a result records it."""

from typing import Annotated

from msgspec import Meta, Struct

from nvmetune.units import format_size, join_words
from nvmetune_core.ids import Id
from nvmetune_core.machine.blocks import BlockKind


class TargetKind(Id):
    FOLDER = "folder"
    DRIVE = "drive"
    #: A partition, a volume or an array. It is only read.
    BLOCK = "block"
    #: SPDK's null device.
    NULL = "null"
    #: All that a network study's target exports.
    FABRIC = "fabric"
    #: The memory that a paging load maps, and the swap behind it.
    MEMORY = "memory"


class TargetSummary(Struct):
    kind: TargetKind
    path: str
    span_bytes: Annotated[int, Meta(ge=0, le=2**62)]
    #: The NVMe controllers that it lies on.
    drives: list[str] = []
    model: str | None = None
    file_system: str | None = None
    #: A drive's WWID, or what names a block across restarts.
    wwid: str | None = None
    #: At the start of the study.
    preconditioning: str = ""
    block_kind: BlockKind | None = None
    #: A block's name with the device mapper.
    volume_name: str | None = None

    @property
    def title(self) -> str:
        if self.block_kind:
            return f"{self.path} on {self.model}" if self.model else self.path
        return self.model or (
            f"The folder {self.path}" if self.kind is TargetKind.FOLDER else self.path
        )

    @property
    def description(self) -> str:
        if self.kind is TargetKind.NULL:
            return "SPDK's null device, which touches no drive"
        if self.kind in (TargetKind.FABRIC, TargetKind.MEMORY):
            return self.path
        if self.block_kind:
            name = f"{self.volume_name}, {self.path}" if self.volume_name else self.path
            beneath = f", on {join_words(self.drives)}" if self.drives else ""
            return f"The {self.block_kind.words} {name} ({format_size(self.span_bytes)}){beneath}"
        if self.kind is TargetKind.DRIVE:
            return f"The whole drive {self.path} ({format_size(self.span_bytes)})"
        place = self.path + (f" ({self.file_system})" if self.file_system else "")
        if not self.span_bytes:
            return f"The folder {place}"
        return f"A scratch file of {format_size(self.span_bytes, binary=True)} in {place}"
