"""What a study holds of this machine through the helper: its drives, and its settings."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nvmetune.bus.client import HelperClient
from nvmetune.checklist.reading_health import Logs, logs_without_prompt, read_health
from nvmetune.errors import HelperLost, HelperMissing
from nvmetune.machine.counters import read_counters
from nvmetune.machine.target import Target
from nvmetune.measure.backend import Needs
from nvmetune.measure.health import update_findings, warning_of
from nvmetune.measure.processes import Stopped
from nvmetune.measure.streams import MOST_BLANK_SHARE
from nvmetune.results.model import Counters
from nvmetune.tuning.consent import confirm_drive, contents_of
from nvmetune_core.errors import Busy, Error, ErrorId, Refused
from nvmetune_core.machine.energy import EnergyCounter, read_energy
from nvmetune_core.records import Access, BlockRequest, DriveRequest
from nvmetune_core.tunables.tunable import Change

if TYPE_CHECKING:
    from nvmetune.measure.session import Session

_PURGE_STEP_BYTES = 16 << 30
#: The workload that engines are tried with.
PROBE_WORKLOAD = "randread"


class Lease:
    """A study on folders that changes no setting holds nothing, and needs no helper."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._context = session.context
        self._helper: HelperClient | None = None
        self._leased: set[str] = set()
        self._changes: tuple[Change, ...] = ()
        #: Changes that stay beside each job's own, until the study ends.
        self.standing_changes: tuple[Change, ...] = ()
        #: By a target's path: the share of its blocks that were never written.
        self.blank_shares: dict[str, float] = {}
        #: Targets that are not to be loaded, each with the reason.
        self.unfit: dict[Target, str] = {}

    @property
    def helper(self) -> HelperClient:
        assert self._helper
        return self._helper

    def acquire(self, needs: Needs) -> None:
        """The one password of a study, and every confirmation, come here: before any waiting."""
        host = self._context.host
        if needs.drives or needs.changes:
            self._acquire_from_helper(needs)
        else:
            routes = [route for target in needs.loaded for route in target.routes]
            self._check_health(needs.loaded, logs_without_prompt(host, routes))
        self._record_counters()

    @contextlib.contextmanager
    def stoppable(self) -> Iterator[HelperClient]:
        """For calls that can take long. Stop has the helper put back what they had changed."""
        self.helper.stop_when(self._session.stop)
        try:
            yield self.helper
        except Error as error:
            if error.id is ErrorId.STOPPED:
                raise Stopped from None
            raise
        finally:
            self.helper.stop_when(threading.Event())  # Clearing up is never called off.

    def configure(self, changes: tuple[Change, ...]) -> None:
        """Puts these settings in force, in place of the last job's."""
        self._session.check_stop()
        changes += self.standing_changes
        if changes != self._changes:
            with self.stoppable() as helper:
                helper.set_lease_changes(changes)
            self._changes = changes

    def lift(self, changes: Sequence[Change]) -> None:
        """Takes the user's own changes out of force. The helper puts them back at the end."""
        self.helper.lift_changes(changes)

    def keep(self, changes: Sequence[Change]) -> None:
        self.helper.keep_lease_changes(changes)
        self._changes = ()

    def purge(self, target: Target) -> None:
        self._session.conditioning.note_purge(target)
        for offset in range(0, target.span_bytes, _PURGE_STEP_BYTES):
            self._session.check_stop()
            self._session.say_measuring(f"Purging {target.name}")
            length = min(_PURGE_STEP_BYTES, target.span_bytes - offset)
            self.helper.discard(target.wwid, offset, length)

    def note_filled(self, target: Target) -> None:
        self.blank_shares[target.path] = 0

    def keep_to_data(self, device: Target, window_bytes: int) -> bool:
        """Has loads read only a window that was written. False where none is found."""
        share = self.helper.choose_window(device.subject, window_bytes, MOST_BLANK_SHARE)
        if share <= MOST_BLANK_SHARE:
            self.blank_shares[device.path] = share
        return share <= MOST_BLANK_SHARE

    def energy(self) -> list[EnergyCounter]:
        return self._helper.energy() if self._helper else read_energy(self._context.host.system)

    def _acquire_from_helper(self, needs: Needs) -> None:
        blocks = [target for target in needs.drives if target.is_block]
        readable = self._told_apart(needs.loaded)
        # A block's lease covers the health of the drives beneath it, and none of their other data.
        beneath = self._told_apart(blocks)
        tuned = [change.wwid for change in needs.changes if change.wwid]
        asked_for = [*tuned, *(wwid for wwid in readable if wwid not in beneath)]
        accesses = dict.fromkeys(asked_for, Access.READ)
        for target in needs.drives:
            if target.is_drive:
                accesses[target.wwid] = Access.of(
                    writes=target in needs.erased, rebinds=target in needs.rebound
                )
        drives = self._context.machine.drives
        names = {space.wwid: space.name for placed in drives for space in placed.drive.namespaces}
        helper = self._helper = self._session.held.enter_context(self._context.host.helper())
        helper.acquire_lease(
            [DriveRequest(wwid, names[wwid], access) for wwid, access in accesses.items()],
            sorted({PROBE_WORKLOAD, *needs.workloads}),
            sorted({change.tunable for change in needs.changes}),
            [BlockRequest(block.wwid, block.name) for block in blocks],
        )
        self._session.held.callback(release, helper)
        self._leased = {*accesses, *beneath}
        self._check_health(needs.loaded, helper.drive_logs(readable) if readable else {})
        fit = [target for target in needs.drives if target not in self.unfit]
        for target in fit:
            access = accesses.get(target.wwid, Access.READ)
            if access is not Access.READ:
                contents = contents_of(target, access)
                confirm_drive(helper, target.wwid, contents, self._session.user.ask_serial)
        self.blank_shares = {each.path: helper.blank_share_of(each.subject) for each in fit}

    def _told_apart(self, targets: Sequence[Target]) -> list[str]:
        """Their WWIDs, but for any that two drives report: the helper refuses such a one."""
        owners = defaultdict(set)
        for placed in self._context.machine.drives:
            for namespace in placed.drive.namespaces:
                owners[namespace.wwid].add(namespace.name)
        wwids = dict.fromkeys(route.namespace.wwid for each in targets for route in each.routes)
        return [wwid for wwid in wwids if wwid and len(owners[wwid]) == 1]

    def _check_health(self, loaded: Sequence[Target], logs: Logs) -> None:
        session = self._session
        context = self._context
        by_target = {}
        routes = {route.drive.name: route for target in loaded for route in target.routes}
        readings = {
            name: read_health(context.host.system, route, logs) for name, route in routes.items()
        }
        for target in loaded:
            found = (warning_of(route, readings[route.drive.name]) for route in target.routes)
            by_target[target] = list(dict.fromkeys(filter(None, found)))
        warnings = list(dict.fromkeys(each for own in by_target.values() for each in own))
        if not context.request.resumes:  # Its checklist is of the day that it began.
            session.result.health = list(readings.values())
            update_findings(
                session.result, context.host, context.machine, context.drives, logs, warnings
            )
        refused = {
            target: [each for each in own if not session.health.admits(each)]
            for target, own in by_target.items()
        }
        if not context.study.spares_the_rest or all(refused.values()):
            session.health.require(warnings)
        for target, own in refused.items():
            if own:
                self.unfit[target] = f"{' '.join(each.advice for each in own)} It is left out."
                session.user.tell(self.unfit[target])

    def _record_counters(self) -> None:
        """Now, and again just before the lease ends, however the study ends."""
        session = self._session
        counters = [Counters(name, before) for name, before in self._counters().items() if before]
        session.result.counters += counters

        def note_after() -> None:
            after = self._counters()
            for each in counters:
                each.after = after.get(each.drive, {})

        session.held.callback(note_after)
        for target in self._context.targets:
            summary = session.result.targets[self._context.place_of(target)]
            if target.is_storage and not summary.preconditioning:
                summary.preconditioning = session.conditioning.describe(target)

    def _counters(self) -> dict[str, dict[str, int]]:
        """By controller. The drives' own logs come only where they cost no further password."""
        found = {}
        for target in self._context.targets:
            for drive, namespace in {route.drive.name: route for route in target.routes}.values():
                page = b""
                if namespace.wwid and namespace.wwid in self._leased:
                    with contextlib.suppress(Error):
                        page, _ = self.helper.drive_logs([namespace.wwid])[namespace.wwid]
                found[drive.name] = read_counters(self._context.host.system, drive, page)
                if written_bytes := found[drive.name].get("bytes_written"):
                    self._session.conditioning.note_count(target, written_bytes)
        return found


def release(helper: HelperClient) -> None:
    """Closing would end the lease too, but we would not know when. A dead helper holds none."""
    with contextlib.suppress(HelperLost, HelperMissing, Refused, Busy):
        helper.release_lease()
