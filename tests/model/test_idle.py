"""`idle` finds the sleep states that a made-up drive was declared to have, and no others."""

import re

import pypdf
import pytest

from nvmetune.present.headline import headline
from nvmetune.results import store
from nvmetune.results.sleep_states import sleep_states
from tests.model.drives import DATA_CENTRE, GEN4, SleepState

FEW = "--pauses", "1ms,50ms,500ms,3s"


@pytest.fixture
def told(nvmetune, tmp_path):
    def run(machine, *options):
        machine.set_most_reports(200)
        arguments = "run", "idle", "--target", machine.folder, "-o", tmp_path / "r.json"
        ran = nvmetune(*arguments, *options, host=machine.host())
        assert ran.status == 0, ran.err
        return " ".join(ran.out.split()), store.load(str(tmp_path / "r.json"))

    return run


def test_it_names_each_sleep_state_with_its_pause_and_its_cost(model, told, tmp_path):
    said, result = told(model(GEN4), "--pdf", tmp_path / "r.pdf")

    states = sleep_states(result.points)
    assert [(each.after_ms, each.by_ms) for each in states] == [(60, 150), (1500, 3000)]
    assert [each.wake_us for each in states] == [
        pytest.approx(each.wake_us, rel=0.1) for each in GEN4.sleep_states
    ]
    lead = headline(result)
    assert lead.answer.startswith("The drive shows 2 sleep states. A read takes ")
    assert "dropped" not in lead.answer
    assert [each.meaning for each in lead.figures] == [
        "for a read after a pause of 1 ms",
        "to wake after 150 ms",
        "to wake after 3 s",
    ]
    assert lead.explanation is None
    assert "State 2 1.5 s to 3 s" in said
    report = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "r.pdf").pages)
    assert "The first read after a pause" in report
    assert lead.figures[2].value in report


def test_a_drive_with_other_states_shows_those(model, told):
    _, result = told(model(GEN4._replace(sleep_states=(SleepState(25, 22_000),))), *FEW)

    (state,) = sleep_states(result.points)
    assert (state.after_ms, state.by_ms) == (1, 50)
    assert state.wake_us == pytest.approx(22_000, rel=0.1)


@pytest.mark.parametrize("has_states", [False, True])
def test_none_is_invented_on_a_drive_that_never_sleeps(model, told, has_states):
    machine = model(GEN4 if has_states else DATA_CENTRE)
    if has_states:
        machine.turn_apst_off()

    said, result = told(machine, *FEW)

    assert sleep_states(result.points) == []
    assert "The drive shows no sleep state. A read takes " in said
    assert "Sleep states" not in said


def test_one_slow_read_is_no_sleep_state(model, told):
    machine = model(DATA_CENTRE)
    machine.during("randread", after_s=7, stuck_s=0.3)

    _, result = told(machine, *FEW)

    assert result.points[-1].read.max_us > 250_000
    assert sleep_states(result.points) == []


@pytest.mark.parametrize("use", ["foreign_requests", "admin_commands"])
def test_a_pause_in_which_something_else_used_the_drive_is_dropped_and_counted(model, told, use):
    machine = model(GEN4)
    machine.during("randread", after_s=7, **{use: 1})

    said, result = told(machine, *FEW)

    # Between two of fio's reports, it could have come on either side of the read.
    assert [point.figures["pauses_dropped"] for point in result.points] == [0, 0, 0, 2]
    assert re.search("2 of [0-9,]+ pauses were dropped, since something else used the drive.", said)
    assert len(sleep_states(result.points)) == 2


def test_a_drive_that_never_rests_gets_no_figure_and_no_more_than_the_promised_time(
    model, told, measure
):
    machine = model(GEN4)
    with machine.changing() as world:
        world.drives["nvme0"].foreign_mb_s = 1
    promised = measure(machine, "idle", *FEW, "--dry-run")
    began_s = machine.now.clock_s

    said, result = told(machine, *FEW)

    assert headline(result).figures == []
    assert "pauses were dropped, since something else used the drive. There is no figure" in said
    assert 0.7 * promised["seconds"] < machine.now.clock_s - began_s <= promised["seconds"]
    assert machine.written_bytes == pytest.approx(promised["write_bytes"], rel=0.01)


def test_on_a_whole_drive_it_only_reads(model, measure_drive):
    machine = model(GEN4, spare=True)

    result = measure_drive(machine, "idle", "--pauses", "1ms,500ms")

    awake, asleep = (point["read"]["mean_us"] for point in result["points"])
    assert asleep - awake == pytest.approx(GEN4.sleep_states[0].wake_us, rel=0.2)
    assert machine.written_bytes == 0


@pytest.mark.parametrize(
    ("pauses", "words"),
    [("5ms", "from 2 to 30 different pauses"), ("1ms,120s", "A pause must be from 1 ms to 60 s")],
)
def test_pauses_that_show_nothing_are_refused(model, run, pauses, words):
    refused = run(model(GEN4), "idle", "--pauses", pauses)

    assert (refused.status, words in refused.err) == (2, True), refused.err
