"""Job files. Nothing that a user typed ever reaches one."""

from collections.abc import Iterable

from nvmetune_core.fio.workload import ENGINES, PATTERNS, Workload
from nvmetune_core.machine.cpus import format_cpu_list

_ALWAYS = (
    "thread=1",  # Forked workers would outlive a killed fio.
    "direct=1",
    "group_reporting=1",
    "lat_percentiles=1",  # Total latency: libaio's completion latency leaves out submission.
    "clat_percentiles=0",
    "disk_util=0",
)


def job_text(workload: Workload, target: Iterable[str], span_bytes: int, files: int = 1) -> str:
    """`target` holds the options that name the files. Each job uses the span of each in turn."""
    workload.check()
    options = [
        *PATTERNS[workload.pattern].options,
        f"bs={workload.block_bytes}",
        f"numjobs={workload.jobs}",
        f"iodepth={workload.iodepth}",
        *_extent(workload, span_bytes, files),
        f"runtime={workload.runtime_ms}ms",
        f"ramp_time={workload.ramp_ms}ms",
    ]
    own, spare = workload.cpus[: workload.jobs], workload.cpus[workload.jobs :]
    if own:
        options += [f"cpus_allowed={format_cpu_list(own)}", "cpus_allowed_policy=split"]
    if spare and workload.jobs == 1 and ENGINES[workload.engine].has_kernel_thread:
        options.append(f"sqthread_poll_cpu={spare[0]}")  # On the job's core, the two take turns.
    if workload.writes:
        options.append("refill_buffers=1")  # Fresh random data, which no drive can compress.
    common = [*ENGINES[workload.engine].options, *_ALWAYS, *target]
    options += [f"io_size={workload.most_bytes // workload.jobs}"] * bool(workload.most_bytes)
    common += ["time_based=1"] * (not workload.most_bytes)
    common += ["randrepeat=0", "norandommap=1", "random_generator=tausworthe64"]
    return _sections(common, f"{workload.pattern}-qd{workload.depth}", options)


def fill_text(descriptor: int, span_bytes: int) -> str:
    """Writes every block once: blocks that were never written read falsely fast."""
    options = ["rw=write", "bs=1048576", f"size={span_bytes}", "refill_buffers=1", "end_fsync=1"]
    return _sections(["ioengine=psync", *_ALWAYS, *open_files([descriptor])], "fill", options)


def open_files(descriptors: Iterable[int]) -> tuple[str, ...]:
    """Names files that are already open, which spares escaping and cannot be swapped."""
    names = ":".join(f"/proc/self/fd/{descriptor}" for descriptor in descriptors)
    return (f"filename={names}", "allow_file_create=0")


def _extent(workload: Workload, span_bytes: int, files: int) -> list[str]:
    """fio shares `size` out among the files."""
    if workload.pattern.startswith("rand") or workload.jobs == 1:
        return [f"size={span_bytes * files}"]
    # Sequential jobs each get a part of their own, or they would read one another's cache.
    part_bytes = span_bytes // workload.jobs // workload.block_bytes * workload.block_bytes
    return [f"size={part_bytes * files}", f"offset_increment={part_bytes}"]


def _sections(common: list[str], name: str, options: list[str]) -> str:
    return "\n".join(["[global]", *common, "", f"[{name}]", *options, ""])
