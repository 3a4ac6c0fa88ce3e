"""What a proof lifts comes back, and nothing drastic stays in force unless it was named."""

import json

import pytest

from tests.support.lifetimes import reboot
from tests.support.machines import CPU
from tests.support.planning import schedule_of, session_of

pytestmark = pytest.mark.usefixtures("scripted_fio")
GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"
SCHEDULER = "sys/block/nvme1n1/queue/scheduler"
DRASTIC = {"smt", "turbo", "c-states", "p-states"}


@pytest.fixture
def run(tune, folder, tmp_path):
    """One load is enough for what is kept."""
    small = "--target", folder, "--size", "16M", "--workload", "randread"
    small += "--json", "-o", tmp_path / "r.json"
    return lambda study, *options: tune("run", study, *small, *options)


def listed(tune, key="changes"):
    return {change["id"] for change in tune("status", "--json").json[key]}


@pytest.mark.parametrize("study", ["prove", "optimize", "steps"])
def test_a_setting_in_force_is_judged_against_the_original(run, tune, machine, study):
    machine.scale_rate(GOVERNOR, "performance", 1.3)
    tune("apply", "--only", "governor", "--yes")
    tuned = machine.state()

    result = run(study, "--only", "governor", "--yes").json

    assert result["verdicts"][0]["verdict"] == "better"
    assert machine.state() == tuned


def test_kept_settings_outlast_a_proof_that_shows_no_gain(run, tune, machine):
    before = machine.state()
    tune("apply", "--only", "apst,governor,page-cluster", "--persist", "--yes")
    tuned, status = machine.state(), tune("status", "--json").json

    result = run("prove").json

    assert "back as you had them" in result["conclusion"]
    assert "undo --only governor,apst" in result["conclusion"]
    assert (machine.state(), tune("status", "--json").json["kept"]) == (tuned, status["kept"])
    tune("undo")
    assert machine.state() == before


@pytest.mark.parametrize("ending", ["stop", "crash", "restart"])
def test_lifted_settings_come_back_however_the_proof_ends(tune, bus, machine, folder, ending):
    before, lifted = machine.state(), []
    tune("apply", "--only", "governor", "--persist", "--yes")
    tuned = machine.state()

    def on_progress(_):
        if machine.read(GOVERNOR) == "powersave" and not lifted:
            lifted.append(True)
            session.stop.set()
            if ending == "crash":
                bus.kill_helper()
            elif ending == "restart":
                reboot(bus, machine, before)

    schedule = schedule_of(bus.host(machine), "prove", folder, size_bytes=16 << 20)
    session = session_of(schedule, on_progress)
    session.run()

    assert (lifted, listed(tune, "kept"), machine.state()) == ([True], {"governor"}, tuned)


@pytest.mark.parametrize("study", ["prove", "optimize"])
def test_by_default_nothing_drastic_is_even_tried(run, machine, study):
    machine.scale_rate(f"{CPU}/smt/control", "off", 2)

    result = run(study).json

    assert (result["profile"], result["offer"]) == ("workstation", None)


def test_a_benchmarks_settings_stay_only_where_they_are_named(run, tune, machine, tmp_path):
    machine.scale_rate(SCHEDULER, "[none]", 1.03)

    proof = run("prove", "--profile", "best-known")

    assert ("scheduler" in listed(tune), listed(tune) & DRASTIC) == (True, set())
    assert "--also turbo,p-states,c-states,smt" in proof.err
    tune("keep", tmp_path / "r.json", "--persist")
    assert listed(tune) & DRASTIC == set()
    tune("keep", tmp_path / "r.json", "--also", "smt")
    assert (listed(tune) & DRASTIC, listed(tune, "kept") & DRASTIC) == ({"smt"}, set())


@pytest.mark.parametrize(("options", "stays"), [((), set()), (("--only", "smt"), {"smt"})])
def test_optimize_keeps_a_drastic_one_only_by_name(run, tune, machine, options, stays):
    machine.scale_rate(f"{CPU}/smt/control", "off", 1.2)

    result = run("optimize", "--profile", "best-known", "--keep", "always", *options).json

    assert [change["tunable"] for change in result["offer"]["changes"]] == ["smt"]
    assert listed(tune) == listed(tune, "kept") == stays


def test_persist_keeps_no_drastic_setting_by_itself_and_yes_hides_no_cost(tune):
    applied = tune("apply", "--persist", "--yes")

    assert "Half of the logical CPUs" in " ".join(applied.err.split())
    assert listed(tune, "kept") & DRASTIC == set()
    tune("apply", "--persist", "--persist-also", "p-states", "--yes")
    assert listed(tune, "kept") & DRASTIC == {"p-states"}


def test_a_profile_that_wants_turbo_on_never_keeps_it_off(tune, machine):
    tune("apply", "--only", "turbo", "--yes")
    machine.write("proc/cpuinfo", "vendor_id : GenuineIntel\nflags : est")  # It cannot be fixed.

    tune("apply", "--profile", "throughput", "--persist", "--yes")

    assert "turbo" not in listed(tune, "kept")


def test_keep_asks_in_a_terminal_and_refuses_another_machines_result(
    run, tune, machine, tmp_path, monkeypatch
):
    machine.scale_rate(SCHEDULER, "[none]", 1.2)
    result = run("prove", "--only", "scheduler", "--keep", "no").json
    (tmp_path / "foreign.json").write_text(json.dumps(result | {"host_name": "elsewhere"}))

    foreign = tune("keep", tmp_path / "foreign.json")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdin.readline", lambda: "n\n")
    declined = tune("keep", tmp_path / "r.json")

    assert (foreign.status, "another machine (elsewhere)" in foreign.err) == (3, True)
    assert (declined.status, "ionice" in declined.err) == (3, True)
    assert listed(tune) == set()
