import csv
import json
import shutil

import pypdf
import pytest

from nvmetune.present.charts.rates import over_time
from nvmetune.present.report import fonts
from nvmetune.results import caveats, store
from nvmetune.results.model import Slice
from tests.support.results import made_up_result


@pytest.fixture
def result(machine):
    return made_up_result(machine)


@pytest.fixture
def report(nvmetune, tmp_path):
    def write(result, name, *options):
        store.save(result, str(tmp_path / "result.json"))
        assert (
            nvmetune("report", tmp_path / "result.json", "-o", tmp_path / name, *options).status
            == 0
        )
        return tmp_path / name

    return write


def pages_of(path):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(path).pages]


def test_the_pdf_has_the_verdict_first_and_the_rest_as_text_and_vectors(report, result):
    path = report(result, "r.pdf")

    first, *rest = pages_of(path)
    assert "Made-up SSD 0" in first
    assert "It reached 200,000 requests a second" in first
    for words in ("Chipset", "CPU governor", "p99.9", "iodepth=2"):
        assert words in " ".join(rest)
    assert not any(page.images for page in pypdf.PdfReader(path).pages)


def test_a_void_figure_gives_way_to_its_reason_on_the_first_page(report, result):
    result.points[1].add_caveats(caveats.CACHE_ANSWERED())

    first = pages_of(report(result, "r.pdf"))[0]

    assert "200,000" not in first
    assert "It reached 100,000 requests" in first
    assert caveats.CACHE_ANSWERED().text in first


def test_serial_numbers_and_the_host_name_appear_only_when_asked_for(report, result):
    hidden = " ".join(pages_of(report(result, "r.pdf"))) + report(result, "r.csv").read_text()
    shown = " ".join(pages_of(report(result, "r.pdf", "--identify")))

    for secret in ("SERIAL0", "secret-host"):
        assert secret not in hidden
        assert secret in shown


@pytest.mark.parametrize(
    "name", ["<b>R&D</b> <img src='/etc/passwd'/>", "Привет ΩΣ", "固态硬盘", "&amp; %s {0}"]
)
def test_a_name_stays_text_in_the_pdf(report, result, name):
    result.targets[0].model = result.points[0].label = name

    assert name in pages_of(report(result, "r.pdf"))[0]


@pytest.fixture
def without_fontconfig(monkeypatch, tmp_path):
    def forget():
        fonts._installed.cache_clear()
        fonts._embedded_font_for.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path))
    forget()
    yield
    forget()


@pytest.mark.usefixtures("without_fontconfig")
def test_a_server_with_no_fonts_still_writes_every_name(report, result):
    result.targets[0].model = "é Привет 固态 한글 \N{ROCKET}"

    pages = pages_of(report(result, "r.pdf"))

    assert "é Привет 固态 한글 [U+1F680]" in pages[0]
    assert " -> " in pages[1]


@pytest.mark.skipif(not shutil.which("fc-match"), reason="fontconfig is not installed.")
def test_an_installed_font_is_embedded_for_what_reportlabs_own_lack():
    (font, _), *others = fonts.runs("Łódź → Ωмега", "plain")

    assert (font, others) == (fonts.font_name("plain"), [])


def test_very_long_and_unprintable_names_still_give_a_pdf(report, result):
    result.targets[0].model = result.points[0].label = "\0\x1b\u202e" + "W" * 20_000
    result.notes = ["word " * 5000] * 30

    assert "The fio job" in " ".join(pages_of(report(result, "r.pdf")))


def test_the_csv_has_numbers_as_numbers_and_no_formula(report, result):
    result.points[0].label = '=HYPERLINK("x"),\n'

    with open(report(result, "r.csv"), newline="") as file:
        first, _ = csv.DictReader(file)

    assert first["label"] == '\'=HYPERLINK("x"),\n'
    assert (float(first["iops"]), float(first["p99_us"]), first["p99.999_us"]) == (1e5, 8, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_opens_whole_after_a_trip_through_an_editor(result, tmp_path, encoding):
    text = json.dumps(json.loads(store.encode(result)) | {"later": 1}, indent=2)
    (tmp_path / "r.json").write_text(text.replace("\n", "\r\n"), encoding)

    assert store.load(str(tmp_path / "r.json")) == result


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        ('{"format": 1, "study": "swe', "damaged"),
        ("[" * 100_000, "damaged"),
        (
            '{"format": 1, "study": "", "complete": true, "machine": null, "points": [7]}',
            "points[0]",
        ),
        ('{"format": 3}', "newer nvmetune"),
    ],
    ids=["empty", "cut", "deep", "wrong-type", "newer"],
)
def test_a_bad_result_is_explained_and_the_old_report_stays(nvmetune, tmp_path, content, words):
    (tmp_path / "r.json").write_text(content)
    (tmp_path / "r.pdf").write_text("earlier")

    refused = nvmetune("report", tmp_path / "r.json", "-o", tmp_path / "r.pdf")

    assert refused.status == 2
    assert words in refused.err
    assert (tmp_path / "r.pdf").read_text() == "earlier"


def test_a_vendor_report_replaces_no_archive_but_its_own(nvmetune, machine, tmp_path):
    store.save(made_up_result(machine), str(tmp_path / "r.json"))
    (tmp_path / "theirs.zip").write_text("precious")

    def report(name):
        return nvmetune("report", tmp_path / "r.json", "--vendor", "-o", tmp_path / name).status

    assert [report("theirs.csv"), report("ours.csv"), report("ours.csv")] == [2, 0, 0]
    assert (tmp_path / "theirs.zip").read_text() == "precious"


def test_no_line_crosses_a_pause_between_runs():
    slices = [Slice(at_s, 1, 100, 1) for at_s in (1, 2, 30, 31)]

    assert [each.xs for each in over_time([("", slices)]).series] == [[1, 2], [30, 31]]


def test_a_run_at_an_offered_rate_is_not_called_the_drives_best(report, result):
    for point in result.points:
        point.conditions.rate_iops = 200_000

    first = pages_of(report(result, "r.pdf"))[0]

    assert "With 200,000 offered, it served 200,000 requests a second" in first
    assert "IOPS at most" not in first
    (row, _) = csv.DictReader(report(result, "r.csv").read_text().splitlines())
    assert row["offered_iops"] == "200000"
