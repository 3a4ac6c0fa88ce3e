"""The one door to a machine's files and programs, under a replaceable root folder."""

import os
import re
import stat
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nvmetune_core.errors import Failed, Refused, printable

if TYPE_CHECKING:
    from nvmetune_core.machine.drives import Namespace

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CLEAN_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LC_ALL": "C"}
BOOT_TOOL_TIMEOUT_S = 900
_LARGEST_FILE_BYTES = 64 << 20
_DIGITS = re.compile(r"([0-9]+)")


def natural_order(name: str) -> list[str]:
    """Sorts nvme2 before nvme10."""
    return [part.zfill(12) if part.isdigit() else part for part in _DIGITS.split(name)]


def whole_number(text: str | None, base: int = 10) -> int | None:
    """None for whatever no kernel would print as a number."""
    try:
        return int(text, base) if text and len(text) <= 24 else None
    except ValueError:
        return None


class System:
    """Paths are absolute, as the machine itself spells them. What cannot be read is None."""

    #: False in a sandbox that shows only its own.
    sees_mounts = True

    def __init__(self, root: str = "/") -> None:
        self._prefix = os.path.realpath(root).rstrip("/")

    @property
    def live(self) -> bool:
        """Whether this is the running machine rather than a capture of one."""
        return not self._prefix

    def path(self, path: str) -> str:
        return self._prefix + path

    def exists(self, path: str) -> bool:
        return os.path.exists(self.path(path))

    def read(self, path: str) -> str | None:
        try:
            # Non-blocking, so that a pipe in a capture cannot hang us.
            with open(os.open(self.path(path), os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
                data = bytearray()
                while len(data) < _LARGEST_FILE_BYTES and (chunk := file.read(1 << 16)):
                    data += chunk
        except OSError:
            return None
        return data.decode(errors="replace").strip("\0 \t\r\n")

    def read_int(self, path: str, base: int = 10) -> int | None:
        return whole_number(self.read(path), base)

    def lines(self, path: str) -> list[str]:
        return [line for line in (self.read(path) or "").split("\n") if line]

    def names(self, folder: str, pattern: str = ".*") -> list[str]:
        """The folder's entries that match a regular expression, in natural order."""
        try:
            entries = os.listdir(self.path(folder))
        except OSError:
            return []
        return sorted(filter(re.compile(pattern).fullmatch, entries), key=natural_order)

    def resolve(self, path: str) -> str | None:
        real = os.path.realpath(self.path(path))
        if not real.startswith(self._prefix + "/") or not os.path.exists(real):
            return None
        return real[len(self._prefix) :]

    def link_name(self, path: str) -> str | None:
        try:
            return os.path.basename(os.readlink(self.path(path)))
        except OSError:
            return None

    def write(self, path: str, value: str) -> None:
        """Writes a kernel attribute. Never creates a file."""
        descriptor = os.open(self.path(path), os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW)
        try:
            os.write(descriptor, f"{value}\n".encode())
        finally:
            os.close(descriptor)

    def has_program(self, name: str) -> bool:
        return any(self.exists(f"{folder}/{name}") for folder in SYSTEM_PATH.split(":"))

    def run(self, command: Sequence[str], timeout_s: float = 60, check: bool = True) -> str:
        """Runs one of the system's own programs and returns what it printed."""
        import subprocess  # Seldom needed, and the import slows `check`.

        try:
            done = subprocess.run(
                [trusted_program(command[0]), *command[1:]],
                env=CLEAN_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failed(f"{command[0]} did not finish in {timeout_s:.0f} seconds") from None
        if check and done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise Failed(f"{command[0]} failed: {printable(last_line, 300)}")
        return done.stdout

    def ask(self, command: Sequence[str]) -> str | None:
        """What a program that only reads has to say; None for a capture, or where it fails."""
        try:
            return self.run(command) if self.live else None
        except (Failed, Refused):
            return None

    def run_boot_tool(self, command: Sequence[str]) -> str:
        """Runs a boot loader's own tool, which can take minutes."""
        return self.run(command, timeout_s=BOOT_TOOL_TIMEOUT_S)

    def hold_performance(self, held: bool) -> None:
        """Takes or gives back a hold with the power-profiles service. That needs a bus."""
        raise Refused("Only the root helper can hold a power profile.")

    def drive_logs(self, namespace: "Namespace") -> tuple[bytes, bytes]:
        """The SMART / Health page and the Identify Namespace page; empty where refused."""
        raise Refused("Only the root helper can question a drive.")

    def drive_features(self, namespace: "Namespace", ids: Sequence[int]) -> list[int | None]:
        """The controller's answer to Get Features for each; None where it refused."""
        raise Refused("Only the root helper can question a drive.")


def trusted_program(name: str) -> str:
    """The path of a system program that nobody but root can change."""
    for folder in SYSTEM_PATH.split(":"):
        path = os.path.realpath(f"{folder}/{name}")
        if os.path.isfile(path) and os.access(path, os.X_OK) and only_root_can_change(path):
            # Programs such as busybox applets go by the name that they were called by.
            return f"{folder}/{name}" if only_root_can_change(os.path.realpath(folder)) else path
    raise Refused(
        f"No root-owned {name} program is installed. Install your distribution's package."
    )


def only_root_can_change(path: str) -> bool:
    while True:
        status = os.stat(path)
        group_may_write = status.st_mode & stat.S_IWGRP and status.st_gid != 0
        if status.st_uid != 0 or group_may_write or status.st_mode & stat.S_IWOTH:
            return False
        if path == "/":
            return True
        path = os.path.dirname(path)
