"""Every command and option. `docs/command-line.md` is the contract."""

import argparse
from collections.abc import Callable

from nvmetune.checklist.profiles import PROFILES
from nvmetune.errors import BadInput
from nvmetune.quantities import DURATION, parse_size
from nvmetune.tuning.export import ExportFormat
from nvmetune.tuning.export.selection import HELD_BACK
from nvmetune.tuning.plan import DRASTIC
from nvmetune_core import __version__


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("name at least one, such as governor,scheduler")
    return names


def _as_option(parse: Callable[[str], object]) -> Callable[[str], object]:
    def convert(text: str) -> object:
        try:
            return parse(text)
        except BadInput as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


_size = _as_option(parse_size)


def build_parser(with_run_options: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nvmetune",
        description="Find out why an NVMe drive is slow, fix it, measure it, and undo it all. "
        "With no command, opens the wizard.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"nvmetune {__version__}")
    _add_verbose(parser, default=False)
    parser.set_defaults(handler="wizard.open_wizard")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(
        name: str, handler: str, summary: str, json: bool = True, add_help: bool = True
    ) -> argparse.ArgumentParser:
        # Abbreviations would break scripts whenever an option is added.
        sub = commands.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, add_help=add_help
        )
        sub.set_defaults(handler=handler)
        _add_verbose(sub, default=argparse.SUPPRESS)  # Or it would undo one before the command.
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON document")
        return sub

    why = command("why", "why.why", "test a drive for a minute, and say why it is slow")
    _add_why_options(why)
    watch = command("watch", "watching.watch", "show what the drives are doing now, and for whom")
    _add_watch_options(watch)
    inspect = command("inspect", "looking.inspect", "show the CPUs, kernel and drives")
    check = command("check", "looking.check", "go through a profile's checklist")
    apply = command("apply", "tuning.apply", "fix what the checklist found")
    export = command("export", "exporting.export", "write the plan for other machines", json=False)
    for sub in (why, inspect, check, apply, export):
        sub.add_argument(
            "--root", metavar="PATH", help="read a captured machine or a bundle, and run nothing"
        )
    for sub in (check, apply, export):
        _add_profile(sub)
        sub.add_argument(
            "--drive", metavar="D", action="append", default=[], help="only this drive"
        )
        sub.add_argument(
            "--target",
            metavar="FOLDER_OR_DRIVE",
            action="append",
            default=[],
            help="only the drives under it, and its own file system and volumes",
        )
        sub.add_argument(
            "--card", metavar="NAME", action="append", default=[], help="default: the fastest"
        )
    inspect.add_argument("--network", action="store_true", help="add cards and transports")
    check.add_argument(
        "--logs", action="store_true", help="read the drives' logs through the helper"
    )
    check.add_argument("--strict", action="store_true", help="exit with 1 for manual findings too")
    apply.add_argument("--dry-run", action="store_true", help="only list the changes")
    for sub in (apply, export):
        sub.add_argument(
            "--skip", metavar="ID,...", type=_names, action="extend", help="not these findings"
        )
    export.add_argument(
        "format",
        choices=[each.value for each in ExportFormat],
        help="a shell script or a TuneD profile",
    )
    export.add_argument("-o", "--output", metavar="FILE", help="in place of standard output")

    undo = command("undo", "tuning.undo", "put back what nvmetune changed")
    undo.add_argument(
        "--drive", metavar="D", action="append", default=[], help="only this drive's changes"
    )
    undo.add_argument("--all-users", action="store_true", help="other users' changes too")
    undo.add_argument(
        "--hibernation-too", action="store_true", help="even swap that is hibernated to"
    )
    for sub in (apply, export, undo):
        sub.add_argument(
            "--only", metavar="ID,...", type=_names, action="extend", help="these findings"
        )
    doctor = command(
        "doctor", "doctor.doctor", "show what a bug report needs, with nothing personal"
    )
    doctor.add_argument(
        "--bundle",
        metavar="FILE",
        nargs="?",
        const="nvmetune-bundle.json",
        help="also write the machine's files, the last log and the last result into one file",
    )
    command("confirm", "tuning.confirm", "keep changes to a network card", json=False)
    command("agent", "measuring.agent", "serve another nvmetune, over ssh", json=False)
    command("status", "tuning.status", "show what is changed, waits for a restart or has drifted")
    poll_now = command(
        "poll-now", "tuning.poll_now", "give a spare drive poll queues at once", json=False
    )
    poll_now.add_argument("drive", metavar="DRIVE", help="such as /dev/nvme1n1")
    poll_now.add_argument("--serial", help="its serial number, in place of typing it")

    command("studies", "measuring.studies", "list the studies")
    run = command("run", "measuring.run", "measure a folder or a drive", add_help=False)
    if with_run_options:  # They come from the studies, which take long to load.
        from nvmetune.cli.run_parser import add_run_options

        add_run_options(run)
    report = command("report", "reporting.report", "make a report of results", json=False)
    report.add_argument("results", metavar="RESULT.json", nargs="+")
    report.add_argument(
        "-o", "--output", metavar="FILE", required=True, help="a .pdf, .png, .md or .csv"
    )
    report.add_argument("--brief", action="store_true", help="only the PDF's first page")
    report.add_argument("--title", help="in place of the result's name, or of its drive")
    report.add_argument("--author", help="a name for the first page")
    report.add_argument("--note", help="in place of the result's own note")
    report.add_argument(
        "--vendor", action="store_true", help="add serial numbers, spreads and a zip of raw output"
    )
    stop = command("stop", "measuring.stop", "end your running studies", json=False)
    stop.add_argument("id", metavar="ID", nargs="?", help="only this one, as `status` names it")
    imports = command("import", "reporting.import_results", "read fio's or SPDK's results")
    imports.add_argument("files", metavar="FILE", nargs="+", help="JSON, JSON+, normal or terse")
    imports.add_argument("-o", "--output", metavar="RESULT.json", help="save the result here too")
    compare = command("compare", "reporting.compare", "judge one result against another")
    compare.add_argument("before", metavar="BEFORE.json")
    compare.add_argument("after", metavar="AFTER.json")
    compare.add_argument("--strict", action="store_true", help="exit with 1 if anything is worse")
    results = command("results", "library.results", "list stored results, or show or name one")
    results.add_argument("result", metavar="RESULT.json", nargs="?", help="show this one")
    results.add_argument(
        "--drive", metavar="D", action="append", default=[], help="only those of this drive"
    )
    results.add_argument("--study", metavar="S", help="only those of this study, or `import`")
    for sub in (results, imports):
        sub.add_argument("--name", help="a name for the result, which lists and reports show")
        sub.add_argument("--note", help="a note to keep with the result")
    for sub in (results, imports, report):
        sub.add_argument(
            "--limit", action="append", default=[], help="such as 'read.iops >= 50k'; may repeat"
        )
    keep = command("keep", "keeping.keep", "apply the settings that a result offers", json=False)
    keep.add_argument("result", metavar="RESULT.json")
    for sub in (apply, keep):
        sub.add_argument("--yes", action="store_true", help="do not ask before applying")
        _add_persistence(sub)
    for sub, held_back in ((export, HELD_BACK), (keep, DRASTIC)):
        _add_named(
            sub, "--also", f"include these, which are left out unless named: {', '.join(held_back)}"
        )
    for sub in (why, watch, run, report):
        sub.add_argument(
            "--identify", action="store_true", help="report paths, names and serial numbers"
        )
    for sub in (why, watch, run, report, imports, export, doctor):
        sub.add_argument(
            "--force", action="store_true", help="replace a file that nvmetune did not write"
        )

    spdk = command("spdk", "tuning.spdk_command", "show, set or forget the SPDK that root may run")
    spdk.add_argument("action", nargs="?", choices=("show", "use", "forget"), default="show")
    spdk.add_argument("folder", metavar="DIR", nargs="?", help="for `use`: SPDK's build folder")
    _add_swap_options(command("swap", "swapping.swap", "show swap, make it, or turn it off"))
    helper = command("helper", "tuning.helper", "install or remove the root helper", json=False)
    helper.add_argument("action", choices=("install", "remove"))
    return parser


def _add_verbose(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--verbose",
        action="store_true",
        default=default,
        help="log each program, job and error to standard error, for a bug report",
    )


def _add_why_options(why: argparse.ArgumentParser) -> None:
    add = why.add_argument

    def repeatable(flag: str, metavar: str, words: str) -> None:
        add(flag, metavar=metavar, action="append", default=[], help=words)

    add(
        "result",
        metavar="RESULT.json",
        nargs="?",
        help="explain a result, a bundle or fio's output",
    )
    repeatable("--target", "FOLDER_OR_DRIVE", "default: the drive that you work from")
    repeatable("--rated", "FIGURES", "the box's figures, such as read=7000,write=5000")
    repeatable("--size", "SIZE", "of the scratch file, up to 8G; default: 1G")
    add("--no-load", action="store_true", help="only look, and write nothing")
    add("--as-root", action="store_true", help="check what only root can see, with one password")
    add("--despite-health", action="store_true", help="load a drive that warns of its health")
    add("-o", "--output", metavar="RESULT.json", help="save the result here too")
    add("--pdf", metavar="FILE", help="write the report")


def _add_watch_options(watch: argparse.ArgumentParser) -> None:
    add = watch.add_argument
    add(
        "--target",
        metavar="FOLDER_OR_DRIVE",
        action="append",
        default=[],
        help="default: every NVMe drive, and the disk that you work from",
    )
    add("--seconds", type=_as_option(DURATION.read), help="such as 10min; default: until Ctrl+C")
    add(
        "--no-helper",
        action="store_true",
        help="ask for no password, and go without percentiles and other users' programs",
    )
    add("-o", "--output", metavar="RESULT.json", help="save the result here too")
    add("--pdf", metavar="FILE", help="write the report")


def _add_swap_options(swap: argparse.ArgumentParser) -> None:
    add = swap.add_argument
    add("action", nargs="?", choices=("show", "make", "off"), default="show")
    add("name", metavar="DRIVE_OR_AREA", nargs="?")
    add("--size", type=_size, help="make: a file of this size on the drive, which erases nothing")
    add("--whole-drive", action="store_true", help="make: erase a spare drive, and use all of it")
    add(
        "--erase", metavar="SERIAL", action="append", default=[], help="make: in place of typing it"
    )
    add("--persist", action="store_true", help="make: use it at every boot")
    add("--unencrypted", action="store_true", help="make: even beside encrypted data")
    add(
        "--hibernation-too", action="store_true", help="even if that takes hibernation's place away"
    )


def _add_named(sub: argparse.ArgumentParser, flag: str, words: str) -> None:
    """For the settings that count only where they are named."""
    sub.add_argument(flag, metavar="ID,...", type=_names, action="extend", default=[], help=words)


def _add_persistence(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--persist", action="store_true", help="keep the changes across restarts")
    _add_named(sub, "--persist-also", f"with --persist, also keep any of {', '.join(DRASTIC)}")


def _add_profile(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--profile",
        choices=PROFILES,
        help="default: workstation on a laptop and for prove and optimize, else best-known",
    )
