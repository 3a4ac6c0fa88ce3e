"""A result at a glance: the first page, the picture and the text."""

import pypdf
import pytest
from msgspec.structs import replace
from PIL import Image

from nvmetune.machine.health import HealthReading
from nvmetune.present.cards import health_card
from nvmetune.present.commands import with_quoted_commands
from nvmetune.present.legends import legend_names
from nvmetune.results import caveats, store
from tests.support.results import made_up_result


@pytest.fixture
def result(machine):
    return made_up_result(machine)


@pytest.fixture
def report(nvmetune, tmp_path):
    def write(results, name, *options, status=0):
        paths = [tmp_path / f"{place}.json" for place in range(len(results))]
        for each, path in zip(results, paths, strict=True):
            store.save(each, str(path))
        ran = nvmetune("report", *paths, "-o", tmp_path / name, *options)
        assert ran.status == status, ran.err
        return tmp_path / name

    return write


def pages_of(path):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(path).pages]


def test_the_brief_is_the_first_page_with_its_title_author_and_note(report, result):
    cover = "--title", "<b>New</b> & fast", "--author", "R&D", "--note", "Before the upgrade."

    (brief,) = pages_of(report([result], "brief.pdf", "--brief", *cover))

    assert brief == pages_of(report([result], "whole.pdf", *cover))[0]
    for words in ("<b>New</b> & fast", "By R&D", "Before the upgrade.", "Made-up SSD 0"):
        assert words in brief


def test_the_first_page_holds_however_much_there_is_to_say(report, result):
    result.note = "A long note. " * 150
    result.points = [replace(result.points[0], label=f"QD {n}", caveats=[]) for n in range(40)]
    for point in result.points[1:]:
        point.add_caveats(replace(caveats.CACHE_ANSWERED(), text=f"Reason {point.label}. " * 30))

    assert len(pages_of(report([result], "brief.pdf", "--brief"))) == 1
    assert "Reason QD 39." in " ".join(pages_of(report([result], "whole.pdf")))


def test_the_appendix_holds_only_what_applies(report, result):
    not_needed = [each.title for each in result.findings if each.status == "not-applicable"]

    whole = " ".join(pages_of(report([result], "r.pdf")))

    assert not_needed
    for words in (*not_needed, "Not needed", "menu", "`", "Warnings"):
        assert words not in whole


def test_a_comparison_of_two_takes_four_pages_and_names_what_differs(report, result):
    result.points = [
        replace(result.points[0], label=f"QD {n}", key={"depth": f"QD {n}"}, iodepth=n, x=n)
        for n in range(1, 17)
    ]
    other = replace(result, points=[replace(each, engine="libaio") for each in result.points])

    pages = pages_of(report([result, other], "r.pdf"))

    assert len(pages) <= 4
    assert pages[0].count("B (libaio)") >= 2  # In the list, and in a chart's legend.
    assert "Queue depth" in pages[0]


def test_results_with_nothing_in_common_each_get_their_own_report(report, result):
    points = [
        replace(each, label=f"x{n}", key={"step": "x"}) for n, each in enumerate(result.points)
    ]

    whole = " ".join(pages_of(report([result, replace(result, points=points)], "r.pdf")))

    assert whole.count("It reached 200,000 requests") == 2


def test_legends_go_by_the_first_thing_that_differs(result):
    result.started = "2039-01-02T03:04:05+00:00"
    later = replace(result, started="2040-01-02T03:04:05+00:00")

    assert legend_names([result, result]) == ["A", "B"]
    assert legend_names([result, later])[1] == "B (2040-01-02)"
    assert legend_names([replace(result, name="old"), replace(later, name="new")])[0] == "A (old)"


def test_the_picture_shows_the_figures_and_replaces_only_its_own(report, result, tmp_path):
    first = report([result], "r.png").read_bytes()
    result.points[1].read.iops = 150_000

    assert report([result], "r.png").read_bytes() != first
    with Image.open(tmp_path / "r.png") as picture:
        assert (0x1F, 0x5F, 0xBF) in {colour for _, colour in picture.getcolors(1 << 24)}
        picture.rotate(90).save(tmp_path / "edited.png")
    report([result], "edited.png", status=2)


@pytest.mark.parametrize("name", ["固态 한글 \N{ROCKET}", "\0\x1b" + "W" * 5000, ""])
def test_any_name_gives_a_picture(report, result, name):
    result.targets[0].model = result.points[0].series = name

    with Image.open(report([result], "r.png")) as picture:
        assert picture.height < 1500


def test_the_text_keeps_any_name_inside_its_code_block(report, result):
    result.targets[0].model = "``` # <img src=x>"

    text = report([result], "r.md").read_text()

    assert text.startswith("````text\n``` # <img src=x>\n")
    assert text.count("````") == 2
    assert "It reached 200,000 requests a second" in text
    assert "secret-host" not in text


def test_a_text_that_somebody_has_added_to_is_not_replaced(report, result):
    path = report([result], "r.md")
    report([result], "r.md")
    path.write_text(f"{path.read_text()}My own words.\n")

    report([result], "r.md", status=2)

    assert path.read_text().endswith("My own words.\n")


@pytest.mark.parametrize(
    ("known", "title"),
    [
        ({"critical_warning_bits": 0, "media_errors": 0}, "Health: good"),
        ({"critical_warning_bits": 0, "media_errors": 2}, "Health: back it up"),
        ({"critical_warning_bits": 0x80}, "Health: back it up"),
        ({"critical_warning_bits": 0, "life_used_percent": 100}, "Health: back it up"),
        ({"critical_warning_bits": 0, "is_near_its_limit": True}, "Health: too hot"),
        ({"celsius": 40}, "Health: not read"),
    ],
)
def test_health_is_good_only_where_the_log_says_so(known, title):
    assert health_card(HealthReading("nvme0", **known)).title == title


@pytest.mark.parametrize(
    ("advice", "shown"),
    [
        ("Run `sudo fstrim /` now.", "Run “sudo fstrim /” now."),
        ("Run `fstrim '/a `b` c'` now.", "Run `fstrim '/a `b` c'` now."),
        ("Run `fstrim '/a` `b'`.", "Run `fstrim '/a` `b'`."),
    ],
)
def test_a_command_loses_its_backticks_but_a_name_keeps_its_own(advice, shown):
    assert with_quoted_commands(advice) == shown
