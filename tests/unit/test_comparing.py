"""Which points of two results are held against each other, and what is said to differ."""

import copy
import json

import pytest
from msgspec.structs import fields, replace

from nvmetune.machine.target_summary import TargetKind, TargetSummary
from nvmetune.present.report.privacy import anonymous
from nvmetune.results import comparing, store
from nvmetune.results.conditions import Aspect, Conditions, differences
from nvmetune.results.keys import Facet, label_of
from nvmetune_core.fio.arrivals import Arrivals
from tests.support.results import made_up_result, runs_at

FAST = (300, 301, 299)
SLOW = (200, 201, 199)


@pytest.fixture
def stored(machine, tmp_path):
    def save(name, rates, change=lambda _: None):
        result = made_up_result(machine)
        for point in result.points:
            point.each_run = runs_at(*rates)
        change(result)
        store.save(result, str(tmp_path / name))
        return tmp_path / name

    return save


@pytest.fixture
def on_targets(machine):
    """One point on each target, given as its name, its WWID and its runs' rates."""
    usual = made_up_result(machine)

    def build(*targets, rate_iops=0):
        result = replace(usual, targets=[], points=[])
        for place, (name, wwid, rates) in enumerate(targets):
            kind = TargetKind.FOLDER if name.startswith("/") else TargetKind.DRIVE
            result.targets.append(TargetSummary(kind, name, 1 << 30, wwid=wwid))
            point = copy.deepcopy(usual.points[0])
            if len(targets) > 1:
                point.key[Facet.TARGET] = name
            point.label = label_of(point.key)
            point.target = place
            point.each_run = runs_at(*rates)
            point.conditions.devices = [wwid]
            point.conditions.rate_iops = rate_iops
            result.points.append(point)
        return result

    return build


def changes(comparison):
    return {each.label: each.change_percent for each in comparison.verdicts if each.primary}


def test_compare_pairs_by_key_and_lists_what_differs(nvmetune, stored):
    def upgrade(result):
        result.machine.kernel.release = "6.13.1"
        result.points[0].conditions.engine = "libaio"
        result.points[1].label = result.points[1].key[Facet.DEPTH] = "QD 3"

    before = stored("a.json", (100, 101, 99))
    after = stored("b.json", (120, 121, 119), upgrade)

    compared = nvmetune("compare", before, after, "--json").json

    first = compared["verdicts"][0]
    assert (first["label"], first["metric"], first["verdict"]) == ("QD 1", "read.iops", "better")
    assert (
        first["interval_percent"][0] < first["change_percent"] == 20 < first["interval_percent"][1]
    )
    assert [line.partition(":")[0] for line in compared["differences"]] == ["Kernel", "Engine"]
    assert "drift is uncontrolled" in compared["warnings"][0]
    assert "QD 2, QD 3" in compared["warnings"][1]
    assert "6.13.1" in nvmetune("compare", before, after).out


def test_a_result_with_only_the_contracts_fields_compares_as_a_single_run(nvmetune, tmp_path):
    for name, iops in (("a", 100), ("b", 300)):
        read = {"iops": iops, "mib_s": 1, "mean_us": 1, "samples": 9, "percentiles_us": {}}
        point = {"label": "x", "engine": "", "jobs": 1, "iodepth": 1, "block_size": 1, "runs": 3}
        result = {"format": 1, "study": "", "complete": True, "machine": None}
        (tmp_path / name).write_text(json.dumps(result | {"points": [point | {"read": read}]}))

    first = nvmetune("compare", tmp_path / "a", tmp_path / "b", "--json").json["verdicts"][0]

    assert (first["change_percent"], first["verdict"]) == (200, "inconclusive")
    assert nvmetune("report", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "r.pdf").status == 0


@pytest.mark.parametrize("shown", [list, anonymous], ids=["as stored", "in a report"])
def test_drives_that_swapped_names_are_each_held_against_themselves(on_targets, shown):
    before = on_targets(("nvme0n1", "a", SLOW), ("nvme1n1", "b", FAST))
    after = on_targets(("nvme0n1", "b", FAST), ("nvme1n1", "a", SLOW))
    for target in before.targets + after.targets:
        target.wwid = None

    comparison = comparing.compare(*shown([before, after]))

    assert changes(comparison) == {"QD 1, nvme0n1": 0, "QD 1, nvme1n1": 0}
    assert comparison.differences == []


def test_among_several_drives_a_new_one_does_not_stand_in_for_its_namesake(on_targets):
    before = on_targets(("nvme0n1", "a", SLOW), ("nvme1n1", "b", SLOW))
    after = on_targets(("nvme0n1", "a", SLOW), ("nvme1n1", "new", FAST))

    comparison = comparing.compare(before, after)

    assert changes(comparison) == {"QD 1, nvme0n1": 0}
    assert "Only one of them has: QD 1, nvme1n1." in comparison.warnings


def test_a_drive_that_was_measured_alone_is_found_among_several(on_targets):
    alone = on_targets(("nvme0n1", "b", FAST))
    among = on_targets(("nvme0n1", "a", SLOW), ("nvme1n1", "b", FAST))

    assert changes(comparing.compare(alone, among)) == {"QD 1": 0}


def test_a_result_whose_keys_were_sorted_pairs_as_before(on_targets, tmp_path):
    result = on_targets(("x", "a", SLOW))
    result.points[0].key[Facet.ARM] = "tuned"
    (tmp_path / "r.json").write_text(json.dumps(json.loads(store.encode(result)), sort_keys=True))

    assert changes(comparing.compare(result, store.load(str(tmp_path / "r.json")))) == {"QD 1": 0}


def test_one_drive_is_compared_with_another_and_that_is_said(on_targets):
    comparison = comparing.compare(on_targets(("x", "a", SLOW)), on_targets(("x", "b", FAST)))

    assert changes(comparison) == {"QD 1": 50}
    assert comparison.differences == ["Device: a → b"]


def test_folders_on_one_drive_go_by_their_paths(on_targets):
    before = on_targets(("/one", "a", SLOW), ("/two", "a", FAST))
    after = on_targets(("/two", "a", FAST), ("/three", "a", FAST))

    assert changes(comparing.compare(before, after)) == {"QD 1, /two": 0}


def test_a_lower_offered_rate_does_not_make_the_drive_worse(on_targets):
    held = on_targets(("x", "a", SLOW), rate_iops=200)

    comparison = comparing.compare(on_targets(("x", "a", FAST)), held)

    outcomes = {(each.verdict, each.remark) for each in comparison.verdicts}
    assert outcomes == {("inconclusive", comparing.RATES_DIFFER)}
    assert comparison.differences == ["Offered rate: full tilt → 200 a second"]


def test_at_the_same_offered_rate_latency_decides(on_targets):
    before = on_targets(("x", "a", SLOW), rate_iops=200)
    after = copy.deepcopy(before)
    for run in after.points[0].each_run:
        run["read"].mean_us *= 2

    verdicts = comparing.compare(before, after).verdicts

    assert [(each.metric, each.primary, each.verdict) for each in verdicts] == [
        ("read.mean_us", True, "worse"),
        ("read.iops", False, "no-difference"),
    ]


def test_a_setting_that_differs_is_listed_once(on_targets):
    before = on_targets(("x", "a", SLOW))
    after = copy.deepcopy(before)
    before.points[0].conditions.settings = {"governor": "powersave", "iostats": "1"}
    after.points[0].conditions.settings = {"governor": "performance", "iostats": "0"}
    next(each for each in after.findings if each.id == "governor").current = "performance"

    first, second = comparing.compare(before, after).differences

    assert first.startswith("CPU governor: powersave")
    assert second.endswith("1 → 0")


def test_a_reworded_reason_why_a_check_does_not_apply_is_no_difference(on_targets):
    before = on_targets(("x", "a", SLOW))
    after = copy.deepcopy(before)
    next(each for each in after.findings if each.status == "not-applicable").current = "New words."

    assert comparing.compare(before, after).differences == []


def test_every_condition_can_differ_and_what_is_unknown_never_does():
    def conditions(word, number):
        return Conditions(
            devices=[word],
            workload=word,
            engine=word,
            block_bytes=512 * number,
            jobs=number,
            iodepth=number,
            rate_iops=number,
            cpus=word,
            kernel=word,
            program=word,
            settings={"governor": word, word: "only here"},
            file_system=word,
            mount_point=word,
            arrivals=Arrivals.EVEN if number == 1 else Arrivals.RANDOM,
            pause_us=number,
            background=word,
        )

    found = differences(conditions("old", 1), conditions("new", 8))

    assert [each.id for each in found] == [field.name for field in fields(Conditions)]
    assert (found[3].id, found[3].before, found[3].after) == (Aspect.BLOCK_BYTES, 512, 4096)
    assert found[3].text == "Block size: 512 B → 4 KiB"
    assert [each.setting for each in found if each.setting] == ["governor"]
    assert differences(conditions("old", 1), Conditions()) == []
    assert differences(Conditions(devices=["a", "b"]), Conditions(devices=["b", "a"])) == []
