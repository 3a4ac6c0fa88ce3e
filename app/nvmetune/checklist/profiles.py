"""A profile is a list of rules with their wanted values. Checking runs them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nvmetune.checklist import rules  # noqa: F401 (the import registers them)
from nvmetune.checklist.finding import NOT_APPLICABLE, Finding
from nvmetune.checklist.rule import RULES, Context, DriveLogs, Rule, Verdict
from nvmetune.host import Host
from nvmetune.topology.machine import Machine, PlacedDrive


class Profile(NamedTuple):
    id: str
    purpose: str
    rules: Sequence[str]
    #: Where it wants something else than the rule usually does.
    wants: Mapping[str, str] = {}
    #: Rules that it lists only to say that they do not apply.
    bypassed: Sequence[str] = ()


_BEST_KNOWN = (
    *("slot", "link", "numa", "kernel", "fio", "cpu-frequency"),
    *("smt", "turbo", "p-states", "c-states", "governor", "irqbalance", "irq-affinity"),
    *("polling", "hybrid-polling", "scheduler", "power-on-time", "apst", "aspm", "power-daemons"),
    *("temperature", "health", "block-format"),
)
_SLOWS_OTHER_WORK = ("smt", "turbo", "p-states", "c-states", "polling")
_KERNEL_DRIVERS = ("irq-affinity", "polling", "hybrid-polling", "scheduler", "apst")
_ALL = (
    Profile(
        "workstation",
        "For everyday use",
        [name for name in _BEST_KNOWN if name not in _SLOWS_OTHER_WORK],
    ),
    Profile("best-known", "For benchmarking, as in Intel's guide; slows other work", _BEST_KNOWN),
    Profile(
        "throughput",
        "For the most IOPS from many drives",
        ("governor", "turbo", "scheduler", "iostats", "nomerges", "rq-affinity", "shared-uplink"),
        {"turbo": "on"},
    ),
    Profile(
        "spdk",
        "For SPDK",
        (
            *("slot", "link", "numa", "iommu", "hugepages", "irq-isolation", "irqbalance"),
            *("governor", "aspm", "power-daemons", *_KERNEL_DRIVERS),
        ),
        bypassed=_KERNEL_DRIVERS,
    ),
)
PROFILES = {profile.id: profile for profile in _ALL}
DEFAULT_PROFILE = "best-known"


def check(
    host: Host,
    machine: Machine,
    profile: str,
    drives: Sequence[PlacedDrive],
    logs: DriveLogs | None = None,
) -> list[Finding]:
    return _check(Context(host, machine, drives, logs), PROFILES[profile])


def check_placement(host: Host, machine: Machine, placed: PlacedDrive) -> list[Finding]:
    """What the drive's slot means for its speed, whatever the profile."""
    profile = Profile("placement", "", ("slot", "link", "numa", "shared-uplink"))
    return _check(Context(host, machine, [placed], None), profile)


def _check(context: Context, profile: Profile) -> list[Finding]:
    findings, drives = [], context.drives
    for rule in (RULES[name] for name in profile.rules):
        wanted = profile.wants.get(rule.id, rule.wanted)
        if rule.id in profile.bypassed:
            findings.append(
                _finding(
                    rule, None, wanted, Verdict(NOT_APPLICABLE, "SPDK bypasses the kernel's driver")
                )
            )
        elif rule.of_machine:
            findings.append(_finding(rule, None, wanted, rule.of_machine(context, wanted)))
        elif rule.of_drive and drives:
            findings += [
                _finding(rule, placed.drive.name, wanted, rule.of_drive(context, placed, wanted))
                for placed in drives
            ]
        else:
            findings.append(_finding(rule, None, wanted, Verdict(NOT_APPLICABLE, "no NVMe drive")))
    return findings


def read_logs(host: Host, drives: Sequence[PlacedDrive]) -> DriveLogs:
    """Asks for a password."""
    wwids = [n.wwid for placed in drives for n in placed.drive.namespaces if n.wwid]
    if not wwids:
        return {}
    with host.helper() as helper:
        return helper.drive_logs(wwids)


def _finding(rule: Rule, drive: str | None, wanted: str, verdict: Verdict) -> Finding:
    return Finding(
        rule.id,
        drive,
        verdict.status,
        verdict.current,
        wanted,
        rule.why,
        verdict.needs_reboot,
        title=rule.title,
        cost=rule.cost,
        advice=verdict.advice,
        edits=list(verdict.edits),
    )
