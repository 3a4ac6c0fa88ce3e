"""A report's first page, which stands alone."""

from collections.abc import Iterator, Sequence

from reportlab.platypus import Flowable, KeepInFrame, Spacer

from nvmetune.present.cards import Card
from nvmetune.present.charts.model import Chart
from nvmetune.present.front import Action, Front
from nvmetune.present.layouts.presentation import Figure
from nvmetune.present.report import blocks
from nvmetune.present.report.blocks import advice, panel, text
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.drawings import ChartDrawing
from nvmetune.present.report.front_drawings import ChainDrawing, GridDrawing

_LONGEST_TITLE = 160
#: A longer verdict is a paragraph, and no headline.
LONGEST_HEADLINE = 110
MOST_RESERVATIONS = 6


def first_page(front: Front, cover: Cover, chart: Chart | None) -> Flowable:
    return on_one_page([*top(cover, front.subject, front.byline), *_body(front, chart)])


def on_one_page(parts: list[Flowable]) -> Flowable:
    return KeepInFrame(blocks.WIDTH, blocks.HEIGHT, parts, mode="shrink")


def top(cover: Cover, subject: str, byline: str) -> Iterator[Flowable]:
    yield text((cover.title or subject)[:_LONGEST_TITLE], "title")
    if cover.title:
        yield text(subject[:_LONGEST_TITLE], "strong")
    author = f"By {cover.author}" if cover.author else ""
    yield text(" · ".join(filter(None, (author, byline))), "muted")
    if cover.note:
        yield text(cover.note)


def _reservations(sentences: Sequence[str]) -> Iterator[Flowable]:
    if not sentences:
        return
    lines = [text(line, "warning") for line in sentences[:MOST_RESERVATIONS]]
    if more := sentences[MOST_RESERVATIONS:]:
        lines.append(text(f"And {len(more)} more, under Circumstances.", "warning"))
    yield panel([[text("Take care", "cell-warning"), *lines]], blocks.WARNING_PANEL)


def _body(front: Front, chart: Chart | None) -> Iterator[Flowable]:
    is_short = len(front.verdict.text) <= LONGEST_HEADLINE
    yield text(front.verdict.text, "answer" if is_short else "verdict", front.verdict.tone)
    yield from map(text, front.support)
    if front.figures:
        yield Spacer(0, 4)
        yield panel(list(map(_figure, front.figures)))
    yield from _reservations(front.reservations)
    if front.grid.rows:
        yield GridDrawing(front.grid)
    elif chart:
        yield ChartDrawing(chart, 215)
    yield ChainDrawing(front.chain) if front.chain else Spacer(0, 8)
    if front.cards:
        yield panel(list(map(_card, front.cards)))
    if front.actions:
        yield text("What to do", "heading")
    for number, action in enumerate(front.actions, 1):
        yield from numbered(number, action)
    yield Spacer(0, 8)
    yield text(front.method, "muted")


def numbered(number: int, action: Action) -> Iterator[Flowable]:
    yield text(f"{number}. {action.title}", "strong")
    if action.evidence:
        yield text(action.evidence)
    yield advice(f"Next: {action.advice}")


def _figure(figure: Figure) -> list[Flowable]:
    return [text(figure.value, "figure"), text(figure.meaning, "cell-note")]


def _card(card: Card) -> list[Flowable]:
    return [text(card.title, "card", card.tone), text(card.detail, "cell")]
