"""The grid and the chain as bars, for the PDF and for the picture."""

from typing import Any

from reportlab.lib.colors import HexColor
from reportlab.platypus import Flowable

from nvmetune.present.chain import Chain
from nvmetune.present.grid_model import Grid, GridCell
from nvmetune.present.report.blocks import ACCENT, INK, MUTED, PANEL, RULE, WIDTH
from nvmetune.present.report.fonts import draw_text

_BAR = HexColor("#bcd3f5")
_NAMES_WIDTH = 105
_GAP = 5


class GridDrawing(Flowable):
    _HEADER = 14
    _ROW = 33

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self._grid = grid
        self._cell_width = (WIDTH - _NAMES_WIDTH - _GAP) / 2
        self.width = WIDTH
        self.height = self._HEADER + self._ROW * len(grid.rows)
        self.spaceBefore = 10
        self.spaceAfter = 4

    def draw(self) -> None:
        canvas = self.canv
        lefts = _NAMES_WIDTH, _NAMES_WIDTH + self._cell_width + _GAP
        canvas.setFillColor(MUTED)
        for left, title in zip(lefts, self._grid.header, strict=True):
            at = left + self._cell_width - 8, self.height - 9
            draw_text(canvas, at, title, 8, face="bold", align=1)
        for place, row in enumerate(self._grid.rows, 1):
            bottom = self.height - self._HEADER - self._ROW * place + 4
            canvas.setFillColor(INK)
            draw_text(canvas, (0, bottom + 16), row.title, 9.5, face="bold", room=_NAMES_WIDTH)
            canvas.setFillColor(MUTED)
            draw_text(canvas, (0, bottom + 5), row.test, 7.5, room=_NAMES_WIDTH)
            for left, cell in zip(lefts, (row.read, row.write), strict=True):
                self._cell(cell, left, bottom)

    def _cell(self, cell: GridCell, left: float, bottom: float) -> None:
        canvas = self.canv
        width = self._cell_width
        _bar(canvas, (left, bottom, width, self._ROW - 4), self._grid.share_of(cell), _BAR)
        canvas.setFillColor(MUTED if cell.mb_s is None else INK)
        draw_text(canvas, (left + width - 8, bottom + 8), cell.text, 17, face="bold", align=1)


class ChainDrawing(Flowable):
    _ROW = 14
    _RATES_WIDTH = 92

    def __init__(self, chain: Chain) -> None:
        super().__init__()
        self._chain = chain
        self.width = WIDTH
        self.height = self._ROW * (len(chain.stages) + 1)
        self.spaceBefore = 8
        self.spaceAfter = 8

    def draw(self) -> None:
        canvas = self.canv
        canvas.setFillColor(INK)
        draw_text(canvas, (0, self.height - 10), self._chain.load, 9.5, face="bold")
        for place, stage in enumerate(self._chain.stages, 2):
            bottom = self.height - self._ROW * place
            is_measured = stage is self._chain.stages[-1]
            box = _NAMES_WIDTH, bottom + 2, WIDTH - _NAMES_WIDTH - self._RATES_WIDTH, 7
            _bar(canvas, box, stage.share, ACCENT if is_measured else RULE)
            canvas.setFillColor(INK)
            face = "bold" if is_measured else "plain"
            draw_text(canvas, (0, bottom + 2.5), stage.name.capitalize(), 8.5, face=face)
            draw_text(canvas, (WIDTH - 8, bottom + 2.5), stage.rate, 8.5, face=face, align=1)


def _bar(canvas: Any, box: tuple[float, float, float, float], share: float, colour: Any) -> None:
    left, bottom, width, height = box
    canvas.setFillColor(PANEL)
    canvas.rect(left, bottom, width, height, stroke=0, fill=1)
    if share:
        canvas.setFillColor(colour)
        canvas.rect(left, bottom, width * share, height, stroke=0, fill=1)
