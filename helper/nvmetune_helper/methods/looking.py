"""The methods that change nothing."""

import json

from nvmetune_core import __version__, interface
from nvmetune_core.actions import Action
from nvmetune_core.facts import fact_about
from nvmetune_core.fio.program import FioProgram
from nvmetune_core.host_view import read_host_view
from nvmetune_core.records import Status
from nvmetune_core.subjects import MACHINE, Subject
from nvmetune_helper.helper import Caller, Helper
from nvmetune_helper.methods.rows import Rows
from nvmetune_helper.status import StatusReader


def get_version(helper: Helper, caller: Caller) -> tuple[int, str]:
    return interface.VERSION, __version__


def get_status(helper: Helper, caller: Caller) -> Status:
    with helper.looking() as (snapshot, is_changing):
        # Only one boot tool runs at a time, and the change may be using it.
        may_run = (lambda: False) if is_changing else helper.may_run_for(caller)
        reader = StatusReader(helper.system, caller.uid, may_run, helper.readings)
        return reader.status(snapshot, is_changing)


def get_host_view(helper: Helper, caller: Caller) -> dict[str, str]:
    return read_host_view(helper.system)


def get_fio(helper: Helper, caller: Caller) -> FioProgram:
    return helper.programs.fio(helper.may_run_for(caller))


def read_facts(helper: Helper, caller: Caller, rows: Rows, may_prompt: bool) -> list[str]:
    subjects = [Subject.parse(*subject) for _, subject in rows]
    facts = [fact_about(name, subject) for (name, _), subject in zip(rows, subjects, strict=True)]
    wanted = list(zip(facts, subjects, strict=True))
    lease = helper.lease_if_owner(caller)
    leased = {each for each in subjects if lease and (each == MACHINE or each in lease.claims)}
    if lease:
        leased |= lease.claims.beneath
    if actions := {fact.action for fact, subject in wanted if subject not in leased}:
        helper.authorise(caller, actions, [subject.wwid for subject in subjects], may_prompt)
    answers = {}
    for fact, subject in dict.fromkeys(wanted):
        if fact.action is Action.READ_HEALTH and subject not in leased:
            answers[fact, subject] = helper.rationed_facts.read(fact, subject)
        else:
            answers[fact, subject] = fact.read(helper.system, subject)
    return [json.dumps(answers[each]) for each in wanted]
