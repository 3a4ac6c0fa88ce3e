import pytest

from nvmetune.errors import BadInput
from nvmetune.importing.files import import_files
from nvmetune.results import import_caveats
from tests.support import spdk_outputs
from tests.support.pasting import PASTED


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
        (
            "bdevperf-live.log.txt",
            [("Malloc0", "mixed", 873592.14, 36.52), ("Malloc0 (2)", "read", 525496.54, 1.81)],
        ),
        (
            "bdevperf-table-multicore.txt",
            [("Malloc0", "mixed", 536008.83, 59.5), ("Null0", "mixed", 4331850.46, 7.23)],
        ),
    ],
)
def test_each_run_of_bdevperf_counts_with_its_last_table(imported, name, expected):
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


@pytest.fixture
def points_of(tmp_path):
    def read(text):
        (tmp_path / "out").write_text(text)
        return import_files([str(tmp_path / "out")]).points

    return read


@pytest.mark.parametrize("pasted", [str, *PASTED.values()], ids=["as printed", *PASTED])
def test_each_of_perfs_rows_is_a_point_with_its_own_histogram(points_of, pasted):
    points = points_of(pasted(spdk_outputs.perf(["Disk A", "Disk B"], histograms=True)))

    assert [point.label for point in points] == ["Disk A, core 0", "Disk B, core 1"]
    for point in points:
        assert (point.mixed.iops, point.mixed.mean_us, point.block_size) == (1000, 24.5, 4096)
        assert point.mixed.histogram_ns == {20_000: 1970, 300_000: 30}
        assert (point.mixed.percentiles_us["99"], point.mixed.thin) == (301, ["99"])
        assert point.caveats == []


def test_perf_without_a_histogram_has_no_count_and_says_so(points_of):
    (point,) = points_of(spdk_outputs.perf())

    assert point.has(import_caveats.REQUESTS_NOT_COUNTED)
    assert point.mixed.percentiles_us["99.9"] is None


@pytest.mark.parametrize(("workload", "direction"), [("randread", "read"), ("randrw", "mixed")])
def test_bdevperfs_row_gives_its_load(points_of, workload, direction):
    (point,) = points_of(spdk_outputs.bdevperf(workload))

    assert (point.label, point.block_size, point.iodepth) == ("Disk0", 8192, 4)
    assert {name: s.samples for name, s in point.directions.items()} == {direction: 200_000}
    assert point.conditions.program == "SPDK v24.09"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (spdk_outputs.bdevperf(failures=3), "failed 3 requests a second"),
        (spdk_outputs.bdevperf().partition(" Total")[0], "cut off"),
        (spdk_outputs.perf().partition(" 99.00000%")[0], "cut off"),
        (spdk_outputs.perf(histograms=True).partition("  299.000 -")[0], "cut off"),
        ("Initializing NVMe Controllers\n", "did no I/O"),
    ],
    ids=["failures", "no total", "half a summary", "half a histogram", "no drive"],
)
def test_output_that_would_mislead_is_refused(points_of, text, words):
    with pytest.raises(BadInput, match=words):
        points_of(text)
