"""The ways into a drive, and the guide's data-sheet run."""

import functools
import itertools
from dataclasses import replace
from typing import NamedTuple

from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import PILOT_MS, Session
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.measure.wear import usual_bytes
from nvmetune.results.histogram import PERCENTILES, samples_needed
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.studies import bdev_report
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import LONGEST_RUN_MS
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change


class _Mode(NamedTuple):
    name: str
    engine: str
    is_hybrid: bool = False


_MODES = (
    _Mode("libaio", "libaio"),
    _Mode("pvsync2", "pvsync2"),
    _Mode("pvsync2, polling", "pvsync2-polled"),
    _Mode("pvsync2, hybrid polling", "pvsync2-polled", is_hybrid=True),
    _Mode("io_uring", "io_uring"),
    _Mode("io_uring, fixed buffers", "io_uring-fixedbufs"),
    _Mode("io_uring, registered files", "io_uring-registerfiles"),
    _Mode("io_uring, SQ polling", "io_uring-sqpoll"),
    _Mode("io_uring, polling", "io_uring-polled"),
    _Mode("io_uring, all four", "io_uring-all"),
)
_NO_HYBRID = "This kernel has no hybrid polling. It worked from Linux 4.10 to 5.18."
_FLASH_IOPS = 10_000
_MARGIN = 1.05
_SHORTEST_RUN_MS = 100

UNTIL_PERCENTILE = Option(
    "until_percentile",
    "--until-percentile",
    "run until this percentile is solid",
    str,
    parse=lambda text: text.removeprefix("p"),
    caption="Run until",
    usual="Time is up",
    choices={name: f"p{name} is solid" for name in PERCENTILES},
)


def _modes(context: StudyContext) -> Schedule:
    target = context.targets[0]
    depths = context[options.DEPTHS] or (1,)
    modes = list(_MODES)
    if context[options.WITH_SPDK]:
        engine = context.spdk_engine("spdk-fio-bdev") if target.is_storage else context.engine
        modes.append(_Mode("SPDK", engine))
    schedule = Schedule(context)
    workloads = bdev_report.workloads(context, bdev_report.MIXES[:2])
    for mode in modes:
        if mode.is_hybrid and not context.machine.kernel.has_hybrid_polling:
            schedule.skip({Facet.ARM: mode.name}, _NO_HYBRID)
            continue
        changes = _hybrid_changes(context, target, mode)
        for workload, depth in itertools.product(workloads, depths):
            stream = context.stream(target, depth, workload, engine=mode.engine, jobs=1)
            key = {Facet.ARM: mode.name}
            job = context.job(key, target, stream, series=mode.name, x=depth, changes=changes)
            if len(depths) > 1:
                job = replace(job, key=job.key_with(Facet.DEPTH, f"QD {depth}"), axis=Axis.DEPTH)
            job = bdev_report.named_by_its_load(context, job, len(workloads) > 1)
            schedule.jobs.append(job if len(depths) > 1 else replace(job, chart=""))
    return schedule


def _hybrid_changes(context: StudyContext, target: Target, mode: _Mode) -> list[Change]:
    has_hybrid_polling = context.machine.kernel.has_hybrid_polling and target.is_storage
    if not (ENGINES[mode.engine].polled and has_hybrid_polling):
        return []
    value = "on" if mode.is_hybrid else "off"
    wwids = dict.fromkeys(route.namespace.wwid or "" for route in target.routes)
    return [Change("hybrid-polling", value, Subject.drive(wwid)) for wwid in wwids]


def _polling(context: StudyContext) -> Schedule:
    pair = context.polling_pair
    schedule = Schedule(context)
    for target in context.targets:
        for name, engine in (("Interrupts", pair.interrupts), ("Polling", pair.polling)):
            # With no warm-up, interrupts and requests are counted over the same time.
            stream = context.stream(target, 1, engine=engine)._replace(ramp_ms=0)
            schedule.jobs.append(context.job_on(target, {Facet.ARM: name}, stream))
    return schedule


def _spec(context: StudyContext) -> Schedule:
    schedule = Schedule(context)
    for target in context.targets:
        read_engine = None
        if not context[options.ENGINE]:
            if reason := context.why_no_polling(target):
                schedule.notes.append(
                    f"The guide polls for its reads, and this run cannot. {reason}"
                )
            else:
                read_engine = context.polling_pair.polling
        for load in context.guide_loads(target, read_engine):
            schedule.jobs.append(context.job_on(target, context.key_of(load), load))
    if percentile := context[UNTIL_PERCENTILE]:
        schedule.until_percentile = percentile
        schedule.conduct = functools.partial(_until_solid, percentile)
        iops = min(_FLASH_IOPS, context[options.RATE] or _FLASH_IOPS)
        schedule.longest_s = samples_needed(percentile) / iops * len(schedule.jobs)
        schedule.jobs = [
            replace(job, written_bytes=_written_until(percentile, job, context.repeats))
            for job in schedule.jobs
        ]
    return schedule


def _written_until(percentile: str, job: Job, repeats: int) -> float:
    """The requests that the percentile needs, the short run before them, and the warm-ups."""
    stream = job.stream
    unmeasured = stream.lasting(PILOT_MS, stream.ramp_ms * (repeats + 1))
    measured_bytes = samples_needed(percentile) * _MARGIN * stream.block_bytes
    return measured_bytes + usual_bytes(job.target, unmeasured)


def _until_solid(percentile: str, session: Session) -> None:
    needed = samples_needed(percentile)
    each_run = needed / session.context.repeats
    jobs = [_long_enough(job, each_run, session.rate_of(job)) for job in session.schedule.jobs]
    session.run_in_rounds(jobs)
    for job in jobs:  # The drive may have been slower than in the short run.
        while (stats := min(session.point(job).parts, key=lambda s: s.samples)).samples < needed:
            more = _long_enough(job, needed - stats.samples, stats.iops)
            session.clock.expect(more.seconds)
            session.measure(more)


def _long_enough(job: Job, samples: float, iops: float) -> Job:
    runtime_ms = min(max(round(samples / iops * _MARGIN * 1000), _SHORTEST_RUN_MS), LONGEST_RUN_MS)
    return replace(job, load=job.load.lasting(runtime_ms, job.load.ramp_ms))


MODES = Study(
    name="modes",
    title="Interrupts, polling and engines",
    summary="The same read through each way that Linux offers, with what each costs in latency and "
    "CPU.",
    needs=("fio", "poll queues, for the polled modes"),
    length=Length(1.5, 900, full_warm_up_s=120, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(
        options.WORKLOAD,
        options.BLOCK_SIZES,
        options.DEPTHS,
        *options.PACE,
        options.REPEATS,
        options.WITH_SPDK,
        options.WARM_UP,
        bdev_report.WRITES_TOO,
    ),
    schedule=_modes,
    layout=Layout.MODES,
    resumable=True,
)
POLLING = Study(
    name="polling",
    title="Proof of polling",
    summary="Counts the drive's interrupts with and without polling, to show that it really "
    "happens.",
    needs=("fio", "an NVMe drive with poll queues"),
    length=Length(1, 30, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(options.WORKLOAD, options.BLOCK_SIZES, *options.PACE, options.REPEATS),
    schedule=_polling,
    layout=Layout.POLLING,
    several_targets=True,
    resumable=True,
)
SPEC = Study(
    name="spec",
    title="Data-sheet run",
    summary="One read at a time, and sixteen writes, as Intel's guide runs them, far into the "
    "tail.",
    length=Length(7, 300, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(UNTIL_PERCENTILE, options.WORKLOAD, *options.PACE, options.ENGINE, options.REPEATS),
    schedule=_spec,
    layout=Layout.DATA_SHEET,
    several_targets=True,
    resumable=True,
)
