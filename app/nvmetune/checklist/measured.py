"""The scheduler that a study has shown to suit each drive best in everyday use."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from nvmetune import folders
from nvmetune.files import StoredFile
from nvmetune.host import Host
from nvmetune.machine.snapshot import PlacedDrive

#: Those that a study decides between. The first is wanted until another has beaten it.
EVERYDAY_SCHEDULERS = ("none", "kyber", "mq-deadline")
_FORMAT = 1


class Winner(NamedTuple):
    scheduler: str
    day: str


class _File(msgspec.Struct):
    format: int = _FORMAT
    #: By each namespace's WWID.
    winners: dict[str, Winner] = {}


def measured_winner(host: Host, placed: PlacedDrive) -> Winner | None:
    """The record is this user's, and says nothing of a captured machine."""
    if host.captured:
        return None
    winners = _file().read_or(_File())[0].winners
    found = (winners.get(route.namespace.wwid or "") for route in placed.routes)
    return next((each for each in found if each and each.scheduler in EVERYDAY_SCHEDULERS), None)


def measured_scheduler(host: Host, placed: PlacedDrive) -> str | None:
    winner = measured_winner(host, placed)
    return winner.scheduler if winner else None


def remember(drives: Iterable[PlacedDrive], scheduler: str) -> bool:
    """Says whether it could be saved."""
    content, _ = _file().read_or(_File())
    for placed in drives:
        for route in placed.routes:
            if route.namespace.wwid:
                content.winners[route.namespace.wwid] = Winner(scheduler, time.strftime("%Y-%m-%d"))
    return _file().save(content)


def _file() -> StoredFile[_File]:
    return StoredFile(folders.schedulers_file(), _File, "a record of schedulers", _FORMAT)
