"""Studies that switch settings, with the real helper and a fio whose rate follows them."""

from unittest import mock

import pytest

from nvmetune.measure.power import PowerMeter
from tests.support.machines import CPU
from tests.support.planning import schedule_of, session_of

pytestmark = pytest.mark.usefixtures("scripted_fio")
GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"
SCHEDULER = "sys/block/nvme1n1/queue/scheduler"
NO_TURBO = f"{CPU}/intel_pstate/no_turbo"
#: For what does not depend on the loads.
ONE_LOAD = "--workload", "randread"


@pytest.fixture
def run(tune, folder):
    return lambda study, *options: tune(
        "run", study, "--target", folder, "--size", "16M", "--json", *options
    )


def deciding(result):
    return {v["label"]: v["verdict"] for v in result["verdicts"] if v["primary"]}


def test_a_tuning_that_is_better_stays_until_undone(run, tune, bus, machine, tmp_path):
    before = machine.state()
    machine.scale_rate(GOVERNOR, "performance", 1.1)
    bus.allow("tune", otherwise="ask")

    result = run("prove", "-o", tmp_path / "r.json").json

    assert result["verdict"] == "better"
    assert deciding(result) == {
        "4K random read, QD 1": "better",
        "4K random read, QD 32": "better",
        "1M sequential read, QD 8": "better",
        "4K random read after 150 ms, QD 1": "better",
        "4K random read beside a writer, QD 1": "better",
        "mq-deadline against none at the peak": "no-difference",
        "mq-deadline against none beside a copy": "no-difference",
    }
    assert result["verdicts"][0]["change_percent"] == pytest.approx(10, abs=0.3)
    assert {point["runs"] for point in result["points"]} == {8}
    assert machine.read(GOVERNOR) == "performance"
    assert {change["lifetime"] for change in tune("status", "--json").json["changes"]} == {"boot"}

    bus.allow("persist")
    assert tune("keep", tmp_path / "r.json", "--persist").status == 0
    kept = {change["id"] for change in tune("status", "--json").json["kept"]}
    assert kept & {"governor", "scheduler", "smt", "turbo"} == {"governor", "scheduler"}
    tune("undo")
    assert machine.state() == before


@pytest.mark.parametrize(
    ("factor", "verdict", "words"),
    [(0.9, "worse", "was undone"), (1, "no-difference", "already at its limit")],
)
def test_a_tuning_that_is_not_better_is_undone(run, machine, factor, verdict, words):
    before = machine.state()
    machine.scale_rate(GOVERNOR, "performance", factor)

    result = run("prove", *ONE_LOAD).json

    assert (result["verdict"], result["offer"]) == (verdict, None)
    assert words in result["conclusion"]
    assert machine.state() == before


def test_stopping_a_proof_undoes_and_claims_nothing(bus, machine, folder):
    before, tuned_runs = machine.state(), []
    machine.scale_rate(GOVERNOR, "performance", 2)

    def on_progress(progress):
        tuned_runs.append("tuned" in progress.activity)
        if sum(tuned_runs) == 15:
            session.stop.set()

    schedule = schedule_of(
        bus.host(machine), "prove", folder, size_bytes=16 << 20, only=("governor",)
    )
    session = session_of(schedule, on_progress)
    result = session.run().result

    assert {verdict.verdict for verdict in result.verdicts} == {"inconclusive"}
    assert machine.state() == before


@pytest.mark.parametrize(("factor", "stays"), [(1.2, True), (1, False)])
def test_a_proof_spans_a_restart_and_credits_polling_on_its_own(
    run, tune, machine, tmp_path, factor, stays
):
    machine.scale_rate("job", "hipri", factor)
    options = "--only", "governor,polling", "--with-reboot", *ONE_LOAD
    run("prove", *options, "-o", tmp_path / "r.json")
    assert "poll_queues" in machine.read("boot/grub/grub.cfg")
    assert "Restart" in tune("run", "--resume", tmp_path / "r.json").err
    machine.new_boot_id()
    machine.write("sys/block/nvme1n1/queue/io_poll", 1)
    machine.write("proc/interrupts", "CPU0\n40: 0 nvme1q1")

    result = tune("run", "--resume", tmp_path / "r.json", "--json").json

    assert (result["verdict"], len(result["points"])) == ("no-difference", 4)
    assert (deciding(result)["Polling, for programs that ask"] == "better") == stays
    assert ("poll_queues" in machine.read("boot/grub/grub.cfg")) == stays
    assert tune("run", "--resume", tmp_path / "r.json").status == 2


def test_optimize_offers_only_what_helped_and_leaves_all_as_it_was(run, tune, machine, tmp_path):
    before = machine.state()
    machine.scale_rate(SCHEDULER, "[none]", 1.2)
    machine.scale_rate("sys/block/nvme1n1/queue/iostats", "0", 1.05)
    machine.scale_rate(NO_TURBO, "1", 0.9)

    options = "--goal", "mean", "--only", "turbo,scheduler,iostats,apst"
    result = run("optimize", *options, "-o", tmp_path / "r.json").json

    assert [change["tunable"] for change in result["offer"]["changes"]] == ["scheduler", "iostats"]
    together = next(v for v in result["verdicts"] if v["label"] == "All that helped")
    assert together["change_percent"] == pytest.approx(100 / 1.26 - 100, abs=0.3)
    assert machine.state() == before
    tune("keep", tmp_path / "r.json")
    changed = {
        path.rpartition("/")[2] for path, text in machine.state().items() if text != before[path]
    }
    assert changed == {"scheduler", "nr_requests", "iostats"}


def test_steps_credits_each_setting_with_its_own_gain(run, machine):
    before = machine.state()
    machine.scale_rate(SCHEDULER, "[none]", 1.2)

    result = run("steps", "--only", "governor,scheduler,apst", "--yes").json

    assert len(deciding(result)) == 6
    assert [label for label, verdict in deciding(result).items() if verdict == "better"] == [
        "4K random read, QD 1, + I/O scheduler: none",
        "4K random write, QD 16, + I/O scheduler: none",
    ]
    assert machine.state() == before


def test_turbo_is_judged_by_its_mean_and_its_tail(run, machine):
    before = machine.state()
    machine.scale_rate(NO_TURBO, "0", 1.25)

    result = run("turbo").json

    first, *others = result["verdicts"]
    assert (first["metric"], first["verdict"]) == ("read.mean_us", "better")
    assert first["change_percent"] == pytest.approx(-20, abs=0.3)
    assert others[-1]["metric"] == "read.p99.9_us"
    assert "p99.9 latency" in result["conclusion"]
    assert machine.state() == before


def test_the_cost_in_power_comes_from_the_energy_counter_across_its_wrap(bus, machine):
    zone = "sys/class/powercap/intel-rapl:0"
    machine.put(zone, name="package-0", energy_uj=9_000_000, max_energy_range_uj=10_000_000)
    machine.put(f"{zone[:-1]}1", name="psys", energy_uj=0, max_energy_range_uj=10_000_000)
    with bus.host(machine).helper() as helper:
        helper.acquire_lease([], [], ["governor"])
        with mock.patch("nvmetune.measure.power.time") as clock:
            clock.monotonic.side_effect = [0, 2]
            meter = PowerMeter(helper.energy)
            machine.put(zone, energy_uj=5_000_000)
            machine.put(f"{zone[:-1]}1", energy_uj=5_000_000)

            assert meter.watts() == 3


def test_a_setting_that_cannot_be_put_back_ends_the_study_and_is_named(bus, machine, folder):
    def on_progress(_):
        if machine.read(GOVERNOR) == "performance":
            machine.write("refuses-writes", f"/{GOVERNOR}")

    schedule = schedule_of(
        bus.host(machine), "prove", folder, size_bytes=1 << 24, only=("governor",)
    )
    ending = session_of(schedule, on_progress).run()

    assert "could not be put back" in str(ending.error)
    assert (ending.result.complete, ending.result.conclusion) == (False, None)
