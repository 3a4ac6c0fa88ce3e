"""The live view keeps out of the way of a load that has every core."""

import pytest

from tests.model.drives import GEN4
from tests.model.reading import close_to
from tests.support.planning import planned, session_of


@pytest.mark.parametrize(("depth", "is_sparing"), [(1, False), (4, True)])
def test_progress_is_shown_seldom_where_the_load_leaves_no_cpu(model, depth, is_sparing):
    machine = model(GEN4, cores=4)
    machine.set_most_reports(40)
    schedule = planned(machine, machine.folder, depths=(depth,), seconds=5)
    shown = []

    def on_progress(progress):
        if progress.running:
            shown.append((progress.running.read.samples, progress.is_in_the_way))

    (point,) = session_of(schedule, on_progress).run().result.points

    assert len(shown) in (range(3, 5) if is_sparing else range(23, 28))
    assert shown[0][1] == is_sparing
    assert shown[-1] == (point.read.samples, False)


@pytest.mark.parametrize(
    ("options", "slice_s"),
    [
        (("--depths", "3"), 0.2),
        (("--depths", "4"), 1),
        (("--depths", "4", "--seconds", "1"), 0.45),
        (("--depths", "8", "--engine", "psync"), 0.2),
        (("--depths", "4", "--rate", "1000"), 0.2),
    ],
    ids=["a core to spare", "every core", "a short run", "shared cores", "an offered rate"],
)
def test_fio_reports_seldom_where_that_would_show_in_the_tail(model, measure, options, slice_s):
    machine = model(GEN4, cores=4)
    machine.set_most_reports(40)

    result = measure(machine, "custom", "--seconds", "5", "--repeats", "1", *options)

    (point,) = result["points"]
    assert max(seconds for _, seconds, *_ in point["timeline"]) == close_to(slice_s)
    assert point["voided_by"] == []


def test_a_run_whose_reports_come_seldom_is_announced_before_the_first(model):
    machine = model(GEN4, cores=4)
    schedule = planned(machine, machine.folder, depths=(4,), seconds=3)
    shown = []

    session_of(schedule, shown.append).run()

    first = next(each for each in shown if each.activity.startswith("Measuring QD 4"))
    assert first.timeline == []


def test_a_pause_between_seldom_reports_is_still_seen(model, measure):
    machine = model(GEN4, cores=4)
    machine.set_most_reports(40)
    machine.during("randread", after_s=2, pause_s=2)

    result = measure(machine, "sweep", "--depths", "4", "--seconds", "5", "--repeats", "1")

    assert len([job for job in machine.jobs if "qd4]" in job]) == 2
    assert result["points"][0]["runs"] == 1
