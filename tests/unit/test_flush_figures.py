"""Flushes are a direction of their own: shown wherever they are present, and in no total."""

import copy
import csv
import io

import pypdf
import pytest

from nvmetune.present.headline import headline
from nvmetune.present.report import spreadsheet
from nvmetune.present.report.export import ReportOptions, render_report
from nvmetune.present.tables.drives import spread_table
from nvmetune.present.tables.figures import figures_table, percentile_table
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.results.comparing import compare
from nvmetune.results.limits import check_limits, parse_limit
from tests.support.results import made_up_result, runs_at, with_flushes


@pytest.fixture
def result(machine):
    return with_flushes(made_up_result(machine))


def give_runs(result, flush_rates):
    for point in result.points:
        writes = runs_at(1000, 1001, 999, direction="write")
        flushes = runs_at(*flush_rates, direction="sync")
        point.each_run = [write | flush for write, flush in zip(writes, flushes, strict=True)]
    return result


def test_flushes_count_in_no_total(result):
    point = give_runs(result, (500, 500, 500)).points[0]

    assert (point.iops, point.mean_us) == (100_000, pytest.approx(8.155))
    assert spread_table(result).rows[0][3] == "1,000"


def test_the_tables_and_the_csv_give_flushes_a_row(result):
    rows = list(csv.DictReader(io.StringIO(spreadsheet.render([result]).decode())))

    assert figures_table(result).rows[1] == [
        "QD 1, sync",
        "1 × 1",
        "100,000",
        "–",
        "5,000",
        "15,000",
    ]
    assert percentile_table(result).rows[1][:3] == ["QD 1, sync", "100,000", "5,000"]
    assert [row["direction"] for row in rows] == ["write", "sync", "write", "sync"]
    assert (rows[1]["p99_us"], rows[1]["mib_s"]) == ("15000", "")


def test_the_first_page_leads_with_the_wait_for_a_flush(result):
    lead = headline(result)
    page = (
        pypdf.PdfReader(io.BytesIO(render_report([result], "pdf", ReportOptions())))
        .pages[0]
        .extract_text()
    )

    assert "Each flush took another 5.00 ms." in lead.answer
    assert [figure.value for figure in lead.figures[2:]] == ["5.00 ms", "15.0 ms"]
    assert "15.0 ms" in page


@pytest.mark.parametrize(("bound", "passed"), [("10k", False), ("20k", True)])
def test_a_limit_can_be_set_on_flushes(result, bound, passed):
    (check,) = check_limits([parse_limit(f"sync.p99_us <= {bound} at QD 1")], result.points)

    assert (check.value, check.passed) == (15_000, passed)


def test_slower_flushes_show_in_a_comparison(result):
    before = give_runs(copy.deepcopy(result), (200, 201, 199))
    after = give_runs(result, (100, 101, 99))

    verdicts = compare(before, after).verdicts

    assert {v.verdict for v in verdicts if v.metric == "sync.mean_us"} == {"worse"}
    assert ["", "mean latency of flushes", "worse"] in [
        r[:3] for r in verdicts_table(verdicts).rows
    ]
