"""What holds a point back."""

import pytest

from nvmetune.causes.explaining import NoCause, explain, limit_of
from nvmetune.results import caveats, ceilings
from nvmetune.results.model import Result, Slice
from tests.support.results import made_up_result, sequential_point, with_flushes

RATED = {"read": 7000}
NOT_MET = caveats.RATE_NOT_MET(offered="1,050")
HOT = caveats.AT_TEMPERATURE_LIMIT()


def limit_alone(point, rated):
    return limit_of(Result(1, "sweep", True, machine=None, points=[point], rated=rated), point)


def timeline(cool_iops, hot_iops):
    return [Slice(1, 1, cool_iops, 8), Slice(2, 1, hot_iops, 8, hot=True)]


@pytest.mark.parametrize(
    ("point", "limiter", "evidence"),
    [
        (sequential_point(3400), "link", "3,500 MB/s"),
        (sequential_point(1700, link_limit_iops=1800), "uplink", "1,800 MB/s"),
        (sequential_point(1000, cpu_percent=98), "cpu", "98.0% of one core"),
        (sequential_point(1000, jobs=32, cpus="0-1", cpu_percent=196), "cpu", "of 200%"),
        (sequential_point(1000, engine="null"), NoCause.NO_DRIVE, "no drive"),
        (sequential_point(1000, caveats.NO_DRIVE(what="It")), NoCause.NO_DRIVE, "no drive"),
        (sequential_point(1000, iodepth=1), "queue-depth", "one request"),
        (sequential_point(1000), NoCause.UNEXPLAINED, "29% full and CPU use was 20.0%"),
        (sequential_point(9000), NoCause.CACHE, "did not reach"),
        (sequential_point(1000, caveats.CACHE_ANSWERED()), NoCause.CACHE, "did not reach"),
        (sequential_point(1000, caveats.FASTER_THAN_LINK()), NoCause.CACHE, "did not reach"),
        (sequential_point(900, caveats.AT_TEMPERATURE_LIMIT(), celsius=84), "heat", "84 °C"),
        (sequential_point(1000, engine="spdk-perf"), NoCause.DRIVE_OR_SPDK, "cores study"),
        (sequential_point(1000, rate_iops=1000), NoCause.OFFERED_RATE, "all of the 1,000"),
        (sequential_point(1000, rate_iops=1000, engine="null"), NoCause.OFFERED_RATE, "1,000"),
        (sequential_point(3400, NOT_MET, rate_iops=9000), "link", "3,500 MB/s"),
        (sequential_point(1000, NOT_MET, rate_iops=1050), NoCause.UNEXPLAINED, "29% full"),
        (
            sequential_point(1000, own_link_iops=None, link_limit_iops=None),
            NoCause.UNEXPLAINED,
            "not known",
        ),
    ],
)
def test_what_limits_a_point(point, limiter, evidence):
    found = limit_alone(point, RATED)

    assert found.id == limiter
    assert evidence in found.evidence


@pytest.mark.parametrize("engine", ["io_uring-polled", "io_uring-sqpoll", "pvsync2-polled"])
def test_an_engine_that_spins_is_not_held_back_by_its_full_core(engine):
    point = sequential_point(1000, cpu_percent=100, engine=engine)

    assert limit_alone(point, RATED).id == NoCause.UNEXPLAINED


def test_a_layer_in_the_path_is_named():
    point = sequential_point(1000, caveats.LAYER_IN_PATH(layer="encrypted volume"))

    assert limit_alone(point, RATED).words == "the drive or the encrypted volume on it"


def test_a_drive_that_meets_its_rating_is_told_so():
    found = limit_alone(sequential_point(1900), {"read": 2000})

    assert "95% of its rated 2,000 MB/s" in found.evidence


@pytest.mark.parametrize(("rate_iops", "is_blamed"), [(0, True), (1000, False)])
def test_a_drive_that_served_the_offered_rate_is_not_held_against_its_rating(
    machine, rate_iops, is_blamed
):
    result = made_up_result(machine)
    result.points = [sequential_point(1000, rate_iops=rate_iops)]
    result.rated = RATED

    explanation = explain(result)

    assert ("rated 7,000" in explanation) == ("unexplained" in explanation) == is_blamed


def test_writes_that_wait_for_flushes_are_held_back_by_them(machine):
    assert "each flush: each took 5.00 ms" in explain(with_flushes(made_up_result(machine)))


@pytest.mark.parametrize(("mb_s", "ceiling"), [(3449, "3,500"), (3500, "3,500"), (3640, "3,700")])
def test_a_links_ceiling_is_never_below_the_measurement(mb_s, ceiling):
    point = sequential_point(mb_s, own_link_iops=3440, link_limit_iops=3440)

    assert limit_alone(point, {}).evidence == f"it carries about {ceiling} MB/s at most"


def test_the_cpus_ceiling_counts_every_core_of_the_load():
    point = sequential_point(1000, cpu_percent=100, figures={"load_cores": 2})

    assert ceilings.ceilings_of(point, {}).cpu == 2000
    assert "100% of one core, out of 200% on 2 cores" in limit_alone(point, {}).evidence


@pytest.mark.parametrize(
    ("found", "limiter"), [((caveats.CPU_BOUND(),), "cpu"), ((), NoCause.UNEXPLAINED)]
)
def test_cores_that_other_programs_filled_are_not_the_limit(found, limiter):
    point = sequential_point(1000, *found, cpu_percent=99, figures={"load_cores": 1})

    assert limit_alone(point, {}).id == limiter


def test_a_hot_drive_at_its_rating_is_warned_and_not_said_to_have_slowed(machine):
    result = made_up_result(machine)
    result.points = [sequential_point(2000, caveats.AT_TEMPERATURE_LIMIT(), celsius=84)]
    result.rated = {"read": 2000}

    explanation = explain(result)

    assert "meets its rating" in explanation
    assert explanation.endswith("It reached its temperature limit, and a longer load may slow it.")


@pytest.mark.parametrize("depth", [1, 8])
def test_a_drive_at_its_temperature_limit_that_kept_its_speed_is_not_told_heat(depth):
    point = sequential_point(2500, HOT, celsius=84, iodepth=depth, timeline=timeline(2500, 2480))

    assert limit_alone(point, {}).id == ("queue-depth" if depth == 1 else NoCause.UNEXPLAINED)


def test_a_drive_that_slowed_as_it_got_hot_is_told_by_how_much():
    point = sequential_point(2000, HOT, celsius=84, timeline=timeline(2500, 1500))

    assert limit_alone(point, {}) == (
        "heat",
        "heat",
        "the drive reached 84 °C, its limit, and slowed from 2,500 MB/s to 1,500 MB/s",
    )
