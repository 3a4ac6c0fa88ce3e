"""A lease's export and its connection. Each new one takes the place of the last."""

import os
import re

from nvmetune_core.errors import Refused
from nvmetune_core.fabric import CONNECT_ID, EXPORT_ID, NULL_BYTES, SPDK, Connection, Export
from nvmetune_core.spdk.launch import Device
from nvmetune_core.tunables.controls import ABSENT, PRESENT, Control
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper.kernel_host import KernelHost
from nvmetune_helper.kernel_target import KernelTarget
from nvmetune_helper.lease import Claim, Lease
from nvmetune_helper.restoring import Step
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.spdk_store import SpdkStore
from nvmetune_helper.spdk_target import SpdkTarget
from nvmetune_helper.tuner import Tuner

#: For each role: its modules, and a function that they have only if they can authenticate.
_KERNEL_PARTS = {
    EXPORT_ID: (("nvmet-tcp", "dm-zero"), "nvmet_setup_auth"),
    CONNECT_ID: (("nvme-tcp",), "nvme_auth_negotiate"),
}


class Fabric:
    """Not thread-safe: it is used under the tuner's lock."""

    def __init__(self, system: RootSystem, tuner: Tuner, spdk: SpdkStore) -> None:
        self._system, self._tuner, self._spdk = system, tuner, spdk
        self._spdk_target: SpdkTarget | None = None

    def prepare(self, lease: Lease, role: str) -> bool:
        """Loads the kernel's part, and says whether it can use a key."""
        if role not in _KERNEL_PARTS:
            raise Refused("The roles are export and connect.")
        lease.require(role)
        modules, function = _KERNEL_PARTS[role]
        self._system.load_driver(*modules)
        return bool(re.search(rf" {function}\b", self._system.read("/proc/kallsyms") or ""))

    def export(self, lease: Lease, export: Export) -> None:
        export.check()
        lease.require(EXPORT_ID)
        claims = [lease.claim_to_export(wwid) for wwid in export.wwids]
        if any(bool(claim.device) != (export.stack == SPDK) for claim in claims):
            raise Refused("SPDK's target needs drives that are bound for it, and the kernel's not.")
        self.disconnect(lease)
        self._unexport(lease)
        if export.stack == SPDK:
            devices = [claim.device for claim in claims if claim.device]
            self._spdk_target = SpdkTarget(self._spdk.program("nvmf-target"), export, devices)
            self._spdk_target.wait_until_listening()
            return
        target = KernelTarget(self._system, export, [c.route.namespace.name for c in claims])
        if target.read() != ABSENT:
            raise Refused("The kernel's target has a port 64420, or a subsystem of ours, already.")
        self._set_up(lease, EXPORT_ID, target)

    def connect(self, lease: Lease, connection: Connection) -> list[str]:
        """Returns the names under which StartFio takes the namespaces."""
        connection.check()
        lease.require(CONNECT_ID)
        self.disconnect(lease)
        if connection.stack == SPDK:
            numbers = range(1, connection.namespaces + 1)
            devices = {f"tcp#{n}": Device("", n, NULL_BYTES, connection) for n in numbers}
            lease.add_remote_devices(devices)
            return list(devices)
        host = KernelHost(self._system, connection.portal.nqn, connection)
        for drive in host.controllers():
            raise Refused(f"That subsystem is connected already, as {drive.name}. Measure that.")
        self._set_up(lease, CONNECT_ID, host)
        # Our own target's drives were confirmed there. Anybody else's are only read.
        ours, routes = connection.portal.is_ours, host.routes()
        for route in routes:
            descriptor = self._system.open_disk(route.namespace, os.O_EXCL * ours)
            claim = Claim("write" if ours else "read", route, descriptor, confirmed=ours)
            lease.add_connected(route.namespace.wwid or "", claim)
        return [route.namespace.wwid or "" for route in routes]

    def disconnect(self, lease: Lease) -> None:
        lease.drop_connected()
        lease.check_restored(self._tuner.undo_leased([CONNECT_ID]))

    def end(self) -> None:
        """While the lease still holds the drives. What fails here is tried again at its end."""
        self._tuner.undo_leased([CONNECT_ID, EXPORT_ID])
        self._end_spdk_target()

    def _unexport(self, lease: Lease) -> None:
        self._end_spdk_target()
        lease.check_restored(self._tuner.undo_leased([EXPORT_ID]))

    def _end_spdk_target(self) -> None:
        if self._spdk_target:
            self._spdk_target.end()
            self._spdk_target = None

    def _set_up(self, lease: Lease, role: str, control: Control) -> None:
        change = Change(role, PRESENT)
        self._tuner.apply_steps([change], [Step(change, control, PRESENT)], lease.uid, leased=True)
