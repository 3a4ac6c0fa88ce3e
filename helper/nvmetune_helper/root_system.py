"""What only root can do with the machine: open its disks, question its drives, run its tools."""

import ctypes
import fcntl
import os
import stat
import struct
from collections.abc import Callable, Sequence

from nvmetune_core.errors import Refused
from nvmetune_core.machine.drives import Namespace
from nvmetune_core.records import CONFIRM_WITHIN_S
from nvmetune_core.system import BOOT_TOOL_TIMEOUT_S, System, only_root_can_change, trusted_program

_TOOL_UNIT = "nvmetune-boot-tool.service"
_IOCTL_DISCARD, _IOCTL_ZERO_OUT = 0x1277, 0x127F
_IOCTL_NAMESPACE_ID = 0x4E40
_IOCTL_ADMIN_COMMAND = 0xC0484E41
_ADMIN_COMMAND = struct.Struct("=BBHIIIQQII6III")  # struct nvme_admin_cmd
_GET_LOG_PAGE, _IDENTIFY = 0x02, 0x06
_HEALTH_LOG, _HEALTH_BYTES, _IDENTIFY_BYTES = 0x02, 512, 4096
_KEEP_EVENTS = 1 << 15  # Reading the log must not clear an alert that a monitor waits for.
_ALL_NAMESPACES = 0xFFFFFFFF
_TIMEOUT_MS = 10_000


class RootSystem(System):
    #: Set once there is a bus to hold a profile on.
    power_hold: Callable[[bool], None] | None = None
    confirm_within_s: float = CONFIRM_WITHIN_S

    def hold_performance(self, held: bool) -> None:
        if self.power_hold is None:
            super().hold_performance(held)
        else:
            self.power_hold(held)

    def run_boot_tool(self, command: Sequence[str]) -> str:
        """Outside our sandbox, where the tool would miss other systems and drop their entries."""
        self.run(["systemctl", "stop", _TOOL_UNIT], check=False)  # One may have outlived a crash.
        launcher = [
            "systemd-run",
            "--wait",
            "--pipe",
            "--quiet",
            "--collect",
            f"--unit={_TOOL_UNIT}",
        ]
        launcher += [f"--property=RuntimeMaxSec={BOOT_TOOL_TIMEOUT_S}", "--"]
        return super().run_boot_tool([*launcher, trusted_program(command[0]), *command[1:]])

    def load_driver(self, *names: str) -> None:
        """The sandbox knows a kind of device only if its module was loaded when it was set up."""
        self.run_boot_tool(["modprobe", "--all", *names])
        allowed = (
            "/dev/vfio/vfio",
            "char-vfio",
            "char-uio",
            "/dev/nvme-fabrics",
            "block-device-mapper",
        )
        again = (f"DeviceAllow={device} rw" for device in allowed)
        self.run(["systemctl", "set-property", "--runtime", "nvmetune-helper.service", *again])

    def is_roots_alone(self, path: str) -> bool:
        return only_root_can_change(self.path(path))

    def open_disk(self, namespace: Namespace, flags: int = 0) -> int:
        descriptor = self.open_block(namespace.name, namespace.folder, flags)
        if namespace.wwid != self.read(f"{namespace.folder}/wwid"):
            os.close(descriptor)
            raise Refused(f"{namespace.name} is no longer the drive that was chosen. Choose again.")
        return descriptor

    def open_block(self, name: str, folder: str, flags: int = 0) -> int:
        """Read-only unless the flags say more. The node must be the device that sysfs described."""
        descriptor = os.open(self.path(f"/dev/{name}"), os.O_RDONLY | os.O_NOFOLLOW | flags)
        status = os.fstat(descriptor)
        number = f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
        if not stat.S_ISBLK(status.st_mode) or number != self.read(f"{folder}/dev"):
            os.close(descriptor)
            raise Refused(f"/dev/{name} is no longer the device that was chosen. Choose it again.")
        return descriptor

    def discard(self, descriptor: int, offset: int, length: int) -> None:
        fcntl.ioctl(descriptor, _IOCTL_DISCARD, struct.pack("=QQ", offset, length))

    def zero_out(self, descriptor: int, offset: int, length: int) -> None:
        fcntl.ioctl(descriptor, _IOCTL_ZERO_OUT, struct.pack("=QQ", offset, length))

    def drive_logs(self, namespace: Namespace) -> tuple[bytes, bytes]:
        """The SMART / Health page and the Identify Namespace page; empty where refused."""
        descriptor = self.open_disk(namespace)
        try:
            log = _HEALTH_LOG | _KEEP_EVENTS | (_HEALTH_BYTES // 4 - 1) << 16
            number = fcntl.ioctl(descriptor, _IOCTL_NAMESPACE_ID)
            return (
                _ask(descriptor, _GET_LOG_PAGE, _ALL_NAMESPACES, log, _HEALTH_BYTES),
                _ask(descriptor, _IDENTIFY, number, 0, _IDENTIFY_BYTES),
            )
        finally:
            os.close(descriptor)


def _ask(descriptor: int, opcode: int, namespace_id: int, word_10: int, length: int) -> bytes:
    page = ctypes.create_string_buffer(length)
    head = opcode, 0, 0, namespace_id, 0, 0, 0, ctypes.addressof(page), 0, length
    command = bytearray(_ADMIN_COMMAND.pack(*head, word_10, 0, 0, 0, 0, 0, _TIMEOUT_MS, 0))
    try:
        status = fcntl.ioctl(descriptor, _IOCTL_ADMIN_COMMAND, command)
    except OSError:
        return b""
    return b"" if status else page.raw
