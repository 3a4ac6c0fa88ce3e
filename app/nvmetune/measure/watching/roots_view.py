"""What the helper adds to a watch. If it refuses or is lost, the watch goes on without."""

import contextlib
from collections.abc import Callable, Collection

from nvmetune.bus.client import HelperClient
from nvmetune.errors import HelperLost, HelperMissing
from nvmetune.host import Host
from nvmetune.measure.watching.trace import TraceReader
from nvmetune.results.watched import Traced
from nvmetune.units import sentence
from nvmetune_core.errors import Dismissed, Error
from nvmetune_core.machine.programs_io import Moved, Process

WITHOUT_ROOT = "There are no percentiles, and other users' programs are not named."


class RootsView:
    def __init__(self, helper: HelperClient, is_tracing: bool, note: Callable[[str], None]) -> None:
        self._helper = helper
        self._note = note
        self._reader = TraceReader()
        self._processes: dict[int, Process] = {}
        self._is_closed = False
        self.is_tracing = is_tracing

    @classmethod
    def open(cls, host: Host, note: Callable[[str], None]) -> "RootsView | None":
        """The watch's one password is asked for here."""
        with contextlib.ExitStack() as unless_started:
            try:
                helper = unless_started.enter_context(host.helper())
                why_no_tracer = helper.start_watch()
            except Dismissed:
                note(f"{WITHOUT_ROOT} Those take the password.")
                return None
            except Error as error:
                takes = "Those take the root helper. " if isinstance(error, HelperMissing) else ""
                note(f"{WITHOUT_ROOT} {takes}{error}")
                return None
            unless_started.pop_all()
        if why_no_tracer:
            note(f"There are no percentiles: {sentence(why_no_tracer, capital=False)}")
        return cls(helper, is_tracing=not why_no_tracer, note=note)

    def latencies(self) -> dict[str, Traced]:
        """Since the last call."""
        if not self.is_tracing:
            return {}
        text, has_ended = self._helper.read_trace()
        found = self._reader.read(text)
        if has_ended:
            self.is_tracing = False
            said = self._reader.complaint or "it gave no reason"
            self._note(f"biolatency has ended ({said}), so no more latencies are traced.")
        return found

    def close(self) -> dict[str, Traced]:
        """Returns the last latencies. The tracer is gone by then."""
        self._is_closed = True
        with self._helper, contextlib.suppress(Error):
            return self._reader.read(self._helper.stop_watch())
        return {}

    # As the `Programs` of a source counter.

    def moved(self) -> dict[int, Moved]:
        if self._is_closed:
            raise HelperLost("The watch has gone on without the helper.")
        programs = self._helper.read_programs()
        self._processes = {pid: process for pid, (_, process) in programs.items()}
        return {pid: moved for pid, (moved, _) in programs.items()}

    def process(self, pid: int) -> Process | None:
        return self._processes.get(pid)

    def has_file_on(self, pid: int, disks: Collection[str]) -> bool:
        return any(disk in disks for disk in self._helper.read_open_disks(pid))
