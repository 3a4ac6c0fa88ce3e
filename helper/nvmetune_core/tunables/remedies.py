"""The tunables that only cure a cause of slowness, and that no profile asks for."""

from collections.abc import Sequence

from nvmetune_core.actions import Action
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_core.machine.drives import Route
from nvmetune_core.machine.memory import read_meminfo
from nvmetune_core.machine.read_ahead import READ_AHEAD, better_read_ahead_kib
from nvmetune_core.machine.trim_timer import TRIM_TIMER, TimerState, read_timer_state
from nvmetune_core.system import System, whole_number
from nvmetune_core.tunables.controls import Attribute, Control
from nvmetune_core.tunables.scope import Scope
from nvmetune_core.tunables.tunable import Tunable

_MOST_DIRTY_BYTES = 256 << 20
#: On a small machine the limit is this part of its memory instead.
_PARTS_OF_MEMORY = 16
#: Writing back begins at this part of the limit.
_PARTS_OF_THE_LIMIT = 4


class TrimTimer(Control):
    """Whether it is enabled. One that is masked or absent is left so."""

    durable = True

    def __init__(self, system: System) -> None:
        super().__init__(system, TRIM_TIMER, TRIM_TIMER)
        self.companions = [_TimerActivity(system)]

    def read(self) -> str | None:
        return str(read_timer_state(self.system))

    def spell(self, value: str) -> str | None:
        return value if self.read() in (TimerState.ON, TimerState.OFF) else None

    def write(self, text: str) -> None:
        verb = "enable" if text == TimerState.ON else "disable"
        self.system.run(["systemctl", verb, "--now", "--no-reload", TRIM_TIMER])


class _TimerActivity(Control):
    """A timer can run without being enabled."""

    def __init__(self, system: System) -> None:
        super().__init__(system, f"{TRIM_TIMER}/activity", TRIM_TIMER)

    def read(self) -> str | None:
        state = self.system.run(["systemctl", "is-active", TRIM_TIMER], check=False)
        return "running" if state.strip() == "active" else "stopped"

    def write(self, text: str) -> None:
        self.system.run(["systemctl", "start" if text == "running" else "stop", TRIM_TIMER])


class DirtyLimit(Control):
    """Twin files, of which a write to one zeroes the other. Reads as bytes, or as `20%`."""

    def __init__(self, system: System, name: str, wanted_bytes: int, memory_bytes: int) -> None:
        super().__init__(system, name, f"/proc/sys/vm/{name}_bytes")
        self._ratio_file = f"/proc/sys/vm/{name}_ratio"
        self._wanted_bytes = wanted_bytes
        self._memory_bytes = memory_bytes

    def read(self) -> str | None:
        if limit_bytes := self.system.read_int(self.location):
            return str(limit_bytes)
        ratio = self.system.read_int(self._ratio_file)
        return None if ratio is None else f"{ratio}%"

    def write(self, text: str) -> None:
        path = self._ratio_file if text.endswith("%") else self.location
        self.system.write(path, text.removesuffix("%"))

    def spell(self, value: str) -> str | None:
        """A limit that is lower already stays."""
        if not (reading := self.read()) or not self._memory_bytes:
            return None
        now_bytes = whole_number(reading.removesuffix("%")) or 0
        if reading.endswith("%"):
            now_bytes = now_bytes * self._memory_bytes // 100
        return reading if now_bytes <= self._wanted_bytes else str(self._wanted_bytes)


def _dirty_limits(system: System, _: Sequence[Route]) -> list[Control]:
    memory_bytes = read_meminfo(system).get("MemTotal", 0)
    limit_bytes = min(_MOST_DIRTY_BYTES, memory_bytes // _PARTS_OF_MEMORY >> 20 << 20)
    return [
        DirtyLimit(system, "dirty_background", limit_bytes // _PARTS_OF_THE_LIMIT, memory_bytes),
        DirtyLimit(system, "dirty", limit_bytes, memory_bytes),
    ]


def _read_ahead(system: System, routes: Sequence[Route]) -> list[Control]:
    """A file system goes by its own device's, so the volumes on a drive have theirs too."""
    if not routes:
        return []
    graph = BlockGraph(system, tuple(route.namespace.folder for route in routes))
    above = (block for route in routes for block in graph.stack_above(route.namespace.name))
    with_queues = (block for block in above if block.kind is not BlockKind.PARTITION)
    return [_read_ahead_of(system, graph, block) for block in dict.fromkeys(with_queues)]


def _read_ahead_of(system: System, graph: BlockGraph, block: Block) -> Control:
    location = f"{block.folder}/{READ_AHEAD}"

    def spell(_: str) -> str | None:
        better_kib = better_read_ahead_kib(system, block, graph.stack_below(block.name))
        return str(better_kib) if better_kib else system.read(location)

    # A mapped device that is opened again can get another number.
    key = block.name if block.is_volume else "disk"
    if block.mapper_name:
        key = f"mapper/{block.mapper_name}"
    return Attribute(system, location, key=key, spellings=spell)


REMEDIES = (
    Tunable(
        "trim-timer",
        "Weekly TRIM",
        {"on"},
        lambda system, _: [TrimTimer(system)],
        permission=Action.PERSIST,
        always_lasts=True,
        why_not_exported="It lasts by itself. Run `systemctl enable --now fstrim.timer` there.",
    ),
    Tunable(
        "dirty-limits",
        "Limits on unwritten data",
        {"low"},
        _dirty_limits,
        words_before={"low": "high"},
    ),
    Tunable(
        "read-ahead",
        "Read-ahead",
        {"usual"},
        _read_ahead,
        scope=Scope.DRIVE,
        reset_by_rebind=READ_AHEAD,
        why_not_exported="Volumes differ between machines. Use `nvmetune apply` there.",
    ),
)
