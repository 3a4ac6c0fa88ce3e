"""The files of a job file's jobs: our names for them, their lengths, and their laying out."""

import math
import posixpath
from collections.abc import Iterable

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import values
from nvmetune.measure.backends.job_file.section import Sections, UsersSection

#: However small a write or a file is, the drive may get a whole page for it.
PAGE_BYTES = 4096
_MOST_FILES = 100_000
_MOST_BUFFER_BYTES = 32 << 20
#: The options that decide which files a job has, how long they are, and what is in them.
_SHAPING_FILES = {
    *("filename", "filename_format", "nrfiles", "numjobs", "size", "filesize", "offset"),
    *("offset_increment", "rw", "bs", "bsrange", "bssplit", "ioengine", "overwrite", "fallocate"),
    *("create_on_open", "create_fsync", "randseed", "zero_buffers", "buffer_pattern"),
    *("buffer_compress_percentage", "buffer_compress_chunk"),
}
_NUMBERS = ("$jobnum", "$filenum")


class FileNames:
    """Jobs that would have shared a file share ours."""

    def __init__(self) -> None:
        self._ours: dict[str, str] = {}

    def redirected(self, section: UsersSection) -> UsersSection:
        options = section.options
        without = section.changed(directory=None, opendir=None, filename_format=None)
        folder = options.get("directory", "")
        names = [options["opendir"]] if "opendir" in options else section.file_names
        if names:
            ours = [self._name_for(folder, name) for name in names]
            return without.changed(filename=":".join(ours))
        form = options["filename_format"]
        parts = [self._name_for(folder, form), *(each for each in _NUMBERS if each in form)]
        return without.changed(filename=None, filename_format=".".join(parts))

    def _name_for(self, folder: str, name: str) -> str:
        path = posixpath.normpath(posixpath.join(folder, name))
        return self._ours.setdefault(path, f"nvmetune-file{len(self._ours) + 1}")


def names_a_device(section: UsersSection) -> bool:
    return any(name.startswith("/dev/") for name in section.file_names)


def check_file_count(sections: Sections) -> None:
    files = sum(section.file_count * section.clones for section in sections.values())
    if files > _MOST_FILES:
        raise BadInput(f"The job file's jobs use {files:,} files. The most is {_MOST_FILES:,}.")


def files_of(section: UsersSection) -> dict[str, int]:
    """Each one's greatest length."""
    if not section.touches_drive:
        return {}
    lengths = {}
    count = section.file_count
    form = section.options.get("filename_format", "")
    for clone in range(section.clones):
        own = form.replace("$jobnum", str(clone))
        names = section.file_names or [own.replace("$filenum", str(n)) for n in range(count)]
        lengths.update(dict.fromkeys(names, _length_bytes(section, clone)))
    return lengths


def _length_bytes(section: UsersSection, clone: int) -> int:
    length = section.size("filesize")
    if not length:
        length = section.size("offset") + clone * section.size("offset_increment")
        length += math.ceil(section.size("size") / section.file_count)
        if section.size("size") % section.file_count:  # fio adds a block to the first files.
            length += min(section.block_sizes)
    return math.ceil(length / PAGE_BYTES) * PAGE_BYTES


def room_bytes(sections: Sections, runs: int) -> int:
    """All that their files take, after so many runs."""
    lengths: dict[str, int] = {}
    appended_bytes = 0
    for section in sections.values():
        own = files_of(section)
        if section.is_on("file_append"):
            appended_bytes += max(own.values(), default=0) * section.file_count * section.clones
        else:
            lengths |= {name: max(length, lengths.get(name, 0)) for name, length in own.items()}
    return sum(lengths.values()) + appended_bytes * runs


def fills_its_files(section: UsersSection) -> bool:
    """For the others, fio only reserves the room."""
    if not section.touches_drive or section.is_on("create_on_open"):
        return False
    return section.reads or section.is_on("overwrite") or section.engine == "mmap"


def for_laying_out(sections: Sections) -> Sections:
    """Jobs that only make the files. None where no file has to be filled.

    fio makes a file anew whenever a job needs it longer, so the longest use comes first.
    """
    if not any(map(fills_its_files, sections.values())):
        return {}
    wanted = [
        each for each in sections.values() if files_of(each) and not each.is_on("file_append")
    ]
    wanted.sort(key=lambda section: max(files_of(section).values()), reverse=True)
    return {f"layout{n}": _only_creating(section) for n, section in enumerate(wanted, 1)}


def _only_creating(section: UsersSection) -> UsersSection:
    kept = {key: value for key, value in section.options.items() if key in _SHAPING_FILES}
    section = UsersSection(section.name, kept).changed(create_only="1", group_reporting="1")
    if section.clones * section.largest_block_bytes > _MOST_BUFFER_BYTES:
        section = section.changed(stonewall="1")  # Those of all stages together might not fit.
    if "$jobnum" in section.options.get("filename_format", ""):
        return section
    last_start = section.size("offset") + (section.clones - 1) * section.size("offset_increment")
    return section.changed(numjobs=None, offset=values.size_text(last_start))


def layout_bytes(layout: Iterable[UsersSection]) -> int:
    """The most that those jobs write."""
    lengths: dict[str, int] = {}
    written_bytes = 0
    for section in filter(fills_its_files, layout):
        for name, length in files_of(section).items():
            if length > lengths.get(name, 0):
                lengths[name] = length
                written_bytes += length
    return written_bytes
