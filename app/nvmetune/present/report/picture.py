"""A result as one image, for a forum."""

from collections.abc import Iterator, Sequence
from typing import Any

from reportlab.platypus import Flowable

from nvmetune.outputs import PICTURE_MARK
from nvmetune.present.charts.standard import result_charts
from nvmetune.present.front import front_of
from nvmetune.present.report import blocks, fonts
from nvmetune.present.report.comparison import ComparisonReport
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.drawings import ChartDrawing
from nvmetune.present.report.first_page import LONGEST_HEADLINE
from nvmetune.present.report.front_drawings import ChainDrawing, GridDrawing
from nvmetune.present.report.raster import RasterCanvas
from nvmetune.results.model import Result

_MARGIN = 22
_PIXELS_PER_POINT = 2
_MOST_CURVES = 8
_MOST_LINES = 5
_MOST_PARAGRAPHS = 8


class _Words(Flowable):
    """A paragraph that needs nothing of a canvas but to draw a string."""

    def __init__(
        self, words: str, size: float, face: str = "plain", colour: Any = blocks.INK, gap: float = 3
    ) -> None:
        super().__init__()
        self._size = size
        self._face = face
        self._colour = colour
        self._lines = _wrapped(words, size, face)
        self.height = 1.35 * size * len(self._lines)
        self.spaceBefore = gap

    def draw(self) -> None:
        self.canv.setFillColor(self._colour)
        for place, line in enumerate(self._lines):
            at = 0, self.height - self._size * (1 + 1.35 * place)
            fonts.draw_text(self.canv, at, line, self._size, face=self._face, room=blocks.WIDTH)


def render(results: Sequence[Result], cover: Cover) -> bytes:
    parts = list(_of_one(results[0], cover) if len(results) == 1 else _of_several(results, cover))
    height = sum(part.height + part.spaceBefore for part in parts) + 2 * _MARGIN
    canvas = RasterCanvas(blocks.WIDTH + 2 * _MARGIN, height, _PIXELS_PER_POINT)
    canvas.translate(_MARGIN, height - _MARGIN)
    for part in parts:
        canvas.translate(0, -part.height - part.spaceBefore)
        canvas.saveState()
        part.canv = canvas  # type: ignore[assignment]
        part.draw()  # type: ignore[attr-defined]
        canvas.restoreState()
    return canvas.as_png(PICTURE_MARK)


def _of_one(result: Result, cover: Cover) -> Iterator[Flowable]:
    front = front_of(result)
    yield from _titles(cover.title, front.subject)
    colour = blocks.colour_of(front.verdict.tone)
    if len(front.verdict.text) <= LONGEST_HEADLINE:
        yield _Words(front.verdict.text, 12.5, "bold", colour, gap=6)
    else:
        yield _Words(front.verdict.text, 10, gap=6)
    yield from (_Words(line, 8.5) for line in front.support)
    for line in front.reservations[:_MOST_PARAGRAPHS]:
        yield _Words(line, 8.5, colour=blocks.WARNING)
    if front.grid.rows:
        yield GridDrawing(front.grid)
    elif result.points and (charts := result_charts(result, _MOST_CURVES)):
        yield ChartDrawing(charts[0], 215)
    if front.chain:
        yield ChainDrawing(front.chain)
    for place, card in enumerate(front.cards):
        yield _Words(f"{card.title}. {card.detail}", 8.5, gap=2 if place else 9)
    yield _Words(front.method, 7, colour=blocks.MUTED, gap=9)
    yield _Words(front.byline, 7, colour=blocks.MUTED, gap=1)


def _of_several(results: Sequence[Result], cover: Cover) -> Iterator[Flowable]:
    report = ComparisonReport(results)
    yield from _titles(cover.title, "Comparison")
    for name, caption in report.legend[:_MOST_PARAGRAPHS]:
        yield _Words(f"{name}: {caption}", 8.5)
    yield from (_Words(sentence, 10, gap=6) for sentence in report.sentences[:_MOST_PARAGRAPHS])
    yield from (ChartDrawing(chart, 235) for chart in report.charts[:1])
    for line in report.warnings[:_MOST_PARAGRAPHS]:
        yield _Words(line, 7, colour=blocks.MUTED)
    yield _Words(report.byline, 7, colour=blocks.MUTED)


def _titles(title: str, subject: str) -> Iterator[Flowable]:
    yield _Words(title or subject, 17, "bold", gap=0)
    if title:
        yield _Words(subject, 10, "bold")


def _wrapped(words: str, size: float, face: str) -> list[str]:
    """What does not fit stays on the last line, which is cut where it is drawn."""
    lines = [""]
    for word in words.split():
        longer = f"{lines[-1]} {word}".strip()
        if len(lines) == _MOST_LINES or fonts.width_of(longer, face, size) <= blocks.WIDTH:
            lines[-1] = longer
        else:
            lines.append(word)
    return list(filter(None, lines))
