"""What is derived from the sentences and labels of results that hold no ids."""

import json

import pytest

from nvmetune.present.report.privacy import anonymous
from nvmetune.present.tables.figures import grid_table
from nvmetune.results import migration, store
from nvmetune.results.conditions import Conditions, differences
from nvmetune.results.keys import Layout, label_of
from nvmetune.results.model import ImportedFile
from tests.support.released import FIRST, recorded

#: As the first release wrote them, each with its id and its arguments.
SENTENCES = {
    "SPDK's null device touches no drive: these figures show only the CPU.": (
        "no-drive",
        {"what": "SPDK's null device"},
    ),
    "The target is in memory (tmpfs).": ("in-memory", {"layer": "tmpfs"}),
    "fuse.sshfs can answer from a cache, even for direct I/O.": (
        "caching-file-system",
        {"file_system": "fuse.sshfs"},
    ),
    "About 40% of the drive's blocks were never written, and those read falsely fast. A folder on "
    "the drive gives true figures.": ("blank-blocks", {"share": "40%"}),
    "The figures include the cost of the encrypted volume in the path.": (
        "layer-in-path",
        {"layer": "encrypted volume"},
    ),
    "A setting changed during the run: CPU governor.": (
        "setting-changed",
        {"setting": "CPU governor"},
    ),
    "Under load, the link of nvme0 ran at PCIe 1.0 x4 where both ends can do PCIe 3.0 x4.": (
        "slow-link",
        {"drive": "nvme0", "now": "PCIe 1.0 x4", "best": "PCIe 3.0 x4"},
    ),
    "Pages went to zram0 and /swap, file before any NVMe drive.": (
        "other-swap-first",
        {"areas": "zram0 and /swap, file"},
    ),
    "Most requests never reached the drive: a cache answered them.": ("cache-answered", {}),
    "This is faster than the PCIe link can carry: a cache answered.": ("faster-than-link", {}),
    "The drive reached its temperature limit, and may have slowed.": ("at-temperature-limit", {}),
    "Polling was asked for and not seen: the drive raised interrupts.": ("polling-not-seen", {}),
    "Polling was asked for, and the interrupt counters cannot confirm it.": (
        "polling-unconfirmed",
        {},
    ),
    "This is a virtual machine: the host can cache, limit or emulate the drive.": (
        "virtual-machine",
        {},
    ),
    "Somebody typed this.": ("unknown", {}),
}
LOAD = "load=4K random read"
FOLDER = "/mnt/QD 9, libaio"


@pytest.fixture
def opened(tmp_path):
    """Opens the first release's sweep, with these of its fields and its point's changed."""

    def load(point=(), **fields):
        stored = recorded("results/sweep.json")
        stored["points"] = [stored["points"][0] | dict(point)]
        (tmp_path / "r.json").write_text(json.dumps(stored | fields))
        return store.load(str(tmp_path / "r.json"))

    return load


def target(path, wwid=None, drives=()):
    kind = "drive" if wwid else "folder"
    return {"kind": kind, "path": path, "span_bytes": 1, "wwid": wwid, "drives": drives}


def facets(key):
    return "|".join(f"{facet}={words}" for facet, words in key.items())


@pytest.mark.parametrize("voids", [False, True])
def test_each_sentence_becomes_a_caveat_that_keeps_its_text_and_its_voiding(opened, voids):
    sentences = list(SENTENCES)

    (point,) = opened({"warnings": sentences, "voided_by": sentences if voids else []}).points

    assert {c.text: (c.id, c.arguments) for c in point.caveats} == SENTENCES
    assert {caveat.voids for caveat in point.caveats} == {voids}
    assert point.warnings == sentences


@pytest.mark.parametrize("name", ["sweep", "custom", "half-finished", "prove", "import"])
def test_every_recorded_result_gains_its_ids_once(name, tmp_path):
    result = store.load(str(FIRST / f"results/{name}.json"))
    store.save(result, str(tmp_path / "again.json"))

    for point in result.points:
        assert label_of(point.key) == point.label
        assert [caveat.text for caveat in point.caveats] == point.warnings
        assert migration.UNKNOWN_CAVEAT not in [caveat.id for caveat in point.caveats]
    assert store.load(str(tmp_path / "again.json")) == result


@pytest.mark.parametrize(
    ("study", "key"),
    [
        ("quick", "load=SEQ1M Q8T1|direction=write"),
        ("sweep", "depth=QD 4|engine=spdk-fio-bdev"),
        ("drives", "count=2 drives|jobs=one core"),
        ("drives", "count=All drives|depth=QD 8"),
        ("prove", f"{LOAD}|depth=QD 1|arm=tuned"),
        ("steps", "load=Paging|count=1 worker|arm=+ Swap, with a comma"),
        ("modes", "arm=io_uring, SQ polling|depth=QD 2"),
        ("modes", "arm=libaio"),
        ("spdk-tools", "arm=fio, NVMe plugin"),
        ("custom", "load=512 B random 70/30|depth=QD 8|engine=libaio|jobs=2 jobs"),
        ("qualify", "step=Rounds of 4K random write|depth=QD 32"),
        ("qualify", "load=1M sequential read|depth=QD 32|jobs=one job"),
        ("tcp-stacks", f"{LOAD}|arm=kernel target, SPDK initiator"),
        ("tcp-host-cores", f"{LOAD}|count=2 host cores"),
        ("adq", "count=1 target core|arm=ADQ on"),
        ("import", "step=QD 1, of my own"),
    ],
)
def test_a_label_becomes_the_key_that_makes_it(opened, study, key):
    label = ", ".join(part.split("=")[1] for part in key.split("|")).replace("T1, ", "T1 ")

    result = opened({"label": label}, study=study, skipped=[{"label": label, "reason": ""}])

    assert facets(result.points[0].key) == facets(result.skipped[0].key) == key
    assert label_of(result.points[0].key) == label


@pytest.mark.parametrize(
    ("study", "label", "place", "key", "device"),
    [
        ("sweep", "QD 1, nvme1n1", 0, "depth=QD 1|target=nvme1n1", "eui.1"),
        (
            "sweep",
            f"QD 1, {FOLDER}, libaio",
            1,
            f"depth=QD 1|target={FOLDER}|engine=libaio",
            FOLDER,
        ),
        ("qualify", "Drive 1, Sequential fill", 0, "target=Drive 1|step=Sequential fill", "eui.1"),
    ],
)
def test_among_several_targets_the_name_is_a_facet_and_the_identity_a_condition(
    opened, study, label, place, key, device
):
    targets = [target("/dev/nvme1n1", "eui.1"), target(FOLDER)]

    (point,) = opened({"label": label, "target": place}, study=study, targets=targets).points

    assert facets(point.key) == key
    assert point.conditions.devices == [device]


def test_conditions_hold_what_the_result_tells_and_no_guess(opened):
    stored = recorded("results/sweep.json")
    first = stored["points"][0]
    drive = stored["machine"]["drives"][0]
    targets = [target("/mnt", drives=[drive["controller"]])]

    known = opened(targets=targets).points[0].conditions
    drive["namespaces"].append(drive["namespaces"][0] | {"wwid": "another"})
    ambiguous = opened(targets=targets, machine=stored["machine"]).points[0].conditions

    assert known == Conditions(
        devices=[drive["namespaces"][0]["wwid"]],
        workload="randread",
        engine=first["engine"],
        block_bytes=4096,
        jobs=1,
        iodepth=1,
        rate_iops=0,
        cpus=first["cpus"],
        kernel=stored["machine"]["kernel"]["release"],
    )
    assert ambiguous.devices is None


def test_an_older_grid_is_still_shown_as_one(opened):
    result = opened({"label": "RND4K Q1T1 read"}, study="quick")

    assert result.layout is Layout.GRID
    assert "Read MB/s  Write MB/s\nRND4K Q1T1 " in grid_table(result).as_text()


def test_an_older_import_gives_up_its_files_names_and_serial_numbers(opened):
    result = opened(
        {"label": "Made-up SSD (PHX123456 ), core 0", "engine": "spdk-perf"},
        study="import",
        title="Imported from 2 files",
        notes=["acme.log was made by fio-3.33.", "not acme, was made by me.log was made by SPDK."],
        ended_by="fio was interrupted in acme.log.",
    )

    hidden = store.encode(*anonymous([result]))

    assert result.imported_files == [
        ImportedFile("acme.log", "fio-3.33", interrupted=True),
        ImportedFile("not acme, was made by me.log", "SPDK"),
    ]
    assert b"acme" not in hidden
    assert b"PHX123456" not in hidden


@pytest.mark.parametrize(
    ("layer", "names"),
    [("LVM volume orion-root", {"LVM volume orion-root": "LVM volume"}), ("raw drive", {})],
)
def test_an_older_layers_study_marks_its_volumes_as_private(opened, layer, names):
    assert opened({"series": layer}, study="layers").private_names == names


def test_an_older_result_tells_which_drives_were_exported_and_changed(opened):
    machine = recorded("results/sweep.json")["machine"]
    namespace = machine["drives"][1]["namespaces"][0]
    end = {"destination": None, "host_name": "", "machine": machine, "findings": [], "card": None}
    change = dict.fromkeys(("tunable", "before", "after", "lasts", "remark"), "")
    change["state"] = "in-force"

    result = opened(
        targets=[target(f"NVMe/TCP to /dev/{namespace['name']}") | {"kind": "fabric"}],
        ends=[end | {"roles": ["target"]}, end | {"roles": ["host"]}],
        changes=[change | {"title": title} for title in ("I/O scheduler (nvme1n1)", "Turbo")],
    )

    assert [end.exported for end in result.ends] == [[namespace["wwid"]], []]
    assert [change.subject_name for change in result.changes] == ["nvme1n1", ""]


@pytest.mark.parametrize(("stored", "keep"), [(False, "no"), (True, "restart"), ("no", "no")])
def test_an_older_requests_yes_or_no_becomes_a_lifetime(opened, stored, keep):
    assert opened(request={"keep": stored}).request == {"keep": keep}


@pytest.mark.usefixtures("scripted_fio")
@pytest.mark.parametrize("study", ["quick", "sweep", "spec", "cores", "custom", "polling", "modes"])
def test_an_older_result_gains_what_the_same_study_stores_today(tune, folder, tmp_path, study):
    targets = ["--target", folder]
    if study != "modes":
        (folder / "a, b").mkdir()
        targets += ["--target", folder / "a, b"]
    assert tune("run", study, *targets, "--size", "16M", "-o", tmp_path / "r.json").status == 0
    today = store.load(str(tmp_path / "r.json"))
    stored = json.loads((tmp_path / "r.json").read_text())
    del stored["layout"]
    for part in stored["points"] + stored["skipped"]:
        for field in ("key", "caveats", "conditions"):
            part.pop(field, None)
    (tmp_path / "r.json").write_text(json.dumps(stored))

    older = store.load(str(tmp_path / "r.json"))

    assert (older.layout, older.skipped) == (today.layout, today.skipped)
    for derived, point in zip(older.points, today.points, strict=True):
        assert derived.key == point.key
        assert differences(derived.conditions, point.conditions) == []
