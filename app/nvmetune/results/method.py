"""How somebody else's benchmark was set up, kept among its point's `figures`."""

from typing import NamedTuple

from nvmetune.results.model import Point

_DIRECT = "direct"
_ASKED_IODEPTH = "asked_iodepth"
_FILE_BYTES = "file_bytes"
_POLLS = "polls"


class Method(NamedTuple):
    """Whatever is None is not known."""

    #: Whether it went past the page cache.
    direct: bool | None = None
    #: For each job. An engine that waits for each request ignores it.
    asked_iodepth: int | None = None
    file_bytes: int | None = None
    #: Whether it keeps its cores full however fast the drive is.
    polls: bool | None = None


def figures_of(
    *,
    direct: bool | None = None,
    asked_iodepth: int | None = None,
    file_bytes: int | None = None,
    polls: bool | None = None,
) -> dict[str, float]:
    values = {
        _DIRECT: direct,
        _ASKED_IODEPTH: asked_iodepth,
        _FILE_BYTES: file_bytes,
        _POLLS: polls,
    }
    return {name: float(value) for name, value in values.items() if value is not None}


def method_of(point: Point) -> Method:
    figures = point.figures
    return Method(
        direct=bool(figures[_DIRECT]) if _DIRECT in figures else None,
        asked_iodepth=int(figures.get(_ASKED_IODEPTH, 0)) or None,
        file_bytes=int(figures.get(_FILE_BYTES, 0)) or None,
        polls=bool(figures[_POLLS]) if _POLLS in figures else None,
    )
