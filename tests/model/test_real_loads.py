"""Random arrivals, pauses, appends and a writer in the background, against a drive's truths."""

import re

import pytest

from nvmetune.measure.beside import Beside
from nvmetune_core.fio.arrivals import Arrivals
from tests.model.drives import GB, GEN3, GEN4
from tests.model.reading import close_to
from tests.model.stand_in.queueing import FLUSH_BEHIND_WRITER
from tests.model.stand_in.world import Fault
from tests.support.own_study import study_of

LIGHT, DEEP = GEN4.sleep_states


def ids_of(point):
    return [caveat["id"] for caveat in point["caveats"]]


@pytest.fixture
def point_of(measure, monkeypatch):
    def measured(machine, load_of, *options):
        study = study_of(monkeypatch, load_of)
        (point,) = measure(machine, study, "--repeats", "1", *options)["points"]
        return point

    return measured


def after(pause_ms, reads=8):
    return lambda context, target: context.stream(target, 1).pausing(pause_ms * 1000, reads)


def beside_a_copy(workload, most_bytes=4 * GB):
    def load(context, target):
        return Beside(context.stream(target, 1, workload), context.copying(target, most_bytes))

    return load


def test_random_arrivals_wait_ever_longer_up_to_the_peak_and_are_not_met_past_it(model, point_of):
    machine = model(GEN3)

    def at(share):
        rate_iops = round(share * GEN3.read_iops)
        return point_of(machine, lambda c, t: c.stream(t, 256).offering(rate_iops, Arrivals.RANDOM))

    *served, past = points = [at(share) for share in (0.1, 0.5, 0.9, 1.3)]

    for point in served:
        assert point["read"]["iops"] == pytest.approx(point["conditions"]["rate_iops"], rel=0.001)
        assert ids_of(point) == []
    means_us = [point["read"]["mean_us"] for point in points]
    assert means_us == sorted(means_us)
    assert means_us[2] > 2 * means_us[0]
    assert (past["read"]["iops"], ids_of(past)) == (close_to(GEN3.read_iops), ["rate-not-met"])


def test_the_rate_of_random_arrivals_is_the_one_that_fio_really_offers(model, measure):
    options = "--depths", "32", "--one-core", "--rate", "150k", "--arrivals", "random"

    (point,) = measure(model(GEN4), "sweep", *options)["points"]

    assert point["conditions"]["arrivals"] == "random"
    assert point["read"]["iops"] == pytest.approx(point["conditions"]["rate_iops"], rel=0.001)
    assert point["read"]["iops"] == pytest.approx(150_000, rel=0.03)


@pytest.mark.parametrize(
    ("pause_ms", "wake_us"), [(10, 0), (300, LIGHT.wake_us), (40_000, DEEP.wake_us)]
)
def test_a_read_after_a_pause_takes_the_drives_time_to_wake(model, point_of, pause_ms, wake_us):
    point = point_of(model(GEN4), after(pause_ms))

    assert point["read"]["mean_us"] == pytest.approx(GEN4.read_us + wake_us, rel=0.2, abs=15)
    assert point["read"]["samples"] >= 8
    assert (ids_of(point), point["figures"]["pauses_dropped"]) == ([], 0)


def test_with_apst_off_a_pause_costs_nothing(model, point_of):
    machine = model(GEN4)
    machine.turn_apst_off()

    assert point_of(machine, after(3000))["read"]["mean_us"] < 2 * GEN4.read_us


@pytest.mark.parametrize("iostats", [1, 0])
@pytest.mark.parametrize("use", ["foreign_bytes", "foreign_requests", "admin_commands"])
def test_a_pause_in_which_something_else_used_the_drive_is_dropped(model, point_of, use, iostats):
    machine = model(GEN4)
    machine.write(f"{machine.drive.queue}/iostats", iostats)
    machine.during("randread", after_s=10, **{use: 4096})

    point = point_of(machine, after(3000))

    assert point["read"]["min_us"] > DEEP.wake_us / 2
    assert (ids_of(point), point["figures"]["pauses_dropped"]) == ([], 2)


def test_a_drive_that_is_never_left_alone_gives_no_figure_for_a_pause(model, point_of):
    machine = model(GEN4)
    with machine.changing() as world:
        world.drives[machine.drive.name].foreign_mb_s = 0.1

    point = point_of(machine, after(3000))

    assert (ids_of(point), bool(point["voided_by"])) == (["no-quiet-pause"], True)


def test_pauses_that_no_counter_can_vouch_for_are_marked(model, point_of):
    machine = model(GEN4)
    machine.write(f"{machine.drive.queue}/iostats", 0)
    machine.plant(Fault.INTERRUPTS_NOT_LISTED)

    assert ids_of(point_of(machine, after(300))) == ["pauses-unchecked"]


def test_appends_take_the_drives_flush_time_and_end_with_their_file(model, measure):
    options = "--workload", "append", "--depths", "1", "--seconds", "60"

    (point,) = measure(model(GEN4), "sweep", *options)["points"]

    assert point["sync"]["samples"] == (22 << 20) // 2300
    assert point["sync"]["mean_us"] == close_to(GEN4.flush_us)
    assert point["voided_by"] == []


def test_buffered_writes_count_and_say_whose_latency_they_show(model, measure):
    (point,) = measure(model(GEN3), "sweep", "--workload", "copy", "--depths", "1")["points"]

    assert point["write"]["mib_s"] * 2**20 / 1e6 == close_to(GEN3.write_mb_s)
    assert (point["voided_by"], "buffered-writes" in ids_of(point)) == ([], True)


@pytest.mark.parametrize("scheduler", ["none", "mq-deadline", "kyber"])
def test_reads_and_flushes_wait_behind_a_writer_as_the_scheduler_has_it(model, point_of, scheduler):
    machine = model(GEN3)
    machine.set_scheduler(scheduler)
    wait_us = GEN3.behind_writer[scheduler]

    reads, flushes = (point_of(machine, beside_a_copy(name)) for name in ("randread", "flush"))

    assert reads["label"] == "4K random read beside a writer, QD 1"
    assert len(set(re.findall("cpus_allowed=(.+)", reads["job"]))) == 2
    assert (reads["write"], ids_of(reads)) == (None, [])
    assert reads["read"]["mean_us"] == close_to(GEN3.read_us + wait_us)
    assert flushes["sync"]["mean_us"] == close_to(GEN3.flush_us + FLUSH_BEHIND_WRITER * wait_us)
    assert reads["figures"]["background_mb_s"] == close_to(GEN3.write_mb_s)
    assert reads["figures"]["drive_write_mb_s"] == close_to(GEN3.write_mb_s)


def test_a_writer_in_the_background_counts_in_the_write_budget(model, run, monkeypatch):
    machine = model(GEN4)
    study = study_of(monkeypatch, beside_a_copy("randread", most_bytes=20 * GB))

    planned = run(machine, study, "--seconds", "5", "--repeats", "2", "--dry-run").json
    refused = run(machine, study, "--seconds", "5", "--repeats", "3")

    assert planned["write_bytes"] == close_to(41 * GB)
    assert (refused.status, "--yes" in refused.err, machine.written_bytes) == (3, True, 0)


def test_a_writer_does_not_hide_that_a_cache_answered_the_reads(model, point_of):
    machine = model(GEN4)
    machine.plant(Fault.PAGE_CACHE_ANSWERS)

    assert "cache-answered" in ids_of(point_of(machine, beside_a_copy("randread")))


@pytest.mark.parametrize(("workload", "direction"), [("randread", "read"), ("flush", "sync")])
def test_a_request_that_is_stuck_is_a_latency_and_no_pause(model, measure, workload, direction):
    machine = model(GEN4)
    machine.set_most_reports(50)
    machine.during("randwrite" if workload == "flush" else workload, after_s=2, stuck_s=3)

    result = measure(machine, "sweep", "--workload", workload, "--depths", "1", "--seconds", "8")

    (point,) = result["points"]
    assert (point[direction]["max_us"], point["voided_by"]) == (3e6, [])


def test_on_a_whole_drive_a_pause_works_and_a_file_is_refused(
    model, measure_drive, nvmetune, host_with_helper, monkeypatch
):
    machine = model(GEN4, spare=True)
    target = "--target", machine.drive.namespace, "--erase", machine.drive.serial

    host = host_with_helper(machine)
    refused = nvmetune("run", "sweep", *target, "--workload", "append", host=host)
    (point,) = measure_drive(machine, study_of(monkeypatch, after(300)))["points"]

    assert (refused.status, "needs one folder" in refused.err) == (3, True)
    assert point["read"]["mean_us"] == pytest.approx(LIGHT.wake_us, rel=0.2)


def test_a_direct_writer_runs_beside_reads_on_a_whole_drive(model, measure_drive, monkeypatch):
    machine = model(GEN3, spare=True)

    def load(context, target):
        return Beside(context.stream(target, 1), context.stream(target, 8, "write", jobs=1))

    result = measure_drive(machine, study_of(monkeypatch, load), "--erase", machine.drive.serial)

    (point,) = result["points"]
    assert point["read"]["mean_us"] > 3 * GEN3.read_us
    assert point["job"].count("filename=${DEVICE}") == 2
