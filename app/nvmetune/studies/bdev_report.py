"""What the cases of Intel's report on SPDK's block layer have in common. --full follows them."""

from dataclasses import replace

from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.study import SEVERAL, Length
from nvmetune.results.keys import Facet
from nvmetune_core.fio.workloads import WORKLOADS

LENGTH = Length(2, 240, full_warm_up_s=60, full_repeats=3, quick_repeats=SEVERAL)
MIXES = ("randread", "randwrite", "randrw70")
DRIVES_PER_CORE = 6
DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
#: With all four of its options, one of which is polling.
_POLLING_ENGINE = "io_uring-all"

WRITES_TOO = replace(options.MAY_ERASE, caption="At full length, write too")


def workloads(context: StudyContext, mixes: tuple[str, ...] = MIXES) -> list[str]:
    """Those that write only where the user has given the drives up."""
    if chosen := context[options.WORKLOAD]:
        return [chosen]
    are_given_up = context[WRITES_TOO] and all(each.is_drive for each in context.targets)
    return list(mixes if context[options.FULL] and are_given_up else mixes[:1])


def depth_per_drive(context: StudyContext, workload: str) -> int:
    """Enough to keep a drive full."""
    if depths := context[options.DEPTHS]:
        return depths[0]
    return 128 if WORKLOADS[workload].reads else 32


def io_uring_engine(context: StudyContext, target: Target) -> str:
    can_poll = not context.why_no_polling(target, _POLLING_ENGINE)
    return _POLLING_ENGINE if context[options.FULL] and can_poll else "io_uring"


def named_by_its_load(context: StudyContext, job: Job, is_one_of_several: bool) -> Job:
    """With several mixes, each has a chart of its own."""
    if not is_one_of_several:
        return job
    words = context.key_of(job.load)[Facet.LOAD]
    return replace(job, key={Facet.LOAD: words, **job.key}, chart=words)
