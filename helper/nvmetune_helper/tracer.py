"""Runs biolatency, in a unit of its own and not as root. Its text is passed on unread."""

import contextlib
import fcntl
import os
import secrets
import select
from collections.abc import Sequence

from nvmetune_core.errors import Refused
from nvmetune_helper.confinement import HELPER_UNIT
from nvmetune_helper.notices import RUN_FOLDER
from nvmetune_helper.root_system import RootSystem

#: The one of libbpf-tools, which Fedora gives a prefix.
_NAMES = ("biolatency", "bpf-biolatency")
_BY_DISK_AND_KIND_EACH_SECOND = ("-D", "-F", "1")
_START_WAIT_S = 10
#: Room for a second's histograms of some dozens of disks.
_PIPE_BYTES = 1 << 20
_SANDBOX = (
    "DynamicUser=yes",
    "AmbientCapabilities=CAP_BPF CAP_PERFMON",
    "CapabilityBoundingSet=CAP_BPF CAP_PERFMON",
    "LimitMEMLOCK=64M",  # Before Linux 5.11 its maps count as locked memory.
    "PrivateDevices=yes",
    "PrivateNetwork=yes",
    "ProtectHome=yes",
    f"BindsTo={HELPER_UNIT}",
    "KillSignal=SIGINT",  # It then prints what it still has.
    "TimeoutStopSec=3",
)


class Tracer:
    """While nobody reads, it waits at its full pipe, and the kernel goes on counting for it."""

    def __init__(self, system: RootSystem) -> None:
        program = next(filter(system.has_program, _NAMES), None)
        if not program:
            raise Refused("biolatency is not installed. It is in the package libbpf-tools.")
        self._system = system
        self._unit = f"nvmetune-trace-{secrets.token_hex(4)}.service"
        # A named pipe, since SELinux would drop a descriptor on its way to systemd.
        pipe = f"{RUN_FOLDER}/trace-output"
        disks = f"{RUN_FOLDER}/trace-disks"
        _remove(system, [pipe, disks])
        try:
            with open(system.path(disks), "x", encoding="utf-8") as file:
                file.write(_every_disk(system))
            os.mkfifo(system.path(pipe), 0o600)
            self._output = os.open(system.path(pipe), os.O_RDONLY | os.O_NONBLOCK)
            try:
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                system.run(self._command(program, pipe, disks))
            except BaseException:
                self.stop()
                raise
        finally:
            _remove(system, [pipe, disks])
        select.select([self._output], [], [], _START_WAIT_S)  # It speaks once it is attached.

    def read(self) -> tuple[str, bool]:
        """What it has printed since the last time, and whether it has ended."""
        try:
            data = os.read(self._output, _PIPE_BYTES)
        except BlockingIOError:
            return "", False
        return data.decode("ascii", errors="replace").replace("\0", ""), not data

    def stop(self) -> str:
        """Returns the rest of its text. Its programs leave the kernel with it."""
        try:
            earlier, _ = self.read()
            self._system.run(["systemctl", "stop", self._unit], check=False)
            last, _ = self.read()
            return earlier + last
        finally:
            os.close(self._output)

    def _command(self, program: str, pipe: str, disks: str) -> list[str]:
        properties = [
            *_SANDBOX,
            f"StandardOutput=file:{pipe}",
            f"BindReadOnlyPaths={disks}:/proc/partitions",
        ]
        return [
            "systemd-run",
            "--quiet",
            "--collect",
            "--service-type=exec",
            f"--unit={self._unit}",
            "--description=nvmetune watch",
            *(f"--property={each}" for each in properties),
            "--",
            self._system.program_path("stdbuf"),
            "--output=L",
            self._system.program_path(program),
            *_BY_DISK_AND_KIND_EACH_SECOND,
        ]


def _every_disk(system: RootSystem) -> str:
    """biolatency takes names from /proc/partitions, which leaves out a multipath drive's paths."""
    rows = (line.split() for line in system.lines("/proc/diskstats"))
    return "".join(f" {major} {minor} 1 {name}\n" for major, minor, name, *_ in rows)


def _remove(system: RootSystem, paths: Sequence[str]) -> None:
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(system.path(path))
