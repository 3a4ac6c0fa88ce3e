"""On a laptop, the battery and its sleep come first."""

import pytest

from tests.support.lifetimes import make_laptop
from tests.support.machines import CPU

LIMIT = f"{CPU}/cpu0/power/pm_qos_resume_latency_us"


@pytest.fixture(autouse=True)
def _laptop(machine):
    make_laptop(machine)


def ids(changes):
    return {change["id"] for change in changes}


def test_what_costs_battery_is_left_out_unless_it_is_named(tune):
    applied = tune("apply", "--yes", "--json")

    assert ids(applied.json["changes"]) == {"scheduler", "irqbalance"}
    assert ids(applied.json["skipped"]) == {"governor", "apst", "aspm"}
    assert "--only governor,apst,aspm" in applied.err
    assert ids(tune("apply", "--only", "apst", "--yes", "--json").json["changes"]) == {"apst"}


def test_an_export_spares_the_battery_too(tune):
    script = tune("export", "shell").out

    assert ("queue/scheduler" in script, "l1_aspm" in script) == (True, False)


@pytest.mark.usefixtures("scripted_fio")
def test_a_proof_does_not_try_what_costs_battery(tune, machine, folder):
    machine.scale_rate(f"{CPU}/cpufreq/policy0/scaling_governor", "performance", 1.5)

    result = tune("run", "prove", "--target", folder, "--size", "16M", "--json").json

    assert result["verdict"] == "no-difference"
    assert any("--only governor,apst,aspm" in note for note in result["notes"])


def test_sleep_states_go_off_in_a_way_that_a_suspend_ignores(tune, machine):
    assert tune("apply", "--profile", "best-known", "--yes").status == 0

    assert machine.read(LIMIT) == "n/a"
    assert {text for path, text in machine.state().items() if path.endswith("/disable")} == {"0"}


def test_without_that_way_they_stay_on(tune, machine):
    for cpu in range(4):
        (machine.root / LIMIT.replace("cpu0", f"cpu{cpu}")).unlink()
    before = machine.state()

    tune("apply", "--only", "c-states", "--yes")

    assert machine.state() == before
