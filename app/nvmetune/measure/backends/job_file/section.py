"""One job of the user's, and what its options mean for its load."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import allowed, values
from nvmetune.results.model import SYNC
from nvmetune_core.errors import printable
from nvmetune_core.fio.stream import DEEPEST_QUEUE, LONGEST_RUN_MS, MOST_JOBS
from nvmetune_core.fio.workloads import Order

PATTERNS = ("read", "write", "randread", "randwrite", "rw", "readwrite", "randrw")
#: In a list with commas, fio takes the values in this order.
_WAYS = ("read", "write")
_RANGES = ("filesize", "startdelay", "max_latency")
_USUAL_BLOCK = "4k"
_MOST_FILES = 100_000
_MOST_LOOPS = 10**9


class _Blocks(NamedTuple):
    sizes: list[int]
    mean: float


@dataclass(frozen=True)
class UsersSection:
    """With the global options that stood above it."""

    name: str
    options: Mapping[str, str]

    def changed(self, **changes: str | None) -> "UsersSection":
        """None takes an option out."""
        merged = {**self.options, **changes}
        return replace(
            self, options={key: each for key, each in merged.items() if each is not None}
        )

    def refusal(self, option: str, why: object) -> BadInput:
        value = printable(self.options[option])
        return BadInput(f"The job [{self.name}] has {option}={value}: {why}.")

    def is_on(self, option: str) -> bool:
        return self.options.get(option, "0") != "0"

    def number(self, option: str, most: int, least: int = 1) -> int:
        """Without the option, it is the least."""
        number = self.bytes_of(option, self.options.get(option, str(least)))
        if not least <= number <= most:
            raise self.refusal(option, f"give a whole number from {least} to {most:,}")
        return number

    def size(self, option: str) -> int:
        """Of a range, its upper end."""
        return max(self.bytes_of(option, end) for end in self._ends(option))

    def _ends(self, option: str) -> list[str]:
        """Elsewhere fio would read only the first number, and we must reckon with the same."""
        text = self.options.get(option, "0")
        if option not in _RANGES:
            return [text]
        return [end for end in re.split(r"[-:,]", text) if end] or [text]

    def bytes_of(self, option: str, text: str) -> int:
        try:
            return values.size_bytes(text)
        except values.UnusableValue as why:
            raise self.refusal(option, why) from None

    def time_ms(self, option: str) -> float:
        """Of a range or a list, the longest."""
        bare_us = 10**6 if option in allowed.TIMES_IN_SECONDS else 1
        try:
            time_ms = max(values.time_us(end, bare_us) for end in self._ends(option)) / 1000
        except values.UnusableValue as why:
            raise self.refusal(option, why) from None
        if time_ms > LONGEST_RUN_MS:
            raise self.refusal(option, "give a time of up to a week")
        return time_ms

    @property
    def engine(self) -> str:
        return self.options.get("ioengine", allowed.DEFAULT_ENGINE)

    @property
    def touches_drive(self) -> bool:
        return self.engine != allowed.NULL_ENGINE

    @property
    def pattern(self) -> str:
        return self.options.get("rw", "read").partition(":")[0]

    @property
    def order(self) -> Order:
        return Order.RANDOM if self.pattern.startswith("rand") else Order.SEQUENTIAL

    @property
    def reads(self) -> bool:
        """Apart from reading back what it has written."""
        return self.pattern not in ("write", "randwrite")

    @property
    def writes(self) -> bool:
        return self.pattern not in ("read", "randread")

    @property
    def verifies(self) -> bool:
        if "verify" in self.options:
            return self.options["verify"] not in ("0", "null")
        return "verify_pattern" in self.options

    @property
    def shares(self) -> dict[str, float]:
        """Of its requests, by direction."""
        if not (self.reads and self.writes):
            return {"read" if self.reads else "write": 1}
        percent = 50
        if "rwmixread" in self.options:
            percent = self.number("rwmixread", 100, least=0)
        elif "rwmixwrite" in self.options:
            percent = 100 - self.number("rwmixwrite", 100, least=0)
        both = {"read": percent / 100, "write": 1 - percent / 100}
        return {way: share for way, share in both.items() if share}

    @property
    def workload(self) -> str:
        """By nvmetune's name for it."""
        prefix = "rand" if self.order is Order.RANDOM else ""
        if len(self.shares) == 1:
            return prefix + next(iter(self.shares))
        return f"{prefix}rw{round(self.shares['read'] * 100)}"

    @property
    def directions(self) -> list[str]:
        """Those that it may get figures for."""
        flushes = any(map(self.is_on, ("fsync", "fdatasync", "sync_file_range")))
        found = list(self.shares)
        if self.verifies:
            found.append("read")
        if flushes:
            found.append(SYNC)
        return found

    @property
    def clones(self) -> int:
        return self.number("numjobs", MOST_JOBS)

    @property
    def asked_iodepth(self) -> int:
        return self.number("iodepth", DEEPEST_QUEUE)

    @property
    def iodepth(self) -> int:
        """An engine that waits for each request ignores the option."""
        return self.asked_iodepth if self.engine in allowed.QUEUED_ENGINES else 1

    @property
    def file_names(self) -> list[str]:
        return [name for name in re.split(r"(?<!\\):", self.options.get("filename", "")) if name]

    @property
    def file_count(self) -> int:
        """Of each clone."""
        return len(self.file_names) or self.number("nrfiles", _MOST_FILES)

    @property
    def span_bytes(self) -> int:
        """What each clone ranges over, in all of its files."""
        if "filesize" not in self.options:
            return self.size("size")
        in_files = max(0, self.size("filesize") - self.size("offset")) * self.file_count
        return min(in_files, self.size("size") or in_files)

    @property
    def bytes_to_move(self) -> int:
        """What ends each clone, unless it goes by the clock."""
        one_loop = self.size("io_size") or self.span_bytes
        if requests := self.size("number_ios"):
            one_loop = min(one_loop, requests * max(self.block_sizes))
        if self.is_on("sprandom"):  # It writes the drive's spare room too.
            one_loop *= 2
        return one_loop * self.number("loops", _MOST_LOOPS)

    @property
    def block_sizes(self) -> list[int]:
        """Those that it names, for the directions that it uses."""
        return [size for way in self._block_ways for size in self._blocks(way).sizes]

    @property
    def largest_block_bytes(self) -> int:
        """fio makes its buffers for this, also where no request has that size."""
        return max(size for way in _WAYS for size in self._blocks(way).sizes)

    @property
    def mean_block_bytes(self) -> float:
        return sum(self._blocks(way).mean * share for way, share in self._block_ways.items())

    @property
    def _block_ways(self) -> dict[str, float]:
        """With `bs_is_seq_rand`, the first size is for sequential and the second for random."""
        if not self.is_on("bs_is_seq_rand"):
            return self.shares
        if "percentage_random" in self.options:
            return dict.fromkeys(_WAYS, 0.5)
        return {_WAYS[self.order is Order.RANDOM]: 1}

    def _blocks(self, way: str) -> _Blocks:
        if split := self._for_way("bssplit", way):
            return self._split_blocks(split)
        option = "bsrange" if self._for_way("bsrange", way) else "bs"
        ends = re.split(r"[-:]", self._for_way(option, way) or _USUAL_BLOCK)
        sizes = [self.bytes_of(option, end) for end in ends]
        return _Blocks(sizes, mean=sum(sizes) / len(sizes))

    def _split_blocks(self, split: str) -> _Blocks:
        """Sizes with no percentage share what the others leave."""
        pairs = [part.partition("/")[::2] for part in split.split(":") if part]
        if not pairs:
            raise self.refusal("bssplit", "give sizes with percentages, such as 4k/80:64k/20")
        sizes = [self.bytes_of("bssplit", size) for size, _ in pairs]
        given = [self.bytes_of("bssplit", percent.rstrip("%") or "0") for _, percent in pairs]
        blanks = sum(not percent for _, percent in pairs)
        rest = max(0, 100 - sum(given)) / (blanks or 1)
        weights = [each if text else rest for each, (_, text) in zip(given, pairs, strict=True)]
        weighted = sum(size * weight for size, weight in zip(sizes, weights, strict=True))
        return _Blocks(sizes, mean=weighted / sum(weights) if any(weights) else sizes[0])

    def _for_way(self, option: str, way: str) -> str:
        """One value holds for every direction. Several are for reads, and then writes."""
        texts = self.options.get(option, "").split(",")
        return texts[min(_WAYS.index(way), len(texts) - 1)]

    def limit_iops(self, way: str, block_bytes: float) -> float:
        """The rate that each clone is held to, with requests of that size. 0 where it is not."""
        iops = self.bytes_of("rate_iops", self._for_way("rate_iops", way) or "0")
        return iops or self.bytes_of("rate", self._for_way("rate", way) or "0") / block_bytes

    @property
    def offered_iops(self) -> float:
        """Of all its clones and directions. 0 unless each direction has a limit."""
        limits = [self.limit_iops(way, self._blocks(way).mean) for way in self.shares]
        return sum(limits) * self.clones if all(limits) else 0


#: By the names that fio gets, in the file's order.
Sections = Mapping[str, UsersSection]
