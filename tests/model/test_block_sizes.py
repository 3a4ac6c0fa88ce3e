"""The blocks study, on made-up drives whose highest rate and speed are known."""

import re

from tests.model.drives import GEN3, GEN4, OPTANE
from tests.model.reading import close_to, mb_s, point_named

ONCE = "--repeats", "1"


def test_it_names_the_smallest_block_that_reaches_full_speed(model, measure):
    result = measure(model(GEN3), "blocks", *ONCE)

    assert [point["x"] for point in result["points"]] == [4 << step for step in range(9)] * 2
    speed = re.match(
        r"With 32 requests in flight, 16 KiB is the smallest block that reaches full speed: "
        r"([0-9,]+) MB/s",
        result["conclusion"],
    )[1]
    assert int(speed.replace(",", "")) > 0.95 * GEN3.true_read_mb_s
    assert mb_s(point_named(result, "8K random read, QD 32")["read"]) < 0.9 * GEN3.true_read_mb_s
    assert "One at a time, the speed is still rising at 1 MiB" in result["conclusion"]


def test_a_whole_drive_with_sizes_of_ones_own(model, measure_drive):
    options = "--block-size", "64k,4k,16k", "--depths", "32"

    result = measure_drive(model(OPTANE, spare=True), "blocks", *ONCE, *options)

    assert [point["block_size"] for point in result["points"]] == [4096, 16384, 65536]
    assert mb_s(result["points"][1]["read"]) == close_to(OPTANE.true_read_mb_s)
    assert "16 KiB is the smallest block" in result["conclusion"]


def test_at_an_offered_rate_it_tells_latency_and_where_the_rate_was_not_met(model, measure):
    options = "--block-size", "4k,16k,1m", "--depths", "32", "--rate", "50k"

    said = measure(model(GEN4), "blocks", *ONCE, *options)["conclusion"]

    assert re.search(
        r"each of 50,000 requests a second takes \S+ µs at 4 KiB, and \S+ µs at 16", said
    )
    assert said.endswith("The rate was not met at 1 MiB.")


def test_a_script_holds_one_size_to_a_limit(model, run):
    limits = "--limit", "read.mb_s >= 7000 at QD 32"

    ran = run(model(GEN4), "blocks", *ONCE, "--block-size", "4k,64k", "--depths", "32", *limits)

    assert (ran.status, [check["passed"] for check in ran.json["limits"]]) == (1, [False, True])
