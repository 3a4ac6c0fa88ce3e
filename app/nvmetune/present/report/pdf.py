"""The report: a first page that stands alone, and then all that an engineer needs to repeat it."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.platypus import Flowable, PageBreak, SimpleDocTemplate

from nvmetune.present.charts.standard import result_charts
from nvmetune.present.front import front_of
from nvmetune.present.report import blocks, fonts
from nvmetune.present.report.appendix import appendix, for_a_vendor
from nvmetune.present.report.comparison import ComparisonReport
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.first_page import first_page
from nvmetune.results.model import Result

_MOST_CURVES = 8
#: What starts on a new page.
_Chapter = list[Flowable]


def render(results: Sequence[Result], cover: Cover, *, vendor: bool, brief: bool) -> bytes:
    chapters = _chapters(results, cover, vendor)
    story = next(chapters)
    if not brief:
        for chapter in chapters:
            story += [PageBreak(), *chapter]
    file = io.BytesIO()
    SimpleDocTemplate(
        file,
        pagesize=A4,
        leftMargin=blocks.MARGIN,
        rightMargin=blocks.MARGIN,
        topMargin=blocks.MARGIN,
        bottomMargin=blocks.MARGIN,
        title="nvmetune report",
        author="",
        creator="nvmetune",
    ).build(story, onFirstPage=_footer, onLaterPages=_footer)
    return file.getvalue()


def _chapters(results: Sequence[Result], cover: Cover, vendor: bool) -> Iterator[_Chapter]:
    in_full = results
    if len(results) > 1 and not vendor:
        comparison = ComparisonReport(results)
        yield [comparison.first_page(cover)]
        yield list(comparison.appendix())
        in_full = comparison.unrelated
        cover = Cover()
    for result in in_full:
        front = front_of(result)
        charts = result_charts(result, _MOST_CURVES) if result.points else []
        main_chart = charts.pop(0) if charts and not front.grid.rows else None
        yield [first_page(front, cover.of(result), main_chart)]
        together = results if result is results[0] else ()
        of_the_drives = list(for_a_vendor(result, together)) if vendor else []
        yield [*of_the_drives, *appendix(result, charts)]


def _footer(canvas: Any, _: object) -> None:
    canvas.setFillColor(blocks.MUTED)
    left = blocks.MARGIN + 6
    fonts.draw_text(canvas, (left, 28), "nvmetune report", 7)
    fonts.draw_text(canvas, (left + blocks.WIDTH, 28), str(canvas.getPageNumber()), 7, align=1)
