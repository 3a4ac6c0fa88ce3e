"""Each point's stored job gives the point's own figures, on a drive with hardly any noise."""

import pytest

from tests.model.drives import GEN3
from tests.model.reading import close_to
from tests.model.stand_in.kernel import FIO
from tests.support.bare_fio import run_bare

STUDIES = {
    "fsync": ("--depths", "4"),
    "load-curve": ("--rate", "20k,300k"),
    "blocks": ("--block-size", "4k,1m", "--depths", "8"),
    "interference": (),
    "idle": ("--pauses", "1ms,200ms"),
}


@pytest.mark.parametrize("study", STUDIES)
def test_a_studys_points_agree_with_their_stored_jobs(model, measure, study):
    machine = model(GEN3)

    points = measure(machine, study, *STUDIES[study], "--repeats", "1")["points"]

    assert len(points) >= 2
    for point in points:
        machine.rest(600)
        own, *beside = run_bare(point, machine.folder, fio=machine.root / FIO)
        for direction in ("read", "write", "sync"):
            latency = own[direction]["lat_ns"]
            assert bool(latency["N"]) == bool(point[direction])
            if point[direction]:
                within = 0.03 if latency["N"] > 100 else 0.2
                assert point[direction]["mean_us"] == pytest.approx(latency["mean"] / 1e3, within)
        served = "read" if point["read"] else "write"
        assert point[served]["iops"] == close_to(own[served]["iops"])
        writers_mb_s = sum(entry["write"]["bw_bytes"] for entry in beside) / 1e6
        assert point["figures"].get("background_mb_s", 0) == close_to(writers_mb_s)
