"""`inspect` and `check`, which change nothing."""

from argparse import Namespace

from nvmetune.checklist import profiles
from nvmetune.checklist.finding import FIX, MANUAL
from nvmetune.cli import exits
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.units import count


def inspect(options: Namespace, host: Host) -> int:
    summary = host.summary(host.machine())
    if options.json:
        print_json(summary)
    else:
        from nvmetune.cli import views

        for drive in summary.drives:
            if drive.problem and drive.problem.fault:
                views.say(f"{drive.name}: {drive.problem.brief}. See below.\n", "bold red")
        views.show_machine(summary)
        if options.network:
            views.show_network(summary)
    return exits.DONE


def check(options: Namespace, host: Host) -> int:
    machine, logs = host.machine(), None
    profile = options.profile or profiles.default_profile(machine)
    drives = machine.drives_named(options.drive)
    if options.logs:
        from nvmetune.bus.agent import terminal_agent

        if host.captured:
            raise BadInput("A captured machine has no drive logs. Leave out --logs or --root.")
        with terminal_agent():
            logs = profiles.read_logs(host, drives)
    findings = profiles.check(
        host, machine, profile, drives, logs, machine.cards_named(options.card)
    )
    fixable = sum(finding.status == FIX for finding in findings)
    if options.json:
        print_json({"format": 1, "profile": profile, "findings": findings})
    else:
        from nvmetune.cli import views

        views.show_findings(findings)
        if fixable and not host.captured:
            tell(f"\n`nvmetune apply --profile {profile}` can fix {count(fixable, 'finding')}.")
    manual = options.strict and any(finding.status == MANUAL for finding in findings)
    return exits.SOMETHING_TO_FIX if fixable or manual else exits.DONE
