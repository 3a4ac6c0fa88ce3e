"""What a study must know of a machine at either end."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from nvmetune import spdk
from nvmetune.checklist import profiles
from nvmetune.checklist.finding import Finding
from nvmetune.host import Host
from nvmetune.machine.cores import ranked_cpus
from nvmetune.machine.network import CardSummary, interface_for
from nvmetune.machine.summary import MachineSummary
from nvmetune_core.machine.huge_pages import Pool, nearest_pool
from nvmetune_core.spdk.parts import Part, Spdk
from nvmetune_core.system import System

#: By CPU, as text: the seconds for which it has worked.
BusySeconds = dict[str, float]


class EndFacts(Struct):
    host_name: str
    machine: MachineSummary
    findings: list[Finding]
    #: Those that it takes, in order. Unless they were chosen: one for each core, the cards' first.
    cpus: list[int]
    #: All that it could take.
    usable_cpus: list[int]
    #: Empty for loopback, or where a way leads through a bond, a bridge or a VLAN.
    cards: list[CardSummary]
    spdk_version: str
    spdk_parts: list[tuple[str, str]]
    #: By node.
    huge_pages: dict[int, Pool]

    def spdk_problem(self, part: str) -> str:
        if not self.spdk_parts:
            return "No SPDK is set up there."
        return Spdk("", [Part(*each) for each in self.spdk_parts]).problem_with(part)


class Network(NamedTuple):
    target: EndFacts
    initiators: list[EndFacts]
    #: Whether an initiator runs on the target's own machine.
    shared: bool
    #: Before the other machines are asked, this one stands in for them.
    assumed: bool = False


def look_at(host: Host, profile_names: Sequence[str], addresses: Sequence[str]) -> EndFacts:
    machine = host.machine()
    summary = host.summary(machine)
    interfaces = {interface_for(host.system, address) for address in addresses}
    cards = [card for card in machine.cards if card.name in interfaces]
    findings = {
        (finding.id, finding.card): finding
        for name in reversed(profile_names)
        for finding in profiles.check(host, machine, name, machine.drives, cards=cards)
    }
    allowed = os.sched_getaffinity(0)
    near = ranked_cpus(machine, {card.numa_node for card in cards}, allowed)
    summaries = [card for card in summary.cards if card.name in interfaces]
    found_spdk = spdk.for_drives(host)
    nodes = [number for node in machine.nodes for number in (node.number, *node.aliases)]
    return EndFacts(
        host_name=socket.gethostname(),
        machine=summary,
        findings=list(findings.values()),
        cpus=list(dict.fromkeys([*near, *ranked_cpus(machine, (), allowed)])) or sorted(allowed),
        usable_cpus=sorted(allowed),
        cards=summaries if len(summaries) == len(interfaces) else [],
        spdk_version=found_spdk.version,
        spdk_parts=list(found_spdk.parts),
        huge_pages={number: nearest_pool(host.system, number) for number in nodes or [0]},
    )


def busy_seconds(system: System) -> BusySeconds:
    """Of each CPU, since the kernel's share of the work belongs to no process."""
    busy = {}
    for name, *fields in map(str.split, system.lines("/proc/stat")):
        cpu = name.removeprefix("cpu")
        if cpu.isdecimal() and len(fields) >= 7 and all(map(str.isdecimal, fields)):
            user, nice, kernel, _, _, hard, soft = map(int, fields[:7])
            busy[cpu] = (user + nice + kernel + hard + soft) / os.sysconf("SC_CLK_TCK")
    return busy
