"""The changes that settle the chosen findings."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from nvmetune.checklist.finding import FIX, Edit, Finding
from nvmetune.machine.snapshot import Machine
from nvmetune_core.records import Lifetime, SettingState, Status
from nvmetune_core.subjects import MACHINE, Subject
from nvmetune_core.tunables.catalog import JOURNALLED, TUNABLES, tunables_of
from nvmetune_core.tunables.tunable import Change

#: The findings with a value that slows or heats the whole machine, each with words for that value.
DRASTIC = {tunable.id: words for tunable in TUNABLES.values() for words in tunable.drastic.values()}


class Item(NamedTuple):
    finding: Finding
    edits: list[Edit]
    persist: bool


class Plan(NamedTuple):
    items: list[Item]
    #: Findings that could be fixed and are left out, each with the reason.
    skipped: list[tuple[Finding, str]]
    #: Changes that are in force already, and that this plan makes last.
    to_keep: list[Change]

    @property
    def changes(self) -> list[Change]:
        changes = {(change.tunable, change.subject): change for change in self.to_keep}
        for _, edits, persist in self.items:
            for edit in edits:
                subject = Subject.from_label(edit.wwid or "")
                changes[edit.tunable, subject] = Change(edit.tunable, edit.value, subject, persist)
        return list(changes.values())


def finding_of(tunable: str) -> str:
    return JOURNALLED[tunable].findings[-1] if tunable in JOURNALLED else tunable


def title_of(tunable: str) -> str:
    return JOURNALLED[tunable].title if tunable in JOURNALLED else tunable


def make_plan(
    machine: Machine,
    findings: Sequence[Finding],
    persist: Collection[str] = (),
    status: Status | None = None,
) -> Plan:
    """The changes for these findings, which are all ticked: a `Choice` leaves out the others.

    `persist` names the findings to keep across restarts. `status` is what is changed so far.
    """
    disks = defaultdict(set)
    for placed in machine.drives:
        for namespace in placed.drive.namespaces:
            disks[namespace.wwid].add(namespace.name)
    items = []
    skipped = []
    seen: set[str] = set()
    for finding in findings:
        if finding.status != FIX:
            continue
        if any(edit.wwid and len(disks[edit.wwid]) > 1 for edit in finding.edits):
            skipped.append((finding, "Another drive reports the same identifier."))
        elif edits := [edit for edit in finding.edits if edit.setting not in seen]:
            seen.update(edit.setting for edit in edits)
            lasts = finding.needs_reboot or any(TUNABLES[e.tunable].always_lasts for e in edits)
            items.append(Item(finding, edits, lasts or finding.id in persist))
    return Plan(items, skipped, _in_force_to_keep(machine, findings, persist, status))


def is_drastic(tunable: str, value: str) -> bool:
    return tunable in TUNABLES and value in TUNABLES[tunable].drastic


def kept_ids(findings: Sequence[Finding], by_name: Collection[str]) -> set[str]:
    """What "keep these settings" covers: a drastic one only where it is named."""
    return {f.id for f in findings if f.id in by_name or not is_drastic(f.id, f.wanted_value)}


def _in_force_to_keep(
    machine: Machine, findings: Sequence[Finding], persist: Collection[str], status: Status | None
) -> list[Change]:
    if status is None:
        return []
    tunables = {tunable for name in persist for tunable in tunables_of(name) if tunable in TUNABLES}
    wanted = {(finding.id, finding.wanted_value) for finding in findings}
    names = {finding.drive for finding in findings}
    wwids = {n.wwid for d in machine.drives if d.drive.name in names for n in d.drive.namespaces}
    subjects = {MACHINE, *(Subject.drive(wwid) for wwid in wwids if wwid)}
    subjects |= {Subject.card(finding.card) for finding in findings if finding.card}
    changes = []
    for setting in status.settings:
        if setting.owner or setting.tunable not in tunables:
            continue
        if setting.lifetime is not Lifetime.BOOT or setting.state is not SettingState.IN_FORCE:
            continue
        if setting.subject not in subjects:
            continue
        is_wanted = (setting.tunable, setting.value) in wanted
        if is_wanted or not is_drastic(setting.tunable, setting.value):
            changes.append(Change(setting.tunable, setting.value, setting.subject, persist=True))
    return list(dict.fromkeys(changes))
