"""The ways to an answer that the window and the command line share. There always is one."""

import socket
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import msgspec

from nvmetune.causes.answering import answer
from nvmetune.causes.earlier import baselines_for
from nvmetune.causes.looking import Looker, with_root_facts
from nvmetune.checklist.reading_health import logs_without_prompt, read_health
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.machine.target_lookup import suggest_folder, target_to_check
from nvmetune.measure import options
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Ending
from nvmetune.results.keeper import ResultKeeper
from nvmetune.results.model import FORMAT, Result, Skipped
from nvmetune.studies.planning import plan_study
from nvmetune.studies.why import WHY
from nvmetune.units import sentence
from nvmetune_core import __version__
from nvmetune_core.errors import Error, Refused

_HOMES = "/home"


def usual_target(host: Host) -> str:
    """A folder on the drive that one works from."""
    machine = host.machine()
    if not host.captured:
        return suggest_folder(machine, None) or "/"
    if target_to_check(host.system, machine, _HOMES, captured=True).stack:
        return _HOMES
    # The capture does not show which that is. One that its slot holds back has most to tell.
    drives = sorted(machine.drives, key=lambda placed: not placed.limit)
    spaces = [space for placed in drives for space in placed.drive.namespaces]
    return f"/dev/{spaces[0].name}" if spaces else _HOMES


def load_or_look(
    host: Host, request: StudyRequest, run: Callable[[Schedule], Ending], save: "Saver"
) -> Ending:
    """Where no load can be made, as on a full file system, it only looks and says why."""
    try:
        schedule = plan_study(host, request)
    except Error as error:
        if request[options.SIZE] and _works_at_the_usual_size(host, request):
            raise
        return save(only_look(host, request, _as_a_reason(error)))
    ending = run(schedule)
    if ending.error and not ending.result.look:  # It was refused before it began.
        return save(only_look(host, request, _as_a_reason(ending.error)))
    return ending


def only_look(host: Host, request: StudyRequest, reason: str = "") -> Result:
    """`reason` says why a load that was wanted could not be made."""
    machine = host.machine()
    (name,) = request.targets
    target = target_to_check(host.system, machine, name, host.captured)
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    look = Looker(host, machine, target, with_own_load=False).first()
    result = Result(
        format=FORMAT,
        study=WHY.name,
        complete=True,
        machine=host.summary(machine),
        points=[],
        title=WHY.title,
        started=started,
        nvmetune_version=__version__,
        host_name="" if host.captured else socket.gethostname(),
        targets=[target.summary()],
        layout=WHY.layout,
        rated=request[options.RATED] or {},
        request=msgspec.to_builtins(dict(request.values)),
        skipped=[Skipped("The test", reason)] if reason else [],
        look=look,
        private_names=look.private_names,
    )
    if not host.captured:
        routes = list({route.drive.name: route for route in target.routes}.values())
        logs = logs_without_prompt(host, routes)
        result.health = [read_health(host.system, route, logs) for route in routes]
    result.answer = answer(result)
    return result


class Saver:
    """A full drive may hold the library too. The answer does not depend on being kept."""

    def __init__(self, output: str | None = None, force: bool = False) -> None:
        self._output = output
        self._force = force

    def __call__(self, result: Result) -> Ending:
        keeper = ResultKeeper(WHY.name, self._output, self._force)
        keeper.save(result)
        error = keeper.error if self._output else None
        return Ending(result, stopped=False, error=error, paths=keeper.paths)


def explained(result: Result, rated: dict[str, float] | None) -> Result:
    """A stored result with this release's answer. The library is asked only for earlier ones."""
    result = msgspec.structs.replace(result, rated=rated or result.rated)
    if result.baselines is None:
        result.baselines = baselines_for(result)
    result.answer = answer(result)
    return result


def checked_as_root(host: Host, result: Result) -> Result:
    """The same result with what only root can see, for one password."""
    if not result.look or result.host_name != socket.gethostname():
        raise Refused(
            "Only a result of `why` or `watch` from this machine can be checked as root. Run "
            "`nvmetune why --as-root` on the machine that has the drive."
        )
    machine = host.machine()
    target = _same_target(host, machine, result)
    look = with_root_facts(result.look, host, machine, target)
    names = result.private_names | look.private_names
    return explained(msgspec.structs.replace(result, look=look, private_names=names), None)


def _same_target(host: Host, machine: Machine, result: Result) -> Target:
    assert result.look
    target = target_to_check(host.system, machine, result.look.path, captured=False)
    drives = result.machine.drives if result.machine else []
    then = {drive.name: drive.serial for drive in drives if drive.name in result.measured_drives}
    if then != {placed.drive.name: placed.drive.serial for placed in target.drives}:
        raise BadInput(
            f"The drives under {target.name} have changed since that result. Test again with "
            "`nvmetune why --as-root`."
        )
    return target


def _works_at_the_usual_size(host: Host, request: StudyRequest) -> bool:
    values = {key: value for key, value in request.values.items() if key != options.SIZE.key}
    try:
        plan_study(host, replace(request, values=values))
    except Error:
        return False
    return True


def _as_a_reason(error: Error) -> str:
    return sentence(str(error), capital=False)
