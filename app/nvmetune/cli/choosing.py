"""From `--profile`, `--drive`, `--only` and `--skip` to the findings that a command acts on."""

from argparse import Namespace
from collections.abc import Collection, Sequence

from nvmetune.checklist import profiles
from nvmetune.checklist.finding import Finding
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.topology.machine import Machine
from nvmetune_core.errors import printable


def check_names(names: Sequence[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            raise BadInput(f"'{printable(name)}' is not {place}. Choose from: {', '.join(known)}.")


def chosen_findings(options: Namespace, host: Host, machine: Machine) -> list[Finding]:
    profile = options.profile or profiles.DEFAULT_PROFILE
    only = options.only or []
    skip = options.skip or []
    check_names(only + skip, profiles.PROFILES[profile].rules, f"in the {profile} profile")
    drives, cards = machine.drives_named(options.drive), machine.cards_named(options.card)
    findings = profiles.check(host, machine, profile, drives, cards=cards)
    return [
        finding
        for finding in findings
        if finding.id in (only or [finding.id]) and finding.id not in skip
    ]
