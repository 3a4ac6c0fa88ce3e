"""etcd's check says no more than the number of flushes allows."""

import pytest

from nvmetune.results import caveats
from nvmetune.results.commits import of_etcds_load
from nvmetune.results.model import EtcdCheck, Point
from nvmetune.results.tally import stats_of, tally_from


def appends(flushes, slow):
    latencies_ns = {2_000_000: flushes - slow, 30_000_000: slow}
    sync = tally_from({ns: hits for ns, hits in latencies_ns.items() if hits}, 10, 0)
    return Point(
        label="etcd",
        engine="psync",
        workload="append",
        jobs=1,
        iodepth=1,
        block_size=2300,
        runs=1,
        write=stats_of([tally_from({10_000: flushes}, 10, 2300)]),
        sync=stats_of([sync]),
    )


@pytest.mark.parametrize(
    ("flushes", "slow", "verdict"),
    [
        (1, 0, EtcdCheck.UNDECIDED),
        (2, 2, EtcdCheck.FAILED),
        (25, 25, EtcdCheck.FAILED),
        (25, 1, EtcdCheck.UNDECIDED),
        (25, 3, EtcdCheck.FAILED),
        (999, 0, EtcdCheck.UNDECIDED),
        (1000, 0, EtcdCheck.PASSED),
        (1000, 2, EtcdCheck.PASSED),
        (1000, 9, EtcdCheck.UNDECIDED),
        (1000, 12, EtcdCheck.UNDECIDED),
        (1000, 20, EtcdCheck.FAILED),
        (9999, 9999, EtcdCheck.FAILED),
        (10_029, 100, EtcdCheck.PASSED),
        (10_029, 101, EtcdCheck.FAILED),
    ],
)
def test_the_verdict_follows_the_count_of_slow_flushes(flushes, slow, verdict):
    assert of_etcds_load([appends(flushes, slow)]).against_etcds_limit is verdict


def test_void_figures_get_no_verdict():
    point = appends(10_029, 0)
    point.add_caveats(caveats.CACHE_ANSWERED())

    assert of_etcds_load([point]) is None
