"""Who causes a watched load, counted as often as that stays cheap."""

from collections.abc import Callable

from nvmetune.machine.io_sources import Source, SourceCounter, merged

#: Beyond this many names, the least busy are forgotten.
MOST_SOURCES = 200
_SHORTEST_INTERVAL_S = 2
_LONGEST_INTERVAL_S = 30
#: Of one core. A count reads a file of every process.
_MOST_CPU_SHARE = 0.004


class SourceTally:
    def __init__(self, counter: SourceCounter, monotonic: Callable[[], float]) -> None:
        self.counter = counter
        self._monotonic = monotonic
        self._counted_at_s = monotonic()
        self._interval_s: float = _SHORTEST_INTERVAL_S
        self.total: list[Source] = []
        #: Those of the latest count, and the time that it covers.
        self.latest: list[Source] = []
        self.latest_s = 0.0

    @property
    def is_due(self) -> bool:
        return round(self._monotonic() - self._counted_at_s) >= self._interval_s

    def count(self) -> None:
        began_s = self._monotonic()
        self.latest = self.counter.take()[:MOST_SOURCES]
        self.latest_s = began_s - self._counted_at_s
        self.total = merged([*self.total, *self.latest])[:MOST_SOURCES]
        self._counted_at_s = began_s
        affordable_s = (self._monotonic() - began_s) / _MOST_CPU_SHARE
        self._interval_s = min(max(affordable_s, _SHORTEST_INTERVAL_S), _LONGEST_INTERVAL_S)
