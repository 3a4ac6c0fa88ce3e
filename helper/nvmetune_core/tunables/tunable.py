"""A tunable names a setting, bounds its values and finds its controls."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from nvmetune_core.actions import Action
from nvmetune_core.ids import Id
from nvmetune_core.machine.drives import Route
from nvmetune_core.subjects import MACHINE, Subject
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import Control
from nvmetune_core.tunables.scope import Scope

Finder = Callable[[System, Sequence[Route]], Sequence[Control]]


class WriteMode(Id):
    """How a wanted value treats the one that is there. An export has to do the same."""

    REPLACE = "replace"
    ONLY_RAISE = "only-raise"
    ONLY_LOWER = "only-lower"
    ONLY_IF_EMPTY = "only-if-empty"


class Tunable(NamedTuple):
    id: str
    title: str
    values: Container[str]
    controls: Finder
    #: With CARD, its controls' keys start with the card's subject.
    scope: Scope = Scope.MACHINE
    #: The findings that it settles, where that is not the one with its own id. It goes by the last.
    settles: tuple[str, ...] = ()
    #: What it takes to make the change, or to undo another user's.
    permission: Action = Action.TUNE
    write_mode: WriteMode = WriteMode.REPLACE
    #: The boot argument that it sets. Such a change stays until undone, and needs a restart.
    kernel_argument: str = ""
    #: It lasts until it is undone, whether or not the change is one to keep.
    always_lasts: bool = False
    #: Its controls are alternatives, of which a change uses the first.
    first_only: bool = False
    #: It could cut the user's own connection, so it goes back unless it is confirmed.
    may_disconnect: bool = False
    #: Its values that slow or heat the whole machine, each with words for people. They stay in
    #: force only where the user names them.
    drastic: Mapping[str, str] = {}
    #: For controls that hold numbers: by each value, a word for the state that it ends.
    words_before: Mapping[str, str] = {}
    #: irqbalance rewrites it all the time, so a new reading is no sign that somebody changed it.
    moves_by_itself: bool = False
    #: A power daemon rewrites it. Where one runs, that daemon's hold takes its place.
    owned_by_daemon: bool = False
    #: A running load may hold it, so it is not undone between two runs that both want it.
    held_by_loads: bool = False
    #: Its file, from a namespace's folder, if rebinding the drive resets it.
    reset_by_rebind: str = ""
    #: Why no export can carry it to another machine, and what to do there.
    why_not_exported: str = ""
    #: Makes a control again from its key, where a later listing might lack it. None if it is gone.
    by_key: Callable[[System, str], Control | None] | None = None

    @property
    def findings(self) -> tuple[str, ...]:
        return self.settles or (self.id,)

    @property
    def at_boot(self) -> bool:
        return bool(self.kernel_argument)

    @property
    def is_watched(self) -> bool:
        """Whether a new reading during a run means that the run's conditions changed."""
        return not (self.at_boot or self.moves_by_itself or self.scope is Scope.CARD)

    def writes(
        self, system: System, routes: Sequence[Route], value: str, subject: Subject = MACHINE
    ) -> list[tuple[Control, str]]:
        """The controls that take this value, each with the text to write."""
        controls = self.controls(system, routes)
        if self.first_only:
            controls = controls[:1]
        if self.scope is Scope.CARD:
            controls = [
                control for control in controls if control.key.startswith(f"{subject.label}/")
            ]
        spelled = ((control, control.spell(value)) for control in controls)
        return [(control, text) for control, text in spelled if text is not None]


class Change(NamedTuple):
    tunable: str
    value: str
    subject: Subject = MACHINE
    persist: bool = False

    @property
    def wwid(self) -> str:
        return self.subject.wwid


class Matching:
    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.ASCII)

    def __contains__(self, value: object) -> bool:
        return isinstance(value, str) and bool(self._pattern.fullmatch(value))


CPU_LIST = Matching(r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*")


class Numbers:
    """The decimal spellings of a range, and no others."""

    def __init__(self, first: int, last: int) -> None:
        self._range = range(first, last + 1)

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, str) or not value.isdecimal() or len(value) > 18:
            return False
        return value == str(int(value)) and int(value) in self._range
