"""A study's result before its first point: the machine, its checklist and what was asked for."""

import copy
import socket
from datetime import datetime

import msgspec

from nvmetune.checklist import profiles
from nvmetune.measure import options
from nvmetune.measure.result_options import NAME, NOTE
from nvmetune.measure.schedule import Schedule
from nvmetune.results.model import FORMAT, Result
from nvmetune.tuning.changes import change_lines
from nvmetune_core import __version__
from nvmetune_core.errors import Error


def new_result(schedule: Schedule) -> Result:
    """A study that is resumed goes on with a copy of its earlier one."""
    context = schedule.context
    if context.request.resumes:
        result = copy.deepcopy(context.request.resumes)
        result.complete = False
        result.ended_by = None
        return result
    host = context.host
    machine = context.machine
    try:
        status = host.status()
    except Error:
        status = None
    findings = []
    if context.backend.checks_this_machine:
        findings = profiles.check(
            host, machine, context.profile, context.drives, targets=context.targets
        )
    return Result(
        format=FORMAT,
        study=context.study.name,
        complete=False,
        machine=host.summary(machine),
        points=[],
        title=schedule.title or context.study.title,
        started=datetime.now().astimezone().isoformat(timespec="seconds"),
        name=context[NAME] or "",
        note=context[NOTE] or "",
        nvmetune_version=__version__,
        host_name=socket.gethostname(),
        targets=[target.summary() for target in context.targets],
        axis=context.study.axis,
        layout=context.study.layout,
        profile=context.profile if findings else "",
        rated=context[options.RATED] or {},
        request=msgspec.to_builtins(dict(context.request.values)),
        findings=findings,
        changes=change_lines(machine, status.settings) if status else None,
    )
