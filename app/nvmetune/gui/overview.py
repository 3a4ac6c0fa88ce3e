"""One look at the machine and its helper, with all that the four steps show of them."""

from dataclasses import dataclass

from nvmetune.checklist import profiles
from nvmetune.checklist.finding import Finding
from nvmetune.checklist.reading_health import as_facts, logs_without_prompt, read_health
from nvmetune.checklist.root_facts import RootFacts
from nvmetune.checklist.tried import tried_in_vain
from nvmetune.gui.settings import Settings
from nvmetune.host import Host
from nvmetune.machine.health import HealthReading
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.machine.summary import DriveSummary, MachineSummary
from nvmetune.machine.target import Target
from nvmetune.machine.target_lookup import blocks_to_offer, suggest_folder
from nvmetune.tuning.choice import Choice, guided_profile
from nvmetune.use_case import TITLES, UseCase
from nvmetune_core.errors import Error
from nvmetune_core.machine.network import Card
from nvmetune_core.records import Status


@dataclass(frozen=True, kw_only=True)
class Overview:
    machine: Machine
    summary: MachineSummary
    boot_id: str
    use_case: UseCase
    drive: PlacedDrive | None
    card: Card | None
    #: A folder on the chosen drive that the user can write to.
    folder: str | None
    #: The partitions, volumes and arrays on it that can be read.
    blocks: list[Target]
    #: The profile, drives and cards that `findings` are about. It holds no ticks.
    checked: Choice
    findings: list[Finding]
    #: The days on which a proof tried some of those without a gain, by their ids.
    tried_in_vain: dict[str, str]
    #: What the chosen drive's slot means for its speed.
    placement: list[Finding]
    health: HealthReading | None
    #: None where the helper could not be asked. `helper_error` then says why.
    status: Status | None
    helper_error: Error | None

    @property
    def drive_summary(self) -> DriveSummary | None:
        name = self.drive.drive.name if self.drive else None
        return next((drive for drive in self.summary.drives if drive.name == name), None)


def identity_of(placed: PlacedDrive) -> str:
    """A drive's WWID and address, which outlast a restart as its name does not."""
    return f"{_wwid_of(placed)} {placed.drive.address}".strip()


def look(host: Host, settings: Settings, all_drives: bool, facts: RootFacts | None) -> Overview:
    """Reads the machine, which is too slow for the window's own thread."""
    status = None
    helper_error = None
    try:  # First, since a helper that starts puts right what a crash left.
        with host.helper() as helper:
            status = helper.status()
    except Error as error:
        helper_error = error
    machine = host.machine()
    use_case = UseCase(settings.use_case) if settings.use_case in TITLES else UseCase.DRIVE
    drive = _remembered_drive(machine, settings.drive)
    drives = None
    if drive and use_case == UseCase.DRIVE and not all_drives:
        drives = (drive.drive.name,)
    checked = Choice(
        profile=guided_profile(use_case, settings.profile),
        drives=drives,
        cards=tuple(card.name for card in machine.cards if card.name == settings.card),
    )
    logs = logs_without_prompt(host, drive.routes) if drive and status else {}
    findings = checked.findings(host, machine, facts or as_facts(logs))
    return Overview(
        machine=machine,
        summary=host.summary(machine),
        boot_id=host.boot_id(),
        use_case=use_case,
        drive=drive,
        card=next(iter(checked.cards_of(machine)), None),
        folder=suggest_folder(machine, drive),
        blocks=blocks_to_offer(host.system, machine, drive) if drive else [],
        checked=checked,
        findings=findings,
        tried_in_vain=tried_in_vain(drive, findings) if drive else {},
        health=read_health(host.system, drive.routes[0], logs) if drive and drive.routes else None,
        placement=profiles.check_placement(host, machine, drive) if drive else [],
        status=status,
        helper_error=helper_error,
    )


def _wwid_of(placed: PlacedDrive) -> str:
    return next((each.wwid for each in placed.drive.namespaces if each.wwid), "")


def _remembered_drive(machine: Machine, identity: str) -> PlacedDrive | None:
    """The same drive in the same slot; else the same drive; else the system's."""
    wwid = identity.rpartition(" ")[0]

    def fitness(placed: PlacedDrive) -> tuple[bool, ...]:
        return (
            identity_of(placed) == identity,
            bool(wwid) and _wwid_of(placed) == wwid,
            machine.holds_system(placed.drive),
            bool(placed.drive.namespaces),
        )

    return max(machine.drives, key=fitness, default=None)
