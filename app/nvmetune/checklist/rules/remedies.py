"""What cures a cause that `why` names. No profile has these, since none suits every machine."""

from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import MANUAL, NOT_APPLICABLE, OK, UNKNOWN, Outcome
from nvmetune.checklist.rule import Wanted, drive_rule, machine_rule
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune.machine.trimming import read_trimming
from nvmetune.units import format_size
from nvmetune_core.machine.trim_timer import TimerState


@machine_rule(
    "trim-timer",
    "Weekly TRIM",
    wanted=Wanted.exactly("on"),
    writes="the link that enables fstrim.timer, and starts that timer. It lasts across restarts, "
    "with or without `--persist`",
    why="A drive that is never told which blocks are free has to keep copying deleted data, and "
    "its writes slow down. The timer trims the file systems in /etc/fstab once a week.",
    cost="Once it has run, deleted files cannot be recovered. If it is overdue, it runs at once.",
)
def trim_timer(context: Context, wanted: Wanted) -> Outcome:
    if not (trimming := read_trimming(context.system)):
        return Outcome(UNKNOWN, None, "systemd's units cannot be seen from here.")
    if trimming.by_cron and trimming.timer is not TimerState.ON:
        return Outcome(OK, "done by cron")
    if trimming.timer is TimerState.MASKED:
        advice = "Somebody masked it. `sudo systemctl unmask fstrim.timer` lets it be turned on."
        return Outcome(MANUAL, "masked", advice)
    if trimming.timer is TimerState.ABSENT:
        return Outcome(MANUAL, "no such timer", "Have cron run `fstrim --all` once a week.")
    return context.read_out("trim-timer", wanted.value).outcome()


@machine_rule(
    "dirty-limits",
    "Limits on unwritten data",
    wanted=Wanted("at most 256 MiB", "low"),
    writes="vm.dirty_bytes and vm.dirty_background_bytes, or less on a machine with under 4 GiB. "
    "That zeroes their twins, the ratios, and undo writes whichever of the two was in force",
    why="The kernel lets a fifth of the memory fill with unwritten data. Whoever then needs the "
    "drive waits behind all of it.",
    cost="A burst of writes feels the drive's speed sooner. Some btrfs users found low limits "
    "slower, so test again.",
)
def dirty_limits(context: Context, wanted: Wanted) -> Outcome:
    readout = context.read_out("dirty-limits", wanted.value)
    if not readout.readings:
        return Outcome(UNKNOWN, None, "They cannot be read.")
    limit = readout.readings[-1]
    current = f"{limit} of memory" if limit.endswith("%") else format_size(int(limit), binary=True)
    return readout.outcome()._replace(current=current)


@drive_rule(
    "read-ahead",
    "Read-ahead",
    wanted=Wanted("from 64 KiB to 4 MiB", "usual"),
    writes="queue/read_ahead_kb of the drive and of each volume on it, where it is outside those "
    "bounds: 128, or two stripes of an array",
    why="With too little, a program that reads a large file waits for each small piece. With too "
    "much, each scattered read of a mapped file drags megabytes along.",
    cost="Somebody may have chosen the present value for one program, such as a database.",
)
def read_ahead(context: Context, placed: PlacedDrive, wanted: Wanted) -> Outcome:
    if not placed.routes:
        return Outcome(NOT_APPLICABLE, "no namespace")
    readout = context.read_out("read-ahead", wanted.value, placed.routes)
    if not readout.readings:
        return Outcome(UNKNOWN, None, "It cannot be read.")
    return readout.outcome({reading: f"{reading} KiB" for reading in readout.readings})
