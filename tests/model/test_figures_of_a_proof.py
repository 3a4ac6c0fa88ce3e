"""One proof has one set of before and after figures, however a stalled run skews their mean."""

import pytest

from nvmetune.present.charts.standard import result_charts
from nvmetune.results import store
from nvmetune.units import format_number
from tests.model.drives import GEN3


def test_a_stalled_run_does_not_give_a_second_set_of_figures(
    model, nvmetune, host_with_helper, tmp_path
):
    machine = model(GEN3, cores=4)
    machine.set_most_reports(1)
    machine.during("read", after_s=0.4, stall_s=0.7)
    options = "--only", "governor", "--repeats", "6", "-o", tmp_path / "r.json"

    ran = nvmetune(
        "run", "prove", "--target", machine.folder, *options, host=host_with_helper(machine)
    )

    said = " ".join(ran.out.split())
    result = store.load(str(tmp_path / "r.json"))
    points = [point for point in result.points if point.workload == "read"]
    verdict = next(each for each in result.verdicts if each.before_label == points[0].label)
    assert abs(points[1].iops / points[0].iops - 1) > 0.08  # The plain means differ by the stall.
    assert verdict.change_percent == pytest.approx(0, abs=3)
    assert 100 * (verdict.after / verdict.before - 1) == pytest.approx(
        verdict.change_percent, abs=0.01
    )
    _, bars, *_ = result_charts(result, 8)
    for point, iops in zip(points, (verdict.before, verdict.after), strict=True):
        assert f"{point.label} 1 × 8 {format_number(iops)} " in said
        assert pytest.approx(iops * 2**20 / 1e6) in [x for each in bars.series for x in each.xs]
