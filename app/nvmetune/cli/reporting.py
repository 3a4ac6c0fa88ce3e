"""`import`, `compare` and `report`, which measure nothing."""

from argparse import Namespace

from nvmetune import outputs
from nvmetune.cli import exits, views
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.importing.files import import_files
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.export import ReportOptions, format_of, write_report
from nvmetune.results import claims, comparing, limits, naming, store
from nvmetune.results.keeper import keep_import
from nvmetune.results.model import Result, VerdictKind


def report(options: Namespace, _: Host) -> int:
    kind = format_of(options.output)
    outputs.check_apart([options.output], options.results)
    wanted = limits.parse_limits(options.limit)
    cover = Cover(
        title=naming.read_name(options.title or ""),
        author=naming.read_name(options.author or ""),
        note=naming.read_note(options.note or ""),
    )
    results = [store.load(path) for path in options.results]
    if wanted:
        for result in results:
            limits.judge_stored(result, wanted)
    how = ReportOptions(options.identify, vendor=options.vendor, brief=options.brief, cover=cover)
    archive = write_report(results, options.output, kind, how, options.force)
    if archive:
        tell(f"The report is in {options.output}, and the raw output in {archive}")
    else:
        tell(f"The report is in {options.output}")
    if not wanted:
        return exits.DONE
    for path, result in zip(options.results, results, strict=True):
        tell(f"{path}: {limits.outcome(result)}")
    return max(map(status_by_limits, results))


def status_by_limits(result: Result) -> int:
    return exits.DONE if all(check.passed for check in result.limits) else exits.SOMETHING_TO_FIX


def import_results(options: Namespace, _: Host) -> int:
    if options.output is not None:
        claims.refuse_if_claimed(options.output)
        outputs.check_apart([options.output], options.files)
        outputs.check_output(options.output, outputs.RESULT, options.force)
    wanted = limits.parse_limits(options.limit)
    name = naming.read_name(options.name or "")
    note = naming.read_note(options.note or "")
    result = import_files(options.files)
    result.name = name
    result.note = note
    limits.judge_stored(result, wanted)
    keeper = keep_import(result, options.output, options.force)
    if options.json:
        print_json(result)
    else:
        views.show_result(result)
    if keeper.error and options.output:
        raise keeper.error
    tell(f"The result is in {keeper.paths[0]}" if keeper.paths else str(keeper.error))
    return status_by_limits(result)


def compare(options: Namespace, _: Host) -> int:
    before, after = store.load(options.before), store.load(options.after)
    comparison = comparing.compare(before, after)
    if not comparison.verdicts:
        raise BadInput(
            "The two results have no point in common, so nothing can be compared. Run the same "
            "study for both and, if it is of several drives, on the same drives."
        )
    if options.json:
        print_json(comparison)
    else:
        views.show_comparison(comparison, (before, after))
    is_worse = any(each.verdict is VerdictKind.WORSE for each in comparison.verdicts)
    return exits.SOMETHING_TO_FIX if options.strict and is_worse else exits.DONE
