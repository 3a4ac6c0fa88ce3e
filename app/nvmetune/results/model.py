"""A result file. `docs/formats.md` explains the fields; add to them, never change them."""

from typing import Annotated

from msgspec import Meta, Struct

from nvmetune.checklist.changes import ChangeLine
from nvmetune.checklist.finding import Finding
from nvmetune.topology.summary import MachineSummary
from nvmetune.units import format_size

FORMAT = 1
DIRECTIONS = ("read", "write", "trim", "mixed")
Amount = Annotated[float, Meta(ge=0, le=1e18)]
Count = Annotated[int, Meta(ge=0, le=2**62)]


class Stats(Struct):
    iops: Amount
    mib_s: Amount
    mean_us: Amount
    samples: Count
    percentiles_us: dict[str, Amount | None]
    #: The percentiles with only 10 to 99 samples beyond them.
    thin: list[str] = []
    min_us: Amount | None = None
    max_us: Amount | None = None
    stddev_us: Amount | None = None
    histogram_ns: dict[Count, Count] = {}

    @property
    def mb_s(self) -> float:
        return self.mib_s * (1 << 20) / 1e6


class Slice(Struct, array_like=True):
    """A stretch of a run, which ended this long after the study began."""

    at_s: Amount
    seconds: Amount
    iops: Amount
    mean_us: Amount


class Point(Struct):
    label: str
    engine: str
    jobs: Count
    iodepth: Count
    block_size: Count
    runs: Count
    read: Stats | None = None
    write: Stats | None = None
    trim: Stats | None = None
    mixed: Stats | None = None
    warnings: list[str] = []
    job: str = ""
    #: Those of the warnings that make the figures say nothing about the drive.
    voided_by: list[str] = []
    workload: str = ""
    #: The curve that the point lies on, and its place along the study's axis.
    series: str = ""
    x: Amount | None = None
    cpus: str = ""
    cpu_percent: Amount | None = None
    interrupts_per_io: Amount | None = None
    celsius: float | None = None
    #: Each run's own figures, without histograms, by direction.
    each_run: list[dict[str, Stats]] = []
    timeline: list[Slice] = []

    @property
    def directions(self) -> dict[str, Stats]:
        return {name: stats for name in DIRECTIONS if (stats := getattr(self, name))}

    @property
    def parts(self) -> list[Stats]:
        """Directions that add up to the whole. `mixed` is the whole already."""
        return [self.mixed] if self.mixed else list(self.directions.values())

    @property
    def iops(self) -> float:
        return sum(stats.iops for stats in self.parts)

    @property
    def mb_s(self) -> float:
        return sum(stats.mb_s for stats in self.parts)

    @property
    def mean_us(self) -> float:
        return sum(stats.mean_us * stats.iops for stats in self.parts) / (self.iops or 1)


class TargetSummary(Struct):
    kind: str  # folder or drive
    path: str
    span_bytes: Count
    #: The NVMe controllers that it lies on.
    drives: list[str] = []
    model: str | None = None
    file_system: str | None = None

    @property
    def title(self) -> str:
        return self.model or (f"The folder {self.path}" if self.kind == "folder" else self.path)

    @property
    def description(self) -> str:
        if self.kind == "drive":
            return f"The whole drive {self.path} ({format_size(self.span_bytes)})"
        place = self.path + (f" ({self.file_system})" if self.file_system else "")
        return f"A scratch file of {format_size(self.span_bytes, binary=True)} in {place}"


class Result(Struct):
    format: int
    study: str
    complete: bool
    machine: MachineSummary | None
    points: list[Point]
    title: str = ""
    started: str = ""
    nvmetune_version: str = ""
    host_name: str = ""
    targets: list[TargetSummary] = []
    #: What the points' `x` counts.
    axis: str = ""
    profile: str = ""
    findings: list[Finding] = []
    #: None where the helper could not be asked.
    changes: list[ChangeLine] | None = None
    notes: list[str] = []
    #: Why the study is not complete.
    ended_by: str | None = None
