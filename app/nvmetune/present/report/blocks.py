"""The PDF's paragraphs and tables. All text passes through here, and stays text."""

from collections.abc import Iterator, Sequence
from typing import Any

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import CondPageBreak, Flowable, Paragraph, Table

from nvmetune.present.cards import Tone
from nvmetune.present.commands import split_commands
from nvmetune.present.report import fonts
from nvmetune.present.tables import model

MARGIN = 48
WIDTH = A4[0] - 2 * MARGIN - 12  # The frame pads each side by 6.
HEIGHT = A4[1] - 2 * MARGIN - 12
INK = HexColor("#1b2430")
MUTED = HexColor("#5c6672")
RULE = HexColor("#d5dae1")
PANEL = HexColor("#f2f5f9")
ACCENT = HexColor("#1f5fbf")
WARNING = HexColor("#9a4a00")
WARNING_PANEL = HexColor("#fff3e2")
_TONES = {Tone.GOOD: HexColor("#0a7256"), Tone.WARNING: WARNING, Tone.BAD: HexColor("#b3202e")}
#: A table leaves no fewer rows than this on a page, at its end.
_LEAST_ROWS_TOGETHER = 3
_LONGEST_TEXT = 1200  # A table row cannot be higher than a page.
#: In points. Only a row that is far higher than this is split between pages.
_LEAST_PART_OF_A_ROW = 100

_STYLES: dict[str, tuple[str, float, Any, dict[str, Any]]] = {
    "title": ("bold", 20, INK, {"spaceAfter": 4}),
    "heading": ("bold", 12.5, INK, {"spaceBefore": 16, "spaceAfter": 6}),
    "verdict": ("plain", 12, INK, {"spaceBefore": 12, "spaceAfter": 12}),
    "answer": ("bold", 14, INK, {"spaceBefore": 12, "spaceAfter": 6}),
    "strong": ("bold", 9.5, INK, {"spaceBefore": 3, "spaceAfter": 2}),
    "card": ("bold", 9.5, INK, {"spaceAfter": 2}),
    "body": ("plain", 9, INK, {"spaceAfter": 4}),
    "muted": ("plain", 8, MUTED, {"spaceBefore": 3, "spaceAfter": 4}),
    "figure": ("bold", 15, ACCENT, {}),
    "cell": ("plain", 7.5, INK, {}),
    "cell-note": ("plain", 7, MUTED, {}),
    "cell-strong": ("bold", 7.5, INK, {}),
    "cell-warning": ("bold", 7.5, WARNING, {}),
    "warning": ("plain", 8.5, WARNING, {"spaceAfter": 2}),
    "code": ("code", 7.5, INK, {}),
}


def colour_of(tone: Tone) -> Any:
    return _TONES.get(tone, INK)


def text(words: str, style: str = "body", tone: Tone | None = None) -> Paragraph:
    face = _STYLES[style][0]
    return _paragraph(fonts.markup(_shortened(words), face), style, tone)


def advice(words: str, style: str = "body") -> Paragraph:
    """Its commands are set in the typewriter's face."""
    faces = _STYLES[style][0], "code"
    pieces = enumerate(split_commands(_shortened(words)))
    return _paragraph("".join(fonts.markup(piece, faces[n % 2]) for n, piece in pieces), style)


def _shortened(words: str) -> str:
    return f"{words[:_LONGEST_TEXT]}…" if len(words) > _LONGEST_TEXT else words


def _paragraph(markup: str, style: str, tone: Tone | None = None) -> Paragraph:
    face, size, colour, more = _STYLES[style]
    look: dict[str, Any] = {
        "fontName": fonts.font_name(face),
        "fontSize": size,
        "leading": size * 1.35,
        "textColor": colour_of(tone) if tone else colour,
    }
    return Paragraph(markup, ParagraphStyle(style, **look, **more))


def heading(words: str) -> list[Flowable]:
    """Never last on a page. Keeping it with a long table would leave half a page empty."""
    return [CondPageBreak(90), text(words, "heading")]


def section(title: str, *parts: Flowable) -> Iterator[Flowable]:
    """A short one stays on one page."""
    whole = [text(title, "heading"), *parts]
    height = sum(part.wrap(WIDTH, HEIGHT)[1] + part.getSpaceBefore() + 6 for part in whole)
    yield CondPageBreak(min(height, HEIGHT / 4))
    yield from whole


def titled_table(content: model.Table) -> Iterator[Flowable]:
    columns = zip(content.header, *content.rows, strict=True)
    shares = [min(max(map(len, column)), 34) + 2 for column in columns]
    note = [advice(content.note, "muted")] if content.note else []
    body = table(content.header, content.rows, shares, content.wordy)
    yield from section(content.title, body, *note)


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[Any]],
    shares: Sequence[float],
    wordy: int | None = None,
) -> Table:
    """A cell is a string or ready paragraphs. Columns after the first `wordy` hold our own
    formatted numbers."""
    wordy = wordy or len(shares)

    def cell(value: Any, column: int, style: str) -> Any:
        return text(value, style) if isinstance(value, str) and column < wordy else value

    body = [[cell(value, column, "cell") for column, value in enumerate(row)] for row in rows]
    head = []
    if header:
        head.append([cell(value, column, "cell-strong") for column, value in enumerate(header)])
    size = 7.5 if len(shares) < 10 else 6.3
    look: list[Any] = [
        ("FONT", (0, 0), (-1, -1), fonts.font_name("plain"), size),
        ("TEXTCOLOR", (0, 0), (-1, -1), INK),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("ALIGN", (0, 0), (-1, -1), "RIGHT"),  # Paragraphs fill their cell, and stay left.
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        *((side, (0, 0), (-1, -1), 4) for side in ("LEFTPADDING", "RIGHTPADDING")),
    ]
    if header:
        look += [
            ("BACKGROUND", (0, 0), (-1, 0), PANEL),
            ("FONT", (0, 0), (-1, 0), fonts.font_name("bold"), size),
        ]
    widths = [WIDTH * share / sum(shares) for share in shares]
    if len(body) >= 2 * _LEAST_ROWS_TOGETHER:
        look.append(("NOSPLIT", (0, -_LEAST_ROWS_TOGETHER), (-1, -1)))
    return Table(
        [*head, *body], widths, style=look, repeatRows=len(head), splitInRow=_LEAST_PART_OF_A_ROW
    )


def panel(cells: Sequence[Any], colour: Any = PANEL) -> Table:
    """Cells side by side on a tinted ground."""
    look: list[Any] = [
        ("BACKGROUND", (0, 0), (-1, -1), colour),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LINEAFTER", (0, 0), (-2, -1), 4, HexColor("#ffffff")),
        *((f"{side}PADDING", (0, 0), (-1, -1), 9) for side in ("TOP", "BOTTOM", "LEFT")),
    ]
    return Table(
        [list(cells)], [WIDTH / len(cells)] * len(cells), style=look, spaceAfter=6, splitInRow=1
    )
