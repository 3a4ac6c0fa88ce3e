"""What one cause has to say of one case. Unknown never means ruled out."""

from dataclasses import dataclass

from nvmetune.results.answer import Certainty


@dataclass(frozen=True)
class Found:
    certainty: Certainty
    #: One short sentence for the drive's owner.
    headline: str
    #: In numbers, naming the layer, program or unit.
    evidence: str
    #: One next step, with what it costs.
    advice: str
    #: The finding that `apply --only` takes.
    fix: str | None = None
    #: The share of the speed that it takes, where that was measured.
    cost: float | None = None
    #: A guess at that share, which only orders causes and is never shown.
    estimate: float = 0.0

    @property
    def gravity(self) -> float:
        return self.estimate if self.cost is None else self.cost


@dataclass(frozen=True)
class RuledOut:
    """It was looked for, and is not there."""


@dataclass(frozen=True)
class NotApplicable:
    """It cannot be there, as a USB link under a drive in a slot. It is not listed."""


@dataclass(frozen=True)
class Unchecked:
    #: Why, and how to let it be checked.
    reason: str
    needs_root: bool = False


Evidence = Found | RuledOut | NotApplicable | Unchecked
