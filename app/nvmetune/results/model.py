"""A result file. `docs/formats.md` explains the fields; add to them, never change them."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from nvmetune.checklist.finding import Finding
from nvmetune.machine.counters import COUNTERS
from nvmetune.machine.health import HealthReading
from nvmetune.machine.io_sources import Source
from nvmetune.machine.look.model import Look
from nvmetune.machine.summary import DriveSummary, MachineSummary
from nvmetune.machine.target_summary import TargetKind, TargetSummary
from nvmetune.outputs import NEWEST_RESULT_FORMAT
from nvmetune.results.answer import Answer
from nvmetune.results.baseline import Baseline
from nvmetune.results.caveats import RATE_NOT_MET, Caveat, CaveatKind
from nvmetune.results.conditions import Conditions
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.offer import Offer
from nvmetune.results.watched import Watched
from nvmetune.tuning.changes import ChangeLine
from nvmetune_core.fio.engines import ENGINES, Engine
from nvmetune_core.fio.workloads import WORKLOADS
from nvmetune_core.ids import Id

#: A result has the lowest format whose readers would not misread it: see `Result.least_format`.
FORMAT = 1
#: The directions that move data. `mixed` is fio's unified report of the others.
TRANSFERS = ("read", "write", "trim", "mixed")
#: Flushes. They have figures of their own, and count in no total.
SYNC = "sync"
DIRECTIONS = (*TRANSFERS, SYNC)
Amount = Annotated[float, Meta(ge=0, le=1e18)]
Percent = Annotated[float, Meta(ge=-100, le=1e18)]
Count = Annotated[int, Meta(ge=0, le=2**62)]


class Stats(Struct):
    iops: Amount
    mib_s: Amount
    #: None in an imported run that kept no latency.
    mean_us: Amount | None
    samples: Count
    percentiles_us: dict[str, Amount | None]
    #: The percentiles with only 10 to 99 samples beyond them.
    thin: list[str] = []
    min_us: Amount | None = None
    max_us: Amount | None = None
    stddev_us: Amount | None = None
    histogram_ns: dict[Count, Count] = {}
    #: The part of the mean that went into submitting, where the engine can tell.
    submission_us: Amount | None = None
    #: In an imported run, they and the histogram may leave out submission.
    percentiles_of_completion: bool = False
    #: On a load curve: the most that p99 can be, with the wait behind slow answers.
    p99_with_wait_us: Amount | None = None

    @property
    def mb_s(self) -> float:
        return self.mib_s * (1 << 20) / 1e6


#: One run's figures, by direction.
RunFigures = Mapping[str, Stats]


class Slice(Struct, array_like=True):
    """A stretch of a run, which ended this long after the study began."""

    at_s: Amount
    seconds: Amount
    iops: Amount
    mean_us: Amount
    #: Requests by latency. Bucket n starts at 2^(n/2) nanoseconds.
    buckets: dict[Annotated[int, Meta(ge=0, le=128)], Count] = {}
    celsius: float | None = None
    #: Whether the drive was at its temperature limit.
    hot: bool = False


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
    #: What `x` counts, where that is not the result's own axis.
    axis: Axis = Axis.NONE
    seconds: Amount | None = None
    #: The most that the PCIe links and shared uplinks under it could carry.
    link_limit_iops: Amount | None = None
    #: Whether it is its curve's least depth with 95% of the peak.
    knee: bool = False
    #: Of the processor packages.
    watts: Amount | None = None
    #: Its place among the result's targets, unless it used several; and its label without that.
    target: Count | None = None
    step: str = ""
    #: The chart that it belongs in, where a study has several on one axis.
    chart: str = ""
    #: What its drives' own links could carry, with no uplink in the way.
    own_link_iops: Amount | None = None
    preconditioning: str = ""
    #: Of preconditioning rounds: whether they met SNIA's rule.
    steady: bool | None = None
    #: fio's last report of each run, compressed with zlib.
    raw: list[bytes] = []
    #: What only some studies have, by name, as the mean over its runs.
    figures: dict[str, Amount] = {}
    #: `label` and `step` are made from it.
    key: dict[Facet, str] = {}
    #: `warnings` and `voided_by` are made from them, for scripts.
    caveats: list[Caveat] = []
    conditions: Conditions | None = None
    sync: Stats | None = None
    #: Its place in the result's `totals`, where it ran together with other entries.
    total: Count | None = None

    def has(self, *kinds: CaveatKind) -> bool:
        return any(caveat.id == kind.id for caveat in self.caveats for kind in kinds)

    def add_caveats(self, *caveats: Caveat) -> None:
        for caveat in caveats:
            if caveat not in self.caveats:
                self.caveats.append(caveat)
                self.warnings.append(caveat.text)
                if caveat.voids:
                    self.voided_by.append(caveat.text)

    @property
    def directions(self) -> dict[str, Stats]:
        return {name: stats for name in DIRECTIONS if (stats := getattr(self, name))}

    @property
    def parts(self) -> list[Stats]:
        """The directions that add up to the whole."""
        return parts_of(self.directions)

    @property
    def depth(self) -> int:
        return self.jobs * self.iodepth

    @property
    def traits(self) -> Engine:
        """An engine that nvmetune does not run, as in an import, counts as an ordinary one."""
        return ENGINES.get(self.engine, Engine())

    @property
    def offered_iops(self) -> int:
        """The rate that the load was held to, or 0 if none is known."""
        return (self.conditions.rate_iops or 0) if self.conditions else 0

    @property
    def met_its_offered_rate(self) -> bool:
        """Whether its rate is the one that was asked for, and so says nothing of its best."""
        return bool(self.offered_iops) and not self.has(RATE_NOT_MET)

    @property
    def voiding_caveats(self) -> list[Caveat]:
        return [caveat for caveat in self.caveats if caveat.voids]

    @property
    def is_void(self) -> bool:
        return bool(self.voiding_caveats)

    @property
    def iops(self) -> float:
        return sum(stats.iops for stats in self.parts)

    @property
    def mb_s(self) -> float:
        return sum(stats.mb_s for stats in self.parts)

    @property
    def fills_its_link(self) -> bool:
        """Much more than the link could carry is a cache's doing."""
        if not self.link_limit_iops:
            return False
        return 0.9 <= self.iops / self.link_limit_iops <= 1.1

    @property
    def mean_us(self) -> float:
        return sum((stats.mean_us or 0) * stats.iops for stats in self.parts) / (self.iops or 1)


def _is_plain(point: Point) -> bool:
    """Whether its load was direct, alone and at full tilt."""
    under = point.conditions or Conditions()
    is_buffered = point.workload in WORKLOADS and WORKLOADS[point.workload].buffered
    return not (under.rate_iops or under.pause_us or under.background or is_buffered)


def parts_of(run: RunFigures) -> list[Stats]:
    """Leaves out flushes, and whatever `mixed` holds already."""
    if "mixed" in run:
        return [run["mixed"]]
    return [stats for direction, stats in run.items() if direction != SYNC]


class VerdictKind(Id):
    BETTER = "better"
    WORSE = "worse"
    NO_DIFFERENCE = "no-difference"
    INCONCLUSIVE = "inconclusive"

    @property
    def words(self) -> str:
        return str(self).replace("-", " ")

    @property
    def is_a_change(self) -> bool:
        return self in (VerdictKind.BETTER, VerdictKind.WORSE)


class Verdict(Struct):
    label: str
    metric: str
    change_percent: Percent | None
    interval_percent: tuple[Percent, Percent] | None
    verdict: VerdictKind
    #: Only primary verdicts decide anything.
    primary: bool = True
    before: Amount | None = None
    after: Amount | None = None
    #: 0 where the runs were not interleaved.
    blocks: Count = 0
    remark: str = ""
    #: The points that it holds against each other, within one result.
    before_label: str = ""
    after_label: str = ""
    #: Of the side that has fewer. 0 where that is not known.
    runs: Count = 0


class EtcdCheck(Id):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


class LimitCheck(Struct):
    label: str
    limit: str
    value: Amount | None
    passed: bool
    #: Why the value does not count.
    void: str = ""


class Drop(Struct):
    """Where a long write slowed down for good."""

    at_s: Amount
    after_bytes: Count
    burst_mb_s: Amount
    sustained_mb_s: Amount
    hot: bool


class Counters(Struct):
    drive: str
    before: dict[str, Count]
    after: dict[str, Count] = {}

    @property
    def worsened(self) -> list[str]:
        bad = [name for name in self.before if name in COUNTERS and COUNTERS[name].rise_is_bad]
        return [name for name in bad if self.after.get(name, 0) > self.before[name]]


class Role(Id):
    TARGET = "target"
    #: The initiator, which the NVMe specifications call the host.
    HOST = "host"


class EndRecord(Struct):
    """A machine of a network study."""

    roles: list[Role]
    #: As ssh took it; None for the machine that ran the study.
    destination: str | None
    host_name: str
    machine: MachineSummary
    findings: list[Finding]
    card: str | None
    #: The WWIDs of the drives that it exported.
    exported: list[str] = []

    @property
    def title(self) -> str:
        roles = " and ".join("initiator" if role == Role.HOST else "target" for role in self.roles)
        if self.host_name:
            return f"{roles.capitalize()} ({self.host_name})"
        return roles.capitalize()


class Skipped(Struct):
    label: str
    reason: str
    key: dict[Facet, str] = {}


class ImportedFile(Struct):
    name: str
    #: The program that wrote it, with its version where the file gives one.
    tool: str
    interrupted: bool = False
    #: What in it was not imported, or was read in a way that the user should know.
    remarks: list[str] = []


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
    axis: Axis = Axis.NONE
    profile: str = ""
    findings: list[Finding] = []
    #: None where the helper could not be asked.
    changes: list[ChangeLine] | None = None
    notes: list[str] = []
    #: Why the study is not complete.
    ended_by: str | None = None
    skipped: list[Skipped] = []
    verdicts: list[Verdict] = []
    #: Of a study that compares: its one verdict, and that in a sentence.
    verdict: VerdictKind | None = None
    conclusion: str | None = None
    offer: Offer | None = None
    limits: list[LimitCheck] = []
    #: The boot after which `run --resume` can finish the study.
    awaits_end_of_boot: str | None = None
    #: The box's figures by workload: MB/s for sequential ones, IOPS for random ones.
    rated: dict[str, Amount] = {}
    #: What limits the drive, and the evidence.
    explanation: str | None = None
    drop: Drop | None = None
    counters: list[Counters] = []
    #: The options that it was run with.
    request: dict[str, Any] = {}
    #: Of a network study: its machines, and where the target listened.
    ends: list[EndRecord] = []
    address: str = ""
    layout: Layout = Layout.PLAIN
    imported_files: list[ImportedFile] = []
    #: Names in its labels and sentences that reports hide, each with what it names.
    private_names: dict[str, str] = {}
    #: Of an import or a job file: the sum of each run in which several entries ran together.
    totals: list[Point] = []
    #: The user's own words for it.
    name: str = ""
    note: str = ""
    #: Of `fsync`, where etcd's own load gave sound figures.
    etcd_check: EtcdCheck | None = None
    #: Of `load-curve`: the highest offered rate that kept its p99, if any did.
    highest_rate_iops: Count | None = None
    #: Why the drive is as fast as it is.
    answer: Answer | None = None
    #: What was looked up about its target, from which the causes judge.
    look: Look | None = None
    #: Of a watch: what each device did, and who caused that, the busiest first.
    watched: Watched | None = None
    sources: list[Source] = []
    #: What earlier results measured of the same drive. None where the library was not asked.
    baselines: list[Baseline] | None = None
    #: Of the measured drives, at the start.
    health: list[HealthReading] = []

    @property
    def least_format(self) -> int:
        """Readers of format 1 know no volume as a target, and only direct loads at full tilt."""
        has_volume = any(target.kind is TargetKind.BLOCK for target in self.targets)
        has_flushes = any(point.sync for point in self.points)
        # They explain no import, and make the same points of its files by themselves.
        is_held_back = self.layout is not Layout.IMPORTED and not all(map(_is_plain, self.points))
        if has_volume or has_flushes or is_held_back or self.watched:
            return NEWEST_RESULT_FORMAT
        return FORMAT

    @property
    def whole_points(self) -> list[Point]:
        """The points, with entries that ran together replaced by their sum."""
        found = {}
        for place, point in enumerate(self.points):
            if point.total is None or point.total >= len(self.totals):
                found["point", place] = point
            else:
                found["total", point.total] = self.totals[point.total]
        return list(found.values())

    @property
    def is_of_paging(self) -> bool:
        """Its rates then count accesses to memory, of which many move no data."""
        return any(target.kind is TargetKind.MEMORY for target in self.targets)

    @property
    def measured_drives(self) -> list[str]:
        """The names of the controllers under its targets."""
        return [name for target in self.targets for name in target.drives]

    def all_drives(self) -> list[DriveSummary]:
        """Of this machine, and of a network study's ends."""
        machines = [self.machine, *(end.machine for end in self.ends)]
        return [drive for machine in machines if machine for drive in machine.drives]

    def target_of(self, point: Point) -> TargetSummary | None:
        """None where the point used several."""
        if point.target is None or point.target >= len(self.targets):
            return None
        return self.targets[point.target]

    @property
    def start_to_the_minute(self) -> str:
        return self.started[:16].replace("T", " ")

    @property
    def caption(self) -> str:
        subject = ", ".join(target.title for target in self.targets)
        words = [self.name, self.start_to_the_minute, self.title or self.study, subject]
        if not self.complete:
            words.append("not finished")
        return " · ".join(filter(None, words))
