"""Every study. Each turns a request into the points to measure."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nvmetune.measure.cores import load_cpus
from nvmetune.measure.request import Request, Trial
from nvmetune.measure.targets import Target
from nvmetune.topology.machine import Machine
from nvmetune_core.fio.workload import ENGINES, MOST_JOBS, Workload

GUIDE_DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128)
_GUIDE_MOST_JOBS = 8
_DEFAULT_BLOCK_BYTES = 4096


class Setup(NamedTuple):
    """All that a study may base its points on."""

    request: Request
    machine: Machine
    targets: Sequence[Target]
    #: For each target, the best engine that works there, or the one that was asked for.
    engines: Sequence[str]

    def workload(self, target: int, depth: int, default_s: float, engine: str = "") -> Workload:
        """The guide's way to a depth: more jobs first, up to eight or the cores there are."""
        engine, cpus = engine or self.engines[target], load_cpus(self.machine, self.targets[target])
        jobs = max(n for n in range(1, min(_GUIDE_MOST_JOBS, len(cpus)) + 1) if depth % n == 0)
        if not ENGINES[engine].queued:
            jobs = min(depth, MOST_JOBS)
        block_bytes = self.request.block_bytes or _DEFAULT_BLOCK_BYTES
        shape = block_bytes, jobs, -(-depth // jobs), *self.request.timing_ms(default_s)
        return Workload(self.request.workload, engine, *shape, tuple(cpus[:jobs]))

    def trial(self, label: str, target: int, workload: Workload, x: float | None = None) -> Trial:
        name = self.targets[target].name if len(self.targets) > 1 else ""
        return Trial(f"{label}, {name}" if name else label, target, workload, name, x)


class Study(NamedTuple):
    name: str
    title: str
    summary: str
    needs: tuple[str, ...]
    trials: Callable[[Setup], Iterator[Trial]]
    #: What the points' `x` counts; empty where they are simply listed.
    axis: str = ""
    #: The request's fields that it has no use for.
    ignores: tuple[str, ...] = ()


def _sweep(setup: Setup) -> Iterator[Trial]:
    for target in range(len(setup.targets)):
        for depth in setup.request.depths or GUIDE_DEPTHS:
            yield setup.trial(f"QD {depth}", target, setup.workload(target, depth, 6), x=depth)


def _polling(setup: Setup) -> Iterator[Trial]:
    family = "pvsync2" if (setup.machine.kernel.version or (5, 1)) < (5, 1) else "io_uring"
    for target in range(len(setup.targets)):
        for label, engine in (("Interrupts", family), ("Polling", f"{family}-polled")):
            # With no warm-up, interrupts and requests are counted over the same time.
            yield setup.trial(
                label, target, setup.workload(target, 1, 3, engine)._replace(ramp_ms=0)
            )


_ALL = (
    Study(
        "sweep",
        "Queue-depth sweep",
        "Raises the number of requests in flight from 1 to 128, to show both the drive's "
        "quickest answer and its highest rate.",
        ("fio",),
        _sweep,
        axis="Queue depth",
    ),
    Study(
        "polling",
        "Proof of polling",
        "Counts the drive's interrupts with and without polling, to show that it really happens.",
        ("fio", "an NVMe drive with poll queues"),
        _polling,
        ignores=("depths", "engine"),
    ),
)
STUDIES = {study.name: study for study in _ALL}
