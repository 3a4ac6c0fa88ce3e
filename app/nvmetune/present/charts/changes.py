"""What comparisons found: each change in percent as a dot, on a line that spans its interval."""

from collections.abc import Sequence

from nvmetune.present.charts.axes import Notation, linear_axis, names_axis
from nvmetune.present.charts.model import BLUE, GREEN, GREY, RED, Chart, Mark, Series, Style
from nvmetune.results import judging, metrics
from nvmetune.results.model import Verdict, VerdictKind

_COLOURS = {VerdictKind.BETTER: GREEN, VerdictKind.WORSE: RED, VerdictKind.NO_DIFFERENCE: BLUE}
_PERCENT = Notation(judging.signed, "{:+.9g}%".format)
_LEAST_PERCENT = 2.0
#: An early interval can be vast. Beyond this many times the largest change, it runs off the edge.
_FARTHEST_END = 4


def changes_chart(verdicts: Sequence[Verdict]) -> Chart:
    known = [(each, each.change_percent) for each in verdicts if each.change_percent is not None]
    reach = _FARTHEST_END * max([_LEAST_PERCENT, *(abs(change) for _, change in known)])
    shown = [-_LEAST_PERCENT, _LEAST_PERCENT]
    for verdict, change in known:
        shown.append(change)
        shown += [min(max(end, -reach), reach) for end in verdict.interval_percent or ()]

    series = []
    in_legend = set()
    for place, (verdict, change) in enumerate(known):
        colour = _COLOURS.get(verdict.verdict, GREY)
        if verdict.interval_percent:
            series.append(Series(xs=verdict.interval_percent, ys=[-place, -place], colour=colour))
        name = ""
        if verdict.verdict not in in_legend:
            in_legend.add(verdict.verdict)
            name = verdict.verdict.words
        series.append(
            Series(name=name, xs=[change], ys=[-place], colour=colour, style=Style.MARKERS)
        )

    # A metric's id is its direction and its figure, as in read.iops.
    figures = {verdict.metric.partition(".")[2] for verdict, _ in known}
    figure_titles = [metrics.title_of(verdict.metric) for verdict, _ in known]
    if len(figures) == 1:
        title = f"Change in {figure_titles[0]}"
        names = [verdict.label for verdict, _ in known]
    elif len({verdict.label for verdict, _ in known}) > 1:
        title = "Change in rate, or in latency (*)"
        names = [
            each.label if metrics.higher_is_better(each.metric) else f"{each.label} *"
            for each, _ in known
        ]
    else:
        title = "Change"
        names = figure_titles
    return Chart(
        title=title,
        x=linear_axis("Change, with its interval", shown, _PERCENT),
        y=names_axis(names),
        series=series,
        marks=[Mark(x=0)],
    )
