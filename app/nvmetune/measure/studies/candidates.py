"""The settings that a study may try, and the offer to keep those that helped."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nvmetune.checklist import profiles
from nvmetune.checklist.changes import change_lines
from nvmetune.checklist.finding import Finding
from nvmetune.checklist.plan import Plan, finding_of, make_plan, title_of
from nvmetune.errors import BadInput
from nvmetune.measure.bench import Bench
from nvmetune.measure.request import Trial
from nvmetune.measure.studies.study import Setup
from nvmetune.results.model import Offer, OfferedChange
from nvmetune.units import join_words
from nvmetune_core.errors import printable
from nvmetune_core.fio.workload import ENGINES
from nvmetune_core.tunables.catalog import TUNABLES
from nvmetune_core.tunables.tunable import Change


class Candidate(NamedTuple):
    """One finding's changes, on all the drives under the target."""

    finding: Finding
    changes: tuple[Change, ...]

    @property
    def name(self) -> str:
        return f"{self.finding.title}: {self.finding.wanted}"


def candidates(setup: Setup, *more_profiles: str) -> list[Candidate]:
    """What the checklist could fix, in the order of applying."""
    names, only = (setup.request.profile, *more_profiles), setup.request.only
    known = dict.fromkeys(rule for name in names for rule in profiles.PROFILES[name].rules)
    for name in (name for name in only or () if name not in known):
        raise BadInput(
            f"'{printable(name)}' is not a finding here. Choose from: {', '.join(known)}."
        )
    found: dict[str, Candidate] = {}
    for profile in names:
        findings = profiles.check(setup.host, setup.machine, profile, setup.drives)
        items = make_plan(setup.machine, findings, allow_reboot=True).items
        for name in dict.fromkeys(item.finding.id for item in items):
            own = [item for item in items if item.finding.id == name]
            changes = tuple(change._replace(persist=False) for change in Plan(own, [], []).changes)
            # With SPDK the kernel's driver, and so its settings, are gone.
            bypassed = ENGINES[setup.engine].spdk and any(change.drive for change in changes)
            if (only is None or name in only) and not bypassed:
                found.setdefault(name, Candidate(own[0].finding, changes))
    order = list(TUNABLES)
    return sorted(found.values(), key=lambda each: order.index(each.changes[0].tunable))


def at_run_time(found: Iterable[Candidate]) -> list[Candidate]:
    return [each for each in found if not each.finding.needs_reboot]


def changes_of(found: Iterable[Candidate]) -> tuple[Change, ...]:
    return tuple(change for each in found for change in each.changes)


def in_force_already(setup: Setup) -> str:
    """The titles of nvmetune's own run-time changes, which no arm can go without."""
    status = setup.host.status()
    lines = change_lines(setup.machine, status.settings) if status else []
    return join_words(line.title for line in lines if finding_of(line.tunable) != "polling")


def note_what_is_in_force(setup: Setup) -> list[str]:
    titles = in_force_already(setup)
    return [
        f"In force in every arm, and so not judged: {titles}. Undo first to judge them."
    ] * bool(titles)


def offer(
    bench: Bench, helpful: Sequence[Candidate], before: Trial, after: Trial, keep: bool
) -> None:
    idle = [bench.rig.idle_watts(trial.changes) for trial in (before, after)]
    loaded = [bench.point(trial).watts for trial in (before, after)]
    measured = [
        f"{first:.1f} W → {second:.1f} W {when}"
        for (first, second), when in ((idle, "at idle"), (loaded, "under this load"))
        if first and second
    ]
    power = "The cost in power is not known: this machine has no energy counter to read."
    if measured:
        power = f"The processor's power went {join_words(measured)}."
    changes = [
        OfferedChange(c.tunable, c.value, c.drive or None, title_of(c.tunable), each.finding.cost)
        for each in helpful
        for c in each.changes
    ]
    bench.result.offer = Offer(changes, power)
    if keep:
        bench.rig.keep(changes_of(helpful))
        bench.result.offer.applied = True
