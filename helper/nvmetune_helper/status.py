"""The journal, held against what the machine reads now."""

import pwd
from collections.abc import Iterable

from nvmetune_core.errors import Error
from nvmetune_core.machine.drives import read_drives, routes_to
from nvmetune_core.records import KeptChange, Setting, Status
from nvmetune_core.tunables.boot import KernelArgument
from nvmetune_core.tunables.catalog import TUNABLES
from nvmetune_helper.journal import UNKNOWN_USER, Entry, Kept
from nvmetune_helper.restoring import Controls
from nvmetune_helper.tuner import Tuner


def read_status(tuner: Tuner, uid: int) -> Status:
    # Where a lease's change lies on another, the top one is what the machine shows.
    entries = sorted(tuner.journal.entries, key=lambda entry: entry.leased)
    on_top = {entry.subject: entry for entry in entries}
    kept = [
        KeptChange(k.tunable, k.value, k.drive, _problem(tuner, k), _owner(k.uid, uid))
        for k in tuner.journal.kept
    ]
    return Status(read_settings(tuner, on_top.values(), uid), kept, list(tuner.notices.texts))


def read_settings(tuner: Tuner, entries: Iterable[Entry], uid: int) -> list[Setting]:
    controls = Controls(tuner.system)
    kept = {(change.tunable, change.value, change.drive) for change in tuner.journal.kept}
    settings = []
    for entry in entries:
        persistent = entry.durable or (entry.tunable, entry.value, entry.drive) in kept
        lifetime = "lease" if entry.leased else "persistent" if persistent else "boot"
        try:
            location, reading, state = _look_at(entry, controls, tuner.boot_id)
        except Error:
            location, reading, state = entry.location, "", "unreadable"
        settings.append(
            Setting(
                tunable=entry.tunable,
                drive=entry.drive,
                value=entry.value,
                location=location,
                original=entry.original,
                written=entry.written,
                reading=reading,
                lifetime=lifetime,
                state=state,
                owner=_owner(entry.uid, uid),
            )
        )
    return settings


def _owner(uid: int, callers_uid: int) -> str:
    if uid in (callers_uid, UNKNOWN_USER):
        return ""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"user {uid}"


def _look_at(entry: Entry, controls: Controls, boot_id: str) -> tuple[str, str, str]:
    control = controls.find(entry)
    if control is None or (reading := control.read()) is None:
        return entry.location, "", "unreadable"
    if not control.holds(reading, entry.written):
        return control.location, reading, "drifted"
    if isinstance(control, KernelArgument) and (running := control.in_effect()) != entry.written:
        return control.location, running, "awaits-reboot" if entry.boot_id == boot_id else "drifted"
    return control.location, reading, "unconfirmed" if entry.unconfirmed else "in-force"


def _problem(tuner: Tuner, kept: Kept) -> str:
    if any(
        (each.tunable, each.drive) == (kept.tunable, kept.drive) for each in tuner.journal.lifted
    ):
        return ""
    tunable = TUNABLES[kept.tunable]
    try:
        routes = routes_to(read_drives(tuner.system), kept.drive) if tunable.per_drive else ()
    except Error as error:
        return str(error)
    if tunable.per_drive and not routes:
        return "The drive is not present."
    targets = tunable.targets(tuner.system, routes, kept.value, kept.drive)
    if tunable.per_card and not targets:
        return "The card is not present, or no longer has that setting."
    for control, text in targets:
        if (reading := control.read()) is not None and not control.holds(reading, text):
            return kept.problem or f"{control.location} now reads '{reading}'."
    return ""
