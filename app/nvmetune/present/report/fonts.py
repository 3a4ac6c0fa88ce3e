"""Finds a font for every character, so that any name stays real text in the PDF.

fontconfig ranks the installed fonts. What none of them has falls back on those that come with
ReportLab, and is otherwise spelled out.
"""

import functools
import itertools
import logging
import subprocess
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont

_log = logging.getLogger(__name__)


class _Face(NamedTuple):
    fontconfig_pattern: str
    reportlabs_file: str


_FACES = {
    "plain": _Face("DejaVu Sans,sans", "Vera.ttf"),
    "bold": _Face("DejaVu Sans,sans:bold", "VeraBd.ttf"),
    "code": _Face("DejaVu Sans Mono,monospace", "Vera.ttf"),
}
#: The usual CJK fonts are of a kind that ReportLab cannot embed. PDF readers bring these three,
#: each of which has the characters of one encoding.
_CJK_FONTS = {"STSong-Light": "gbk", "HeiseiKakuGo-W5": "cp932", "HYGothic-Medium": "euc_kr"}


class _InstalledFont(NamedTuple):
    path: str
    #: Ranges of code points in hexadecimal: "20-7e a0 2190-21ff".
    charset: str

    def has(self, character: str) -> bool:
        spans = (span.split("-") for span in self.charset.split())
        return any(int(span[0], 16) <= ord(character) <= int(span[-1], 16) for span in spans)


def _ask_fontconfig(*arguments: str) -> str:
    command = ["fc-match", *arguments]
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="surrogateescape", check=False
        ).stdout
    except OSError as error:
        _log.debug("The installed fonts are unknown: %s", error)
        return ""


@functools.cache
def _installed(face: str) -> list[_InstalledFont]:
    """Those that ReportLab can embed, the best match first."""
    columns = "--format=%{fontformat}\t%{color}\t%{charset}\t%{file}\n"
    listing = _ask_fontconfig("--all", columns, _FACES[face].fontconfig_pattern)
    lines = listing.split("\n")
    embeddable = (line.split("\t", 3) for line in lines if line.startswith("TrueType\tFalse\t"))
    return [_InstalledFont(path, charset) for _, _, charset, path in embeddable]


@functools.cache
def _load(path: str) -> Any:
    try:
        font = TTFont(f"nvmetune-{len(pdfmetrics.getRegisteredFontNames())}", path)
    except (TTFError, OSError) as error:
        _log.debug("The font %s cannot be embedded: %s", path, error)
        return None
    pdfmetrics.registerFont(font)
    return font


def _files_to_try(character: str, face: str) -> Iterator[str]:
    yield from (font.path for font in _installed(face) if font.has(character))
    yield _FACES[face].reportlabs_file


@functools.cache
def _embedded_font_for(character: str, face: str) -> str | None:
    for path in _files_to_try(character, face):
        font = _load(path)
        if font and font.face.charToGlyph.get(ord(character)):
            return str(font.fontName)
    return None


@functools.cache
def _cjk_font_for(character: str) -> str | None:
    for name, encoding in _CJK_FONTS.items():
        if character.encode(encoding, errors="ignore"):
            pdfmetrics.registerFont(UnicodeCIDFont(name))
            return name
    return None


def font_name(face: str) -> str:
    """The face's font for digits and Latin letters."""
    return str(_embedded_font_for("a", face))


def file_of(name: str, text: str) -> str:
    """For a picture. The fonts that a PDF's reader brings have no file, so another stands in."""
    font = pdfmetrics.getFont(name)
    if isinstance(font, TTFont):
        return str(font.face.filename)
    pattern = f"sans:charset={ord(text[0]):x}"
    return _ask_fontconfig("--format=%{file}", pattern) or file_of(font_name("plain"), text)


def runs(text: str, face: str) -> list[tuple[str, str]]:
    """The text in stretches of one font. What no font has is spelled out, as U+1F680."""
    if not _embedded_font_for("→", face):  # Our own sentences must not need the reader's fonts.
        text = text.replace("→", "->")
    pieces = []
    for character in text:
        shown = " " if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") else character
        if font := _embedded_font_for(shown, face) or _cjk_font_for(shown):
            pieces.append((font, shown))
        else:
            pieces.append((font_name(face), f"[U+{ord(shown):04X}]"))
    groups = itertools.groupby(pieces, key=lambda piece: piece[0])
    return [(font, "".join(piece for _, piece in group)) for font, group in groups]


def markup(text: str, face: str) -> str:
    """For a ReportLab paragraph, which would otherwise obey tags in the text."""
    return "".join(
        f'<font name="{font}">{escape(piece)}</font>' for font, piece in runs(text, face)
    )


def width_of(text: str, face: str, size: float) -> float:
    return float(sum(pdfmetrics.stringWidth(piece, font, size) for font, piece in runs(text, face)))


def draw_text(
    canvas: Any,
    at: tuple[float, float],
    text: str,
    size: float,
    *,
    face: str = "plain",
    align: float = 0,
    room: float = 1000,
) -> None:
    """`align` is 0 for left, 0.5 for centred and 1 for right. Text is cut to fit its room."""
    text = text[:300]
    while len(text) > 1 and width_of(text, face, size) > room:
        text = text[:-2] + "…"
    x = at[0] - align * width_of(text, face, size)
    for font, piece in runs(text, face):
        canvas.setFont(font, size)
        canvas.drawString(x, at[1], piece)
        x += pdfmetrics.stringWidth(piece, font, size)
