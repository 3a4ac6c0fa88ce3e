"""`interference` and `idle` in the real window, by clicks and keys."""

import pypdf
import pytest

from tests.model.drives import GEN4
from tests.model.reading import close_to
from tests.model.test_in_window import figures_in, measure_by_clicks


def exported(user, path):
    user.click(user.window.results_page.exports.pdf_button)
    user.choose_file(path)
    user.wait_to_read(path.name)
    return " ".join(page.extract_text() for page in pypdf.PdfReader(path).pages)


def test_freezes_during_a_copy(user, model, tmp_path):
    said = measure_by_clicks(user, model(GEN4), "Freezes during a copy", 1, copy_bytes="1G")

    pattern = r"small reads take ([0-9]+) times as long \(([0-9.]+) ms against ([0-9.]+) µs"
    times, beside_ms, alone_us = figures_in(said, pattern)
    assert beside_ms == pytest.approx(GEN4.behind_writer["none"] / 1000, rel=0.1)
    assert times == close_to(1000 * beside_ms / alone_us)
    assert "the longest stall of flushes" in said
    assert "How long a small request waits" in exported(user, tmp_path / "r.pdf")


def test_the_cost_of_power_saving(user, model, tmp_path):
    machine = model(GEN4)
    machine.set_most_reports(200)

    said = measure_by_clicks(user, machine, "Cost of power saving", 1, pauses_us="1 ms 200ms, 3s")

    assert "The drive shows 2 sleep states." in said
    (wake_ms,) = figures_in(said, r"([0-9.]+) ms\nto wake after 3 s")
    assert wake_ms == pytest.approx(GEN4.sleep_states[1].wake_us / 1000, rel=0.1)
    assert "Sleep states" in exported(user, tmp_path / "r.pdf")
