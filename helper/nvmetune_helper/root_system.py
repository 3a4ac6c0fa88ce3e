"""What only root can do with the machine: open its disks, question its drives, run its tools."""

import contextlib
import ctypes
import fcntl
import os
import stat
import struct
import threading
from collections.abc import Callable, Iterator, Sequence

from nvmetune_core.errors import Failed, Refused, printable
from nvmetune_core.fio.process import Launch
from nvmetune_core.machine.drives import Namespace
from nvmetune_core.records import CONFIRM_WITHIN_S
from nvmetune_core.system import BOOT_TOOL_TIMEOUT_S, System, only_root_can_change, trusted_program
from nvmetune_helper.confinement import HELPER_UNIT, Allowance, in_scope
from nvmetune_helper.notices import RUN_FOLDER

_TOOL_UNIT = "nvmetune-boot-tool.service"
_STOP_THE_TOOL = ("systemctl", "stop", _TOOL_UNIT)
_TOOL_OUTPUT = f"{RUN_FOLDER}/tool-output"
_TOOL_ERRORS = f"{RUN_FOLDER}/tool-errors"
#: A boot loader's tool is not among them: half of its work could leave the machine unbootable.
_SAFE_TO_INTERRUPT = ("swapoff", "fallocate")
_DEVICES_OF_MODULES = (
    "/dev/vfio/vfio rw",
    "char-vfio rw",
    "char-uio rw",
    "/dev/nvme-fabrics rw",
    "block-device-mapper rw",
    "block-md r",
)
_LOOK_FOR_STOP_S = 0.1
_IOCTL_READ_ONLY = 0x125D
_IOCTL_DISCARD = 0x1277
_IOCTL_ZERO_OUT = 0x127F
_IOCTL_NAMESPACE_ID = 0x4E40
_IOCTL_ADMIN_COMMAND = 0xC0484E41
_ADMIN_COMMAND = struct.Struct("=B3xI16xQ4xII20xI4x")  # struct nvme_admin_cmd, with 0 in the rest
_GET_LOG_PAGE = 0x02
_IDENTIFY = 0x06
_GET_FEATURES = 0x0A
_HEALTH_LOG = 0x02
_HEALTH_BYTES = 512
_IDENTIFY_BYTES = 4096
_KEEP_EVENTS = 1 << 15  # Reading the log must not clear an alert that a monitor waits for.
_ALL_NAMESPACES = 0xFFFFFFFF
_TIMEOUT_MS = 10_000


class RootSystem(System):
    #: Set once there is a bus to hold a profile on.
    power_hold: Callable[[bool], None] | None = None
    confirm_within_s: float = CONFIRM_WITHIN_S

    def __init__(self, root: str = "/") -> None:
        super().__init__(root)
        self._interruptible = threading.Event()

    def hold_performance(self, held: bool) -> None:
        if self.power_hold is None:
            super().hold_performance(held)
        else:
            self.power_hold(held)

    def fio_program(self) -> str:
        return trusted_program("fio")

    def program_path(self, name: str) -> str:
        """For a program that systemd is to start."""
        return trusted_program(name)

    def confine(self, launch: Launch, allowance: Allowance) -> Launch:
        return in_scope(launch, allowance)

    def run_boot_tool(self, command: Sequence[str]) -> str:
        """Outside our sandbox, where the tool would miss other systems and drop their entries.

        Its output goes through files: `--pipe` sends pipes over the bus, and SELinux drops them.
        """
        self.run(_STOP_THE_TOOL, check=False)  # One may have outlived a crash.
        launcher = [
            "systemd-run",
            "--wait",
            "--quiet",
            "--collect",
            f"--unit={_TOOL_UNIT}",
            f"--property=RuntimeMaxSec={BOOT_TOOL_TIMEOUT_S}",
            f"--property=StandardOutput=file:{_TOOL_OUTPUT}",
            f"--property=StandardError=file:{_TOOL_ERRORS}",
            "--",
        ]
        for path in (_TOOL_OUTPUT, _TOOL_ERRORS):
            os.close(os.open(self.path(path), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        if command[0] in _SAFE_TO_INTERRUPT:
            self._interruptible.set()
        try:
            super().run_boot_tool([*launcher, trusted_program(command[0]), *command[1:]])
            return self.read(_TOOL_OUTPUT) or ""
        except Failed:
            if complaints := self.lines(_TOOL_ERRORS):
                raise Failed(f"{command[0]} failed: {printable(complaints[-1], 300)}") from None
            raise
        finally:
            self._interruptible.clear()
            for path in (_TOOL_OUTPUT, _TOOL_ERRORS):
                os.unlink(self.path(path))

    @contextlib.contextmanager
    def interrupted_by(self, stop: threading.Event) -> Iterator[None]:
        """Meanwhile, `stop` ends a tool that may take minutes and is safe to end."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_LOOK_FOR_STOP_S):
                if stop.is_set() and self._interruptible.is_set():
                    self.run(_STOP_THE_TOOL, check=False)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def load_driver(self, *names: str) -> None:
        self.run_boot_tool(["modprobe", "--all", *names])
        self._look_up_devices_again()

    def _look_up_devices_again(self) -> None:
        """The sandbox knows a kind of device only if its module was loaded when it was set up."""
        again = (f"DeviceAllow={device}" for device in _DEVICES_OF_MODULES)
        self.run(["systemctl", "set-property", "--runtime", HELPER_UNIT, *again])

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
        node = self.path(f"/dev/{name}")
        try:
            descriptor = os.open(node, os.O_RDONLY | os.O_NOFOLLOW | flags)
        except PermissionError:
            self._look_up_devices_again()
            descriptor = os.open(node, os.O_RDONLY | os.O_NOFOLLOW | flags)
        status = os.fstat(descriptor)
        number = f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
        if not stat.S_ISBLK(status.st_mode) or number != self.read(f"{folder}/dev"):
            os.close(descriptor)
            raise Refused(f"/dev/{name} is no longer the device that was chosen. Choose it again.")
        return descriptor

    def make_read_only(self, descriptor: int) -> None:
        """For every program on this machine, for as long as the disk is there."""
        fcntl.ioctl(descriptor, _IOCTL_READ_ONLY, struct.pack("=i", 1))

    def discard(self, descriptor: int, offset: int, length: int) -> None:
        fcntl.ioctl(descriptor, _IOCTL_DISCARD, struct.pack("=QQ", offset, length))

    def zero_out(self, descriptor: int, offset: int, length: int) -> None:
        fcntl.ioctl(descriptor, _IOCTL_ZERO_OUT, struct.pack("=QQ", offset, length))

    def drive_logs(self, namespace: Namespace) -> tuple[bytes, bytes]:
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

    def drive_features(self, namespace: Namespace, ids: Sequence[int]) -> list[int | None]:
        descriptor = self.open_disk(namespace)
        try:
            return [_get_feature(descriptor, feature_id) for feature_id in ids]
        finally:
            os.close(descriptor)


def _get_feature(descriptor: int, feature_id: int) -> int | None:
    """Of the controller, and so of no namespace. The answer is the command's last word."""
    command = bytearray(_ADMIN_COMMAND.pack(_GET_FEATURES, 0, 0, 0, feature_id, _TIMEOUT_MS))
    try:
        status = fcntl.ioctl(descriptor, _IOCTL_ADMIN_COMMAND, command)
    except OSError:
        return None
    return None if status else int(struct.unpack("=I", command[-4:])[0])


def _ask(descriptor: int, opcode: int, namespace_id: int, word_10: int, length: int) -> bytes:
    page = ctypes.create_string_buffer(length)
    address = ctypes.addressof(page)
    command = bytearray(
        _ADMIN_COMMAND.pack(opcode, namespace_id, address, length, word_10, _TIMEOUT_MS)
    )
    try:
        status = fcntl.ioctl(descriptor, _IOCTL_ADMIN_COMMAND, command)
    except OSError:
        return b""
    return b"" if status else page.raw
