"""A lease's export and its connection. Each new one takes the place of the last."""

import os
import re
from collections.abc import Sequence
from functools import partial

from nvmetune_core.errors import Refused
from nvmetune_core.fabric import CONNECT_ID, EXPORT_ID, SPDK, Connection, Export, Portal
from nvmetune_core.machine.drives import Route
from nvmetune_core.records import Access
from nvmetune_core.spdk.devices import Device, Remote
from nvmetune_core.subjects import Subject, SubjectKind
from nvmetune_core.tunables.controls import ABSENT, PRESENT, Control
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper.claims import Claim
from nvmetune_helper.kernel_host import KernelHost
from nvmetune_helper.kernel_target import KernelTarget
from nvmetune_helper.lease import Lease
from nvmetune_helper.link import wait_for_link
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
        self._system = system
        self._tuner = tuner
        self._spdk = spdk
        self._spdk_target: SpdkTarget | None = None

    def prepare(self, lease: Lease, role: str) -> bool:
        """Loads the kernel's part, and says whether it can use a key."""
        if role not in _KERNEL_PARTS:
            raise Refused("The roles are export and connect.")
        lease.require_role(role)
        modules, function = _KERNEL_PARTS[role]
        self._system.load_driver(*modules)
        return bool(re.search(rf" {function}\b", self._system.read("/proc/kallsyms") or ""))

    def export(self, lease: Lease, export: Export) -> None:
        export.check()
        lease.require_role(EXPORT_ID)
        claims = [_claim_to_export(lease, wwid) for wwid in export.wwids]
        if any(bool(claim.device) != (export.stack == SPDK) for claim in claims):
            raise Refused("SPDK's target needs drives that are bound for it, and the kernel's not.")
        self.disconnect(lease)
        self._unexport(lease)
        if export.stack == SPDK:
            devices = [claim.device for claim in claims if claim.device]
            program = self._spdk.program("nvmf-target")
            self._spdk_target = SpdkTarget(self._system, program, export, devices)
            self._spdk_target.wait_until_listening(self._tuner.stop)
            return
        disks = {wwid: claim.name for wwid, claim in zip(export.wwids, claims, strict=True)}
        target = KernelTarget(self._system, export, disks)
        if target.read() != ABSENT:
            raise Refused(
                "The kernel's target has one of the ports 64420 to 64429, or a subsystem of ours, "
                "already."
            )
        self._set_up(lease, EXPORT_ID, [target])

    def target_work_s(self, lease: Lease) -> float:
        lease.require_role(EXPORT_ID)
        if not self._spdk_target:
            raise Refused("SPDK's target is not running.")
        return self._spdk_target.work_s()

    def connect(self, lease: Lease, connection: Connection) -> list[Subject]:
        """Returns the namespaces, for loads to name."""
        connection.check()
        lease.require_role(CONNECT_ID)
        self.disconnect(lease)
        if connection.waits_for_link:
            for portal in {portal.address: portal for portal in connection.portals}.values():
                wait_for_link(portal, self._tuner.stop)
        if connection.stack == SPDK:
            lease.claims.remote = _remote_devices(connection)
            return list(lease.claims.remote)
        hosts = {each: self._host_for(each, connection) for each in connection.portals}
        for host in hosts.values():
            if controllers := host.controllers():
                name = controllers[0].name
                raise Refused(f"That subsystem is connected already, as {name}. Measure that.")
        self._set_up(lease, CONNECT_ID, list(hosts.values()))
        subjects = []
        for portal, host in hosts.items():
            for route in host.routes():
                claim = self._claim_connected(route, portal)
                claim.window = (0, connection.span_bytes) if connection.span_bytes else None
                subjects.append(Subject.drive(route.namespace.wwid or ""))
                lease.claims.add(subjects[-1], claim)
                if not portal.is_ours:
                    self._system.make_read_only(claim.descriptor)
        return subjects

    def _host_for(self, portal: Portal, connection: Connection) -> KernelHost:
        wait = partial(wait_for_link, portal, self._tuner.stop)
        return KernelHost(
            self._system, portal.nqn, connection, wait if connection.waits_for_link else None
        )

    def _claim_connected(self, route: Route, portal: Portal) -> Claim:
        if portal.is_ours:  # Its drives were confirmed at the target's end.
            descriptor = self._system.open_disk(route.namespace, os.O_EXCL)
            return Claim(Access.WRITE, route, descriptor, confirmed=True, connected=True)
        return Claim(Access.READ, route, self._system.open_disk(route.namespace), connected=True)

    def disconnect(self, lease: Lease) -> None:
        lease.claims.drop_connected()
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

    def _set_up(self, lease: Lease, role: str, controls: Sequence[Control]) -> None:
        change = Change(role, PRESENT)
        steps = [Step(change, control, PRESENT) for control in controls]
        self._tuner.apply_steps([change], steps, lease.uid, leased=True)


def _remote_devices(connection: Connection) -> dict[Subject, Device]:
    devices = [
        Device(
            address="",
            namespace=namespace,
            size_bytes=connection.span_bytes,
            block_bytes=block_bytes,
            remote=Remote(portal, connection.host, connection.sockets),
        )
        for portal, block_sizes in connection.attachments
        for namespace, block_bytes in enumerate(block_sizes, 1)
    ]
    return {Subject(SubjectKind.REMOTE, str(n)): device for n, device in enumerate(devices, 1)}


def _claim_to_export(lease: Lease, wwid: str) -> Claim:
    """A target cannot export read-only, so this takes what writing takes."""
    claim = lease.claims.to_write(Subject.drive(wwid))
    if claim.connected:
        raise Refused("A drive that came over the network is not exported again.")
    if claim.cleared_bytes != claim.route.namespace.size_bytes:
        raise Refused(f"{claim.name} has not been cleared, so its old data could be read.")
    if not claim.device:
        lease.claims.route_of(claim)  # It must still be the same drive.
    return claim
