"""An answer's parts in words, the same in the terminal, the window and the PDF."""

from collections import defaultdict

from msgspec.structs import replace

from nvmetune.causes.catalog import CAUSES
from nvmetune.causes.judged import is_held_on_purpose
from nvmetune.present.headline import headline
from nvmetune.results.answer import Answer, FoundCause, Outcome
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result
from nvmetune.units import join_words, sentence

MERELY_THERE = "Present, but not shown to be a cause"
#: Reasons that more causes share are given without their names.
_MOST_NAMED = 6


def is_its_answer(result: Result) -> bool:
    """Whether the answer is what the result was made for, and not an addition to its figures."""
    return result.layout is Layout.WHY and result.answer is not None


def tone_of(result: Result, answer: Answer) -> str:
    """`good`, `note` or `warning`. The headline says the same in words."""
    if answer.verdict in (Outcome.LIMITED, Outcome.UNEXPLAINED) or answer.next_test:
        return "warning"
    return "good" if result.complete and result.points else "note"


def title(cause: FoundCause) -> str:
    return _capitalised(cause.title or cause.id)


def caption(cause: FoundCause) -> str:
    return f"{title(cause)} ({sureness(cause)})"


def sureness(cause: FoundCause) -> str:
    if cause.cost is None or cause.cost < 0.01:
        return str(cause.certainty)
    return f"{cause.certainty}, costs {min(cause.cost, 0.99):.0%}"


def ruled_out(answer: Answer) -> str:
    """A later release's result can name causes that this one does not know."""
    titles = (CAUSES[name].title if name in CAUSES else name for name in answer.ruled_out)
    return f"{'; '.join(titles)}."


def not_checked(answer: Answer) -> list[str]:
    """One line for each reason."""
    titles = defaultdict(list)
    for each in answer.not_checked:
        titles[each.reason].append(each.title or each.id)
    lines = []
    for reason, names in titles.items():
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
        lines.append(f"{_capitalised('; '.join(names))}: {reason}")
    return lines


def reservations(result: Result) -> list[str]:
    """What a reader must know of the test before trusting its answer."""
    reasons = dict.fromkeys(each.reason for each in result.skipped) if result.points else {}
    left_out = [f"Some steps were left out. {sentence(reason)}" for reason in reasons]
    # A probe that gave no figure is among what was not checked.
    plain = [point for point in result.points if not is_held_on_purpose(point)]
    return [*headline(replace(result, points=plain)).reservations, *left_out]


def gone(before: Result, after: Result) -> list[str]:
    """A sentence on the causes that the earlier test found and the later one ruled out."""
    if not before.answer or not after.answer:
        return []
    titles = [cause.title for cause in before.answer.causes if cause.id in after.answer.ruled_out]
    return [f"Gone since the last test: {join_words(titles)}."] if titles else []


def _capitalised(words: str) -> str:
    """A name such as btrfs or dm-crypt stays as it is spelt."""
    return words if words.startswith(("btrfs", "dm-")) else words[:1].upper() + words[1:]
