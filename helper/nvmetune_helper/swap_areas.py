"""The swap areas that nvmetune makes, as values that the journal can take back."""

import contextlib
import os
import uuid
from collections.abc import Sequence

from nvmetune_core.durable import remove_file, replace_file
from nvmetune_core.errors import Failed
from nvmetune_core.ids import Id
from nvmetune_core.machine.blocks import BlockGraph, read_mounts
from nvmetune_core.machine.drives import Namespace, read_drives, routes_to
from nvmetune_core.machine.swap import PRIORITY, SWAP_ID
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT, Control
from nvmetune_core.tunables.outside_plans import OUTSIDE_PLANS
from nvmetune_helper import hibernation
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.signatures import probe
from nvmetune_helper.swap_off import area_at, check_pages_fit

FOLDER_NAME = "nvmetune-swap"
_UNITS = "/etc/systemd/system"
_PARTIAL = ".nvmetune.partial"
_UUID_PLACE = slice(1036, 1052)
_HEAD_BYTES = 1 << 20
_UNIT = """\
# Written by nvmetune. `nvmetune undo` removes it.
[Unit]
Description=Swap that nvmetune made
ConditionKernelCommandLine=!nvmetune.off
# So that a missing drive does not hold up the boot.
DefaultDependencies=no
Conflicts=umount.target
Before=umount.target
# The area that comes last gets the lowest of the kernel's own priorities.
After=swap.target
RequiresMountsFor={0}

[Swap]
What={0}
"""


class Use(Id):
    """What an area of ours reads, if it is there at all."""

    UNUSED = "unused"
    UNTIL_RESTART = "until-restart"
    AT_EVERY_BOOT = "at-every-boot"


class OurArea(Control):
    """Its tools run outside the sandbox, which has neither swapon nor a writable file system."""

    durable = True
    several_steps = True
    always_ours = True

    def __init__(self, system: System, key: str, location: str, lasting_path: str) -> None:
        super().__init__(system, key, location)
        self._lasting_path = lasting_path
        #: None leaves it to the kernel, which then ranks it lowest.
        self.priority: int | None = PRIORITY
        #: The paths of nvmetune's other areas, which are nobody's place to hibernate.
        self.others_of_ours: Sequence[str] = ()
        #: Whether the user lets it become the place that the machine hibernates to.
        self.may_be_hibernated_to = False
        name = lasting_path.strip("/").replace("-", r"\x2d").replace("/", "-") + ".swap"
        self._unit = f"{_UNITS}/{name}"
        self._link = f"{_UNITS}/multi-user.target.wants/{name}"

    def read(self) -> str | None:
        if area_at(self.system, self.path()):
            return Use.AT_EVERY_BOOT if self.system.exists(self._link) else Use.UNTIL_RESTART
        return Use.UNUSED if self._is_made() or self.system.exists(self._unit) else ABSENT

    def write(self, text: str) -> None:
        system = self.system
        if text == ABSENT:
            if area := area_at(system, self.path()):
                check_pages_fit(system, area)
                system.run_boot_tool(["swapoff", area.path])
            self.use_at_boot(False)
            self._remove()
            return
        if not self.may_be_hibernated_to:
            self.spare_the_initramfs()
        self._make()
        options = [] if self.priority is None else [f"--priority={self.priority}"]
        system.run_boot_tool(["swapon", *options, self.path()])
        self.use_at_boot(text == Use.AT_EVERY_BOOT)

    def use_at_boot(self, wanted: bool) -> None:
        unit = self.system.path(self._unit)
        link = self.system.path(self._link)
        remove_file(self.system.path(f"{_UNITS}/{_PARTIAL}"))
        if wanted:
            content = _UNIT.format(self._lasting_path)
            if self.priority is not None:
                content += f"Priority={self.priority}\n"
            replace_file(unit, content.encode(), 0o644, _PARTIAL)
            os.makedirs(os.path.dirname(link), exist_ok=True)
            if not os.path.lexists(link):
                os.symlink(f"../{os.path.basename(unit)}", link)
        elif os.path.exists(unit):
            remove_file(link)
            remove_file(unit)
        else:
            return
        self.system.run(["systemctl", "daemon-reload"])

    def spare_the_initramfs(self) -> None:
        """Only a device can become the one that it resumes from."""

    def is_encrypted(self, graph: BlockGraph) -> bool:
        return False

    def path(self) -> str:
        raise NotImplementedError

    def _is_made(self) -> bool:
        raise NotImplementedError

    def _make(self) -> None:
        raise NotImplementedError

    def _remove(self) -> None:
        """With the pages that were swapped out to it."""
        raise NotImplementedError


class SwapDrive(OurArea):
    """It is known by a UUID that follows from the drive's WWID, so no other's is ever wiped."""

    def __init__(self, system: System, wwid: str, used_bytes: int = 0) -> None:
        """With `used_bytes`, the area is only that much of the drive."""
        self._used_bytes = used_bytes
        self._uuid = uuid.uuid5(uuid.NAMESPACE_URL, f"nvmetune:swap:{wwid}")
        super().__init__(system, wwid, "swap on the whole drive", f"/dev/disk/by-uuid/{self._uuid}")

    def _namespace(self) -> Namespace | None:
        routes = routes_to(read_drives(self.system), self.key)
        return routes[0].namespace if routes else None

    def path(self) -> str:
        return f"/dev/{namespace.name}" if (namespace := self._namespace()) else ""

    def _is_made(self) -> bool:
        if not (path := self.path()):
            return False
        with open(self.system.path(path), "rb") as drive:
            header = drive.read(os.sysconf("SC_PAGE_SIZE"))
        return header.endswith(b"SWAPSPACE2") and header[_UUID_PLACE] == self._uuid.bytes

    def spare_the_initramfs(self) -> None:
        hibernation.pin_resume_device(self.system, str(self._uuid), self.others_of_ours)

    def _make(self) -> None:
        self._wipe_signatures()
        command = ["mkswap", "-L", "nvmetune", "-U", str(self._uuid), self.path()]
        if self._used_bytes:
            command.append(str(self._used_bytes >> 10))
        self.system.run_boot_tool(command)

    def _remove(self) -> None:
        if not (namespace := self._namespace()):
            self.left_to_the_user = (
                "The drive is not there, so what was swapped out to it was not cleared. "
                "`blkdiscard` does that."
            )
        elif self._is_made() and self._was_reused(namespace):
            self.system.run_boot_tool(["wipefs", "--all", "--force", "--types=swap", self.path()])
            self.left_to_the_user = "The drive holds something else now, so it was not discarded."
        elif self._is_made():
            self._discard(namespace)
        hibernation.unpin_resume_device(self.system, str(self._uuid))

    def _was_reused(self, namespace: Namespace) -> bool:
        """A partition table or an array can be made on it and leave our header as it was."""
        return probe(self.system, namespace.name, namespace.folder).signatures != ["swap"]

    def _discard(self, namespace: Namespace) -> None:
        """The header goes last, so that after a crash the area is still known for ours."""
        system = self.system
        size_bytes = namespace.size_bytes or 0
        assert isinstance(system, RootSystem)
        pieces = [(_HEAD_BYTES, size_bytes - _HEAD_BYTES), (0, _HEAD_BYTES)]
        descriptor = system.open_disk(namespace, os.O_RDWR | os.O_EXCL)
        try:
            with contextlib.suppress(OSError):
                for offset, length in pieces:
                    system.discard(descriptor, offset, length)
            if self._is_made():  # The drive has no discard, or goes on showing what it held.
                for offset, length in pieces:
                    system.zero_out(descriptor, offset, length)
        finally:
            os.close(descriptor)

    def _wipe_signatures(self) -> None:
        self.system.run_boot_tool(["wipefs", "--all", self.path()])  # It refuses a drive in use.


class SwapFile(OurArea):
    """Its key is the folder on which its file system is mounted."""

    def __init__(self, system: System, mounted_on: str, size_bytes: int = 0) -> None:
        self._folder = os.path.join(mounted_on, FOLDER_NAME)
        self._size_bytes = size_bytes
        super().__init__(system, mounted_on, f"the swap file {self.path()}", self.path())

    def _file_system(self) -> str:
        mounts = [mount for mount in read_mounts(self.system, "1") if mount.folder == self.key]
        if not mounts:
            raise Failed(f"Nothing is mounted on {self.key}. Mount it, and undo again.")
        return mounts[-1].file_system

    def path(self) -> str:
        return f"{self._folder}/swap"

    def is_encrypted(self, graph: BlockGraph) -> bool:
        stack = graph.stack_holding(self.key)
        return bool(stack) and graph.is_encrypted(stack[0].name)

    def _is_made(self) -> bool:
        self._file_system()
        return os.path.lexists(self.system.path(self._folder))

    def _make(self) -> None:
        run = self.system.run_boot_tool
        is_btrfs = self._file_system() == "btrfs"
        path = self.path()
        if is_btrfs:  # A subvolume of its own leaves the rest free to be snapshotted.
            run(["btrfs", "subvolume", "create", self._folder])
        else:
            run(["mkdir", self._folder])
        run(["install", "--mode=600", "/dev/null", path])
        if is_btrfs:
            run(["chattr", "+C", path])
        run(["fallocate", f"--length={self._size_bytes}", path])
        run(["mkswap", path])

    def _remove(self) -> None:
        if not self._is_made():
            return
        if self.system.exists(self.path()):  # Its blocks would else keep the pages, though free.
            self.system.run_boot_tool(["shred", "--iterations=0", "--zero", self.path()])
        self.system.run_boot_tool(["rm", "--force", "--dir", self.path(), self._folder])


def our_area(system: System, key: str) -> OurArea:
    return SwapFile(system, key) if key.startswith("/") else SwapDrive(system, key)


SWAP = OUTSIDE_PLANS[SWAP_ID]._replace(
    values={Use.UNTIL_RESTART, Use.AT_EVERY_BOOT}, by_key=our_area
)
