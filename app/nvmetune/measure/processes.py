"""A load's process, ours or the helper's, followed from its start to its end."""

import contextlib
import logging
import re
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from nvmetune.bus.client import HelperClient
from nvmetune.measure.fio_reports import parse_report
from nvmetune.measure.interrupts import holding_interrupts
from nvmetune.measure.samples import Sample
from nvmetune_core.errors import Error, Failed, printable
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.process import ChildProcess, Launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.records import ProcessExit

_log = logging.getLogger(__name__)
_MOST_PRINTED = 4096
_LOOK_FOR_STOP_S = 0.05
#: Longer than the kernel's own 30-second timeout and controller reset.
STALL_S = 90.0
#: Far longer than one look for reports takes.
_HELD_UP_S = 1.0


Parser = Callable[[bytes], tuple[Sample | None, str]]


class Stopped(Exception):
    """The user asked to stop."""


class Enough(Exception):
    """A study has seen what it came for. The run ends here, and counts."""


class LoadFailed(Failed):
    def __init__(self, reason: str) -> None:
        super().__init__(f"fio failed: {reason}.")
        self.reason = reason


class Process(Protocol):
    @property
    def is_stopped(self) -> bool:
        """As by SIGSTOP, as far as we can see."""

    def read_reports(self) -> list[bytes] | None:
        """Waits a moment for new ones. None once there will be no more."""

    def finish(self, kill: bool) -> ProcessExit: ...


class OwnProcess:
    def __init__(self, launch: Launch, held: contextlib.ExitStack | None = None) -> None:
        """What is `held` for it is released once it has ended, or could not start."""
        _log.debug("Running %s\n%s", shlex.join(launch.command), launch.text)
        with held or contextlib.ExitStack() as stack, contextlib.ExitStack() as if_interrupted:
            with holding_interrupts():  # Or it would run on, and nobody would know its number.
                self._child = ChildProcess(launch)
                if_interrupted.callback(self._child.finish, kill=True)
            if_interrupted.pop_all()
            self._held = stack.pop_all()

    @property
    def is_stopped(self) -> bool:
        return self._child.is_stopped

    def read_reports(self) -> list[bytes] | None:
        return self._child.read_reports(_LOOK_FOR_STOP_S)

    def finish(self, kill: bool) -> ProcessExit:
        with self._held:
            return self._child.finish(kill)


class _HoldUps:
    """fio is as silent while it waits for the drive as while it is stopped. This tells which."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._looked_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        self.were_seen = False

    def look(self) -> None:
        now_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        self.were_seen |= self._process.is_stopped or now_s - self._looked_s > _HELD_UP_S
        self._looked_s = now_s


class HelperProcess:
    is_stopped = False

    def __init__(self, helper: HelperClient, load: Sequence[PlacedStream]) -> None:
        started = helper.start_load(load)
        _log.debug("The helper runs %s\n%s", shlex.join(started.command), started.text)
        self._helper = helper
        self._job = started.job
        self._seen = 0
        self._exit: ProcessExit | None = None

    def read_reports(self) -> list[bytes] | None:
        if self._exit:
            return None
        self._seen, newest, self._exit = self._helper.read_job(self._job, self._seen)
        return [newest] if newest else []

    def finish(self, kill: bool) -> ProcessExit:
        return self._exit or self._helper.stop_job(self._job)


def follow(
    process: Process,
    stop: threading.Event,
    on_sample: Callable[[Sample], None],
    parse: Parser = parse_report,
    patience: float = 1,
) -> Sample:
    """Returns the last sample of a run that went well. In every case the process is ended.

    A run is given up once no request has finished for `patience` times the usual while.
    """
    try:
        last, printed = _read_samples(process, stop, on_sample, parse, patience * STALL_S)
    except BaseException as error:
        with contextlib.suppress(Error):
            complaint = _complaint(_finish(process, kill=True).messages)
            if complaint and isinstance(error, LoadFailed):
                error.reason += f" ({complaint})"
        raise
    ended, status, messages = _finish(process, kill=False)
    if ended and not status and last and last.tallies:
        return last
    raise LoadFailed(_reason(status, f"{messages}\n{printed}"))


def check_whole(last: Sample, stream: Stream) -> Sample:
    """A drive that is gone reads as empty. fio counts that as success, at a fantastic rate.

    Only the last report can tell: in the others, the two counts are of different moments.
    """
    for tally in last.tallies.values():
        if tally.moved_bytes / stream.block_bytes < 0.95 * tally.ios - 2 * stream.depth:
            raise LoadFailed("requests returned less data than was asked for")
    return last


def _finish(process: Process, kill: bool) -> ProcessExit:
    ending = process.finish(kill)
    status = ending.status if ending.ended else "none, since it hangs"
    _log.debug("Exit status: %s. Standard error: %s", status, ending.messages.strip() or "empty")
    return ending


def _read_samples(
    process: Process,
    stop: threading.Event,
    on_sample: Callable[[Sample], None],
    parse: Parser,
    stall_s: float,
) -> tuple[Sample | None, str]:
    """The last one, and the text that was printed between the reports."""
    last: Sample | None = None
    printed = ""
    progressed = time.monotonic()
    hold_ups = _HoldUps(process)
    while not stop.is_set():
        reports = process.read_reports()
        hold_ups.look()
        if reports is None:
            return last, printed
        for report in reports:
            sample, messages = parse(report)
            if messages.strip():
                _log.debug("It printed: %s", messages.strip())
            printed = (printed + messages)[:_MOST_PRINTED]
            if not sample:
                continue
            if sample.error:
                raise LoadFailed(sample.error)
            if not last or sample.progress != last.progress:
                progressed = time.monotonic()
            last = sample
            on_sample(sample._replace(was_held_up=hold_ups.were_seen))
        if time.monotonic() - progressed > stall_s:
            raise Failed(
                f"No request has finished for {stall_s:.0f} seconds, so the run was given up. The "
                "drive may have stalled; the kernel's log (`journalctl -k`) says more."
            )
    raise Stopped


def _complaint(messages: str) -> str:
    """SPDK says much before it says what went wrong, and where in its source."""
    found = re.search(r"^.*(\*ERROR\*|[Ff]ailed|hung).*", messages, re.MULTILINE)
    return (
        printable(re.sub(r".*\*ERROR\*: |^fio: ", "", found[0]).rstrip("."), 300) if found else ""
    )


def _reason(status: int, messages: str) -> str:
    if status < 0:
        ending = f"it was ended by signal {-status}"
        complaint = _complaint(messages)
        return f"{ending} ({complaint})" if complaint else ending
    lines = [line for line in messages.split("\n") if line.strip() and not line.startswith("note:")]
    if lines and status:
        return _complaint(messages) or printable(re.sub(r"^fio: ", "", lines[0]).rstrip("."), 300)
    if status:
        return f"it ended with status {status}"
    return "no request finished in time; measure longer"
