"""A drive's health, slot and settings, each as a word and a line. No load is needed for them."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from nvmetune.checklist.finding import FIX, MANUAL, Finding
from nvmetune.machine.attachment import Attachment, BridgeRole
from nvmetune.machine.health import HealthReading
from nvmetune.machine.links import LinkState, usable_mb_s
from nvmetune.machine.summary import DriveSummary, LinkSummary
from nvmetune.units import count, format_size, join_words, sentence
from nvmetune_core.ids import Id
from nvmetune_core.machine.pci import LinkRate


class Tone(Id):
    """The words say the same."""

    GOOD = "good"
    NOTE = "note"
    WARNING = "warning"
    BAD = "bad"


class Card(NamedTuple):
    subject: str
    state: str
    detail: str
    tone: Tone

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.state}"


class Statement(NamedTuple):
    text: str
    tone: Tone


def health_card(reading: HealthReading | None) -> Card:
    if reading is None:
        return Card("Health", "not shown", "This drive gives no health log.", Tone.NOTE)
    figures = ", ".join(_health_figures(reading))
    if reading.faults:
        detail = f"{sentence(join_words(reading.faults))} {figures}".strip()
        return Card("Health", "back it up", detail, Tone.BAD)
    if reading.is_near_its_limit:
        return Card("Health", "too hot", figures, Tone.WARNING)
    if not reading.has_log:
        detail = ". ".join(filter(None, (figures, "Reading its wear takes the root helper.")))
        return Card("Health", "not read", detail, Tone.NOTE)
    return Card("Health", "good", figures or "It gives no warning.", Tone.GOOD)


def _health_figures(reading: HealthReading) -> list[str]:
    figures = []
    if reading.celsius is not None:
        figures.append(f"{reading.celsius:.0f} °C")
    if reading.life_used_percent is not None:
        figures.append(f"{reading.life_used_percent}% worn")
    if reading.bytes_written:
        figures.append(f"{format_size(reading.bytes_written)} written")
    if reading.spare_percent is not None:
        figures.append(f"{reading.spare_percent}% spare")
    if reading.media_errors == 0:
        figures.append("no errors")
    return figures


def slot_card(drive: DriveSummary, rated_mb_s: float | None = None) -> Card:
    """A slot that is slower than the drive's interface costs nothing if it carries the rating."""
    if drive.attachment is Attachment.VIRTUAL:
        return Card("Slot", "not shown", "A virtual machine cannot see it.", Tone.NOTE)
    link = drive.link
    allowed_mb_s = slot_mb_s(drive)
    if not link or not link.text or not allowed_mb_s:
        detail = "The kernel does not report this link." if drive.pci_address else "Not on PCIe."
        return Card("Slot", "not shown", detail, Tone.NOTE)
    if BridgeRole.THUNDERBOLT in drive.via:
        detail = f"Its tunnel can carry less than the drive's {link.text}."
        return Card("Slot", "Thunderbolt", detail, Tone.NOTE)
    detail = f"{link.text}, up to {allowed_mb_s:,} MB/s"
    if link.state is LinkState.SLOWED:
        detail = f"{link.text} at rest, up to {allowed_mb_s:,} MB/s if it speeds up"
    elif drive.narrow_uplink_mb_s:
        detail = f"{link.text}, but a shared link allows {allowed_mb_s:,} MB/s"
    wanted_mb_s = _interface_mb_s(link)
    if wanted_mb_s and allowed_mb_s < wanted_mb_s:
        if rated_mb_s and rated_mb_s <= allowed_mb_s:
            return Card("Slot", "fast enough", detail, Tone.GOOD)
        return Card(
            "Slot", "too slow", f"{detail}; the drive is made for {wanted_mb_s:,}", Tone.WARNING
        )
    if link.state is LinkState.FULL:
        return Card("Slot", "full speed", detail, Tone.GOOD)
    return Card("Slot", "not sure", detail, Tone.NOTE)


def slot_mb_s(drive: DriveSummary) -> int | None:
    """What its path carries under load. An idle link speeds up again, but regains no lanes."""
    link = drive.link
    if not link or not link.speed_gts or not link.width:
        return None
    own_mb_s = usable_mb_s(LinkRate(max(link.speed_gts, link.max_speed_gts or 0), link.width))
    return min(own_mb_s, drive.narrow_uplink_mb_s or own_mb_s)


def _interface_mb_s(link: LinkSummary) -> int | None:
    if not link.drive_max_speed_gts or not link.drive_max_width:
        return None
    return usable_mb_s(LinkRate(link.drive_max_speed_gts, link.drive_max_width))


def settings_card(findings: Sequence[Finding], tried_in_vain: Collection[str] = ()) -> Card:
    tally = Counter(finding.status for finding in findings if finding.id not in tried_in_vain)
    if tally[FIX]:
        return Card("Settings", f"{tally[FIX]} worth trying", "Each can be undone.", Tone.NOTE)
    detail = "Nothing to change."
    if any(finding.status == FIX for finding in findings):
        detail = "Changing them showed no gain."
    elif tally[MANUAL]:
        detail = f"Apart from {count(tally[MANUAL], 'thing')} that only you can change."
    return Card("Settings", "good", detail, Tone.GOOD)


def verdict_of_looking(drive: DriveSummary, health: Card, slot: Card) -> Statement:
    """What can be said before any test."""
    if drive.problem and drive.problem.fault:
        return Statement("This drive is not working.", Tone.BAD)
    if health.tone is Tone.BAD:
        return Statement("This drive reports a fault. Back it up first.", Tone.BAD)
    if slot.tone is Tone.WARNING:
        return Statement("This slot is slower than your drive is made for.", Tone.WARNING)
    if health.tone is Tone.WARNING:
        return Statement("This drive is hot, and may slow itself down.", Tone.WARNING)
    return Statement("Nothing looks wrong so far. A test tells its speed.", Tone.NOTE)
