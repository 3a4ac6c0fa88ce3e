"""What only root can add to a watch: each request's latency, and every user's programs."""

import json

from nvmetune_core.actions import Action
from nvmetune_core.errors import Refused
from nvmetune_core.machine.drives import read_drives
from nvmetune_helper.helper import Caller, Helper


def start_watch(helper: Helper, caller: Caller) -> str:
    spaces = (space for drive in read_drives(helper.system) for space in drive.namespaces)
    helper.authorise(caller, [Action.WATCH], [space.wwid for space in spaces if space.wwid])
    watch = helper.watches.start(caller.bus_name)
    if not helper.is_on_the_bus(caller):
        helper.watches.end(caller.bus_name)
        raise Refused("The caller has left.")
    return watch.why_no_tracer


def read_trace(helper: Helper, caller: Caller) -> tuple[str, bool]:
    return helper.watches.read_trace(caller.bus_name)


def read_programs(helper: Helper, caller: Caller) -> str:
    programs = helper.watches.of(caller.bus_name).programs()
    return json.dumps([[pid, moved, process] for pid, (moved, process) in programs.items()])


def read_open_disks(helper: Helper, caller: Caller, pid: int) -> list[str]:
    return helper.watches.of(caller.bus_name).disks_open_in(pid)


def stop_watch(helper: Helper, caller: Caller) -> str:
    return helper.watches.end(caller.bus_name)
