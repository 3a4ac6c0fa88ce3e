"""The drive's own state."""

import math

from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import MANUAL, NOT_APPLICABLE, OK, UNKNOWN, Outcome
from nvmetune.checklist.rule import Wanted, drive_rule
from nvmetune.machine.drive_logs import parse_block_formats, parse_health
from nvmetune.machine.heat import Heat, is_possible, read_lasting_heat
from nvmetune.machine.optane import is_optane
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune.machine.uptime import read_uptime_s
from nvmetune.units import count, join_words, sentence
from nvmetune_core.facts import DRIVE_LOGS
from nvmetune_core.subjects import Subject

_OPTANE_WARM_UP_S = 3 * 3600
_NEEDS_LOGS = Outcome(
    UNKNOWN,
    "not read yet",
    "Only the helper can read the drive's log, as `nvmetune check --logs` does.",
)


def _pages(context: Context, placed: PlacedDrive) -> list[tuple[bytes, bytes]]:
    """The health page and the Identify Namespace page, for each namespace whose were read."""
    subjects = (Subject.drive(each.wwid) for each in placed.drive.namespaces if each.wwid)
    return [pages for subject in subjects if (pages := context.facts.get(DRIVE_LOGS, subject))]


@drive_rule(
    "power-on-time",
    "Optane warm-up",
    wanted=Wanted("3 hours powered on"),
    why="An Optane drive refreshes its media in the background after power-on, and is slower "
    "until that is done.",
)
def power_on_time(context: Context, placed: PlacedDrive, _: Wanted) -> Outcome:
    if not is_optane(placed.drive):
        return Outcome(NOT_APPLICABLE, "not an Optane drive")
    if (uptime_s := read_uptime_s(context.system)) is None:
        return Outcome(UNKNOWN, None, "The machine's uptime cannot be read.")
    minutes = int(uptime_s) // 60
    missing_s = _OPTANE_WARM_UP_S - int(uptime_s)
    current = f"{minutes // 60} h {minutes % 60} min since boot"
    if missing_s <= 0:
        return Outcome(OK, current)
    advice = (
        f"Leave the machine on for another {count(math.ceil(missing_s / 60), 'minute')} before you "
        "measure. Time before a restart that kept the power on counts too."
    )
    return Outcome(MANUAL, current, advice)


@drive_rule(
    "temperature",
    "Temperature",
    wanted=Wanted("below the drive's limit"),
    why="A hot drive slows itself down, and no setting makes up for that.",
    needs=(DRIVE_LOGS,),
)
def temperature(context: Context, placed: PlacedDrive, _: Wanted) -> Outcome:
    heat = read_lasting_heat(context.system, placed.drive) or _heat_in_log(context, placed)
    if heat is None:
        return Outcome(UNKNOWN, None, "This drive shows no temperature.")
    current = f"{heat.celsius:.0f} °C"
    if not heat.is_near_limit:
        return Outcome(OK, current)
    advice = "Give it a heat sink or more air."
    if heat.limit_celsius:
        advice = f"The drive's limit is {heat.limit_celsius:.0f} °C. {advice}"
    return Outcome(MANUAL, current, advice)


def _heat_in_log(context: Context, placed: PlacedDrive) -> Heat | None:
    pages = _pages(context, placed)
    log = parse_health(pages[0][0]) if pages else None
    return (
        Heat(log.celsius) if log and log.celsius is not None and is_possible(log.celsius) else None
    )


@drive_rule(
    "health",
    "Health",
    wanted=Wanted("no alarm"),
    why="A worn or failing drive retries and slows down, and should be backed up before any test.",
    needs=(DRIVE_LOGS,),
)
def health(context: Context, placed: PlacedDrive, _: Wanted) -> Outcome:
    if not (pages := _pages(context, placed)):
        return _NEEDS_LOGS if placed.routes else Outcome(NOT_APPLICABLE, "no namespace")
    if not (log := parse_health(pages[0][0])):
        return Outcome(UNKNOWN, None, "The drive did not give its health log.")
    current = f"{log.life_used_percent}% of its life used, {log.power_on_hours:,} h on"
    problems = list(log.alarms)
    if log.media_errors:
        problems.append(f"it has had {count(log.media_errors, 'media error')}")
    if log.life_used_percent >= 100:
        problems.append("its rated endurance is used up")
    if problems:
        return Outcome(MANUAL, current, f"{sentence(join_words(problems))} Back it up first.")
    return Outcome(OK, current)


@drive_rule(
    "block-format",
    "Block format",
    wanted=Wanted("the drive's fastest"),
    why="Many drives ship with 512-byte blocks, and themselves rate another size as faster.",
    cost="Changing it erases the drive, so nvmetune never does.",
    needs=(DRIVE_LOGS,),
)
def block_format(context: Context, placed: PlacedDrive, _: Wanted) -> Outcome:
    if not (pages := _pages(context, placed)):
        return _NEEDS_LOGS if placed.routes else Outcome(NOT_APPLICABLE, "no namespace")
    outcome = Outcome(UNKNOWN, None, "The drive did not list its formats.")
    for in_use, formats in filter(None, (parse_block_formats(identity) for _, identity in pages)):
        current = f"{in_use.block_bytes}-byte blocks"
        if faster := [f for f in formats if not f.metadata_bytes and f.rank < in_use.rank]:
            best = min(faster, key=lambda candidate: candidate.rank)
            advice = (
                f"The drive rates {best.block_bytes}-byte blocks as faster. `nvme format` can "
                "switch an empty drive; it erases everything."
            )
            return Outcome(MANUAL, current, advice)
        outcome = Outcome(OK, current)
    return outcome
