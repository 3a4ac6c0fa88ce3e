"""A result as text, for a forum or a mail. In a code block, any name stays as it is written."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from nvmetune.outputs import TEXT_MARK
from nvmetune.present.front import front_of
from nvmetune.present.legends import legend_names
from nvmetune.present.report.cover import Cover
from nvmetune.present.tables.figures import grid_table
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.tables.standard import tables_of
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results.comparing import compare_with_first
from nvmetune.results.model import Result

_WIDTH = 78


def render(results: Sequence[Result], cover: Cover) -> str:
    paragraphs = [_wrapped(cover.title), _wrapped(cover.author and f"By {cover.author}")]
    paragraphs.append(_wrapped(cover.note))
    paragraphs += _of_one(results[0]) if len(results) == 1 else _of_several(results)
    body = "\n\n".join(filter(None, paragraphs))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}\n{TEXT_MARK}"


def _of_one(result: Result) -> Iterator[str]:
    front = front_of(result)
    yield f"{_wrapped(front.subject)}\n{_wrapped(front.byline)}"
    yield _wrapped(" ".join([front.verdict.text, *front.support]))
    yield from map(_wrapped, front.reservations)
    tables = [grid_table(result)] if front.grid.rows and not result.limits else tables_of(result)
    yield from (table.as_text() for table in tables[:1])
    lines = [front.chain.text] if front.chain else []
    lines += [f"{card.title}. {card.detail}" for card in front.cards]
    yield "\n".join(map(_wrapped, lines))
    for number, action in enumerate(front.actions, 1):
        # The advice is not wrapped, so that a command in it can be copied whole.
        yield f"{_wrapped(f'{number}. {action.title}. {action.evidence}')}\nNext: {action.advice}"
    yield _wrapped(front.method)


def _of_several(results: Sequence[Result]) -> Iterator[str]:
    names = legend_names(results)
    yield "\n".join(f"{name}: {each.caption}" for name, each in zip(names, results, strict=True))
    for title, comparison in compare_with_first(results):
        yield _wrapped(f"{title}. {verdicts_sentence(comparison.verdicts)}")
        if deciding := [verdict for verdict in comparison.verdicts if verdict.primary]:
            yield verdicts_table(deciding).as_text()
        yield "\n".join(map(_wrapped, comparison_remarks(comparison)))


def _wrapped(words: str) -> str:
    return textwrap.fill(words, _WIDTH, break_long_words=False, break_on_hyphens=False)
