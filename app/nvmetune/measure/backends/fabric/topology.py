"""How drives are dealt out, in order, among subsystems, addresses and initiators."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from nvmetune.errors import BadInput
from nvmetune.measure.backends.fabric import exports, options
from nvmetune.measure.request import StudyRequest
from nvmetune.units import count
from nvmetune_core.fabric import MOST_NAMESPACES

T = TypeVar("T")


class Topology(NamedTuple):
    """A null device counts as a drive, and somebody else's target as one."""

    addresses: tuple[str, ...]
    subsystems: int
    drives: int
    initiators: int
    #: Of each initiator.
    own_subsystems: int

    @property
    def own_drives(self) -> int:
        return self.own_subsystems * self.drives // self.subsystems

    def address_of(self, subsystem: int) -> str:
        return self.addresses[subsystem * len(self.addresses) // self.subsystems]

    def in_subsystem(self, subsystem: int, drives: Sequence[T]) -> list[T]:
        size = len(drives) // self.subsystems
        return list(drives[subsystem * size : (subsystem + 1) * size])

    def subsystems_of(self, initiator: int) -> list[int]:
        first = initiator * self.own_subsystems
        return [(first + step) % self.subsystems for step in range(self.own_subsystems)]

    def addresses_of(self, initiator: int) -> list[str]:
        return list(dict.fromkeys(map(self.address_of, self.subsystems_of(initiator))))


def topology_of(request: StudyRequest) -> Topology:
    addresses = exports.addresses_of(request)
    named = len(exports.drive_names(request))
    if named > MOST_NAMESPACES:
        raise BadInput(f"A target serves {MOST_NAMESPACES} drives at most.")
    usual = (named or len(addresses)) if len(addresses) > 1 else 1
    subsystems = request[options.SUBSYSTEMS] or usual
    drives = named or subsystems
    if drives % subsystems:
        raise BadInput(
            f"{count(drives, 'drive')} cannot be dealt out evenly among {subsystems} subsystems."
        )
    if subsystems < len(addresses):
        raise BadInput(
            f"Each of {len(addresses)} addresses needs a subsystem, and there would be only "
            f"{subsystems}."
        )
    initiators = len(request[options.INITIATOR_HOSTS] or [None])
    own = subsystems if subsystems % initiators else subsystems // initiators
    if own_drives := request[options.DRIVES_PER_INITIATOR]:
        own, rest = divmod(own_drives * subsystems, drives)
        if rest or own > subsystems:
            raise BadInput(
                f"An initiator takes whole subsystems: here a multiple of "
                f"{count(drives // subsystems, 'drive')}, up to {drives}."
            )
    return Topology(addresses, subsystems, drives, initiators, own)
