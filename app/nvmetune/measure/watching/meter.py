"""Turns the kernel's running counts into stretches, and keeps a bounded number of those."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune.machine.disk_counts import (
    DiskCounts,
    queue_folders,
    read_block_counts,
    read_waited_us,
)
from nvmetune.machine.target import Target
from nvmetune.measure.heat_watch import HeatWatch
from nvmetune.results.watched import Activity, Stretch, Traced
from nvmetune_core.machine.blocks import Block
from nvmetune_core.system import System

MOST_STRETCHES = 600
_RECENT_STRETCHES = 120


class _Reading(NamedTuple):
    at_s: float
    waited_us: int | None
    counts: dict[str, DiskCounts | None]


class Meter:
    def __init__(
        self, system: System, target: Target, devices: Sequence[Block], now_s: float
    ) -> None:
        self._system = system
        self._target = target
        self._devices = devices
        self._heat = HeatWatch(system)
        self._heat.read(target)
        #: Each device's drives alone, for its temperature. A layer has none.
        self._own = {block.name: _only_disk(target, block) for block in devices}
        self._began_s = now_s
        self._last = self._read(now_s)

    def take(self, now_s: float, latencies: Mapping[str, Traced]) -> Stretch:
        """All since the last time."""
        before = self._last
        now = self._last = self._read(now_s)
        seconds = round(now.at_s - before.at_s, 3)
        devices = {}
        for block in self._devices:
            activity = devices[block.name] = Activity()
            earlier = before.counts[block.name]
            later = now.counts[block.name]
            if earlier is not None and later is not None:
                activity.counted_s = seconds
                activity.counts = later.since(earlier)
            activity.is_gone = later is None and not self._system.exists(block.folder)
            for folder in queue_folders(self._target, block):
                if traced := latencies.get(os.path.basename(folder)):
                    activity.traced = activity.traced.joined(traced)
            if heat := self._heat.read_if_due(self._own[block.name]):
                activity.celsius = heat.celsius
                activity.hot = heat.is_at_limit
        waited_s = None
        if before.waited_us is not None and now.waited_us is not None:
            waited_s = max(0, now.waited_us - before.waited_us) / 1e6
        return Stretch(round(now.at_s - self._began_s, 3), seconds, waited_s, devices)

    def _read(self, now_s: float) -> _Reading:
        system = self._system
        counts = {b.name: read_block_counts(system, self._target, b) for b in self._devices}
        return _Reading(now_s, read_waited_us(system), counts)


class History:
    """However long a watch lasts, it keeps a bounded number of equally long stretches."""

    def __init__(self) -> None:
        self.whole: Stretch | None = None
        self.recent: deque[Stretch] = deque(maxlen=_RECENT_STRETCHES)
        self.stretches: list[Stretch] = []
        self._per_stretch = 1
        self._in_the_last = 0

    def add(self, piece: Stretch) -> None:
        self.whole = self.whole.joined(piece) if self.whole else piece
        self.recent.append(piece)
        if 0 < self._in_the_last < self._per_stretch:
            self.stretches[-1] = self.stretches[-1].joined(piece)
            self._in_the_last += 1
            return
        if len(self.stretches) == MOST_STRETCHES:
            self.stretches = list(map(Stretch.joined, self.stretches[::2], self.stretches[1::2]))
            self._per_stretch *= 2
        self.stretches.append(piece)
        self._in_the_last = 1


def _only_disk(target: Target, block: Block) -> Target:
    names = {route.drive.name for route in target.routes if route.namespace.name == block.name}
    return replace(target, drives=tuple(d for d in target.drives if d.drive.name in names))
