"""Poll queues without a restart. The driver makes them only when it binds to a drive.

A controller reset is no shortcut: it leaves the drive without them, and stalls its reads.
"""

import os
import time
from collections.abc import Sequence

from nvmetune_core.errors import Failed
from nvmetune_core.machine.cpus import MOST_CPUS
from nvmetune_core.machine.drives import Drive, Route, read_drives
from nvmetune_core.system import System
from nvmetune_core.tunables.catalog import POLL_NOW_ID, POLL_QUEUES_PARAMETER
from nvmetune_core.tunables.controls import Attribute, Control
from nvmetune_core.tunables.tunable import Numbers, Tunable
from nvmetune_helper.guard import claim_unused
from nvmetune_helper.root_system import RootSystem

_DRIVER = "/sys/bus/pci/drivers/nvme"
_RETURN_TIMEOUT_S = 90
# The scheduler comes first, since it resets the queue's length.
_QUEUE = (
    "scheduler",
    "nr_requests",
    "iostats",
    "nomerges",
    "rq_affinity",
    "max_sectors_kb",
    "read_ahead_kb",
)
_CARRIED = (*(f"queue/{name}" for name in _QUEUE), "../power/pm_qos_latency_tolerance_us")


class _CarriedSetting(Control):
    """One that a rebind would reset. It is looked up each time, since the drive's name moves."""

    def __init__(self, binding: "PollBinding", index: int, name: str) -> None:
        super().__init__(binding.system, f"{index}/{name}", f"{name} of the drive at {binding.key}")
        self._binding, self._index, self._name = binding, index, name

    def read(self) -> str | None:
        return attribute.read() if (attribute := self._attribute()) else None

    def write(self, text: str) -> None:
        if attribute := self._attribute():
            attribute.write(text)

    def _attribute(self) -> Attribute | None:
        drive = self._binding.drive()
        if not drive or self._index >= len(drive.namespaces):
            return None
        return Attribute(self.system, f"{drive.namespaces[self._index].path_folder}/{self._name}")


class PollBinding(Control):
    """Reads `on`, `off` or `unbound`. Takes `off` or a number of queues."""

    several_steps = True

    def __init__(self, system: System, drive: Drive) -> None:
        super().__init__(system, drive.address, f"poll queues of the drive at {drive.address}")
        self._parameter = Attribute(system, POLL_QUEUES_PARAMETER)
        self._carried = [
            _CarriedSetting(self, index, name)
            for index in range(len(drive.namespaces) or 1)
            for name in _CARRIED
        ]
        self.companions = [self._parameter, *self._carried]

    def read(self) -> str | None:
        drive = self.drive()
        if drive is None:
            return None
        if not drive.namespaces:
            return "unbound"
        polls = self.system.read(f"{drive.namespaces[0].path_folder}/queue/io_poll") == "1"
        return "on" if polls else "off"

    def holds(self, reading: str, written: str) -> bool:
        return reading == ("off" if written == "off" else "on")

    def write(self, text: str) -> None:
        drive, usual = self.drive(), self._parameter.read()
        if drive is None or usual is None or self.holds(self.read() or "", text):
            return
        before = [(setting, setting.read()) for setting in self._carried]
        # Unbinding ignores every claim, so: claim, check, let go, and act at once.
        assert isinstance(self.system, RootSystem)
        for namespace in drive.namespaces:
            os.close(claim_unused(self.system, namespace))
        if drive.pci and drive.pci.driver == "nvme":
            self.system.write(f"{_DRIVER}/unbind", self.key)
        try:
            self._parameter.write("0" if text == "off" else text)
            self.system.write(f"{_DRIVER}/bind", self.key)
            self._wait_for_namespaces(max(1, len(drive.namespaces)))
        finally:
            # Left raised, the parameter would stall any other drive at its next reset.
            self._parameter.write(usual)
        for setting, value in before:
            if value is not None and setting.read() != value:
                setting.write(value)

    def drive(self) -> Drive | None:
        return next(
            (drive for drive in read_drives(self.system) if drive.address == self.key), None
        )

    def _wait_for_namespaces(self, count: int) -> None:
        deadline = time.monotonic() + _RETURN_TIMEOUT_S
        while time.monotonic() < deadline:
            namespaces = drive.namespaces if (drive := self.drive()) else ()
            if sum(self.system.exists(f"/dev/{n.name}") for n in namespaces) >= count:
                return
            time.sleep(0.1)
        raise Failed(f"The drive at {self.key} did not come back. A restart brings it back.")


def _bindings(system: System, _: Sequence[Route]) -> list[Control]:
    # By address, since a drive that a crash left unbound has no identifier to be found by.
    return [PollBinding(system, drive) for drive in read_drives(system) if drive.pci]


# Not in the core's catalog, so that no plan can name it: only a confirmed lease gets here.
POLL_NOW = Tunable(POLL_NOW_ID, "Poll queues, at once", Numbers(1, MOST_CPUS), _bindings)
