"""A run on this kernel, as a job file that repeats it without nvmetune."""

from collections.abc import Sequence

from nvmetune.machine.target import Target
from nvmetune_core.fio.job import Section, load_text, section_on
from nvmetune_core.fio.stream import Stream

_ONE_BLOCK_BYTES = 4096


def stored_job(target: Target, streams: Sequence[Stream], is_windowed: bool) -> str:
    if not streams[0].traits.touches_drive:
        return load_text(
            [Section(each._replace(drive_groups=0), [], target.span_bytes) for each in streams]
        )
    writes = any(stream.writes for stream in streams)
    sections = [_section(target, stream, writes) for stream in streams]
    text = load_text(sections)
    if not target.is_device and _closes_while_timed(streams[0]):
        text += _removal(sections[0])
    remarks = _remarks(target, streams, writes)
    if is_windowed:
        remarks.append("Set offset and size to a part of the device that holds data.")
    return text + "".join(f"; {remark}\n" for remark in remarks)


def _closes_while_timed(stream: Stream) -> bool:
    """Then one job would delete the file, and another be timed for freeing its blocks."""
    return stream.jobs > 1 and bool(stream.rate_iops or stream.most_bytes or stream.kind.appends)


def _removal(section: Section) -> str:
    """A last job that deletes the section's files, and is in no report."""
    one_read = ["time_based=0", f"size={_ONE_BLOCK_BYTES * section.files}"]
    return "".join(
        "\n".join(["", "[remove]", "stonewall=1", "stats=0", files, *one_read, "unlink=1", ""])
        for files in section.groups or section.target[:1]
    )


def _section(target: Target, stream: Stream, load_writes: bool) -> Section:
    unlinking = [] if _closes_while_timed(stream) and not stream.in_background else ["unlink=1"]
    if stream.kind.buffered:
        role = "background" if stream.in_background else stream.workload
        own = [f"filename=nvmetune-{role}.tmp", *unlinking]
        return Section(stream, own, stream.own_file_bytes(target.span_bytes))
    count = len(target.members)
    if target.is_device and load_writes:
        # Device names move between boots, so a job that destroys data never carries one.
        names = (
            [f"${{DEVICE{number + 1}}}" for number in range(count)] if count > 1 else ["${DEVICE}"]
        )
    elif target.is_device:
        names = [member.path for member in target.members]
    elif count > 1:
        names = [f"nvmetune-scratch-{number}.tmp" for number in range(count)]
    else:
        names = ["nvmetune-scratch.tmp"]
    options = ["allow_file_create=0"] if target.is_device else ["overwrite=1", *unlinking]
    return section_on(stream, names, options, target.span_bytes)


def _remarks(target: Target, streams: Sequence[Stream], writes: bool) -> list[str]:
    count = len(target.members)
    remarks = []
    if target.is_device and writes:
        named = f"drives that the variables DEVICE1 to DEVICE{count} name"
        if count == 1:
            named = "drive that the variable DEVICE names"
        remarks.append(f"This DESTROYS the data on the {named}.")
    elif count > 1 and not target.is_device:
        remarks.append("Put a folder on each drive in front of each file's name.")
    if streams[0].times_waking:
        remarks.append("fio counts the first read too, and those after a pause that was disturbed.")
    return remarks
