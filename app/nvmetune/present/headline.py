"""A result in plain words, for the screen, the terminal and the PDF's first page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nvmetune.checklist.finding import FIX, MANUAL
from nvmetune.present.layouts import presentation_of
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.standing import standing_verdicts
from nvmetune.present.verdict_words import verdicts_sentence
from nvmetune.quantities import show_size
from nvmetune.results import caveats, judging, limits, metrics
from nvmetune.results.ceilings import has_large_blocks
from nvmetune.results.curves import ends_a_rising_curve, is_knee
from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.import_caveats import IMPOSSIBLE_LATENCIES
from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import SYNC, Drop, Point, Result, Stats, Verdict
from nvmetune.results.offer import Offer, OfferedChange
from nvmetune.results.soundness import contradiction, has_figures, sound, void_reasons
from nvmetune.units import count, format_latency, format_number, format_size, join_words, some_of
from nvmetune_core.fio.workloads import WORKLOADS

_MOST_FIGURES = 4
_TOLD_WITH_THE_ANSWER = (caveats.VIRTUAL_MACHINE.id, IMPOSSIBLE_LATENCIES.id)
_PLURALS = {"read": "reads", "write": "writes", "trim": "trims", SYNC: "flushes"}


class Headline(NamedTuple):
    subject: str
    answer: str
    #: What limits the drive.
    explanation: str | None
    figures: list[Figure]
    #: What a reader must know before trusting the figures.
    reservations: list[str]


def headline(result: Result) -> Headline:
    subject = ", ".join(dict.fromkeys(target.title for target in result.targets)) or result.title
    points = sound(result.whole_points)
    verdicts = standing_verdicts(result)
    deciding = [verdict for verdict in verdicts if verdict.primary]
    reservations = _reservations(result, points)
    own = presentation_of(result.layout)
    if deciding:
        # A conclusion that was drawn from a verdict falls with it.
        conclusion = result.conclusion if verdicts == result.verdicts else None
        answer = conclusion or verdicts_sentence(deciding)
        figures = _proven_changes(deciding)
        judged = [each for each in deciding if not judging.is_refused(each)]
        reservations += dict.fromkeys(each.remark for each in judged if each.remark)
    elif points:
        # The first release drew the grid's conclusion from void cells too.
        is_tainted = result.layout is Layout.GRID and any(each.is_void for each in result.points)
        conclusion = None if is_tainted else result.conclusion
        answer = conclusion or (own.answer or _peak_answer)(result, points)
        figures = (own.figures or _figures)(result, points)
    else:
        answer = _without_figures(result, own)
        figures = []
    if result.layout is not Layout.USERS_OWN:  # There it is the conclusion.
        answer = f"{limits.outcome(result)} {answer}".lstrip()
    explanation = result.explanation if points else None
    return Headline(subject, answer, explanation, figures, reservations)


def no_figure_sentence(points: Iterable[Point]) -> str:
    return " ".join(["There is no figure to give.", *void_reasons(points)])


def unfinished_sentence(result: Result) -> str:
    return f"The study did not finish. {result.ended_by or 'It was cut off.'}"


def offer_lines(offer: Offer) -> list[str]:
    def listed(changes: Iterable[OfferedChange]) -> str:
        return "; ".join(dict.fromkeys(f"{each.title}: {each.value}" for each in changes))

    everyday = offer.chosen()
    drastic = offer.held_back()
    lines = []
    if everyday:
        lead = "Part of the tuning that was better" if drastic else "Worth keeping"
        lines.append(f"{lead}: {listed(everyday)}.")
    if drastic:
        lines.append(
            f"For a benchmark only, and kept only if you name them: {listed(drastic)}. The gain "
            "was measured with them, and may be smaller or gone without."
        )
    costs: dict[str, str] = {}
    for each in offer.changes:
        if each.cost:
            costs.setdefault(each.cost, f"{each.title}: {each.cost}")
    return [*lines, offer.power, *costs.values()]


def remarks(result: Result) -> list[str]:
    """A reason that many points share is given once."""
    labels = defaultdict(list)
    for each in result.skipped:
        labels[each.reason].append(each.label)
    return result.notes + [
        f"Not measured: {some_of(names)}. {why}" for why, names in labels.items()
    ]


def preconditioning(result: Result) -> list[str]:
    """Each target's state at the start, and at its last point where that differs."""
    lines = []
    for place, target in enumerate(result.targets):
        later = [
            p.preconditioning for p in result.points if p.target == place and p.preconditioning
        ]
        first = target.preconditioning
        last = later[-1] if later else first
        state = first if first == last else f"At the start: {first} At the last point: {last}"
        if state:
            lines.append(f"Drive {place + 1}: {state}" if len(result.targets) > 1 else state)
    return lines


def checklist_sentence(result: Result) -> str | None:
    if not result.findings:
        return None
    tally = Counter(finding.status for finding in result.findings)
    parts = []
    if tally[FIX]:
        parts.append(f"{count(tally[FIX], 'setting')} that nvmetune could still improve")
    if tally[MANUAL]:
        parts.append(f"{count(tally[MANUAL], 'point')} that only the owner can change")
    return f"The {result.profile} checklist found {', and '.join(parts) or 'nothing to change'}."


def warnings_by_text(result: Result) -> list[tuple[str, str]]:
    """Each warning once, with the points that it concerns."""
    labels = defaultdict(list)
    for point in result.points:
        for caveat in point.caveats:
            labels[caveat.text].append(point.label)
    return [
        (warning, "All points" if len(names) == len(result.points) > 1 else some_of(names))
        for warning, names in labels.items()
    ]


def describe_load(point: Point) -> str:
    workload = WORKLOADS[point.workload].title if point.workload in WORKLOADS else point.workload
    return f"{show_size(point.block_size)} {workload}".strip()


def _without_figures(result: Result, own: Presentation) -> str:
    lead = own.answer_without_figures(result) if own.answer_without_figures else ""
    if not void_reasons(filter(has_figures, result.whole_points)):
        return lead or result.conclusion or "Nothing was measured."
    # Such a conclusion says why the limits were missed, and quotes no figure.
    is_about_limits = result.layout is Layout.USERS_OWN and result.limits
    if result.conclusion and is_about_limits and not any(check.passed for check in result.limits):
        return result.conclusion
    return f"{lead} {no_figure_sentence(result.whole_points)}".lstrip()


def _reservations(result: Result, sound_points: list[Point]) -> list[str]:
    lines = []
    if not result.complete:
        lines.append(unfinished_sentence(result))
    if sound_points:  # Otherwise the answer says so.
        labels = defaultdict(list)
        for point in filter(has_figures, result.whole_points):
            if reasons := void_reasons([point]):
                labels[" ".join(reasons)].append(point.label)
        lines += [f"No figure for {some_of(names)}. {why}" for why, names in labels.items()]
    lines += dict.fromkeys(
        caveat.text
        for point in sound_points
        for caveat in point.caveats
        if caveat.id in _TOLD_WITH_THE_ANSWER
    )
    for point in sound_points:
        if how := contradiction(point):
            lines.append(f"The latencies of {point.label} are impossible, and left out: {how}.")
    for counters in result.counters:
        if worsened := counters.worsened:
            names = join_words(name.replace("_", " ") for name in worsened)
            lines.append(f"During the study, {counters.drive} counted more {names}.")
    return lines


def _proven_changes(deciding: list[Verdict]) -> list[Figure]:
    proven = [each for each in deciding if each.verdict.is_a_change]
    return [
        Figure(
            judging.signed(each.change_percent or 0),
            f"{metrics.title_of(each.metric)}, {each.verdict.words}: {each.label}",
        )
        for each in proven[:_MOST_FIGURES]
    ]


def _drop_figures(drop: Drop) -> list[Figure]:
    """The mean of a run with a drop in it is neither of its speeds."""
    return [
        Figure(f"{format_number(drop.burst_mb_s)} MB/s", "in a burst"),
        Figure(format_size(drop.after_bytes), "written before it slowed"),
        Figure(
            f"{format_number(drop.sustained_mb_s)} MB/s", "when hot" if drop.hot else "sustained"
        ),
    ]


def _lightest(points: list[Point]) -> Point | None:
    """The one whose latencies are quoted."""
    possible = [p for p in points if not contradiction(p) and not p.has(IMPOSSIBLE_LATENCIES)]
    return min(possible, key=lambda point: (point.depth, point.mean_us), default=None)


def _figures(result: Result, points: list[Point]) -> list[Figure]:
    def figure(value: str, meaning: str, point: Point) -> Figure:
        return Figure(value, f"{meaning} ({point.label})")

    if result.drop:
        return _drop_figures(result.drop)
    points = [point for point in points if point.read and not point.write] or points
    peak = max(points, key=lambda point: point.iops)
    fastest = max(points, key=lambda point: point.mb_s)
    figures = []
    if result.is_of_paging:
        figures.append(figure(format_number(peak.iops), "accesses a second", peak))
    elif peak.iops:
        if result.layout is not Layout.LONG_WRITE:
            rate = format_number(peak.iops)
            figures.append(figure(rate, f"IOPS {_bound_words(result, peak)}", peak))
        speed = f"{format_number(fastest.mb_s)} MB/s"
        figures.append(figure(speed, _bound_words(result, fastest), fastest))
    lightest = _lightest(points)
    if lightest is None:
        return figures
    # A program that flushes waits for the flush, far longer than for its write.
    if lightest.sync and lightest.sync.mean_us:
        mean = format_latency(lightest.sync.mean_us)
        figures.append(figure(mean, "mean latency of flushes", lightest))
    elif lightest.mean_us:
        figures.append(figure(format_latency(lightest.mean_us), "mean latency", lightest))
    if tail := _tail_of(lightest):
        figures.append(figure(tail.value, tail.meaning, lightest))
    return figures


def _bound_words(result: Result, point: Point) -> str:
    if point.met_its_offered_rate:
        return "at the offered rate"
    if point.has(caveats.BURST):
        return "in a burst"
    if result.layout is Layout.LONG_WRITE:
        return "on average"
    return "and still rising" if ends_a_rising_curve(result, point) else "at most"


def _tail_of(point: Point) -> Figure | None:
    """The slowest direction's, at the deepest percentile that is solid in all of them."""
    directions: dict[str, Stats] = {SYNC: point.sync} if point.sync else point.directions
    if "mixed" in directions:
        directions = {"mixed": directions["mixed"]}
    for name in reversed(PERCENTILES):
        latencies = {
            direction: latency_us
            for direction, stats in directions.items()
            if (latency_us := stats.percentiles_us.get(name)) and name not in stats.thin
        }
        if latencies and len(latencies) == len(directions):
            slowest = max(latencies, key=lambda direction: latencies[direction])
            what = "requests"
            if len(directions) > 1 or slowest == SYNC:
                what = _PLURALS[slowest]
            return Figure(format_latency(latencies[slowest]), f"for {name}% of {what}")
    return None


def _peak_answer(result: Result, points: list[Point]) -> str:
    peak = max(points, key=lambda point: point.iops)
    lightest = _lightest(points)
    flush_us = lightest.sync.mean_us if lightest and lightest.sync else None
    if not peak.iops:
        if not lightest or not flush_us:
            return "It only flushed, and the time for that was not kept."
        return f"Each flush took {format_latency(flush_us)} on average at {lightest.label}."
    rate = f"{format_number(peak.iops)} requests a second"
    has_no_drive = not peak.traits.touches_drive or peak.has(caveats.NULL_DEVICE)
    if has_no_drive and not peak.met_its_offered_rate:
        return f"With no drive involved, this CPU can issue up to {rate} ({peak.label})."
    words = f"It reached {rate}"
    if peak.offered_iops:
        words = f"With {peak.offered_iops:,} offered, it served {rate}"
    elif peak.has(caveats.BURST):
        words = f"In a burst, it reached {rate}"
    if Facet.LOAD not in peak.key and peak.block_size:
        words += f" of {describe_load(peak)}"
    if has_large_blocks(peak):
        words += f" ({format_number(peak.mb_s)} MB/s)"
    words += f" at {peak.label}"
    if lightest and lightest.mean_us:
        mean = format_latency(lightest.mean_us)
        words += f", and answered in {mean} on average at {lightest.label}"
    sentences = [f"{words}."]
    if flush_us:
        sentences.append(f"Each flush took another {format_latency(flush_us)}.")
    fastest = max(points, key=lambda point: point.mb_s)
    if has_large_blocks(fastest) and not has_large_blocks(peak):
        how = " in a burst" if fastest.has(caveats.BURST) else ""
        speed = f"{format_number(fastest.mb_s)} MB/s{how}"
        sentences.append(f"Large blocks reached {speed} at {fastest.label}.")
    knee = next((p for p in points if p.series == peak.series and is_knee(result, p)), None)
    if ends_a_rising_curve(result, peak):
        sentences.append("It was still rising at the deepest queue, so it has no knee yet.")
    elif knee and not peak.met_its_offered_rate:
        sentences.append(f"The knee is at {knee.label}: deeper queues add little but waiting.")
    return " ".join(sentences)
