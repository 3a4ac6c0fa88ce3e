"""A point's stored job is the one that real fio ran, in all but the names of its files."""

import base64
import json
import zlib

import pytest

from tests.support.bare_fio import report_of

STUDIES = {
    "fsync": ("--depths", "2"),
    "load-curve": ("--rate", "400", "--depths", "2", "--engine", "psync"),
    "blocks": ("--block-size", "64k", "--depths", "4"),
    "interference": ("--copy-size", "256M"),
    "idle": ("--pauses", "1ms,20ms"),
}
ABOUT_FILES = ("filename", "allow_file_create", "overwrite", "unlink")


def as_fio_read_it(report):
    """Each entry's options."""
    entries = []
    for entry in report["jobs"]:
        options = report["global options"] | entry["job options"]
        entries.append({name: value for name, value in options.items() if name not in ABOUT_FILES})
    return entries


@pytest.mark.parametrize("study", STUDIES)
def test_fio_reads_the_same_options_from_the_stored_job(nvmetune, folder, study):
    briefly = "--size", "8M", "--seconds", "0.3", "--repeats", "1", "--json"

    ran = nvmetune("run", study, "--target", folder, *briefly, *STUDIES[study])

    assert ran.status == 0, ran.err
    assert ran.json["points"]
    for point in ran.json["points"]:
        own = json.loads(zlib.decompress(base64.b64decode(point["raw"][0])))
        assert as_fio_read_it(report_of(point, folder)) == as_fio_read_it(own)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("load", [("--rate", "400"), ("--workload", "append")])
def test_no_job_is_timed_for_deleting_the_file_that_another_has_finished_with(
    nvmetune, folder, load
):
    """On a file system that discards, a gibibyte took half a second of a job's measured time."""
    briefly = "--size", "8M", "--seconds", "0.2", "--depths", "2", "--engine", "psync", "--json"
    (point,) = nvmetune("run", "sweep", "--target", folder, *load, *briefly).json["points"]

    report = report_of(point, folder)

    (entry,) = report["jobs"]
    assert "unlink" not in report["global options"] | entry["job options"]
    assert list(folder.iterdir()) == []
