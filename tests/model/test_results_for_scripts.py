"""Names, notes, limits and exit statuses, from a study's start to its stored result."""

import csv
import json
import os
from pathlib import Path

import pypdf
import pytest

from nvmetune import folders
from nvmetune.studies import STUDIES
from tests.model.drives import GEN3, GEN4
from tests.support.planning import schedule_of, session_of
from tests.support.private_bus import CHECKOUT

NAME = "=<b>[red]before</b> $(true)"
CLONES = CHECKOUT / "tests/unit/import_samples/four-jobs-not-grouped.txt"


def listed(nvmetune, *options, host=None):
    return nvmetune("results", *options, "--json", host=host).json["results"]


def test_a_name_and_a_note_reach_lists_and_reports_as_text(model, measure, nvmetune, tmp_path):
    measure(model(GEN4), "sweep", "--depths", "1", "--name", NAME, "--note", "Rack 4\x1b[2J")

    (entry,) = listed(nvmetune)
    for kind in ("pdf", "csv"):
        assert nvmetune("report", entry["path"], "-o", tmp_path / f"r.{kind}").status == 0

    assert (entry["name"], entry["study"], entry["drives"]) == (NAME, "sweep", ["nvme0"])
    for shown in (nvmetune("results").out, nvmetune("results", entry["path"]).out):
        assert (NAME in shown, "Rack 4?[2J" in shown) == (True, True)
    page = pypdf.PdfReader(tmp_path / "r.pdf").pages[0].extract_text()
    assert (NAME in page, "Rack 4" in page) == (True, True)
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert row["name"] == f"'{NAME}"


def test_naming_afterwards_changes_the_librarys_copy_and_nothing_else(nvmetune, tmp_path):
    path = tmp_path / "r.json"
    nvmetune("import", CLONES, "--name", "other")
    nvmetune("import", CLONES, "-o", path, "--name", "first", "--note", "kept")
    before = json.loads(path.read_text()) | {"from_a_later_release": [1]}
    path.write_text(json.dumps(before))

    assert nvmetune("results", path, "--name", " second\nname ").status == 0

    assert json.loads(path.read_text()) == before | {"name": "second name"}
    names = {(entry["name"], entry["note"]) for entry in listed(nvmetune)}
    assert names == {("second name", "kept"), ("other", None)}
    assert nvmetune("results", path, "--name", "x" * 101).status == 2


def test_a_resumed_study_keeps_its_name_and_limits_and_has_one_entry(model, nvmetune, tmp_path):
    machine = model(GEN4)
    path = tmp_path / "half.json"
    refusals = []

    def stop_after_one_point(progress):
        if len(progress.points) > 1 and not refusals:
            refusals.append(nvmetune("results", path, "--name", "too soon").status)
            session.stop.set()

    values = {"depths": (1, 2), "name": "night", "limits": ("read.iops >= 50M at QD 2",)}
    schedule = schedule_of(machine.host(), "sweep", machine.folder, **values)
    session = session_of(schedule, stop_after_one_point, path)
    assert session.run().stopped
    nvmetune("results", path, "--note", "added meanwhile")
    assert nvmetune("results", path, "--limit", "read.iops >= 1").status == 1

    resumed = nvmetune("run", "--resume", path, host=machine.host())

    assert (refusals, resumed.status) == ([3], 1)
    entries = [(each["name"], each["note"], each["complete"]) for each in listed(nvmetune)]
    assert entries == [("night", "added meanwhile", True)]


def test_the_list_knows_a_drive_by_its_identity(model, measure, nvmetune):
    machine = model(GEN4)
    measure(machine, "sweep", "--depths", "1")
    nvmetune("import", CLONES)
    (Path(folders.results_folder()) / "torn.json").write_text("{")

    def studies(*options):
        return [entry["study"] for entry in listed(nvmetune, *options, host=machine.host())]

    (serial,) = listed(nvmetune, "--study", "sweep")[0]["serials"]
    assert studies("--study", "import") == ["import"]
    assert studies("--drive", "nvme0n1") == studies("--drive", serial) == ["sweep"]
    machine.write("sys/class/nvme/nvme0/serial", "ANOTHER")
    machine.write("sys/block/nvme0n1/wwid", "eui.another")
    assert (studies("--drive", "nvme0"), studies("--drive", serial)) == ([], ["sweep"])
    assert "torn.json is damaged" in nvmetune("results").err
    assert nvmetune("results", "--study", "swep").status == 2


def test_every_study_takes_a_limit_and_a_name():
    for study in STUDIES.values():
        for backend in study.backends:
            assert {"--limit", "--name", "--note"} <= {o.flag for o in study.options_on(backend)}


@pytest.mark.parametrize(
    ("limit", "status", "words"),
    [
        ("read.iops >= 1k at QD 32", 0, "Passed: 1 of 1 check"),
        ("read.iops >= 50M", 1, "Failed: 2 of 2 checks"),
        ("read.iops >= 1 at QD 33", 2, "applies to no point"),
        ("write.iops >= 1", 2, "applies to no point"),
    ],
)
def test_a_limit_decides_a_run_and_its_stored_result_alike(
    model, nvmetune, tmp_path, limit, status, words
):
    machine = model(GEN4)
    path = tmp_path / "r.json"
    sweep = "run", "sweep", "--target", machine.folder, "--depths", "1,32", "--repeats", "1"
    nvmetune(*sweep, "-o", path, host=machine.host())
    stored = path.read_bytes()

    for command in (sweep, ("results", path), ("report", path, "-o", tmp_path / "r.csv")):
        ran = nvmetune(*command, "--limit", limit, host=machine.host())
        assert (ran.status, words in ran.out + ran.err) == (status, True)
    assert path.read_bytes() == stored


def test_a_latency_passes_no_limit_where_the_offered_rate_was_not_met(model, run):
    options = "--depths", "1", "--rate", "5M", "--limit", "read.mean_us <= 1s"

    ran = run(model(GEN4), "sweep", *options)

    assert (ran.status, "were offered" in ran.json["limits"][0]["void"]) == (1, True)


def test_a_qualification_is_held_to_its_limits(model, run):
    limit = "read.iops >= 50M at 4K random read, QD 1"

    ran = run(
        model(GEN3), "qualify", "--seconds", "0.05", "--depths", "1", "--yes", "--limit", limit
    )

    assert (ran.status, [check["passed"] for check in ran.json["limits"]]) == (1, [False])
    assert "finished" in ran.json["conclusion"]


def test_an_imports_limit_goes_by_the_sum_of_what_ran_together(nvmetune):
    result = nvmetune("import", CLONES, "--json").json
    (total,) = result["totals"]
    direction = "read" if total["read"] else "write"
    most_of_all = f"{direction}.iops >= {int(total[direction]['iops'] * 0.9)}"

    passing = nvmetune("import", CLONES, "--limit", most_of_all)
    failing = nvmetune("import", CLONES, "--limit", f"{direction}.mean_us <= 1")

    assert (passing.status, failing.status) == (0, 1)
    assert len(os.listdir(folders.results_folder())) == 3


def test_strict_comparing_fails_only_where_something_is_worse(model, nvmetune, tmp_path):
    machine = model(GEN4)
    fast, slow = tmp_path / "fast.json", tmp_path / "slow.json"
    for folder, path in ((machine.folder, fast), (machine.add(GEN3).folder, slow)):
        options = "--target", folder, "--depths", "256", "-o", path
        assert nvmetune("run", "sweep", *options, host=machine.host()).status == 0

    assert nvmetune("compare", fast, slow).status == 0
    assert nvmetune("compare", fast, slow, "--strict", "--json").status == 1
    assert nvmetune("compare", slow, fast, "--strict").status == 0
