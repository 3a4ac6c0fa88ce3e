"""Whether systemd's weekly TRIM is on, found without running a program."""

from nvmetune_core.ids import Id
from nvmetune_core.system import System

TRIM_TIMER = "fstrim.timer"
#: From the one that counts most.
_UNIT_FOLDERS = tuple(f"{top}/systemd/system" for top in ("/etc", "/run", "/usr/lib", "/lib"))


class TimerState(Id):
    ON = "on"
    OFF = "off"
    MASKED = "masked"
    #: There is no systemd, or it has no such timer.
    ABSENT = "absent"


def read_timer_state(system: System) -> TimerState:
    units = [system.read(f"{folder}/{TRIM_TIMER}") for folder in _UNIT_FOLDERS]
    unit = next((text for text in units if text is not None), None)
    if unit == "":  # As a link to /dev/null reads.
        return TimerState.MASKED
    if any(TRIM_TIMER in system.names(f"{top}/timers.target.wants") for top in _UNIT_FOLDERS):
        return TimerState.ON
    # A capture may hold /etc alone, and so not the unit's own file.
    may_be_there = system.exists(_UNIT_FOLDERS[0]) and not system.exists("/usr/lib/systemd")
    return TimerState.OFF if unit or may_be_there else TimerState.ABSENT
