"""fio in the sandbox: asking whether it takes a job, running it, and saying why it failed."""

import functools
import os
import re
import subprocess
import threading

from nvmetune.errors import BadInput
from nvmetune.fio import Fio
from nvmetune.measure.backend import OnSample
from nvmetune.measure.backends.job_file.load import text_of
from nvmetune.measure.backends.job_file.sandbox import sandbox_command
from nvmetune.measure.backends.job_file.section import Sections
from nvmetune.measure.fio_reports import parse_report
from nvmetune.measure.processes import STALL_S, LoadFailed, OwnProcess, Parser, follow
from nvmetune.measure.samples import Sample
from nvmetune_core.errors import Failed, Refused, printable
from nvmetune_core.fio.process import fio_launch
from nvmetune_core.records import ProcessExit
from nvmetune_core.system import CLEAN_ENVIRONMENT

_PARSING_S = 30
_MOST_LINES = 2
#: What fio says of a job that is fine, and what only repeats that one is not.
_CHATTER = re.compile(
    r"note:|.*: Laying out|Starting |Any use of blockalign|multiple writers|sprandom sets"
    r"|verification read phase|job \S+ dropped|Did you mean|valid values|: |pid=|$"
)


def check_takes(fio: Fio, sections: Sections) -> None:
    """Options and engines come and go with fio's version, and with how it was built."""
    program = os.path.realpath(fio.program)
    status, messages = _parsed(program, fio.version, text_of(sections))
    if not status:
        return
    if messages.startswith(("bwrap:", "setpriv:")):
        raise Refused(
            "A job file runs only in a sandbox, and this system lets bubblewrap make none "
            f"({printable(messages.splitlines()[0], 200)}). It needs unprivileged user namespaces."
        )
    lacking = {each.engine for each in sections.values()}.difference(fio.engines)
    if lacking:
        raise BadInput(
            f"fio {fio.version} was built without the engine {min(lacking)}. Install a fio that "
            "has it, or choose another engine."
        )
    raise BadInput(
        f"fio {fio.version} does not take this job file: {_complaint(messages, sections)}. Either "
        "that is wrong for the job's engine, or it needs another version or build of fio."
    )


@functools.lru_cache(maxsize=16)
def _parsed(program: str, _version: str, text: str) -> tuple[int, str]:
    """The window plans anew at each change to its form."""
    try:
        done = subprocess.run(
            [*sandbox_command(None, program), program, "--parse-only", "-"],
            input=text.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=CLEAN_ENVIRONMENT,
            timeout=_PARSING_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failed(f"fio did not finish reading the job file in {_PARSING_S} seconds.") from None
    return done.returncode, done.stdout.decode(errors="replace")


def _complaint(messages: str, sections: Sections) -> str:
    """In fio's words, with the user's names for the jobs."""

    def users_name(found: re.Match[str]) -> str:
        return f"[{sections[found[0]].name}]" if found[0] in sections else found[0]

    lines = (line.strip().removeprefix("fio: ").rstrip(".") for line in messages.split("\n"))
    telling = list(dict.fromkeys(line for line in lines if not _CHATTER.match(line)))
    words = re.sub(r"\bjob[0-9]+\b", users_name, "; ".join(telling[:_MOST_LINES]))
    return printable(words, 400)


class _Process(OwnProcess):
    ending = ProcessExit(ended=False, status=0, messages="")

    def finish(self, kill: bool) -> ProcessExit:
        self.ending = super().finish(kill)
        return self.ending


def run_in_sandbox(
    fio: Fio,
    folder: str,
    sections: Sections,
    *,
    stop: threading.Event,
    on_sample: OnSample,
    parse: Parser = parse_report,
) -> Sample:
    """Returns the last sample, which has no figures where the jobs only made their files."""
    launch = fio_launch(os.path.realpath(fio.program), text_of(sections), (), read_only=False)
    command = [*sandbox_command(folder, launch.command[0]), *launch.command]
    process = _Process(launch._replace(command=command))
    last = None

    def keep(sample: Sample) -> None:
        nonlocal last
        last = sample
        on_sample(sample)

    delay_s = max(section.time_ms("startdelay") for section in sections.values()) / 1000
    try:
        return follow(process, stop, keep, parse, patience=1 + delay_s / STALL_S)
    except LoadFailed as error:
        only_creates = all(section.is_on("create_only") for section in sections.values())
        if last and only_creates and process.ending.ended and not process.ending.status:
            return last
        reason = _complaint(process.ending.messages, sections) or error.reason
        raise Failed(f"fio {fio.version} could not run the job file: {reason}.") from None
