"""What the user asked to measure, and the points that a study makes of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from nvmetune.checklist.profiles import DEFAULT_PROFILE
from nvmetune.errors import BadInput
from nvmetune.units import MIB
from nvmetune_core.fio.workload import DEEPEST_QUEUE, LONGEST_RUN_MS, Workload

_LONGEST_WARM_UP_S = 1.0


@dataclass(frozen=True)
class Request:
    """What is None is left to the study."""

    study: str
    targets: tuple[str, ...]
    seconds: float | None = None
    repeats: int | None = None
    size_bytes: int | None = None
    depths: tuple[int, ...] | None = None
    workload: str = "randread"
    block_bytes: int | None = None
    engine: str | None = None
    profile: str = DEFAULT_PROFILE

    def check(self) -> None:
        longest_s = LONGEST_RUN_MS // 1000
        if self.seconds is not None and not (
            math.isfinite(self.seconds) and 0.01 <= self.seconds <= longest_s
        ):
            raise BadInput(f"The seconds must be from 0.01 to {longest_s:,}, not {self.seconds:g}.")
        if self.repeats is not None and not 1 <= self.repeats <= 1000:
            raise BadInput(f"The repeats must be from 1 to 1,000, not {self.repeats}.")
        if self.size_bytes is not None and self.size_bytes < MIB:
            raise BadInput("The scratch file's size must be 1M or more.")
        for depth in self.depths or ():
            if not 1 <= depth <= DEEPEST_QUEUE:
                raise BadInput(f"A depth must be from 1 to {DEEPEST_QUEUE:,}, not {depth}.")
        if self.depths and len(set(self.depths)) < len(self.depths):
            raise BadInput("A depth is listed twice. Use --repeats to measure it several times.")
        if not self.targets:
            raise BadInput("Choose a folder or a drive to measure.")

    def timing_ms(self, default_s: float) -> tuple[int, int]:
        """The measured time, and the warm-up that is discarded before it."""
        seconds = self.seconds or default_s
        return round(seconds * 1000), round(min(_LONGEST_WARM_UP_S, seconds / 5) * 1000)


class Trial(NamedTuple):
    """One point to be measured."""

    label: str
    target: int
    workload: Workload
    series: str = ""
    x: float | None = None

    @property
    def seconds(self) -> float:
        return (self.workload.runtime_ms + self.workload.ramp_ms) / 1000
