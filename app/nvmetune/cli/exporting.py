"""`export`: the plan, for machines that do not run nvmetune."""

from argparse import Namespace

from nvmetune import outputs
from nvmetune.checklist.export import OUTPUT_KINDS, export_text
from nvmetune.checklist.plan import make_plan
from nvmetune.cli import exits
from nvmetune.cli.choosing import chosen_findings
from nvmetune.host import Host
from nvmetune_core.errors import Refused


def export(options: Namespace, host: Host) -> int:
    machine = host.machine()
    plan = make_plan(machine, chosen_findings(options, host, machine), allow_reboot=True)
    if not plan.items:
        raise Refused(
            "The plan is empty: nothing here needs fixing. Export from an untuned machine."
        )
    drives = machine.drives_named(options.drive) if options.drive else None
    text = export_text(options.format, plan, machine, drives)
    if options.output is not None:
        kind = OUTPUT_KINDS[options.format]
        outputs.write_output(options.output, text.encode(), kind, force=options.force)
    else:
        print(text, end="")
    return exits.DONE
