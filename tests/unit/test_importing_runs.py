"""Every run of a file arrives, and only runs of one job are averaged."""

import json
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from nvmetune.errors import BadInput
from nvmetune.importing.entries import MOST_ENTRIES
from nvmetune.importing.files import import_files
from nvmetune.importing.printed import as_printed
from nvmetune.importing.reading import LARGEST_BYTES
from tests.support import fio_outputs, spdk_outputs

SAMPLES = Path(__file__).parent / "import_samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
FORMATS = ["json", "normal", "terse"]
JOB = "--ioengine=null --size=8m --time_based --rate_iops=2000 --bwavgtime=100 --eta=never"


def fio(form, options):
    command = ["fio", f"--output-format={form}", *f"{JOB} {options}".split()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def sample(name):
    return (SAMPLES / name).read_text()


@pytest.fixture
def imported(tmp_path):
    def read(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.log").write_text(text)
        return import_files([str(tmp_path / f"{number}.log") for number in range(len(texts))])

    return read


def assert_figures(figures, expected):
    for key, wanted in expected.items():
        direction, _, figure = key.partition("_")
        value = (figures.get(direction) or {"iops": 0, "mean_us": None})[figure]
        assert value == (wanted and pytest.approx(wanted, rel=1e-5))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gives_its_expected_values(nvmetune, tmp_path, name):
    expected = EXPECTED[name]

    ran = nvmetune("import", SAMPLES / name, "--json", "-o", tmp_path / "r.json")

    if "error" in expected:
        assert ran.status == 2
        assert expected["error"] in ran.err
        return
    runs = [run for point in ran.json["points"] for run in point["each_run"]]
    for run, figures in zip(runs, expected["points"], strict=True):
        assert_figures(run, figures)
    assert len(ran.json["totals"]) == ("total" in expected)
    for total in ran.json["totals"]:
        assert_figures(total, expected["total"])
    assert not any("Figures at" in note for note in ran.json["notes"])
    assert nvmetune("report", tmp_path / "r.json", "-o", tmp_path / "r.csv").status == 0


def test_four_jobs_are_held_against_one_by_their_sum(nvmetune, tmp_path):
    nvmetune("import", SAMPLES / "one-job.txt", "-o", tmp_path / "one.json")
    four = nvmetune("import", SAMPLES / "four-jobs-not-grouped.txt", "-o", tmp_path / "four.json")

    compared = nvmetune("compare", tmp_path / "one.json", tmp_path / "four.json", "--json").json

    assert "400,000" in four.out
    changes = [each for each in compared["verdicts"] if each["metric"] == "read.iops"]
    assert [each["change_percent"] for each in changes] == [pytest.approx(100)]


@pytest.mark.parametrize("form", FORMATS)
def test_appended_status_logs_give_each_runs_last_report_and_its_total(imported, form):
    jobs = "--runtime=700ms --status-interval=250ms --name=a --numjobs=2 --name=b --stonewall"

    result = imported(fio(form, f"--rw=read {jobs}") + fio(form, f"--rw=write {jobs}"))

    assert [(p.label, *p.directions, p.runs, p.total) for p in result.points] == [
        *[("a", "read", 1, 0)] * 2,
        ("b", "read", 1, None),
        *[("a (2)", "write", 1, 1)] * 2,
        ("b (2)", "write", 1, None),
    ]
    assert all(point.seconds >= 0.69 for point in result.points)
    assert [total.jobs for total in result.totals] == [2, 2]
    assert result.totals[0].iops == pytest.approx(2 * result.points[0].iops, rel=0.1)
    assert "last report counts" in result.notes[0]


@pytest.mark.parametrize("form", FORMATS)
def test_repeats_of_one_length_all_arrive_and_are_never_added_up(imported, form):
    job = "--time_based=0 --size=2400k --rw=read --name=j"
    result = imported("".join(fio(form, job) for _ in range(4)))

    assert [point.runs for point in result.points] == ([1] * 4 if form == "terse" else [4])
    assert result.totals == []


def test_terse_runs_that_differ_only_in_their_mean_latency_both_arrive(imported):
    first = fio("terse", "--runtime=300ms --rw=read --name=j")
    fields = first.split(";")
    mean_us = float(fields[39])
    fields[39] = f"{mean_us * 1.01:f}"

    result = imported(first + ";".join(fields))

    means = [point.read.mean_us for point in result.points]
    assert means == pytest.approx([mean_us, mean_us * 1.01], rel=1e-3)


@pytest.mark.parametrize("form", FORMATS)
def test_reports_from_the_warm_up_are_no_runs(imported, form):
    log = fio(form, "--ramp_time=600ms --runtime=900ms --status-interval=250ms --name=j")

    assert [point.runs for point in imported(log).points] == [1]


def test_repeated_runs_of_jobs_side_by_side_have_one_total(imported):
    runs = [fio("json+", "--runtime=300ms --rw=read --name=j --numjobs=2") for _ in range(2)]

    result = imported(*runs)

    (total,) = result.totals
    assert [point.runs for point in (*result.points, total)] == [2, 2, 2]
    assert total.read.samples == sum(point.read.samples for point in result.points)
    assert total.read.percentiles_us["50"]


@pytest.mark.parametrize("form", ["json", "normal"])
def test_flushes_are_sync_and_count_in_no_rate(imported, tmp_path, form):
    job = f"--name=wal --rw=write --fdatasync=1 --size=256k --directory={tmp_path}"
    command = ["fio", f"--output-format={form}", *job.split()]

    (point,) = imported(subprocess.check_output(command, text=True)).points

    assert point.sync.samples in (63, 64)
    assert point.sync.min_us <= point.sync.mean_us <= point.sync.max_us
    assert point.iops == point.write.iops


def test_one_run_counts_once_in_any_number_of_formats_and_files(imported):
    every_format = fio("json,normal,terse", "--runtime=300ms --name=r --name=t --rw=trim")
    terse = "".join(line for line in every_format.splitlines(True) if line.startswith("3;"))

    result = imported(every_format + every_format, every_format, terse.partition("\n")[0])

    assert [(point.label, point.runs) for point in result.points] == [("r", 1), ("t", 1)]
    assert all("counts once" in note for note in result.notes)


def json_run(clock, iops=2000, **options):
    document = json.loads(fio_outputs.json_3(**{"job options": {"rw": "read", **options}}))
    document["jobs"][0]["read"]["iops"] = iops
    return json.dumps(document | {"timestamp": clock})


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({"filename": "/dev/nvme0n1"}, {"filename": "/dev/nvme1n1"}, "device"),
        ({"directory": "/mnt/a"}, {"directory": "/mnt/b"}, "device"),
        ({"direct": "1"}, {"direct": "0"}, "options"),
        ({"rwmixread": "70"}, {"rwmixread": "30"}, "options"),
    ],
)
def test_jobs_that_only_share_a_name_stay_apart(imported, first, second, reason):
    result = imported(json_run(100, **first), json_run(200, **second), json_run(300, **first))

    assert [(point.label, point.runs) for point in result.points] == [("new", 2), ("new (2)", 1)]
    assert f"What differs: {reason}." in result.notes[1]


def test_text_runs_on_two_disks_or_in_notes_stay_apart(imported):
    first = sample("one-job.txt")
    second = first.replace(": pid=", ": pid=9")
    disk = "\nDisk stats (read/write):\n  {}: ios=20/0, merge=0/0, util=99.00%\n".format

    assert len(imported(first + disk("sda") + second + disk("sda")).points) == 1
    assert len(imported(first + disk("sda") + second + disk("sdb")).points) == 2
    assert len(imported(f"# A\n```\n{first}```\n# B\n```\n{second}```\n").points) == 2
    assert len(imported(first, second.replace("IOPS=200k", "IOPS=900k")).points) == 2


def test_runs_that_do_not_name_their_load_stay_apart(imported):
    perf = spdk_outputs.perf()

    assert len(imported(sample("terse-qd1.txt"), sample("terse-qd32.txt")).points) == 2
    assert len(imported(perf, perf.replace("24.50", "25.50")).points) == 2


def test_bdevperfs_mixes_stay_apart_and_its_repeats_join(imported):
    reads = spdk_outputs.bdevperf("randrw, percentage: 100")
    writes = spdk_outputs.bdevperf("randrw, percentage: 0")

    points = imported(reads + writes + reads.replace("79.50", "78.50")).points

    assert [(point.workload, point.runs) for point in points] == [("randrw100", 2), ("randrw0", 1)]


def test_perfs_cores_add_up(imported):
    (total,) = imported(spdk_outputs.perf(["A", "B"], histograms=True)).totals

    assert (total.iops, total.mean_us, total.mixed.samples) == (2000, 24.5, 4000)


def two_groups(first, second):
    document = json.loads(fio_outputs.json_3(groupid=0, **first))
    document["jobs"] += json.loads(fio_outputs.json_3(jobname="other", **second))["jobs"]
    return json.dumps(document)


@pytest.mark.parametrize(
    ("first", "second", "ran_together"),
    [
        ({}, {"groupid": 0}, True),
        ({"elapsed": 21}, {"groupid": 1, "elapsed": 21}, False),
        ({"elapsed": 11}, {"groupid": 1, "elapsed": 11}, True),
        ({"job_start": 5000}, {"groupid": 1, "job_start": 5002}, True),
        ({"job_start": 5000}, {"groupid": 0, "job_start": 15_002}, False),
        ({}, {"groupid": 0, "job options": {"rw": "read", "wait_for": "new"}}, False),
    ],
)
def test_jsons_clocks_tell_which_jobs_ran_together(imported, first, second, ran_together):
    totals = imported(two_groups(first, second)).totals

    assert [(total.label, total.iops) for total in totals] == (
        [("new + other", 4000)] if ran_together else []
    )


def test_cuttings_from_several_runs_are_not_added_up(imported):
    block = sample("no-closing-summary.txt").partition("\n\n")[2]

    result = imported(block + block.replace("10:41:00", "10:51:00").replace(": pid=", ": pid=9"))

    assert (len(result.points), result.totals) == (2, [])
    assert "not added up" in result.notes[0]


def test_of_a_servers_status_reports_only_the_last_counts(imported):
    document = json.loads(fio_outputs.client_and_server())
    last = document["client_stats"][0]
    earlier = last | {"read": last["read"] | {"runtime": 5000}}
    document["client_stats"] = [earlier, earlier, last, last]

    result = imported(json.dumps(document))

    assert [point.seconds for point in result.points] == [10, 10]
    assert "only the last counts" in result.notes[0]


def test_only_the_interrupted_run_of_a_file_is_marked(imported):
    text = sample("two-runs-appended.txt")
    before, start, after = text.rpartition("Starting 1 process\n")

    points = imported(f"{before}{start}fio: terminating on signal 2\n{after}").points

    assert [any(c.id == "interrupted" for c in point.caveats) for point in points] == [False, True]


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("write: IOPS=100k, BW=391MiB/s (410MB/s)(3906MiB/10000msec)", "Figures at line 17 "),
        ("Starting 1 process\nfio: pid=0, err=28", "starts at line 17 has no results"),
    ],
)
def test_what_is_not_imported_gets_a_remark(imported, extra, words):
    assert words in imported(sample("one-job.txt") + extra).notes[0]


def test_one_file_may_hold_several_programs_output(imported):
    names = "one-job.txt", "two-runs-appended.json", "terse-qd1.txt", "kdiskmark-report.txt"

    result = imported("\n".join([*map(sample, names), spdk_outputs.perf()]))

    assert [round(p.iops / 1000) for p in result.points] == [200, 200, 100, 10, 3, 20, 2, 50, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (sample("terse-qd1.txt").replace(";t;", f";{'t' * 1001};"), "1,000 characters"),
        ('{"fio version": "3", "jobs": ' + "[" * 1_000_000, "nested"),
        (sample("one-job.txt") * (MOST_ENTRIES + 1), "up to 20,000 jobs"),
    ],
    ids=["name", "nesting", "jobs"],
)
def test_a_limit_is_named_when_it_is_passed(imported, text, words):
    with pytest.raises(BadInput, match=words):
        imported(text)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(LARGEST_BYTES + 1)

    with pytest.raises(BadInput, match="over the limit of 250 MB"):
        import_files([str(tmp_path / "huge")])


def test_sums_beyond_what_a_result_holds_are_not_stored(nvmetune, tmp_path):
    (tmp_path / "log").write_text(two_groups({}, {"groupid": 0}).replace(": 2000,", ": 9e17,"))

    ran = nvmetune("import", tmp_path / "log", "-o", tmp_path / "r.json")

    assert ran.status == 2
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize(("note", "most_times_the_size"), [("", 2.5), ("\N{ROCKET}", 5.5)])
def test_a_log_is_never_held_whole_as_it_was_saved(tmp_path, note, most_times_the_size):
    log = tmp_path / "log"
    log.write_text(note + '"1234" : 5,      \n' * 1_000_000)
    tracemalloc.start()

    with open(log) as text:
        as_printed(text)

    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < most_times_the_size * log.stat().st_size
