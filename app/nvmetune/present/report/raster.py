"""As much of ReportLab's canvas as our drawings use, on a picture. It needs no display."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from nvmetune.present.report import fonts

Place = tuple[float, float]
#: Pillow draws no smooth edges, so everything is drawn this much larger and then reduced.
_OVERSAMPLING = 2


class Path:
    def __init__(self) -> None:
        self.points: list[Place] = []

    def moveTo(self, x: float, y: float) -> None:
        self.points = [(x, y)]

    def lineTo(self, x: float, y: float) -> None:
        self.points.append((x, y))

    def rect(self, x: float, y: float, width: float, height: float) -> None:
        self.points = [(x, y), (x + width, y + height)]


@dataclass
class _State:
    fill: str = "#000000"
    stroke: str = "#000000"
    line_width: float = 1
    dash: Sequence[float] = ()
    font: tuple[str, float] = ("", 10)
    origin: Place = (0, 0)
    is_upright: bool = False
    clip: Path | None = None


class RasterCanvas:
    """In points, from the bottom left."""

    def __init__(self, width: float, height: float, pixels_per_point: float) -> None:
        self._scale = pixels_per_point * _OVERSAMPLING
        self._height = height
        size = math.ceil(width * self._scale), math.ceil(height * self._scale)
        self._image = Image.new("RGB", size, "white")
        self._pen = ImageDraw.Draw(self._image)
        self._state = _State()
        self._saved: list[_State] = []

    def as_png(self, software: str) -> bytes:
        info = PngInfo()
        info.add_text("Software", software)
        file = io.BytesIO()
        self._image.reduce(_OVERSAMPLING).save(file, "PNG", pnginfo=info)
        return file.getvalue()

    def saveState(self) -> None:
        self._saved.append(replace(self._state))

    def restoreState(self) -> None:
        self._state = self._saved.pop()

    def translate(self, x: float, y: float) -> None:
        self._state.origin = self._state.origin[0] + x, self._state.origin[1] + y

    def rotate(self, degrees: float) -> None:
        assert degrees == 90
        self._state.is_upright = True

    def setFillColor(self, colour: Any) -> None:
        self._state.fill = _hexadecimal(colour)

    def setStrokeColor(self, colour: Any) -> None:
        self._state.stroke = _hexadecimal(colour)

    def setLineWidth(self, width: float) -> None:
        self._state.line_width = width

    def setLineJoin(self, _: int) -> None:
        """Every join is round."""

    def setDash(self, lengths: Sequence[float]) -> None:
        self._state.dash = lengths

    def setFont(self, name: str, size: float) -> None:
        self._state.font = name, size

    def beginPath(self) -> Path:
        return Path()

    def clipPath(self, box: Path, stroke: int) -> None:
        assert not stroke
        self._state.clip = box

    def line(self, x: float, y: float, to_x: float, to_y: float) -> None:
        self._polyline([(x, y), (to_x, to_y)])

    def drawPath(self, path: Path) -> None:
        if not self._state.clip:
            self._polyline(path.points)
            return
        box = self._box(*self._state.clip.points)
        before = self._image.copy()
        self._polyline(path.points)
        before.paste(self._image.crop(box), box)
        self._image.paste(before)

    def rect(
        self, x: float, y: float, width: float, height: float, stroke: int = 1, fill: int = 0
    ) -> None:
        self._pen.rectangle(self._box((x, y), (x + width, y + height)), **self._look(stroke, fill))

    def circle(self, x: float, y: float, radius: float, stroke: int = 1, fill: int = 0) -> None:
        box = self._box((x - radius, y - radius), (x + radius, y + radius))
        self._pen.ellipse(box, **self._look(stroke, fill))

    def drawString(self, x: float, y: float, text: str) -> None:
        name, size = self._state.font
        font = ImageFont.truetype(fonts.file_of(name, text), round(size * self._scale))
        if not self._state.is_upright:
            self._pen.text(self._pixel((x, y)), text, self._state.fill, font, anchor="ls")
            return
        ascent, descent = font.getmetrics()
        length = math.ceil(font.getlength(text))
        mask = Image.new("L", (length + 1, ascent + descent))
        ImageDraw.Draw(mask).text((0, ascent), text, 255, font, anchor="ls")
        baseline, start = self._pixel((-y, x))
        corner = round(baseline - ascent), round(start - length)
        self._image.paste(self._state.fill, corner, mask.rotate(90, expand=True))

    def _polyline(self, points: Sequence[Place]) -> None:
        state = self._state
        for piece in _dashes(points, state.dash) if state.dash else [points]:
            self._pen.line(list(map(self._pixel, piece)), state.stroke, self._pen_width, "curve")

    @property
    def _pen_width(self) -> int:
        return max(1, round(self._state.line_width * self._scale))

    def _look(self, stroke: int, fill: int) -> dict[str, Any]:
        return {
            "fill": self._state.fill if fill else None,
            "outline": self._state.stroke if stroke else None,
            "width": self._pen_width,
        }

    def _pixel(self, place: Place) -> Place:
        x, y = self._state.origin
        return (place[0] + x) * self._scale, (self._height - place[1] - y) * self._scale

    def _box(self, corner: Place, opposite: Place) -> tuple[int, int, int, int]:
        xs, ys = zip(self._pixel(corner), self._pixel(opposite), strict=True)
        return round(min(xs)), round(min(ys)), round(max(xs)), round(max(ys))


def _hexadecimal(colour: Any) -> str:
    return f"#{colour.int_rgb():06x}"


def _dashes(points: Sequence[Place], lengths: Sequence[float]) -> Iterator[list[Place]]:
    drawn, gap = lengths
    period = drawn + gap
    travelled = 0.0
    for start, end in itertools.pairwise(points):
        length = math.dist(start, end)
        begin = -(travelled % period)
        while length and begin < length:
            if (stop := min(begin + drawn, length)) > 0:
                yield [_between(start, end, at / length) for at in (max(begin, 0), stop)]
            begin += period
        travelled += length


def _between(start: Place, end: Place, share: float) -> Place:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
