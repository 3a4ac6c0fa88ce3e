"""What a run was measured under, and how that differs between two runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

from nvmetune.quantities import show_pause, show_size
from nvmetune.tuning.plan import title_of
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.ids import Id


class Conditions(Struct):
    """Whatever is None is not known, as in an imported or an older result."""

    #: The identity of each device under the target: its WWID, or else the target's path.
    devices: list[str] | None = None
    workload: str | None = None
    engine: str | None = None
    block_bytes: int | None = None
    jobs: int | None = None
    iodepth: int | None = None
    #: 0 at full tilt.
    rate_iops: int | None = None
    cpus: str | None = None
    kernel: str | None = None
    #: The program that made the load, with its version: "fio 3.33".
    program: str | None = None
    #: By tunable: the values that its controls read as the run began.
    settings: dict[str, str] | None = None
    #: Of a folder. Two file systems can lie on one drive, or on disks that have no WWID.
    file_system: str | None = None
    mount_point: str | None = None
    arrivals: Arrivals | None = None
    #: 0 with no pause between requests.
    pause_us: int | None = None
    #: The workload of the stream that ran beside it, and empty where none did.
    background: str | None = None


class Aspect(Id):
    """A respect in which two runs' conditions can differ. Each is a field of `Conditions`."""

    DEVICES = "devices"
    WORKLOAD = "workload"
    ENGINE = "engine"
    BLOCK_BYTES = "block_bytes"
    JOBS = "jobs"
    IODEPTH = "iodepth"
    RATE_IOPS = "rate_iops"
    CPUS = "cpus"
    KERNEL = "kernel"
    PROGRAM = "program"
    SETTINGS = "settings"
    FILE_SYSTEM = "file_system"
    MOUNT_POINT = "mount_point"
    ARRIVALS = "arrivals"
    PAUSE_US = "pause_us"
    BACKGROUND = "background"


Value = str | int | list[str]


class Difference(NamedTuple):
    id: Aspect
    before: Value
    after: Value
    #: The tunable, where a setting differs.
    setting: str = ""

    @property
    def title(self) -> str:
        return title_of(self.setting) if self.setting else _WORDINGS[self.id].title

    @property
    def text(self) -> str:
        """For people: `Engine: libaio → io_uring`."""
        show = _WORDINGS[self.id].show
        return f"{self.title}: {show(self.before) or 'none'} → {show(self.after) or 'none'}"


def differences(before: Conditions | None, after: Conditions | None) -> list[Difference]:
    """What is known of both, and is not the same. What either does not know is no difference."""
    if before is None or after is None:
        return []
    found = []
    for aspect in Aspect:
        first, second = getattr(before, aspect.value), getattr(after, aspect.value)
        if first is None or second is None:
            continue
        if aspect is Aspect.SETTINGS:
            found += [
                Difference(aspect, value, second[tunable], setting=tunable)
                for tunable, value in first.items()
                if second.get(tunable, value) != value
            ]
        elif aspect is Aspect.DEVICES:
            if set(first) != set(second):  # Their order follows their names, which move.
                found.append(Difference(aspect, first, second))
        elif first != second:
            found.append(Difference(aspect, first, second))
    return found


class _Wording(NamedTuple):
    title: str
    show: Callable[[Any], str] = str


def _rate_text(rate_iops: int) -> str:
    return f"{rate_iops:,} a second" if rate_iops else "full tilt"


def _pause_text(pause_us: int) -> str:
    return show_pause(pause_us) if pause_us else ""


_WORDINGS = {
    Aspect.DEVICES: _Wording("Device", ", ".join),
    Aspect.WORKLOAD: _Wording("Workload"),
    Aspect.ENGINE: _Wording("Engine"),
    Aspect.BLOCK_BYTES: _Wording("Block size", show_size),
    Aspect.JOBS: _Wording("Jobs"),
    Aspect.IODEPTH: _Wording("Depth of each job"),
    Aspect.RATE_IOPS: _Wording("Offered rate", _rate_text),
    Aspect.CPUS: _Wording("Cores used"),
    Aspect.KERNEL: _Wording("Kernel"),
    Aspect.PROGRAM: _Wording("Load made by"),
    Aspect.SETTINGS: _Wording("Settings"),
    Aspect.FILE_SYSTEM: _Wording("File system"),
    Aspect.MOUNT_POINT: _Wording("Mounted at"),
    Aspect.ARRIVALS: _Wording("Arrivals"),
    Aspect.PAUSE_US: _Wording("Pause", _pause_text),
    Aspect.BACKGROUND: _Wording("Load beside it"),
}
