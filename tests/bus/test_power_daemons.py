"""Where a daemon owns a setting, it is asked. The lab tries the real daemons."""

import pytest

from nvmetune_core.tunables.tunable import Change
from tests.support import power_daemons
from tests.support.lifetimes import start_service
from tests.support.machines import CPU
from tests.support.private_bus import wait_until

POLICY = f"{CPU}/cpufreq/policy0"
PPD = "power-profiles-daemon"


@pytest.mark.parametrize(
    "choice", [("--profile", "workstation"), ("--profile", "throughput"), ("--only", "governor")]
)
def test_the_menu_still_switches_and_the_users_choice_outlasts_undo(tune, bus, machine, choice):
    with power_daemons.running(bus, machine, PPD) as choose:
        assert tune("apply", *choice, "--yes").status == 0
        assert machine.read(f"{POLICY}/energy_performance_preference") == "performance"

        choose("power-saver")

        wait_until(lambda: tune("status", "--json").json["drifted"])
        assert tune("undo").status == 0
    assert machine.read(f"{POLICY}/energy_performance_preference") == "power-saver"
    assert machine.read(f"{POLICY}/scaling_governor") == "powersave"


@pytest.mark.parametrize("daemon", [PPD, "tuned-ppd"])
def test_the_hold_settles_the_governor_and_undo_leaves_all_as_it_was(tune, bus, machine, daemon):
    with power_daemons.running(bus, machine, daemon):
        before = machine.state()
        tune("apply", "--only", "governor", "--yes")
        assert machine.state() != before
        assert "Nothing to change" in tune("apply", "--only", "governor,power-daemons").err

        tune("undo", "--only", "governor")

        assert machine.state() == before


def test_the_helper_gives_the_hold_to_whoever_asks_for_the_governor(bus, machine):
    with power_daemons.running(bus, machine, PPD) as choose, bus.client() as helper:
        (setting,) = helper.apply([Change("governor", "performance")])

        assert setting.tunable == "power-hold"
        choose("balanced")


def test_tuned_has_finished_before_anything_else_is_written(tune, bus, machine):
    with power_daemons.running(bus, machine, "tuned-ppd"):
        assert tune("apply", "--only", "power-daemons,turbo", "--yes").status == 0

        wait_until(lambda: machine.read(f"{POLICY}/scaling_governor") == "performance")
        assert machine.read(f"{CPU}/intel_pstate/no_turbo") == "1"
        assert not tune("status", "--json").json["drifted"]


def test_leaving_performance_in_the_menu_ends_a_benchmarks_settings(tune, bus, machine):
    with power_daemons.running(bus, machine, "tuned-ppd") as choose:
        tune("apply", "--only", "power-daemons,c-states,scheduler", "--yes")

        choose("power-saver")

        wait_until(lambda: "power profile changed" in tune("status").out)
    assert machine.read(f"{CPU}/cpu0/power/pm_qos_resume_latency_us") == "0"
    assert "[none]" in machine.read("sys/block/nvme0n1/queue/scheduler")


def test_the_cost_names_all_that_tuneds_profile_sets(nvmetune, machine):
    start_service(machine, "tuned-ppd")
    machine.write("etc/tuned/ppd.conf", "[profiles]\nperformance=mine")
    machine.write("etc/tuned/profiles/mine/tuned.conf", "[main]\ninclude=fast\n[cpu]\nboost=1")
    fast = "[sysctl]\nvm.swappiness=10\n[vm.arm]\ntype=vm\nuname_regex=arm\nhuge=never"
    machine.write("usr/lib/tuned/profiles/fast/tuned.conf", fast)

    findings = nvmetune("check", "--root", machine.root, "--json").json["findings"]

    costs = {f["cost"] for f in findings if f["id"] in ("governor", "power-daemons")}
    (cost,) = costs
    assert cost.endswith("its profile mine, which sets vm.swappiness=10, boost=1.")


def test_on_amd_turbo_goes_off_by_the_switches_that_the_daemon_writes(tune, machine):
    (machine.root / CPU / "intel_pstate/no_turbo").unlink()
    for folder in ("", "policy0", "policy1", "policy2", "policy3"):
        machine.put(f"{CPU}/cpufreq/{folder}", boost=1)
    start_service(machine, PPD)
    before = machine.state()

    tune("apply", "--only", "turbo", "--yes")

    assert [machine.read(f"{folder}/boost") for folder in (f"{CPU}/cpufreq", POLICY)] == ["1", "0"]
    tune("undo")
    assert machine.state() == before
