"""`export`: the plan, for machines that do not run nvmetune."""

from argparse import Namespace
from dataclasses import replace

from nvmetune import outputs
from nvmetune.cli import exits
from nvmetune.cli.choosing import (
    check_names,
    choice_of,
    tell_what_spares_the_battery,
    with_named_findings,
    with_targets,
)
from nvmetune.cli.streams import tell
from nvmetune.host import Host
from nvmetune.tuning.export import ExportFormat
from nvmetune.tuning.export.selection import HELD_BACK
from nvmetune.tuning.export.writing import OUTPUT_KINDS, export_text, selection_for
from nvmetune_core.errors import Refused


def export(options: Namespace, host: Host) -> int:
    machine = host.machine()
    check_names(options.also, HELD_BACK, "one that needs --also")
    choice = with_targets(choice_of(options, machine), options, host, machine)
    choice = with_named_findings(choice, options)
    choice = replace(choice, also=tuple(options.also), with_reboot=True)
    findings = choice.findings(host, machine)
    tell_what_spares_the_battery(choice, machine, findings)
    drives = None if choice.drives is None else choice.drives_of(machine)
    kind = ExportFormat(options.format)
    selection = selection_for(kind, choice.plan(machine, findings), drives, choice.named)
    for sentence in selection.left_out:
        tell(sentence)
    if not selection.steps and selection.left_out:
        raise Refused("Nothing was exported: all that needs fixing here is left out.")
    if not selection.steps:
        raise Refused(
            "The plan is empty: nothing here needs fixing. Export from an untuned machine."
        )
    text = export_text(kind, selection, machine)
    if options.output is not None:
        outputs.write_output(options.output, text.encode(), OUTPUT_KINDS[kind], force=options.force)
    else:
        print(text, end="")
    return exits.DONE
