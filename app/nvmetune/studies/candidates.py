"""The settings that a study may try."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nvmetune.checklist import profiles
from nvmetune.checklist.finding import FIX, OK, Finding
from nvmetune.measure import options
from nvmetune.measure.context import StudyContext
from nvmetune.tuning.changes import change_lines
from nvmetune.tuning.choice import Choice, Unticked
from nvmetune.tuning.plan import Plan, finding_of
from nvmetune.units import join_words
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.records import Setting
from nvmetune_core.tunables.catalog import TUNABLES, tunables_of
from nvmetune_core.tunables.tunable import Change


class Candidate(NamedTuple):
    """One finding's changes, on all the drives under the target."""

    finding: Finding
    changes: tuple[Change, ...]
    #: Those of them that the user has applied already. The study lifts them while it measures.
    in_force: tuple[Change, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.finding.title}: {self.finding.wanted}"


class Candidates:
    """What the checklist could fix or the user has had fixed. It looks at the machine once."""

    def __init__(self, context: StudyContext, more_profiles: Sequence[str] = ()) -> None:
        self._context = context
        self._choice = Choice(
            profile=context.profile,
            only=context[options.ONLY] or (),
            ticks=context[options.TICKS] or (),
            with_reboot=True,
        )
        self._settings = _settings_in_force(context)
        self._liftable = _liftable(context, self._settings)
        self._found: dict[str, Candidate] = {}
        self._spared: list[Finding] = []
        #: The profile's finding, where the study may choose the scheduler of every drive.
        self.scheduler: Finding | None = None
        names = (context.profile, *more_profiles)
        listed = {rule for name in names for rule in profiles.PROFILES[name].rules}
        unlisted = [name for name in self._choice.only if name not in listed]
        for profile in names:
            self._add_profile(profile, unlisted)
        found = in_order_of_applying(self._found.values())
        #: In the order of applying: those that can be switched now, and those that need a restart.
        self.now = [each for each in found if not each.finding.needs_reboot]
        self.after_restart = [each for each in found if each.finding.needs_reboot]

    @property
    def in_force(self) -> list[Change]:
        return [change for each in self.now for change in each.in_force]

    def not_judged(self) -> str:
        """The titles of nvmetune's changes that the study leaves alone."""
        staying = [each for each in self._settings if _change_of(each) not in self.in_force]
        lines = change_lines(self._context.machine, staying)
        return join_words(dict.fromkeys(line.title for line in lines))

    def notes(self) -> list[str]:
        notes = []
        if lifted := [each.finding.title for each in self.now if each.in_force]:
            notes.append(f"Lifted while it measures, and then put back: {join_words(lifted)}.")
        if titles := self.not_judged():
            notes.append(f"Part of the original settings, and so not judged: {titles}.")
        if spared := list(dict.fromkeys(each.id for each in self._spared)):
            notes.append(
                "Not tried, since they cost this laptop battery life. To try them: --only "
                f"{','.join(spared)}"
            )
        return notes

    def _add_profile(self, profile: str, also: Sequence[str]) -> None:
        context = self._context
        machine = context.machine
        checked = profiles.check(context.host, machine, profile, context.drives, also=also)
        findings = self._choice.ticked(machine, checked)
        if profile == context.profile:
            self._spared = self._choice.unticked(machine, checked, Unticked.COSTS_BATTERY)
            schedulers = [each for each in checked if each.id == "scheduler"]
            if all(each in findings and each.status in (FIX, OK) for each in schedulers):
                self.scheduler = next(iter(schedulers), None)
        items = self._choice.plan(machine, findings).items
        for name in dict.fromkeys(each.id for each in findings if each.id not in self._found):
            own = [each for each in findings if each.id == name and each.status in (FIX, OK)]
            plan = Plan([item for item in items if item.finding.id == name], [], [])
            wanted = [change._replace(persist=False) for change in plan.changes]
            in_force = _in_force_for(name, wanted, self._liftable) if own else []
            self._liftable = [change for change in self._liftable if change not in in_force]
            changes = tuple(dict.fromkeys([*wanted, *in_force]))
            # With SPDK the kernel's driver, and so its settings, are gone.
            is_bypassed = ENGINES[context.engine].spdk and any(each.wwid for each in changes)
            if changes and not is_bypassed:
                finding = plan.items[0].finding if plan.items else own[0]
                self._found[name] = Candidate(finding, changes, tuple(in_force))


def in_order_of_applying(found: Iterable[Candidate]) -> list[Candidate]:
    order = list(TUNABLES)
    return sorted(found, key=lambda each: order.index(each.changes[0].tunable))


def changes_of(found: Iterable[Candidate]) -> tuple[Change, ...]:
    return tuple(change for each in found for change in each.changes)


def _change_of(setting: Setting) -> Change:
    return Change(setting.tunable, setting.value, setting.subject)


def _settings_in_force(context: StudyContext) -> list[Setting]:
    status = context.host.status()
    settings = status.settings if status else []
    return [s for s in settings if s.lifetime != "lease" and finding_of(s.tunable) != "polling"]


def _liftable(context: StudyContext, settings: Sequence[Setting]) -> list[Change]:
    """The user's own changes, to the machine or these drives, that are in force everywhere."""
    routes = (route for placed in context.drives for route in placed.routes)
    subjects = {"", *(route.namespace.wwid for route in routes)}
    whole: dict[Change, bool] = {}
    for setting in settings:
        tunable = TUNABLES.get(setting.tunable)
        if tunable and not tunable.at_boot and setting.subject.label in subjects:
            change = _change_of(setting)
            is_whole = setting.state == "in-force" and not setting.owner
            whole[change] = whole.get(change, True) and is_whole
    return [change for change, is_whole in whole.items() if is_whole]


def _in_force_for(name: str, wanted: Sequence[Change], liftable: Sequence[Change]) -> list[Change]:
    """A value that the user chose for another purpose is the original one, and is not lifted."""
    values = {(change.tunable, change.subject): change.value for change in wanted}
    return [
        change
        for change in liftable
        if change.tunable in tunables_of(name)
        and values.get((change.tunable, change.subject), change.value) == change.value
    ]
