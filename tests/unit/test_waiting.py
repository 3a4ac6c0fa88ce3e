"""The bound on p99 holds against simulated queues, in which each request's whole wait is known."""

import functools

import pytest

from nvmetune.results import caveats
from nvmetune.results.waiting import p99_with_wait_us
from tests.support.simulated_queue import Drive, simulate

PEAK = 10_000


def steady(dice, _):
    return 800e-6 * dice.lognormvariate(-0.02, 0.2)


def with_outliers(dice, at_s):
    return 20e-3 if dice.random() < 0.002 else steady(dice, at_s)


def stalling(every_s, for_s):
    return lambda dice, at_s: steady(dice, at_s) + max(0, for_s - (at_s + 0.15) % every_s)


def slowing(from_s, to_s, times):
    return lambda dice, at_s: steady(dice, at_s) * (times if from_s <= at_s < to_s else 1)


DRIVES = {
    "steady": Drive(8, steady, PEAK),
    "one-at-a-time": Drive(1, lambda dice, _: dice.expovariate(PEAK), PEAK),
    "outliers": Drive(8, with_outliers, PEAK / 1.05),
    "one-stall": Drive(8, stalling(every_s=1.2, for_s=0.1), PEAK),
    "many-stalls": Drive(8, stalling(every_s=0.25, for_s=0.01), PEAK * 0.96),
    "slow-between-two-reports": Drive(8, slowing(1.02, 1.12, times=4), PEAK),
    "slow-for-long": Drive(8, slowing(0.5, 1.1, times=1.6), PEAK),
    "crawling": Drive(8, slowing(0.3, 0.6, times=10), PEAK),
}


@functools.cache
def bound_and_run(name, share, jobs, iodepth):
    drive = DRIVES[name]
    run = simulate(drive, round(share * PEAK), jobs, iodepth, seconds=1.4, seed=0)
    return p99_with_wait_us(run.point, drive.peak_iops)["read"], run


@pytest.mark.parametrize("name", DRIVES)
@pytest.mark.parametrize(("jobs", "iodepth"), [(8, 32), (8, 2), (64, 1)])
def test_the_true_p99_is_never_above_the_bound(name, jobs, iodepth):
    for share in (0.1, 0.6, 0.97):
        bound_us, run = bound_and_run(name, share, jobs, iodepth)

        # Latencies are kept to three digits, as fio's are to under 1%.
        assert run.true_p99_us <= 1.01 * bound_us, share


@pytest.mark.parametrize("name", DRIVES)
def test_the_bound_is_near_enough_to_be_of_use(name):
    for share in (0.1, 0.6):
        bound_us, run = bound_and_run(name, share, 8, 32)

        assert bound_us <= 3.5 * run.true_p99_us, share


def test_a_stall_that_fios_own_p99_hides_is_in_the_bound():
    bound_us, run = bound_and_run("one-stall", 0.6, 8, 2)

    assert run.point.read.percentiles_us["99"] < 3000
    assert 50_000 < run.true_p99_us < bound_us


def test_a_rate_that_was_not_met_has_no_bound():
    point = simulate(DRIVES["steady"], 2 * PEAK, jobs=8, iodepth=32, seconds=1, seed=0).point
    point.add_caveats(caveats.RATE_NOT_MET(offered="20,000"))

    assert p99_with_wait_us(point, PEAK) == {}
