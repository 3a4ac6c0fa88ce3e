"""What `prove` and `optimize` make of a made-up drive's sleep, its queue, and the user's loads."""

import pytest

from nvmetune.measure.wear import WRITE_BUDGET_BYTES
from tests.model.drives import GEN4


@pytest.fixture
def machine(model):
    made_up = model(GEN4, cores=4)
    made_up.set_most_reports(1)
    return made_up


@pytest.fixture
def study(machine, nvmetune, host_with_helper):
    def result_of(name, *options):
        arguments = "run", name, "--target", machine.folder, *options, "--json"
        ran = nvmetune(*arguments, host=host_with_helper(machine))
        assert ran.status == 0, ran.err
        return ran.json

    return result_of


def deciding(result):
    return {each["label"]: each for each in result["verdicts"] if each["primary"]}


def test_power_saving_shows_after_a_pause_and_a_scheduler_beside_a_copy(machine, study):
    options = "--only", "apst,scheduler", "--repeats", "6"
    promised = study("prove", *options, "--dry-run")

    result = study("prove", *options)

    verdicts = deciding(result)
    paused = verdicts["4K random read after 150 ms, QD 1"]
    beside = verdicts["4K random read beside a writer, QD 1"]
    assert (paused["verdict"], beside["verdict"], result["verdict"]) == ("better",) * 3
    assert paused["before"] - paused["after"] == pytest.approx(
        GEN4.sleep_states[0].wake_us, rel=0.2
    )
    assert beside["after"] == pytest.approx(GEN4.behind_writer["kyber"] + GEN4.read_us, rel=0.15)
    assert {each["value"] for each in result["offer"]["changes"]} == {"kyber", "off"}
    assert machine.written_bytes == pytest.approx(promised["write_bytes"], rel=0.05)


@pytest.mark.parametrize(
    ("name", "options"),
    [("prove", ()), ("prove", ("--full",)), ("prove", ("--repeats", "100")), ("optimize", ())],
)
def test_the_copies_stay_within_the_write_budget(study, name, options):
    promised = study(name, *options, "--dry-run")

    assert 20e9 < promised["write_bytes"] < WRITE_BUDGET_BYTES
    assert not promised["needs_yes"]


def test_another_profile_is_judged_by_the_peak_alone_and_writes_no_copy(study):
    promised = study("prove", "--profile", "throughput", "--dry-run")

    assert (len(promised["comparisons"]), promised["write_bytes"]) == (3, 1 << 30)


@pytest.mark.parametrize(
    ("options", "metrics"),
    [
        (("--workload", "flush"), {"4K write and flush, QD 1": "write.iops"}),
        (("--workload", "flush", "--rate", "100"), {"4K write and flush, QD 1": "sync.mean_us"}),
        (("--workload", "append"), {"2300 B append and flush, QD 1": "write.iops"}),
        (
            ("--workload", "randrw90", "--rate", "5000", "--arrivals", "random"),
            {"4K random 90/10, QD 1": "read.mean_us"},
        ),
        (
            ("--block-size", "4k,16k"),
            {"4K random read, QD 1": "read.iops", "16K random read, QD 1": "read.iops"},
        ),
        (("--pause", "300ms"), {"4K random read after 300 ms, QD 1": "read.mean_us"}),
        (("--beside-writer",), {"4K random read beside a writer, QD 1": "read.mean_us"}),
    ],
)
def test_a_proof_takes_any_load(machine, study, options, metrics):
    machine.set_most_reports(8)

    result = study("prove", "--only", "apst", "--repeats", "2", *options)

    assert {label: each["metric"] for label, each in deciding(result).items()} == metrics
    assert all(each["change_percent"] is not None for each in deciding(result).values())
