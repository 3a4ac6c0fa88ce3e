"""Watching the drive's own load from the Measure step."""

import functools
import time

import pytest

from nvmetune.gui import watch_view
from nvmetune.measure.watching.watch import Watch
from nvmetune.results import library
from tests.support.other_loads import DATABASE, DATABASE_BYTES_S, OtherLoads
from tests.support.tracing import histogram_text, install_tracer, trace


class _Unhurried(OtherLoads):
    """Its time passes ten times as fast as ours, which leaves the window room to draw."""

    def sleep(self, seconds):
        time.sleep(seconds / 10)
        super().sleep(seconds)


@pytest.fixture
def page(user, bus, machine, monkeypatch):
    install_tracer(bus, machine)
    loads = _Unhurried(machine)
    loads.on(machine.disk(1), **DATABASE)
    loads.by(800, "<b>postgres", "postgresql.service", DATABASE_BYTES_S, DATABASE_BYTES_S)
    monkeypatch.setattr(watch_view, "Watch", functools.partial(Watch, clock=loads))
    page = user.open(bus.host(machine)).measure_page
    user.go_to("measure")
    user.click(page.watch_button)
    user.wait_to_read("<b>postgres (postgresql.service)")
    return page


def test_it_is_live_and_ends_in_a_result(user, machine, page):
    def shows_latencies():
        """The table is of the last moments only, and a busy window skips some."""
        trace(machine, histogram_text("nvme1n1", "Read", {64: 900, 128: 100}))
        return "nvme1n1 reads" in user.reads()

    user.wait(shows_latencies)

    for figure in ("1,250", "360 µs", "0.56", "<128 µs", "42"):
        assert figure in user.reads().splitlines()
    assert [view.chart.title for view in page.watch_view.charts.views] == [
        "IOPS over time",
        "MB/s over time",
        "Mean latency over time",
        "Latency histogram",
    ]

    user.click(page.watch_view.stop_button)

    user.wait_to_read("nvme1n1 served 1,250 requests a second")
    assert user.window.step == "results"
    assert not (machine.root / "tracer").exists()


def test_changes_are_applied_and_undone_while_it_goes_on(user, machine, page):
    governor = "sys/devices/system/cpu/cpufreq/policy0/scaling_governor"
    scheduler = f"{machine.disk(1)}/queue/scheduler"
    before = machine.read(governor), machine.read(scheduler)

    user.go_to("checklist")
    user.apply()
    applied = machine.read(governor), machine.read(scheduler)
    user.go_to("measure")
    user.click(user.window.undo_button)
    user.wait(lambda: (machine.read(governor), machine.read(scheduler)) == before)

    assert applied != before
    assert page.watch_view.is_running
    assert page.watch_view.isVisible()


def test_with_iostats_off_it_says_so(user, machine, page):
    machine.write(f"{machine.disk(1)}/queue/iostats", 0)

    user.wait_to_read("its iostats setting is off")

    assert "not counted" in user.reads()


def test_closing_the_window_saves_it(user, page):
    user.window.close()

    assert [entry.summary.study for entry in library.entries()] == ["watch"]
