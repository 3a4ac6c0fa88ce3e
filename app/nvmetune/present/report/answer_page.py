"""The answer to why a drive is slow, as the top of a report's first page."""

from collections.abc import Iterator

from reportlab.platypus import Flowable, Spacer

from nvmetune.present import answer_words
from nvmetune.present.report.blocks import heading, panel, table, text
from nvmetune.results.answer import Answer


def verdict_and_causes(answer: Answer) -> Iterator[Flowable]:
    yield Spacer(0, 10)
    lines: list[Flowable] = [text(answer.headline, "figure")]
    if answer.standing:
        lines += [Spacer(0, 5), text(answer.standing)]
    yield panel([lines])
    for number, cause in enumerate(answer.counting, 1):
        yield from heading(f"{number}. {answer_words.caption(cause)}")
        yield text(cause.evidence)
        yield text(f"Next: {cause.advice}")
    if answer.next_test:
        yield text(f"Next: {answer.next_test}")


def what_else_was_considered(answer: Answer) -> Iterator[Flowable]:
    if answer.merely_there:
        yield from heading(answer_words.MERELY_THERE)
        there = [
            [text(answer_words.title(cause), "cell-strong"), f"{cause.evidence} {cause.advice}"]
            for cause in answer.merely_there
        ]
        yield table((), there, (1, 5))
    rows: list[list[object]] = []
    if answer.ruled_out:
        rows.append([text("Ruled out", "cell-strong"), answer_words.ruled_out(answer)])
    if lines := answer_words.not_checked(answer):
        rows.append([text("Not checked", "cell-strong"), [text(line, "cell") for line in lines]])
    if rows:
        yield from heading("What else was considered")
        yield table((), rows, (1, 5))
