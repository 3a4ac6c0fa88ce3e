"""The flags of `run`. Those of the studies are made from their options."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.study import Study
from nvmetune.studies import STUDIES
from nvmetune.studies.planning import study_named


class _Help(argparse.Action):
    """After a study's name, it shows that study's own options."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        arguments: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        study = STUDIES.get(arguments.study)
        (_parser_of(study) if study else parser).print_help()
        parser.exit()


def add_run_options(run: argparse.ArgumentParser) -> None:
    run.usage = "nvmetune run STUDY --target FOLDER_OR_DRIVE [options]"
    run.add_argument("-h", "--help", action=_Help, nargs=0, help="show this help, or a study's")
    run.add_argument("study", metavar="STUDY", nargs="?", help="one that `nvmetune studies` lists")
    run.add_argument("--resume", metavar="RESULT.json", help="go on after a stop or a restart")
    _add_general_flags(run)
    group = run.add_argument_group(
        "the studies' options", "`nvmetune run STUDY --help` shows those that one study takes."
    )
    _add_option_flags(group, _every_option())


def request_from(arguments: argparse.Namespace) -> StudyRequest:
    study = study_named(arguments.study)
    given = given_options(arguments)
    workload = given.get(options.WORKLOAD.name)
    backend = study.backend_for(workload[-1] if workload else None)
    taken = study.options_on(backend)
    by_flag = {option.flag: option for option in taken}
    values = {}
    for flag, texts in given.items():
        if flag not in by_flag:
            raise BadInput(f"The {study.name} study takes no {flag}. Leave that option out.")
        option = by_flag[flag]
        values[option.key] = option.read(*texts) if option.parse else True
    targets = tuple(arguments.target) or backend.usual_targets
    if not targets:
        raise BadInput(f"Name a --target, such as: nvmetune run {study.name} --target ~")
    request = StudyRequest(study.name, targets, values)
    if options.NAMED in taken:
        request = request.with_default(options.NAMED, request[options.ONLY])
    if any(option.key == options.MAY_ERASE.key for option in taken) and arguments.erase:
        request = request.with_value(options.MAY_ERASE, True)
    return request


def given_options(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """By each study's flag that was given: its texts, of which a switch has empty ones."""
    flags = dict.fromkeys(option.flag for option in _every_option() if option.flag)
    return {flag: texts for flag in flags if (texts := getattr(arguments, flag))}


def _every_option() -> list[Option[Any]]:
    return [option for study in STUDIES.values() for option in _options_of(study)]


def _options_of(study: Study) -> list[Option[Any]]:
    return [option for backend in study.backends for option in study.options_on(backend)]


def _parser_of(study: Study) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"nvmetune run {study.name}",
        usage="%(prog)s [options]",
        description=f"{study.summary} It needs: {', '.join(study.needs)}.".replace("%", "%%"),
        epilog="--json, --identify, --force and --verbose work too; see `nvmetune run --help`.",
        add_help=False,
    )
    _add_option_flags(parser.add_argument_group("this study's options"), _options_of(study))
    _add_general_flags(parser.add_argument_group("for every study"))
    return parser


def _add_option_flags(group: argparse._ActionsContainer, offered: Iterable[Option[Any]]) -> None:
    """Studies may give one flag different meanings, so it is read once the study is known."""
    by_flag = defaultdict(list)
    for option in offered:
        if option.flag:
            by_flag[option.flag].append(option)
    for flag, meanings in by_flag.items():
        first = meanings[0]
        words = "; or ".join(dict.fromkeys(each.help for each in meanings)).replace("%", "%%")
        if not first.parse:
            group.add_argument(flag, dest=flag, action="append_const", const="", help=words)
        elif all(each.choices and each.parse is str for each in meanings):
            choices = list(dict.fromkeys(str(name) for each in meanings for name in each.choices))
            group.add_argument(flag, dest=flag, action="append", choices=choices, help=words)
        else:
            metavar = "|".join(dict.fromkeys(each.metavar for each in meanings))
            group.add_argument(flag, dest=flag, action="append", metavar=metavar, help=words)


def _add_general_flags(group: argparse._ActionsContainer) -> None:
    """They say where a study runs and what becomes of its result, and are not stored with it."""

    def repeatable(flag: str, metavar: str, words: str) -> None:
        group.add_argument(flag, metavar=metavar, action="append", default=[], help=words)

    def switch(flag: str, words: str) -> None:
        group.add_argument(flag, action="store_true", help=words)

    repeatable(
        "--target",
        "FOLDER_OR_DRIVE",
        "a folder, a drive, or for reading a partition, volume or array; for a network study "
        "null, a drive or a tcp:// URL; may repeat",
    )
    switch("--dry-run", "show the points, the time and the writes ahead, and run nothing")
    repeatable("--erase", "SERIAL", "allow overwriting this drive")
    repeatable("--serial", "SERIAL", "allow handing this drive to SPDK, to read it")
    switch("--yes", "allow writing over 50 GB to a scratch file")
    switch("--despite-health", "load a drive that warns of its health")
    switch("--detach", "go on in the background, after any questions")
    group.add_argument("-o", "--output", metavar="RESULT.json", help="save the result here too")
    group.add_argument("--pdf", metavar="FILE", help="write the report")
