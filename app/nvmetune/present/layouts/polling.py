"""Whether polling happens. A run that did not poll is void as a figure, and is the evidence."""

from nvmetune.present.layouts.presentation import Presentation
from nvmetune.results import caveats
from nvmetune.results.model import Point, Result
from nvmetune.results.soundness import void_reasons


def _answer(result: Result) -> str:
    polled = [point for point in result.points if point.traits.polled and point.iops]
    if not polled:
        return "Polling was not measured. Only interrupts were."
    if any(p.has(caveats.POLLING_UNCONFIRMED) or p.interrupts_per_io is None for p in polled):
        return "Whether polling happens is unknown: the interrupt counters cannot tell."
    most = max(point.interrupts_per_io or 0 for point in polled)
    if any(point.has(caveats.POLLING_NOT_SEEN) for point in polled):
        return f"Polling does not happen: {most:.3f} interrupts for each request."
    if not any(map(_has_true_count, polled)):
        return " ".join(["Whether polling happens is unknown.", *void_reasons(polled)])
    return f"Polling happens: {most:.3f} interrupts for each request."


def _has_true_count(point: Point) -> bool:
    """A spare drive is often blank. That voids its speed, and not the count of its interrupts."""
    return all(caveat.id == caveats.BLANK_BLOCKS.id for caveat in point.voiding_caveats)


def _answer_without_figures(result: Result) -> str:
    return _answer(result) if any(map(_has_true_count, result.points)) else ""


PRESENTATION = Presentation(
    answer=lambda result, _: _answer(result), answer_without_figures=_answer_without_figures
)
