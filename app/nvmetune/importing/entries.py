"""What every format's reader gives, and the rules for its numbers."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.results.histogram import FEWEST_BEYOND, PERCENTILES, SOLID_BEYOND, samples_beyond
from nvmetune.results.import_caveats import impossible_figures
from nvmetune.results.keys import Facet
from nvmetune.results.method import Method
from nvmetune.results.model import Stats

LONGEST_NAME = 1000
MOST_ENTRIES = 20_000
#: The entry in which fio's client/server output adds up the others.
ALL_CLIENTS = "All clients"
#: They wait for each request, whatever `iodepth` says.
SYNCHRONOUS_ENGINES = {"sync", "psync", "vsync", "pvsync", "pvsync2", "mmap"}
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?([KMGT]?)i?B?", re.IGNORECASE)


class Unreadable(Exception):
    """Says why a file cannot be imported, in words that follow the file's name."""


class Format(IntEnum):
    """Of one run in several of fio's formats, the first of these is the most exact."""

    FIO_JSON = 1
    FIO_TEXT = 2
    FIO_TERSE = 3
    SPDK = 4
    DISK_MARK = 5


@dataclass
class ReportingEntry:
    """A job, or a group of them that reports as one. An empty or zero field is not known."""

    name: str
    directions: dict[str, Stats] = field(default_factory=dict)
    seconds: float = 0
    engine: str = ""
    workload: str = ""
    block_bytes: int = 0
    jobs: int = 1
    iodepth: int = 0
    cpu_percent: float | None = None
    error: int = 0
    #: What all its jobs offered together: 0 at full tilt, and None where the file does not say.
    rate_iops: int | None = None
    #: The drive's serial number, where the name holds it.
    serial: str = ""
    #: The entries of a run that have the same ran together. None where that is not known.
    phase: Hashable = 0
    devices: list[str] = field(default_factory=list)
    #: All that shaped its load, where the format lists that.
    options: dict[str, str] | None = None
    #: The key of the study's point that it answers to, where there is one.
    key: dict[Facet, str] = field(default_factory=dict)
    #: Why its rates cannot be true.
    impossible_rates: str = ""
    #: Why its latencies could not be true, which it then lacks.
    impossible_latencies: str = ""
    #: Whether it reports jobs with different loads as one.
    is_blend: bool = False
    #: Whether it made requests that the format has no figures for.
    lacks_trim: bool = False
    method: Method = field(default_factory=Method)

    def check_latencies(
        self, stats: Stats, printed_us: Mapping[float, float], rounding_us: float
    ) -> None:
        """Takes impossible ones out of `stats`. Rates are counted apart from them, and stay."""
        how = impossible_figures(stats, printed_us, rounding_us)
        if not how:
            return
        self.impossible_latencies = self.impossible_latencies or how
        stats.percentiles_us = dict.fromkeys(stats.percentiles_us)
        stats.thin = []
        stats.histogram_ns = {}
        stats.percentiles_of_completion = False
        if impossible_figures(stats, {}, rounding_us):  # The mean is at fault too.
            stats.mean_us = stats.min_us = stats.max_us = None
            stats.stddev_us = stats.submission_us = None


@dataclass
class Run:
    """One start of a program, as its last report tells it."""

    entries: list[ReportingEntry]
    format: Format
    tool: str
    #: When it was printed, in ISO 8601.
    started: str = ""
    #: Whatever else tells it from a run with the same figures, such as process ids.
    stamp: str = ""
    interrupted: bool = False
    #: Whether it stands in somebody's notes, which gather the runs of many machines.
    is_in_notes: bool = False
    #: Whether its report also held its servers' earlier status reports.
    had_status_entries: bool = False


class Progress(NamedTuple):
    """How far one entry had come. fio's figures count from its start."""

    identity: tuple[str, ...]
    #: In any unit, as long as a format keeps to it.
    moved: float
    runtime_ms: float
    #: The slowest request so far in each direction, or 0 without latencies.
    slowest: tuple[float, ...] = ()
    #: Whether it has latencies, which fio does not keep during its warm-up.
    is_timed: bool = True
    #: Mean latencies. Two runs at a set rate can agree in all else.
    means: tuple[float, ...] = ()


@dataclass
class Report:
    """One printing of results. A status log has thousands, so it is read only on demand."""

    start: int
    end: int
    read: Callable[[], Run]


def check_count(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise BadInput(
            f"One import takes the results of up to {MOST_ENTRIES:,} jobs, and these are more. "
            "Import them in parts. Nothing was imported."
        )


def number(value: object) -> float:
    """Text and JSON alike. What fio cannot have meant is refused."""
    try:
        found = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if isinstance(value, bool) or not 0 <= found <= 1e18:
        raise Unreadable(f"has {str(value)[:40]!r} where a number should be")
    return found


def words(value: object) -> str:
    """A name or an option as text that can be stored. JSON can hold half a surrogate pair."""
    text = str(value)
    if len(text) > LONGEST_NAME:
        raise Unreadable(f"has a name over the limit of {LONGEST_NAME:,} characters")
    return text.encode(errors="replace").decode()


def size_bytes(text: str) -> int:
    """One size as fio writes it, in powers of 1024. It is 0 for a range, a list or a formula."""
    found = _SIZE.fullmatch(text.strip())
    if not found:
        return 0
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2].upper() or " "))


def line_start(content: str, place: int) -> int:
    """Looks back no further than the longest name, so that a huge line costs no more."""
    limit = max(place - LONGEST_NAME - 1, 0)
    return content.rfind("\n", limit, place) + 1 or limit


def line_end(content: str, place: int) -> int:
    end = content.find("\n", place)
    return end if end >= 0 else len(content)


def line_number(content: str, place: int) -> int:
    return content.count("\n", 0, place) + 1


def set_percentiles(stats: Stats, listed: Iterable[tuple[str, float]], of_completion: bool) -> None:
    """The file's own list, under the same rule of thin and withheld as a measurement."""
    stats.percentiles_us = dict.fromkeys(PERCENTILES)
    for text, latency_us in listed:
        if 1e-9 < number(text) < 100:
            name = f"{Decimal(text).normalize():f}"
            beyond = samples_beyond(name, stats.samples)
            stats.percentiles_us[name] = latency_us if beyond >= FEWEST_BEYOND else None
            if FEWEST_BEYOND <= beyond < SOLID_BEYOND:
                stats.thin.append(name)
            stats.percentiles_of_completion = of_completion
