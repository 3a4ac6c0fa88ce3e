"""The stored results, listed from an index. It is only a cache: the folder is what counts."""

import contextlib
import logging
import os
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from nvmetune import folders, outputs
from nvmetune.errors import BadInput
from nvmetune.files import read_user_json, shown_path
from nvmetune.machine.summary import DriveSummary
from nvmetune.machine.target_summary import TargetSummary
from nvmetune.results import store
from nvmetune.results.model import Result
from nvmetune_core import __version__
from nvmetune_core.durable import replace_file

_INDEX_FORMAT = 2
_LARGEST_INDEX_BYTES = 100_000_000
_log = logging.getLogger(__name__)


class Summary(msgspec.Struct):
    """What a list shows of a result."""

    study: str = ""
    started: str = ""
    complete: bool = False
    caption: str = ""
    name: str = ""
    note: str = ""
    #: Of the drives that it measured, also through a folder. Their names move between boots.
    drives: list[str] = []
    models: list[str] = []
    serials: list[str] = []
    wwids: list[str] = []
    targets: list[str] = []
    #: Why it cannot be opened.
    problem: str | None = None


class Entry(msgspec.Struct):
    path: str
    summary: Summary


class _Namespace(msgspec.Struct):
    wwid: str | None = None


class _Drive(msgspec.Struct):
    controller: str | None = None
    serial: str | None = None
    namespaces: list[_Namespace] = []


class _Machine(msgspec.Struct):
    drives: list[_Drive] = []


class _Outline(msgspec.Struct):
    """A result but for its figures, which are passed over and not decoded."""

    format: int
    study: str
    complete: bool
    points: list[msgspec.Raw]
    title: str = ""
    started: str = ""
    name: str = ""
    note: str = ""
    targets: list[TargetSummary] = []
    machine: _Machine | None = None


class _Stamp(NamedTuple):
    #: Copying can keep a file's time of modification, but not its time of change.
    key: str
    modified_ns: int


class _Index(msgspec.Struct):
    format: int = 1
    #: Another release may open other files, or word a caption otherwise.
    release: str = __version__
    #: By each file's name, size and times.
    summaries: dict[str, Summary] = {}


def summary_of(result: Result) -> Summary:
    return _summary(result, result.machine.drives if result.machine else [])


def _summary(result: Result, every_drive: Sequence[DriveSummary | _Drive]) -> Summary:
    names = list(dict.fromkeys(result.measured_drives))
    drives = [drive for drive in every_drive if drive.controller in names]
    wwids = [target.wwid for target in result.targets]
    wwids += [namespace.wwid for drive in drives for namespace in drive.namespaces]
    return Summary(
        study=result.study,
        started=result.started,
        complete=result.complete,
        caption=result.caption,
        name=result.name,
        note=result.note,
        drives=names,
        models=[target.model for target in result.targets if target.model],
        serials=[drive.serial for drive in drives if drive.serial],
        wwids=list(dict.fromkeys(filter(None, wwids))),
        targets=[target.path for target in result.targets],
    )


def entries() -> list[Entry]:
    """The newest first. Only files that are new or changed since the last listing are read."""
    known = _read_index().summaries
    summaries = {}
    aged = []
    for path in _paths():
        stamp = _stamp(path)
        summary = summaries[stamp.key] = known.get(stamp.key) or _read_summary(path)
        aged.append((_age(summary, stamp), Entry(path, summary)))
    if summaries != known:
        _write_index(_Index(format=_INDEX_FORMAT, summaries=summaries))
    aged.sort(key=lambda pair: (pair[0], pair[1].path), reverse=True)
    return [entry for _, entry in aged]


def copies_of(result: Result) -> list[str]:
    """The library's files that hold this result, or the same study as it stood earlier."""
    own = _marks(summary_of(result))
    found = []
    for entry in entries():
        if _marks(entry.summary) == own:
            with contextlib.suppress(BadInput):
                if _grew_into(store.load(entry.path), result):
                    found.append(entry.path)
    return found


def _marks(summary: Summary) -> tuple[object, ...]:
    return summary.study, summary.started, summary.targets, summary.name


def _grew_into(earlier: Result, later: Result) -> bool:
    """Two studies can start in one second, but they do not measure the same figures."""
    points = {point.label: point for point in later.points}
    for point in earlier.points:
        grown = points.get(point.label)
        if grown is None or point.each_run != grown.each_run[: len(point.each_run)]:
            return False
        if not point.each_run and point.directions != grown.directions:
            return False
    return earlier.imported_files == later.imported_files and (
        later.complete or not earlier.complete
    )


def _paths() -> list[str]:
    folder = folders.results_folder()
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    return [f"{folder}/{name}" for name in names if name.lower().endswith(".json")]


def _stamp(path: str) -> _Stamp:
    name = ascii(path)
    try:
        status = os.stat(path)
    except OSError:
        return _Stamp(name, modified_ns=0)
    key = f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return _Stamp(key, status.st_mtime_ns)


def _read_summary(path: str) -> Summary:
    _log.debug("Indexing %s", shown_path(path))
    try:
        outline = store.result_file(path, _Outline).read()
    except BadInput as error:
        return Summary(problem=str(error))
    without_figures = Result(
        format=outline.format,
        study=outline.study,
        complete=outline.complete,
        machine=None,
        points=[],
        title=outline.title,
        started=outline.started,
        targets=outline.targets,
        name=outline.name,
        note=outline.note,
    )
    return _summary(without_figures, outline.machine.drives if outline.machine else [])


def _age(summary: Summary, stamp: _Stamp) -> tuple[float, int]:
    """A file that tells no time goes last. Of two from one second, the one saved later is newer."""
    try:
        return datetime.fromisoformat(summary.started).timestamp(), stamp.modified_ns
    except (ValueError, OverflowError, OSError):
        return 0, 0


def _read_index() -> _Index:
    try:
        content = read_user_json(folders.results_index_file(), _LARGEST_INDEX_BYTES)
        index = msgspec.json.decode(content, type=_Index)
    except (BadInput, ValueError, msgspec.DecodeError, RecursionError):
        return _Index()
    return index if (index.format, index.release) == (_INDEX_FORMAT, __version__) else _Index()


def _write_index(index: _Index) -> None:
    with contextlib.suppress(OSError):  # The next listing then reads the files again.
        replace_file(folders.results_index_file(), msgspec.json.encode(index), outputs.PRIVATE_MODE)
