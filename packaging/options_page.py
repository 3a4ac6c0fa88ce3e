"""Prints docs/options.md, from the declarations of the studies and of their options."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from nvmetune.measure.option import Option
from nvmetune.measure.study import Study
from nvmetune.studies import BY_QUESTION, STUDIES
from nvmetune.units import sentence

_START = """\
# Every study and option

<!-- `make docs` writes this page from app/nvmetune/studies. -->

```sh
nvmetune studies             # the studies
nvmetune run sweep --help    # the options of one
```

[Studies](studies.md) says what load each one makes. The options that every run takes, such as
`--target` and `--pdf`, are in [Command line](command-line.md#measuring).

## Studies

"A run" is the usual length of one run of one point, and then its length with `--full`. A study has
many runs, and some set their own lengths: `--dry-run` gives the time of all of it.

| Question | Study | What it measures | It needs | A run, in seconds |
|---|---|---|---|---|"""
_OPTIONS = """
## Options

A flag has a row for each of its meanings. A study refuses a flag that it has no use for.

| Option | Meaning | Values | Studies |
|---|---|---|---|"""


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _study_rows() -> Iterator[str]:
    for question, studies in BY_QUESTION.items():
        for study in studies:
            seconds = f"{study.length.quick_s:g}; {round(study.length.full_s):,}"
            shown = question if study is studies[0] else ""
            yield _row(shown, f"`{study.name}`", study.summary, ", ".join(study.needs), seconds)


def _option_rows() -> Iterator[str]:
    takers: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for study in STUDIES.values():
        for cells in dict.fromkeys(map(_cells_of, _flagged_options(study))):
            takers[cells].append(study.name)
    for cells, names in sorted(takers.items()):
        yield _row(*cells, _some_studies(names))


def _flagged_options(study: Study) -> list[Option[Any]]:
    return [each for backend in study.backends for each in study.options_on(backend) if each.flag]


def _cells_of(option: Option[Any]) -> tuple[str, str, str]:
    takes_a_text = option.parse and not option.choices
    usage = f"`{option.flag} {option.metavar}`" if takes_a_text else f"`{option.flag}`"
    values = _quoted(list(option.choices))
    if option.bounds:
        values = "{:,} to {:,}".format(*option.bounds)
    return usage, sentence(option.help).removesuffix("."), values


def _some_studies(names: Sequence[str]) -> str:
    others = [name for name in STUDIES if name not in names]
    if not others:
        return "All"
    return f"All but {_quoted(others)}" if len(others) < len(names) else _quoted(names)


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print("\n".join([_START, *_study_rows(), _OPTIONS, *_option_rows()]))
