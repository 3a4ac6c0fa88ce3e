"""What a rule says of a machine."""

from msgspec import Struct

OK, FIX, MANUAL, NOT_APPLICABLE, UNKNOWN = "ok", "fix", "manual", "not-applicable", "unknown"
WORST_FIRST = (FIX, MANUAL, UNKNOWN, OK, NOT_APPLICABLE)
#: The finding that says whether a drive works at all.
DRIVE_STATE = "drive-state"
STATUS_WORDS = {
    FIX: "Can fix",
    MANUAL: "Your turn",
    UNKNOWN: "Unknown",
    OK: "Good",
    NOT_APPLICABLE: "Not needed",
}


class Edit(Struct, rename={"before": "from", "after": "to"}):
    """One value that would be written."""

    tunable: str
    value: str
    wwid: str | None
    setting: str
    before: str
    after: str


class Finding(Struct):
    id: str
    drive: str | None
    status: str
    current: str | None
    wanted: str | None
    why: str
    needs_reboot: bool = False
    title: str = ""
    cost: str = ""
    advice: str = ""
    edits: list[Edit] = []
    card: str | None = None
    #: Where another profile wants it as it is now.
    conflict: str = ""
    #: Whether its fix makes a laptop's battery run down sooner.
    costs_battery: bool = False

    @property
    def label(self) -> str:
        subject = self.drive or self.card
        return f"{self.title} ({subject})" if subject else self.title

    @property
    def reading(self) -> str:
        if self.status in (FIX, MANUAL) and self.wanted:
            return f"{self.current or 'unknown'} → {self.wanted}"
        return self.current or ""


def worst_first(findings: list[Finding]) -> list[Finding]:
    def rank(finding: Finding) -> int:
        if (finding.id, finding.status) == (DRIVE_STATE, MANUAL):
            return -1
        return WORST_FIRST.index(finding.status if finding.status in WORST_FIRST else UNKNOWN)

    return sorted(findings, key=rank)
