import json
import random
import subprocess

import pytest

from nvmetune.errors import BadInput
from nvmetune.importing.files import import_files
from nvmetune.present.headline import headline
from nvmetune.results import caveats, import_caveats, store
from nvmetune.results.conditions import Conditions
from nvmetune.results.model import ImportedFile
from tests.support import fio_outputs
from tests.support.pasting import PASTED
from tests.support.private_bus import CHECKOUT

SAMPLES = CHECKOUT.parent / "shared/fio-results"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.exists() else {}
JOB = "--ioengine=null --size=8m --time_based --runtime=300ms --rate_iops=20000 --iodepth=2"
TWO_JOBS = "--name=a;b --rw=randrw --name=second --rw=read --bs=8k --stonewall"


def fio(path, options):
    subprocess.run(["fio", f"--output={path}", *f"{JOB} {options}".split()], check=True)
    return str(path)


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    """The same run in every format, each in a file of its own."""
    folder = tmp_path_factory.mktemp("fio")
    texts = {}
    fio(folder / "all", f"--output-format=json+,normal,terse {TWO_JOBS}")
    lines = (folder / "all").read_text().splitlines(keepends=True)
    first, last = lines.index("{\n"), lines.index("}\n") + 1
    texts["json"] = "".join(lines[first:last])
    texts["terse"] = "".join(line for line in lines if line.startswith("3;"))
    texts["normal"] = "".join(x for x in lines[:first] + lines[last:] if not x.startswith("3;"))
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


def figures(path):
    return [
        (point.label, name, stats.iops, stats.mib_s, stats.mean_us)
        for point in import_files([str(path)]).points
        for name, stats in point.directions.items()
    ]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gives_its_expected_values(nvmetune, tmp_path, name):
    imported = nvmetune("import", SAMPLES / name, "--json", "-o", tmp_path / "r.json")

    if "error" in EXPECTED[name]:
        assert imported.status == 2
        assert name in imported.err
        return
    assert imported.json["complete"] == ("interrupted" not in name)
    for point, expected in zip(imported.json["points"], EXPECTED[name]["points"], strict=True):
        assert point["label"] == expected["job"]
        for key in expected.keys() - {"job"}:
            direction, _, figure = key.partition("_")
            value = (point[direction] or {"iops": 0, "mean_us": None})[figure]
            assert value == (expected[key] and pytest.approx(expected[key], rel=1e-5))
    assert nvmetune("report", tmp_path / "r.json", "-o", tmp_path / "r.pdf").status == 0


@pytest.mark.parametrize("kind", ["normal", "terse", "all"])
def test_every_format_of_one_run_says_the_same(one_run, kind):
    exact = figures(one_run / "json")

    assert [row[:2] for row in exact] == [("a;b", "read"), ("a;b", "write"), ("second", "read")]
    for row, expected in zip(figures(one_run / kind), exact, strict=True):
        assert row[:2] == expected[:2]
        assert row[2:] == pytest.approx(expected[2:], rel=0.02)


@pytest.mark.parametrize("kind", ["json", "normal", "terse"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_trip_through_windows_changes_nothing(one_run, tmp_path, kind, encoding):
    (tmp_path / kind).write_bytes(
        (one_run / kind).read_text().replace("\n", "\r\n").encode(encoding)
    )

    assert import_files([str(tmp_path / kind)]) == import_files([str(one_run / kind)])


@pytest.mark.parametrize("kind", ["json", "normal", "terse"])
@pytest.mark.parametrize("pasted", PASTED.values(), ids=PASTED)
def test_a_pasted_copy_says_the_same(one_run, tmp_path, kind, pasted):
    (tmp_path / kind).write_text(pasted((one_run / kind).read_text()))

    assert figures(tmp_path / kind) == figures(one_run / kind)


@pytest.mark.parametrize(
    "options", ["json", "normal", *(f"terse --terse-version={v}" for v in "2345")]
)
def test_of_status_reports_only_the_last_counts(tmp_path, options):
    jobs = "--name=one --rw=read --name=two --rw=write --unified_rw_reporting=1"
    path = fio(
        tmp_path / "log",
        f"--output-format={options} --runtime=900ms --status-interval=200ms {jobs}",
    )

    points = import_files([path]).points

    assert [(p.label, list(p.directions)) for p in points] == [
        ("one", ["read"]),
        ("two", ["mixed"]),
    ]
    assert all(point.seconds >= 0.85 for point in points)


def test_the_same_job_in_several_files_is_one_point_with_several_runs(one_run, tmp_path):
    other = fio(tmp_path / "other", f"--output-format=json+ {TWO_JOBS}")
    singles = [import_files([path]).points[1].read for path in (str(one_run / "json"), other)]

    merged = import_files([str(one_run / "json"), other]).points[1]
    other_text = fio(tmp_path / "text", TWO_JOBS)
    unmergeable = import_files([str(one_run / "normal"), other_text]).points[1]

    assert (merged.runs, len(merged.each_run)) == (2, 2)
    assert sum(merged.read.histogram_ns.values()) == sum(stats.samples for stats in singles)
    assert merged.read.percentiles_us["50"]
    assert unmergeable.runs == 2
    assert not any(unmergeable.read.percentiles_us.values())
    assert unmergeable.has(import_caveats.NO_HISTOGRAMS)


@pytest.mark.parametrize("kind", ["json", "normal", "terse"])
def test_a_file_that_is_cut_off_is_refused_with_its_name(one_run, tmp_path, kind):
    content = (one_run / kind).read_bytes()
    end = content.rindex(b"cpu  ") if kind == "normal" else len(content) - 3
    for length in range(100, end, 97):
        if kind == "terse" and b"\n" in content[length - 1 : length + 1]:
            continue  # Whole lines are all that the format has.
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(BadInput, match="cut is cut off"):
            import_files([str(tmp_path / "cut")])


@pytest.mark.parametrize("kind", ["json", "normal", "terse"])
def test_a_garbled_file_is_refused_or_gives_a_result_that_opens(one_run, tmp_path, kind):
    dice = random.Random(5)
    content = (one_run / kind).read_bytes()
    for _ in range(400):
        place = dice.randrange(len(content))
        junk = dice.choice([b"", b"-", b".", b";", b"9" * 30, b"\xff", b"\n"])
        (tmp_path / "bad").write_bytes(
            content[:place] + junk + content[place + dice.randrange(9) :]
        )
        try:
            result = import_files([str(tmp_path / "bad")])
        except BadInput:
            continue
        store.save(result, str(tmp_path / "r.json"))
        assert store.load(str(tmp_path / "r.json")).points


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ('{"a": 1}', "not fio's output"),
        ('{"format": 1, "study": "swe', "foreign is damaged"),
        (
            '{"format": 1, "study": "", "complete": true, "machine": null, "points": []}',
            "result already",
        ),
        ('{"fio version": "3", "jobs": []}', "no job"),
    ],
)
def test_a_foreign_file_is_refused_and_nothing_is_written(
    nvmetune, one_run, tmp_path, content, words
):
    (tmp_path / "foreign").write_text(content)

    refused = nvmetune("import", one_run / "json", tmp_path / "foreign", "-o", tmp_path / "r.json")

    assert refused.status == 2
    assert words in refused.err
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [("json", "--numjobs=1", "--numjobs=2"), ("terse", "--bs=4k", "--bs=64k")],
)
def test_different_loads_of_one_name_stay_apart(tmp_path, form, first, second):
    files = [
        fio(tmp_path / load, f"--output-format={form} --group_reporting --name=j {load}")
        for load in (first, second)
    ]

    assert [point.runs for point in import_files(files).points] == [1, 1]


def test_terse_jobs_of_one_name_that_end_in_turn_are_no_status_log(tmp_path):
    jobs = [word for rate in (80, 40, 25) for word in ("--name=j", f"--rate={rate}m")]
    options = ["--ioengine=null", "--size=8M", "--output-format=terse", f"--output={tmp_path}/t"]
    subprocess.run(["fio", *options, *jobs], check=True)

    assert len(import_files([f"{tmp_path}/t"]).points) == 3


def imported_from(text, tmp_path):
    (tmp_path / "out").write_text(text)
    return import_files([str(tmp_path / "out")])


@pytest.mark.parametrize(
    "text",
    [
        fio_outputs.NORMAL_2,
        fio_outputs.json_2(),
        fio_outputs.client_and_server(),
        f"note: a warning {{of fio's}}\n{fio_outputs.json_3()}\nand a prompt $",
    ],
    ids=["normal 2.x", "JSON 2.x", "client and server", "text around it"],
)
def test_other_releases_and_ways_of_running_give_the_same_figures(tmp_path, text):
    (point,) = imported_from(text, tmp_path).points

    read = point.read
    assert (read.iops, read.mib_s, read.mean_us, read.samples) == (2000, 7.8125, 480, 20_000)
    assert (read.percentiles_us["50"], read.percentiles_us["99"]) == (450, 900)
    assert [caveat.id for caveat in point.caveats] == ["completion-only"]


def test_a_run_that_failed_is_refused_with_its_error(tmp_path):
    with pytest.raises(BadInput, match="'new' ended with error 28"):
        imported_from(fio_outputs.json_3(error=28), tmp_path)


def test_a_run_that_was_interrupted_says_so(tmp_path):
    result = imported_from(f"fio: terminating on signal 2\n{fio_outputs.json_3()}", tmp_path)

    assert not result.complete
    assert result.imported_files == [ImportedFile("out", "fio-3.36", interrupted=True)]
    assert result.points[0].has(import_caveats.INTERRUPTED)


def test_an_import_sets_the_conditions_that_its_file_tells(one_run):
    told = import_files([str(one_run / "json")]).points[1]
    terse = import_files([str(one_run / "terse")]).points[1]

    assert told.conditions == Conditions(
        workload="read",
        engine="null",
        block_bytes=8192,
        jobs=1,
        iodepth=2,
        rate_iops=20_000,
        program=told.conditions.program,
    )
    assert terse.conditions == Conditions(jobs=1, program=told.conditions.program)
    assert told.conditions.program.startswith("fio 3.")
    assert told.has(caveats.NO_DRIVE)
    assert told.is_void


@pytest.mark.parametrize(
    ("options", "rate_iops", "is_missed"),
    [
        ({}, None, False),
        ({"rw": "read"}, 0, False),
        ({"rate_iops": "2000"}, 2000, False),
        ({"rate_iops": "2000", "numjobs": "3", "group_reporting": "1"}, 6000, True),
        ({"rate": "8m"}, None, False),
    ],
)
def test_an_offered_rate_is_taken_from_the_jobs_options(tmp_path, options, rate_iops, is_missed):
    result = imported_from(fio_outputs.json_3(**{"job options": options}), tmp_path)

    assert result.points[0].conditions.rate_iops == rate_iops
    assert result.points[0].has(caveats.RATE_NOT_MET) == is_missed
    assert result.least_format == 1


def test_a_job_that_did_nothing_says_so(tmp_path):
    idle = imported_from(fio_outputs.json_3(read={"iops": 0}), tmp_path)

    assert idle.points[0].has(import_caveats.NO_IO)


def sample(name):
    return (CHECKOUT / "tests/unit/import_samples" / name).read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("99.00th=[  320]", "99.00th=[  120]", "p99 (120 µs) is below p50 (152 µs)"),
        ("99.00th=[  320]", "99.00th=[ 9000]", "p99 (9.00 ms) is above the maximum (1.44 ms)"),
        ("avg=160.00", "avg=1600.00", "the mean (1.60 ms) is above the maximum"),
        ("avg=160.00", "avg=16.00", "the mean (16.0 µs) is below the minimum"),
    ],
)
def test_impossible_latencies_are_left_out_and_join_no_average(tmp_path, old, new, words):
    good = sample("no-closing-summary.txt")

    result = imported_from(good + good.replace(old, new), tmp_path)

    sound, odd = result.points
    assert (sound.runs, sound.read.mean_us) == (1, 160)
    assert odd.has(import_caveats.IMPOSSIBLE_LATENCIES)
    assert odd.read.iops == sound.read.iops
    assert set(odd.read.percentiles_us.values()) == {None}
    assert odd.read.mean_us == (None if "the mean" in words else 160)
    assert words in headline(result).reservations[0]


def test_a_percentile_in_the_maximums_own_bucket_is_possible(tmp_path):
    text = sample("no-closing-summary.txt").replace("[  320]", "[ 1450]")

    assert not imported_from(text, tmp_path).points[0].is_void


def test_one_jobs_impossible_latencies_leave_the_total_its_rate(tmp_path):
    text = sample("four-jobs-not-grouped.txt").replace("[  320]", "[  120]", 1)

    (total,) = imported_from(text, tmp_path).totals

    assert total.iops == 400_000
    assert total.has(import_caveats.IMPOSSIBLE_LATENCIES)


def test_jobs_that_end_early_count_for_their_share_of_the_time(tmp_path):
    text = sample("four-jobs-not-grouped.txt").replace("/10000msec", "/5000msec", 2)

    (total,) = imported_from(text, tmp_path).totals

    assert total.iops == 300_000
    assert total.has(import_caveats.ENDED_APART)


@pytest.mark.parametrize("form", ["json", "normal"])
def test_a_group_of_unlike_jobs_claims_no_load(tmp_path, form):
    jobs = "--group_reporting --name=r --rw=randread --bs=4k --name=w --rw=write --bs=64k"

    (point,) = import_files([fio(tmp_path / "out", f"--output-format={form} {jobs}")]).points

    assert (point.workload, point.block_size, point.jobs) == ("", 0, 2)
    assert point.has(import_caveats.UNLIKE_JOBS)


def test_a_trim_job_among_others_in_terse_3_is_not_called_idle(tmp_path):
    points = imported_from(sample("terse-qd1.txt") + sample("trim-terse3.txt"), tmp_path).points

    assert points[1].has(import_caveats.NO_TRIM_FIGURES)
    assert not points[1].has(import_caveats.NO_IO)


def test_runs_that_are_joined_on_little_evidence_say_so(tmp_path):
    run = fio_outputs.json_3(**{"job options": {"rw": "read", "bs": "4k"}})

    (point,) = imported_from(run + run.replace('"iops": 2000', '"iops": 500'), tmp_path).points

    assert point.has(import_caveats.DEVICE_NOT_NAMED)
    assert point.has(import_caveats.RUNS_FAR_APART)


def test_json_whose_numbers_became_text_says_the_same(one_run, tmp_path):
    document = json.loads((one_run / "json").read_text(), parse_int=str, parse_float=str)
    del document["timestamp"]
    (tmp_path / "text").write_text(json.dumps(document))

    assert figures(tmp_path / "text") == figures(one_run / "json")
