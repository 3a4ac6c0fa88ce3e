"""Names for results that are shown together, by what tells them apart."""

from collections.abc import Callable, Iterable, Sequence

from nvmetune.causes.judged import drives_under
from nvmetune.present.charts.axes import shortened
from nvmetune.quantities import show_size
from nvmetune.results.comparing import letter
from nvmetune.results.model import Result

_LONGEST_NAME = 24


def _listed(words: Iterable[str | None]) -> str:
    return ", ".join(sorted(set(filter(None, words))))


def _tuning(result: Result) -> str:
    if result.changes is None:
        return ""
    return "tuned" if result.changes else "not tuned"


def _kernel(result: Result) -> str:
    release = result.machine.kernel.release if result.machine else None
    return f"Linux {release}" if release else ""


#: The first of these that is known of all, and differs between all, names them.
_ASPECTS: tuple[Callable[[Result], str], ...] = (
    lambda result: result.name,
    lambda result: _listed(target.model for target in result.targets),
    lambda result: _listed(point.engine for point in result.points),
    lambda result: _listed(show_size(p.block_size) for p in result.points if p.block_size),
    lambda result: _listed(point.workload for point in result.points),
    _tuning,
    _kernel,
    lambda result: _listed(drive.link.text for drive in drives_under(result) if drive.link),
    lambda result: _listed(drive.firmware for drive in drives_under(result)),
    lambda result: _listed(target.file_system for target in result.targets),
    lambda result: result.started[:10],
)


def legend_names(results: Sequence[Result]) -> list[str]:
    """Such as `A (libaio)`, or only the letter."""
    letters = [letter(place) for place in range(len(results))]
    for aspect in _ASPECTS:
        words = [shortened(aspect(result), _LONGEST_NAME) for result in results]
        if all(words) and len(set(words)) == len(words):
            return [f"{mark} ({word})" for mark, word in zip(letters, words, strict=True)]
    return letters
