"""Offered rates and flushes come out true."""

import pytest

from tests.model.drives import GEN4


@pytest.mark.parametrize("workload", ["randread", "randrw70"])
def test_an_offered_rate_is_shared_among_jobs_and_directions(model, measure, workload):
    options = "--depths", "16", "--rate", "20000", "--workload", workload

    (point,) = measure(model(GEN4), "sweep", *options)["points"]

    served = sum(point[direction]["iops"] for direction in ("read", "write") if point[direction])
    assert (point["jobs"], served) == (8, pytest.approx(20_000, rel=0.01))
    assert point["conditions"]["rate_iops"] == 20_000
    assert "rate-not-met" not in [caveat["id"] for caveat in point["caveats"]]


def test_a_rate_that_several_runs_missed_is_told_once(model, measure):
    (point,) = measure(model(GEN4), "sweep", "--depths", "1", "--rate", "900000")["points"]

    assert point["runs"] == 3
    assert [caveat["id"] for caveat in point["caveats"]].count("rate-not-met") == 1


def test_a_curve_at_an_offered_rate_has_no_knee(model, measure):
    result = measure(model(GEN4), "sweep", "--depths", "1,2,4", "--rate", "1000")

    assert [point["knee"] for point in result["points"]] == [False] * 3


def test_a_flush_is_a_direction_of_its_own_and_counts_in_no_total(model, measure):
    result = measure(model(GEN4), "sweep", "--depths", "1", "--workload", "flush")

    (point,) = result["points"]
    commit_us = point["write"]["mean_us"] + point["sync"]["mean_us"]
    assert point["sync"]["mean_us"] > point["write"]["mean_us"]
    assert point["write"]["iops"] == pytest.approx(1e6 / commit_us, rel=0.05)
    assert point["timeline"][-1][2] == pytest.approx(point["write"]["iops"], rel=0.1)
    assert (point["engine"], result["format"]) == ("psync", 2)


def test_flushes_are_refused_with_an_engine_that_would_not_wait_for_them(model, run):
    refused = run(model(GEN4), "sweep", "--workload", "flush", "--engine", "libaio")

    assert (refused.status, "takes the engine psync or pvsync2" in refused.err) == (2, True)
