"""A point's stored job, under fio alone."""

import json
import subprocess


def run_bare(point, folder, fio="fio"):
    """The entries of its report."""
    return report_of(point, folder, fio)["jobs"]


def report_of(point, folder, fio="fio"):
    done = subprocess.run(
        [fio, "--output-format=json", "-"],
        input=point["job"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout[done.stdout.index("{") :])
