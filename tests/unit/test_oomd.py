"""Paging keeps clear of systemd-oomd. The lab has the real one."""

from types import SimpleNamespace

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


def test_a_load_that_stalls_all_the_time_never_stays_over_the_limit_for_long(monkeypatch):
    """The kernel's average moves every two seconds, by 18% of the way."""
    average = 0
    monkeypatch.setattr(program, "_pressure_percent", lambda _: average)
    pressure = program.Pressure([("/group", 50, 20)])
    over_s = longest_s = worked_s = 0
    for second in range(0, 600, 2):
        is_resting = pressure.needs_rest(second)
        worked_s += 0 if is_resting else 2
        average += 0.18 * ((0 if is_resting else 100) - average)
        over_s = over_s + 2 if average > 50 else 0
        longest_s = max(longest_s, over_s)

    assert longest_s <= 12
    assert worked_s > 250
