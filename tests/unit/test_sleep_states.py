"""Which steps in the latency after a pause count as sleep states."""

from collections import Counter

import pytest

from nvmetune.results.keys import Axis
from nvmetune.results.model import Point
from nvmetune.results.sleep_states import sleep_states
from nvmetune.results.tally import stats_of, tally_from


def after(pause_ms, *latencies_us):
    histogram = Counter(1000 * latency_us for latency_us in latencies_us)
    read = stats_of([tally_from(histogram, seconds=1, block_bytes=4096)])
    return Point("", "psync", 1, 1, 4096, runs=1, read=read, x=pause_ms, axis=Axis.PAUSE)


AWAKE = after(1, 60, 70, 70, 80, 300)


def test_a_step_counts_although_one_read_of_five_misses_it():
    (state,) = sleep_states([AWAKE, after(200, 90, 5000, 5100, 5200, 5300)])

    assert (state.after_ms, state.by_ms) == (1, 200)
    assert state.wake_us == pytest.approx(5030)


@pytest.mark.parametrize(
    "points",
    [
        pytest.param([AWAKE, after(200, 300, 320, 350)], id="a processor that slept"),
        pytest.param([AWAKE, after(200, 5000, 5000)], id="too few reads"),
        pytest.param([AWAKE, after(20, 900, 900, 900), after(200, 80, 80, 80)], id="not lasting"),
        pytest.param(
            [
                after(5, 1000, 1200, 1300, 1500, 3000),
                after(300, 1794, 3817, 5800, 5865, 12910),
                after(1200, 1745, 2114, 6259, 6849, 7045),
            ],
            id="a busy emulator",
        ),
    ],
)
def test_none_is_invented(points):
    assert sleep_states(points) == []
