"""The quick test and the long write, on a real folder."""

from tests.support.planning import planned


def test_quick_gives_the_grid_and_explains_it(nvmetune, machine, folder):
    quick = (
        "run",
        "quick",
        "--target",
        folder,
        "--size",
        "16M",
        "--seconds",
        "0.3",
        "--rated",
        "read=99k",
    )

    shown = nvmetune(*quick, "-o", folder / "r.json", host=machine.host())

    rows = [line.split() for line in shown.out.splitlines()]
    grid = [row[:2] for row in rows if len(row) == 4 and row[0] in ("SEQ1M", "RND4K")]
    assert grid == [
        ["SEQ1M", "Q8T1"],
        ["SEQ1M", "Q1T1"],
        ["RND4K", "Q32T1"],
        ["RND4K", "Q1T1"],
        ["RND4K", "Q32T16"],
    ]
    assert "against a rated 99,000 MB/s), the limit is" in shown.out
    assert "Not preconditioned" in shown.out


def test_the_default_quick_test_measures_for_ten_seconds_and_needs_no_consent(machine, folder):
    schedule = planned(machine, folder, "quick")

    assert 10 <= schedule.seconds <= 20
    assert not schedule.hazards


def test_a_run_that_ends_by_its_bytes_writes_exactly_those(nvmetune, folder):
    result = nvmetune("run", "sustained", "--target", folder, "--size", "48M", "--json").json

    assert result["points"][0]["write"]["samples"] == 48
    assert "Short write runs" not in " ".join(result["points"][0]["warnings"])
