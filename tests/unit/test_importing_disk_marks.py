from pathlib import Path

import pytest

from nvmetune.errors import BadInput
from nvmetune.importing.files import import_files
from nvmetune.results.pairing import pair_points
from tests.support.disk_mark_reports import CRYSTAL_3, CRYSTAL_6, CRYSTAL_8
from tests.support.pasting import PASTED

KDISKMARK = (Path(__file__).parent / "import_samples/kdiskmark-report.txt").read_text()


@pytest.fixture
def imported(tmp_path):
    def read(text):
        (tmp_path / "report.txt").write_text(text)
        return import_files([str(tmp_path / "report.txt")])

    return read


def rows(result):
    return [(p.label, p.workload, round(p.iops), round(p.mb_s, 1)) for p in result.points]


def test_each_test_is_a_point_with_its_load(imported):
    result = imported(CRYSTAL_8)

    assert rows(result) == [
        ("SEQ1M Q8T1 read", "read", 6000, 6291.5),
        ("RND4K Q32T16 read", "randread", 900_000, 3686.4),
        ("SEQ128K Q32T1 write", "write", 40_000, 5242.9),
        ("RND4K Q1T1 write", "randwrite", 0, 0),
        ("RND4K Q1T1 mix", "randrw70", 20_000, 81.9),
    ]
    deep = result.points[1]
    assert (deep.jobs, deep.iodepth, deep.seconds, deep.read.mean_us) == (16, 32, 5, 560)
    assert result.imported_files[0].tool == "CrystalDiskMark 8.0.5"
    assert (result.started, result.totals) == ("2025-01-06T09:41:00", [])


def test_older_releases_name_the_direction_in_each_row(imported):
    assert rows(imported(CRYSTAL_6 + CRYSTAL_3)) == [
        ("SEQ Q32T1 read", "read", 0, 500),
        ("RND4K Q8T8 write", "randwrite", 50_000, 204.8),
        ("SEQ Q1T1 write", "write", 0, 200),
        ("RND512K Q1T1 read", "randread", 500, 262.1),
        ("RND4K Q32T1 read", "randread", 40_000, 163.8),
    ]


def test_kdiskmarks_speed_is_in_true_megabytes(imported):
    assert imported(KDISKMARK).points[0].mb_s == pytest.approx(3000 * 2**20 / 1e6)


def test_the_points_pair_with_the_quick_tests(imported, nvmetune, tmp_path):
    planned = nvmetune("run", "quick", "--target", tmp_path, "--dry-run", "--json").json

    labels = {point.label for point in imported(KDISKMARK).points}

    assert labels < {point["label"] for point in planned["points"]}
    assert len(pair_points(imported(KDISKMARK).points, imported(CRYSTAL_8).points)) == 2


def test_two_reports_are_never_averaged(imported):
    other = KDISKMARK.replace("3072.000", "2048.000").replace("3000.0", "2000.0")

    points = imported(KDISKMARK + other).points

    assert [point.runs for point in points] == [1] * 8
    assert (points[4].label, points[4].iops) == ("SEQ1M Q8T1 read (2)", 2000)


@pytest.mark.parametrize(
    "pasted", [*PASTED.values(), lambda text: text.replace(".0", ",0")], ids=[*PASTED, "commas"]
)
def test_a_pasted_copy_says_the_same(imported, pasted):
    assert imported(pasted(KDISKMARK)).points == imported(KDISKMARK).points


def test_a_speed_that_its_iops_contradict_is_void(imported):
    point = imported(CRYSTAL_8.replace("6291.456", "9291.456")).points[0]

    assert [caveat.id for caveat in point.voiding_caveats] == ["impossible-figures"]


def test_figures_typed_beside_a_row_get_a_remark(imported):
    result = imported(CRYSTAL_8.replace("<  1330.00 us>", " 104.858 MB/s [ 100.0 IOPS]"))

    assert "Figures at line 5 " in result.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CRYSTAL_8.partition("000.0 IOPS] <   560")[0], "cut off"),
        (CRYSTAL_8.replace("[Read]", ""), r"lacks the \[Read\]"),
    ],
)
def test_half_a_report_is_refused(imported, text, words):
    with pytest.raises(BadInput, match=words):
        imported(text)
