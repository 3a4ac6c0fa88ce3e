"""The load-curve study, on made-up drives whose peak is known."""

import json
import re

import pytest

from nvmetune.errors import BadInput
from nvmetune.studies.load_curve import MOST_ROUND_RATES, RATES, round_rates
from tests.model.drives import GEN3
from tests.model.reading import caveats_of, close_to, point_named
from tests.model.stand_in.world import Fault

ONCE = "--repeats", "1"


def was_met(point):
    return "rate-not-met" not in [caveat["id"] for caveat in point["caveats"]]


def test_the_curve_runs_from_a_tenth_of_the_peak_to_past_it(model, measure):
    machine = model(GEN3)
    plan = measure(machine, "load-curve", *ONCE, "--dry-run")

    result = measure(machine, "load-curve", *ONCE)

    peak, *curve = result["points"]
    assert (peak["label"], peak["read"]["iops"]) == ("Peak", close_to(GEN3.true_read_iops))
    assert (
        curve[0]["x"] <= 0.103 * GEN3.true_read_iops < 1.05 * GEN3.true_read_iops < curve[-1]["x"]
    )
    assert [point["x"] for point in curve] == sorted(point["x"] for point in curve)
    assert all("rate_process=poisson" in point["job"] for point in curve)
    assert all(point["x"] == point["conditions"]["rate_iops"] for point in curve)
    assert (was_met(curve[0]), was_met(curve[-1])) == (True, False)
    kept = [point["x"] for point in curve if (point["read"]["p99_with_wait_us"] or 1e9) <= 1000]
    beyond = next(point["x"] for point in curve if point["x"] > max(kept))
    assert max(kept) == result["highest_rate_iops"] > 0.9 * beyond
    said = result["conclusion"]
    assert f"kept p99 within 1 ms is {result['highest_rate_iops']:,} requests a second" in said
    assert "The rate was not met at " in said
    assert 0.7 * plan["seconds"] < 1.8 * len(result["points"]) <= plan["seconds"]
    assert plan["write_bytes"] == close_to(machine.written_bytes)


def test_the_bound_and_not_fios_own_p99_decides(model, measure):
    machine = model(GEN3)
    at_200k = "load-curve", *ONCE, "--rate", "200k"
    read = measure(machine, *at_200k)["points"][1]["read"]
    between_us = (read["percentiles_us"]["99"] + read["p99_with_wait_us"]) / 2

    result = measure(machine, *at_200k, "--p99", f"{between_us:.0f}us")

    assert result["points"][1]["read"]["percentiles_us"]["99"] < between_us
    assert result["highest_rate_iops"] is None
    assert result["conclusion"].startswith(f"No rate was shown to keep p99 within {between_us:.0f}")


def test_each_size_of_a_list_has_a_curve_and_a_peak_of_its_own(model, measure):
    options = "--block-size", "4k,64k", "--rate", "20k,100k"

    result = measure(model(GEN3), "load-curve", *ONCE, *options)

    assert was_met(point_named(result, "4K, 100k a second"))
    assert not was_met(point_named(result, "64K, 100k a second"))
    pattern = r"(\d+K)\. The highest rate that kept p99 within 1 ms is (\d+),"
    kept = {size: int(thousands) for size, thousands in re.findall(pattern, result["conclusion"])}
    assert kept == {"4K": pytest.approx(100, abs=2), "64K": pytest.approx(20, abs=1)}


def test_a_rate_that_fio_cannot_offer_keeps_its_name_and_is_told_truly(model, measure):
    result = measure(model(GEN3), "load-curve", *ONCE, "--rate", "1M")

    offered = point_named(result, "1M a second")["conditions"]["rate_iops"]
    assert offered != close_to(1_000_000)
    assert f"that fio can offer at random is {offered:,}." in " ".join(result["notes"])


def test_a_rate_just_past_the_peak_is_not_kept_however_lax_the_p99(model, measure):
    result = measure(model(GEN3), "load-curve", *ONCE, "--rate", "400k,485k", "--p99", "10s")

    assert was_met(point_named(result, "485k a second"))  # By the usual margin of 5%.
    assert result["highest_rate_iops"] == close_to(400_000)
    assert "The rate was not met at 48" in result["conclusion"]


def test_too_few_requests_keep_no_p99(model, measure):
    result = measure(model(GEN3), "load-curve", *ONCE, "--rate", "100")

    assert result["highest_rate_iops"] is None
    assert "too short for a p99" in result["conclusion"]


def test_a_void_peak_ends_the_study(model, measure):
    machine = model(GEN3)
    machine.plant(Fault.PAGE_CACHE_ANSWERS)

    result = measure(machine, "load-curve", *ONCE)

    assert ([point["label"] for point in result["points"]], result["conclusion"]) == (
        ["Peak"],
        None,
    )
    assert caveats_of(result)["cache-answered"]


def test_a_mix_on_a_whole_drive(model, measure_drive):
    machine = model(GEN3, spare=True)
    options = "--workload", "randrw90", "--rate", "50k", "--erase", machine.drive.serial

    result = measure_drive(machine, "load-curve", *ONCE, *options)

    point = point_named(result, "50k a second")
    assert (point["read"]["iops"], point["write"]["iops"]) == (close_to(45_000), close_to(5000))
    assert result["highest_rate_iops"] == close_to(50_000)


def test_a_curve_that_may_write_much_asks_first(model, run):
    machine = model(GEN3)

    refused = run(machine, "load-curve", "--workload", "randwrite")

    assert (refused.status, "--yes" in refused.err, machine.written_bytes) == (3, True, 0)


def test_two_drives_compare_at_the_rates_that_they_share(model, measure, nvmetune, tmp_path):
    machine = model(GEN3)
    (tmp_path / "a.json").write_text(json.dumps(measure(machine, "load-curve", *ONCE)))
    with machine.changing() as world:
        world.drives["nvme0"].drive = GEN3._replace(read_us=140, read_iops=420_000)
    (tmp_path / "b.json").write_text(json.dumps(measure(machine, "load-curve", *ONCE)))

    compared = nvmetune("compare", tmp_path / "a.json", tmp_path / "b.json", "--json").json

    deciding = {each["label"]: each for each in compared["verdicts"] if each["primary"]}
    at_100k = deciding["100k a second"]
    assert at_100k["metric"] == "read.mean_us"
    assert at_100k["change_percent"] == pytest.approx(95, abs=10)
    assert len(deciding) > 6
    assert not [line for line in compared["differences"] if line.startswith("Offered rate")]


@pytest.mark.parametrize(("rate", "status"), [("100k", 0), ("1M", 1)])
def test_a_script_holds_a_rate_to_a_limit(model, run, rate, status):
    limit = f"read.p99_with_wait_us <= 1ms at {rate} a second"

    ran = run(model(GEN3), "load-curve", *ONCE, "--rate", rate, "--limit", limit)

    assert (ran.status, len(ran.json["limits"])) == (status, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--workload", "flush"], "The fsync study measures flushes"),
        (["--p99", "0"], "--p99 must be from 1"),
        (["--engine", "null"], "needs one of the kernel's engines"),
    ],
)
def test_what_makes_no_curve_is_refused(model, run, options, cause):
    refused = run(model(GEN3), "load-curve", *options)

    assert (refused.status, cause in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("50,000", (50_000,)),
        ("10k,50k", (10_000, 50_000)),
        ("1000,2000", (1000, 2000)),
        ("100; 200", (100, 200)),
        ("1.5M IOPS", (1_500_000,)),
        ("10k-40k", (10_000, 20_000, 40_000)),
    ],
)
def test_rates_are_read_as_typed(text, rates):
    assert RATES.read(text) == rates


@pytest.mark.parametrize("text", ["100,200", "12,500", "10,000,20,000"])
def test_a_comma_that_could_mean_either_is_refused(text):
    with pytest.raises(BadInput, match="ambiguous"):
        RATES.read(text)


def test_no_peak_needs_more_rates_than_the_dry_run_counts():
    for step in range(100, 1500):
        peak = 10 ** (step / 200)
        rates = round_rates(peak)

        assert len(rates) <= MOST_ROUND_RATES
        assert rates[0] <= max(1, peak / 10) < 1.1 * peak <= rates[-1]
