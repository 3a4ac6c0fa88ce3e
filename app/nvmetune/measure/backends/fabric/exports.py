"""What a network study's targets name: a null device, spare drives, or a target that exists."""

import re
from collections.abc import Sequence

from nvmetune.errors import BadInput
from nvmetune.machine.summary import DriveSummary, MachineSummary, NamespaceSummary
from nvmetune.machine.target import Target
from nvmetune.machine.target_summary import TargetKind
from nvmetune.measure.backends.fabric import options
from nvmetune.measure.option import parse_names
from nvmetune.measure.request import StudyRequest
from nvmetune_core.errors import printable
from nvmetune_core.fabric import NULL_BYTES, USUAL_PORT, Portal

NULL = "null"
LOOPBACK = "127.0.0.1"
_URL = re.compile(r"tcp://(?:\[([^\]]+)\]|([^:/]+))(?::([0-9]{1,5}))?/(.+)")


def existing_portal(request: StudyRequest) -> Portal | None:
    if not any(name.startswith("tcp:") for name in request.targets):
        return None
    if len(request.targets) > 1 or not (url := _URL.fullmatch(request.targets[0])):
        raise BadInput("Give an existing target by itself, as tcp://ADDRESS:PORT/NQN.")
    if any(request[option] for option in options.OF_OUR_TARGET):
        raise BadInput("An existing target is measured as it is. Leave out the target's options.")
    portal = Portal(url[1] or url[2], int(url[3] or USUAL_PORT), url[4])
    portal.check()
    if portal.is_ours:
        raise BadInput("That target belongs to another nvmetune's study.")
    return portal


def addresses_of(request: StudyRequest) -> tuple[str, ...]:
    if portal := existing_portal(request):
        return (portal.address,)
    machines = {request[options.TARGET_HOST], *(request[options.INITIATOR_HOSTS] or [None])}
    if len(machines) > 1 and not request[options.ADDRESS]:
        raise BadInput("Between machines, give the --address of the target's network card.")
    return parse_names(request[options.ADDRESS] or LOOPBACK)


def drive_names(request: StudyRequest) -> list[str]:
    if NULL in request.targets and len(request.targets) > 1:
        raise BadInput("The null device is exported by itself.")
    return [] if existing_portal(request) else [name for name in request.targets if name != NULL]


def find_drives(
    machine: MachineSummary, names: Sequence[str]
) -> list[tuple[DriveSummary, NamespaceSummary]]:
    """Among the target machine's own."""
    known = {
        alias: (drive, space)
        for drive in machine.drives
        for space in drive.namespaces
        for alias in (space.name, f"/dev/{space.name}", space.wwid)
        if space.wwid
    }
    unknown = [name for name in names if name not in known]
    if unknown:
        raise BadInput(
            f"The target's machine has no drive '{printable(unknown[0], 300)}'. Give one such "
            f"as /dev/nvme1n1, or {NULL} for a null device."
        )
    if len({known[name][1].wwid for name in names}) < len(names):
        raise BadInput("A drive is given twice.")
    return [known[name] for name in names]


def as_target(request: StudyRequest) -> Target:
    """All that is exported counts as one target, since each job uses all of it."""
    what = ", ".join(drive_names(request)) or "a null device"
    if portal := existing_portal(request):
        what = f"the existing target {portal.nqn}"
    return Target(
        path=f"NVMe/TCP to {what}",
        span_bytes=NULL_BYTES,
        block_bytes=512,
        drives=(),
        routes=(),
        stack=(),
        kind=TargetKind.FABRIC,
    )
