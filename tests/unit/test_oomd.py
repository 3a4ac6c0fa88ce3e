"""Paging keeps clear of systemd-oomd. The lab has the real one."""

from types import SimpleNamespace

import pytest

from nvmetune.machine.oomd import watched_groups
from nvmetune.measure.backends.paging import program

DUMP = """\
Dry Run: no
Swap Used Limit: 90.00%
Default Memory Pressure Limit: 60.00%
Default Memory Pressure Duration: 20s
Swap Monitored CGroups:
\tPath: /
\t\tSwap Usage: 0B
Memory Pressure Monitored CGroups:
\tPath: /user.slice/user-1000.slice/user@1000.service
\t\tMemory Pressure Limit: 50.00%
\t\tPressure: Avg10: 0.00 Avg60: 0.00 Avg300: 0.00 Total: 0
\tPath: /system.slice
\t\tMemory Pressure Limit: 80.00%
\t\tMemory Pressure Duration: 1min 30s
"""


def test_each_watched_group_has_its_limit_and_its_time():
    system = SimpleNamespace(exists=lambda _: True, ask=lambda _: DUMP)

    assert watched_groups(system) == [
        ("/user.slice/user-1000.slice/user@1000.service", 50, 20),
        ("/system.slice", 80, 90),
    ]


def stall_for_ten_minutes(monkeypatch, limit_percent, stalled_share):
    """Returns the longest time over the limit, and the time worked.

    The kernel's average moves every two seconds, by 18% of the way.
    """
    average = stalled_s = counted_s = over_s = longest_s = worked_s = 0
    monkeypatch.setattr(program, "_read_pressure", lambda _: (average, stalled_s))
    pressure = program.Pressure([("/group", limit_percent, 20)])
    for step in range(3000):
        if not pressure.needs_rest(step * 0.2):
            worked_s += 0.2
            stalled_s += 0.2 * stalled_share
        if step % 10 == 9:
            average += 0.18 * (100 * (stalled_s - counted_s) / 2 - average)
            counted_s = stalled_s
            over_s = over_s + 2 if average > limit_percent else 0
            longest_s = max(longest_s, over_s)
    return longest_s, worked_s


@pytest.mark.parametrize("stalled_share", [0.3, 0.7, 1])
@pytest.mark.parametrize("limit_percent", [2, 10, 50])
def test_a_load_never_stays_over_the_limit_for_long(monkeypatch, limit_percent, stalled_share):
    longest_s, worked_s = stall_for_ten_minutes(monkeypatch, limit_percent, stalled_share)

    assert longest_s <= 12
    assert worked_s >= min(600, 600 * limit_percent / 100 / stalled_share) * 0.9


def test_a_rest_ends_under_a_limit_of_nothing(monkeypatch):
    readings = iter([(5, 1), *[(0, 1)] * 100])
    monkeypatch.setattr(program, "_read_pressure", lambda _: next(readings))
    pressure = program.Pressure([("/group", 0, 20)])

    rests = [pressure.needs_rest(second) for second in range(100)]

    assert (rests[0], rests[-1]) == (True, False)
