"""Takes the look that the causes judge from: once before a load, and once after it.

Whatever could wait for a drive or a program has a time limit, and is then left as not seen.
"""

import copy
import time
from functools import partial
from typing import Protocol

from nvmetune.causes import asking_root
from nvmetune.causes.asking_root import RootAnswers
from nvmetune.checklist import rules  # noqa: F401 (the import registers them)
from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import FIX
from nvmetune.checklist.judging import judge
from nvmetune.checklist.rule import RULES
from nvmetune.flatpak import SandboxedSystem
from nvmetune.host import Host
from nvmetune.machine.disk_counts import DiskCounts, read_block_counts
from nvmetune.machine.io_sources import Source
from nvmetune.machine.look import caps, drives, file_system, kernel, layers
from nvmetune.machine.look.log import log_about, with_later
from nvmetune.machine.look.model import FileSystem, Log, Look, Sight, Traffic
from nvmetune.machine.look.reading import Attempt
from nvmetune.machine.look.traffic import TrafficMeter
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target, shown_path
from nvmetune.machine.trimming import read_trimming
from nvmetune.machine.uptime import read_uptime_s
from nvmetune_core.machine.kernel_log import KernelLog, read_kernel_log, read_this_boot
from nvmetune_core.machine.memory import read_meminfo

#: The findings that a cause may name as its fix.
FIXES = ("trim-timer", "dirty-limits", "read-ahead", "scheduler", "governor", "apst", "aspm")
#: For all of the first look's slow parts, which run side by side. The helper may have to start.
FIRST_WITHIN_S = 10.0
SECOND_WITHIN_S = 3.0
_IDLE_AGAIN_S = 1.0


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Looker:
    """`with_own_load` is False for a watch, which starts none and counts its sources itself."""

    def __init__(
        self,
        host: Host,
        machine: Machine,
        target: Target,
        with_own_load: bool = True,
        clock: Clock = time,
    ) -> None:
        self._host = host
        self._system = host.system
        self._machine = machine
        self._target = target
        self._with_own_load = with_own_load
        self._clock = clock
        self._look = self._at_a_glance()
        self._meter: TrafficMeter | None = None
        self._counts: dict[str, DiskCounts | None] = {}

    def first(self, idle_s: float = 2.0) -> Look:
        """It begins by listening to the disks for `idle_s`, while nothing of ours uses them."""
        look = self._look
        if idle_s and not self._host.captured:
            look.idle = self._listen(idle_s)
        self._add_slow_parts(look)
        if not self._host.captured:
            self._counts = self._read_counts()
            self._meter = Attempt(self._meter_for_the_load, SECOND_WITHIN_S).outcome()
        return look

    def second(self, sources: list[Source] | None = None) -> Look:
        """The first look, with what has happened since."""
        look = copy.deepcopy(self._look)
        look.had_own_load = self._with_own_load
        self._add_counts(look)
        if self._meter:
            look.during = Attempt(partial(self._meter.read, sources), SECOND_WITHIN_S).outcome()
        if self._with_own_load and _was_busy(look):
            look.idle_again = self._listen(_IDLE_AGAIN_S)
        this_boot = Attempt(partial(read_this_boot, self._system), SECOND_WITHIN_S)
        self._add_throttlings(look)
        later = self._log_about(look, KernelLog(this_boot.outcome(), None))
        if look.log and later:
            look.log = with_later(look.log, later)
        return look

    def _at_a_glance(self) -> Look:
        """All that the kernel answers from memory."""
        system = self._system
        machine = self._machine
        target = self._target
        sight = Sight.SANDBOX if isinstance(system, SandboxedSystem) else Sight.LIVE
        look = Look(
            sight=Sight.CAPTURE if self._host.captured else sight,
            path=shown_path(target.path),
            is_folder=target.is_folder,
            layers=layers.read_layers(system, machine.blocks, target),
            drives=[drives.read_drive(system, placed) for placed in target.drives],
            file_system=file_system.read_file_system(system, target),
            resyncs=layers.read_resyncs(system, machine.blocks, target),
            has_hidden_groups=caps.has_hidden_groups(system),
            processor=kernel.read_processor(system),
            kernel_version=machine.kernel.version,
            uptime_s=read_uptime_s(system),
            memory_bytes=read_meminfo(system).get("MemTotal"),
            dirty_limits=kernel.read_dirty_limits(system),
            bounces_all_io=kernel.bounces_all_io(system),
        )
        if system.exists("/proc/swaps"):
            swap_stacks = {block for area in machine.swap for block in area.stack}
            look.holds_swap = any(disk in swap_stacks for disk in target.disks)
        return look

    def _add_slow_parts(self, look: Look) -> None:
        system = self._system
        trimming = Attempt(partial(read_trimming, system), FIRST_WITHIN_S)
        limits = Attempt(partial(caps.read_caps, system, self._target), FIRST_WITHIN_S)
        fixes = Attempt(self._read_fixes, FIRST_WITHIN_S)
        from_its_files = Attempt(
            partial(self._with_what_its_files_tell, copy.copy(look.file_system)), FIRST_WITHIN_S
        )
        log = Attempt(partial(read_kernel_log, system), FIRST_WITHIN_S)
        answers = None
        if not self._host.captured:
            ask = partial(
                asking_root.ask_without_a_prompt, self._host, self._target, _was_busy(look)
            )
            answers = Attempt(ask, FIRST_WITHIN_S).outcome()
        look.trimming = trimming.outcome()
        look.caps = limits.outcome()
        look.fixes = fixes.outcome() or []
        look.file_system = from_its_files.outcome() or look.file_system
        look.log = self._log_about(look, log.outcome())
        if answers:
            _add_answers(look, answers, self._machine, self._clock.monotonic())

    def _with_what_its_files_tell(self, seen: FileSystem | None) -> FileSystem | None:
        mount = self._target.mount
        if not seen or not mount:
            return None
        seen.is_in_fstab = file_system.is_in_fstab(self._system, mount, self._machine.blocks.mounts)
        if not self._host.captured:
            file_system.add_room(seen, self._target.path)
            if seen.type == "btrfs":
                file_system.add_copying(seen, self._target.path)
        return seen

    def _read_fixes(self) -> list[str]:
        context = Context(self._host, self._machine, self._target.drives)
        named = (RULES[name] for name in FIXES)
        findings = (each for rule in named for each in judge(context, rule, rule.wanted))
        return list(dict.fromkeys(each.id for each in findings if each.status is FIX))

    def _log_about(self, look: Look, log: KernelLog | None) -> Log | None:
        now_s = look.uptime_s or 0 if self._host.captured else self._clock.monotonic()
        return log_about(look, log, now_s, len(self._machine.drives) == 1) if log else None

    def _listen(self, seconds: float) -> Traffic | None:
        def listen() -> Traffic:
            blocks = self._machine.blocks
            meter = TrafficMeter(self._system, blocks, self._target, self._clock.monotonic)
            self._clock.sleep(seconds)
            return meter.read()

        return Attempt(listen, seconds + SECOND_WITHIN_S).outcome()

    def _meter_for_the_load(self) -> TrafficMeter:
        return TrafficMeter(
            self._system,
            self._machine.blocks,
            self._target,
            self._clock.monotonic,
            beside_own_load=self._with_own_load,
            names_sources=self._with_own_load,
        )

    def _read_counts(self) -> dict[str, DiskCounts | None]:
        target = self._target
        return {b.name: read_block_counts(self._system, target, b) for b in target.stack}

    def _add_counts(self, look: Look) -> None:
        counts = self._read_counts()
        for layer in look.layers:
            now = counts.get(layer.name)
            before = self._counts.get(layer.name)
            layer.during = now.since(before) if now and before else None
        for drive, placed in zip(look.drives, self._target.drives, strict=True):
            earlier = {each.address: each.total for each in drive.link_errors}
            drive.link_errors = drives.read_link_errors(self._system, placed.drive)
            for each in drive.link_errors:
                each.new = max(0, each.total - earlier.get(each.address, each.total))

    def _add_throttlings(self, look: Look) -> None:
        if not any(drive.health for drive in look.drives):
            return
        ask = partial(asking_root.ask_the_drives_again, self._host, self._target)
        later = Attempt(ask, SECOND_WITHIN_S).outcome() or RootAnswers()
        for drive in look.drives:
            if drive.health and (now := later.health.get(drive.name)):
                drive.health.new_throttlings = max(0, now.throttlings - drive.health.throttlings)


def with_root_facts(look: Look, host: Host, machine: Machine, target: Target) -> Look:
    """The look, with all that one password adds. It raises where there is no helper, or a no."""
    fuller = copy.deepcopy(look)
    answers = asking_root.ask_with_a_password(host, target, _was_busy(look))
    _add_answers(fuller, answers, machine, time.monotonic())
    return fuller


def _was_busy(look: Look) -> bool:
    return any(traffic.is_busy for traffic in (look.idle, look.idle_again) if traffic)


def _add_answers(look: Look, answers: RootAnswers, machine: Machine, now_s: float) -> None:
    answers.add_to(look)
    roots = answers.log and log_about(look, answers.log, now_s, len(machine.drives) == 1)
    if not look.log:
        look.log = roots or None
    elif roots and not look.log.has_last_boot:
        look.log.troubles += [each for each in roots.troubles if each.ago_s is None]
        look.log.has_last_boot = roots.has_last_boot
