"""What a user sees, and types, before a drive is overwritten or rebound."""

from collections.abc import Callable
from typing import NamedTuple

from nvmetune.bus.client import HelperClient
from nvmetune.checklist.rules.polling import poll_queue_count
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine.target import Target
from nvmetune.machine.target_lookup import find_target
from nvmetune.units import format_size
from nvmetune_core.errors import Refused
from nvmetune_core.records import Access, DrivePart, DriveRequest

#: It never gives the number: copying it would confirm a drive whose name was mistyped.
ASK_FOR_SERIAL = (
    "To go on, type the serial number of the drive that you mean. It is on the drive's label, and "
    "`nvmetune inspect` lists it."
)
POLLS_NOW = (
    "The drive has poll queues until undo, a restart, or a reset of the drive, as many get when "
    "the machine suspends."
)


class DriveContents(NamedTuple):
    name: str
    model: str
    serial: str
    parts: list[DrivePart]
    access: Access
    remark: str = ""

    @property
    def destroys(self) -> bool:
        return self.access.writes

    @property
    def consequence(self) -> str:
        if self.destroys:
            return f"Everything on {self.name} will be destroyed. This cannot be undone."
        return (
            f"{self.name} will leave the kernel for a while, and may return under another name. "
            "Its data stays."
        )

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        return [(part.name, format_size(part.size_bytes), _holds(part)) for part in self.parts]


def _holds(part: DrivePart) -> str:
    signatures = ", ".join(part.signatures) or "no known signature"
    return f"“{part.label}”: {signatures}" if part.label else signatures


#: Shows a drive's contents, and returns the serial number as typed; None to leave the drive alone.
AskSerial = Callable[[DriveContents], str | None]


def contents_of(target: Target, access: Access) -> DriveContents:
    drive = target.routes[0].drive
    return DriveContents(target.name, drive.model or "unknown", drive.serial or "", [], access)


def confirm_drive(helper: HelperClient, wwid: str, contents: DriveContents, ask: AskSerial) -> None:
    """The helper says which parts it has."""
    typed = ask(contents._replace(parts=helper.describe_drive(wwid)))
    if typed is None:
        raise Refused(f"{contents.name} was not confirmed, and was left untouched.")
    helper.confirm_drive(wwid, typed)


def poll_at_once(host: Host, name: str, ask: AskSerial) -> None:
    """Gives a spare drive poll queues without a restart, until undo or reboot."""
    machine = host.machine()
    target = find_target(host.system, machine, name, None)
    if not target.is_drive:
        raise BadInput(f"{target.name} is not a whole drive. Give one, such as /dev/nvme0n1.")
    with host.helper() as helper:
        helper.acquire_lease([DriveRequest(target.wwid, target.name, Access.REBIND)], [])
        confirm_drive(helper, target.wwid, contents_of(target, Access.REBIND), ask)
        helper.rebind_for_polling(target.wwid, poll_queue_count(machine))
        helper.release_lease()
