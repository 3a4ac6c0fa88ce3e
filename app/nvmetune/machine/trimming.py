"""Whether anything trims this machine's file systems from time to time."""

from msgspec import Struct

from nvmetune.flatpak import SandboxedSystem
from nvmetune_core.machine.trim_timer import TimerState, read_timer_state
from nvmetune_core.system import System

_CRON_FOLDERS = tuple(f"/etc/cron.{when}" for when in ("d", "daily", "weekly", "monthly"))


class Trimming(Struct, omit_defaults=True):
    timer: TimerState
    by_cron: bool = False


def read_trimming(system: System) -> Trimming | None:
    """None where /etc is not the machine's own, or was not captured."""
    if isinstance(system, SandboxedSystem):
        return None
    timer = read_timer_state(system)
    if timer is TimerState.ABSENT and not system.live and not system.exists("/usr/lib/systemd"):
        return None
    jobs = [f"{folder}/{name}" for folder in _CRON_FOLDERS for name in system.names(folder)]
    lines = (line for job in ("/etc/crontab", *jobs) for line in system.lines(job))
    return Trimming(timer, by_cron=any("fstrim" in line.partition("#")[0] for line in lines))
