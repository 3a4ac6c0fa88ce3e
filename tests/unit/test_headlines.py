"""Headlines of results that other programs, or an earlier release, have left."""

import copy
import csv

import pytest
from msgspec.structs import replace

from nvmetune.present.headline import headline
from nvmetune.present.report import spreadsheet
from nvmetune.present.report.privacy import anonymous
from nvmetune.present.tables.figures import figures_table
from nvmetune.present.tables.standard import tables_of
from nvmetune.results import caveats
from nvmetune.results.comparing import compare
from nvmetune.results.keys import Facet, Layout
from tests.support.results import made_up_result, sequential_point, with_flushes


@pytest.fixture
def result(machine):
    return made_up_result(machine)


@pytest.fixture
def together(result):
    """Two entries of 100,000 IOPS that ran at once."""
    first, second = result.points
    total = replace(first, jobs=2, read=second.read)
    parts = [replace(first, label=name, total=0) for name in ("one", "two")]
    return replace(result, points=parts, totals=[total])


def test_impossible_latencies_never_become_the_headline(result):
    del result.points[1]
    result.points[0].read.percentiles_us["99.9"] = 5_000_000

    lead = headline(result)

    assert [figure.value for figure in lead.figures] == ["100,000", "410 MB/s"]
    assert "answered in" not in lead.answer
    assert "The latencies of QD 1 are impossible" in lead.reservations[0]


@pytest.mark.parametrize(
    ("caveat", "is_answered"),
    [(caveats.BLANK_BLOCKS(share="100%"), True), (caveats.CACHE_ANSWERED(), False)],
)
def test_a_blank_drive_has_no_speed_and_still_shows_that_it_polls(result, caveat, is_answered):
    result.layout = Layout.POLLING
    result.points[1].engine = "io_uring-polled"
    for point in result.points:
        point.caveats = [caveat]
        point.interrupts_per_io = 0.002

    lead = headline(result)

    assert lead.figures == []
    assert "There is no figure to give" in lead.answer
    assert lead.answer.startswith("Polling happens: 0.002") == is_answered


def test_an_older_knee_at_the_end_of_a_rising_curve_is_not_shown(result):
    result.points[1].knee = True

    assert "still rising" in headline(result).answer
    assert [row[0] for row in figures_table(result).rows] == ["QD 1", "QD 2"]


def test_entries_that_ran_together_are_told_by_their_total(together):
    assert headline(together).answer.startswith("It reached 200,000 requests a second")
    assert [(row[0], row[2]) for row in figures_table(together).rows] == [
        ("one", "100,000"),
        ("two", "100,000"),
        ("QD 1 (total)", "200,000"),
    ]
    *_, total = csv.DictReader(spreadsheet.render([together]).decode("utf-8-sig").splitlines())
    assert total["is_total"] == "True"


def test_entries_that_ran_together_are_compared_by_their_total(result, together):
    verdict, *_ = compare(result, together).verdicts

    assert (verdict.label, verdict.change_percent) == ("QD 1", 100)


def test_large_blocks_are_told_beside_small_ones(result):
    result.points.append(sequential_point(3000, label="SEQ1M"))

    assert "Large blocks reached 3,000 MB/s at SEQ1M." in headline(result).answer


def test_a_null_device_is_not_compared_with_a_drive(result):
    null = copy.deepcopy(result)
    for point in null.points:
        point.add_caveats(caveats.NULL_DEVICE())

    assert headline(null).answer.startswith("With no drive involved")
    assert {each.change_percent for each in compare(result, null).verdicts} == {None}
    assert {each.change_percent for each in compare(null, null).verdicts} == {0}


def test_a_job_that_only_flushed_is_told_by_its_flushes(result):
    for point in with_flushes(result).points:
        point.write = None

    lead = headline(result)

    assert lead.answer == "Each flush took 5.00 ms on average at QD 1."
    assert lead.figures[0].value == "5.00 ms"


def test_a_users_job_has_no_ceilings_and_its_section_does_not_name_the_host(result):
    result.layout = Layout.USERS_OWN
    result.host_name = "vault"
    result.points = [
        sequential_point(
            1000, label="vault", step="vault", key={Facet.STEP: "vault"}, job="[vault]"
        )
    ]

    (hidden,) = anonymous([result])

    assert "Ceilings" not in [table.title for table in tables_of(result)]
    assert "vault" not in str(hidden.points)
    assert "at [host 1]" in headline(hidden).answer
