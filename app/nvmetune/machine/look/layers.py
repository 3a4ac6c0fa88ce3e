"""Each block device under a target, and the arrays that work in the background on its disks."""

import os
import re

from nvmetune.machine.disk_counts import queue_folders, read_block_counts
from nvmetune.machine.look.model import Layer, Resync, UsbLink
from nvmetune.machine.look.reading import read_count
from nvmetune.machine.scheduler import read_schedulers
from nvmetune.machine.target import Target
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.machine.read_ahead import READ_AHEAD, better_read_ahead_kib
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import Attribute

#: Flash is written in pages of at least this size, whatever blocks a drive claims.
_PAGE_BYTES = 4096
_RESYNCS = ("resync", "recover", "check", "repair", "reshape")
#: The USB device, its interface, and below that the SCSI device.
_USB_PATH = re.compile(
    r"(?P<device>.*/(?P<port>[0-9]+-[0-9.]+))/(?P<interface>(?P=port):[0-9.]+)"
    r"/host[0-9]+/target[0-9:]+/(?P<scsi>[0-9:]+)/block/"
)


def read_layers(system: System, blocks: BlockGraph, target: Target) -> list[Layer]:
    return [_layer(system, blocks, target, block) for block in target.stack if block.folder]


def _layer(system: System, blocks: BlockGraph, target: Target, block: Block) -> Layer:
    layer = Layer(
        name=block.name,
        kind=block.kind,
        number=block.number or "",
        volume_name=block.mapper_name or "",
        below=[lower.name for lower in blocks.directly_below(block.name)],
        counts=read_block_counts(system, target, block),
    )
    if block.kind is BlockKind.PARTITION:
        _add_alignment(layer, system, block)
        return layer
    queue = f"{block.folder}/queue"
    layer.block_bytes = read_count(system, f"{queue}/logical_block_size")
    layer.misaligned_bytes = read_count(system, f"{block.folder}/alignment_offset")
    layer.read_ahead_kib = read_count(system, f"{block.folder}/{READ_AHEAD}")
    stack = blocks.stack_below(block.name)
    layer.better_read_ahead_kib = better_read_ahead_kib(system, block, stack)
    if (discard_bytes := system.read_int(f"{queue}/discard_max_bytes")) is not None:
        layer.passes_discards = discard_bytes > 0
    if block.kind is BlockKind.RAID:
        layer.missing_members = read_count(system, f"{block.folder}/md/degraded") or 0
    elif block.kind is BlockKind.ENCRYPTED:
        layer.crypt_type = (system.read(f"{block.folder}/dm/uuid") or "CRYPT-").split("-")[1]
    elif block.is_disk:
        _add_disk(layer, system, target, block)
    return layer


def _add_alignment(layer: Layer, system: System, partition: Block) -> None:
    """The kernel's own `alignment_offset` is 0 on a drive that claims 512-byte blocks."""
    layer.start_sector = read_count(system, f"{partition.folder}/start")
    if layer.start_sector is not None:
        layer.misaligned_bytes = layer.start_sector * SECTOR_BYTES % _PAGE_BYTES


def _add_disk(layer: Layer, system: System, target: Target, disk: Block) -> None:
    queue = f"{queue_folders(target, disk)[0]}/queue"
    routes = [route for route in target.routes if route.namespace.name == disk.name]
    if routes:
        layer.controller = routes[0].drive.name
        layer.scheduler = next((each.name for each in read_schedulers(system, routes)), None)
    else:
        layer.scheduler = Attribute(system, f"{queue}/scheduler").read()
    layer.writeback_target_us = read_count(system, f"{queue}/wbt_lat_usec")
    if cache := system.read(f"{queue}/write_cache"):
        layer.gets_flushes = cache == "write back"
    layer.usb = _usb_link(system, disk)
    layer.rotates = system.read(f"{queue}/rotational") == "1"


def _usb_link(system: System, disk: Block) -> UsbLink | None:
    if not (path := _USB_PATH.match(disk.folder)):
        return None
    device = path["device"]
    speed = re.match("[0-9]{1,6}", system.read(f"{device}/speed") or "")
    ids = (system.read(f"{device}/{name}") or "" for name in ("idVendor", "idProduct"))
    return UsbLink(
        port=path["port"],
        scsi_address=path["scsi"],
        product=":".join(ids),
        speed_mbit=int(speed[0]) if speed else None,
        driver=system.link_name(os.path.join(device, path["interface"], "driver")) or "",
    )


def read_resyncs(system: System, blocks: BlockGraph, target: Target) -> list[Resync]:
    """An array on another partition of the same disk takes as much from it."""
    above = (block for disk in target.disks for block in blocks.stack_above(disk.name))
    found = []
    for array in dict.fromkeys(block for block in above if block.kind is BlockKind.RAID):
        action = system.read(f"{array.folder}/md/sync_action") or ""
        if action not in _RESYNCS:
            continue
        resync = Resync(array.name, action)
        if (speed_kib := read_count(system, f"{array.folder}/md/sync_speed")) is not None:
            resync.bytes_s = min(speed_kib, 1 << 40) << 10
        sectors = system.read(f"{array.folder}/md/sync_completed") or ""
        if done := re.fullmatch(r"([0-9]{1,18}) / ([1-9][0-9]{0,17})", sectors):
            resync.done_percent = min(100, 100 * int(done[1]) // int(done[2]))
        found.append(resync)
    return found
