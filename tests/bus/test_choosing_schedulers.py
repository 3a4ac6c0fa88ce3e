"""For everyday use a study decides between the schedulers, and the checklist then follows it."""

import pytest

from nvmetune import folders

pytestmark = pytest.mark.usefixtures("scripted_fio")
SCHEDULER = "sys/block/nvme1n1/queue/scheduler"
BESIDE_A_COPY = "end_fsync=1"
AT_THE_PEAK = "randread-qd32"


@pytest.fixture
def run(tune, folder, tmp_path, machine):
    machine.write(SCHEDULER, "none [mq-deadline] kyber")
    small = "--target", folder, "--size", "16M", "--only", "scheduler"

    def result_of(study, *options):
        if study == "prove":
            options += "--repeats", "4"
        return tune("run", study, *small, *options, "--json", "-o", tmp_path / "r.json").json

    return result_of


@pytest.fixture
def makes(machine):
    """The scheduler makes the jobs that hold the text so many times faster."""

    def add(scheduler, text, factor):
        effect = f"{machine.root / SCHEDULER}\t[{scheduler}]\t{factor}\t{text}"
        machine.write("effects", f"{machine.read('effects')}\n{effect}")

    return add


@pytest.fixture
def finding(tune):
    def of(profile="workstation"):
        checked = tune("check", "--profile", profile, "--drive", "nvme1", "--json").json
        return next(each for each in checked["findings"] if each["id"] == "scheduler")

    return of


def test_a_winner_that_costs_a_little_of_the_peak_is_kept_wanted_and_undone(
    run, makes, finding, tune, bus, machine, tmp_path
):
    before = machine.state()
    makes("kyber", BESIDE_A_COPY, 5)
    makes("kyber", AT_THE_PEAK, 0.97)

    result = run("prove")

    assert result["verdict"] == "better"
    assert "That outweighs what it costs: IOPS -3.0%" in result["conclusion"]
    assert "kyber suits this drive best. Against none it gives IOPS -3.0%" in result["conclusion"]
    assert "and mean latency -80.0%" in result["conclusion"]
    assert [(c["tunable"], c["value"]) for c in result["offer"]["changes"]] == [
        ("scheduler", "kyber")
    ]
    assert "[kyber]" in machine.read(SCHEDULER)
    assert (finding()["status"], finding()["wanted"]) == ("ok", "kyber")
    assert "workstation" in finding("best-known")["conflict"]
    bus.allow("tune", "persist")
    tune("keep", tmp_path / "r.json", "--persist")
    assert [change.value for change in bus.host(machine).status().kept] == ["kyber"]
    tune("undo")
    assert machine.state() == before
    assert (finding()["status"], finding()["wanted"]) == ("fix", "kyber")
    tune("apply", "--profile", "workstation", "--only", "scheduler", "--drive", "nvme1", "--yes")
    assert "[kyber]" in machine.read(SCHEDULER)


def test_the_scheduler_that_was_there_can_win_and_is_then_no_fault(run, makes, finding, machine):
    before = machine.state()
    makes("mq-deadline", BESIDE_A_COPY, 3)
    assert finding()["status"] == "fix"

    result = run("prove")

    assert "mq-deadline suits this drive best" in result["conclusion"]
    assert (result["offer"], machine.state()) == (None, before)
    assert finding()["status"] == "ok"
    assert "was measured to suit this drive best" in finding()["advice"]


def test_a_gain_beside_a_copy_does_not_buy_a_greater_loss_at_the_peak(run, makes, finding, machine):
    makes("kyber", BESIDE_A_COPY, 1.2)
    makes("kyber", AT_THE_PEAK, 0.5)
    makes("none", AT_THE_PEAK, 1.1)

    result = run("prove")

    assert (
        "No other scheduler was shown to suit this drive better than none" in result["conclusion"]
    )
    assert "[none]" in machine.read(SCHEDULER)
    assert finding()["wanted"] == "none"


def test_a_winner_replaces_the_scheduler_that_was_applied_before(run, makes, tune, machine):
    before = machine.state()
    tune("apply", "--only", "scheduler", "--drive", "nvme1", "--yes")
    makes("kyber", BESIDE_A_COPY, 5)

    run("prove")

    assert "[kyber]" in machine.read(SCHEDULER)
    tune("undo")
    assert machine.state() == before


def test_optimize_offers_the_winner_and_leaves_all_as_it_was(run, makes, machine):
    before = machine.state()
    makes("kyber", BESIDE_A_COPY, 5)

    result = run("optimize")

    assert "1 of 1 setting helped: I/O scheduler: kyber." in result["conclusion"]
    assert "at 4K random read beside a writer, QD 1. The scheduler kyber" in result["conclusion"]
    assert [change["value"] for change in result["offer"]["changes"]] == ["kyber"]
    assert machine.state() == before


def test_a_damaged_record_costs_only_the_memory_of_the_winner(finding):
    folders.make_private(folders.schedulers_file().rpartition("/")[0])
    with open(folders.schedulers_file(), "w") as file:
        file.write("{")

    assert (finding()["status"], finding()["wanted"]) == ("fix", "none")
