"""A profile is a list of rules with their wanted values. Checking runs them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nvmetune.checklist import rules  # noqa: F401 (the import registers them)
from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import DRIVE_STATE, FIX, MANUAL, NOT_APPLICABLE, OK, Finding
from nvmetune.checklist.judging import judge, not_applicable
from nvmetune.checklist.measured import measured_winner
from nvmetune.checklist.root_facts import RootFacts
from nvmetune.checklist.rule import RULES, Wanted
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.machine.swap import drives_under, runs_memory_drive
from nvmetune.machine.target import Target
from nvmetune.units import MIB, join_words
from nvmetune.use_case import UseCase
from nvmetune_core.errors import printable
from nvmetune_core.machine.network import Card
from nvmetune_core.tunables.scope import Scope


class Profile(NamedTuple):
    id: str
    purpose: str
    rules: Sequence[str]
    #: Where it wants something else than the rule usually does.
    wants: Mapping[str, Wanted] = {}
    #: Rules that it lists only to say that they do not apply.
    bypassed: Sequence[str] = ()
    use_case: UseCase = UseCase.DRIVE
    #: The rule without whose consent, for every card, none of the others applies.
    requires: str = ""
    #: Whether its rules about drives are only for those that hold swap.
    only_swap_drives: bool = False
    #: Whether it wants the scheduler that was measured to suit a drive, where one was.
    follows_measurements: bool = False

    def wanted_of(self, rule_id: str) -> Wanted:
        return self.wants.get(rule_id, RULES[rule_id].wanted)


SCHEDULERS_COST = "A scheduler takes CPU time, and can lower the peak rate."
_BEST_KNOWN = (
    DRIVE_STATE,
    "slot",
    "link",
    "numa",
    "kernel",
    "fio",
    "cpu-frequency",
    "smt",
    "turbo",
    "p-states",
    "c-states",
    "governor",
    "irqbalance",
    "irq-affinity",
    "polling",
    "hybrid-polling",
    "scheduler",
    "power-on-time",
    "apst",
    "aspm",
    "power-daemons",
    "temperature",
    "health",
    "block-format",
)
_SLOWS_OTHER_WORK = ("smt", "turbo", "p-states", "c-states", "polling")
_KERNEL_DRIVERS = ("irq-affinity", "polling", "hybrid-polling", "scheduler", "apst")
_TCP = (
    "tcp-buffers",
    "tcp-backlog",
    "mtu",
    "mtu-probing",
    "nic-numa",
    "nic-coalescing",
    "nic-irq-affinity",
    "nic-xps",
    "irqbalance",
    "governor",
    "energy-bias",
    "power-daemons",
)
_ALL = (
    Profile(
        "workstation",
        "For everyday use",
        [name for name in _BEST_KNOWN if name not in _SLOWS_OTHER_WORK],
        follows_measurements=True,
    ),
    Profile("best-known", "For benchmarking, as in Intel's guide; slows other work", _BEST_KNOWN),
    Profile(
        "throughput",
        "For the most IOPS from many drives",
        (
            DRIVE_STATE,
            "governor",
            "turbo",
            "scheduler",
            "iostats",
            "nomerges",
            "rq-affinity",
            "shared-uplink",
        ),
        wants={"turbo": Wanted.exactly("on")},
    ),
    Profile(
        "spdk",
        "For SPDK",
        (
            DRIVE_STATE,
            "slot",
            "link",
            "numa",
            "iommu",
            "hugepages",
            "irq-isolation",
            "irqbalance",
            "governor",
            "aspm",
            "power-daemons",
            *_KERNEL_DRIVERS,
        ),
        bypassed=_KERNEL_DRIVERS,
    ),
    Profile(
        "tcp-host",
        "This machine uses the drive",
        _TCP,
        wants={"tcp-buffers": Wanted("up to 16 MiB, as memory allows", str(16 * MIB))},
        use_case=UseCase.NETWORK,
    ),
    Profile("tcp-target", "This machine serves it", _TCP, use_case=UseCase.NETWORK),
    Profile(
        "adq",
        "It serves it with ADQ (untried on hardware)",
        ("adq-support", "busy-poll", "traffic-classes", "nic-coalescing"),
        wants={"nic-coalescing": Wanted("for ADQ: 0 µs in, 500 µs out", "adq")},
        use_case=UseCase.NETWORK,
        requires="adq-support",
    ),
    Profile(
        "swap",
        "As swap",
        (
            "swap-devices",
            "swap-priority",
            "swap-front",
            "swap-kernel",
            "page-cluster",
            "thp",
            "numa-balancing",
            "watermark",
            "scheduler",
            "nr-requests",
            "max-sectors",
            "rcu-nocbs",
        ),
        wants={"scheduler": Wanted.exactly("mq-deadline")},
        only_swap_drives=True,
        use_case=UseCase.MEMORY,
    ),
    Profile(
        "memory-drive",
        "With Intel Memory Drive Technology",
        ("memory-drive", "thp"),
        wants={"thp": Wanted.exactly("always")},
        use_case=UseCase.MEMORY,
    ),
)
PROFILES = {profile.id: profile for profile in _ALL}


def check(
    host: Host,
    machine: Machine,
    profile: str,
    drives: Sequence[PlacedDrive],
    facts: RootFacts | None = None,
    cards: Sequence[Card] | None = None,
    also: Collection[str] = (),
    targets: Sequence[Target] = (),
) -> list[Finding]:
    """The findings of a profile, and of the rules that `also` names.

    Each folder or drive among `targets` gets every rule about targets, whatever the profile.
    """
    chosen = PROFILES[profile]
    if chosen.only_swap_drives:
        swapping = drives_under(machine, *machine.swap)
        drives = [placed for placed in drives if placed in swapping]
    members = (member for target in targets for member in target.members)
    context = Context(
        host=host,
        machine=machine,
        drives=drives,
        cards=machine.cards_named([]) if cards is None else cards,
        targets=list({member.path: member for member in members if member.is_storage}.values()),
        facts=facts or RootFacts(),
    )
    findings = _check(context, chosen)
    if chosen.use_case is UseCase.DRIVE and _all_are_faulty(drives):
        findings = [_without_its_fix(chosen, finding) for finding in findings]
    others = list(also)
    if context.targets:
        others = [*target_rules(), *others]
    for name in dict.fromkeys(others):
        if name not in chosen.rules:
            findings += _check_alone(context, name)
    for finding in findings:
        if rivals := _rivals(context, finding):
            finding.conflict = f"Profiles disagree: it is now as wanted by {join_words(rivals)}."
    return findings


def target_rules() -> list[str]:
    return [rule.id for rule in RULES.values() if rule.scope is Scope.TARGET]


def check_placement(host: Host, machine: Machine, placed: PlacedDrive) -> list[Finding]:
    """What the drive's slot means for its speed, whatever the profile."""
    if placed.obstacle and not placed.is_readable:
        return []
    profile = Profile("placement", "", ("slot", "link", "numa", "shared-uplink"))
    return _check(Context(host, machine, [placed]), profile)


def _check(context: Context, profile: Profile) -> list[Finding]:
    findings: list[Finding] = []
    for name in profile.rules:
        rule = RULES[name]
        wanted = profile.wanted_of(name)
        if name in profile.bypassed:
            findings.append(not_applicable(rule, wanted, "SPDK bypasses the kernel's driver"))
        elif _lacks_what_it_requires(profile, findings):
            reason = f"it needs {RULES[profile.requires].title}"
            findings.append(not_applicable(rule, wanted, reason))
        elif name == "scheduler" and profile.follows_measurements and context.drives:
            findings += [_everyday_scheduler(context, each, wanted) for each in context.drives]
        elif judged := judge(context, rule, wanted):
            findings += judged
        else:
            reason = _nothing_to_judge(context, rule.scope, profile)
            findings.append(not_applicable(rule, wanted, reason))
    return findings


def _everyday_scheduler(context: Context, placed: PlacedDrive, usual: Wanted) -> Finding:
    winner = measured_winner(context.host, placed)
    wanted = Wanted.exactly(winner.scheduler) if winner else usual
    (finding,) = judge(replace(context, drives=[placed]), RULES["scheduler"], wanted)
    if winner and finding.status in (OK, FIX):
        finding.advice = (
            f"{winner.scheduler} was measured to suit this drive best, on {winner.day}."
        )
        if wanted != usual:
            finding.cost = SCHEDULERS_COST
    elif finding.status == FIX:
        finding.advice = (
            "The study `prove`, on a folder of this drive, measures which suits it best."
        )
    return finding


def _lacks_what_it_requires(profile: Profile, so_far: Sequence[Finding]) -> bool:
    return any(
        finding.id == profile.requires and finding.status in (MANUAL, NOT_APPLICABLE)
        for finding in so_far
    )


def _nothing_to_judge(context: Context, scope: Scope, profile: Profile) -> str:
    if scope is Scope.CARD:
        return "no wired network card"
    if scope is Scope.TARGET:
        return "no target is given"
    if profile.only_swap_drives:
        return "no NVMe drive holds swap"
    return "no NVMe drive shows under the target" if context.targets else "no NVMe drive"


def _check_alone(context: Context, name: str) -> list[Finding]:
    """A rule outside its profiles still needs what all of them require."""
    if name not in RULES:
        raise BadInput(f"There is no finding '{printable(name)}'. Choose from {', '.join(RULES)}.")
    required = {profile.requires for profile in _ALL if name in profile.rules}
    requires = required.pop() if len(required) == 1 else ""
    names = [requires, name] if requires not in ("", name) else [name]
    findings = _check(context, Profile("", "", names, requires=requires))
    return [finding for finding in findings if finding.id == name]


def _all_are_faulty(drives: Sequence[PlacedDrive]) -> bool:
    return bool(drives) and all(placed.obstacle and placed.obstacle.is_fault for placed in drives)


def _without_its_fix(profile: Profile, finding: Finding) -> Finding:
    """The processor is tuned for a drive's sake, and there is none to gain from it."""
    rule = RULES[finding.id]
    if rule.scope is not Scope.MACHINE or not rule.writes:
        return finding
    return not_applicable(rule, profile.wanted_of(rule.id), "no working drive")


def _rivals(context: Context, finding: Finding) -> list[str]:
    """The profiles that want a setting as it is now, where the machine has their use for it."""
    if finding.status != FIX:
        return []
    present = {edit.before for edit in finding.edits}
    if finding.id == "scheduler" and present & _measured_for(context, finding):
        return [profile.id for profile in _ALL if profile.follows_measurements]
    if not _serves_as_memory(context, finding):
        return []
    return [
        profile.id
        for profile in _ALL
        if finding.id in profile.rules
        and finding.id not in profile.bypassed
        and profile.wanted_of(finding.id).value in present
        and not (profile.follows_measurements and _measured_for(context, finding))
    ]


def _measured_for(context: Context, finding: Finding) -> set[str]:
    drives = (placed for placed in context.drives if placed.drive.name == finding.drive)
    winners = (measured_winner(context.host, placed) for placed in drives)
    return {winner.scheduler for winner in winners if winner}


def _serves_as_memory(context: Context, finding: Finding) -> bool:
    if finding.id == "thp":
        return runs_memory_drive(context.system)
    swapping = drives_under(context.machine, *context.machine.swap)
    return any(finding.drive == placed.drive.name for placed in swapping)
