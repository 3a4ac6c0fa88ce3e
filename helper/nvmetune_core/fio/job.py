"""Job files. Nothing that a user typed ever reaches one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nvmetune_core.fio.arrivals import Arrivals, to_ask_at_random
from nvmetune_core.fio.stream import RAMP_TICK_MS, Stream
from nvmetune_core.fio.workloads import Order
from nvmetune_core.machine.cpus import format_cpu_list

_ALWAYS = (
    "thread=1",  # Forked workers would outlive a killed fio.
    "group_reporting=1",
    "lat_percentiles=1",  # Total latency: libaio's completion latency leaves out submission.
    "clat_percentiles=0",
    "disk_util=0",
)
_NONE_IS_MADE = "allow_file_create=0"


class Section(NamedTuple):
    """One stream of a job file."""

    stream: Stream
    #: The options that name its files.
    target: Sequence[str]
    #: Each job uses this much of each file in turn.
    span_bytes: int
    #: Of each job.
    files: int = 1
    #: Where its drives are in groups, the option that names each group's. `target` then names none.
    groups: Sequence[str] = ()


def section_on(
    stream: Stream, names: Sequence[str], options: Sequence[str], span_bytes: int
) -> Section:
    groups = [f"filename={':'.join(group)}" for group in stream.groups_of(names)]
    files = stream.drives_of_a_job(len(names))
    if len(groups) > 1:
        return Section(stream, options, span_bytes, files, groups)
    return Section(stream, [*groups, *options], span_bytes, files)


def section_on_open(
    stream: Stream, descriptors: Sequence[int], options: Sequence[str], span_bytes: int
) -> Section:
    return section_on(stream, _paths_of(descriptors), [_NONE_IS_MADE, *options], span_bytes)


def job_text(stream: Stream, target: Iterable[str], span_bytes: int, files: int = 1) -> str:
    return load_text([Section(stream, list(target), span_bytes, files)])


def load_text(sections: Sequence[Section], pins_workers: bool = True) -> str:
    """The streams run together. In each of fio's reports, `jobs` has an entry for each in turn.

    Writes are of random data, which fio stamps with each request's place and time. Fresh data
    for each (`refill_buffers`) would hold a job to about 4 GB/s.
    """
    for section in sections:
        section.stream.check()
    if len(sections) == 1:
        (only,) = sections
        common = [*only.stream.traits.fio_options, *_ALWAYS, *_access(only)]
        jobs = [
            _block(f"{_name(only)}-{group + 1}", [files, *_shape(only, pins_workers, group)])
            for group, files in enumerate(only.groups)
        ]
        jobs = jobs or [_block(_name(only), _shape(only, pins_workers))]
        return "\n".join([_block("global", common), *jobs])
    common = list(_ALWAYS)
    if any(section.stream.in_background for section in sections):
        common += ["exitall=1", "exit_what=all"]
    blocks = [_block("global", common)]
    for number, section in enumerate(sections, 1):
        options = ["new_group=1", *section.stream.traits.fio_options, *_access(section)]
        blocks.append(_block(f"{number}-{_name(section)}", options + _shape(section, pins_workers)))
    return "\n".join(blocks)


def fill_text(descriptor: int, span_bytes: int) -> str:
    """Writes every block once: blocks that were never written read falsely fast."""
    options = ["rw=write", "bs=1048576", f"size={span_bytes}", "refill_buffers=1", "end_fsync=1"]
    common = ["ioengine=psync", *_ALWAYS, "direct=1", *open_files([descriptor])]
    return _block("global", common) + "\n" + _block("fill", options)


def open_files(descriptors: Iterable[int]) -> tuple[str, ...]:
    return (f"filename={':'.join(_paths_of(descriptors))}", _NONE_IS_MADE)


def _paths_of(descriptors: Iterable[int]) -> list[str]:
    """Files that are already open need no escaping, and cannot be swapped."""
    return [f"/proc/self/fd/{descriptor}" for descriptor in descriptors]


def _name(section: Section) -> str:
    return f"{section.stream.workload}-qd{section.stream.depth}"


def _access(section: Section) -> list[str]:
    stream = section.stream
    options = ["direct=0" if stream.kind.buffered else "direct=1", *section.target]
    if not stream.most_bytes and not stream.kind.appends:
        options.append("time_based=1")
    if stream.kind.buffered and not stream.kind.flushes:
        # With much memory, none of its pages would otherwise reach the drive for half a minute.
        options.append("end_fsync=1")
    return [*options, "randrepeat=0", "norandommap=1", "random_generator=tausworthe64"]


def _shape(section: Section, pins_workers: bool, group: int = 0) -> list[str]:
    stream = section.stream
    options = [
        *stream.kind.fio_options,
        f"bs={stream.block_bytes}",
        f"numjobs={stream.jobs_of_a_group}",
        f"iodepth={stream.iodepth}",
        *_extent(stream, section.span_bytes, section.files),
        f"runtime={stream.runtime_ms}ms",
        f"ramp_time={_ramp_to_ask_ms(stream)}ms",
    ]
    own_cpus = stream.cpus_of_group(group)
    spare_cpus = stream.cpus[stream.jobs + group :]
    if own_cpus and pins_workers:
        options += [f"cpus_allowed={format_cpu_list(own_cpus)}", "cpus_allowed_policy=split"]
    if spare_cpus and stream.jobs_of_a_group == 1 and stream.traits.has_kernel_thread:
        # On the job's own core, the two would take turns.
        options.append(f"sqthread_poll_cpu={spare_cpus[0]}")
    if stream.rate_iops:
        options += _rate(stream)
    if stream.pause_us:
        options.append(f"thinktime={stream.pause_us}us")
    ends_with_its_file = stream.kind.appends and stream.most_bytes >= section.span_bytes
    if stream.most_bytes and not ends_with_its_file:
        options.append(f"io_size={stream.most_bytes // stream.jobs}")
    return options


def _ramp_to_ask_ms(stream: Stream) -> int:
    """Near a tick, some jobs would leave the warm-up a whole second before the others."""
    if stream.ramp_ends_on_tick and stream.ramp_ms:
        return max(0, stream.ramp_ms - RAMP_TICK_MS // 2)
    return stream.ramp_ms


def _extent(stream: Stream, span_bytes: int, files: int) -> list[str]:
    """fio shares `size` out among the files."""
    jobs = stream.jobs_of_a_group
    if stream.order is Order.RANDOM or jobs == 1:
        return [f"size={span_bytes * files}"]
    # Sequential jobs each get a part of their own, or they would read one another's cache.
    part_bytes = span_bytes // jobs // stream.block_bytes * stream.block_bytes
    return [f"size={part_bytes * files}", f"offset_increment={part_bytes}"]


def _rate(stream: Stream) -> list[str]:
    """fio limits each job and each direction by itself, and only to whole numbers of bytes."""
    if stream.arrivals is Arrivals.RANDOM:
        reads, writes = (to_ask_at_random(rate) if rate else 1 for rate in stream.rates_of_a_job)
        return [f"rate_iops={reads},{writes}", "rate_process=poisson"]
    reads, writes = (max(1, round(rate * stream.block_bytes)) for rate in stream.rates_of_a_job)
    return [f"rate={reads},{writes}"]


def _block(name: str, options: Iterable[str]) -> str:
    return "\n".join([f"[{name}]", *options, ""])
