"""The devices that the machine expects at its next boot, or at a path's next use."""

import contextlib
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from nvmetune_core.machine.blocks import unescape
from nvmetune_core.system import System
from nvmetune_helper.signatures import Probe

_TABLES = ("/etc/fstab", "/etc/crypttab", "/etc/integritytab", "/etc/veritytab")
_UNITS = "/etc/systemd/system"
_VARIABLES = "/sys/firmware/efi/efivars"
_GLOBAL = "8be4df61-93ca-11d2-aa0d-00e098032b8c"
_LOADER = "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
# Not only in a line's device field: options name logs, key files' devices and further members.
_TAG = re.compile(r"""(?<!\w)((?:PART)?(?:UUID|LABEL)|ID)=(?:"([^"]*)"|'([^']*)'|(\S+))""")
_PATH = re.compile(r"/dev/[^\s,]+")


def expecting(system: System, probe: Probe) -> Iterator[str]:
    """Each thing that counts on this disk or partition, as a sentence without its stop."""
    for table in _tables(system):
        lines = (line for line in system.lines(table) if not line.lstrip().startswith("#"))
        if any(_names(system, line, probe) for line in lines):
            yield f"{table} names {probe.name}"
    if _was_booted_from(system, probe):
        yield f"the machine starts from {probe.name}"


def _tables(system: System) -> list[str]:
    units = [f"{_UNITS}/{name}" for name in system.names(_UNITS, r".*\.(mount|swap)")]
    autofs_maps = [f"/etc/{name}" for name in system.names("/etc", r"auto\..*")]
    return [*_TABLES, *units, *autofs_maps]


def _names(system: System, line: str, probe: Probe) -> bool:
    paths = []
    for field in _PATH.findall(line):
        paths += [unescape(field), *unescape(field).split(":")]
    for tag, *spellings in _TAG.findall(line):
        text = unescape("".join(spellings))
        for value in {text, text.partition(",")[0]}:  # In a list of options, a comma ends it.
            if (tag, value.lower()) in probe.tags:
                return True
            paths.append(f"/dev/disk/by-{tag.lower()}/{value}")
    return any(system.resolve(path) == f"/dev/{probe.name}" for path in paths)


def _was_booted_from(system: System, probe: Probe) -> bool:
    try:
        identifier = uuid.UUID(probe.partition_uuid)
    except ValueError:
        return False
    by_loader = _variable(system, f"LoaderDevicePartUUID-{_LOADER}")
    if str(identifier).upper().encode("utf-16-le") in by_loader.upper():
        return True
    if not (current := _variable(system, f"BootCurrent-{_GLOBAL}")):
        return False
    entry = f"Boot{int.from_bytes(current, 'little'):04X}-{_GLOBAL}"
    return identifier.bytes_le in _variable(system, entry)


def _variable(system: System, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return Path(system.path(f"{_VARIABLES}/{name}")).read_bytes()[4:]  # After its attributes.
    return b""
