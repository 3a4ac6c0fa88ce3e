"""Runs a job file that a test has written."""

import subprocess

import pytest

SMALL = "[global]\nsize=4m\ndirect=1\nruntime=300ms\ntime_based\n"
_TRIAL = ["bwrap", "--unshare-pid", "--unshare-net", "--dev-bind", "/", "/", "true"]
needs_sandboxes = pytest.mark.skipif(
    subprocess.call(_TRIAL) != 0, reason="This machine lets bubblewrap make no sandbox."
)


@pytest.fixture
def run_job(nvmetune, folder, tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "my.fio").write_bytes(text.encode(encoding))
        return nvmetune("run", "job", "--file", tmp_path / "my.fio", "--target", folder, *options)

    return run


def points_of(ran):
    assert ran.status == 0, ran.err
    return {point["label"]: point for point in ran.json["points"]}


def caveats_of(point):
    return {caveat["id"] for caveat in point["caveats"]}
