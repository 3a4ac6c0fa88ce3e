"""Both ends while a study holds them: their leases, the export, and the connections."""

import base64
import contextlib
import secrets
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

from nvmetune.measure.backends.fabric import exports, options, room, spare_drives
from nvmetune.measure.backends.fabric.ends import End
from nvmetune.measure.backends.fabric.jobs import THE_CARD, FabricContext, Wiring, wiring_of
from nvmetune.measure.backends.fabric.spare_drives import SpareDrives
from nvmetune.measure.health import CriticalWarning, bits_in
from nvmetune.measure.job import Job
from nvmetune.measure.lease import release
from nvmetune.measure.session import Session
from nvmetune.units import join_words
from nvmetune_core import fabric
from nvmetune_core.errors import Error, Refused
from nvmetune_core.fabric import (
    CONNECT_ID,
    EXPORT_ID,
    KERNEL,
    SPDK,
    Attachment,
    Connection,
    Export,
    Portal,
    Subsystem,
)
from nvmetune_core.machine.huge_pages import counts_for
from nvmetune_core.records import Access, DriveRequest
from nvmetune_core.subjects import Subject, SubjectKind
from nvmetune_core.tunables.tunable import Change


class BothEnds:
    def __init__(
        self,
        session: Session,
        context: FabricContext,
        target: End | None,
        initiators: Sequence[End],
    ) -> None:
        """With no target's end, the target is somebody else's."""
        self._session = session
        self._context = context
        self.target = target
        self.initiators = initiators
        #: Of every end, each once.
        self.facts = dict(zip(initiators, context.network.initiators, strict=True))
        if target:
            self.facts[target] = context.network.target
        #: One for each subsystem.
        self.portals = _portals(context)
        names = exports.drive_names(context.request)
        self.drives = exports.find_drives(context.network.target.machine, names)
        self.wwids = [namespace.wwid or "" for _, namespace in self.drives]
        #: What each connected initiator sees of the target.
        self.namespaces: dict[End, list[Subject]] = {}
        #: Of each namespace, how much the loads use. 0 where that is not known.
        self.span_bytes = fabric.NULL_BYTES if target else 0
        self._wiring: Wiring | None = None
        self._changes: dict[End, list[Change]] = {}
        #: For the study's length: pages that SPDK's target holds cannot be given back.
        self._huge_pages: dict[End, list[Change]] = {}
        self._connections = 0
        self._is_bound = False

    def lease(self, jobs: Sequence[Job]) -> None:
        """Every question is asked here, and nothing is written yet."""
        wirings = list(dict.fromkeys(map(wiring_of, jobs)))
        rebinds = any(wiring.target_stack == SPDK for wiring in wirings)
        access = Access.of(writes=True, rebinds=rebinds)
        workloads = {job.stream.workload for job in jobs}
        self._connections = room.most_connections(self._context, jobs)
        self._huge_pages = {end: self._huge_pages_of(end, jobs) for end in self.facts}
        keyless = [
            end.name for end in self.facts if not self._lease_end(end, wirings, workloads, access)
        ]
        self._session.held.callback(self._disconnect_quietly)  # Before any target goes.
        if not self.target:
            return
        if self.drives:
            exported = {n.wwid or "": (n.name, drive.model) for drive, n in self.drives}
            self._check_health(self.target, exported)
        if not keyless and all(job.stream.traits.takes_a_key for job in jobs):
            key = _new_key()
            self.portals = [portal._replace(key=key) for portal in self.portals]
        elif self.drives:
            raise Refused(
                f"A drive is exported only with a key, and the kernel of {join_words(keyless)} "
                "cannot use one. Nothing was written. Use a kernel with NVMe authentication, SPDK "
                "at that end, or the null device."
            )
        if self.drives:
            each = len(self.drives) // len(self.portals)
            portals = [portal for portal in self.portals for _ in range(each)]
            SpareDrives(self._session, self.target, self.drives).confirm(portals, access)

    def prepare_drives(self, jobs: Sequence[Job]) -> None:
        assert self.target
        drives = SpareDrives(self._session, self.target, self.drives)
        most_bytes = spare_drives.most_span_bytes(self._context, jobs)
        self.span_bytes = drives.span_bytes(most_bytes)
        drives.clear()
        if spare_drives.is_read(jobs):
            drives.fill(most_bytes)

    def wire(self, wiring: Wiring) -> None:
        if wiring == self._wiring:
            return
        for end in list(self.namespaces):
            self._disconnect(end)
        changes = {end: self._changes_of(end, wiring) for end in self.facts}
        moving = [end for end in self.facts if changes[end] != self._changes.get(end, [])]
        # Its changes are all undone and made anew, so any of a card's may drop the link.
        touches_a_card = any(
            _is_of_a_card(change)
            for end in moving
            for change in (*changes[end], *self._changes.get(end, []))
        )
        if touches_a_card:
            self._expect_outage()
        for end in moving:
            end.helper.set_lease_changes(changes[end])
            self._changes[end] = changes[end]
        if self.target and not (self._wiring and wiring.exports_like(self._wiring)):
            self._export(self.target, wiring)
        for number, end in enumerate(self.initiators):
            self._connect(end, number, wiring, waits_for_link=touches_a_card)
        self._wiring = wiring

    def _huge_pages_of(self, end: End, jobs: Sequence[Job]) -> list[Change]:
        wanted: room.Wanted = Counter()
        if end is self.target:
            wanted += room.for_target(self._context, jobs, [drive for drive, _ in self.drives])
        if end in self.initiators:
            wanted += room.for_initiator(self._context, jobs, self.facts[end])
        return [Change("hugepages", counts)] if (counts := counts_for(wanted)) else []

    def _lease_end(
        self, end: End, wirings: Sequence[Wiring], workloads: set[str], access: Access
    ) -> bool:
        """Returns whether that end can authenticate."""
        stacks: dict[str, list[str]] = {}
        drives = []
        if end is self.target:
            stacks[EXPORT_ID] = [wiring.target_stack for wiring in wirings]
            drives = [DriveRequest(n.wwid or "", n.name, access) for _, n in self.drives]
        if drives:
            workloads = workloads | {spare_drives.FILL_WORKLOAD}
        if end in self.initiators:
            stacks[CONNECT_ID] = [wiring.initiator_stack for wiring in wirings]
        tunables = {each.tunable for wiring in wirings for each in self._changes_of(end, wiring)}
        end.helper.acquire_lease(drives, sorted(workloads), [*sorted(tunables), *stacks])
        self._session.held.callback(release, end.helper)
        in_kernel = [role for role, own in stacks.items() if KERNEL in own]
        can_use_keys = [end.helper.prepare_fabric(role) for role in in_kernel]
        return all(can_use_keys)

    def _export(self, target: End, wiring: Wiring) -> None:
        if self.wwids and wiring.target_stack == SPDK and not self._is_bound:
            target.helper.bind_for_spdk(self.wwids, allow_uio=False)
            self._is_bound = True
        topology = self._context.topology
        export = Export(
            stack=wiring.target_stack,
            subsystems=[
                Subsystem(portal, topology.in_subsystem(number, self.wwids))
                for number, portal in enumerate(self.portals)
            ],
            hosts=len(self.initiators),
            cpus=list(wiring.target_cpus or self.facts[target].cpus[:1]),
            sockets=wiring.target_sockets,
            connections=self._connections,
            buffers=self._context[options.BUFFERS] or 0,
        )
        target.helper.export(export)

    def _connect(self, end: End, number: int, wiring: Wiring, waits_for_link: bool) -> None:
        subsystems = self._context.topology.subsystems_of(number)
        connection = Connection(
            stack=wiring.initiator_stack,
            attachments=[Attachment(self.portals[n], self._block_sizes(n)) for n in subsystems],
            host=number,
            queues=wiring.queues,
            poll_queues=wiring.poll_queues,
            span_bytes=self.span_bytes,
            sockets=wiring.initiator_sockets,
            waits_for_link=waits_for_link,
        )
        self.namespaces[end] = end.helper.connect_namespaces(connection)
        if not self.target:  # Somebody else's drives can be asked only now.
            self._check_health(end, {each.wwid: (each.wwid, None) for each in self.namespaces[end]})

    def _block_sizes(self, subsystem: int) -> list[int]:
        """What somebody else's target has is not known."""
        if not self.target:
            return []
        drives = self._context.topology.in_subsystem(subsystem, self.drives)
        return [space.block_size or 512 for _, space in drives] or [fabric.NULL_BLOCK_BYTES]

    def _changes_of(self, end: End, wiring: Wiring) -> list[Change]:
        changes = list(self._huge_pages[end])
        if end is self.target:
            changes += wiring.target_changes
        if end in self.initiators:
            changes += wiring.initiator_changes
        cards = [Subject.card(card.name) for card in self.facts[end].cards]
        own = {}
        for change in changes:
            for subject in cards if change.subject == THE_CARD else [change.subject]:
                own[change.tunable, subject] = change._replace(subject=subject)
        return list(own.values())

    def _check_health(self, end: End, drives: Mapping[str, tuple[str, str | None]]) -> None:
        """`drives` gives each WWID's name and model."""
        logs = end.helper.drive_logs(list(drives))
        warnings = [
            CriticalWarning(f"{name} on {end.name}", model, bits)
            for wwid, (name, model) in drives.items()
            if (bits := bits_in(logs, wwid))
        ]
        self._session.health.require(warnings)

    def _expect_outage(self) -> None:
        """ssh may go through the very link that is about to drop."""
        for end in self.facts:
            end.expect_outage()

    def _disconnect(self, end: End) -> None:
        del self.namespaces[end]
        end.helper.disconnect()

    def _disconnect_quietly(self) -> None:
        for end in list(self.namespaces):
            with contextlib.suppress(Error):
                self._disconnect(end)
        if any(_is_of_a_card(change) for own in self._changes.values() for change in own):
            self._expect_outage()


def _is_of_a_card(change: Change) -> bool:
    return change.subject.kind is SubjectKind.CARD


def _portals(context: FabricContext) -> list[Portal]:
    if existing := exports.existing_portal(context.request):
        return [existing]
    topology = context.topology
    port = context[options.PORT] or fabric.USUAL_PORT
    name = fabric.OUR_NQN + secrets.token_hex(8)
    return [
        Portal(topology.address_of(number), port, f"{name}-{number + 1}")
        for number in range(topology.subsystems)
    ]


def _new_key() -> str:
    secret = secrets.token_bytes(32)
    checked = secret + zlib.crc32(secret).to_bytes(4, "little")
    return f"DHHC-1:00:{base64.b64encode(checked).decode()}:"
