"""`why FILE` on what real fio prints: whether the benchmark was at fault, and how."""

import json
import subprocess

import pytest

from tests.support.fio_outputs import json_3

SOUND = {"ioengine": "io_uring", "direct": "1", "iodepth": "32", "rw": "randread", "bs": "4k"}


@pytest.fixture
def explain(nvmetune, tmp_path):
    def causes_of(text, *options):
        path = tmp_path / "fio.out"
        path.write_text(text)
        ran = nvmetune("why", path, "--json", *options)
        assert ran.status == 0, ran.err
        return ran.json, {cause["id"]: cause for cause in ran.json["causes"]}

    return causes_of


def real_fio(folder, *options):
    job = ["--name=mine", "--rw=randread", "--bs=4k", "--size=4M", f"--directory={folder}"]
    return subprocess.run(
        ["fio", *job, *options], capture_output=True, text=True, check=True
    ).stdout


def with_options(**changes):
    options = {name: value for name, value in (SOUND | changes).items() if value is not None}
    return json_3(**{"job options": options | {"size": options.get("size", "4g")}})


def test_a_buffered_job_on_a_small_file_with_an_ignored_depth_is_told_all_three(explain, folder):
    output = real_fio(folder, "--ioengine=psync", "--iodepth=32", "--output-format=json")

    answer, causes = explain(output[output.index("{") :])

    assert (answer["verdict"], answer["causes"][0]["id"]) == ("limited", "benchmark-method")
    evidence = causes["benchmark-method"]["evidence"]
    assert "asked for a depth of 32, which psync ignores" in evidence
    assert "was buffered" in evidence
    assert "used only 4 MiB" in evidence
    assert "with --ioengine=io_uring, with --direct=1" in causes["benchmark-method"]["advice"]


def test_the_normal_output_tells_of_the_cache_only_with_its_command(explain, folder):
    output = real_fio(folder, "--ioengine=psync", "--iodepth=16", "--direct=1")
    command = "$ fio --name=mine --rw=randread --iodepth=16"

    evidence = [
        explain(f"{lead}\n{output}")[1]["benchmark-method"]["evidence"]
        for lead in ("", command, f"{command} --direct=1", f"{command} \\")
    ]

    assert all("depth of 16, which psync ignores" in each for each in evidence)
    assert ["buffered" in each for each in evidence] == [False, True, False, False]


def test_a_sound_benchmark_gets_no_blame(explain):
    answer, causes = explain(with_options())

    assert (answer["verdict"], causes) == ("nothing-found", {})
    assert {"benchmark-method", "queue-depth"} <= set(answer["ruled_out"])


def test_one_request_at_a_time_is_named_against_a_rating(explain):
    answer, causes = explain(with_options(iodepth="1"), "--rated", "randread=500k")

    assert (answer["verdict"], list(causes)) == ("limited", ["queue-depth"])
    assert answer["share_of_rated"] == 0.004
    assert "one request in flight, each of 480 µs" in causes["queue-depth"]["evidence"]


@pytest.mark.parametrize(
    ("options", "named"), [({}, ["cpu"]), ({"hipri": "1"}, []), ({"ioengine": "spdk"}, [])]
)
def test_a_full_core_is_no_cause_where_the_job_polled(explain, options, named):
    job = {"job options": SOUND | options, "usr_cpu": 20, "sys_cpu": 79}

    _, causes = explain(json_3(**job))

    assert list(causes) == named


def test_a_file_that_names_no_depth_still_shows_one_request_at_a_time(explain):
    _, causes = explain(json_3())  # 2,000 a second, of 480 µs each.

    assert list(causes) == ["queue-depth"]


def test_buffered_libaio_is_told_that_it_has_no_queue(explain):
    _, causes = explain(with_options(ioengine="libaio", direct=None))

    assert "libaio also ignores its depth of 32" in causes["benchmark-method"]["evidence"]


def test_small_blocks_are_not_held_against_the_rating_for_large_ones(explain):
    answer, causes = explain(with_options(), "--rated", "read=7000")

    assert answer["share_of_rated"] is None
    assert causes["benchmark-method"]["certainty"] == "likely"


def test_an_import_that_falls_short_never_blames_the_drive(explain):
    answer, causes = explain(with_options(), "--rated", "randread=500k")

    assert (answer["verdict"], causes) == ("unexplained", {})
    assert "nvmetune why" in answer["next_test"]


def test_an_imported_result_is_explained_as_its_file_is(nvmetune, tmp_path):
    (tmp_path / "fio.json").write_text(with_options(direct="0"))
    nvmetune("import", tmp_path / "fio.json", "-o", tmp_path / "r.json")

    answers = [nvmetune("why", tmp_path / name, "--json").json for name in ("fio.json", "r.json")]

    assert answers[0]["causes"] == answers[1]["causes"] != []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("r.json", "--target", "/"), "Leave out --target"),
        (("--root", "/"), "Add --no-load"),
        (("--target", "/", "--target", "/var"), "one target"),
        (("--target", "/no/such/folder"), "cannot be used"),
        (("--no-load", "--rated", "fast"), "--rated"),
        (("no-such-result.json",), "no-such-result.json"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(nvmetune, machine, arguments, words):
    ran = nvmetune("why", *arguments, host=machine.host())

    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_a_file_that_tells_little_gets_no_good_news(explain):
    answer, _ = explain(
        json_3(**{"job options": SOUND | {"ioengine": "other"}}).replace("direct", "x")
    )

    assert answer["headline"].endswith("but it does not say how it was made.")


def test_a_foreign_result_is_not_checked_as_root(nvmetune, machine, tmp_path):
    (tmp_path / "fio.json").write_text(with_options())

    ran = nvmetune("why", tmp_path / "fio.json", "--as-root", "--json", host=machine.host())

    assert (ran.status, json.loads(ran.out)["verdict"]) == (3, "nothing-found")
    assert "from this machine" in ran.err
