"""Any mix, a rate, and lists of sizes and depths work wherever one plain value does."""

import json

import pytest

from nvmetune.present.charts.standard import result_charts
from nvmetune.results import store
from nvmetune.studies import STUDIES
from nvmetune_core.fio.stream import Stream
from nvmetune_core.spdk import launch
from nvmetune_core.spdk.devices import Device
from tests.model.drives import GEN3, GEN4
from tests.model.reading import close_to, mb_s

BY_SIZE = "MB/s against block size"


def labels(result):
    return [point["label"] for point in result["points"]]


def chart_titles(path):
    return [chart.title for chart in result_charts(store.load(str(path)), most_curves=4)]


@pytest.mark.parametrize(("workload", "share"), [("randrw90", 0.9), ("rw50", 0.5), ("RW1", 0.01)])
def test_a_mix_reads_its_share(model, measure, workload, share):
    options = "--workload", workload, "--depths", "4", "--repeats", "1"

    (point,) = measure(model(GEN4), "sweep", *options)["points"]

    reads, writes = point["read"]["iops"], point["write"]["iops"]
    assert reads / (reads + writes) == close_to(share)
    assert point["workload"] == workload.lower()


def test_only_a_mixs_writes_count_in_the_write_budget(model, run):
    machine = model(GEN4)
    options = "--workload", "rw90", "--depths", "32", "--seconds", "20", "--size", "16M"

    planned = run(machine, "sweep", *options, "--dry-run").json
    ran = run(machine, "sweep", *options)

    assert ran.status == 0
    assert 0.8 * planned["write_bytes"] < machine.written_bytes < planned["write_bytes"]


def test_a_mix_of_only_reads_is_the_plain_workload(model, measure):
    (point,) = measure(model(GEN4), "sweep", "--workload", "randrw100", "--depths", "1")["points"]

    assert (point["workload"], point["write"]) == ("randread", None)


@pytest.mark.parametrize("workload", ["randrw", "randrw101", "rw-5", "rw05"])
def test_a_mix_that_is_none_is_refused_with_an_example(model, run, workload):
    refused = run(model(GEN4), "sweep", "--workload", workload)

    assert (refused.status, "such as randrw90 or rw50" in refused.err) == (2, True)


def test_each_study_that_takes_a_workload_takes_a_rate():
    without = {
        study.name
        for study in STUDIES.values()
        if {"--workload", "--rate"} & {option.flag for option in study.options} == {"--workload"}
    }

    assert without == {"precondition"}  # Its workload is the one that will come afterwards.


def test_a_list_of_sizes_at_one_depth_is_a_curve_against_block_size(model, measure, tmp_path):
    options = "--block-size", "4k,64K-1M", "--depths", "32", "--repeats", "1"

    result = measure(model(GEN3), "sweep", *options, "-o", tmp_path / "r.json")

    points = result["points"]
    assert labels(result) == [
        f"{size}, QD 32" for size in ["4K", "64K", "128K", "256K", "512K", "1M"]
    ]
    assert [point["x"] for point in points] == [4, 64, 128, 256, 512, 1024]
    assert {(point["axis"], point["series"]) for point in points} == {
        ("Block size, KiB", "Random read, QD 32")
    }
    assert mb_s(points[-1]["read"]) == close_to(GEN3.read_mb_s)
    assert chart_titles(tmp_path / "r.json")[0] == BY_SIZE


def test_sizes_and_depths_together_get_both_charts(model, measure, tmp_path):
    options = "--block-size", "4k,16k", "--depths", "1-4", "--repeats", "1"

    result = measure(model(GEN3), "sweep", *options, "-o", tmp_path / "r.json")

    assert labels(result) == [f"{size}, QD {n}" for size in ("4K", "16K") for n in (1, 2, 4)]
    titles = chart_titles(tmp_path / "r.json")
    assert ("queue depth" in titles[0], BY_SIZE in titles) == (True, True)


def test_a_study_of_one_depth_gets_a_curve_for_each_in_a_list(model, run):
    planned = run(model(GEN4, cores=4), "cores", "--depths", "8,32", "--dry-run").json

    assert labels(planned)[::4] == ["1 core, QD 8 each", "1 core, QD 32 each"]
    assert [point["iodepth"] for point in planned["points"]] == [8] * 4 + [32] * 4


def test_a_study_of_one_size_says_so(model, run):
    refused = run(model(GEN4), "sustained", "--block-size", "4k,16k")

    assert (refused.status, "takes one block size" in refused.err) == (2, True)


def test_an_engine_of_the_studys_own_that_cannot_flush_costs_only_its_point(model, measure):
    result = measure(model(GEN4), "modes", "--workload", "flush", "--repeats", "1")

    assert labels(result) == ["pvsync2"]
    assert "takes the engine psync" in result["skipped"][-1]["reason"]


def test_a_request_that_was_stored_with_one_block_size_resumes(model, measure, nvmetune, tmp_path):
    machine = model(GEN4)
    path = tmp_path / "r.json"
    stored = measure(machine, "sweep", "--block-size", "16k", "--depths", "1,2", "--repeats", "1")
    del stored["request"]["block_sizes"]
    stored["request"]["block_bytes"] = 16384
    path.write_text(json.dumps(stored | {"complete": False, "points": stored["points"][:1]}))

    resumed = nvmetune("run", "--resume", path, "--json", host=machine.host()).json

    assert [point["block_size"] for point in resumed["points"]] == [16384] * 2


def test_a_study_file_takes_mixes_rates_and_ranges(model, measure, tmp_path):
    (tmp_path / "s.toml").write_text(
        'workloads = "randrw90"\ndepths = 16\nrates = ["10k", 40000]\narrivals = "random"\n'
        'repeats = 1\nlimits = "read.p99_us <= 5ms at 4K random 90/10"\n'
    )

    result = measure(model(GEN4), "custom", "--file", tmp_path / "s.toml")

    for point, wanted in zip(result["points"], (10_000, 40_000), strict=True):
        offered = point["conditions"]["rate_iops"]
        assert point["label"] == f"4K random 90/10, QD 16, {offered} IOPS offered"
        assert point["read"]["iops"] + point["write"]["iops"] == close_to(wanted)
        assert (point["x"], point["conditions"]["arrivals"]) == (offered, "random")
    assert [check["passed"] for check in result["limits"]] == [True, True]


def test_a_study_files_sweep_over_sizes_is_charted_against_them(model, measure, tmp_path):
    (tmp_path / "s.toml").write_text('block_sizes = "4k-32k"\nrepeats = 1\n')
    file = "--file", tmp_path / "s.toml"

    result = measure(model(GEN4), "custom", *file, "--rate", "2k", "-o", tmp_path / "r.json")

    assert [point["block_size"] for point in result["points"]] == [4096, 8192, 16384, 32768]
    assert [point["read"]["iops"] for point in result["points"]] == [close_to(2000)] * 4
    assert chart_titles(tmp_path / "r.json")[0] == BY_SIZE


def test_root_runs_a_mix_at_a_rate_on_a_whole_drive(model, measure_drive):
    machine = model(GEN4, spare=True)
    load = "--workload", "rw25", "--rate", "8000", "--depths", "8", "--repeats", "1"

    (point,) = measure_drive(machine, "sweep", *load, "--erase", machine.drive.serial)["points"]

    assert (point["read"]["iops"], point["write"]["iops"]) == close_to((2000, 6000))


def test_a_fabric_takes_a_rate_and_a_list_of_depths(model, measure_drive):
    machine = model(GEN4, spare=True, cores=4)
    load = "--workload", "randread", "--rate", "3000", "--depths", "1,2", "--repeats", "1"

    result = measure_drive(machine, "tcp-host-cores", *load, "--erase", machine.drive.serial)

    assert {point["iodepth"] for point in result["points"]} == {1, 2}
    assert all(point["read"]["iops"] == close_to(3000) for point in result["points"])


@pytest.mark.parametrize(("workload", "words"), [("rw50", "rw -M 50"), ("randrw9", "randrw -M 9")])
def test_spdks_programs_get_the_mix(workload, words):
    stream = Stream(workload, "spdk-perf", 4096, jobs=1, iodepth=8, runtime_ms=1000, cpus=(0,))
    drive = Device("0000:01:00.0", 1, 1 << 30)

    assert f"-w {words} " in " ".join(launch.arguments(stream, [drive]))


def test_other_arrivals_make_another_load(model, measure, nvmetune, tmp_path):
    machine = model(GEN4)
    loads = {"even": ("--rate", "100"), "random": ("--rate", "100", "--arrivals", "random")}
    for name, options in loads.items():
        measure(machine, "custom", *options, "-o", tmp_path / f"{name}.json")

    said = nvmetune("compare", tmp_path / "even.json", tmp_path / "random.json").out

    assert "They are different loads" in " ".join(said.split())
