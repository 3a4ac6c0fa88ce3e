"""`results`: the list of stored results, and one of them shown, named or held to limits."""

import os
from argparse import Namespace
from collections.abc import Callable, Sequence

from nvmetune.cli import exits, views
from nvmetune.cli.reporting import status_by_limits
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import BadInput
from nvmetune.files import shown_path
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.results import library, limits, naming, store
from nvmetune.results.library import Entry, Summary
from nvmetune.studies.planning import study_named

_IMPORT = "import"


def results(options: Namespace, host: Host) -> int:
    if options.result is None:
        return _list(options, host)
    if options.drive or options.study is not None:
        raise BadInput("--drive and --study narrow the list. Leave them out to show one result.")
    return _show(options)


def _show(options: Namespace) -> int:
    wanted = limits.parse_limits(options.limit)
    if options.name is None and options.note is None:
        result = store.load(options.result)
    else:
        result = naming.rename(options.result, options.name, options.note)
    if wanted:
        limits.judge_stored(result, wanted)
    if options.json:
        print_json(result)
    else:
        views.show_result(result)
    return status_by_limits(result) if wanted else exits.DONE


def _list(options: Namespace, host: Host) -> int:
    if options.limit or options.name is not None or options.note is not None:
        raise BadInput(
            "--name, --note and --limit are for one result. Give its file, as in: nvmetune "
            "results RESULT.json --name before"
        )
    every = library.entries()
    found = [entry for entry in every if not entry.summary.problem]
    if options.study is not None:
        found = [entry for entry in found if entry.summary.study == options.study]
        if not found and options.study != _IMPORT:
            study_named(options.study)  # A typing error must not look like an empty list.
    if options.drive:
        machine = host.machine()
        tests = [_test_for_drive(machine, name) for name in options.drive]
        found = [entry for entry in found if any(test(entry.summary) for test in tests)]
    if options.json:
        print_json({"format": 1, "results": list(map(_as_json, found))})
    elif found:
        _show_list(found)
    else:
        views.say("No stored result is of that kind." if every else "No result is stored yet.")
    for entry in every:
        if entry.summary.problem:
            tell(f"Left out: {entry.summary.problem}")
    return exits.DONE


def _test_for_drive(machine: Machine, name: str) -> Callable[[Summary], bool]:
    """A drive that is here goes by its identity, since another may have had its name."""
    try:
        drives = [placed.drive for placed in machine.drives_named([name])]
    except BadInput:
        return lambda summary: name in (*summary.serials, *summary.wwids, *summary.drives)
    serials = {drive.serial for drive in drives}
    wwids = {namespace.wwid for drive in drives for namespace in drive.namespaces}
    names = {drive.name for drive in drives}

    def is_of_it(summary: Summary) -> bool:
        if summary.serials or summary.wwids:
            return bool(serials.intersection(summary.serials) or wwids.intersection(summary.wwids))
        return bool(names.intersection(summary.drives))

    return is_of_it


def _as_json(entry: Entry) -> dict[str, object]:
    summary = entry.summary
    return {
        "path": shown_path(entry.path),
        "name": summary.name or None,
        "note": summary.note or None,
        "study": summary.study,
        "started": summary.started or None,
        "complete": summary.complete,
        "drives": summary.drives,
        "serials": summary.serials,
        "targets": summary.targets,
    }


def _show_list(found: Sequence[Entry]) -> None:
    """Each path has a line of its own, where no column breaks it."""
    for place, entry in enumerate(found):
        if place:
            views.say("")
        views.say(entry.summary.caption, "bold")
        if entry.summary.note:
            views.say(entry.summary.note)
        views.say(shown_path(os.path.abspath(entry.path)), "dim")
