"""One planned point: what runs, on what, and where its figures belong."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from nvmetune.machine.target import Target
from nvmetune.measure.beside import streams_of
from nvmetune.results.keys import Axis, Facet, Key, label_of
from nvmetune_core.fio.stream import Stream
from nvmetune_core.tunables.tunable import Change

if TYPE_CHECKING:
    from nvmetune.measure.backend import Backend


class Load(Protocol):
    """What shared code may know of a load. Only its backend knows the rest. A Stream is one."""

    @property
    def workload(self) -> str: ...
    @property
    def engine(self) -> str: ...
    @property
    def block_bytes(self) -> int: ...
    @property
    def jobs(self) -> int: ...
    @property
    def iodepth(self) -> int: ...
    @property
    def cpus(self) -> tuple[int, ...]: ...
    @property
    def rate_iops(self) -> int: ...
    @property
    def runtime_ms(self) -> int: ...
    @property
    def ramp_ms(self) -> int: ...

    def lasting(self, runtime_ms: int, ramp_ms: int) -> "Load": ...

    def check(self) -> None: ...


@dataclass(frozen=True)
class Job:
    #: Unique in its study.
    key: Key
    target: Target
    load: Load
    backend: "type[Backend]"
    #: Its curve, or its arm of a comparison.
    series: str = ""
    x: float | None = None
    #: What `x` counts, where that is not the study's own axis.
    axis: Axis = Axis.NONE
    #: The chart that it belongs in, where a study has several on one axis.
    chart: str = ""
    #: Settings for the length of its runs.
    changes: tuple[Change, ...] = ()
    #: The most runs that it gets, where that is not the study's number of repeats.
    runs: int | None = None
    #: For a run that ends by its bytes, long before its time.
    expected_s: float | None = None
    #: All that it writes, where it runs for a number of requests and not for a time.
    written_bytes: float | None = None
    #: Whether it waits in ways that no latency shows, for a load that is no stream.
    may_fall_silent: bool = False
    #: All runs of a backend's earlier stages come before its own.
    stage: int = 0
    #: Where it reports as several points: one for each of a sample's `parts`, in their order.
    parts: "tuple[Job, ...]" = ()

    @property
    def points(self) -> "tuple[Job, ...]":
        return self.parts or (self,)

    @property
    def label(self) -> str:
        return label_of(self.key)

    @property
    def seconds(self) -> float:
        return self.expected_s or (self.load.runtime_ms + self.load.ramp_ms) / 1000

    @property
    def longest_s(self) -> float:
        """The most that its measured time can be."""
        return math.inf if self.expected_s else self.load.runtime_ms / 1000

    @property
    def stream(self) -> Stream:
        """The measured one, for the studies and backends whose loads are streams."""
        return streams_of(self.load)[0]

    @property
    def every_change(self) -> tuple[Change, ...]:
        """With those that its backend makes elsewhere."""
        return self.changes

    @property
    def particulars(self) -> Mapping[str, object]:
        """What a dry run tells of it, beside its load."""
        drives = len(self.target.members)
        streams = streams_of(self.load)
        own = streams[0].drives_of_a_job(drives) if streams else drives
        return {"drives": drives, "drives_per_job": own, "network": None}

    def key_with(self, facet: Facet, words: str) -> Key:
        return {**self.key, facet: words}


class Contrast(NamedTuple):
    """Two jobs that differ in one respect, to be judged against each other."""

    label: str
    before: Job
    after: Job
    figure: str = "iops"

    @property
    def deciding_figure(self) -> str:
        """At an offered rate both sides reach the same IOPS, and only latency can differ."""
        if self.figure == "iops" and self.before.load.rate_iops:
            return "mean_us"
        return self.figure
