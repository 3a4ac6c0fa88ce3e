"""A plan for machines that do not run nvmetune: a shell script, or a TuneD profile.

Files are named by pattern, so that the export also fits machines with other CPU or drive counts.
"""

import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence

from nvmetune import outputs
from nvmetune.checklist.finding import Edit
from nvmetune.checklist.plan import Item, Plan
from nvmetune.topology.machine import Machine, PlacedDrive
from nvmetune_core.tunables.catalog import TUNABLES

_PATTERNS = (
    (r"/policy[0-9]+/", "/policy*/"),
    (r"/cpu[0-9]+/", "/cpu[0-9]*/"),
    (r"/state[0-9]+/", "/state[1-9]*/"),
    (r"^.*/queue/", "/sys/class/nvme/nvme*/nvme*n*/queue/"),
    (r"^.*/power/pm_qos", "/sys/class/nvme/nvme*/power/pm_qos"),
    (r"^.*/link/", "/sys/class/nvme/nvme*/device/link/"),
)
_ARGUMENTS = {"poll-queues": "nvme.poll_queues", "rcu-nocbs": "rcu_nocbs"}
_ABOUT = "Exported by nvmetune. Drive settings apply to every NVMe drive of the machine."
_SHELL_START = """\
# Run it as root. It keeps no journal: a restart is the way back.
set -u
status=0

put() {  # value, files...
    value=$1; shift
    for file in "$@"; do
        # An offline CPU's files cannot be read, and take no writes.
        cat "$file" >/dev/null 2>&1 || continue
        printf '%s\\n' "$value" > "$file" || { echo "could not set $file" >&2; status=1; }
    done
}"""
_SHELL_SPECIALS = {
    "irqbalance": "systemctl stop irqbalance.service || status=1",
    "power-hold": "powerprofilesctl set performance || status=1  # Unlike a hold, this lasts.",
    "p-states": "for policy in /sys/devices/system/cpu/cpufreq/policy*; do\n"
    '    put "$(cat "$policy/scaling_max_freq" 2>/dev/null)" "$policy/scaling_min_freq"\ndone',
    "irq-isolation": "echo 'Interrupts differ between machines: boot with irqaffinity=.'",
    "nic-irq-affinity": "echo 'Interrupts differ between machines: steer those of the card.'",
    "irq-affinity": "for queue in /proc/irq/*/nvme*q*; do\n"
    '    put "$(cat "$queue/../affinity_hint")" "$queue/../smp_affinity"\ndone',
}
_TUNED_SPECIALS = {
    "irqbalance": ("service", "service.irqbalance=stop"),
    "power-hold": ("main", "# No power-profile hold: TuneD takes that daemon's place."),
    "irq-isolation": ("main", "# Interrupts differ between machines: see isolated_cores."),
    "nic-irq-affinity": ("main", "# The card's interrupts differ between machines."),
    "irq-affinity": (
        "main",
        "# Interrupt affinity differs between machines: use the shell export.",
    ),
}


def _steps(plan: Plan) -> Iterator[tuple[Item, Edit, str]]:
    """Each distinct write, in the order of applying, with its file pattern."""
    order, seen = list(TUNABLES), set()
    pairs = ((item, edit) for item in plan.items for edit in item.edits)
    for item, edit in sorted(pairs, key=lambda pair: order.index(pair[1].tunable)):
        pattern = edit.setting
        for old, new in _PATTERNS:
            pattern = re.sub(old, new, pattern)
        if (key := edit.tunable if edit.tunable in _SHELL_SPECIALS else pattern) not in seen:
            seen.add(key)
            yield item, edit, pattern


def _comment(item: Item) -> list[str]:
    finding = item.finding
    text = f"{finding.title}: {finding.why}" + (f" Cost: {finding.cost}" if finding.cost else "")
    return textwrap.wrap(text, 96, initial_indent="# ", subsequent_indent="# ")


def _plain(text: str) -> str:
    # A captured machine's file names are somebody else's text.
    return re.sub(r"[^\w/*\[\].,:=+-]", "?", text, flags=re.ASCII)


def _command(edit: Edit) -> str | None:
    """For a setting that a tool makes."""
    if not edit.setting.startswith(("ethtool ", "tc ")):
        return None
    command = shlex.join(f"{edit.setting} {edit.after}".split())
    needs_ingress = command.startswith("tc filter")
    return (
        f"{shlex.join(edit.setting.replace('filter', 'qdisc', 1).split())} && " * needs_ingress
        + command
    )


def shell_script(plan: Plan) -> str:
    lines = ["#!/bin/sh", f"# {_ABOUT}", _SHELL_START]
    for item, edit, pattern in _steps(plan):
        lines += ["", *_comment(item)]
        if name := _ARGUMENTS.get(edit.tunable):
            note = f"Add {name}={edit.after} to the kernel arguments, and restart."
            lines.append(f"echo {shlex.quote(note)}")
        elif command := _command(edit):
            lines.append(f"{command} || status=1")
        else:
            write = f"put {shlex.quote(edit.after)} {_plain(pattern)}"
            lines.append(_SHELL_SPECIALS.get(edit.tunable, write))
    return "\n".join([*lines, "", 'exit "$status"', ""])


def tuned_profile(plan: Plan) -> str:
    sections = {"main": ["summary=Low NVMe latency, as nvmetune planned it"]}
    for item, edit, pattern in _steps(plan):
        section, line = "sysfs", f"{_plain(pattern)}={_plain(edit.after)}"
        if name := _ARGUMENTS.get(edit.tunable):
            section, line = "bootloader", f"cmdline_nvmetune={name}={edit.after}"
        elif command := _command(edit):
            section, line = "main", f"# TuneD has no option for this. Run: {command}"
        elif pattern.startswith("/proc/sys/"):
            name = _plain(pattern).removeprefix("/proc/sys/").replace("/", ".")
            section, line = "sysctl", f"{name}={' '.join(map(_plain, edit.after.split()))}"
        section, line = _TUNED_SPECIALS.get(edit.tunable, (section, line))
        sections.setdefault(section, []).extend([*_comment(item), line])
    lines = [
        f"# {_ABOUT}",
        "# Save it as /etc/tuned/profiles/nvmetune/tuned.conf (before TuneD 2.23: without",
        "# `profiles/`), then run `tuned-adm profile nvmetune`.",
    ]
    for name, body in sections.items():
        lines += ["", f"[{name}]", *body]
    return "\n".join([*lines, ""])


OUTPUT_KINDS = {"shell": outputs.SHELL_SCRIPT, "tuned": outputs.TUNED_PROFILE}


def export_text(
    kind: str, plan: Plan, machine: Machine, drives: Sequence[PlacedDrive] | None
) -> str:
    """`drives` are those that the user chose; None where the plan is for every drive."""
    return shell_script(plan) if kind == "shell" else tuned_profile(plan)
