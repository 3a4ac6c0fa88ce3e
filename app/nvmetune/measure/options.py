"""The options that several studies share. One that a single study takes is declared beside it."""

from dataclasses import replace
from typing import Any

from nvmetune.checklist.profiles import PROFILES
from nvmetune.errors import BadInput
from nvmetune.measure.option import Option, parse_names, switch
from nvmetune.quantities import (
    DURATION,
    IOPS,
    parse_depths,
    parse_pause,
    parse_request_rate,
    parse_size,
    parse_sizes,
    parse_whole_number,
    show_pause,
    show_size,
)
from nvmetune.results.ratings import RATED_EXAMPLE, parse_rated, show_rated
from nvmetune.tuning.choice import Tick
from nvmetune.units import MIB
from nvmetune_core.errors import printable
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import (
    DEEPEST_QUEUE,
    HIGHEST_RATE_IOPS,
    LARGEST_BLOCK_BYTES,
    LONGEST_PAUSE_US,
    LONGEST_RUN_MS,
    Stream,
)
from nvmetune_core.fio.workloads import USUAL_WORKLOADS, WORKLOADS, WORKLOADS_IN_WORDS

SECONDS_BOUNDS = (0.01, LONGEST_RUN_MS // 1000)
_PURE_MIXES = {"randrw100": "randread", "randrw0": "randwrite", "rw100": "read", "rw0": "write"}
_SHORTEST_PAUSE_US = 100
_FEWEST_PAUSES = 3


def _check_size(size_bytes: int) -> None:
    if size_bytes < MIB:
        raise BadInput(f"The size must be 1M or more, not {show_size(size_bytes)}.")


def _check_depths(depths: tuple[int, ...]) -> None:
    if len(set(depths)) < len(depths):
        raise BadInput("A depth is listed twice. List it once, and raise the repeats.")


def _check_block_sizes(sizes: tuple[int, ...]) -> None:
    if len(set(sizes)) < len(sizes):
        raise BadInput("A size is listed twice. List it once, and raise the repeats.")


def _parse_one_size(text: str) -> int:
    first, *others = parse_sizes(text)
    if others:
        raise BadInput("This study takes one block size. Run it once for each.")
    return first


def parse_workload(text: str) -> str:
    name = text.strip().lower()
    return _PURE_MIXES.get(name, name)


def check_workload(name: str) -> None:
    if name not in WORKLOADS:
        raise BadInput(
            f"There is no workload '{printable(name)}'. Choose from {WORKLOADS_IN_WORDS}, where "
            "the number is the percentage of reads."
        )


def _check_pause(pause_us: int) -> None:
    if not _SHORTEST_PAUSE_US <= pause_us <= LONGEST_PAUSE_US:
        raise BadInput(
            f"A pause must be from {show_pause(_SHORTEST_PAUSE_US)} to "
            f"{show_pause(LONGEST_PAUSE_US)}, not {show_pause(pause_us)}."
        )


def spaced(stream: Stream, arrivals: str) -> Stream:
    if arrivals == Arrivals.EVEN:
        return stream
    if not stream.rate_iops:
        raise BadInput("Arrivals are those of an offered rate. Give a rate too.")
    if stream.rate_iops < stream.least_random_iops:
        raise BadInput(
            f"At a depth of {stream.depth}, this workload needs a rate of "
            f"{stream.least_random_iops:,} or more to arrive at random."
        )
    return stream.offering(stream.rate_iops, Arrivals.RANDOM)


def _paused(stream: Stream, pause_us: int) -> Stream:
    reads = max(_FEWEST_PAUSES, stream.runtime_ms * 1000 // pause_us)
    return stream.pausing(pause_us, reads)


SECONDS = Option(
    "seconds",
    "--seconds",
    "the measured time of one run of one point, such as 5, 90s or 10min",
    float,
    parse=DURATION.read,
    show=DURATION.show,
    caption="Seconds",
    bounds=SECONDS_BOUNDS,
)
WARM_UP = Option(
    "warm_up_s",
    "--warm-up",
    "the time before each run that is not measured; default: a fifth of the run, 1 s at most, or "
    "with --full the document's",
    float,
    parse=DURATION.read,
    show=DURATION.show,
    metavar="TIME",
    bounds=(0, SECONDS_BOUNDS[1]),
)
FULL = switch(
    "full",
    "--full",
    "run as long as in the document that the study is from",
    caption="Fu&ll length, as Intel ran it",
)
PROFILE = Option(
    "profile",
    "--profile",
    "the checklist to record or try; default: workstation on a laptop and for prove and optimize, "
    "else best-known",
    str,
    parse=str,
    choices={name: name for name in PROFILES},
)
SIZE = Option(
    "size_bytes",
    "--size",
    "of the scratch file, with K, M, G or T; default: 1G",
    int,
    parse=parse_size,
    show=show_size,
    caption="File si&ze",
    metavar="SIZE",
    verify=_check_size,
)
RATED = Option(
    "rated",
    "--rated",
    f"the box's figures, in MB/s if sequential and IOPS if random: {RATED_EXAMPLE}",
    dict[str, float],
    parse=parse_rated,
    show=show_rated,
    caption="On the box",
    metavar="FIGURES",
    usual="read=7000",
    separator=";",
)
REPEATS = Option(
    "repeats",
    "--repeats",
    "runs of each point",
    int,
    parse=parse_whole_number,
    caption="&Repeats",
    bounds=(1, 1000),
)
DEPTHS = Option(
    "depths",
    "--depths",
    "total queue depths, one point each; 1-32 is 1,2,4,8,16,32",
    tuple[int, ...],
    parse=parse_depths,
    show=lambda depths: ", ".join(map(str, depths)),
    caption="&Depths",
    metavar="1,2,4",
    bounds=(1, DEEPEST_QUEUE),
    verify=_check_depths,
)
WORKLOAD = Option(
    "workload",
    "--workload",
    f"the kind of request: {WORKLOADS_IN_WORDS}; default: randread, or the study's own",
    str,
    parse=parse_workload,
    caption="&Workload",
    metavar="NAME",
    suggestions={name: WORKLOADS[name].title.capitalize() for name in USUAL_WORKLOADS},
    verify=check_workload,
)
#: For a study that is of one size by its nature.
BLOCK_SIZE = Option(
    "block_bytes",
    "--block-size",
    "of each request; default: 4K, or 128K when sequential",
    int,
    parse=_parse_one_size,
    show=show_size,
    caption="Block size",
    metavar="SIZE",
    bounds=(512, LARGEST_BLOCK_BYTES),
)
BLOCK_SIZES = Option(
    "block_sizes",
    "--block-size",
    "of each request, or a list such as 4K,16K or 4K-1M; default: 4K, or 128K when sequential",
    tuple[int, ...],
    parse=parse_sizes,
    show=lambda sizes: ", ".join(map(show_size, sizes)),
    caption="Block size",
    metavar="SIZE",
    bounds=BLOCK_SIZE.bounds,
    verify=_check_block_sizes,
    key_of_one=BLOCK_SIZE.key,
)
ENGINE = Option(
    "engine",
    "--engine",
    "the way to the drive; default: the best that works here",
    str,
    parse=str,
    caption="Engine",
    choices={name: name for name in ENGINES},
)
RATE = Option(
    "rate_iops",
    "--rate",
    "offer this many requests a second in all, in place of full tilt",
    int,
    parse=parse_request_rate,
    show=IOPS.show,
    caption="Rate",
    usual="Full",
    bounds=(1, HIGHEST_RATE_IOPS),
    shapes=lambda stream, rate_iops: stream.offering(rate_iops),
)
#: A study lists it after RATE, whose rate it needs.
ARRIVALS = Option(
    "arrivals",
    "--arrivals",
    "how the requests of --rate are spaced; default: even",
    str,
    parse=str,
    caption="Arrivals",
    usual="Even",
    choices={Arrivals.EVEN.value: "", Arrivals.RANDOM.value: "Random"},
    shapes=spaced,
)
PAUSE = Option(
    "pause_us",
    "--pause",
    "leave the drive alone for this long before each read, such as 100ms or 2s",
    int,
    parse=parse_pause,
    show=show_pause,
    caption="Pause",
    metavar="TIME",
    usual="None",
    verify=_check_pause,
    shapes=_paused,
)
BESIDE_WRITER = switch(
    "beside_writer",
    "--beside-writer",
    "run the load beside a large buffered writer",
    caption="Beside a writer",
)
WITH_SPDK = switch("with_spdk", "--with-spdk", "measure SPDK too", caption="With SPDK")
WITHOUT_IOMMU = switch(
    "without_iommu",
    "--without-iommu",
    "let SPDK take a drive that no IOMMU confines, so that both can write to any memory",
)
MAY_ERASE = switch(
    "may_erase",
    None,
    "measure writes on a whole drive too, which destroys its data",
    caption="Write to whole drives too",
)
WITH_REBOOT = switch(
    "with_reboot", "--with-reboot", "set up poll queues too, and judge them after a restart"
)
ONLY = Option(
    "only",
    "--only",
    "try only these findings",
    tuple[str, ...],
    parse=parse_names,
    metavar="ID,...",
    separator=",",
)
NAMED = replace(
    ONLY,
    key="named",
    flag=None,
    help="the findings that were named one by one; only then does a drastic setting stay in force",
)
TICKS: Option[tuple[Tick, ...]] = Option(
    "ticks", None, "the findings that were ticked or unticked in the checklist", tuple[Tick, ...]
)

#: Every study takes these.
COMMON: tuple[Option[Any], ...] = (SECONDS, SIZE, RATED, FULL, PROFILE)
#: Those of a study that tries the checklist's settings.
WHICH_FINDINGS: tuple[Option[Any], ...] = (ONLY, NAMED, TICKS)
#: They go with WORKLOAD.
PACE: tuple[Option[Any], ...] = (RATE, ARRIVALS)
#: Those of a study that leaves the load to the user.
ANY_LOAD: tuple[Option[Any], ...] = (WORKLOAD, BLOCK_SIZES, DEPTHS, *PACE, ENGINE, REPEATS)
