"""One load at block sizes from small to large."""

from dataclasses import replace

from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.present.layouts.block_sizes import verdict_sentences
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Result

_USUAL_SIZES = tuple(4096 << step for step in range(9))
#: A program that waits for each answer, and one that keeps the drive busy.
_USUAL_DEPTHS = (1, 32)

SIZES = replace(
    options.BLOCK_SIZES, help="of the requests, one point each; default: 4K-1M", usual="4K-1M"
)
DEPTHS = replace(
    options.DEPTHS, help="total queue depths, one curve each; default: 1,32", usual="1,32"
)


def _schedule(context: StudyContext) -> Schedule:
    (target,) = context.targets
    schedule = Schedule(context)
    for depth in context[DEPTHS] or _USUAL_DEPTHS:
        for block_bytes in sorted(context[SIZES] or _USUAL_SIZES):
            stream = context.stream(target, depth, block_bytes=block_bytes)
            key = context.key_of(stream)
            job = context.job(key, target, stream, series=key[Facet.DEPTH], x=block_bytes / 1024)
            schedule.jobs.append(job)
    return schedule


def _summarise(result: Result, _: Schedule) -> None:
    result.conclusion = verdict_sentences(result.points) or None


BLOCKS = Study(
    name="blocks",
    title="Block sizes",
    summary="Raises the size of each request, to show the smallest that reaches full speed and "
    "what larger ones cost in latency.",
    length=Length(1, 60, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(
        options.WORKLOAD,
        SIZES,
        DEPTHS,
        *options.PACE,
        options.ENGINE,
        options.REPEATS,
    ),
    schedule=_schedule,
    summarise=_summarise,
    axis=Axis.BLOCK_SIZE,
    layout=Layout.BLOCK_SIZES,
    resumable=True,
)
