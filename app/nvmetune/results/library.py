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
from nvmetune.quantities import show_size
from nvmetune.results import claims, store
from nvmetune.results.ceilings import has_large_blocks, measured_text
from nvmetune.results.keys import Layout
from nvmetune.results.model import Point, Result
from nvmetune.results.outline import DriveOutline, read_outline
from nvmetune.results.soundness import sound
from nvmetune.units import format_number
from nvmetune_core import __version__
from nvmetune_core.durable import replace_file
from nvmetune_core.errors import Failed, cause

_INDEX_FORMAT = 3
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
    #: Its drives or folders, and the study with what tells it from another of its kind.
    subject: str = ""
    what: str = ""
    #: Its highest sound rate in words, and as the data that it moved.
    best: str = ""
    best_mb_s: float | None = None
    #: Whether any change of nvmetune's was in force. None where that is not known.
    is_tuned: bool | None = None


class Entry(msgspec.Struct):
    path: str
    summary: Summary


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
    is_tuned = None if result.changes is None else bool(result.changes)
    return _summary(result, result.machine.drives if result.machine else [], is_tuned)


def _summary(
    result: Result, every_drive: Sequence[DriveSummary | DriveOutline], is_tuned: bool | None
) -> Summary:
    best = max((p for p in sound(result.whole_points) if p.iops), key=_speed, default=None)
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
        subject=", ".join(dict.fromkeys(target.title for target in result.targets)),
        what=_what_was_run(result),
        best=_rate_words(result, best) if best else "",
        best_mb_s=best.mb_s if best else None,
        is_tuned=is_tuned,
    )


def _speed(point: Point) -> tuple[bool, float]:
    """Large blocks come first, as on a box."""
    return has_large_blocks(point), point.mb_s or point.iops


def _rate_words(result: Result, point: Point) -> str:
    if result.is_of_paging:
        return f"{format_number(point.iops)} accesses/s"
    return measured_text(point)


def _what_was_run(result: Result) -> str:
    """A block size, a workload or an engine is named where all its points share it."""
    words = [result.title or result.study]
    if result.layout not in (Layout.GRID, Layout.WHY, Layout.WATCH):
        shared = (
            {show_size(point.block_size) if point.block_size else "" for point in result.points},
            {point.workload for point in result.points},
            {point.engine for point in result.points},
        )
        words.append(" ".join(filter(None, (each.pop() for each in shared if len(each) == 1))))
    if not result.complete:
        words.append("not finished")
    return ", ".join(filter(None, words))


def delete(path: str) -> None:
    claims.refuse_if_claimed(path)
    try:
        os.unlink(path)
    except FileNotFoundError:
        return
    except OSError as error:
        raise Failed(f"{shown_path(path)} cannot be deleted: {cause(error)}.") from None


def holds(path: str) -> bool:
    return os.path.dirname(path) == folders.results_folder()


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
        outline = read_outline(path)
    except BadInput as error:
        return Summary(problem=str(error))
    return _summary(outline.result, outline.drives, outline.is_tuned)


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
