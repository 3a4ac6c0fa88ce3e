"""Watches the drives until it is stopped, and saves what it saw. It holds no lease."""

import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from nvmetune.causes.answering import answer
from nvmetune.causes.looking import Clock, Looker
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine.io_sources import SourceCounter
from nvmetune.measure.session import Ending
from nvmetune.measure.watching.meter import History, Meter
from nvmetune.measure.watching.points import WATCH, points_of
from nvmetune.measure.watching.roots_view import WITHOUT_ROOT, RootsView
from nvmetune.measure.watching.sources import SourceTally
from nvmetune.measure.watching.targets import as_one, devices_of, targets_to_watch
from nvmetune.present.watching import Glimpse
from nvmetune.results.keeper import ResultKeeper
from nvmetune.results.keys import Layout
from nvmetune.results.model import FORMAT, Result
from nvmetune.results.watched import Traced, Watched, WatchedDevice
from nvmetune.tuning.changes import ChangeLine, change_lines
from nvmetune_core import __version__
from nvmetune_core.errors import Error

TITLE = "Watching the drives' own load"
SECONDS_BOUNDS = (0.1, 366 * 24 * 3600)
_STRETCH_S = 1.0
#: A last stretch that is shorter than this would have a rate of chance, so it is made longer.
_SHORTEST_STRETCH_S = 0.1


class Watch:
    """`open` may ask for a password. `run` blocks, and another thread may set `stop`."""

    def __init__(
        self,
        host: Host,
        names: Sequence[str],
        seconds: float | None = None,
        *,
        output: str | None = None,
        force_output: bool = False,
        clock: Clock = time,
    ) -> None:
        if seconds is not None and not SECONDS_BOUNDS[0] <= seconds <= SECONDS_BOUNDS[1]:
            raise BadInput("A watch lasts from 0.1 seconds to a year. Give a time within that.")
        self.stop = threading.Event()
        self.notes: list[str] = []
        self._host = host
        self._seconds = seconds
        self._clock = clock
        self._machine = host.machine()
        self.targets = targets_to_watch(host, self._machine, names)
        self._whole_target = as_one(self.targets)
        self._blocks = devices_of(self.targets)
        self.devices = [WatchedDevice(block.name, block.kind) for block in self._blocks]
        self._keeper = ResultKeeper(WATCH, output, force_output)
        self._root: RootsView | None = None
        self._history = History()

    def open(self, with_helper: bool = True) -> None:
        self._keeper.claim()
        if with_helper:
            self._root = RootsView.open(self._host, self.notes.append)
        else:
            self.notes.append(f"{WITHOUT_ROOT} Those take the root helper.")

    def run(self, show: Callable[[Glimpse], None]) -> Ending:
        try:
            result = self._new_result()
            looker = Looker(
                self._host,
                self._machine,
                self._whole_target,
                with_own_load=False,
                clock=self._clock,
            )
            looker.first(idle_s=0)
            sources = self._follow(show)
        finally:
            self._close_roots_view()
        assert self._history.whole
        result.watched = Watched(self.devices, self._history.whole, self._history.stretches)
        result.points = points_of(result.watched, self.targets, self._machine.kernel.release)
        result.sources = sources.total
        result.notes = self.notes
        result.changes = self._changes()
        result.look = looker.second(sources=sources.total)
        result.private_names = result.look.private_names
        result.complete = True
        result.answer = answer(result)
        self._keeper.save(result)
        return Ending(result, stopped=False, error=self._keeper.error, paths=self._keeper.paths)

    def _follow(self, show: Callable[[Glimpse], None]) -> SourceTally:
        monotonic = self._clock.monotonic
        sources = SourceTally(self._source_counter(), monotonic)
        self._latencies()  # Those from before the first reading belong to no stretch.
        began_s = monotonic()
        last_s = began_s
        meter = Meter(self._host.system, self._whole_target, self._blocks, began_s)
        while True:
            left_s = self._seconds - (last_s - began_s) if self._seconds else float("inf")
            is_last = left_s < _STRETCH_S + _SHORTEST_STRETCH_S
            self._wait_until(last_s + (left_s if is_last else _STRETCH_S), earliest_s=last_s)
            is_last = is_last or self.stop.is_set()
            if is_last or sources.is_due:
                self._count(sources)
            latencies = self._close_roots_view() if is_last else self._latencies()
            last_s = monotonic()
            self._history.add(meter.take(last_s, latencies))
            if is_last:
                return sources
            show(self._glimpse(sources))

    def _wait_until(self, due_s: float, earliest_s: float) -> None:
        """In short steps, to notice a stop."""
        monotonic = self._clock.monotonic
        while (left_s := due_s - monotonic()) > 0:
            if self.stop.is_set() and monotonic() >= earliest_s + _SHORTEST_STRETCH_S:
                return
            self._clock.sleep(min(left_s, 2 * _SHORTEST_STRETCH_S))

    def _glimpse(self, sources: SourceTally) -> Glimpse:
        return Glimpse(
            devices=self.devices,
            recent=list(self._history.recent),
            sources=sources.latest,
            sources_s=sources.latest_s,
            is_tracing=bool(self._root and self._root.is_tracing),
            notes=list(self.notes),
        )

    def _source_counter(self) -> SourceCounter:
        system = self._host.system
        blocks = self._machine.blocks
        try:
            return SourceCounter(system, blocks, self._whole_target, programs=self._root)
        except Error:
            self._go_on_without_root()
            return SourceCounter(system, blocks, self._whole_target)

    def _count(self, sources: SourceTally) -> None:
        try:
            sources.count()
        except Error:
            self._go_on_without_root()
            sources.counter = self._source_counter()

    def _latencies(self) -> Mapping[str, Traced]:
        try:
            return self._root.latencies() if self._root else {}
        except Error:
            self._go_on_without_root()
            return {}

    def _go_on_without_root(self) -> None:
        if self._root:
            self._close_roots_view()
            self.notes.append(
                "The root helper ended during the watch. From then on no latencies were traced, "
                "and other users' programs were not named."
            )

    def _close_roots_view(self) -> Mapping[str, Traced]:
        root = self._root
        self._root = None
        return root.close() if root else {}

    def _changes(self) -> list[ChangeLine] | None:
        """At the end, since a fix may have been tried meanwhile."""
        try:
            status = self._host.status()
        except Error:
            return None
        return change_lines(self._machine, status.settings) if status else None

    def _new_result(self) -> Result:
        return Result(
            format=FORMAT,
            study=WATCH,
            complete=False,
            machine=self._host.summary(self._machine),
            points=[],
            title=TITLE,
            started=datetime.now().astimezone().isoformat(timespec="seconds"),
            nvmetune_version=__version__,
            host_name=socket.gethostname(),
            targets=[target.summary() for target in self.targets],
            layout=Layout.WATCH,
        )
