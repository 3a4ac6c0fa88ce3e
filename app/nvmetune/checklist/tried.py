"""The findings whose fixes a proof has tried on a drive, without a gain."""

import time
from collections.abc import Iterable, Sequence

import msgspec

from nvmetune import folders
from nvmetune.checklist.finding import Finding
from nvmetune.files import StoredFile
from nvmetune.machine.snapshot import PlacedDrive

_FORMAT = 1


class _File(msgspec.Struct):
    format: int = _FORMAT
    #: By each namespace's WWID, and then by the finding and the value that it wanted.
    days: dict[str, dict[str, str]] = {}


def tried_in_vain(placed: PlacedDrive, findings: Iterable[Finding]) -> dict[str, str]:
    """The day of each, by the finding's id."""
    content, _ = _file().read_or(_File())
    days = {
        key: day for wwid in _wwids([placed]) for key, day in content.days.get(wwid, {}).items()
    }
    return {finding.id: days[_key(finding)] for finding in findings if _key(finding) in days}


def remember_proof(drives: Iterable[PlacedDrive], tried: Sequence[Finding], helped: bool) -> None:
    content, _ = _file().read_or(_File())
    before = msgspec.json.encode(content)
    for wwid in _wwids(drives):
        days = content.days.pop(wwid, {})
        for key in map(_key, tried):
            if helped:
                days.pop(key, None)
            else:
                days[key] = time.strftime("%Y-%m-%d")
        if days:
            content.days[wwid] = days
    if msgspec.json.encode(content) != before:
        _file().save(content)


def _key(finding: Finding) -> str:
    return f"{finding.id}={finding.wanted_value}"


def _wwids(drives: Iterable[PlacedDrive]) -> list[str]:
    namespaces = (route.namespace for placed in drives for route in placed.routes)
    return [namespace.wwid for namespace in namespaces if namespace.wwid]


def _file() -> StoredFile[_File]:
    return StoredFile(folders.tried_file(), _File, "a record of what was tried", _FORMAT)
