"""Hands a drive to the driver that SPDK needs, and gives it back to the kernel's."""

import os
import time
from collections.abc import Sequence

from nvmetune_core.errors import ErrorId, Failed, Refused, printable
from nvmetune_core.machine.drives import Drive, Route, read_drives, routes_to
from nvmetune_core.machine.pci import PCI_DEVICES
from nvmetune_core.spdk.devices import Device
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import Attribute, Control
from nvmetune_core.tunables.outside_plans import OUTSIDE_PLANS, SPDK_DRIVER_ID
from nvmetune_helper.binding import DRIVERS, Binding
from nvmetune_helper.guard import claim_unused
from nvmetune_helper.root_system import RootSystem

VFIO = "vfio-pci"
UIO = "uio_pci_generic"
_NO_OVERRIDE = "(null)"
_LOCKDOWN = "/sys/kernel/security/lockdown"
_BRIDGE_CLASS = 0x0604
_EXIT_WAIT_S = 30


class UserspaceBinding(Binding):
    """Reads and takes a driver's name."""

    def __init__(self, system: System, drive: Drive) -> None:
        super().__init__(system, drive, "driver")
        self._folder = f"{PCI_DEVICES}/{drive.address}"

    def read(self) -> str | None:
        if not self.system.exists(self._folder):
            return None
        return self.system.link_name(f"{self._folder}/driver") or "unbound"

    def holds(self, reading: str, written: str) -> bool:
        # A drive that has lost its driver is not somebody else's change: it is given back too.
        return reading == written or (reading == "unbound" and written != "nvme")

    def write(self, text: str) -> None:
        system = self.system
        drive = self.drive()
        assert isinstance(system, RootSystem)
        if drive is None:
            return
        if self.read() != text:
            self._make_sure_it_is_free(system, drive)
            system.write(f"{self._folder}/driver_override", "" if text == "nvme" else text)
            if (driver := self.read()) != "unbound":
                system.write(f"{DRIVERS}/{driver}/unbind", self.key)
            system.write(f"{DRIVERS}/{text}/bind", self.key)
        if text == "nvme":
            system.write(f"{self._folder}/driver_override", "")
            self._wait_for_namespaces(1)
        elif self.read() != text:
            raise Failed(f"{text} did not take the drive at {self.key}.")

    def _make_sure_it_is_free(self, system: RootSystem, drive: Drive) -> None:
        # Unbinding ignores every claim, so: claim, check, let go, and act at once.
        for namespace in drive.namespaces:
            os.close(claim_unused(system, namespace))
        deadline = time.monotonic() + _EXIT_WAIT_S
        while self.read() in (VFIO, UIO) and (process := self._holder()):
            if time.monotonic() > deadline:
                raise Failed(f"Process {process} still drives {self.key}. End it, and undo again.")
            time.sleep(0.1)

    def _holder(self) -> str | None:
        """The kernel must not start a drive that a dying SPDK still commands."""
        system = self.system
        nodes = {f"/dev/vfio/{system.link_name(f'{self._folder}/iommu_group')}"}
        nodes |= {f"/dev/{name}" for name in system.names(f"{self._folder}/uio")}
        for process in system.names("/proc", "[0-9]+"):
            for descriptor in system.names(f"/proc/{process}/fd"):
                try:
                    if os.readlink(system.path(f"/proc/{process}/fd/{descriptor}")) in nodes:
                        return process
                except OSError:
                    continue
        return None


def driver_for(system: System, drives: Sequence[Drive], allow_uio: bool) -> str:
    """Refuses whatever would reach beyond the chosen drives."""
    chosen = {drive.address for drive in drives}
    protected = []
    for drive in drives:
        folder = f"{PCI_DEVICES}/{drive.address}"
        if not drive.pci or len(drive.namespaces) != 1:
            raise Refused(
                f"SPDK takes a whole PCIe controller, so {drive.name} must be one, with exactly "
                "one namespace."
            )
        if system.read(f"{folder}/driver_override") not in (_NO_OVERRIDE, "", None):
            raise Refused(f"Somebody has set a driver_override for {drive.name}. Clear it first.")
        group = system.names(f"{folder}/iommu_group/devices")
        protected.append(bool(group))
        for address in set(group) - chosen:
            other = f"{PCI_DEVICES}/{address}"
            driver = system.link_name(f"{other}/driver")
            if driver and (system.read_int(f"{other}/class", 16) or 0) >> 8 != _BRIDGE_CLASS:
                raise Refused(
                    f"{drive.name} shares its IOMMU group with {address}, which "
                    f"{printable(driver)} is using, so it was left untouched. Move it to "
                    "another slot."
                )
    if not all(protected) and not allow_uio:
        raise Refused(
            "Without an IOMMU, SPDK could write to any memory. That was not allowed.",
            ErrorId.NO_IOMMU,
        )
    if not all(protected) and Attribute(system, _LOCKDOWN).read() not in (None, "none"):
        raise Refused(
            "Without an IOMMU, SPDK needs direct access to the drive, which this kernel's lockdown "
            "(Secure Boot) forbids. The drive was left untouched. Turn the IOMMU on."
        )
    return VFIO if all(protected) else UIO


def device_of(system: System, route: Route) -> Device:
    drive, namespace = route
    if len(routes_to(read_drives(system), namespace.wwid or "")) > 1:
        raise Refused(
            f"{namespace.name} has a second port, through which the kernel would keep it."
        )
    if not (number := system.read_int(f"{namespace.folder}/nsid")):
        raise Refused(f"{namespace.name} does not say which namespace it is.")
    return Device(drive.address, number, namespace.size_bytes or 0, namespace.block_bytes or 512)


def _bindings(system: System, _: Sequence[Route]) -> list[Control]:
    return [UserspaceBinding(system, drive) for drive in read_drives(system) if drive.pci]


SPDK_DRIVER = OUTSIDE_PLANS[SPDK_DRIVER_ID]._replace(values={VFIO, UIO}, controls=_bindings)
