"""The live view keeps out of the way of a load that has every core."""

import pytest

from tests.model.drives import GEN4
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
    assert len(point.timeline) >= 23
