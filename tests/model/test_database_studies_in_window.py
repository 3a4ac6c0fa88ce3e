"""fsync, load-curve and blocks in the real window, by clicks and keys."""

import pytest

from nvmetune.gui.plots import ChartGrid
from tests.model.drives import GEN3
from tests.model.reading import close_to
from tests.model.test_in_window import figures_in, measure_by_clicks


@pytest.fixture
def drawn_live(user, monkeypatch):
    """The titles of the charts that had something in them during the run."""
    titles = set()
    draw = ChartGrid.draw

    def watched(grid, charts):
        if grid is user.window.measure_page.charts:
            titles.update(chart.title for chart in charts if chart.series)
        draw(grid, charts)

    monkeypatch.setattr(ChartGrid, "draw", watched)
    return titles


def test_commits(user, model, drawn_live):
    machine = model(GEN3._replace(flush_us=80_000))

    said = measure_by_clicks(user, machine, "Database commits", 3, depths="1,8")

    assert "It fails etcd's check" in said
    assert figures_in(said, r"a flush took ([0-9.]+) ms") == [close_to(80)]
    assert "8 writers\t" in said
    assert "Commits a second" in drawn_live


def test_the_load_curve(user, model, drawn_live):
    fields = {"p99_us": "2ms", "rates_iops": "20k,100k,1M"}

    said = measure_by_clicks(user, model(GEN3), "Latency at a load", 1, **fields)

    assert figures_in(said, r"kept p99 within 2 ms is ([0-9,]+) requests") == [close_to(100_000)]
    assert "rate not met\t" in said
    assert "Latency against the offered rate" in drawn_live


def test_block_sizes(user, model, drawn_live):
    said = measure_by_clicks(user, model(GEN3), "Block sizes", 1, block_sizes="4k-64k", depths="32")

    assert "16 KiB is the smallest block that reaches full speed" in said
    assert "MB/s against block size" in drawn_live
