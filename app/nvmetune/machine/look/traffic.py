"""What a target's disks do over a stretch of time, and who has a part in it."""

import mmap
import re
from collections.abc import Callable

from nvmetune.machine import control_groups
from nvmetune.machine.disk_counts import read_target_counts, read_waited_us
from nvmetune.machine.io_sources import Source, SourceCounter
from nvmetune.machine.look.model import Traffic
from nvmetune.machine.target import Target
from nvmetune_core.errors import printable
from nvmetune_core.machine.blocks import BlockGraph
from nvmetune_core.machine.programs_io import read_group
from nvmetune_core.system import System

_MOST_SOURCES = 8
_MUCH_WAITING = 0.2


class TrafficMeter:
    """It begins when it is made. Without `names_sources`, the caller counts those itself."""

    def __init__(
        self,
        system: System,
        blocks: BlockGraph,
        target: Target,
        now: Callable[[], float],
        *,
        beside_own_load: bool = False,
        names_sources: bool = True,
    ) -> None:
        self._system = system
        self._target = target
        self._now = now
        self._sources = None
        if names_sources:
            self._sources = SourceCounter(system, blocks, target, beside_own_load)
        self._waited_us = _read_waits(system)
        self._swapped_pages = _read_swapped_pages(system)
        self._counts = read_target_counts(system, target)
        self._started_s = now()

    def read(self, sources: list[Source] | None = None) -> Traffic:
        counts = read_target_counts(self._system, self._target)
        seconds = max(0, self._now() - self._started_s)
        pages = max(0, _read_swapped_pages(self._system) - self._swapped_pages)
        if self._sources:
            sources = self._sources.take()
        return Traffic(
            seconds=seconds,
            counts=counts.since(self._counts) if counts and self._counts else None,
            sources=(sources or [])[:_MOST_SOURCES],
            waiting_units=self._waiting_units(seconds),
            swapped_bytes=pages * mmap.PAGESIZE,
        )

    def _waiting_units(self, seconds: float) -> list[str]:
        """The longest waiter first. A unit that holds another one is left out."""
        waits = {
            group: waited_us - self._waited_us.get(group, waited_us)
            for group, waited_us in _read_waits(self._system).items()
        }
        much = [group for group, us in waits.items() if us > _MUCH_WAITING * seconds * 1e6]
        own = read_group(self._system) or "/"
        innermost = [
            group
            for group in sorted(much, key=lambda group: -waits[group])
            if not any(other.startswith(f"{group}/") for other in much)
            and not control_groups.is_within(own, group)
        ]
        names = (printable(control_groups.unit_of(group), 120) for group in innermost)
        return list(dict.fromkeys(names))[:_MOST_SOURCES]


def _read_waits(system: System) -> dict[str, int]:
    return {
        group: read_waited_us(system, f"{control_groups.GROUPS}{group}/io.pressure") or 0
        for group in control_groups.groups_with(system, "io.pressure")
    }


def _read_swapped_pages(system: System) -> int:
    counts = re.findall(r"^pswp(?:in|out) ([0-9]{1,14})$", system.read("/proc/vmstat") or "", re.M)
    return sum(map(int, counts))
