"""The callers who watch the drives. A watch changes nothing, and so holds no lease."""

import threading

from nvmetune_core.errors import Busy, Failed, Refused
from nvmetune_core.machine.blocks import BlockGraph
from nvmetune_core.machine.programs_io import (
    Moved,
    Process,
    open_paths,
    read_moved,
    read_process,
)
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.tracer import Tracer

#: Each tracer adds a little to every request of the machine.
_MOST_WATCHES = 4


class Watch:
    def __init__(self, system: RootSystem) -> None:
        self._system = system
        self._known: dict[int, tuple[Moved, Process]] = {}
        self.tracer: Tracer | None = None
        self.why_no_tracer = ""
        try:
            self.tracer = Tracer(system)
        except (Refused, Failed) as error:
            self.why_no_tracer = str(error)

    def programs(self) -> dict[int, tuple[Moved, Process]]:
        """Those that have moved anything. Only one that has moved more is identified again."""
        known = {}
        for pid, moved in read_moved(self._system).items():
            if pid in self._known and self._known[pid][0] == moved:
                known[pid] = self._known[pid]
            elif any(moved) and (process := read_process(self._system, pid)):
                known[pid] = moved, process
        self._known = known
        return known

    def disks_open_in(self, pid: int) -> list[str]:
        """Only the disks' names leave here, and no file's."""
        blocks = BlockGraph(self._system)
        disks: set[str] = set()
        for path in set(open_paths(self._system, pid)):
            device = blocks.named(path)
            stack = blocks.stack_below(device) if device else blocks.stack_holding(path)
            disks.update(block.name for block in stack if block.is_disk)
        return sorted(disks)


class Watches:
    def __init__(self, system: RootSystem) -> None:
        self._system = system
        self._by_owner: dict[str, Watch] = {}
        #: Held while a tracer starts, is read or stops, so that no closed pipe is ever read.
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._by_owner)

    def __contains__(self, owner: str) -> bool:
        return owner in self._by_owner

    def start(self, owner: str) -> Watch:
        with self._lock:
            if owner in self._by_owner or len(self._by_owner) >= _MOST_WATCHES:
                raise Busy("The helper serves as many watches as it can. End one of them.")
            watch = self._by_owner[owner] = Watch(self._system)
            return watch

    def of(self, owner: str) -> Watch:
        if owner not in self._by_owner:
            raise Refused("This call needs a watch, and the caller has none.")
        return self._by_owner[owner]

    def read_trace(self, owner: str) -> tuple[str, bool]:
        with self._lock:
            tracer = self.of(owner).tracer
            return tracer.read() if tracer else ("", True)

    def end(self, owner: str) -> str:
        """Returns the rest of its trace."""
        with self._lock:
            watch = self._by_owner.pop(owner, None)
            return watch.tracer.stop() if watch and watch.tracer else ""

    def end_all(self) -> None:
        for owner in list(self._by_owner):
            self.end(owner)
