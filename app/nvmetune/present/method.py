"""How a result was made and how far it can be trusted, in one line."""

from collections.abc import Iterable

from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import Point, Result, parts_of
from nvmetune.results.soundness import sound
from nvmetune.units import count, format_duration, join_words, some_of


def method_line(result: Result) -> str:
    places = some_of([target.description for target in result.targets], most=2)
    sentences = [f"{places}."] if places else []
    points = sound(result.points)
    if result.layout is Layout.WHY:  # Its probes have lengths and engines of their own.
        points = [point for point in points if Facet.DIRECTION in point.key]
    if result.layout is Layout.WATCH:
        sentences.append("Watched under its own load.")
    elif result.layout is Layout.IMPORTED:
        tools = join_words(dict.fromkeys(file.tool for file in result.imported_files))
        sentences.append(f"Imported from {tools or 'another program'}.")
    elif points:
        sentences += [_runs(points), _confidence(result, points)]
    elif not result.points:
        sentences.append("No load was made.")
    return " ".join(sentences)


def _runs(points: list[Point]) -> str:
    engines = some_of(list(dict.fromkeys(point.engine for point in points)), most=3)
    fewest = min(point.runs for point in points)
    most = max(point.runs for point in points)
    runs = count(most, "run") if fewest == most else f"{fewest} to {most} runs"
    longest_s = max(point.seconds or 0 for point in points)
    length = f" of up to {_length(longest_s)}" if longest_s else ""
    return f"Each figure is from {runs}{length}, with {engines}."


def _length(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 10 else format_duration(seconds)


def _confidence(result: Result, points: Iterable[Point]) -> str:
    if result.verdicts:
        return "A change is called better or worse only with 95% confidence."
    gaps = []
    for point in points:
        rates = [sum(stats.iops for stats in parts_of(run)) for run in point.each_run]
        if len(rates) > 1 and max(rates):
            gaps.append(1 - min(rates) / max(rates))
    if not gaps:
        return "A single run does not show its noise."
    if max(gaps) < 0.01:
        return "Repeated runs agreed within 1%."
    return f"Repeated runs differed by up to {max(gaps):.0%}."
