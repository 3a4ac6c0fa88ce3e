"""A drive that reports a critical warning is not loaded, unless its owner says so."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nvmetune.checklist import profiles
from nvmetune.checklist.finding import MANUAL, UNKNOWN
from nvmetune.checklist.reading_health import Logs, as_facts
from nvmetune.checklist.rule import RULES
from nvmetune.host import Host
from nvmetune.machine.drive_logs import TEMPERATURE_BIT, alarms_in, parse_health
from nvmetune.machine.health import HealthReading
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.results.model import Result
from nvmetune.units import join_words, sentence
from nvmetune_core.errors import Refused
from nvmetune_core.facts import DRIVE_LOGS
from nvmetune_core.machine.drives import Route

HOW_TO_GO_ON = "To measure it all the same, add --despite-health."


class CriticalWarning(NamedTuple):
    drive: str
    model: str | None
    bits: int

    @property
    def alarms(self) -> str:
        if not (alarms := alarms_in(self.bits)):
            return f"it gives the code {self.bits:#04x}, which nvmetune does not know"
        return join_words(alarms)

    @property
    def report(self) -> str:
        model = f" ({self.model})" if self.model else ""
        return f"The drive {self.drive}{model} reports a critical warning: {self.alarms}."

    @property
    def advice(self) -> str:
        cooling = ", and let it cool down" if self.bits & TEMPERATURE_BIT else ""
        return f"{self.report} A test could make it fail, so back it up first{cooling}."


class HealthGate:
    """Asks once for each drive, and notes in the result which were measured all the same."""

    def __init__(self, result: Result, ask: Callable[[CriticalWarning], bool]) -> None:
        self._result = result
        self._ask = ask
        self._decided: dict[CriticalWarning, bool] = {}

    def admits(self, warning: CriticalWarning) -> bool:
        if warning not in self._decided:
            self._decided[warning] = self._ask(warning)
            note = f"{warning.report} It was measured all the same."
            if self._decided[warning] and note not in self._result.notes:
                self._result.notes.append(note)
        return self._decided[warning]

    def require(self, warnings: Sequence[CriticalWarning]) -> None:
        refused = [warning.advice for warning in warnings if not self.admits(warning)]
        if refused:
            raise Refused(" ".join([*refused, "It was not measured.", HOW_TO_GO_ON]))


def bits_in(logs: Logs, wwid: str | None) -> int | None:
    page, _ = logs.get(wwid or "", (b"", b""))
    health = parse_health(page)
    return health.critical_warning_bits if health else None


def warning_of(route: Route, reading: HealthReading) -> CriticalWarning | None:
    bits = reading.critical_warning_bits
    return CriticalWarning(route.drive.name, route.drive.model, bits) if bits else None


def update_findings(
    result: Result,
    host: Host,
    machine: Machine,
    drives: Sequence[PlacedDrive],
    logs: Logs,
    warnings: Sequence[CriticalWarning],
) -> None:
    """Brings what the drives said into the result's checklist, which was made before."""
    if not result.findings:
        return
    if logs:
        read = {
            (finding.id, finding.drive): finding
            for finding in profiles.check(host, machine, result.profile, drives, as_facts(logs))
            if DRIVE_LOGS in RULES[finding.id].needs
        }
        result.findings = [read.get((each.id, each.drive), each) for each in result.findings]
    by_drive = {warning.drive: warning for warning in warnings}
    for finding in result.findings:
        if finding.id == "health" and finding.status == UNKNOWN and finding.drive in by_drive:
            finding.status = MANUAL
            finding.current = "a critical warning"
            finding.advice = f"{sentence(by_drive[finding.drive].alarms)} Back it up first."
