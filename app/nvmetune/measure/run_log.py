"""What `--verbose` would have told of the last study, kept for a bug report."""

import collections
import contextlib
import logging
from collections.abc import Iterator

import msgspec

from nvmetune import folders
from nvmetune.files import StoredFile
from nvmetune.present.report.privacy import stand_ins_for
from nvmetune.results.model import Result

_MOST_RECORDS = 500
_LONGEST_RECORD = 10_000


class _Log(msgspec.Struct):
    format: int = 1
    lines: list[str] = []


class _Collector(logging.Handler):
    """It keeps the end in memory, since writing would disturb what is measured."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(module)s: %(message)s"))
        self.records: collections.deque[str] = collections.deque(maxlen=_MOST_RECORDS)

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(self.format(record)[:_LONGEST_RECORD])


def _file() -> StoredFile[_Log]:
    return StoredFile(folders.last_log_file(), _Log, "nvmetune's log")


@contextlib.contextmanager
def keeping_a_log(result: Result) -> Iterator[None]:
    """Names and paths go at once: only this result knows them, and it may not be kept."""
    collector = _Collector()
    levels = {each: each.level for each in map(logging.getLogger, ("nvmetune", "nvmetune_core"))}
    for logger in levels:
        logger.setLevel(logging.DEBUG)
        logger.addHandler(collector)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
            logger.removeHandler(collector)
        text = stand_ins_for([result]).in_any_words("\n".join(collector.records))
        _file().save(_Log(lines=text.encode(errors="replace").decode().splitlines()), synced=False)


def read_last_log() -> list[str]:
    return _file().read_or(_Log())[0].lines
