"""The helper's reports, with one line for a setting that spans hundreds of CPUs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from nvmetune.checklist.plan import title_of
from nvmetune.topology.machine import Machine
from nvmetune.units import count
from nvmetune_core.records import Setting, UndoOutcome

_LIFETIMES = {"lease": "during a study", "boot": "until restart", "persistent": "until undone"}
_SPELLED_AS_NUMBERS = {
    "turbo": {"on": "off", "off": "on"},
    "c-states": {"off": "allowed"},
    "aspm": {"off": "on"},
    "apst": {"off": "on"},
    "p-states": {"locked": "scaling"},
    "io-poll": {"on": "off"},
    "hybrid-polling": {"on": "off", "off": "on"},
    "irq-affinity": {"hinted": "elsewhere"},
}


class ChangeLine(Struct):
    tunable: str
    title: str
    before: str
    after: str
    lasts: str
    state: str
    remark: str


def _drive_names(machine: Machine) -> dict[str | None, str]:
    return {n.wwid: n.name for placed in machine.drives for n in placed.drive.namespaces}


def _title(tunable: str, drive: str, names: dict[str | None, str]) -> str:
    return title_of(tunable) + (f" ({names.get(drive, 'absent drive')})" if drive else "")


def _distinct(texts: Iterable[str]) -> str:
    first, *others = dict.fromkeys(texts)
    return ", ".join([first, *others[:2]]) + (", ..." if len(others) > 2 else "")


def change_lines(machine: Machine, settings: Sequence[Setting]) -> list[ChangeLine]:
    groups = defaultdict(list)
    for setting in settings:
        groups[setting.tunable, setting.drive, setting.value, setting.state].append(setting)
    names, lines = _drive_names(machine), []
    for (tunable, drive, value, state), group in groups.items():
        remark = {
            "in-force": "in force",
            "drifted": f"drifted: now {_distinct(setting.reading for setting in group)}",
            "awaits-reboot": "waits for a restart",
            "unreadable": "its CPU or drive is offline",
        }.get(state, state)
        if len(group) > 1:
            remark += f" ({count(len(group), 'file')})"
        before = _SPELLED_AS_NUMBERS.get(tunable, {}).get(value)
        before = before or _distinct(setting.original for setting in group)
        lasts = _LIFETIMES.get(group[0].lifetime, group[0].lifetime)
        title = _title(tunable, drive, names)
        lines.append(ChangeLine(tunable, title, before, value, lasts, state, remark))
    # Threads that SMT took offline still hold our values. That is no news to the user.
    readable = {line.title for line in lines if line.state != "unreadable"}
    return [line for line in lines if line.state != "unreadable" or line.title not in readable]


def undo_lines(machine: Machine, outcomes: Sequence[UndoOutcome]) -> list[str]:
    words = {
        "restored": "restored",
        "left": "left as it is",
        "gone": "dropped",
        "failed": "NOT restored",
    }
    names, groups = _drive_names(machine), defaultdict(list)
    for outcome in outcomes:
        groups[_title(outcome.tunable, outcome.drive, names), outcome.outcome].append(
            outcome.reason
        )
    return [
        f"{title}: {words[outcome]}. {max(reasons, key=bool)}".strip()
        for (title, outcome), reasons in groups.items()
    ]
