import json

import pytest

from nvmetune.errors import BadInput
from nvmetune.importing.files import import_files
from nvmetune.measure.spdk_reports import decode_histogram
from nvmetune.results.histogram import percentiles_ns
from tests.support.pasting import PASTED
from tests.support.spdk_builds import needs_spdk


@pytest.fixture
def imported(shared):
    return lambda name: import_files([str(shared / "spdk-samples" / name)]).points


def test_perfs_rows_add_up_to_its_total_once(imported):
    points = imported("perf-multicore.txt")

    assert [point.label[-14:] for point in points] == ["NSID 1, core 0", "NSID 2, core 1"]
    assert sum(point.mixed.iops for point in points) == pytest.approx(26975.33)
    assert (points[1].mixed.mean_us, points[1].block_size) == (8489.39, 4096)
    assert points[0].mixed.percentiles_us["50"] < points[1].mixed.percentiles_us["50"]


def test_perfs_buckets_give_the_count_that_its_percentiles_are_judged_by(imported):
    (point,) = imported("perf-LL-piped.txt")

    stats = point.mixed
    assert (
        stats.samples == sum(stats.histogram_ns.values()) == pytest.approx(3 * 11965.57, rel=0.01)
    )
    assert (stats.percentiles_us["99"], stats.percentiles_us["99.99"]) == (1135.981, None)
    assert stats.thin == ["99.9"]


@pytest.mark.parametrize("name", ["perf-L-piped.txt", "perf-L-pty.txt", "perf-LL-pty.txt"])
def test_perf_reads_alike_from_a_pipe_and_a_terminal(imported, name):
    (point,) = imported(name)

    assert point.mixed.min_us < point.mixed.percentiles_us["50"] < point.mixed.max_us


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bdevperf-table.txt", [("Malloc0", "read", 831017.25, 1.11)]),
        ("bdevperf-live.log.txt", [("Malloc0", "read", 525496.54, 1.81)]),
        (
            "bdevperf-table-multicore.txt",
            [("Malloc0", "mixed", 536008.83, 59.5), ("Null0", "mixed", 4331850.46, 7.23)],
        ),
    ],
)
def test_bdevperfs_last_real_table_counts(imported, name, expected):
    found = [
        (p.label, d, s.iops, s.mean_us) for p in imported(name) for d, s in p.directions.items()
    ]

    assert found == expected


@pytest.mark.parametrize(
    "name",
    [
        "perf-no-controller.txt",
        "perf-wrong-nqn.txt",
        "bdevperf-no-bdev-hang.txt",
        "nvmf_tgt.log.txt",
    ],
)
def test_a_run_that_did_no_io_is_refused(imported, name):
    with pytest.raises(BadInput, match="did no I/O"):
        imported(name)


@pytest.mark.parametrize(
    "last_words", [b"NSID 1 from core", b"Total    ", b"99.00000%", b"   15.284 -"]
)
def test_output_that_is_cut_off_is_refused(shared, tmp_path, last_words):
    content = (shared / "spdk-samples/perf-LL-piped.txt").read_bytes()
    (tmp_path / "cut").write_bytes(content[: content.index(last_words) + len(last_words)])

    with pytest.raises(BadInput, match="cut off"):
        import_files([str(tmp_path / "cut")])


@pytest.mark.parametrize("name", ["perf-LL-piped.txt", "bdevperf-table.txt"])
@pytest.mark.parametrize("pasted", [*PASTED.values(), str.rstrip], ids=[*PASTED, "no last newline"])
def test_a_pasted_copy_says_the_same(imported, shared, tmp_path, name, pasted):
    (tmp_path / name).write_text(pasted((shared / "spdk-samples" / name).read_text()))

    assert import_files([str(tmp_path / name)]).points == imported(name)


def test_bdevperfs_live_histogram_gives_its_own_median(shared):
    calls = map(json.loads, (shared / "spdk-samples/bdevperf-live.jsonl").read_text().splitlines())
    replies = [call["response"].get("result") for call in calls if "response" in call]
    decoded = [
        dict(decode_histogram(r)) for r in replies if isinstance(r, dict) and "histogram" in r
    ]

    assert percentiles_ns([each for each in decoded if each][-1])["50"] == 24_258


@needs_spdk
def test_anyone_can_try_the_null_device(nvmetune):
    study = "run", "sweep", "--target", "spdk:null", "--seconds", "1", "--depths", "1", "--json"

    (point,) = nvmetune(*study).json["points"]

    assert sum(point["read"]["histogram_ns"].values()) > 10_000
    assert "touches no drive" in point["voided_by"][0]
