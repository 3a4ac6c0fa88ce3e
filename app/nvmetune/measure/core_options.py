"""Options that say how many cores take part, and which."""

import re

from nvmetune.errors import BadInput
from nvmetune.measure.option import Option
from nvmetune.quantities import parse_whole_number, split_list
from nvmetune_core.errors import printable
from nvmetune_core.fabric import MOST_NAMESPACES
from nvmetune_core.fio.stream import MOST_JOBS
from nvmetune_core.machine.cpus import MOST_CPUS, format_cpu_list

Numbers = tuple[int, ...]


def parse_numbers(text: str) -> Numbers:
    """In their order. A range has every number between its ends, and SPDK's brackets may stay."""
    numbers: list[int] = []
    for item in split_list(text.strip().strip("[]")):
        if not (ends := re.fullmatch("([0-9]{1,5})(?:-([0-9]{1,5}))?", item)):
            raise BadInput(f"'{printable(item)}' is not a number or a range. Write them as 1,4-6.")
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if last < first:
            raise BadInput(f"The range {item} goes backwards.")
        numbers += range(first, last + 1)
        if len(numbers) > MOST_JOBS:
            raise BadInput(f"The list has more than {MOST_JOBS} numbers.")
    if not numbers:
        raise BadInput("No number is listed. Write them as 1,4-6.")
    return tuple(numbers)


def _check_each_once(numbers: Numbers) -> None:
    if len(set(numbers)) < len(numbers):
        raise BadInput("A number is listed twice.")


def counts_option(key: str, flag: str, help: str, caption: str) -> Option[Numbers]:
    return Option(
        key,
        flag,
        help,
        tuple[int, ...],
        parse=parse_numbers,
        caption=caption,
        metavar="N,...",
        bounds=(1, MOST_JOBS),
        verify=_check_each_once,
    )


def cpus_option(key: str, flag: str, whose: str) -> Option[Numbers]:
    return Option(
        key,
        flag,
        f"the CPUs that {whose} takes, in this order, such as 0,21-23; default: the nearest",
        tuple[int, ...],
        parse=parse_numbers,
        metavar="LIST",
        bounds=(0, MOST_CPUS - 1),
        verify=_check_each_once,
    )


def checked_cpus(chosen: Numbers, usable: list[int], machine: str) -> list[int]:
    if missing := sorted(set(chosen) - set(usable)):
        raise BadInput(
            f"{machine} has no CPU {format_cpu_list(missing)} to use. It has "
            f"{format_cpu_list(usable)}."
        )
    return list(chosen)


def one_count(counts: Numbers | None, flag: str) -> int | None:
    if counts and len(counts) > 1:
        raise BadInput(f"{flag}: This study takes one number. Run it once for each.")
    return counts[0] if counts else None


CORES = counts_option("cores", "--cores", "numbers of cores, such as 1,2,4 or 1-5", "Cores")
CPUS = cpus_option("cpus", "--cpus", "the load")
DRIVES_PER_CORE = Option(
    "drives_per_core",
    "--drives-per-core",
    "give each core only this many of the drives, in their order; default: the study's own",
    int,
    parse=parse_whole_number,
    caption="Drives a core",
    bounds=(1, MOST_NAMESPACES),
)
