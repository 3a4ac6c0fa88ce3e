"""The machine as boxes and lines, laid out once for both the window and the PDF."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nvmetune.machine.attachment import Attachment
from nvmetune.machine.links import HopKind, LinkState
from nvmetune.machine.network import CardSummary
from nvmetune.machine.summary import DriveSummary, MachineSummary, NodeSummary
from nvmetune.units import format_size
from nvmetune_core.ids import Id
from nvmetune_core.subjects import Subject

#: Lengths are in lines of text, so that the picture scales with the font.
_PADDING = 0.5
_ROW_GAP = 0.45
_LINK_GAP = 5.6
_HOP_GAP = 1.3
_ROOT_WIDTH = 7.4
_HOP_WIDTH = 5.9
_LEAST_DRIVE_WIDTH = 14.0
#: Beyond this many, each drive gets a single line.
_MOST_IN_FULL = 6
_PLACES = {
    Attachment.CPU: "On CPU lanes",
    Attachment.CHIPSET: "Behind the chipset",
    Attachment.VIRTUAL: "Virtual drive",
    Attachment.FABRIC: "Over the network",
    Attachment.UNKNOWN: "CPU or chipset: unknown",
}


class BoxKind(Id):
    CPU = "cpu"
    HOP = "hop"
    #: A drive or a network card.
    DRIVE = "drive"


class Box(NamedTuple):
    kind: BoxKind
    x: float
    y: float
    width: float
    lines: tuple[str, ...]
    trouble: bool = False
    drive: str | None = None

    @property
    def height(self) -> float:
        return len(self.lines) + _PADDING


class Wire(NamedTuple):
    points: tuple[tuple[float, float], ...]
    label: str | None  # It stands over the wire's last stretch.
    trouble: bool


class Picture(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    wires: list[Wire]


@dataclass
class _Branch:
    lines: tuple[str, ...]
    trouble: bool = False
    #: A drive's or a card's name, and the link to it.
    end: str | None = None
    link: str | None = None
    below: dict[str, "_Branch"] = field(default_factory=dict)


def trouble_with(drive: DriveSummary, in_laptop: bool) -> str | None:
    """A few words for what holds the drive back. A laptop has no other slot to offer."""
    if drive.problem:
        return _capitalised(drive.problem.brief) if drive.problem.fault else None
    link = drive.link
    if link and link.state is LinkState.NARROWED:
        return (
            "Lanes missing: reseat it" if in_laptop else "Lanes missing: reseat it or change slot"
        )
    if link and link.state is LinkState.SLOWED:
        # Alone, that is no trouble until it is seen under load.
        return "Link slowed, even for this slow slot" if link.has_slow_slot else None
    if drive.limit:
        return "Held back by its slot" if in_laptop else "Held back by its slot: use a faster one"
    return None


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def draw_machine(machine: MachineSummary, width: float, with_cards: bool = False) -> Picture:
    """As wide as asked, or wider where the tree needs it."""
    depth = max((len(drive.path) for drive in machine.drives), default=0)
    drive_x = _ROOT_WIDTH + depth * (_HOP_GAP + _HOP_WIDTH) + _HOP_GAP / 2 + _LINK_GAP
    width = max(width, drive_x + _LEAST_DRIVE_WIDTH)
    boxes: list[Box] = []
    wires: list[Wire] = []
    bottom = 0.0

    def lay_out(branch: _Branch, level: int) -> Box:
        nonlocal bottom
        y = bottom
        children = [(child, lay_out(child, level + 1)) for child in branch.below.values()]
        if branch.end:
            box = Box(
                BoxKind.DRIVE,
                x=drive_x,
                y=y,
                width=width - drive_x,
                lines=branch.lines,
                trouble=branch.trouble,
                drive=branch.end,
            )
        elif level:
            x = _ROOT_WIDTH + level * (_HOP_GAP + _HOP_WIDTH) - _HOP_WIDTH
            box = Box(
                BoxKind.HOP, x=x, y=y, width=_HOP_WIDTH, lines=branch.lines, trouble=branch.trouble
            )
        else:
            box = Box(BoxKind.CPU, x=0, y=y, width=_ROOT_WIDTH, lines=branch.lines)
        boxes.append(box)
        bottom = max(bottom, y + box.height + _ROW_GAP)
        start = box.x + box.width
        middle = box.height / 2
        if children:
            middle = min(middle, children[0][1].height / 2)
        for child, end in children:
            bend = start + _HOP_GAP / 2
            points = (
                (start, y + middle),
                (bend, y + middle),
                (bend, end.y + min(middle, end.height / 2)),
                (end.x, end.y + min(middle, end.height / 2)),
            )
            wires.append(Wire(points, child.link, child.trouble))
        return box

    for root in _tree(machine, machine.cards if with_cards else []):
        lay_out(root, 0)
    wires.sort(key=lambda wire: not wire.trouble)  # A shared stretch is not itself at fault.
    return Picture(width, max(bottom - _ROW_GAP, 0), boxes, wires)


def _tree(machine: MachineSummary, cards: list[CardSummary]) -> list[_Branch]:
    roots: dict[object, _Branch] = {}
    if len(machine.nodes) > 1:
        roots = {node.number: _Branch(_node_lines(node)) for node in machine.nodes}
    single = not roots
    if single:
        cores = f"{machine.cpu.cores} cores" if machine.cpu.cores else ""
        roots[0] = _Branch(("Virtual CPU" if machine.virtual else "CPU", "single node", cores))

    def root_of(number: int | None) -> _Branch:
        node = next((each.number for each in machine.nodes if number in each.aliases), number)
        if single or node in roots:
            return roots[0 if single else node]
        return roots.setdefault(None, _Branch(("Node unknown", "no affinity given", "")))

    for drive in machine.drives:
        if drive.attachment is Attachment.FABRIC:
            branch = roots.setdefault("fabric", _Branch(("Network", f"NVMe/{drive.transport}", "")))
        else:
            branch = root_of(drive.numa_node)
        for hop in drive.path:
            sharing = "" if hop.kind is HopKind.VMD else "shared uplink"
            about = (_capitalised(hop.kind), sharing, hop.uplink or "")
            branch = branch.below.setdefault(hop.key, _Branch(about))
        trouble = trouble_with(drive, machine.is_laptop)
        link = drive.link.text if drive.link else None
        lines = _drive_lines(drive, trouble)
        if len(machine.drives) > _MOST_IN_FULL:
            lines = (f"{drive.name} · {trouble or lines[0]}",)
        branch.below[drive.name] = _Branch(lines, trouble=bool(trouble), end=drive.name, link=link)
    for card in cards:
        parts = card.driver, card.speed, card.mtu and f"MTU {card.mtu}"
        ceiling = f"At most {card.limit_iops:,} IOPS" if card.limit_iops else "Ceiling unknown"
        lines = f"Network card {card.name}", " · ".join(map(str, filter(None, parts))), ceiling
        name = Subject.card(card.name).label
        root_of(card.numa_node).below[name] = _Branch(lines, end=name, link=card.link)
    return list(roots.values())


def _node_lines(node: NodeSummary) -> tuple[str, ...]:
    if not node.cpus:
        title = "No CPU"
    elif node.socket is None:
        title = "CPU"
    else:
        title = f"Socket {node.socket}"
    lines = (title, f"NUMA node {node.number}", f"CPUs {node.cpus}" if node.cpus else "")
    return lines if node.has_memory else (*lines, "No memory")


def _drive_lines(drive: DriveSummary, trouble: str | None) -> tuple[str, ...]:
    size_bytes = sum(namespace.size_bytes or 0 for namespace in drive.namespaces)
    in_use = any(namespace.in_use for namespace in drive.namespaces)
    unbound = f"bound to {drive.driver}" if drive.driver else "no driver"
    facts = [drive.name, format_size(size_bytes) if size_bytes else ""]
    if any(namespace.zoned for namespace in drive.namespaces):
        facts.append("zoned")
    if not drive.controller:
        facts.append(unbound)
    elif drive.namespaces:
        facts.append("in use" if in_use else "not mounted")
    state = trouble or _PLACES[drive.attachment]
    return drive.model or "NVMe controller", " · ".join(filter(None, facts)), state
