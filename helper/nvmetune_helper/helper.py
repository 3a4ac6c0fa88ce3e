"""What the bus methods share: the tuner and its lock, the lease, and the checks of a caller."""

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from nvmetune_core.actions import Action
from nvmetune_core.errors import Busy, Error, ErrorId, Refused, printable
from nvmetune_core.machine.drives import Route, read_drives
from nvmetune_helper import authority
from nvmetune_helper.answers import MayRun, RecordedAnswers
from nvmetune_helper.fabric import Fabric
from nvmetune_helper.jobs import Jobs
from nvmetune_helper.journal import Entry
from nvmetune_helper.lease import Lease
from nvmetune_helper.leased_blocks import LeasedBlock
from nvmetune_helper.main_thread import on_main_thread
from nvmetune_helper.notices import RUN_FOLDER
from nvmetune_helper.power_hold import PowerProfileHold
from nvmetune_helper.programs import Programs
from nvmetune_helper.rationing import RationedFacts
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.sleep_lock import SleepLock
from nvmetune_helper.spdk_store import SpdkStore
from nvmetune_helper.status import Snapshot, snapshot_of
from nvmetune_helper.terms import Terms
from nvmetune_helper.tuner import Tuner
from nvmetune_helper.watches import Watches

#: How long a look at the status waits for a change that is under way.
_LOOK_WAIT_S = 1.0


class Caller(NamedTuple):
    bus_name: str
    uid: int
    #: Set once it has asked for this call to stop, or has left the bus.
    stop: threading.Event


class Helper:
    def __init__(self, bus: Any, system: RootSystem, on_change: Callable[[], None]) -> None:
        self.system = system
        self.lease: Lease | None = None
        self.jobs = Jobs()
        self.watches = Watches(system)
        self.programs = Programs(system)
        self.spdk = SpdkStore(system, self.programs)
        self.rationed_facts = RationedFacts(system)
        #: What programs last said of the changed settings.
        self.readings = RecordedAnswers(system.path(f"{RUN_FOLDER}/readings-1.json"))
        self._bus = bus
        self._on_change = on_change
        self._tuner = Tuner(system)
        self._tuner_lock = threading.Lock()
        #: As of the end of the latest change. None until recovery has succeeded.
        self._snapshot: Snapshot | None = None
        self.fabric = Fabric(system, self._tuner, self.spdk)
        self._power = PowerProfileHold(bus, system, self._give_way_to_the_power_menu)
        self._sleep_lock = SleepLock(bus)
        self._giving_way: threading.Thread | None = None
        self._trial: threading.Timer | None = None
        #: Set by a change, and when a caller has been told that one is under way.
        self._signal_is_due = threading.Event()
        self._started = False
        system.power_hold = self._power.set

    @property
    def must_stay(self) -> bool:
        return (
            self.lease is not None
            or bool(self.watches)
            or self._power.held
            or any(thread and thread.is_alive() for thread in (self._trial, self._giving_way))
        )

    def authorise(
        self,
        caller: Caller,
        actions: Collection[Action],
        wwids: Collection[str] = (),
        may_prompt: bool = True,
        blocks: Sequence[LeasedBlock] = (),
    ) -> None:
        """The prompt names the drives in the helper's own words: a caller's could say anything."""
        drives = read_drives(self.system) if any(wwids) else ()
        routes = [Route(d, space) for d in drives for space in d.namespaces if space.wwid in wwids]
        devices = [_names_of(routes)] if routes else []
        for block, beneath in blocks:
            devices.append(
                f"the {block.kind.words} {printable(block.label)} on {_names_of(beneath)}"
            )
            routes += beneath
        named = authority.Named(drives=_names_of(routes), devices="; ".join(devices))
        authority.require(self._bus, caller.bus_name, actions, named, may_prompt)

    def may_run_for(self, caller: Caller) -> MayRun:
        """For the methods that are open to anyone. polkit is asked only if a program is needed."""

        @functools.cache
        def may_run() -> bool:
            holds_lease = self.lease_if_owner(caller) is not None
            return holds_lease or authority.allows(self._bus, caller.bus_name, Action.READ)

        return may_run

    def is_on_the_bus(self, caller: Caller) -> bool:
        """One that left during its prompt was forgotten before it held anything."""
        return bool(on_main_thread(lambda: self._bus.name_has_owner(caller.bus_name)))

    def lease_if_owner(self, caller: Caller) -> Lease | None:
        lease = self.lease
        return lease if lease and lease.owner == caller.bus_name else None

    def lease_of(self, caller: Caller) -> Lease:
        if lease := self.lease_if_owner(caller):
            return lease
        raise Refused("This call needs a lease, and the caller holds none.", ErrorId.NO_LEASE)

    def refuse_if_leased(self) -> None:
        if self.lease:
            raise Busy("Another nvmetune is measuring. Wait for it to finish, or stop it.")

    def recover(self) -> None:
        with self.tuning():
            pass

    @contextlib.contextmanager
    def tuning(self, stop: threading.Event | None = None) -> Iterator[Tuner]:
        """One change at a time. With `stop`, a plan that is being applied can be called off."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._signal_if_due)
            stack.enter_context(self._tuner_lock)
            if not self._started:
                self._started = True
                with contextlib.suppress(Error):  # `status` then shows the hold as drifted.
                    self._power.resume()
            if self._snapshot is None:
                self._tuner.recover()
                self._snapshot = copy.deepcopy(snapshot_of(self._tuner))
            self._tuner.stop = stop or threading.Event()
            try:
                yield self._tuner
            finally:
                self._note_changes()

    @contextlib.contextmanager
    def tuning_unless_leased(self, stop: threading.Event | None = None) -> Iterator[Tuner]:
        """A lease may have begun while the caller's prompt was open."""
        with self.tuning(stop) as tuner:
            self.refuse_if_leased()
            yield tuner

    @contextlib.contextmanager
    def looking(self) -> Iterator[tuple[Snapshot, bool]]:
        """The journal, and whether a change is under way. It waits only for the first recovery."""
        if self._snapshot is None:
            self.recover()
        is_idle = self._tuner_lock.acquire(timeout=_LOOK_WAIT_S)
        if not is_idle:
            self._signal_is_due.set()
            is_idle = self._tuner_lock.acquire(blocking=False)  # It may have ended just now.
        try:
            assert self._snapshot
            yield self._snapshot, not is_idle
        finally:
            if is_idle:
                self._tuner_lock.release()
                self._signal_if_due()

    def start_trial(self) -> None:
        """Unconfirmed changes go back when it runs out."""

        def run_out() -> None:
            with self.tuning() as tuner:
                if self._trial is timer:
                    tuner.undo_unconfirmed()

        timer = self._trial = threading.Timer(self.system.confirm_within_s, run_out)
        timer.daemon = True
        timer.start()

    def start_lease(self, caller: Caller, terms: Terms) -> None:
        with self.tuning_unless_leased():
            lease = self.lease = Lease(self.system, caller.bus_name, caller.uid, terms)
            self._sleep_lock.take()
        try:
            if not self.is_on_the_bus(caller):
                raise Refused("The caller has left.")
            for request in terms.drives:
                lease.claims.take(request)
            for block in terms.blocks:
                lease.claims.take_block(block)
        except BaseException:
            self.end_lease(lease)
            raise

    def end_lease(self, lease: Lease) -> list[Entry]:
        """Returns what could not be put back."""
        lease.claims.stop()
        with self.tuning() as tuner:
            if self.lease is not lease:
                return []
            try:
                self.fabric.end()
                lease.claims.end()
                remaining = tuner.undo_leased()
                tuner.put_back_lifted()
                return remaining
            finally:
                self._sleep_lock.release()
                self.lease = None

    def has_anything_of(self, bus_name: str) -> bool:
        lease = self.lease
        holds_lease = lease is not None and lease.owner == bus_name
        return (
            holds_lease
            or bus_name in self.watches
            or self.jobs.has_any_of(bus_name)
            or self.spdk.sender == bus_name
        )

    def forget(self, bus_name: str) -> None:
        """For a caller that has left the bus."""
        lease = self.lease
        if lease and lease.owner == bus_name:
            self.end_lease(lease)
        self.jobs.forget(bus_name)
        self.spdk.abandon(bus_name)
        self.watches.end(bus_name)

    def shut_down(self) -> None:
        if lease := self.lease:
            self.end_lease(lease)
        self.watches.end_all()

    def _note_changes(self) -> None:
        """A study's own changes come and go with each point, and are not announced."""
        before = self._snapshot
        after = self._snapshot = copy.deepcopy(snapshot_of(self._tuner))
        if before != after:
            self.readings.clear()
        if before is None or before.lasting != after.lasting:
            self._signal_is_due.set()

    def _signal_if_due(self) -> None:
        if self._signal_is_due.is_set():
            self._signal_is_due.clear()
            self._on_change()

    def _give_way_to_the_power_menu(self) -> None:
        """The user has left Performance. A benchmark's settings would defeat or jam that choice."""

        def put_back() -> None:
            with self.tuning() as tuner:
                if not self.lease:
                    tuner.undo_drastic()
                self._signal_is_due.set()

        self._giving_way = threading.Thread(target=put_back, daemon=True)
        self._giving_way.start()


def _names_of(routes: Sequence[Route]) -> str:
    names = (
        f"{namespace.name} ({printable(drive.model or 'unknown model')})"
        for drive, namespace in routes
    )
    return ", ".join(dict.fromkeys(names))
