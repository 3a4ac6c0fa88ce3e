"""How a cause is declared."""

from collections.abc import Callable
from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.evidence import Evidence
from nvmetune_core.ids import Id

Judge = Callable[[Case], Evidence]


class Tried(Id):
    """How a cause was tested."""

    #: Planted on a real kernel, in QEMU.
    LAB = "lab"
    #: Shown on made-up files or drives only.
    MADE_UP = "made-up"


class Cause(NamedTuple):
    id: str
    #: As it would stand in a list: "heat, the PCIe link, other programs".
    title: str
    judge: Judge
    #: These three are the manual's: how it is seen, what it slows, and its fix or advice.
    seen: str
    slows: str
    remedy: str
    tried: Tried


CAUSES: dict[str, Cause] = {}


def cause(
    cause_id: str, title: str, *, seen: str, slows: str, remedy: str, tried: Tried
) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        CAUSES[cause_id] = Cause(
            id=cause_id,
            title=title,
            judge=judge,
            seen=seen,
            slows=slows,
            remedy=remedy,
            tried=tried,
        )
        return judge

    return register
