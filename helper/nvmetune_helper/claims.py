"""The devices that a lease holds, and what may be done to each."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nvmetune_core.errors import Busy, ErrorId, Refused, cause, printable
from nvmetune_core.machine.block_identity import describe
from nvmetune_core.machine.blocks import Block, BlockKind
from nvmetune_core.machine.drives import Namespace, Route, read_drives, routes_to
from nvmetune_core.records import Access, BlockRequest, DrivePart, DriveRequest
from nvmetune_core.spdk.devices import Device
from nvmetune_core.subjects import Subject
from nvmetune_helper import guard
from nvmetune_helper.jobs import ProgramJob
from nvmetune_helper.leased_blocks import locate_block
from nvmetune_helper.root_system import RootSystem

_CLOSE_WAIT_S = 5


@dataclass
class Claim:
    access: Access
    route: Route
    descriptor: int
    parts: list[DrivePart] = field(default_factory=list)
    confirmed: bool = False
    open_for_writing: bool = False
    #: From its start: how much of what it held can no longer be read.
    cleared_bytes: int = 0
    #: Whether it came over the network, for the length of the lease.
    connected: bool = False
    #: The offset and the length that loads keep to.
    window: tuple[int, int] | None = None
    #: Once SPDK has the drive. The descriptor is closed by then.
    device: Device | None = None
    #: What is held, where that is a device on the drive.
    block: Block | None = None

    @property
    def name(self) -> str:
        return self.block.name if self.block else self.route.namespace.name


class Claims:
    def __init__(self, system: RootSystem) -> None:
        self._system = system
        self._held: dict[Subject, Claim] = {}
        #: The namespaces that SPDK's initiator is to connect to.
        self.remote: dict[Subject, Device] = {}
        #: The drives that were let go of, for rebinding or for swap.
        self.handed_over: set[Subject] = set()
        #: The drives under the blocks. Their health may be read, and none of their other data.
        self.beneath: set[Subject] = set()
        #: The latest load. While it runs, no device is let go of.
        self.load: ProgramJob | None = None
        self._ended = False
        #: Held only for moments, never across I/O to a drive, so that ending cannot be held up.
        self.lock = threading.Lock()

    def __contains__(self, subject: Subject) -> bool:
        return subject in self._held

    def take(self, request: DriveRequest) -> None:
        route = self._locate(request.wwid, request.name)
        if request.access.takes_the_drive:
            # Held for reading: fio opens it anew, and a refusal must not wake udev.
            descriptor, parts = guard.claim_spare(self._system, route.namespace)
            claim = Claim(request.access, route, descriptor, parts)
        else:
            claim = Claim(request.access, route, self._system.open_disk(route.namespace))
        self.add(Subject.drive(request.wwid), claim)

    def take_block(self, request: BlockRequest) -> None:
        """While it is open it cannot be removed, so its name stays its own."""
        found = locate_block(self._system, request)
        block = found.block
        try:
            descriptor = self._system.open_block(block.name, block.folder)
        except OSError as error:
            raise Refused(f"{describe(block)} cannot be opened: {cause(error)}.") from None
        claim = Claim(Access.READ, found.routes[0], descriptor, block=block)
        self.add(Subject.block(block.name), claim)
        locate_block(self._system, request)  # Another may have taken its name before the open.
        self.beneath.update(map(Subject.drive, found.wwids))

    def add(self, subject: Subject, claim: Claim) -> None:
        """Takes over the claim's descriptor, also where it refuses."""
        with self.lock:
            if self._ended or subject in self._held:
                os.close(claim.descriptor)
                self.refuse_if_ended()
                raise Refused(f"The lease already holds a {subject.kind} {printable(subject.id)}.")
            self._held[subject] = claim

    def confirm(self, wwid: str, typed_serial: str) -> None:
        claim = self.spare(wwid)
        claim.confirmed = bool(claim.parts) and typed_serial.strip() == claim.route.drive.serial
        if not claim.confirmed:
            raise Refused(
                f"That is not the serial number of {claim.name}, so the drive was left untouched. "
                "Check that it is the drive you mean.",
                ErrorId.WRONG_SERIAL,
            )

    def get(self, subject: Subject) -> Claim:
        if claim := self._held.get(subject):
            return claim
        raise Refused(
            f"The lease does not cover the {subject.kind} {printable(subject.id)}.",
            ErrorId.OUTSIDE_LEASE,
        )

    def spare(self, wwid: str) -> Claim:
        """A drive that the guard has passed."""
        claim = self.get(Subject.drive(wwid))
        if not claim.access.takes_the_drive:
            raise _not_allowed(claim, "write")
        return claim

    def to_write(self, subject: Subject) -> Claim:
        claim = self.get(subject)
        if not claim.access.writes:
            raise _not_allowed(claim, "write")
        return _confirmed(claim)

    def to_rebind(self, wwid: str) -> Claim:
        claim = self.get(Subject.drive(wwid))
        if not claim.access.rebinds:
            raise _not_allowed(claim, "rebind")
        return _confirmed(claim)

    def route_of(self, claim: Claim) -> Route:
        """As it is now, provided that it is still the drive that was claimed."""
        if claim.device:
            raise Refused(f"{claim.name} is with SPDK until the lease ends.")
        return self._locate(claim.route.namespace.wwid or "", claim.route.namespace.name)

    def device_of(self, claim: Claim) -> Block:
        if claim.block:
            return claim.block
        namespace = self.route_of(claim).namespace
        return Block(namespace.name, namespace.folder, number=None, kind=BlockKind.DISK)

    def namespace_of(self, wwid: str) -> Namespace:
        return self.route_of(self.get(Subject.drive(wwid))).namespace

    def hand_over(self, claim: Claim) -> None:
        """Lets go of a drive from `to_write` or `to_rebind`, which leaves the lease."""
        wwid = self.route_of(claim).namespace.wwid or ""
        if claim.connected:
            raise Refused("That drive is connected only for the length of this lease.")
        self._close(Subject.drive(wwid), claim)
        self.handed_over.add(Subject.drive(wwid))

    def take_from_spdk(self, wwid: str, claim: Claim, device: Device) -> None:
        """It rejoins the lease, for SPDK's engines alone."""
        with self.lock:
            self.refuse_if_ended()
            self._held[Subject.drive(wwid)] = replace(claim, device=device)

    def descriptor_for_writing(self, wwid: str) -> int:
        """A copy, for the caller to close, of the one that holds the drive exclusively."""
        subject = Subject.drive(wwid)
        claim = self.to_write(subject)
        if not claim.open_for_writing:
            namespace = self.route_of(claim).namespace
            self._close(subject, claim)
            descriptor, _ = guard.claim_spare(self._system, namespace, os.O_RDWR)
            claim = replace(claim, descriptor=descriptor, open_for_writing=True)
            self.add(subject, claim)
        with self.lock:
            self.refuse_if_busy()
            self.refuse_if_gone(subject, claim)
            return os.dup(claim.descriptor)

    def drop_connected(self) -> None:
        with self.lock:
            self.refuse_if_busy()
            self.remote = {}
        self._let_go(self._connected())

    def stop(self) -> None:
        """Ends the load, and lets go of all but this machine's own drives."""
        with self.lock:
            self._ended = True
        if self.load:
            self.load.stop()
        self._let_go(self._connected())

    def end(self) -> None:
        self._let_go(list(self._held))

    def refuse_if_ended(self) -> None:
        if self._ended:
            raise Refused("The lease has ended.", ErrorId.NO_LEASE)

    def refuse_if_busy(self) -> None:
        self.refuse_if_ended()
        if self.load and self.load.running:
            raise Busy("A load is still running under this lease. Stop it first.")

    def refuse_if_gone(self, subject: Subject, claim: Claim) -> None:
        """Its descriptor's number may be another file's by now."""
        if self._held.get(subject) is not claim:
            raise Refused(f"{claim.name} has left the lease.")

    def _close(self, subject: Subject, claim: Claim) -> None:
        with self.lock:
            self.refuse_if_busy()
            self.refuse_if_gone(subject, claim)
            os.close(self._held.pop(subject).descriptor)

    def _connected(self) -> list[Subject]:
        with self.lock:
            return [subject for subject, claim in self._held.items() if claim.connected]

    def _let_go(self, subjects: Sequence[Subject]) -> None:
        with self.lock:
            claims = [self._held.pop(subject) for subject in subjects if subject in self._held]
        # Closing a drive that has vanished can hang, or crash the thread: Linux 6.1 does that.
        closers = [
            threading.Thread(target=os.close, args=[claim.descriptor], daemon=True)
            for claim in claims
            if not claim.device
        ]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join(_CLOSE_WAIT_S)

    def _locate(self, wwid: str, name: str) -> Route:
        routes = routes_to(read_drives(self._system), wwid)
        if not routes:
            raise Refused(
                f"The drive {printable(name)} is no longer present. Check its slot, and "
                "choose again.",
                ErrorId.DRIVE_GONE,
            )
        if (present_name := routes[0].namespace.name) != name:
            raise Refused(
                f"The drive that was chosen as {printable(name)} is now called {present_name}, "
                "so it was left untouched. Choose it again.",
                ErrorId.DRIVE_RENAMED,
            )
        return routes[0]


def _not_allowed(claim: Claim, verb: str) -> Refused:
    return Refused(
        f"The lease allows only to {claim.access} {claim.name}, not to {verb} it.",
        ErrorId.OUTSIDE_LEASE,
    )


def _confirmed(claim: Claim) -> Claim:
    if not claim.confirmed:
        raise Refused(
            f"The serial number of {claim.name} has not been confirmed.", ErrorId.NOT_CONFIRMED
        )
    return claim
