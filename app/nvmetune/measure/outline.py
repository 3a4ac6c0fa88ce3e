"""What a study will do, worked out and checked before anything starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure import scratch
from nvmetune.measure.request import Request, Trial
from nvmetune.measure.studies import STUDIES, Setup, Study
from nvmetune.measure.targets import Target, find_target
from nvmetune.topology.links import usable_mb_s
from nvmetune.topology.machine import Machine
from nvmetune.units import count, format_duration, format_size
from nvmetune_core.errors import Refused, printable
from nvmetune_core.fio.workload import ENGINES

#: Writing more than this to a scratch file wears a drive enough to need a yes.
WRITE_BUDGET_BYTES = 50 * 10**9
#: The best first.
DEFAULT_ENGINES = ("io_uring", "libaio", "psync")
_FASTEST_LINK_MB_S = 14_000  # PCIe 5.0 x4, for a drive whose link is not known.


@dataclass(frozen=True)
class Outline:
    host: Host
    machine: Machine
    request: Request
    study: Study
    targets: Sequence[Target]
    #: As they will be if the best engine works.
    trials: Sequence[Trial]
    #: Points that cannot be measured here, each as a sentence.
    skipped: Sequence[str]

    @property
    def repeats(self) -> int:
        return self.request.repeats or 1

    @property
    def seconds(self) -> float:
        return sum(trial.seconds for trial in self.trials) * self.repeats

    @property
    def uses_drives(self) -> bool:
        return self.request.engine != "null"

    @property
    def erased(self) -> list[Target]:
        written = {
            trial.target for trial in self.trials if trial.workload.writes and self.uses_drives
        }
        return [t for index, t in enumerate(self.targets) if t.is_drive and index in written]

    @property
    def fill_bytes(self) -> int:
        return sum(t.span_bytes for t in self.targets if not t.is_drive and self.uses_drives)

    @property
    def most_written_bytes(self) -> float:
        """The fill, and what the link could carry in the time: a drive is seldom that fast."""
        writing = [trial for trial in self.trials if trial.workload.writes and self.uses_drives]
        by_trials = sum(t.seconds * _link_mb_s(self.targets[t.target]) * 1e6 for t in writing)
        return self.fill_bytes + by_trials * self.repeats

    @property
    def needs_write_consent(self) -> bool:
        return not self.erased and self.most_written_bytes > WRITE_BUDGET_BYTES

    def describe(self) -> str:
        written = "Nothing is written."
        if self.most_written_bytes > self.fill_bytes:
            written = (
                f"It writes at most {format_size(self.most_written_bytes)}, probably far less."
            )
        elif self.fill_bytes:
            size = format_size(self.fill_bytes, binary=True)
            written = f"It writes {size}, once, to a scratch file that is gone afterwards."
        return (
            f"{count(len(self.trials), 'point')} in about {format_duration(self.seconds)}. "
            f"{written}"
        )


def make_outline(host: Host, request: Request) -> Outline:
    if request.study not in STUDIES:
        raise BadInput(
            f"There is no study '{printable(request.study)}'. Choose from {', '.join(STUDIES)}."
        )
    request.check()
    study, machine = STUDIES[request.study], host.machine()
    for option in study.ignores:
        if getattr(request, option) is not None:
            raise BadInput(
                f"The {study.name} study chooses its own {option}. Leave that option out."
            )
    if request.engine is not None and request.engine not in ENGINES:
        raise BadInput(
            f"There is no engine '{printable(request.engine)}'. Choose from {', '.join(ENGINES)}."
        )
    targets = [
        find_target(host.system, machine, name, request.size_bytes) for name in request.targets
    ]
    if len({target.path for target in targets}) < len(targets):
        raise BadInput("A target is given twice. Use --repeats to measure it several times.")
    setup = Setup(request, machine, targets, [request.engine or DEFAULT_ENGINES[0]] * len(targets))
    trials, skipped = runnable_trials(host, study, setup)
    host.fio()
    for target in targets:
        if not target.is_drive and request.engine != "null":
            sharing = (t.span_bytes for t in targets if not t.is_drive and t.mount == target.mount)
            scratch.check_folder(target.path, target.mount, sum(sharing))
    return Outline(host, machine, request, study, targets, trials, skipped)


def runnable_trials(host: Host, study: Study, setup: Setup) -> tuple[list[Trial], list[str]]:
    trials, skipped = [], []
    for trial in study.trials(setup):
        trial.workload.check()
        if reason := _obstacle(host, setup, trial):
            skipped.append((trial.label, reason))
        else:
            trials.append(trial)
    if not trials:
        raise Refused(f"Nothing can be measured: {skipped[0][1]}")
    return trials, [f"{label} was not measured: {reason}" for label, reason in skipped]


def _obstacle(host: Host, setup: Setup, trial: Trial) -> str | None:
    workload, target = trial.workload, setup.targets[trial.target]
    if workload.engine != "null" and workload.block_bytes % target.block_bytes:
        return f"{target.name} takes only multiples of {target.block_bytes}-byte blocks."
    if workload.jobs * workload.block_bytes > target.span_bytes:
        return "the target is too small for these jobs and blocks. Choose a larger size."
    engine_is_fixed = setup.request.engine or workload.engine != setup.engines[trial.target]
    if engine_is_fixed and (distortion := host.fio().distortion(workload)):
        return f"{distortion}. Use libaio, a power of two, or fio 3.39."
    if not ENGINES[workload.engine].polled:
        return None
    if not ENGINES[workload.engine].queued and not setup.machine.kernel.polls_synchronously:
        return "this kernel lets pvsync2 ask for polling, and then uses interrupts. Use io_uring."
    polls = [
        host.system.read(f"{r.namespace.path_folder}/queue/io_poll") == "1" for r in target.routes
    ]
    if not polls or not all(polls):
        return f"{target.name} has no NVMe poll queues. The checklist's Polling step provides them."
    return None


def _link_mb_s(target: Target) -> float:
    rates = [placed.link.under_load if placed.link else None for placed in target.drives] or [None]
    return sum(usable_mb_s(rate) if rate else _FASTEST_LINK_MB_S for rate in rates)
