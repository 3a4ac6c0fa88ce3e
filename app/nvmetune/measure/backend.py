"""Where jobs run. Shared code knows this interface, and never asks which backend it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job, Load
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.study import Study
from nvmetune.measure.wear import Writing
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions
from nvmetune.results.model import Slice
from nvmetune.use_case import UseCase
from nvmetune_core.tunables.tunable import Change

if TYPE_CHECKING:
    from nvmetune.bus.client import HelperClient
    from nvmetune.measure.schedule import Schedule
    from nvmetune.measure.session import Session

OnSample = Callable[[Sample], None]


class Hazard(NamedTuple):
    """A harm that the user is asked about."""

    words: str
    #: Whether the study is refused without a yes. Otherwise the write budget stops it in time.
    needs_yes: bool


@dataclass
class Needs:
    """What jobs take of this machine. It is all asked for, and confirmed, before the first runs."""

    #: Whose drives must be healthy.
    loaded: list[Target] = field(default_factory=list)
    #: Whole drives, which the helper reads. Some of them are overwritten or leave the kernel too.
    drives: list[Target] = field(default_factory=list)
    erased: list[Target] = field(default_factory=list)
    rebound: list[Target] = field(default_factory=list)
    workloads: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    #: Folders whose scratch file is written in full beforehand.
    filled: list[Target] = field(default_factory=list)
    writings: list[Writing] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    #: The targets that it writes an amount to that is not known beforehand.
    writes_untold: list[Target] = field(default_factory=list)
    #: What it writes, in sentences, where `writings` cannot tell.
    writing_notes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Why the helper is needed, where no drive or change says so.
    helper_uses: list[str] = field(default_factory=list)

    @classmethod
    def together(cls, parts: Iterable["Needs"]) -> "Needs":
        whole = cls()
        for part in parts:
            for each in fields(cls):
                getattr(whole, each.name).extend(getattr(part, each.name))
        whole.loaded = list(dict.fromkeys(whole.loaded))
        whole.drives = list(dict.fromkeys(whole.drives))
        whole.erased = list(dict.fromkeys(whole.erased))
        return whole


@dataclass(frozen=True)
class Measurement:
    """One run of one point."""

    #: The job that ran, or a part of it that reports by itself and so is a point of its own.
    job: Job
    sample: Sample
    #: What repeats the run without nvmetune.
    job_text: str = ""
    #: The program that made the load, with its version.
    program: str | None = None
    caveats: Sequence[Caveat] = ()
    #: By tunable, as the run began.
    settings: Mapping[str, str] | None = None
    #: The most that the links could carry; and that the drives' own could, with no uplink.
    limit_mb_s: int | None = None
    own_links_mb_s: int | None = None
    #: Of one core, summed over the load's. Without it, the load's own count is taken.
    cpu_percent: float | None = None
    interrupts_per_io: float | None = None
    celsius: float | None = None
    preconditioning: str = ""
    #: What only some kinds of run have, by name.
    figures: Mapping[str, float] = field(default_factory=dict)
    #: Of a part of a job: its own measured time, where the session sees only that of the whole.
    slices: Sequence[Slice] = ()
    #: As `figures`, but added up over all of a point's runs, also those that are left out.
    totals: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_void(self) -> bool:
        return any(caveat.voids for caveat in self.caveats)


class Backend(ABC):
    """One is made for planning, which changes nothing, and another for each session."""

    use_case: ClassVar[UseCase] = UseCase.DRIVE
    #: The `--workload` that asks for it, where it is not a study's first backend.
    workload: ClassVar[str | None] = None
    #: The options that come with it.
    options: ClassVar[tuple[Option[Any], ...]] = ()
    #: What is measured when the user names nothing.
    usual_targets: ClassVar[tuple[str, ...]] = ()
    #: Whether this machine's checklist and ceilings say anything about its figures.
    checks_this_machine: ClassVar[bool] = True
    explains_ceilings: ClassVar[bool] = False
    #: Whether its rates are of accesses to memory, and not of requests.
    counts_accesses: ClassVar[bool] = False

    def __init__(self, context: StudyContext) -> None:
        self.context = context

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        """A study's option as it applies here. None for one that means nothing here."""
        return option

    @classmethod
    @abstractmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        """Finds the request's targets, or refuses them."""

    @classmethod
    def runner_of(cls, load: Load) -> "type[Backend]":
        """The backend that runs this load on these targets."""
        return cls

    def why_not(self, job: Job) -> str | None:
        """Why the job is left out. It is asked again once the backend is open.

        It raises what must refuse the whole study.
        """
        return None

    @abstractmethod
    def needs(self, schedule: "Schedule", jobs: Sequence[Job]) -> Needs:
        """What its own `jobs` take."""

    def conditions_now(self, job: Job) -> Conditions | None:
        """What the job would run under, for a backend whose studies can be resumed."""
        return None

    def open(self, session: "Session", jobs: Sequence[Job]) -> StudyContext:
        """Makes the targets ready, until the session ends. Returns what is known by then."""
        self.session = session
        return self.context

    def set_up(self, job: Job) -> None:
        """Puts in force what the job needs. The time that this takes is not the run's."""
        self.session.lease.configure(job.changes)

    def helpers(self) -> "Sequence[HelperClient]":
        """Those that make a job's changes."""
        return [self.session.lease.helper]

    @abstractmethod
    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        """Runs the job once. Its live samples go to `on_sample`."""
