"""From the box to the slot to what was measured: where the speed goes."""

from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.judged import GRIDS, drives_under, judged_points, load_words
from nvmetune.machine.attachment import BridgeRole
from nvmetune.results import ceilings
from nvmetune.results.model import Result


class Stage(NamedTuple):
    name: str
    rate: str
    #: Of the fastest stage.
    share: float


class Chain(NamedTuple):
    #: Such as "Large reads".
    load: str
    stages: list[Stage]

    @property
    def text(self) -> str:
        return f"{self.load}: {' → '.join(f'{each.name} {each.rate}' for each in self.stages)}"


def chain_of(result: Result) -> Chain | None:
    """Of the load that the result is judged by. None where only the measurement is known."""
    if not (result.layout in GRIDS or result.explanation) or result.drop:
        return None
    if len(result.targets) != 1 or not (judged := judged_points(Case(result))):
        return None
    point = judged[0].point
    found = ceilings.ceilings_of(point, result.rated)
    rates = []
    if found.rated:
        rates.append(("box", ceilings.rate_text(point, found.rated), found.rated))
    # A tunnel carries less than the link behind it, and does not say how much.
    is_tunnelled = any(BridgeRole.THUNDERBOLT in drive.via for drive in drives_under(result))
    if (slot := found.uplink or found.link) and not is_tunnelled:
        rates.append(("slot", ceilings.ceiling_text(point, slot), slot))
    if not rates:
        return None
    rates.append(("measured", ceilings.measured_text(point), point.iops))
    fastest = max(iops for _, _, iops in rates)
    stages = [Stage(name, text, iops / fastest) for name, text, iops in rates]
    return Chain(load_words(point).capitalize(), stages)
