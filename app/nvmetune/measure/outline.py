"""What a study will do, worked out and checked before anything starts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nvmetune import spdk
from nvmetune.checklist.profiles import PROFILES
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure import scratch
from nvmetune.measure.fabric import exports
from nvmetune.measure.fabric.ends import check_destination
from nvmetune.measure.fabric.facts import Network, look_at
from nvmetune.measure.interleaving import looks_for
from nvmetune.measure.paging.workload import limit_of, memory_target
from nvmetune.measure.request import OPTIONS, PAGING, Request, Trial
from nvmetune.measure.spdk_rig import NO_IOMMU, SpdkNeeds, spdk_needs
from nvmetune.measure.studies import STUDIES
from nvmetune.measure.studies.study import Design, Setup, Study
from nvmetune.measure.targets import SPDK_NULL, Target, find_target
from nvmetune.paths import MEMORY, NETWORK
from nvmetune.results.histogram import deepest_percentile
from nvmetune.results.model import Skipped
from nvmetune.topology.machine import Machine
from nvmetune.topology.swap import runs_memory_drive
from nvmetune.units import count, format_duration, format_size, sentence, some_of
from nvmetune_core.errors import Refused, printable
from nvmetune_core.fio.workload import ENGINES
from nvmetune_core.spdk.launch import why_not

#: Writing more than this to a scratch file wears a drive enough to need a yes.
WRITE_BUDGET_BYTES = 50 * 10**9
#: The best first.
DEFAULT_ENGINES = ("io_uring", "libaio", "psync")
_FASTEST_LINK_MB_S = 14_000  # PCIe 5.0 x4, for a drive whose link is not known.
#: About what a flash drive and an Optane drive do with one request at a time.
_TYPICAL_RATES = (10_000, 100_000)
_LONG_S, _LONG_PAGING_S = 900, 120
_WHOLE_MEMORY = (
    "Paging over twice the memory can freeze the desktop for minutes, and other programs can be "
    "killed for lack of memory. Save your work first."
)


@dataclass(frozen=True)
class Outline:
    study: Study
    #: With the best engine, which may yet be refused.
    setup: Setup
    design: Design

    @property
    def host(self) -> Host:
        return self.setup.host

    @property
    def machine(self) -> Machine:
        return self.setup.machine

    @property
    def request(self) -> Request:
        return self.setup.request

    @property
    def path(self) -> str:
        return MEMORY if self.request.workload == PAGING else self.study.path

    @property
    def targets(self) -> Sequence[Target]:
        return self.setup.targets

    @property
    def trials(self) -> Sequence[Trial]:
        return self.design.trials

    @property
    def runs(self) -> tuple[int, int]:
        """Of each point, at least and at most."""
        looks = looks_for(self.request.repeats)
        if self.design.contests:
            return 2 * min(looks), 2 * max(looks)
        return self.setup.repeats, self.setup.repeats

    @property
    def seconds(self) -> float:
        """At most."""
        return self.design.seconds or sum(t.seconds * (t.runs or self.runs[1]) for t in self.trials)

    @property
    def uses_drives(self) -> bool:
        return self.request.engine != "null" and not self.targets[0].kind

    @property
    def spdk(self) -> SpdkNeeds | None:
        return spdk_needs(self.host.system, self.trials)

    @property
    def drives(self) -> list[Target]:
        used = {member for trial in self.trials for member in trial.target.members}
        whole = [target for target in self.targets if target.is_drive and target in used]
        return (whole + self.design.also_reads) * self.uses_drives

    @property
    def needs_helper(self) -> bool:
        if self.path == NETWORK:
            return not (self.request.target_host and self.request.initiator_hosts)
        return bool(self.drives or self.design.changes)

    @property
    def erased(self) -> list[Target]:
        return [t for t in self.drives if any(t in each.target.members for each in self._writing)]

    @property
    def fill_bytes(self) -> int:
        return (
            sum(t.span_bytes for t in self.targets if not t.is_drive and self.uses_drives)
            * self.study.fills
        )

    @property
    def most_written_bytes(self) -> float:
        """The fill, and what the links could carry in the time: a drive is seldom that fast."""
        total = float(self.fill_bytes)
        for trial in self._writing:
            link_mb_s = trial.target.limit_mb_s or _FASTEST_LINK_MB_S * len(trial.target.members)
            by_time = (trial.workload.runtime_ms + trial.workload.ramp_ms) * link_mb_s * 1e3
            total += min(by_time, trial.workload.most_bytes or by_time) * (
                trial.runs or self.runs[1]
            )
        if self.design.seconds:  # Its trials do not tell how often they will run.
            total *= max(1, self.design.seconds / sum(trial.seconds for trial in self.trials))
        return total

    @property
    def needs_write_consent(self) -> bool:
        if self.path == MEMORY:
            return bool(self.request.whole_memory) or self.seconds > _LONG_PAGING_S
        return not self.erased and self.most_written_bytes > WRITE_BUDGET_BYTES

    @property
    def hazard(self) -> str:
        """What that consent is to."""
        return _WHOLE_MEMORY if self.request.whole_memory else "That much writing wears the drive."

    def describe(self) -> str:
        if not self.trials:
            return "There is nothing to do."
        return " ".join(
            [self._length(), self._finish(), self._writing_sentence(), self._reach()]
        ).replace("  ", " ")

    @property
    def remarks(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for skipped in self.design.skipped:
            by_reason.setdefault(skipped.reason, []).append(skipped.label)
        left_out = [f"Left out: {some_of(names)}. {why}" for why, names in by_reason.items()]
        unprotected = [NO_IOMMU] if self.spdk and self.spdk.allow_uio else []
        return unprotected + self.design.notes + left_out

    @property
    def _writing(self) -> list[Trial]:
        return [
            t
            for t in self.trials
            if t.workload.writes and t.workload.engine != "null" and self.uses_drives
        ]

    def _length(self) -> str:
        (least, most), longest = self.runs, format_duration(self.seconds)
        if self.request.until_percentile:
            return f"About {longest} at {_TYPICAL_RATES[0]:,} IOPS; less on a faster drive."
        if self.design.seconds:
            return f"At most {longest}."
        if self.design.contests:
            span = f"{format_duration(self.seconds * least / most)} to " * (least < most)
            return f"{count(len(self.design.contests), 'comparison')} in {span}{longest}."
        return f"{count(len(self.trials), 'point')} in about {longest}."

    def _finish(self) -> str:
        if self.seconds < _LONG_S:
            return ""
        end = time.localtime(time.time() + min(self.seconds, 1e9))
        return f"It should end by {time.strftime('%Y-%m-%d %H:%M', end)}."

    def _writing_sentence(self) -> str:
        if self.design.writing:
            return self.design.writing
        if self.most_written_bytes > self.fill_bytes:
            return f"It writes at most {format_size(self.most_written_bytes)}, probably far less."
        if self.fill_bytes:
            size = format_size(self.fill_bytes, binary=True)
            return f"It writes {size}, once, to a scratch file that is gone afterwards."
        return "Nothing is written."

    def _reach(self) -> str:
        if self.request.until_percentile:
            return f"It runs until p{self.request.until_percentile} is solid."
        # A comparison judges each run's own percentile, so its runs do not add up.
        runs, what = (
            (1, "A run")
            if self.design.contests or self.design.seconds
            else (self.runs[0], "A point")
        )
        seconds = min(trial.workload.runtime_ms for trial in self.trials) / 1000 * runs
        deepest = (deepest_percentile(round(seconds * rate)) for rate in _TYPICAL_RATES)
        slow, fast = (f"p{name}" if name else "no percentile" for name in deepest)
        return (
            f"{what} sees the tail to {slow} at {_TYPICAL_RATES[0]:,} IOPS, and to {fast} at "
            f"{_TYPICAL_RATES[1]:,}."
        )


def make_outline(host: Host, request: Request) -> Outline:
    if request.study not in STUDIES:
        raise BadInput(
            f"There is no study '{printable(request.study)}'. Choose from {', '.join(STUDIES)}."
        )
    study, machine = STUDIES[request.study], host.machine()
    if study.path == MEMORY and not request.workload:
        request = replace(request, workload=PAGING)
    pages = request.workload == PAGING
    if (pages and not study.pages) or (study.path == MEMORY and not pages):
        raise BadInput(f"The {study.name} study does not take the workload {request.workload}.")
    for field, option in OPTIONS.items():
        if getattr(request, field) is not None and field not in study.options(pages):
            raise BadInput(f"The {study.name} study takes no {option}. Leave that option out.")
    if matrix := request.matrix:
        seconds = matrix.seconds if request.seconds is None else request.seconds
        repeats = matrix.repeats if request.repeats is None else request.repeats
        request = replace(request, seconds=seconds, repeats=repeats)
    request = _for_the_null_device(request)
    request.check()
    engine = request.engine
    if study.kernel_only and engine and (engine == "null" or ENGINES[engine].spdk):
        raise BadInput(f"The {study.name} study needs one of the kernel's engines, not {engine}.")
    if pages:
        return _for_paging(host, machine, study, request)
    if study.path == NETWORK:
        return _over_the_network(host, machine, study, request)
    if len(request.targets) > 1 and not study.several_targets:
        raise BadInput(f"The {study.name} study takes one target. Run it once for each.")
    targets, absent = [], []
    for number, name in enumerate(request.targets, 1):
        try:
            targets.append(
                find_target(host.system, machine, name, request.size_bytes, study.scratch_bytes)
            )
        except BadInput:
            if not request.resumes:
                raise
            absent.append(
                f"Drive {number} of the study, {printable(name, 300)}, is not there any more."
            )
    if absent and not (study.spares_the_rest and targets):
        raise BadInput(f"{absent[0]} Put it back, or run the study again.")
    if len({target.path for target in targets}) < len(targets):
        raise BadInput("A target is given twice. Use --repeats to measure it several times.")
    host.fio()
    setup = Setup(
        host,
        machine,
        request,
        targets,
        request.engine or DEFAULT_ENGINES[0],
        study.length,
        tuple(absent),
    )
    design = runnable_design(study, setup)
    for target in targets:
        if not target.is_drive and request.engine != "null" and target.path != SPDK_NULL:
            sharing = (t.span_bytes for t in targets if not t.is_drive and t.mount == target.mount)
            scratch.check_folder(target.path, target.mount, sum(sharing))
    return Outline(study, setup, design)


def _for_paging(host: Host, machine: Machine, study: Study, request: Request) -> Outline:
    if PROFILES[request.profile].path != MEMORY:
        request = replace(
            request, profile="memory-drive" if runs_memory_drive(host.system) else "swap"
        )
    target = memory_target(host.system, machine, request)
    setup = Setup(host, machine, request, [target], DEFAULT_ENGINES[0], study.length)
    design = runnable_design(study, setup)
    design.writing = "Each run first fills its memory, which takes more time and writes to swap."
    if limit_bytes := limit_of(host.system, request, target):
        design.notes.append(
            f"The workers may keep {format_size(limit_bytes, binary=True)} of memory. Only paging "
            "over the whole memory exercises the kernel's background reclaim, and so "
            "watermark_scale_factor."
        )
    return Outline(study, setup, design)


def _over_the_network(host: Host, machine: Machine, study: Study, request: Request) -> Outline:
    """Other machines are asked only when the study starts."""
    others = list(filter(None, (request.target_host, *(request.initiator_hosts or ()))))
    for name in others:
        check_destination(name)
    here = look_at(host, [], exports.address_of(request))
    is_shared = not others and not exports.existing_portal(request)
    network = Network(
        here, [here] * len(request.initiator_hosts or [here]), is_shared, bool(others)
    )
    if not request.target_host:
        exports.find_drives(here.machine, exports.drive_names(request))
    targets = [exports.as_target(request)]
    setup = Setup(host, machine, request, targets, "libaio", study.length, network=network)
    return Outline(study, setup, runnable_design(study, setup))


def _for_the_null_device(request: Request) -> Request:
    if SPDK_NULL not in request.targets:
        return request
    if len(request.targets) > 1 or request.engine not in (None, "spdk-bdevperf"):
        raise BadInput(f"{SPDK_NULL} is measured by itself, and with spdk-bdevperf.")
    spdk.own_bdevperf()
    return replace(request, engine="spdk-bdevperf")


def runnable_design(
    study: Study, setup: Setup, refusal: Callable[[Trial], str | None] = lambda _: None
) -> Design:
    design, trials = study.design(setup), []
    for trial in design.trials:
        trial.workload.check()
        if trial.target.kind in ("", "null") and (
            reason := _obstacle(setup, trial) or refusal(trial)
        ):
            design.skipped.append(Skipped(trial.label, sentence(reason, capital=False)))
        else:
            trials.append(trial)
    if not trials and not design.may_be_empty:
        raise Refused(f"Nothing can be measured: {design.skipped[0].reason}")
    contests = [c for c in design.contests if c.before in trials and c.after in trials]
    return replace(design, trials=trials, contests=contests)


def _spdk_obstacle(setup: Setup, trial: Trial) -> str | None:
    workload, target = trial.workload, trial.target
    if target.path == SPDK_NULL:
        if workload.engine != "spdk-bdevperf":
            return f"Only bdevperf reaches {SPDK_NULL}."
    elif not target.is_drive:
        return (
            f"SPDK takes a whole spare drive, such as /dev/nvme1n1, or {SPDK_NULL}; not a folder."
        )
    elif not setup.spdk.version:
        return f"No SPDK is set up. {spdk.WHERE_TO_GET}"
    elif problem := setup.spdk.problem_with(workload.engine):
        return f"{workload.engine} cannot be used. {problem}"
    return why_not(workload, len(target.members))


def _obstacle(setup: Setup, trial: Trial) -> str | None:
    workload, target = trial.workload, trial.target
    if workload.engine != "null" and workload.block_bytes % target.block_bytes:
        return f"{target.name} takes only multiples of {target.block_bytes}-byte blocks."
    if workload.jobs * workload.block_bytes > target.span_bytes:
        return "The target is too small for these jobs and blocks. Choose a larger size."
    if workload.uses_spdk:
        return _spdk_obstacle(setup, trial)
    if target.path == SPDK_NULL:
        return f"Only bdevperf reaches {SPDK_NULL}."
    if ENGINES[workload.engine].has_kernel_thread and len(workload.cpus) < 2 * workload.jobs:
        return "SQ polling needs a second core near the drive for each job."
    engine_is_fixed = setup.request.engine or workload.engine != setup.engine
    if engine_is_fixed and (distortion := setup.host.fio().distortion(workload)):
        return f"{distortion}. Use libaio, a power of two, or fio 3.39."
    return (
        setup.why_no_polling(target, workload.engine) if ENGINES[workload.engine].polled else None
    )
