"""Commits a second, and how long their flushes take."""

from collections.abc import Sequence

from nvmetune.present.charts.axes import latency_axis, linear_axis, named_notation, names_axis
from nvmetune.present.charts.model import BLUE, ORANGE, RED, Chart, Mark, Series, Style
from nvmetune.results.commits import ETCD_LIMIT_US, Commits


def commits_chart(readings: Sequence[Commits]) -> Chart:
    rates = [each.per_second for each in readings]
    rows = [-place for place in range(len(readings))]
    return Chart(
        title="Commits a second",
        x=linear_axis("Commits a second", rates, named_notation("commits a second")),
        y=names_axis([each.point.label for each in readings]),
        series=[Series(xs=rates, ys=rows, colour=BLUE, style=Style.BARS)],
    )


def flush_times_chart(readings: Sequence[Commits]) -> Chart:
    means = {-place: each.flush_us for place, each in enumerate(readings)}
    tails = {-place: us for place, each in enumerate(readings) if (us := each.flush_p99_us)}
    series = [
        Series(name=name, xs=list(times.values()), ys=list(times), colour=colour, style=Style.RINGS)
        for name, times, colour in (("Mean", means, BLUE), ("p99", tails, ORANGE))
        if times
    ]
    return Chart(
        title="Flushes against etcd's limit",
        x=latency_axis("Latency of a flush", [*means.values(), *tails.values(), ETCD_LIMIT_US]),
        y=names_axis([each.point.label for each in readings]),
        series=series,
        marks=[Mark(name="etcd's limit for p99", x=ETCD_LIMIT_US, colour=RED)],
    )
