"""Why a drive is as fast as it is: a verdict, and the causes in order."""

from typing import Annotated

from msgspec import Meta, Struct

from nvmetune_core.ids import Id

Share = Annotated[float, Meta(ge=0, le=1e18)]


class Certainty(Id):
    #: A counter or a test showed its cost.
    MEASURED = "measured"
    #: It is there, and so is its symptom.
    LIKELY = "likely"
    #: It is there.
    POSSIBLE = "possible"

    @property
    def counts(self) -> bool:
        """Whether it decides a verdict. What is merely there does not."""
        return self is not Certainty.POSSIBLE


class Outcome(Id):
    #: It meets its rating, and no cause counts.
    AS_EXPECTED = "as-expected"
    LIMITED = "limited"
    #: It is short of its rating, and no cause counts.
    UNEXPLAINED = "unexplained"
    #: There is no rating to judge by, and no cause counts.
    NOTHING_FOUND = "nothing-found"


class FoundCause(Struct):
    id: str
    certainty: Certainty
    evidence: str
    advice: str
    #: The finding that `apply --only` takes.
    fix: str | None = None
    title: str = ""
    #: One short sentence for the drive's owner.
    headline: str = ""
    #: The share of the speed that it takes, where that was measured.
    cost: Share | None = None


class NotChecked(Struct):
    id: str
    reason: str
    title: str = ""
    needs_root: bool = False


class Answer(Struct):
    verdict: Outcome
    headline: str
    #: Of the rating that it falls shortest of.
    share_of_rated: Share | None = None
    #: The gravest first.
    causes: list[FoundCause] = []
    ruled_out: list[str] = []
    not_checked: list[NotChecked] = []
    #: What was measured, against the box where there is a rating.
    standing: str = ""
    #: Where no cause explains a shortfall: the test that would tell.
    next_test: str = ""

    @property
    def counting(self) -> list[FoundCause]:
        return [cause for cause in self.causes if cause.certainty.counts]

    @property
    def merely_there(self) -> list[FoundCause]:
        return [cause for cause in self.causes if not cause.certainty.counts]

    @property
    def root_would_tell_more(self) -> bool:
        return any(each.needs_root for each in self.not_checked)
