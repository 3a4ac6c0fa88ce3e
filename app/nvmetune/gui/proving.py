"""The question before a proof: what it will try, and on which target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from nvmetune.checklist.finding import FIX
from nvmetune.checklist.profiles import PROFILES
from nvmetune.gui import dialogs
from nvmetune.gui.overview import Overview
from nvmetune.gui.state import WindowState
from nvmetune.gui.table_view import table_card
from nvmetune.gui.widgets import Banner, Part, label
from nvmetune.host import Host
from nvmetune.machine.target import SPDK_NULL
from nvmetune.machine.target_lookup import target_to_check
from nvmetune.measure import briefing
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.studies.planning import plan_study
from nvmetune.tuning.choice import EVERYDAY_PROFILE, Choice
from nvmetune.tuning.plan import Plan, is_drastic
from nvmetune.units import join_words
from nvmetune.use_case import UseCase

_HOW = (
    "nvmetune switches between the original settings and the tuned ones while it measures. "
    "The tuning stays only if it proves better."
)
_EVERYDAY = (
    "For everyday use it also times reads after a pause and beside a copy, and chooses the I/O "
    "scheduler by them."
)
_DRASTIC = "Settings that slow or heat the whole machine are measured, but never stay."
_LIFTED = (
    "Settings of this checklist that you have applied already are lifted while it measures, and "
    "put back afterwards. Your other changes stay as they are."
)


class _Trying(NamedTuple):
    target_names: list[str]
    plan: Plan
    #: The labels of ticked findings about drives that it does not measure.
    elsewhere: list[str]


def offer_proof(
    state: WindowState, window: QWidget, request: StudyRequest, start: Callable[[Schedule], object]
) -> None:
    """Its targets are those of the measuring step, which need not lie on the checklist's drive."""
    overview = state.overview
    assert overview
    choice = state.choice
    purpose = PROFILES[choice.profile].purpose

    def work_out() -> tuple[_Trying, Schedule]:
        trying = _work_out(state.host, overview, choice, request.targets)
        return trying, plan_study(state.host, request)

    def ask(trying: _Trying, schedule: Schedule) -> None:
        body: list[Part] = [label(f"Purpose: {purpose}.", "strong"), label(_HOW)]
        if choice.profile == EVERYDAY_PROFILE:
            body.append(label(_EVERYDAY))
        where = f"It measures {join_words(trying.target_names)}. " if trying.target_names else ""
        body.append(label(f"{where}{briefing.describe(schedule)}"))
        if schedule.hazards:
            body.append(Banner(briefing.hazards(schedule), "warning"))
        if rows := [(each.label, each.reading, each.cost) for each, _, _ in trying.plan.items]:
            body.append(table_card(("Setting", "Change", "Cost"), rows))
        if trying.elsewhere:
            words = (
                f"Ticked, but on a drive that is not measured: {join_words(trying.elsewhere)}. "
                "To try that, choose a target on its drive in step 3."
            )
            body.append(Banner(words, "warning"))
        if any(is_drastic(change.tunable, change.value) for change in trying.plan.changes):
            body.append(Banner(_DRASTIC))
        if overview.status and overview.status.settings:
            body.append(Banner(_LIFTED))
        dialogs.confirm(
            window, "Try it, and keep what helps?", body, "Try it", lambda: start(schedule)
        )

    state.act("Reading the target", work_out, lambda found: ask(*found))


def _work_out(host: Host, overview: Overview, choice: Choice, names: Sequence[str]) -> _Trying:
    machine = overview.machine
    if overview.use_case != UseCase.DRIVE:
        return _Trying([], choice.plan(machine, overview.findings), [])
    targets = [
        target_to_check(host.system, machine, name, host.captured)
        for name in names
        if name != SPDK_NULL
    ]
    drives = tuple(placed.drive.name for target in targets for placed in target.drives)
    findings = replace(choice, drives=drives).findings(host, machine)
    elsewhere = [
        finding.label
        for finding in choice.ticked(machine, overview.findings)
        if finding.status == FIX and finding.drive and finding.drive not in drives
    ]
    return _Trying([target.name for target in targets], choice.plan(machine, findings), elsewhere)
