"""Deep idle states are kept from a machine that is awake, and never from one that sleeps."""

_STATES = "/sys/devices/system/cpu/cpu[0-9]*/cpuidle"
_DEEP_ENTRIES = f"cat {_STATES}/state2/usage | xargs"


def entries_between(readings):
    """How often each CPU entered its deepest state."""
    before, after = (map(int, line.split()) for line in readings.splitlines())
    return [later - earlier for earlier, later in zip(before, after, strict=True)]


def test_c_states_off_lets_a_suspended_laptop_sleep_deeply(desktop):
    idling = f"{_DEEP_ENTRIES}; sleep 2; {_DEEP_ENTRIES}"
    assert all(entries_between(desktop.run(idling).out))

    desktop.nvmetune("apply --only c-states --yes")

    assert entries_between(desktop.run(idling).out) == [0, 0]
    assert all(entries_between(desktop.suspend_to_idle(_DEEP_ENTRIES, _DEEP_ENTRIES)))
    assert desktop.run(f"sort -u {_STATES}/state*/disable").out == "0"
    assert entries_between(desktop.run(idling).out) == [0, 0]
    desktop.nvmetune("undo")
    assert all(entries_between(desktop.run(idling).out))
