"""Applies plans whole or not at all, undoes them, and recovers after a crash or a boot."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune_core.errors import Error, Failed, Refused, cause, printable
from nvmetune_core.machine.drives import read_drives, routes_to
from nvmetune_core.records import UndoOutcome
from nvmetune_core.system import System
from nvmetune_core.tunables.boot import DropIn
from nvmetune_core.tunables.catalog import TUNABLES, checked
from nvmetune_core.tunables.controls import ABSENT, Control
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper.journal import Companion, Entry, Journal, Kept
from nvmetune_helper.notices import Notices
from nvmetune_helper.restoring import ALL_TUNABLES, restore, write_and_read_back

SKIP_ARGUMENT = "nvmetune.off"


class Step(NamedTuple):
    change: Change
    control: Control
    text: str


class Tuner:
    """Not thread-safe: its owner lets in one call at a time."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.journal = Journal(system)
        self.notices = Notices(system)
        self.boot_id = system.read("/proc/sys/kernel/random/boot_id") or ""
        self._recovered = False

    def recover(self) -> None:
        """Runs before anything else, and again before each call until it has once succeeded."""
        if self._recovered:
            return
        journal = self.journal
        journal.open()
        if journal.damaged:
            self._report_damage()
        journal.entries = [e for e in journal.entries if e.durable or e.boot_id == self.boot_id]
        if any(not entry.settled for entry in journal.entries):
            self.notices.add(
                "The helper was cut off in the middle of a change. "
                "The settings concerned were put back."
            )
        self._restore_quietly([e for e in journal.entries if not e.settled], interrupted=True)
        self.undo_leased()
        self.undo_unconfirmed()
        self._recovered = True
        if journal.replayed_boot != self.boot_id:
            self._replay()
        self._save_if_possible()

    def apply(
        self, changes: Sequence[Change], uid: int, leased: bool = False, on_trial: bool = False
    ) -> list[Entry]:
        """`on_trial` leaves unconfirmed whatever could cut a connection."""
        changes = checked(changes)
        drives = read_drives(self.system) if any(change.wwid for change in changes) else ()
        steps = []
        for change in changes:
            routes = routes_to(drives, change.wwid) if change.wwid else ()
            if change.wwid and not routes:
                raise Refused(f"No drive with the identifier {printable(change.drive)} is present.")
            tunable = TUNABLES[change.tunable]
            targets = tunable.targets(self.system, routes, change.value, change.drive)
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
        earlier, earlier_kept = journal.entries, journal.kept
        journal.entries = [*earlier, *entries]
        try:
            journal.save()
        except Failed as error:
            journal.entries = earlier
            raise Failed(f"{error} Nothing was changed.") from None
        started = []
        try:
            for entry, control in list(work):
                started.append(entry)
                if not _write(control, entry):
                    work.remove((entry, control))
                companions = {companion.key: companion for companion in control.companions}
                for saved in entry.companions:
                    saved.written = companions[saved.key].read()
            journal.entries = _merged(earlier, work)
            journal.kept = _with_kept(earlier_kept, changes, uid, entries)
            journal.save()
        except (Error, OSError) as error:
            journal.entries, journal.kept = [*earlier, *started], earlier_kept
            whole = self._restore_quietly(started, interrupted=True)
            state = (
                "Everything was put back." if whole else "See `nvmetune status` for what remains."
            )
            raise Failed(f"{cause(error).rstrip('.')}. {state}") from None
        for entry in entries:
            self.notices.withdraw(_restart_notice(entry))
        return [entry for entry, _ in work]

    def undo(self, tunables: Sequence[str]) -> list[UndoOutcome]:
        """With no tunables named, undoes everything."""
        journal = self.journal
        entries, kept = self.covered_by(tunables)
        journal.kept = [change for change in journal.kept if change not in kept]
        outcomes = self._restore(entries, interrupted=any(not e.settled for e in entries))
        for entry in entries:
            if (
                needs_restart(entry)
                and entry.boot_id != self.boot_id
                and entry not in journal.entries
            ):
                self.notices.add(_restart_notice(entry))
        mentioned = {(outcome.tunable, outcome.drive) for outcome in outcomes}
        outcomes += [
            UndoOutcome(change.tunable, change.drive, "at every boot", "not set", "restored")
            for change in kept
            if (change.tunable, change.drive) not in mentioned
        ]
        try:
            journal.save(use_spare_room=True)
        except Failed as error:
            raise Failed(f"The settings were put back, but not noted as such. {error}") from None
        return outcomes

    def covered_by(self, tunables: Sequence[str]) -> tuple[list[Entry], list[Kept]]:
        chosen = tunables or ALL_TUNABLES
        return (
            [entry for entry in self.journal.entries if entry.tunable in chosen],
            [change for change in self.journal.kept if change.tunable in chosen],
        )

    def undo_leased(self, tunables: Collection[str] = ALL_TUNABLES) -> list[Entry]:
        """Returns those that could not be put back."""
        leased = [e for e in self.journal.entries if e.leased and e.tunable in tunables]
        self._restore_quietly(leased, interrupted=False)
        return [entry for entry in leased if entry in self.journal.entries]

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
        if entries and self._restore_quietly(entries, interrupted=False):
            titles = ", ".join(
                dict.fromkeys(ALL_TUNABLES[entry.tunable].title for entry in entries)
            )
            self.notices.add(f"Not confirmed in time, and so put back: {titles}.")

    def _read_originals(
        self, changes: Sequence[Change], steps: Sequence[Step], uid: int, leased: bool
    ) -> list[tuple[Entry, Control]]:
        work, possible = [], set()
        for change, control, text in steps:
            if (original := control.read()) is None:
                continue  # No original, no write. An offline CPU is the usual case.
            possible.add(change)
            if control.holds(original, text):
                continue
            readings = ((companion.key, companion.read()) for companion in control.companions)
            entry = Entry(
                change.tunable,
                change.value,
                change.drive,
                control.key,
                control.location,
                original,
                text,
                self.boot_id,
                uid,
                leased,
                control.durable,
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
        outcomes, done = [], set()
        for entry, outcome in restore(self.system, entries, interrupted):
            outcomes.append(outcome)
            if outcome.outcome != "failed":
                done.add(id(entry))
            elif not needs_restart(
                entry
            ):  # A half-rebuilt boot set-up is tried again at every start.
                entry.settled = True
        self.journal.entries = [entry for entry in self.journal.entries if id(entry) not in done]
        return outcomes

    def _restore_quietly(self, entries: Sequence[Entry], interrupted: bool) -> bool:
        """For when no caller waits for the outcomes. Says whether everything went back."""
        failures = [o for o in self._restore(entries, interrupted) if o.outcome == "failed"]
        for failure in failures:
            self.notices.add(f"{failure.location} could not be put back. {failure.reason}")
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
        order = list(TUNABLES)
        # One by one, so that a drive that was taken out does not cost the other changes.
        for kept in sorted(self.journal.kept, key=lambda kept: order.index(kept.tunable)):
            kept.problem = f"Skipped: the kernel was started with {SKIP_ARGUMENT}." * skipped
            if not skipped:
                try:
                    self.apply([Change(kept.tunable, kept.value, kept.drive)], kept.uid)
                except Error as error:
                    kept.problem = str(error)
        self.journal.replayed_boot = self.boot_id

    def _report_damage(self) -> None:
        where = f"The journal was damaged, and is now {self.journal.damaged[0]}."
        if not self.journal.lost:
            self.notices.add(f"{where} Its twin copy was whole, so nothing is lost.")
            return
        self.notices.add(
            f"{where} A restart returns every run-time setting to its usual value. Undo still "
            "removes nvmetune's own boot files; with grubby, kernelstub or rpm-ostree, remove "
            "nvme.poll_queues and rcu_nocbs from the kernel arguments yourself. Swap that it made "
            "stays: docs/memory.md says where."
        )
        for tunable in (tunable for tunable in TUNABLES.values() if tunable.at_boot):
            for control in tunable.controls(self.system, ()):
                if isinstance(control, DropIn) and (value := control.read() or ABSENT) != ABSENT:
                    found = tunable.id, value, "", control.key, control.location, ABSENT, value
                    self.journal.entries.append(Entry(*found, "", 0, False, True, settled=True))


def needs_restart(entry: Entry) -> bool:
    return ALL_TUNABLES[entry.tunable].at_boot


def _write(control: Control, entry: Entry) -> bool:
    """False for an optional control that the kernel would not change."""
    try:
        write_and_read_back(control, entry.written)
    except Failed:
        if control.optional and control.read() == entry.original:
            return False
        # What the kernel made of our value is ours to take back, not somebody else's change.
        if not control.several_steps and (made := control.read()) and made != entry.original:
            entry.written = made
        raise
    return True


def _restart_notice(entry: Entry) -> str:
    return f"The {entry.location} was undone. That takes effect at the next restart."


def _merged(earlier: Sequence[Entry], work: Sequence[tuple[Entry, Control]]) -> list[Entry]:
    """One entry for each control and layer, which leads back to the value before our first."""
    entries = {(entry.subject, entry.leased): entry for entry in earlier}
    for entry, control in work:
        merged = replace(entry, settled=True)
        old = entries.pop((entry.subject, entry.leased), None)
        if old and control.holds(entry.original, old.written):
            first = {companion.key: companion.original for companion in old.companions}
            merged.original = old.original
            merged.companions = [
                replace(companion, original=first.get(companion.key, companion.original))
                for companion in entry.companions
            ]
        unchanged = all(c.original == c.written for c in merged.companions)
        if merged.original != merged.written or not unchanged:
            entries[entry.subject, entry.leased] = merged
    return list(entries.values())


def _with_kept(
    earlier: Sequence[Kept], changes: Sequence[Change], uid: int, entries: Sequence[Entry]
) -> list[Kept]:
    on_trial = {(entry.tunable, entry.drive) for entry in entries if entry.unconfirmed}
    kept = {(change.tunable, change.drive): change for change in earlier}
    for change in changes:
        if change.persist and not ALL_TUNABLES[change.tunable].at_boot:
            kept[change.tunable, change.drive] = Kept(
                *change[:3], uid, unconfirmed=(change.tunable, change.drive) in on_trial
            )
    return list(kept.values())
