"""Swap areas as values that the journal can take back: those that we make, and those turned off."""

import os
import uuid

from nvmetune_core.durable import remove_file, replace_file
from nvmetune_core.errors import Failed, printable
from nvmetune_core.machine.blocks import BlockGraph, read_mounts
from nvmetune_core.machine.drives import Namespace, read_drives, routes_to
from nvmetune_core.machine.memory import read_meminfo
from nvmetune_core.machine.swap import PRIORITY, SWAP_ID, SWAP_OFF_ID, SwapArea, read_swap
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT, Control
from nvmetune_core.tunables.tunable import Tunable

UNTIL_RESTART, KEPT = "in use until restart", "in use at every boot"
FOLDER_NAME, OFF = "nvmetune-swap", "off"
_UNITS, _PARTIAL = "/etc/systemd/system", ".nvmetune.partial"
_UUID_PLACE = slice(1036, 1052)
_USABLE_SHARE = 0.9
_UNIT = f"""\
# Written by nvmetune. `nvmetune undo` removes it.
[Unit]
Description=Swap that nvmetune made
ConditionKernelCommandLine=!nvmetune.off
# So that a missing drive does not hold up the boot.
DefaultDependencies=no
Conflicts=umount.target
Before=umount.target
RequiresMountsFor={{0}}

[Swap]
What={{0}}
Priority={PRIORITY}
"""


def area_at(system: System, path: str) -> SwapArea | None:
    return next((a for a in read_swap(system, BlockGraph(system)) if a.path == path), None)


def _turn_off(system: System, area: SwapArea) -> None:
    available_bytes = read_meminfo(system).get("MemAvailable", 0)
    if area.used_bytes > _USABLE_SHARE * available_bytes:
        raise Failed(
            f"{printable(area.path, 300)} stays in use: it holds {area.used_bytes >> 20:,} MiB, "
            f"and only {available_bytes >> 20:,} MiB of memory are free. Close some programs."
        )
    system.run_boot_tool(["swapoff", area.path])


class _OurArea(Control):
    """Its tools run outside the sandbox, which has neither swapon nor a writable file system."""

    durable = several_steps = always_ours = True

    def __init__(self, system: System, key: str, location: str, lasting_path: str) -> None:
        super().__init__(system, key, location)
        self._lasting_path = lasting_path
        name = lasting_path.strip("/").replace("-", r"\x2d").replace("/", "-") + ".swap"
        self._unit, self._link = f"{_UNITS}/{name}", f"{_UNITS}/multi-user.target.wants/{name}"

    def read(self) -> str | None:
        if area_at(self.system, self._path()):
            return KEPT if self.system.exists(self._link) else UNTIL_RESTART
        return "not in use" if self._is_made() or self.system.exists(self._unit) else ABSENT

    def write(self, text: str) -> None:
        system = self.system
        if text == ABSENT:
            if area := area_at(system, self._path()):
                _turn_off(system, area)
            self._set_unit(False)
            if self._is_made():
                self._remove()
            return
        self._make()
        system.run_boot_tool(["swapon", f"--priority={PRIORITY}", self._path()])
        self._set_unit(text == KEPT)

    def _set_unit(self, wanted: bool) -> None:
        unit, link = self.system.path(self._unit), self.system.path(self._link)
        remove_file(self.system.path(f"{_UNITS}/{_PARTIAL}"))
        if wanted:
            replace_file(unit, _UNIT.format(self._lasting_path).encode(), 0o644, _PARTIAL)
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(f"../{os.path.basename(unit)}", link)
        elif os.path.exists(unit):
            remove_file(link)
            remove_file(unit)
        else:
            return
        self.system.run(["systemctl", "daemon-reload"])

    def _path(self) -> str:
        raise NotImplementedError

    def _is_made(self) -> bool:
        raise NotImplementedError

    def _make(self) -> None:
        raise NotImplementedError

    def _remove(self) -> None:
        raise NotImplementedError


class SwapDrive(_OurArea):
    """It is known by a UUID that follows from the drive's WWID, so no other's is ever wiped."""

    def __init__(self, system: System, wwid: str) -> None:
        self._uuid = uuid.uuid5(uuid.NAMESPACE_URL, f"nvmetune:swap:{wwid}")
        super().__init__(system, wwid, "swap on the whole drive", f"/dev/disk/by-uuid/{self._uuid}")

    def _namespace(self) -> Namespace | None:
        routes = routes_to(read_drives(self.system), self.key)
        return routes[0].namespace if routes else None

    def _path(self) -> str:
        return f"/dev/{namespace.name}" if (namespace := self._namespace()) else ""

    def _is_made(self) -> bool:
        if not (path := self._path()):
            return False
        with open(self.system.path(path), "rb") as drive:
            header = drive.read(os.sysconf("SC_PAGE_SIZE"))
        return header.endswith(b"SWAPSPACE2") and header[_UUID_PLACE] == self._uuid.bytes

    def _make(self) -> None:
        self._remove()
        self.system.run_boot_tool(["mkswap", "-L", "nvmetune", "-U", str(self._uuid), self._path()])

    def _remove(self) -> None:
        self.system.run_boot_tool(["wipefs", "--all", self._path()])  # It refuses a drive in use.


class SwapFile(_OurArea):
    """Its key is the folder on which its file system is mounted."""

    def __init__(self, system: System, mounted_on: str, size_bytes: int = 0) -> None:
        self._folder, self._size_bytes = os.path.join(mounted_on, FOLDER_NAME), size_bytes
        super().__init__(system, mounted_on, f"the swap file {self._path()}", self._path())

    def _file_system(self) -> str:
        mounts = [mount for mount in read_mounts(self.system, "1") if mount.folder == self.key]
        if not mounts:
            raise Failed(f"Nothing is mounted on {self.key}. Mount it, and undo again.")
        return mounts[-1].file_system

    def _path(self) -> str:
        return f"{self._folder}/swap"

    def _is_made(self) -> bool:
        self._file_system()
        return os.path.lexists(self.system.path(self._folder))

    def _make(self) -> None:
        # On btrfs, a subvolume of its own leaves the rest free to be snapshotted.
        is_btrfs, path = self._file_system() == "btrfs", self._path()
        for command in (
            ["btrfs", "subvolume", "create", self._folder] if is_btrfs else ["mkdir", self._folder],
            ["install", "--mode=600", "/dev/null", path],
            *[["chattr", "+C", path]] * is_btrfs,
            ["fallocate", f"--length={self._size_bytes}", path],
            ["mkswap", path],
        ):
            self.system.run_boot_tool(command)

    def _remove(self) -> None:
        self.system.run_boot_tool(["rm", "--force", "--dir", self._path(), self._folder])


class ExistingArea(Control):
    """Reads `off`, or its priority. The kernel numbers the negative ones anew each time."""

    def __init__(self, system: System, path: str) -> None:
        super().__init__(system, path, f"the swap area {printable(path, 300)}")

    def read(self) -> str | None:
        area = area_at(self.system, self.key)
        return f"priority {max(area.priority, -1)}" if area else OFF

    def write(self, text: str) -> None:
        if text != OFF:
            self.system.run_boot_tool(["swapon", f"--priority={text.split()[1]}", self.key])
        elif area := area_at(self.system, self.key):
            _turn_off(self.system, area)


def _our_area(system: System, key: str) -> Control:
    return SwapFile(system, key) if key.startswith("/") else SwapDrive(system, key)


# Not in the core's catalog, so that no plan can name them.
SWAP = Tunable(SWAP_ID, "Swap", {UNTIL_RESTART, KEPT}, lambda *_: [], by_key=_our_area)
SWAP_OFF = Tunable(SWAP_OFF_ID, "Earlier swap", {OFF}, lambda *_: [], by_key=ExistingArea)
