"""fsync, load-curve and blocks with real fio, and their stored jobs under fio alone."""

import pytest

from tests.support.bare_fio import run_bare


@pytest.fixture
def measure(nvmetune, on_disk):
    def points_of(study, *options):
        briefly = "--size", "8M", "--seconds", "0.5", "--json"
        ran = nvmetune("run", study, "--target", on_disk, *briefly, *options)
        assert ran.status == 0, ran.err
        return ran.json["points"]

    return points_of


def test_each_commit_is_one_write_and_one_flush(measure, on_disk):
    points = measure("fsync", "--depths", "2")

    for point, block_bytes in zip(points, (2300, 4096), strict=True):
        (bare,) = run_bare(point, on_disk)
        writes = bare["write"]["total_ios"]
        assert bare["write"]["io_bytes"] == writes * block_bytes
        assert bare["sync"]["lat_ns"]["N"] == pytest.approx(writes, abs=2)
        assert point["sync"]["samples"] == pytest.approx(point["write"]["samples"], abs=2)


def test_no_more_than_the_offered_rate_is_sent(measure, on_disk):
    _, point = measure("load-curve", "--rate", "400")

    (bare,) = run_bare(point, on_disk)

    assert point["conditions"]["rate_iops"] == pytest.approx(400, rel=0.01)
    assert 0 < point["read"]["samples"] < 300
    assert 0 < bare["read"]["total_ios"] < 300


def test_each_point_reads_its_own_block_size(measure, on_disk):
    points = measure("blocks", "--block-size", "4k,64k", "--depths", "1")

    for point, block_bytes in zip(points, (4096, 65536), strict=True):
        (bare,) = run_bare(point, on_disk)
        # fio counts a request that was in flight at the end of the warm-up in only one of them.
        requests = bare["read"]["io_bytes"] / block_bytes
        assert requests == pytest.approx(bare["read"]["total_ios"], abs=1)
        read = point["read"]
        assert read["mib_s"] * 2**20 / read["iops"] == pytest.approx(block_bytes, rel=0.05)
