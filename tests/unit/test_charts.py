"""The description that both the window and the PDF draw."""

import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from nvmetune.machine.target_summary import TargetKind
from nvmetune.present.charts.axes import MOST_TICKS, latency_axis, linear_axis, time_axis
from nvmetune.present.charts.latency import spread_charts
from nvmetune.present.charts.rates import IOPS, as_bars
from nvmetune.present.charts.standard import live_charts, overlay_charts, result_charts
from nvmetune.present.report.export import ReportOptions, write_report
from nvmetune.results.keys import Axis, Facet, Layout
from nvmetune.results.model import Drop, Slice
from tests.support.results import made_up_result


def by_title(charts):
    return {chart.title: chart for chart in charts}


@settings(derandomize=True, database=None, deadline=None)
@given(
    values=st.lists(st.floats(1e-3, 1e15), min_size=1, max_size=5),
    start=st.floats(0, 0.999),
    share=st.floats(0.001, 1),
)
def test_any_part_of_an_axis_has_a_few_ticks_that_differ(values, start, share):
    for whole in (linear_axis("", values), latency_axis("", values), time_axis(max(values))):
        assert all(0 <= whole.position(value) <= 1 for value in values)
        part = whole.between(whole.value_at(start), whole.value_at(min(start + share, 1)))

        ticks = part.ticks()

        assert 2 <= len(ticks) <= MOST_TICKS
        assert len({tick.text for tick in ticks}) == len(ticks)
        assert all(-1e-6 <= part.position(tick.value) <= 1 + 1e-6 for tick in ticks)


def test_a_long_write_keeps_its_seconds_and_shows_them_as_hours(machine):
    result = made_up_result(machine)
    result.study = "renamed"
    result.layout = Layout.LONG_WRITE
    result.points[1].timeline = [Slice(at_s=14_400, seconds=1, iops=1000, mean_us=8)]
    result.drop = Drop(at_s=7200, after_bytes=1, burst_mb_s=2, sustained_mb_s=1, hot=False)

    chart = result_charts(result, 4)[0]

    assert chart.series[0].xs == [1, 14_400]
    assert [(mark.name, mark.x) for mark in chart.marks] == [("Drop", 7200)]
    assert chart.x.title == "Hours"
    assert (7200, "2") in chart.x.ticks()


def test_the_pdf_draws_the_ticks_of_the_same_description(machine, tmp_path):
    result = made_up_result(machine)
    chart = result_charts(result, 4)[0]

    write_report([result], str(tmp_path / "r.pdf"), "pdf", ReportOptions())

    lines = pypdf.PdfReader(tmp_path / "r.pdf").pages[0].extract_text().splitlines()
    assert [tick.text for tick in chart.y.ticks()] == ["0", "50k", "100k", "150k", "200k", "250k"]
    assert {tick.text for tick in (*chart.y.ticks(), *chart.right.ticks())} <= set(lines)


def test_the_percentile_curve_is_in_percent_and_microseconds(machine):
    chart = by_title(result_charts(made_up_result(machine), 4))["Latency percentiles"]

    solid = chart.series[0]

    assert (solid.xs, solid.ys) == (pytest.approx([99]), [8])
    assert chart.read_out(99, 8, (400, 300)) == "QD 1 · p99.0 · 8.00 µs"


@pytest.mark.parametrize(
    ("axis", "titles"),
    [
        (Axis.BLOCK_SIZE, ["MB/s against block size"]),
        (Axis.CORES, ["IOPS and latency against cores"]),
        (Axis.DEPTH, ["IOPS and latency against queue depth", "Latency against IOPS"]),
    ],
)
def test_the_axis_decides_the_main_charts(machine, axis, titles):
    result = replace(made_up_result(machine), axis=axis)

    assert list(by_title(result_charts(result, 4)))[:-3] == titles


def test_flushes_are_drawn_beside_the_writes_own_latency(machine):
    result = made_up_result(machine)
    for point, mean_us in zip(result.points, (1500, 1600), strict=True):
        point.sync = replace(point.read, mean_us=mean_us)

    for chart in result_charts(result, 4)[:2]:
        (flushes,) = (series for series in chart.series if series.name == "Flush")
        assert flushes.ys == [1500, 1600]
        assert chart.y_axis_of(flushes).describe(1600) == "1.60 ms"
        assert chart.y_axis_of(flushes).high >= 1600


def test_paging_counts_accesses_and_leaves_a_users_words_alone(machine):
    result = made_up_result(machine)
    result.targets[0].kind = TargetKind.MEMORY
    result.points[0].series = "my IOPS run"

    chart = result_charts(result, 4)[0]

    assert (chart.y.title, chart.y.describe(1000)) == ("Accesses/s", "1,000 accesses/s")
    assert "my IOPS run" in [series.name for series in chart.series]


def test_an_overlay_pairs_points_by_their_keys_whatever_their_labels(machine):
    def result_with(*keys_and_labels):
        result = replace(made_up_result(machine), axis=Axis.NONE)
        for point, (depth, label) in zip(result.points, keys_and_labels, strict=True):
            point.key = {Facet.DEPTH: depth}
            point.label = label
        return result

    first = result_with(("QD 1", "shallow"), ("QD 2", "deep"))
    second = result_with(("QD 2", "two"), ("QD 1", "one"))

    charts = by_title(overlay_charts([first, second], 4))

    assert charts["IOPS"].y.names == ("A: shallow", "B: one", "A: deep", "B: two")
    assert [each.name for each in charts["Latency histogram"].series] == ["A: shallow", "B: one"]


def test_the_arms_of_a_comparison_are_drawn_together_and_in_their_own_colours(machine):
    first = made_up_result(machine).points[0]
    points = [
        replace(first, label=f"QD {n}, {arm}", series=arm, key={"depth": f"QD {n}", Facet.ARM: arm})
        for n in (1, 8, 32)
        for arm in ("original", "tuned")
    ]

    histogram, _ = spread_charts(points, 4)

    drawn = [each.name for each in histogram.series]
    assert drawn == ["QD 1, original", "QD 1, tuned", "QD 32, original", "QD 32, tuned"]
    assert histogram.title.endswith("(4 of 6)")
    bars = as_bars(points, IOPS).series
    assert [(each.name, each.colour) for each in bars] == [("original", 0), ("tuned", 1)]


def test_one_slow_request_in_a_million_shows_in_the_histogram(machine):
    point = made_up_result(machine).points[0]
    point.read.histogram_ns = {10_000: 999_999, 50_000_000: 1}

    histogram, _ = spread_charts([point], 4)

    slow = min(share for share in histogram.series[0].ys if share)
    assert histogram.y.describe(slow) == "0.0001%"
    assert 0.05 < histogram.y.position(slow) < 1


def test_the_time_axis_shows_where_points_change_and_their_cpu_and_heat(machine):
    result = made_up_result(machine)
    for place, point in enumerate(result.points):
        point.cpu_percent = 30 * (place + 1)
        point.timeline = [Slice(2 * place + n, 1, 100, 1, celsius=40 + place) for n in (1, 2)]

    charts = {chart.title: chart for chart in result_charts(result, 4)}

    assert [mark.x for mark in charts["IOPS over time"].marks] == [2]
    drawn = [(each.xs, each.ys) for each in charts["CPU use over time"].series]
    assert drawn == [([0, 2], [30, 30]), ([2, 4], [60, 60]), ([1, 2, 3, 4], [40, 40, 41, 41])]


def test_the_last_runs_curve_stays_in_the_live_chart(machine):
    result = made_up_result(machine)

    _, main, *_ = live_charts(result.points[:1], [], [], Axis.DEPTH, 4, earlier=result.points)

    curves = {each.name: len(each.xs) for each in main.series if each.name}
    assert curves == {"Last run": 2, "This run": 1}
