"""`nvmetune why` on every made-up drive: good news for the healthy, and the cause for the rest."""

import io
import json
import os
import re

import pytest
from pypdf import PdfReader

from nvmetune.results import library, stalls, store, why_caveats
from tests.model import surroundings
from tests.model.drives import (
    DRIVES,
    GB,
    GEN3,
    GEN4,
    IN_SLOW_SLOT,
    OVERHEATING,
    FastCache,
    Heat,
    SleepState,
)
from tests.model.reading import close_to
from tests.model.stand_in.world import Fault

HEALTHY = {name: drive for name, drive in DRIVES.items() if drive is not IN_SLOW_SLOT}
del HEALTHY["overheating"]
CRAWLING = GEN3._replace(read_mb_s=2, write_mb_s=2, read_iops=500, write_iops=500)


class Asked:
    def __init__(self, machine, answer, seconds):
        self.machine = machine
        self.answer = answer
        self.seconds = seconds
        self.result = store.load(answer["result"])
        self.causes = {cause["id"]: cause for cause in answer["causes"]}
        self.counting = [name for name, c in self.causes.items() if c["certainty"] != "possible"]
        self.not_checked = {each["id"]: each["reason"] for each in answer["not_checked"]}


@pytest.fixture
def why(nvmetune, monkeypatch):
    """Every answer comes with exit status 0, within the minute and the 20 GB."""
    slept = []
    monkeypatch.setattr(surroundings.Clock, "sleep", lambda _, seconds: slept.append(seconds))

    def ask(machine, *options, most_reports=2):
        machine.set_most_reports(most_reports)
        began_s = machine.now.clock_s
        written_bytes = machine.written_bytes
        slept.clear()
        ran = nvmetune("why", "--target", machine.folder, *options, "--json", host=machine.host())
        assert ran.status == 0, ran.err
        asked = Asked(machine, ran.json, machine.now.clock_s - began_s + sum(slept))
        assert asked.seconds < 57
        assert machine.written_bytes - written_bytes <= 20 * GB
        return asked

    return ask


def figure_in(text, pattern):
    return float(re.search(pattern, text)[1].replace(",", ""))


@pytest.mark.parametrize("drive", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_drive_gets_good_news_with_its_rating_or_without(model, why, nvmetune, drive):
    asked = why(model(drive))

    answer = asked.answer
    assert (answer["verdict"], answer["share_of_rated"]) == ("nothing-found", None)
    assert answer["headline"] == "Good news: nothing was found that slows this drive."
    assert figure_in(answer["standing"], r"reads reach ([0-9,]+) MB") == close_to(drive.read_mb_s)
    assert asked.counting == []
    probed = {"link", "heat", "cache-exhausted", "slow-flush", "slow-wake", "write-stalls"}
    assert probed <= set(answer["ruled_out"])
    assert asked.result.skipped == []

    rated = nvmetune("why", answer["result"], "--rated", drive.rated, "--json").json

    assert (rated["verdict"], rated["share_of_rated"]) == ("as-expected", close_to(1))
    assert "drive" in rated["ruled_out"]


def test_a_slow_slot_is_named_in_the_terminal_and_first_in_the_report(
    model, why, nvmetune, tmp_path
):
    pdf = tmp_path / "why.pdf"

    asked = why(model(IN_SLOW_SLOT), "--rated", "read=7400", "--pdf", pdf)

    assert (asked.answer["verdict"], asked.counting) == ("limited", ["link"])
    assert asked.answer["share_of_rated"] == close_to(IN_SLOW_SLOT.true_read_mb_s / 7400)
    assert asked.causes["link"]["certainty"] == "measured"
    said = " ".join(nvmetune("why", asked.answer["result"]).out.split())
    first_page = " ".join(PdfReader(pdf).pages[0].extract_text().split())
    for shown in (said, first_page):
        headline = shown.index("This slot gives your drive half its speed.")
        cause = shown.index("1. The PCIe link (measured, costs 50%)")
        assert headline < min(cause, shown.index("SEQ1M Q8T1"))
        assert "50% of its rated 7,400 MB/s" in shown
        assert "PCIe 3.0 x4 carries about 3,700 MB/s. The drive is made for PCIe 4.0 x4" in shown
    assert str(asked.machine.folder) not in first_page


def test_a_slow_slot_that_the_drive_does_not_need_is_no_cause(model, why):
    modest = IN_SLOW_SLOT._replace(read_mb_s=3500, write_mb_s=3400)

    asked = why(model(modest), "--rated", "read=3500")

    assert asked.answer["verdict"] == "as-expected"
    assert "link" in asked.answer["ruled_out"]


def test_a_drive_that_overheats_within_the_minute_is_told_so(model, why):
    drive = OVERHEATING._replace(heat=Heat(idle_celsius=66, loaded_celsius=130, time_constant_s=20))

    asked = why(model(drive))

    assert asked.counting == ["heat"]
    assert asked.causes["heat"]["cost"] > 0.3


def test_a_drive_that_would_overheat_only_later_gets_no_other_blame(model, why):
    assert why(model(OVERHEATING)).counting in ([], ["heat"])


def test_a_cache_that_runs_out_within_the_test_is_named(model, why):
    asked = why(model(GEN3._replace(cache=FastCache(4 * GB, sustained_mb_s=150))))

    assert asked.counting == ["cache-exhausted"]
    evidence = asked.causes["cache-exhausted"]["evidence"]
    assert figure_in(evidence, r"from ([0-9,]+) MB/s") == close_to(GEN3.write_mb_s)


@pytest.mark.parametrize("flush_us", [80_000, 1_000_000])
def test_slow_flushes_are_named_with_their_time(model, why, flush_us):
    asked = why(model(GEN3._replace(flush_us=flush_us)))

    assert asked.counting == ["slow-flush"]
    commits = figure_in(asked.causes["slow-flush"]["evidence"], r"at most ([0-9.]+) commits")
    assert commits == pytest.approx(1e6 / flush_us, rel=0.2)


def test_a_slow_wake_is_named(model, why):
    asked = why(model(GEN4._replace(sleep_states=(SleepState(2000, 90_000),))))

    assert asked.counting == ["slow-wake"]
    evidence = asked.causes["slow-wake"]["evidence"]
    assert figure_in(evidence, r"first read takes ([0-9.]+) ms") == pytest.approx(90, rel=0.2)


def test_stalls_beside_a_copy_are_named(model, why):
    stalling = GEN3._replace(behind_writer=dict.fromkeys(GEN3.behind_writer, 120_000))

    asked = why(model(stalling))

    assert asked.counting == ["write-stalls"]


def test_too_few_cores_for_the_rated_iops_are_named(model, why):
    asked = why(model(DRIVES["gen5"], cores=4), "--rated", "randread=2200k")

    assert asked.counting[0] == "cpu"
    assert asked.causes["cpu"]["certainty"] == "measured"


def test_a_drive_that_crawls_is_answered_in_the_same_minute_and_gets_no_good_news(model, why):
    # The made-up clock moves only with fio's reports.
    asked = why(model(CRAWLING), most_reports=1000)

    assert "Good news" not in asked.answer["headline"]
    mb_s = figure_in(asked.answer["standing"], r"reads reach ([0-9.]+) MB")
    assert mb_s == pytest.approx(2, rel=0.1)
    assert asked.result.targets[0].span_bytes < 20e6
    assert "drive" not in asked.causes
    assert asked.machine.written_bytes < 100e6


def test_a_drive_that_stops_answering_is_left_behind_in_time(model, why):
    machine = model(GEN3)
    machine.during("randwrite", stall_s=3600)

    asked = why(machine)

    assert "Good news" not in asked.answer["headline"]
    assert any(point.has(why_caveats.CUT_OFF) for point in asked.result.points)


def test_a_copy_that_hangs_rules_out_no_stall_and_gets_no_rate(model, why):
    machine = model(GEN3)
    machine.during("randread", after_s=0.4, stall_s=3600, skipped_runs=2)

    asked = why(machine, most_reports=1000)

    (hung,) = [point for point in asked.result.points if point.has(why_caveats.CUT_OFF)]
    assert (stalls.is_beside_writer(hung), stalls.writer_mb_s(hung)) == (True, None)
    assert "write-stalls" in [each["id"] for each in asked.answer["not_checked"]]


def test_the_largest_scratch_file_keeps_to_the_writes_too(model, why, nvmetune):
    machine = model(DRIVES["gen5"])

    asked = why(machine, "--size", "8G", "--rated", "write=20000,randwrite=9M")
    refused = nvmetune("why", "--target", machine.folder, "--size", "9G", host=machine.host())

    assert asked.result.skipped == []
    assert (refused.status, "at most 20 GB" in refused.err) == (2, True)


def test_a_shortfall_without_a_cause_is_unexplained_and_names_a_test(model, why):
    asked = why(model(GEN4._replace(read_mb_s=3000)), "--rated", "read=7400")

    assert (asked.answer["verdict"], asked.counting) == ("unexplained", [])
    assert "of its rating, and no cause was proven" in asked.answer["headline"]
    assert asked.answer["next_test"]
    assert asked.not_checked["drive"] == "It is blamed only once every other cause is ruled out."


def age_the_library():
    """Tests of one second would have no order."""
    for number, entry in enumerate(reversed(library.entries())):
        result = store.load(entry.path)
        result.started = f"2020-01-{number + 1:02}T12:00:00+00:00"
        store.save(result, entry.path)


def test_a_drive_that_was_faster_is_a_regression_with_what_changed(model, why, measure):
    machine = model(GEN4)
    machine.set_most_reports(2)
    measure(machine, "quick", "--repeats", "2")
    age_the_library()
    assert "regression" in why(machine).answer["ruled_out"]
    with machine.changing() as world:
        world.drives["nvme0"].drive = GEN4._replace(read_mb_s=4400)
    machine.put(machine.drive.controller, firmware_rev="NEWER")

    for _ in range(2):  # A slow result does not become the norm.
        age_the_library()
        asked = why(machine)

        assert asked.counting == ["regression"]
        found = asked.causes["regression"]
        assert (found["certainty"], found["cost"]) == ("measured", close_to(1 - 4400 / 7400))
        assert re.search(r"What changed since: Firmware: \S+ → NEWER\.", found["evidence"])


def test_figures_that_a_cache_gave_reach_no_verdict(model, why):
    machine = model(GEN4)
    machine.plant(Fault.PAGE_CACHE_ANSWERS)

    answer = why(machine, "--rated", "read=7400").answer

    assert (answer["verdict"], answer["share_of_rated"]) == ("nothing-found", None)
    assert answer["headline"].startswith("The drive's speed could not be measured")
    assert "a cache answered" in answer["standing"]


def test_a_load_that_fails_is_an_error_and_no_good_news(model, nvmetune):
    machine = model(GEN3)
    machine.during("randread", fault=Fault.IO_ERROR)

    ran = nvmetune("why", "--target", machine.folder, "--json", host=machine.host())

    assert (ran.status, "Input/output error" in ran.err) == (3, True)
    assert ran.json["headline"].startswith("The test did not finish")


def test_a_full_file_system_is_only_looked_at(model, why, monkeypatch):
    machine = model(GEN4)
    full = os.statvfs_result((4096, 4096, 10**8, 10**6, 10**6, 0, 0, 0, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda _: full)

    asked = why(machine)

    assert (machine.jobs, asked.counting) == ([], ["nearly-full"])
    assert "no room for a scratch file" in asked.answer["standing"]


def test_no_load_only_looks(model, why):
    machine = model(IN_SLOW_SLOT)

    unrated = why(machine, "--no-load")
    rated = why(machine, "--no-load", "--rated", "read=7400")

    assert machine.jobs == []
    assert unrated.causes["link"]["certainty"] == "possible"
    assert (rated.answer["verdict"], rated.counting) == ("limited", ["link"])
    assert "takes a test" in unrated.not_checked["slow-flush"]


def test_a_captured_machine_is_looked_at_and_kept_nowhere(model, nvmetune):
    machine = model(IN_SLOW_SLOT)

    ran = nvmetune("why", "--no-load", "--root", machine.root, "--target", "/dev/nvme0n1", "--json")

    assert (ran.status, ran.json["result"], library.entries()) == (0, None, [])
    assert ran.json["causes"][0]["id"] == "link"


def test_a_whole_drive_is_only_read(model, nvmetune, host_with_helper):
    machine = model(GEN3)
    machine.set_most_reports(2)

    ran = nvmetune("why", "--target", "nvme0n1", "--json", host=host_with_helper(machine))

    assert ran.status == 0, ran.err
    assert machine.written_bytes == 0
    assert figure_in(ran.json["standing"], r"reads reach ([0-9,]+) MB") == close_to(GEN3.read_mb_s)
    unchecked = {each["id"]: each["reason"] for each in ran.json["not_checked"]}
    assert "only read" in unchecked["slow-flush"]


def test_what_needs_root_is_one_further_step_that_repeats_no_load(
    model, why, nvmetune, host_with_helper
):
    machine = model(GEN3)
    first = why(machine)
    runs = len(machine.jobs)
    path = first.answer["result"]
    assert any(each["needs_root"] for each in first.answer["not_checked"])
    assert f"nvmetune why {path} --as-root" in nvmetune("why", path).err

    ran = nvmetune("why", path, "--as-root", "--json", host=host_with_helper(machine))

    assert (ran.status, len(machine.jobs)) == (0, runs)
    assert not any(each["needs_root"] for each in ran.json["not_checked"])
    assert set(ran.json["ruled_out"]) > set(first.answer["ruled_out"])


def test_another_studys_result_is_explained_from_the_file_alone(model, measure, nvmetune, tmp_path):
    path = tmp_path / "sweep.json"
    path.write_text(json.dumps(measure(model(GEN4), "sweep", "--depths", "1")))
    before = path.read_bytes()

    answer = nvmetune("why", path, "--json").json

    assert [cause["id"] for cause in answer["causes"]] == ["queue-depth"]
    assert (answer["result"], path.read_bytes()) == (str(path), before)
    assert "io-cap" in {each["id"] for each in answer["not_checked"]}


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.usefixtures("why")
def test_with_no_display_it_looks_and_tests_after_a_yes(model, nvmetune, monkeypatch):
    machine = model(IN_SLOW_SLOT)
    machine.set_most_reports(2)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(machine.folder))
    monkeypatch.setattr("sys.stdin", Keyboard("y\n"))

    ran = nvmetune(host=machine.host())

    assert f"Test the drive under {machine.folder}? It takes a minute" in ran.err
    assert ran.out.index("Slot: too slow") < ran.out.index("SEQ1M Q8T1")
    assert (ran.status, list(machine.folder.iterdir())) == (0, [])
