"""Reads a job file's lines into sections, and refuses any option not known to be harmless."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import allowed, values
from nvmetune.measure.backends.job_file.section import UsersSection
from nvmetune.measure.backends.job_file.text import without_comment
from nvmetune_core.errors import printable

_MOST_SECTIONS = 100
_LONGEST_NAME = 60
_USUAL_FORMAT = "$jobname.$jobnum.$filenum"
#: Of each pair, fio goes by the one that comes last.
_OPPOSITES = {"rwmixread": "rwmixwrite", "rwmixwrite": "rwmixread"}


class _Line(NamedTuple):
    number: int
    #: As it was written, and by its main name.
    given: str
    option: str
    value: str


class _Block(NamedTuple):
    heading: str
    lines: list[_Line]

    @property
    def is_global(self) -> bool:
        return self.heading.startswith("global")


@dataclass
class JobFile:
    #: Their `name` option is the one that other jobs and file names go by.
    sections: list[UsersSection] = field(default_factory=list)
    #: The options that were given, and that nvmetune decides itself.
    redirected: set[str] = field(default_factory=set)
    passed_over: set[str] = field(default_factory=set)
    #: Those of the environment that shape the load.
    variables: set[str] = field(default_factory=set)


def parse_job_file(text: str) -> JobFile:
    blocks = list(_blocks(text))
    if not 1 <= sum(not block.is_global for block in blocks) <= _MOST_SECTIONS:
        raise BadInput(f"A job file needs from 1 to {_MOST_SECTIONS} jobs, each under a [name].")
    # An engine that is refused explains its own options, so it is named first.
    for line in (line for block in blocks for line in block.lines if line.option == "ioengine"):
        _check_engine(line)
    parsed = JobFile()
    shared: dict[str, str] = {}
    jobs = []
    for block in blocks:
        options = _with_block(shared, block, parsed)
        if block.is_global:
            shared = {option: value for option, value in options.items() if option != "name"}
        else:
            jobs.append(_job_options(block.heading, options, parsed))
    labels = _distinct([printable(job["name"], _LONGEST_NAME) for job in jobs])
    parsed.sections = [UsersSection(label, job) for label, job in zip(labels, jobs, strict=True)]
    return parsed


def _job_options(heading: str, options: dict[str, str], parsed: JobFile) -> dict[str, str]:
    """With what fio takes from a job's heading: its name, and its files or its device."""
    form = options.get("filename_format", _USUAL_FORMAT).replace("$jobname", heading)
    job = {"name": heading, **_in_fios_default_units(options), "filename_format": form}
    if heading.startswith("/dev/") and "filename" not in job:
        job["filename"] = heading.replace(":", "\\:")
        parsed.redirected.add("a job's heading")
    return job


def _blocks(text: str) -> Iterator[_Block]:
    block = None
    for number, line in enumerate(map(without_comment, text.split("\n")), 1):
        if heading := re.fullmatch(r"\[\s*(\S.*)\]", line):
            if block:
                yield block
            block = _Block(heading[1].strip(), [])
        elif line and block is None:
            raise BadInput(
                f"Line {number} of the job file, '{printable(line)}', stands before any [section]."
            )
        elif line and block:
            given, equals, value = (part.strip() for part in line.partition("="))
            if given.startswith("include "):
                given = "include"
            option = allowed.ALIASES.get(given, given)
            if not equals and option in allowed.SWITCHES:
                value = "1"
            block.lines.append(_Line(number, given, option, value))
    if block:
        yield block


def _check_engine(line: _Line) -> None:
    engine = values.with_known_variables(line.value)
    if engine in allowed.ENGINES or values.variables_in(engine) or not engine:
        return
    why = allowed.REFUSED_ENGINES.get(engine, "nvmetune does not know it, and fio would load it")
    raise BadInput(
        f"The engine '{printable(engine)}' is refused: {why}. A job can use "
        f"{', '.join(allowed.ENGINES)}."
    )


def _with_block(inherited: dict[str, str], block: _Block, parsed: JobFile) -> dict[str, str]:
    own: dict[str, str] = {}
    options = dict(inherited)
    for line in block.lines:
        if line.option in allowed.PASSED_OVER:
            parsed.passed_over.add(line.given)
        elif line.option in allowed.REDIRECTED | allowed.NAMING:
            parsed.redirected |= {line.option} & allowed.REDIRECTED
            if line.value:
                own[line.option] = values.with_known_variables(line.value)
        elif line.option == "buffered":
            own["direct"] = "0" if _value_of(line, parsed) == "1" else "1"
        else:
            own[line.option] = _value_of(line, parsed)
        if opposite := _OPPOSITES.get(line.option):
            own.pop(opposite, None)
            options.pop(opposite, None)
    if own.get("ioengine", options.get("ioengine")) != options.get("ioengine"):
        options = {key: each for key, each in options.items() if key not in allowed.OF_AN_ENGINE}
    return options | own


def _value_of(line: _Line, parsed: JobFile) -> str:
    if line.option not in allowed.KEPT:
        raise BadInput(
            f"Line {line.number} of the job file has the option '{printable(line.given)}', which "
            f"is refused: {_why_refused(line.option)}."
        )
    parsed.variables.update(values.variables_in(line.value))
    try:
        return values.worked_out(line.option, line.value)
    except values.UnusableValue as why:
        raise BadInput(
            f"Line {line.number} of the job file has {line.given}={printable(line.value)}: {why}."
        ) from None


def _why_refused(option: str) -> str:
    if option in allowed.REFUSED:
        return allowed.REFUSED[option]
    why = "nvmetune does not know it to be harmless"
    known = [*allowed.KEPT, *allowed.ALIASES, *allowed.REDIRECTED, *allowed.PASSED_OVER]
    if alike := difflib.get_close_matches(option[:50].lower(), known, n=1, cutoff=0.8):
        return f"{why}. There is one named {alike[0]}"
    return why


def _in_fios_default_units(options: dict[str, str]) -> dict[str, str]:
    if options.get("kb_base") != "1000":
        return options
    sized = allowed.KEPT - allowed.TIMES - allowed.PATTERNS
    return {
        option: values.from_standard_units(value) if option in sized else value
        for option, value in options.items()
        if option != "kb_base"
    }


def _distinct(names: list[str]) -> list[str]:
    """Points are told apart by their labels, and fio lets jobs share a name."""
    counts = Counter(names)
    if len(counts) == len(names):
        return names
    numbered = [f"{name} #{n}" if counts[name] > 1 else name for n, name in enumerate(names, 1)]
    return _distinct(numbered)
