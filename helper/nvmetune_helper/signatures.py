"""What a disk or a partition holds, found without opening it for writing."""

import json
import re
from typing import NamedTuple

from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.system import System

_ARRAY = "a RAID array"
_CLUSTER = "a cluster's file system"
_HIBERNATED = "a hibernated system"
_MAPPED = "a device-mapper volume"
#: Data that can be in use elsewhere, or later, without any sign of it in the running kernel.
_WHOLES = {
    "LVM1_member": "an LVM volume group",
    "LVM2_member": "an LVM volume group",
    "crypto_LUKS": "a LUKS encrypted volume",
    "BitLocker": "a BitLocker encrypted volume",
    "cs_fvault2": "a FileVault encrypted volume",
    "zfs_member": "a ZFS pool",
    "bcache": "a bcache set",
    "ceph_bluestore": "a Ceph cluster",
    "stratis": "a Stratis pool",
    "mpool": "a storage pool",
    "oracleasm": "an Oracle ASM disk group",
    **dict.fromkeys(("VMFS", "VMFS_volume_member"), "a VMware datastore"),
    **dict.fromkeys(("drbd", "drbdmanage_control_volume", "drbdproxy_datalog"), "a DRBD mirror"),
    **dict.fromkeys(("ocfs", "ocfs2", "gfs", "gfs2"), _CLUSTER),
    **dict.fromkeys(("jbd", "xfs_external_log"), "another drive's file system, as its journal"),
    **dict.fromkeys(("DM_integrity", "DM_verity_hash", "DM_snapshot_cow", "vdo"), _MAPPED),
    **dict.fromkeys(("swsuspend", "tuxonice"), _HIBERNATED),
}
#: Windows marks its members by the partition's type, and util-linux knows no signature of theirs.
_PARTITION_WHOLES = {
    "e75caf8f-f680-4cee-afa3-b001e56efc2d": "a Windows storage pool",
    "af9b60a0-1431-4f62-bc68-3311714a69ad": "a Windows dynamic volume",
    "0x42": "a Windows dynamic volume",
}
#: Where a superblock counts its file system's devices: the offset and the length in bytes.
_DEVICE_COUNTS = {"btrfs": (0x10088, 8), "bcachefs": (0x107B, 1)}


class Probe(NamedTuple):
    name: str
    size_bytes: int
    signatures: list[str]
    label: str
    partition_type: str
    partition_uuid: str
    #: The names that fstab could know it by, such as ("UUID", ...), with values in lower case.
    tags: frozenset[tuple[str, str]]
    #: The array, pool or locked volume that it is a part of.
    belongs_to: str | None


def probe(system: System, name: str, folder: str) -> Probe:
    path = system.path(f"/dev/{name}")
    listing = system.run(["wipefs", "--no-act", "--json", "--output", "TYPE,UUID,LABEL", path])
    found = json.loads(listing)["signatures"] if listing.strip() else []
    signatures = list(dict.fromkeys(each["type"] for each in found))
    partition = _partition_entry(system, path)
    tags = [(tag, each[tag.lower()]) for each in found for tag in ("UUID", "LABEL")]
    tags += [("PARTUUID", partition.get("UUID")), ("PARTLABEL", partition.get("NAME"))]
    labels = [each["label"] for each in found if each["label"]]
    wholes = [_whole_of(path, signature) for signature in signatures]
    wholes.append(_PARTITION_WHOLES.get(partition.get("TYPE", "")))
    return Probe(
        name=name,
        size_bytes=(system.read_int(f"{folder}/size") or 0) * SECTOR_BYTES,
        signatures=signatures,
        label=labels[0] if labels else partition.get("NAME", ""),
        partition_type=partition.get("TYPE", ""),
        partition_uuid=partition.get("UUID", ""),
        tags=frozenset((tag, value.lower()) for tag, value in tags if value),
        belongs_to=next(filter(None, wholes), None),
    )


def _partition_entry(system: System, path: str) -> dict[str, str]:
    # It fails where it finds nothing.
    shown = system.run(["blkid", "--probe", "--output", "udev", path], check=False)
    fields = re.findall(r"^ID_PART_ENTRY_(\w+)=(.*)$", shown, re.MULTILINE)
    return {name: _unescape(value) for name, value in fields}


def _unescape(text: str) -> str:
    return re.sub(r"\\x([0-9a-f]{2})", lambda match: chr(int(match[1], 16)), text)


def _whole_of(path: str, signature: str) -> str | None:
    if signature in _DEVICE_COUNTS:
        offset, length = _DEVICE_COUNTS[signature]
        with open(path, "rb") as device:
            device.seek(offset)
            devices = int.from_bytes(device.read(length), "little")
        return f"a {signature} file system on {devices} devices" if devices > 1 else None
    return _WHOLES.get(signature, _ARRAY if signature.endswith("_member") else None)
