"""The kernel's NVMe target, as one value that the journal can take back."""

import os
import re
from collections.abc import Mapping, Sequence

from nvmetune_core.errors import Failed, cause
from nvmetune_core.fabric import EXPORT_ID, MOST_ADDRESSES, NULL_BYTES, OUR_NQN, Export, Portal
from nvmetune_core.machine.drives import SECTOR_BYTES
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT, PRESENT, Control
from nvmetune_core.tunables.outside_plans import OUTSIDE_PLANS

NVMET = "/sys/kernel/config/nvmet"
#: One for each address.
_PORTS = tuple(f"{NVMET}/ports/{64420 + number}" for number in range(MOST_ADDRESSES))
_NULL_NAME = "nvmetune-null"
_OURS = re.escape(OUR_NQN) + ".*"


class KernelTarget(Control):
    several_steps = True

    def __init__(
        self, system: System, export: Export | None = None, disks: Mapping[str, str] | None = None
    ) -> None:
        """`disks` gives the name of each exported WWID."""
        super().__init__(system, "nvmet", "the kernel's NVMe target")
        self._export = export
        self._disks = disks or {}

    def read(self) -> str | None:
        parts = self._ours("subsystems"), self._ours("hosts"), self._null_device()
        return PRESENT if any(parts) or self._ports() else ABSENT

    def write(self, text: str) -> None:
        if text == PRESENT:
            self._set_up()
        else:
            self._tear_down()

    def _set_up(self) -> None:
        assert self._export
        export = self._export
        null_device = None if self._disks else self._make_null_device()
        for portal, wwids in export.subsystems:
            disks = [self._disks.get(wwid) for wwid in wwids] or [null_device]
            self._make_subsystem(portal, disks, export.hosts)
        addresses = dict.fromkeys(portal.address for portal in export.portals)
        for port, address in zip(_PORTS, addresses, strict=False):
            self._listen(port, [portal for portal in export.portals if portal.address == address])

    def _make_subsystem(self, portal: Portal, disks: Sequence[str | None], hosts: int) -> None:
        system = self.system
        subsystem = f"{NVMET}/subsystems/{portal.nqn}"
        self._make(subsystem, attr_allow_any_host="0")
        for name in map(portal.host_nqn, range(hosts)):
            self._make(host := f"{NVMET}/hosts/{name}")
            if portal.key:
                os.chmod(system.path(f"{host}/dhchap_key"), 0o600)  # Anyone could read it.
                system.write(f"{host}/dhchap_key", portal.key)
            os.symlink(system.path(host), system.path(f"{subsystem}/allowed_hosts/{name}"))
        for number, disk in enumerate(disks, 1):
            self._make(f"{subsystem}/namespaces/{number}", device_path=f"/dev/{disk}", enable="1")

    def _listen(self, port: str, portals: Sequence[Portal]) -> None:
        first = portals[0]
        self._make(
            port,
            addr_trtype="tcp",
            addr_adrfam=first.family,
            addr_traddr=first.address,
            addr_trsvcid=str(first.port),
        )
        try:
            for portal in portals:
                subsystem = self.system.path(f"{NVMET}/subsystems/{portal.nqn}")
                os.symlink(subsystem, self.system.path(f"{port}/subsystems/{portal.nqn}"))
        except OSError as error:
            raise Failed(
                f"The target cannot listen on {first.address}, port {first.port} "
                f"({cause(error)}). Choose one of its own addresses, and a free port"
            ) from None

    def _tear_down(self) -> None:
        system = self.system
        for port in self._ports():
            for name in system.names(f"{port}/subsystems", _OURS):
                os.unlink(system.path(f"{port}/subsystems/{name}"))
            os.rmdir(system.path(port))
        for subsystem in self._ours("subsystems"):
            for name in system.names(f"{subsystem}/allowed_hosts"):
                os.unlink(system.path(f"{subsystem}/allowed_hosts/{name}"))
            for number in system.names(f"{subsystem}/namespaces"):
                os.rmdir(system.path(f"{subsystem}/namespaces/{number}"))
            os.rmdir(system.path(subsystem))
        for host in self._ours("hosts"):
            os.rmdir(system.path(host))
        if self._null_device():
            system.run(["dmsetup", "remove", "--retry", _NULL_NAME])

    def _make(self, folder: str, **attributes: str) -> None:
        os.mkdir(self.system.path(folder))
        for name, value in attributes.items():
            self.system.write(f"{folder}/{name}", value)

    def _make_null_device(self) -> str | None:
        # Not null_blk: it leaves a read's buffer as it was, which would send out kernel memory.
        table = f"0 {NULL_BYTES // SECTOR_BYTES} zero"
        self.system.run(["dmsetup", "create", _NULL_NAME, "--table", table])
        return self._null_device()

    def _null_device(self) -> str | None:
        system = self.system
        mapped = system.names("/sys/block", "dm-[0-9]+")
        return next(
            (n for n in mapped if system.read(f"/sys/block/{n}/dm/name") == _NULL_NAME), None
        )

    def _ports(self) -> list[str]:
        return list(filter(self.system.exists, _PORTS))

    def _ours(self, kind: str) -> list[str]:
        return [f"{NVMET}/{kind}/{name}" for name in self.system.names(f"{NVMET}/{kind}", _OURS)]


EXPORT = OUTSIDE_PLANS[EXPORT_ID]._replace(
    values={PRESENT}, controls=lambda system, _: [KernelTarget(system)]
)
