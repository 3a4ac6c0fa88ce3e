"""What a report gives away, and that hiding it changes no figure, verdict or diagnosis."""

import copy
import csv
import dataclasses
import io
import json
import zipfile
import zlib

import msgspec
import pypdf
import pytest

from nvmetune.causes.explaining import NoCause, explain, limit_of
from nvmetune.importing.files import import_files
from nvmetune.machine.target_summary import TargetKind, TargetSummary
from nvmetune.present.front import front_of
from nvmetune.present.report.privacy import anonymous
from nvmetune.present.tables.standard import tables_of
from nvmetune.results import caveats, store
from nvmetune.results.comparing import compare
from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import Counters, EndRecord, Result, Role, Skipped
from nvmetune.tuning.changes import ChangeLine
from tests.support import spdk_outputs
from tests.support.machines import SPARE, SYSTEM
from tests.support.results import made_up_result

FOLDER = "/home/zelda/tax returns, (2024)"
#: Each with the part of it that must not show.
MARKERS = {
    FOLDER: "tax returns",
    "/srv/unlisted/place": "unlisted",
    "secret-host": "secret-host",
    "SERIAL1": "SERIAL1",
    SYSTEM: SYSTEM,
    "admin@far.example.org": "far.example",
    "198.51.100.7": "198.51.100",
    "2001:db8::17": "db8",
    "nqn.2024-01.org.example:vault": "vault",
    "enx0a1b2c3d4e5f": "0a1b2c",
}
#: Values that nvmetune or the kernel chooses, which can at most hold a path.
CODES = {"study", "kind", "engine", "engines", "workload", "metric", "verdict", "profile", "id"}
CODES |= {"tunable", "status", "state", "attachment", "roles", "file_system", "release"}
CODES |= {"version", "bios", "firmware", "kernel", "program", "tool", "arguments"}


@pytest.fixture
def result(machine):
    machine.put("proc/self", mountinfo="25 1 259:9 / /srv/pay\\040roll rw - ext4 /dev/nvme1n1p1 rw")
    made = made_up_result(machine)
    made.targets[0].path = FOLDER
    return made


@pytest.fixture
def report(nvmetune, tmp_path):
    def write(results, kind, *options):
        """All the text that leaves the machine."""
        paths = [tmp_path / f"{place}.json" for place in range(len(results))]
        for result, path in zip(results, paths, strict=True):
            store.save(result, str(path))
        ran = nvmetune("report", *paths, "-o", tmp_path / f"r.{kind}", *options)
        assert ran.status == 0, ran.err
        text = text_of(tmp_path / f"r.{kind}")
        if "--vendor" in options:
            text += text_of(tmp_path / "r.zip")
        return text

    return write


def text_of(path):
    if path.suffix == ".pdf":
        reader = pypdf.PdfReader(path)
        pages = " ".join(page.extract_text() for page in reader.pages)
        return " ".join(pages.split()) + str(reader.metadata)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return " ".join(f"{name} {archive.read(name)}" for name in archive.namelist())
    return path.read_text()


def planted(kind, name=""):
    """A value of this type with the markers in every string, so new fields are covered too."""
    inspect = msgspec.inspect
    markers = " and ".join(marker for marker in MARKERS if name not in CODES or "/" in marker)
    match kind:
        case inspect.StrType() | inspect.AnyType():
            return markers
        case inspect.BytesType():
            return zlib.compress(json.dumps({"filename": markers}).encode())
        case inspect.StructType():
            return kind.cls(**{f.name: planted(f.type, f.name) for f in kind.fields})
        case inspect.UnionType():
            return planted(kind.types[0], name)
        case inspect.ListType():
            return [planted(kind.item_type, name)]
        case inspect.TupleType():
            return tuple(planted(each, name) for each in kind.item_types)
        case inspect.DictType():
            values_name = "" if name == "arguments" else name  # Only their names are ours.
            return {planted(kind.key_type, name): planted(kind.value_type, values_name)}
        case inspect.EnumType():
            return next(iter(kind.cls))
        case inspect.BoolType():
            return False
        case inspect.IntType() | inspect.FloatType():
            return 1
    raise AssertionError(f"Teach this test to fill {kind}.")


@pytest.fixture
def riddled():
    result = planted(msgspec.inspect.type_info(Result))
    result.host_name = "secret-host"
    result.targets[0].kind = TargetKind.FOLDER
    result.targets[0].path = FOLDER
    for machine in (result.machine, result.ends[0].machine):
        machine.drives[0].serial = "SERIAL1"
    result.ends[0].host_name = "far"
    result.ends[0].destination = "admin@far.example.org"
    result.ends[0].exported = [SYSTEM]
    result.private_names = {}
    namespace = result.ends[0].machine.drives[0].namespaces[0]
    namespace.in_use = [f"nvme0n1 is mounted on {FOLDER}"]
    namespace.mounts = [FOLDER]
    return result


def test_no_field_of_a_result_gives_anything_away(riddled):
    before = store.encode(riddled)

    (hidden,) = anonymous([riddled])

    text = store.encode(hidden).decode()
    assert [part for part in (*MARKERS.values(), "zelda") if part in text] == []
    assert store.encode(riddled) == before


@pytest.mark.parametrize("options", [(), ("--vendor",)], ids=["plain", "vendor"])
@pytest.mark.parametrize("kind", ["pdf", "csv"])
def test_no_report_gives_anything_away(report, riddled, kind, options):
    riddled.machine.drives[0].controller = riddled.ends[0].machine.drives[0].controller = "nvme1"
    riddled.findings[0].status = riddled.ends[0].findings[0].status = "manual"
    riddled.points[0].read.percentiles_us = {"50": 1}
    other = copy.deepcopy(riddled)
    other.findings[0].current += " changed"

    text = report([riddled, other], kind, *options)

    assert [part for part in (*MARKERS.values(), "zelda") if part in text] == []
    assert "[path 1]" in text
    assert "tax returns" in report([riddled], kind, "--identify", *options)


def test_a_vendor_gets_the_measured_drive_and_nothing_else(report, result, tmp_path):
    raw = {"filename": f"{FOLDER}/x", "hostname": "secret-host", "iops": 1234.5}
    result.points[0].raw = [b"damaged secret-host", zlib.compress(json.dumps(raw).encode())]
    result.points[0].job = f"[job]\ndirectory={FOLDER}\nfilename=/dev/nvme0n1\n"
    result.counters = [Counters(name, {"media_errors": 1}) for name in ("nvme0", "nvme1")]
    result.changes = [
        ChangeLine(
            tunable="apst",
            title=f"APST ({name})",
            before="on",
            after="off",
            lasts="until restart",
            state="in-force",
            remark="in force",
            subject_name=name,
        )
        for name in ("nvme0n1", "nvme1n1")
    ]
    others = ("SERIAL1", "Made-up SSD 1", "nvme1", "pay roll", "zelda", "secret-host", SPARE)

    text = report([result], "pdf", "--vendor")

    assert [each for each in others if each in text] == []
    for wanted in ("Serial number SERIAL0", "APST (nvme0n1)", "filename=/dev/nvme0n1"):
        assert wanted in text
    with zipfile.ZipFile(tmp_path / "r.zip") as archive:
        assert json.loads(archive.read("001-QD-1/run-2.json"))["iops"] == 1234.5
        inside = msgspec.json.decode(archive.read("result.json"), type=Result)
    assert inside.points[0].read == result.points[0].read
    assert inside.points[0].raw[0] == b""
    assert b"secret" not in zlib.decompress(inside.points[0].raw[1])
    identified = report([result], "pdf", "--vendor", "--identify")
    assert [each for each in others if each not in identified] == []


def test_a_vendor_gets_the_drive_that_a_network_study_exported(result):
    result.targets = [TargetSummary(TargetKind.FABRIC, "NVMe/TCP to /dev/nvme1n1", 1 << 30)]
    result.ends = [
        EndRecord([role], None, "far", result.machine, findings=[], card=None) for role in Role
    ]
    result.ends[0].exported = [SYSTEM]

    (hidden,) = anonymous([result], for_vendor=True)

    assert [[d.serial for d in end.machine.drives] for end in hidden.ends] == [["SERIAL1"], []]
    assert SYSTEM not in store.encode(hidden).decode()


@pytest.mark.parametrize(
    "host", ["cache", "read", "drive", "temperature", "spdk-perf", "path", "layer"]
)
@pytest.mark.parametrize("folder", ["/", "/data", "/s", "/home/read", "/proc"])
def test_hiding_changes_no_figure_verdict_or_diagnosis(result, host, folder):
    result.host_name = host
    result.targets[0].path = folder
    result.machine.drives[0].serial = "200"
    first, second = result.points
    first.label = "SEQ1M read"
    first.engine = "spdk-perf"
    first.workload = second.workload = "read"
    first.add_caveats(caveats.AT_TEMPERATURE_LIMIT(), caveats.LAYER_IN_PATH(layer="cache device"))
    second.add_caveats(caveats.CACHE_ANSWERED())
    result.explanation = explain(result)
    result.notes = ["The drive is only read, with I/O of 70/30 from /sys/block."]

    (hidden,) = anonymous([result])

    limiters = [limit_of(hidden, point).id for point in hidden.points]
    assert limiters == ["queue-depth", NoCause.CACHE]
    assert dataclasses.replace(front_of(hidden), byline="", method="") == dataclasses.replace(
        front_of(result), byline="", method=""
    )
    assert tables_of(hidden) == tables_of(result)
    assert hidden.points == result.points
    assert hidden.notes == result.notes


def test_folders_keep_apart_and_results_compare_as_before(result, report):
    def on(*folders):
        made = copy.deepcopy(result)
        made.targets = [TargetSummary(TargetKind.FOLDER, folder, 1 << 30) for folder in folders]
        for point, folder in zip(made.points, folders, strict=True):
            point.label = f"{folder}, QD 1"
            point.key = {Facet.TARGET: folder, Facet.DEPTH: "QD 1"}
            point.conditions.devices = [folder]
        return made

    before = on("/data", "/data/b c")
    after = on("/data/b c", "/data2")

    plain = compare(before, after)
    hidden = compare(*anonymous([before, after]))

    assert {each.label for each in hidden.verdicts} == {"[path 2], QD 1"}
    assert [v.change_percent for v in hidden.verdicts] == [v.change_percent for v in plain.verdicts]
    assert len(hidden.differences) == len(plain.differences) > 0
    rows = csv.DictReader(io.StringIO(report([before, after], "csv")))
    assert [row["label"][:8] for row in rows] == ["[path 1]", "[path 2]", "[path 2]", "[path 3]"]


def test_a_machine_with_a_plain_name_is_hidden_where_it_is_quoted(result):
    result.ends = [
        EndRecord([Role.TARGET], "zelda@cache", "orion", result.machine, findings=[], card=None)
    ]
    result.request = {"initiator_hosts": ["vega"]}
    result.ended_by = "The connection to vega ended: no route to vega.corp.example for zelda"
    result.skipped = [Skipped("SPDK", "orion cannot run it, nor can cache.")]

    (hidden,) = anonymous([result])

    assert hidden.ended_by == "The connection to [host 2] ended: no route to [host 1] for [user 1]"
    assert hidden.skipped[0].reason == "[host 3] cannot run it, nor can [host 4]."
    assert hidden.ends[0].title == "Target"


def test_a_layer_keeps_its_kind_and_loses_its_name(result):
    result.layout = Layout.LAYERS
    result.private_names = {"LVM volume orion-root": "LVM volume"}
    for point, layer in zip(result.points, ("raw drive", "LVM volume orion-root"), strict=True):
        point.key = {Facet.ARM: layer}
        point.label = f"{layer}: 4K"
    result.conclusion = "The layers cost: LVM volume orion-root takes 3% off 4K."

    (hidden,) = anonymous([result])

    assert [point.label for point in hidden.points] == ["raw drive: 4K", "[LVM volume 1]: 4K"]
    assert hidden.conclusion == "The layers cost: [LVM volume 1] takes 3% off 4K."
    assert b"orion" not in store.encode(hidden)


def test_a_finding_about_a_folder_hides_it_and_reaches_a_vendor(result):
    result.findings[0].drive = None
    result.findings[0].target = "/data/tax returns"

    (hidden,) = anonymous([result], for_vendor=True)

    assert hidden.findings[0].target == "[path 2]"


def test_devices_of_any_form_are_hidden_and_still_told_apart(result):
    for point, device in zip(result.points, ("t10.Maker_PHX123", "/var/lib/vault"), strict=True):
        point.conditions.devices = [device]

    first, second = anonymous([result, result])

    assert [point.conditions.devices for point in first.points] == [["[id 1]"], ["[path 2]"]]
    assert first.points == second.points


def test_an_import_gives_away_neither_its_files_nor_its_options(nvmetune, report, tmp_path):
    options = {"ioengine": "external:/home/zelda/engine.so", "rw": "read"}
    job = {"jobname": "/mnt/payroll", "job options": options, "read": {"iops": 5, "bw": 20}}
    log = tmp_path / "acme customer.log"
    log.write_text(
        "fio: terminating on signal 2\n" + json.dumps({"fio version": "fio-3.33", "jobs": [job]})
    )
    assert nvmetune("import", log, "-o", tmp_path / "i.json").status == 0
    imported = store.load(str(tmp_path / "i.json"))

    text = report([imported], "pdf", "--vendor") + report([imported], "csv")

    assert [each for each in ("acme", "zelda", "payroll") if each in text] == []
    assert "File 1 was made by fio-3.33" in text
    assert "fio was interrupted in File 1." in text


def test_an_older_spdk_names_no_serial_number(tmp_path):
    names = ("Made-up SSD (PHX123456 )", "PCIE (0000:01:00.0) NSID 1")
    (tmp_path / "perf.txt").write_text(spdk_outputs.perf(names))

    (hidden,) = anonymous([import_files([str(tmp_path / "perf.txt")])])

    assert [point.label for point in hidden.points] == [
        "Made-up SSD ([serial 1] ), core 0",
        "PCIE (0000:01:00.0) NSID 1, core 1",
    ]
    assert b"PHX123456" not in store.encode(hidden)
