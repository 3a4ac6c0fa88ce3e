"""Keeps udev from looking into a connection's disks, whose volumes and arrays it would start."""

import hashlib
import os

from nvmetune_core.durable import remove_file, replace_file
from nvmetune_core.system import System

_UDEV = "/run/udev"
_PARTIAL = ".nvmetune.partial"
_EFFECTS = (
    # Nothing then says what a disk holds, and LVM, md and btrfs go by that. Nor does a file system
    # there get the links by which this machine's own are mounted.
    'ENV{UDEV_DISABLE_PERSISTENT_STORAGE_RULES_FLAG}="1"',
    'ENV{DM_UDEV_DISABLE_OTHER_RULES_FLAG}="1"',  # bcache looks by itself.
    'ENV{nompath}="1"',
    'ENV{SYSTEMD_READY}="0"',
    'ENV{UDISKS_IGNORE}="1"',
)


class Quarantine:
    """A rule for one subsystem. Without udev there is none, and nothing scans."""

    def __init__(self, system: System, nqn: str) -> None:
        self._system = system
        self._nqn = nqn
        digest = hashlib.sha256(nqn.encode()).hexdigest()[:16]
        self._file = f"{_UDEV}/rules.d/00-nvmetune-{digest}.rules"

    @property
    def is_in_force(self) -> bool:
        return self._system.exists(self._file)

    def begin(self) -> None:
        if not self._system.exists(_UDEV):
            return
        path = self._system.path(self._file)
        rule = ", ".join(['SUBSYSTEM=="block"', f'ATTRS{{subsysnqn}}=="{self._nqn}"', *_EFFECTS])
        text = f"# Written by nvmetune, for the length of one connection.\n{rule}\n"
        os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
        replace_file(path, text.encode(), 0o644, _PARTIAL)
        self._system.run(["udevadm", "control", "--reload"])

    def end(self) -> None:
        if self.is_in_force:
            remove_file(self._system.path(self._file))
            self._system.run(["udevadm", "control", "--reload"], check=False)
