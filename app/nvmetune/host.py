"""The machine that the app works on, with its fio and its helper. Tests hand in their own."""

import contextlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from nvmetune import fio
from nvmetune.errors import BadInput, HelperMissing
from nvmetune.fio import Fio
from nvmetune.flatpak import SandboxedSystem, is_flatpak
from nvmetune.machine.snapshot import Machine, read_machine
from nvmetune.machine.summary import FioSummary, MachineSummary, summarise
from nvmetune_core.errors import Refused
from nvmetune_core.records import Status
from nvmetune_core.system import System

# The bus is imported where it is used, since `check` is quicker without it.
if TYPE_CHECKING:
    from nvmetune.bus.client import HelperClient
    from nvmetune.bus.listener import ChangeListener

_ENGINES_OF_NOTE = ("io_uring", "libaio", "pvsync2")


class _DeviceOrFolder(Protocol):
    @property
    def is_device(self) -> bool: ...


class Host:
    def __init__(self, system: System | None = None) -> None:
        self.system = system or (SandboxedSystem() if is_flatpak() else System())
        #: Whether this is a folder of captured files, where no program is run and no helper asked.
        self.captured = False
        self._fio: Fio | None = None
        self._helpers_fio: Fio | None = None

    @classmethod
    def from_capture(cls, root: str) -> "Host":
        if not os.path.isdir(root):
            raise BadInput(
                f"'{root}' is not a folder. --root takes one that holds sys and proc, or a bundle."
            )
        host = cls(System(root))
        host.captured = True
        return host

    def machine(self) -> Machine:
        if isinstance(self.system, SandboxedSystem):
            with contextlib.suppress(HelperMissing), self.helper() as helper:
                self.system.use_view(helper.host_view())
        return read_machine(self.system)

    def summary(self, machine: Machine) -> MachineSummary:
        described = FioSummary()
        if not self.captured:
            try:
                own = self.fio()
                described.version = own.version
                described.engines = sorted(set(_ENGINES_OF_NOTE) & set(own.engines))
            except Refused as error:
                described.problem = str(error)
        return summarise(machine, self.system, described)

    def boot_id(self) -> str:
        return self.system.read("/proc/sys/kernel/random/boot_id") or ""

    def fio(self) -> Fio:
        """The user's own, from PATH."""
        self._fio = self._fio or fio.on_path()
        return self._fio

    def helpers_fio(self) -> Fio:
        """Without a helper no drive can be loaded, and a plan is made with the user's own."""
        if self._helpers_fio:
            return self._helpers_fio
        try:
            with self.helper() as helper:
                program = helper.fio()
        except HelperMissing:
            return self.fio()
        if program.version:
            self._helpers_fio = fio.usable(program)
        elif isinstance(self.system, SandboxedSystem):
            return fio.unknown(program.path)  # Until the first lease has had it recorded.
        else:
            self._helpers_fio = fio.at(program.path)
        return self._helpers_fio

    def fio_for(self, target: _DeviceOrFolder) -> Fio:
        """The one that will run on this target."""
        return self.helpers_fio() if target.is_device else self.fio()

    def system_bus(self) -> Any:
        from nvmetune.bus.channel import connect_system_bus

        return connect_system_bus()

    def helper(self) -> "HelperClient":
        from nvmetune.bus.channel import BusChannel
        from nvmetune.bus.client import HelperClient

        return HelperClient.checked(BusChannel(self.system_bus()))

    def listen_for_changes(self, on_change: Callable[[], None]) -> "ChangeListener | None":
        """None where there is no system bus. The helper need not be installed yet."""
        from nvmetune.bus.listener import ChangeListener

        try:
            return ChangeListener(self.system_bus(), on_change)
        except HelperMissing:
            return None

    def install_helper(self, action: str) -> None:
        from nvmetune.bus.install import run_installer

        run_installer(action)

    def status(self) -> Status | None:
        """None where there is no helper to ask. `helper()` raises why."""
        try:
            with self.helper() as helper:
                return helper.status()
        except HelperMissing:
            return None
