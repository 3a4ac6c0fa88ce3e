"""Gives each job a size in bytes. A percentage or no size at all would go by a device's."""

import math
import re

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import values
from nvmetune.measure.backends.job_file.files import PAGE_BYTES
from nvmetune.measure.backends.job_file.section import UsersSection
from nvmetune.units import GIB, format_size

USUAL_BYTES = GIB
#: They measure off parts of a file, and so shrink and grow with it.
_DISTANCES = ("offset", "offset_increment", "io_size", "zonesize", "zonerange", "zoneskip")
_PERCENT = re.compile(r"([0-9]{1,4})%")


def has_own_size(section: UsersSection) -> bool:
    if "filesize" in section.options:
        return True
    return section.options.get("size", "0") != "0" and not _is_percent(section, "size")


def sized(section: UsersSection, wanted_bytes: int | None) -> UsersSection:
    """`wanted_bytes` replaces a size of its own, or else is that of the device that it expects."""
    whole_bytes = section.size("filesize") * section.file_count
    if _is_percent(section, "size") and not whole_bytes:
        section = _without_percentages(section, wanted_bytes or USUAL_BYTES)
    elif has_own_size(section):
        section = _without_percentages(section, whole_bytes or section.size("size"))
        if wanted_bytes:
            section = _scaled(section, wanted_bytes)
    else:
        section = _to_the_end(section, wanted_bytes or USUAL_BYTES, is_wanted=bool(wanted_bytes))
    for option in _DISTANCES:
        section.size(option)  # Refuses what is no size.
    if section.span_bytes // section.file_count < min(section.block_sizes):
        raise BadInput(
            f"The job [{section.name}] has no room for one block of "
            f"{format_size(min(section.block_sizes), binary=True)} in each of its files. Give it a "
            "larger size."
        )
    return section.changed(fill_device=None)


def _is_percent(section: UsersSection, option: str) -> bool:
    return section.options.get(option, "").endswith("%")


def _without_percentages(section: UsersSection, whole_bytes: int) -> UsersSection:
    for option in ("size", "offset", "offset_increment", "io_size"):
        if _is_percent(section, option):
            found = _PERCENT.fullmatch(section.options[option])
            if not found or (option != "io_size" and int(found[1]) > 100):
                raise section.refusal(option, "give a whole percentage of up to 100")
            base_bytes = whole_bytes
            if option == "io_size":
                base_bytes = section.span_bytes or whole_bytes
            part = _in_blocks(section, base_bytes * int(found[1]) // 100)
            section = section.changed(**{option: values.size_text(part)})
    return section


def _to_the_end(section: UsersSection, whole_bytes: int, is_wanted: bool) -> UsersSection:
    is_relative = _is_percent(section, "offset")
    section = _without_percentages(section.changed(size=None), whole_bytes)
    if is_wanted:
        beyond = [option for option in _DISTANCES if section.size(option) > whole_bytes]
        whole = values.size_text(_in_blocks(section, whole_bytes))
        section = section.changed(**dict.fromkeys(beyond, whole))
    if is_relative:
        whole_bytes -= section.size("offset")
    return section.changed(size=values.size_text(whole_bytes))


def _scaled(section: UsersSection, wanted_bytes: int) -> UsersSection:
    """A distance below both sizes is taken for an alignment or a count, and stays."""
    own_bytes = section.span_bytes or 1
    changes: dict[str, str | None] = {"size": values.size_text(wanted_bytes), "filesize": None}
    for option in _DISTANCES:
        distance = section.size(option)
        if distance >= min(own_bytes, wanted_bytes):
            scaled = _in_blocks(section, distance * wanted_bytes // own_bytes)
            changes[option] = values.size_text(max(scaled, section.largest_block_bytes))
    return section.changed(**changes)


def _in_blocks(section: UsersSection, size_bytes: int) -> int:
    step = section.size("offset_align") or math.lcm(PAGE_BYTES, min(section.block_sizes))
    return size_bytes // step * step
