"""The stand-in's command line: the machine's root, then the options that nvmetune gives fio."""

import fcntl
import math
import os
import stat
import sys
import termios
import time

from tests.model.stand_in.job_file import NotModelled, parse_job, parse_seconds
from tests.model.stand_in.kernel import publish
from tests.model.stand_in.reports import report_text
from tests.model.stand_in.run import Run
from tests.model.stand_in.world import World

JOBS_FILE = "model/jobs"
#: Well under the silence after which nvmetune gives a run up.
_LONGEST_INTERVAL_S = 60
#: Shorter than the silence that nvmetune takes for a pause.
_INTERVAL_IN_STALL_S = 0.9
_MOST_REPORTED_PAUSES = 40
#: nvmetune times no read of a pausing run's first report, so that one comes as soon as fio's does.
_FIRST_INTERVAL_S = 0.2


def main():
    root, *arguments = sys.argv[1:]
    world = World.load(root)
    text = sys.stdin.read()
    with open(f"{root}/{JOBS_FILE}", "a") as log:
        log.write(f"{text}\f")
    try:
        sections = parse_job(text)
        if "--readonly" in arguments and any("write" in each.shares for each in sections):
            sys.exit("fio: job has write bit set, but fio is in read-only mode")
        run = Run(root, world, sections)
        _report_until_over(root, world, run, _interval_s(arguments, run, world))
    except NotModelled as error:
        sys.exit(f"fio: the stand-in failed, since it has no model of {error}")
    os._exit(any(entry.error for entry in run.entries))  # Python's own clearing up is slow.


def _interval_s(arguments, run, world):
    options = dict(argument.partition("=")[::2] for argument in arguments)
    if "--status-interval" not in options:
        return math.inf
    asked_s = parse_seconds(options["--status-interval"])
    if run.think_s >= asked_s and run.expected_s / run.think_s < _MOST_REPORTED_PAUSES:
        return run.think_s  # fio reports only when its jobs are awake.
    stretch = math.ceil(run.expected_s / asked_s / world.most_reports)
    return min(asked_s * stretch, _LONGEST_INTERVAL_S)


def _report_until_over(root, world, run, interval_s):
    """Keeps in step with the reader, which must find the machine as it was at each report.

    A reader that has taken the first byte of a report has finished with the one before.
    """
    next_s = interval_s
    if run.think_s and interval_s < math.inf:
        next_s = max(run.think_s, _FIRST_INTERVAL_S)
    while not run.is_over:
        run.advance(max(next_s, min(run.stall_left_s, _INTERVAL_IN_STALL_S)))
        next_s = interval_s
        report = report_text(world, run.entries).encode()
        _send(report[:1])
        publish(root, world, run.drive_names)
        _send(report[1:])
    publish(root, world, world.drives)


def _send(data):
    output = sys.stdout.buffer
    output.write(data)
    output.flush()
    if stat.S_ISFIFO(os.fstat(output.fileno()).st_mode):
        pause_s = 0.0001
        while any(fcntl.ioctl(output, termios.FIONREAD, bytes(4))):
            time.sleep(pause_s)
            pause_s = min(pause_s * 2, 0.005)
