"""A drive's health, as far as it can be had with no password."""

from typing import Annotated

from msgspec import Meta, Struct

from nvmetune.machine.drive_logs import Health, alarms_in
from nvmetune.units import count

_LARGEST_COUNT = 2**62
Count = Annotated[int, Meta(ge=0, le=_LARGEST_COUNT)]


class HealthReading(Struct, omit_defaults=True):
    """What the drive did not tell is None."""

    drive: str
    celsius: float | None = None
    is_near_its_limit: bool = False
    critical_warning_bits: Count | None = None
    life_used_percent: Count | None = None
    spare_percent: Count | None = None
    bytes_written: Count | None = None
    media_errors: Count | None = None

    @property
    def has_log(self) -> bool:
        return self.critical_warning_bits is not None

    @property
    def faults(self) -> list[str]:
        """Reasons to back it up."""
        bits = self.critical_warning_bits or 0
        faults = alarms_in(bits) or (["it gives a critical warning"] if bits else [])
        if self.media_errors:
            faults.append(f"it has had {count(self.media_errors, 'media error')}")
        if (self.life_used_percent or 0) >= 100:
            faults.append("its rated endurance is used up")
        return faults


def reading_of(drive: str, log: Health) -> HealthReading:
    return HealthReading(
        drive,
        celsius=log.celsius,
        critical_warning_bits=log.critical_warning_bits,
        life_used_percent=log.life_used_percent,
        spare_percent=counted_spare(log.spare_percent, log.spare_threshold_percent),
        bytes_written=storable(log.bytes_written),
        media_errors=storable(log.media_errors),
    )


def storable(counter: int | None) -> int | None:
    """The log's counters have 128 bits, and faulty firmware fills them with nonsense."""
    return counter if counter is not None and counter <= _LARGEST_COUNT else None


def counted_spare(percent: int | None, threshold_percent: int | None) -> int | None:
    """A drive that keeps no such count, as an emulated one, gives 0 for both."""
    return percent if percent or threshold_percent else None
