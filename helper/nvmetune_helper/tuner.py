"""Applies plans whole or not at all, undoes them, and recovers after a crash or a boot."""

import contextlib
import threading
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from nvmetune_core.errors import Error, ErrorId, Failed, Refused, cause, printable
from nvmetune_core.machine.drives import read_drives, routes_to
from nvmetune_core.machine.power_daemons import governor_owner
from nvmetune_core.records import NoticeId, Undone, UndoOutcome
from nvmetune_core.subjects import Subject
from nvmetune_core.system import System
from nvmetune_core.tunables.catalog import DAEMONS_OWN, HOLD, TUNABLES, checked
from nvmetune_core.tunables.controls import Control
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper import migration, stacking
from nvmetune_helper.damage import report_damage
from nvmetune_helper.journal import FORMAT, UNKNOWN_USER, Companion, Entry, Journal, Kept
from nvmetune_helper.notices import Notices
from nvmetune_helper.restoring import (
    ALL_TUNABLES,
    Step,
    following_side_effects,
    outcome_of,
    restore,
    write_and_read_back,
)
from nvmetune_helper.root_system import RootSystem

SKIP_ARGUMENT = "nvmetune.off"


class Selection(NamedTuple):
    """The changes of these tunables to these subjects. An empty list leaves none out."""

    tunables: Collection[str] = ()
    subjects: Collection[Subject] = ()

    def covers(self, record: Entry | Kept) -> bool:
        if self.subjects and record.subject not in self.subjects:
            return False
        return record.tunable in (self.tunables or ALL_TUNABLES)


class Tuner:
    """Not thread-safe: its owner lets in one call at a time."""

    def __init__(self, system: RootSystem) -> None:
        self.system = system
        self.journal = Journal(system)
        self.notices = Notices(system)
        self.boot_id = system.read("/proc/sys/kernel/random/boot_id") or ""
        #: Once it is set, a plan that is being applied is put back.
        self.stop = threading.Event()
        self._recovered = False

    def recover(self) -> None:
        """Runs before anything else, and again before each call until it has once succeeded."""
        if self._recovered:
            return
        journal = self.journal
        journal.open()
        if journal.damaged:
            report_damage(self.system, journal, self.notices)
        is_upgrade = journal.format_read < FORMAT
        is_new_boot = journal.replayed_boot != self.boot_id
        if is_upgrade:
            migration.upgrade(self.system, journal, self.notices)
        if is_new_boot:
            journal.lifted = []
        journal.entries = [e for e in journal.entries if e.durable or e.boot_id == self.boot_id]
        if any(not entry.settled for entry in journal.entries):
            self.notices.add(
                NoticeId.CUT_OFF,
                "The helper was cut off in the middle of a change. "
                "The settings concerned were put back.",
            )
        self.restore_quietly([e for e in journal.entries if not e.settled], interrupted=True)
        self.undo_leased()
        self.undo_unconfirmed()
        self.put_back_lifted()
        self._recovered = True
        if is_upgrade or is_new_boot:
            migration.mend_what_is_in_force(self)
        if is_new_boot:
            self._replay()
        self._save_if_possible()

    def apply(
        self, changes: Sequence[Change], uid: int, leased: bool = False, on_trial: bool = False
    ) -> list[Entry]:
        """`on_trial` leaves unconfirmed whatever could cut a connection."""
        changes = checked(_with_hold_for_governor(self.system, changes))
        drives = read_drives(self.system) if any(change.subject.wwid for change in changes) else ()
        steps = []
        for change in changes:
            routes = routes_to(drives, change.subject.wwid) if change.subject.wwid else ()
            if change.subject.wwid and not routes:
                raise Refused(
                    f"No drive with the identifier {printable(change.subject.id)} is present.",
                    ErrorId.DRIVE_GONE,
                )
            tunable = TUNABLES[change.tunable]
            targets = tunable.writes(self.system, routes, change.value, change.subject)
            steps += [Step(change, control, text) for control, text in targets]
        return self.apply_steps(changes, steps, uid, leased, on_trial)

    def apply_steps(
        self,
        changes: Sequence[Change],
        steps: Sequence[Step],
        uid: int,
        leased: bool,
        on_trial: bool = False,
    ) -> list[Entry]:
        journal = self.journal
        work = self._read_originals(changes, steps, uid, leased)
        entries = [entry for entry, _ in work]
        for entry in entries:
            entry.unconfirmed = on_trial and ALL_TUNABLES[entry.tunable].may_disconnect
        earlier = journal.entries
        earlier_kept = journal.kept
        journal.entries = [*earlier, *entries]
        try:
            journal.save()
        except Failed as error:
            journal.entries = earlier
            raise Failed(f"{error} Nothing was changed.") from None
        started = []
        try:
            others = _beside(earlier, entries)
            for _, steps_of_one in groupby(list(work), key=lambda each: each[0].tunable):
                with (
                    following_side_effects(self.system, others),
                    self.system.interrupted_by(self.stop),
                ):
                    for entry, control in steps_of_one:
                        self._fail_if_stopped()
                        started.append(entry)
                        if not _write(control, entry):
                            work.remove((entry, control))
            self._fail_if_stopped()
            journal.entries = stacking.merged(earlier, work)
            journal.kept = _with_kept(earlier_kept, changes, uid, entries)
            journal.save()
        except (Error, OSError) as error:
            journal.entries = [*earlier, *started]
            journal.kept = earlier_kept
            was_stopped = self.stop.is_set()
            whole = self.restore_quietly(started, interrupted=True)
            state = (
                "Everything was put back." if whole else "See `nvmetune status` for what remains."
            )
            if was_stopped:
                raise Failed(f"The change was stopped. {state}", ErrorId.STOPPED) from None
            raise Failed(f"{cause(error).rstrip('.')}. {state}") from None
        for entry in entries:
            self.notices.withdraw(NoticeId.NEEDS_RESTART, entry.location)
        return [entry for entry, _ in work]

    def undo(self, entries: Sequence[Entry], kept: Sequence[Kept]) -> list[UndoOutcome]:
        journal = self.journal
        journal.kept = [change for change in journal.kept if change not in kept]
        outcomes = self._restore(entries, interrupted=any(not e.settled for e in entries))
        with_more_to_do = {outcome.location for outcome in outcomes if outcome.reason}
        for entry in entries:
            if (
                needs_restart(entry)
                and entry.location not in with_more_to_do
                and entry.boot_id != self.boot_id
                and entry not in journal.entries
            ):
                text = f"The {entry.location} was undone. That takes effect at the next restart."
                self.notices.add(NoticeId.NEEDS_RESTART, text, about=entry.location)
        mentioned = {(outcome.tunable, outcome.subject) for outcome in outcomes}
        outcomes += [
            UndoOutcome(change.tunable, change.subject, "at every boot", "not set", Undone.RESTORED)
            for change in kept
            if (change.tunable, change.subject) not in mentioned
        ]
        try:
            journal.save(use_spare_room=True)
        except Failed as error:
            raise Failed(f"The settings were put back, but not noted as such. {error}") from None
        return outcomes

    def covered_by(self, selection: Selection, uid: int | None) -> tuple[list[Entry], list[Kept]]:
        """No user means every user."""

        def is_covered(record: Entry | Kept) -> bool:
            is_theirs = uid is None or record.uid in (uid, UNKNOWN_USER)
            return is_theirs and selection.covers(record)

        entries = [entry for entry in self.journal.entries if is_covered(entry)]
        return entries, [change for change in self.journal.kept if is_covered(change)]

    def lift(self, changes: Sequence[Change], uid: int) -> None:
        """Takes a user's own changes out of force, until `put_back_lifted`."""
        journal = self.journal
        wanted = {(change.tunable, change.subject) for change in changes}
        entries = [
            entry
            for entry in journal.entries
            if (entry.tunable, entry.subject) in wanted and entry.uid == uid and not entry.leased
        ]
        lifted = dict.fromkeys((entry.tunable, entry.value, entry.subject) for entry in entries)
        journal.lifted += [Kept(tunable, value, subject, uid) for tunable, value, subject in lifted]
        journal.save()
        if not self.restore_quietly(entries):
            raise Failed("An earlier change could not be lifted. `nvmetune status` says why.")

    def supersede_lifted(self, changes: Sequence[Change], uid: int) -> None:
        """What a study has kept takes the place of what it lifted from the same setting."""
        kept = {(change.tunable, change.subject, uid) for change in changes}
        lifted = self.journal.lifted
        self.journal.lifted = [c for c in lifted if (c.tunable, c.subject, c.uid) not in kept]
        self._save_if_possible()

    def lifts(self, selection: Selection) -> bool:
        return any(map(selection.covers, self.journal.lifted))

    def put_back_lifted(self) -> None:
        if not self.journal.lifted:
            return
        for change in self._make_again(self.journal.lifted):
            title = TUNABLES[change.tunable].title
            self.notices.add(
                NoticeId.NOT_MADE_AGAIN,
                f"After a study, this is no longer in force: {title}. {change.problem}",
                about=f"{change.tunable} {change.subject.label}",
            )
        self.journal.lifted = []
        self._save_if_possible()

    def undo_leased(self, tunables: Collection[str] = ALL_TUNABLES) -> list[Entry]:
        """Returns those that could not be put back."""
        leased = [e for e in self.journal.entries if e.leased and e.tunable in tunables]
        self.restore_quietly(leased)
        return [entry for entry in leased if entry in self.journal.entries]

    def undo_drastic(self) -> None:
        entries = [e for e in self.journal.entries if e.value in ALL_TUNABLES[e.tunable].drastic]
        if entries and self.restore_quietly(entries):
            titles = dict.fromkeys(ALL_TUNABLES[entry.tunable].title for entry in entries)
            self.notices.add(
                NoticeId.POWER_PROFILE_CHANGED,
                f"Put back when the power profile changed: {', '.join(titles)}.",
            )

    def confirm(self, uid: int) -> bool:
        """Says whether there was anything to confirm."""
        records: list[Entry | Kept] = [*self.journal.entries, *self.journal.kept]
        waiting = [each for each in records if each.unconfirmed and uid in (each.uid, 0)]
        for each in waiting:
            each.unconfirmed = False
        self._save_if_possible()
        return bool(waiting)

    def undo_unconfirmed(self) -> None:
        journal = self.journal
        journal.kept = [change for change in journal.kept if not change.unconfirmed]
        entries = [entry for entry in journal.entries if entry.unconfirmed]
        if entries and self.restore_quietly(entries):
            titles = ", ".join(
                dict.fromkeys(ALL_TUNABLES[entry.tunable].title for entry in entries)
            )
            self.notices.add(
                NoticeId.NOT_CONFIRMED, f"Not confirmed in time, and so put back: {titles}."
            )

    def _fail_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Failed("The change was stopped.", ErrorId.STOPPED)

    def _read_originals(
        self, changes: Sequence[Change], steps: Sequence[Step], uid: int, leased: bool
    ) -> list[tuple[Entry, Control]]:
        work = []
        possible = set()
        for change, control, text in steps:
            if (original := control.read()) is None:
                continue  # No original, no write. An offline CPU is the usual case.
            possible.add(change)
            if control.holds(original, text):
                continue
            readings = ((companion.key, companion.read()) for companion in control.companions)
            entry = Entry(
                tunable=change.tunable,
                value=change.value,
                subject=change.subject,
                key=control.key,
                location=control.location,
                original=original,
                written=text,
                boot_id=self.boot_id,
                uid=uid,
                leased=leased,
                durable=control.durable,
                companions=[Companion(key, text) for key, text in readings if text is not None],
            )
            work.append((entry, control))
        for change in changes:
            if change not in possible:
                title = ALL_TUNABLES[change.tunable].title
                raise Refused(f"This machine offers no way to set: {title}. Nothing was changed.")
        return work

    def _restore(self, entries: Sequence[Entry], interrupted: bool) -> list[UndoOutcome]:
        if not entries:
            return []
        for entry in entries:
            entry.settled = False
        self._save_if_possible()
        outcomes = self._leave_to_those_above(entries)
        done = set()
        entries = [entry for entry in entries if entry in self.journal.entries]
        with following_side_effects(self.system, _beside(self.journal.entries, entries)):
            for entry, outcome in restore(self.system, entries, interrupted):
                outcomes.append(outcome)
                if outcome.outcome is Undone.FAILED:
                    entry.settled = True  # Only another undo tries again, not each start.
                else:
                    done.add(id(entry))
        self.journal.entries = [entry for entry in self.journal.entries if id(entry) not in done]
        return outcomes

    def _leave_to_those_above(self, leaving: Sequence[Entry]) -> list[UndoOutcome]:
        """Drops the entries that another user's change covers. That user's undo restores them."""
        entries = self.journal.entries
        outcomes = []
        for entry in leaving:
            above = stacking.entry_above(entries, entry)
            if above and above not in leaving:
                stacking.hand_up(entry, above)
                entries.remove(entry)
                reason = "Another user has changed it since."
                outcomes.append(outcome_of(entry, Undone.LEFT, reason))
        return outcomes

    def restore_quietly(self, entries: Sequence[Entry], interrupted: bool = False) -> bool:
        """For when no caller waits for the outcomes. Says whether everything went back."""
        failures = [o for o in self._restore(entries, interrupted) if o.outcome is Undone.FAILED]
        for failure in failures:
            text = f"{failure.location} could not be put back. {failure.reason}"
            self.notices.add(NoticeId.NOT_PUT_BACK, text, about=failure.location)
        if entries:
            self._save_if_possible()
        return not failures

    def _save_if_possible(self) -> None:
        # A full disk must not stand in the way of putting settings back.
        with contextlib.suppress(Failed):
            self.journal.save(use_spare_room=True)

    def _replay(self) -> None:
        words = (self.system.read("/proc/cmdline") or "").split()
        skipped = any(word.partition("=")[0] == SKIP_ARGUMENT for word in words)
        for kept in self.journal.kept:
            kept.problem = (
                f"Skipped: the kernel was started with {SKIP_ARGUMENT}." if skipped else ""
            )
        if not skipped:
            self._make_again(self.journal.kept)
        self.journal.replayed_boot = self.boot_id

    def _make_again(self, changes: Sequence[Kept]) -> list[Kept]:
        """One by one, so that a drive that was taken out costs no other. Returns the failures."""
        order = list(TUNABLES)
        failures = []
        for change in sorted(changes, key=lambda change: order.index(change.tunable)):
            try:
                self.apply([Change(change.tunable, change.value, change.subject)], change.uid)
            except Error as error:
                change.problem = str(error)
                failures.append(change)
        return failures


def needs_restart(entry: Entry) -> bool:
    return ALL_TUNABLES[entry.tunable].at_boot


def _write(control: Control, entry: Entry) -> bool:
    """False for an optional control that the kernel would not change."""
    try:
        reading = write_and_read_back(control, entry.written)
    except Failed:
        if control.optional and control.read() == entry.original:
            return False
        # What the kernel made of our value is ours to take back, not somebody else's change.
        if not control.several_steps and (made := control.read()) and made != entry.original:
            entry.written = made
        raise
    if reading != entry.written:  # As a lowest frequency, which is held under the highest.
        entry.moved_to = reading
    companions = {companion.key: companion for companion in control.companions}
    for saved in entry.companions:
        saved.written = companions[saved.key].read()
    return True


def _beside(entries: Sequence[Entry], changing: Sequence[Entry]) -> list[Entry]:
    """Those of other controls than the ones that are being written."""
    written = {entry.control_id for entry in changing}
    return [entry for entry in entries if entry.control_id not in written]


def _with_hold_for_governor(system: System, changes: Sequence[Change]) -> list[Change]:
    """Whoever asks for the governor, where a daemon owns it, gets that daemon's hold."""
    if not any(change.tunable in DAEMONS_OWN for change in changes) or not governor_owner(system):
        return list(changes)
    replaced = [change for change in changes if change.tunable in (*DAEMONS_OWN, HOLD.tunable)]
    hold = HOLD._replace(persist=any(change.persist for change in replaced))
    return [hold, *(change for change in changes if change not in replaced)]


def _with_kept(
    earlier: Sequence[Kept], changes: Sequence[Change], uid: int, entries: Sequence[Entry]
) -> list[Kept]:
    on_trial = {(entry.tunable, entry.subject) for entry in entries if entry.unconfirmed}
    kept = {(change.tunable, change.subject, change.uid): change for change in earlier}
    for tunable, value, subject, persist in changes:
        if persist and not ALL_TUNABLES[tunable].at_boot:
            kept.pop((tunable, subject, uid), None)  # The latest is made last, and so wins.
            unconfirmed = (tunable, subject) in on_trial
            kept[tunable, subject, uid] = Kept(
                tunable, value, subject, uid, unconfirmed=unconfirmed
            )
    return list(kept.values())
