"""SPDK's null device, behind a stand-in for bdevperf's process."""

from nvmetune.measure.backends import local, spdk
from nvmetune.measure.samples import Sample
from nvmetune.results.tally import tally_from
from tests.support.spdk_builds import stand_in

PERF = "build/bin/spdk_nvme_perf"


def test_it_is_the_users_own_choice_and_so_only_qualified(nvmetune, machine, monkeypatch, tmp_path):
    last = Sample(1, 1000, {"read": tally_from({500: 1000}, 1, 4096)})
    monkeypatch.setattr(local, "own_bdevperf", lambda: "bdevperf")
    monkeypatch.setattr(spdk.spdk, "own_bdevperf", lambda: str(stand_in(tmp_path) / PERF))
    monkeypatch.setattr(spdk.SpdkBackend, "run_stream", lambda *_: last)
    study = "run", "sweep", "--target", "spdk:null", "--depths", "1", "--json"

    (point,) = nvmetune(*study, host=machine.host()).json["points"]

    assert [(each["id"], each["voids"]) for each in point["caveats"]] == [("null-device", False)]
    assert point["conditions"]["program"] == "bdevperf of SPDK 26.05"
