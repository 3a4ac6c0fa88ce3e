"""The records that cross the bus. The interface's XML file explains each field."""

from typing import NamedTuple

from nvmetune_core.ids import Id
from nvmetune_core.subjects import Subject

#: A change that could cut a connection goes back after this long, unless it is confirmed.
CONFIRM_WITHIN_S = 30


class Lifetime(Id):
    LEASE = "lease"
    BOOT = "boot"
    PERSISTENT = "persistent"


class SettingState(Id):
    IN_FORCE = "in-force"
    DRIFTED = "drifted"
    AWAITS_REBOOT = "awaits-reboot"
    UNCONFIRMED = "unconfirmed"
    UNREADABLE = "unreadable"
    #: It does not read as written, while another call is applying or undoing.
    CHANGING = "changing"


class Undone(Id):
    RESTORED = "restored"
    LEFT = "left"
    GONE = "gone"
    FAILED = "failed"


class NoticeId(Id):
    CUT_OFF = "cut-off"
    JOURNAL_DAMAGED = "journal-damaged"
    JOURNAL_LOST = "journal-lost"
    NEEDS_RESTART = "needs-restart"
    NOT_PUT_BACK = "not-put-back"
    NOT_MADE_AGAIN = "not-made-again"
    NOT_CONFIRMED = "not-confirmed"
    POWER_PROFILE_CHANGED = "power-profile-changed"
    #: What an earlier release left in force has been, or could not be, made safe.
    MADE_SAFE = "made-safe"
    NOT_MADE_SAFE = "not-made-safe"
    FROM_ANOTHER_RELEASE = "from-another-release"


class Access(Id):
    READ = "read"
    WRITE = "write"
    REBIND = "rebind"
    REBIND_WRITE = "rebind-write"

    @classmethod
    def of(cls, *, writes: bool, rebinds: bool) -> "Access":
        if rebinds:
            return cls.REBIND_WRITE if writes else cls.REBIND
        return cls.WRITE if writes else cls.READ

    @property
    def writes(self) -> bool:
        return self in (Access.WRITE, Access.REBIND_WRITE)

    @property
    def rebinds(self) -> bool:
        return self in (Access.REBIND, Access.REBIND_WRITE)

    @property
    def takes_the_drive(self) -> bool:
        """Whether it needs a spare drive, and its typed serial number."""
        return self is not Access.READ


class Setting(NamedTuple):
    tunable: str
    subject: Subject
    value: str
    location: str
    original: str
    written: str
    reading: str
    lifetime: Lifetime
    state: SettingState
    #: The user who made the change; empty for the caller's own.
    owner: str = ""


class KeptChange(NamedTuple):
    tunable: str
    value: str
    subject: Subject
    problem: str
    owner: str = ""


class Notice(NamedTuple):
    id: NoticeId
    #: A tunable or a location, where several can have such a notice.
    about: str
    text: str


class Status(NamedTuple):
    settings: list[Setting]
    kept: list[KeptChange]
    notices: list[Notice]
    #: Whether a change was under way. `Changed` is sent when it has ended.
    is_changing: bool = False


class UndoOutcome(NamedTuple):
    tunable: str
    subject: Subject
    location: str
    original: str
    outcome: Undone
    reason: str = ""
    #: Whether it is swap that stays because the machine hibernates to it.
    hibernated_to: bool = False


class DriveRequest(NamedTuple):
    wwid: str
    name: str
    access: Access


class BlockRequest(NamedTuple):
    """A partition, a volume or an array. It can only be read."""

    identity: str
    name: str


class DrivePart(NamedTuple):
    name: str
    size_bytes: int
    signatures: list[str]
    label: str


class SwapOrder(NamedTuple):
    wwid: str
    #: With 0, the whole drive.
    file_bytes: int
    persist: bool
    unencrypted: bool
    hibernation_too: bool


class ProcessExit(NamedTuple):
    #: False for one that hangs in the kernel.
    ended: bool
    status: int
    messages: str


class StartedLoad(NamedTuple):
    job: int
    command: list[str]
    text: str


class JobState(NamedTuple):
    #: How many reports there have been. Only the newest is kept.
    reports: int
    newest: bytes
    #: None while it runs.
    exit: ProcessExit | None
