"""`report` and `compare`, which only read results."""

import os
from argparse import Namespace

from nvmetune.cli import exits, views
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.report.export import format_of, write_report
from nvmetune.results import comparing, store


def report(options: Namespace, _: Host) -> int:
    kind = format_of(options.output)
    if os.path.realpath(options.output) in map(os.path.realpath, options.results):
        raise BadInput("The report would replace one of its results. Choose another name.")
    write_report(
        [store.load(path) for path in options.results], options.output, kind, options.identify
    )
    tell(f"The report is in {options.output}")
    return exits.DONE


def compare(options: Namespace, _: Host) -> int:
    before, after = store.load(options.before), store.load(options.after)
    comparison = comparing.compare(before, after)
    if not comparison.verdicts:
        raise BadInput(
            "The two results have no point with the same label and direction, so nothing can be "
            "compared. Run the same study for both."
        )
    if options.json:
        print_json(comparison)
    else:
        views.show_comparison(comparison)
    return exits.DONE
