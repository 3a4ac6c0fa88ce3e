"""The ways into one drive, from the quickest to the slowest."""

from nvmetune.present.layouts.presentation import Presentation
from nvmetune.results.cpu_use import cpu_text
from nvmetune.results.model import Point, Result
from nvmetune.units import format_latency


def _answer(_: Result, points: list[Point]) -> str:
    least = min(point.depth for point in points)
    ranked = sorted((p for p in points if p.depth == least), key=lambda point: point.mean_us)
    first, last = (
        f"{p.label}: {format_latency(p.mean_us)} at {cpu_text(p)}% of one core"
        for p in (ranked[0], ranked[-1])
    )
    return f"The lowest mean latency was with {first}. The highest was with {last}."


PRESENTATION = Presentation(answer=_answer)
