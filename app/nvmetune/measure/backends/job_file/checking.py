"""Refuses a job whose options are harmless in themselves, and whose values are not."""

import os

from nvmetune.errors import BadInput
from nvmetune.machine.snapshot import Machine
from nvmetune.measure.backends.job_file import allowed
from nvmetune.measure.backends.job_file.section import PATTERNS, UsersSection
from nvmetune_core.machine.cpus import format_cpu_list

_LONGEST_THOUGHT_MS = 60_000
_LARGEST_ALIGNMENT_BYTES = 2 << 20
_MOST_VERIFIERS = 64
_REAL_TIME_CLASS = 1
_ONLY_ROOT = "only root may raise a priority, and a job never runs as root"


def check_section(section: UsersSection) -> None:
    options = section.options
    if section.engine not in allowed.ENGINES:
        raise section.refusal("ioengine", "fio would load it")
    if "trim" in section.pattern:
        raise section.refusal("rw", allowed.TRIMS)
    if section.pattern not in PATTERNS:
        raise section.refusal("rw", f"it can be {', '.join(PATTERNS)}")
    if options.get("zonemode", "none") not in ("none", "strided"):
        raise section.refusal("zonemode", allowed.ZONED)
    if section.is_on("atomic"):
        raise section.refusal("atomic", "it needs a device that promises untorn writes")
    if options.get("stats") == "0":
        raise section.refusal("stats", "a job that reports nothing would hide what it writes")
    if options.get("mem", "malloc") not in ("malloc", "mmap", "mmapshared", "shm"):
        raise section.refusal("mem", "buffers can come from malloc, mmap, mmapshared or shm")
    if options.get("kb_base", "1024") != "1024":
        raise section.refusal("kb_base", "give 1000 or 1024")
    if not min(section.block_sizes):
        raise BadInput(f"The job [{section.name}] needs block sizes of 1 byte or more.")
    _check_amounts(section)
    _check_priorities(section)
    _check_growth(section)


def _check_amounts(section: UsersSection) -> None:
    for option in allowed.TIMES:
        section.time_ms(option)
    if section.time_ms("thinktime") > _LONGEST_THOUGHT_MS:
        raise section.refusal("thinktime", "over a minute would be taken for a stall")
    section.number("iomem_align", _LARGEST_ALIGNMENT_BYTES, least=0)
    section.number("verify_async", _MOST_VERIFIERS, least=0)
    if not section.options.get("spr_op", "0").startswith(("0.", ".")) and section.is_on("spr_op"):
        raise section.refusal("spr_op", "give a share below 1, such as 0.15")


def _check_priorities(section: UsersSection) -> None:
    options = section.options
    if options.get("nice", "0").startswith("-"):
        raise section.refusal("nice", _ONLY_ROOT)
    for option in ("prioclass", "cmdprio_class"):
        if section.number(option, 3, least=0) == _REAL_TIME_CLASS:
            raise section.refusal(option, _ONLY_ROOT)
    if section.is_on("cmdprio_percentage") and "cmdprio_class" not in options:
        raise section.refusal("cmdprio_percentage", f"its class is real-time, and {_ONLY_ROOT}")


def _check_growth(section: UsersSection) -> None:
    """fio would lay such files out again and again, with writes that it does not report."""
    for option in ("file_append", "unlink_each_loop"):
        if section.is_on(option) and (section.reads or section.is_on("overwrite")):
            raise section.refusal(option, "that goes only with plain writes, and no overwrite")


def check_placement(section: UsersSection, machine: Machine) -> None:
    usable = os.sched_getaffinity(0)
    for option in ("cpus_allowed", "verify_async_cpus", "sqthread_poll_cpu"):
        if not usable.issuperset(_numbers_in(section, option)):
            raise section.refusal(option, f"the CPUs here are {format_cpu_list(sorted(usable))}")
    nodes = sorted(node.number for node in machine.nodes) or [0]
    for option in ("numa_cpu_nodes", "numa_mem_policy"):
        if not set(nodes).issuperset(_numbers_in(section, option)):
            raise section.refusal(option, f"this machine's NUMA nodes are {format_cpu_list(nodes)}")


def _numbers_in(section: UsersSection, option: str) -> list[int]:
    """Those that a list such as `0,4-7` or `bind:0-1` names, with only the ends of its ranges."""
    text = section.options.get(option, "").rpartition(":")[2]
    return [int(part[:9]) for part in text.replace("-", ",").split(",") if part.isdecimal()]
