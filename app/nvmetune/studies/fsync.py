"""Commits: writes that each wait for a flush, as a database's log makes them."""

from dataclasses import replace
from itertools import product

from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext, block_words
from nvmetune.measure.job import Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.present.layouts.flushes import verdict_sentences
from nvmetune.results.commits import ETCD_WORKLOAD, FLUSH_WORKLOAD, of_etcds_load
from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import Result
from nvmetune.units import GIB, MIB, count
from nvmetune_core.fio.stream import MOST_JOBS, Stream
from nvmetune_core.fio.workloads import APPEND_BYTES

_USUAL_WRITERS = (1, 4, 16)
_USUAL_COMMIT_BYTES = 4096
#: Three such runs make the thousand flushes of a p99 on any drive that could pass.
_ETCD_MS = 6000
#: A run that has made a quarter of a million commits has shown enough.
_MOST_RUN_BYTES = GIB
_PROBE_MS = 2000
_MOST_PROBE_BYTES = 256 * MIB

WRITERS = replace(
    options.DEPTHS,
    help="numbers of writers, one point each; default: 1,4,16",
    caption="Writers",
    usual="1,4,16",
    bounds=(1, MOST_JOBS),
)
COMMIT_SIZES = replace(
    options.BLOCK_SIZES, help="of the writers' commits, or a list; default: 4K", usual="4K"
)


def flush_probe(context: StudyContext, target: Target) -> list[Job]:
    """Two seconds of one writer, for a study that only glances at flushes."""
    stream = _commits(context, target, writers=1, block_bytes=_USUAL_COMMIT_BYTES)
    stream = stream._replace(runtime_ms=_PROBE_MS, most_bytes=_MOST_PROBE_BYTES)
    return [context.job_on(target, context.key_of(stream), stream)]


def _commits(context: StudyContext, target: Target, writers: int, block_bytes: int) -> Stream:
    """A flush leaves nothing in flight, so a warm-up would change nothing."""
    stream = context.stream(
        target, writers, FLUSH_WORKLOAD, engine="psync", block_bytes=block_bytes
    )
    return stream._replace(ramp_ms=0)


def _schedule(context: StudyContext) -> Schedule:
    (target,) = context.targets
    length_is_chosen = context[options.SECONDS] or context[options.FULL]
    appends = context.stream(target, 1, ETCD_WORKLOAD, block_bytes=APPEND_BYTES)
    if not length_is_chosen:
        appends = appends._replace(runtime_ms=_ETCD_MS)
    schedule = Schedule(context, [context.job({Facet.STEP: "etcd"}, target, appends)])
    sizes = sorted(context[COMMIT_SIZES] or [_USUAL_COMMIT_BYTES])
    for block_bytes, writers in product(sizes, context[WRITERS] or _USUAL_WRITERS):
        stream = _commits(context, target, writers, block_bytes)
        if not length_is_chosen:
            stream = stream._replace(most_bytes=_MOST_RUN_BYTES)
        key = {Facet.LOAD: block_words(block_bytes)} if len(sizes) > 1 else {}
        key[Facet.COUNT] = count(writers, "writer")
        schedule.jobs.append(context.job(key, target, stream))
    return schedule


def _summarise(result: Result, _: Schedule) -> None:
    etcd = of_etcds_load(result.points)
    result.etcd_check = etcd.against_etcds_limit if etcd else None
    result.conclusion = verdict_sentences(result) or None


FSYNC = Study(
    name="fsync",
    title="Database commits",
    summary="Writes and waits for a flush, with one writer and with several, and makes etcd's own "
    "check: is this drive fit for a database's log?",
    length=Length(2, 60, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(WRITERS, COMMIT_SIZES, options.REPEATS),
    schedule=_schedule,
    writes_further_files=True,
    summarise=_summarise,
    layout=Layout.FLUSHES,
    takes_every_size=True,
    resumable=True,
    kernel_only=True,
)
