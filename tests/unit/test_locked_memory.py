"""Real fio, with too low a limit on locked memory for some of a study's points."""

import json
import os
import resource
import subprocess
import sys

import pytest


def test_the_point_is_skipped_with_the_limit_named_and_the_rest_is_measured(folder, tmp_path):
    (tmp_path / "study.toml").write_text(
        'workloads = ["read"]\nblock_sizes = ["1M"]\ndepths = [1, 32]\njobs = [1]\n'
        'engines = ["io_uring-fixedbufs", "libaio"]\nseconds = 0.2\n'
    )
    command = [sys.executable, "-m", "nvmetune", "run", "custom", "--file", tmp_path / "study.toml"]
    command += ["--target", folder, "--size", "64M", "--json"]
    if os.geteuid() == 0:  # The limit binds root only without this capability.
        command = ["setpriv", "--bounding-set=-ipc_lock", *command]
    _, hard_limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    if 0 <= hard_limit < 8 << 20:
        pytest.skip("This user may not lock 8 MiB.")

    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20, hard_limit))

    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    measured = [(point["engine"], point["iodepth"]) for point in result["points"]]
    assert measured == [("io_uring-fixedbufs", 1), ("libaio", 1), ("libaio", 32)]
    (skipped,) = result["skipped"]
    assert "QD 32, io_uring-fixedbufs" in skipped["label"]
    assert "limit of 8 MiB, which `ulimit -l`" in skipped["reason"]
