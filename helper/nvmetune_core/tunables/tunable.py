"""A tunable names a setting, bounds its values and finds its controls."""

import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from nvmetune_core.machine.drives import Route
from nvmetune_core.machine.network import CARD_PREFIX
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import Control

Finder = Callable[[System, Sequence[Route]], Sequence[Control]]


class Tunable(NamedTuple):
    id: str
    title: str
    values: Container[str]
    controls: Finder
    per_drive: bool = False
    #: It is a boot argument: it stays until undone and needs a restart.
    at_boot: bool = False
    #: Its controls are alternatives, of which a change uses the first.
    first_only: bool = False
    #: Its change names a network card, with whose `subject` its controls' keys start.
    per_card: bool = False
    #: It could cut the user's own connection, so it goes back unless it is confirmed.
    may_disconnect: bool = False
    #: Its values that slow or heat the whole machine. They stay in force only where named.
    drastic: Container[str] = ()
    #: Makes a control again from its key, where a later listing might lack it. None if it is gone.
    by_key: Callable[[System, str], Control | None] | None = None

    def targets(
        self, system: System, routes: Sequence[Route], value: str, card: str = ""
    ) -> list[tuple[Control, str]]:
        """The controls that take this value, each with the text to write."""
        controls = self.controls(system, routes)[: 1 if self.first_only else None]
        if self.per_card:
            controls = [control for control in controls if control.key.startswith(f"{card}/")]
        spelled = ((control, control.spell(value)) for control in controls)
        return [(control, text) for control, text in spelled if text is not None]


class Change(NamedTuple):
    tunable: str
    value: str
    drive: str = ""  # A WWID or a card's subject, for a tunable that needs one.
    persist: bool = False

    @property
    def wwid(self) -> str:
        return "" if self.drive.startswith(CARD_PREFIX) else self.drive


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
