"""What must be known of one entry's figures, from its own options."""

from collections.abc import Iterator, Sequence

from nvmetune.measure import streams
from nvmetune.measure.backends.job_file.load import JobFileLoad
from nvmetune.measure.samples import Sample
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.import_caveats import NO_IO, UNLIKE_JOBS
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.stream import Stream

MEAN_BLOCK_SIZE = caveats.qualifying(
    "mean-block-size", "The job asks for several sizes, and the block size shown is their mean."
)
THROUGH_PAGE_CACHE = caveats.qualifying(
    "through-page-cache",
    "The job goes through the page cache, so its figures are partly those of memory. direct=1 "
    "measures the drive alone.",
)
ENDED_AT_WRITE_LIMIT = caveats.qualifying(
    "ended-at-write-limit",
    "The run was ended early, to stay under the write limit. --yes lifts it.",
)
_OF_A_CACHE = (caveats.CACHE_ANSWERED.id, caveats.FASTER_THAN_LINK.id)


def is_direct(load: JobFileLoad) -> bool:
    return all(
        each.is_on("direct") and each.touches_drive and each.engine != "mmap"
        for each in load.sections.values()
    )


def about_entry(load: JobFileLoad, sample: Sample) -> Iterator[Caveat]:
    sections = load.sections.values()
    if not sample.tallies:
        yield NO_IO()
        return
    if not all(section.touches_drive for section in sections):
        yield caveats.NO_DRIVE(what="fio's null engine")
    elif not is_direct(load) and ("read" in sample.tallies or not _flushes_each_write(load)):
        yield THROUGH_PAGE_CACHE()
    if "write" in sample.tallies:
        yield caveats.BURST()
    if not load.has_one_block_size:
        yield MEAN_BLOCK_SIZE()
    if not load.has_one_load:
        yield UNLIKE_JOBS()
    yield from streams.about_rate(_as_offered(load), sample)


def _flushes_each_write(load: JobFileLoad) -> bool:
    return all(
        "1" in (each.options.get("fsync"), each.options.get("fdatasync"))
        or each.options.get("sync", "0") not in ("0", "none")
        for each in load.sections.values()
    )


def _as_offered(load: JobFileLoad) -> Stream:
    """Requests of several sizes come as unevenly as random ones."""
    processes = [each.options.get("rate_process") for each in load.sections.values()]
    is_even = "poisson" not in processes and load.has_one_block_size
    return Stream(
        workload="read",
        engine="psync",
        block_bytes=load.block_bytes,
        jobs=load.jobs,
        iodepth=load.iodepth,
        runtime_ms=load.runtime_ms,
        rate_iops=load.rate_iops,
        arrivals=Arrivals.EVEN if is_even else Arrivals.RANDOM,
    )


def concerning(entry: JobFileLoad, stage: JobFileLoad, seen: Sequence[Caveat]) -> list[Caveat]:
    """The drive's counters are of the whole stage. A cache answers only jobs that use one."""
    unconcerned: list[str] = []
    if is_direct(entry) and not is_direct(stage):
        unconcerned += _OF_A_CACHE
    if not any(section.touches_drive for section in entry.sections.values()):
        unconcerned += _OF_A_CACHE
    return [caveat for caveat in seen if caveat.id not in unconcerned]
