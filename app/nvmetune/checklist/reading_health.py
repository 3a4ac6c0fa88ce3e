"""A drive's health from whichever source needs no password."""

import logging
from collections.abc import Mapping, Sequence

from nvmetune.bus import udisks
from nvmetune.checklist.root_facts import RootFacts
from nvmetune.host import Host
from nvmetune.machine.drive_logs import TEMPERATURE_BIT, parse_health
from nvmetune.machine.health import HealthReading, counted_spare, reading_of, storable
from nvmetune.machine.heat import Heat, is_possible, read_alarm, read_heat
from nvmetune_core.errors import Error
from nvmetune_core.facts import DRIVE_LOGS
from nvmetune_core.machine.drives import Route
from nvmetune_core.subjects import Subject
from nvmetune_core.system import System

_log = logging.getLogger(__name__)
#: By WWID: the health log, and the namespace's description.
Logs = Mapping[str, tuple[bytes, bytes]]


def logs_without_prompt(host: Host, routes: Sequence[Route]) -> Logs:
    """None are read where that takes a password."""
    wwids = [route.namespace.wwid for route in routes if route.namespace.wwid]
    if not wwids:
        return {}
    try:
        with host.helper() as helper:
            return helper.drive_logs(wwids, may_prompt=False)
    except Error as error:
        _log.debug("The drives' logs were not read (%s)", type(error).__name__)
        return {}


def as_facts(logs: Logs) -> RootFacts:
    facts = RootFacts()
    facts.add(DRIVE_LOGS, {Subject.drive(wwid): pages for wwid, pages in logs.items()})
    return facts


def read_health(system: System, route: Route, logs: Logs) -> HealthReading:
    """The helper's log is of now. UDisks2's can be ten minutes old, so the kernel corrects it."""
    page, _ = logs.get(route.namespace.wwid or "", (b"", b""))
    log = parse_health(page)
    reading = reading_of(route.drive.name, log) if log else _from_udisks(system, route)
    heat = read_heat(system, route.drive)
    if not heat and reading.celsius is not None and is_possible(reading.celsius):
        heat = Heat(reading.celsius)
    reading.celsius = heat.celsius if heat else None
    reading.is_near_its_limit = bool(heat and heat.is_near_limit)
    return reading


def _from_udisks(system: System, route: Route) -> HealthReading:
    reading = HealthReading(route.drive.name)
    if said := udisks.read_smart(route.namespace.name):
        reading.critical_warning_bits = said.critical_warning_bits
        reading.celsius = said.celsius
        reading.life_used_percent = said.attributes.get("percent_used")
        reading.spare_percent = counted_spare(
            said.attributes.get("avail_spare"), said.attributes.get("spare_thresh")
        )
        reading.bytes_written = storable(said.attributes.get("total_data_written"))
        reading.media_errors = storable(said.attributes.get("media_errors"))
    too_hot = read_alarm(system, route.drive)
    if too_hot:
        reading.critical_warning_bits = (reading.critical_warning_bits or 0) | TEMPERATURE_BIT
    elif too_hot is not None and reading.critical_warning_bits:
        reading.critical_warning_bits &= ~TEMPERATURE_BIT
    return reading
