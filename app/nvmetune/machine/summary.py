"""A machine as `inspect --json` prints it and as a result stores it."""

from msgspec import Struct, field

from nvmetune.machine import obstacles
from nvmetune.machine.attachment import Attachment, BridgeRole
from nvmetune.machine.links import HopKind, Link, LinkState, bottleneck, describe_rate, usable_mb_s
from nvmetune.machine.network import CardSummary, Transport, advise, summarise_card
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.units import count, format_size
from nvmetune_core.machine.cpus import CPU_FOLDER, format_cpu_list, read_cpuinfo
from nvmetune_core.machine.drives import Route
from nvmetune_core.machine.pci import PCI_DEVICES, LinkRate
from nvmetune_core.machine.power import PORTABLE_CHASSIS
from nvmetune_core.system import System

_BIOS_FILES = [f"/sys/class/dmi/id/bios_{name}" for name in ("vendor", "version", "date")]
_VULNERABILITIES = f"{CPU_FOLDER}/vulnerabilities"
_ATTACHMENTS = {Attachment.CPU: "CPU lanes", Attachment.CHIPSET: "behind the chipset"}
_SUSPENDS = {
    "s2idle": "suspends to idle",
    "shallow": "suspends to standby",
    "deep": "suspends to RAM",
}


class KernelSummary(Struct):
    release: str | None = None
    io_uring: bool | None = None
    synchronous_polling: bool | None = None
    hybrid_polling: bool | None = None


class FioSummary(Struct):
    version: str | None = None
    engines: list[str] = []
    problem: str | None = None


class CpuSummary(Struct):
    model: str | None = None
    cores: int | None = None
    threads: int | None = None
    smt: bool | None = None
    max_mhz: float | None = None


class PowerSummary(Struct):
    laptop: bool
    battery: bool
    chassis: str | None
    #: s2idle, shallow or deep.
    suspend: str | None

    @property
    def text(self) -> str:
        kind = self.chassis or ""
        if self.laptop and kind not in PORTABLE_CHASSIS:
            kind = "laptop"
        battery = "has a battery" if self.battery else ""
        return ", ".join(filter(None, (kind, battery, _SUSPENDS.get(self.suspend or ""))))


class NodeSummary(Struct):
    number: int
    socket: int | None
    cpus: str
    has_memory: bool = True
    #: Other numbers of nodes with the same CPUs.
    aliases: list[int] = []


class LinkSummary(Struct):
    speed_gts: float | None
    width: int | None
    #: The best that both ends can do.
    max_speed_gts: float | None
    max_width: int | None
    drive_max_speed_gts: float | None
    drive_max_width: int | None
    state: LinkState

    @property
    def text(self) -> str | None:
        known = self.speed_gts and self.width
        return describe_rate(LinkRate(self.speed_gts or 0, self.width or 0)) if known else None

    @property
    def has_slow_slot(self) -> bool:
        best = self.max_speed_gts, self.max_width
        return None not in best and best != (self.drive_max_speed_gts, self.drive_max_width)


class Problem(Struct):
    """Why a drive or a namespace cannot be used, or cannot be written."""

    brief: str
    explanation: str
    #: False where it is meant to be so.
    fault: bool


class Hop(Struct):
    """Something that drives hang from: a VMD, a chipset, a switch or a Thunderbolt device."""

    key: str
    kind: HopKind = field(name="name")
    uplink: str | None


class NamespaceSummary(Struct):
    name: str
    size_bytes: int | None
    block_size: int | None
    wwid: str | None
    in_use: list[str]
    write_cache: str | None = None
    zoned: bool = False
    read_only: bool = False
    problem: Problem | None = None
    #: The folders that it, or anything on it, is mounted on.
    mounts: list[str] = []

    @property
    def text(self) -> str:
        parts = []
        if self.size_bytes != 0:
            parts.append(format_size(self.size_bytes) if self.size_bytes else "size unknown")
        if self.problem:
            parts.append(self.problem.brief)
        if self.zoned:
            parts.append("zoned: it takes writes only in order")
        return "; ".join([*parts, *(self.in_use or ["not mounted"])])


class DriveSummary(Struct):
    controller: str | None
    pci_address: str | None
    model: str | None
    serial: str | None
    firmware: str | None
    transport: str | None
    driver: str | None
    numa_node: int | None
    attachment: Attachment
    via: list[BridgeRole]
    evidence: str
    link: LinkSummary | None
    limit: str | None
    path: list[Hop]
    namespaces: list[NamespaceSummary]
    #: The kernel's word for the controller's state.
    state: str | None = None
    problem: Problem | None = None
    #: What a shared uplink carries, where that is less than the drive's own link does.
    narrow_uplink_mb_s: int | None = None

    @property
    def name(self) -> str:
        return self.controller or self.pci_address or "drive"

    def identity(self) -> list[tuple[str, str]]:
        facts = {
            "Model": self.model,
            "Serial number": self.serial,
            "Firmware": self.firmware,
            "Capacity": ", ".join(f"{n.size_bytes or 0:,} bytes" for n in self.namespaces),
            "Block format": ", ".join(f"{n.block_size} bytes" for n in self.namespaces),
            "Write cache": ", ".join(n.write_cache or "unknown" for n in self.namespaces),
            "Link": self.link and self.link.text,
        }
        return [(name, value or "unknown") for name, value in facts.items()]

    def facts(self) -> list[tuple[str, str]]:
        attachment = ", via ".join([_ATTACHMENTS.get(self.attachment, self.attachment), *self.via])
        facts = {
            "State": self.problem.explanation if self.problem else None,
            "Address": self.pci_address,
            "Driver": None if self.controller else self.driver or "none",
            "NUMA node": None if self.numa_node is None else str(self.numa_node),
            "Attachment": f"{attachment}. {self.evidence}",
            "Link": self.link and self.link.text,
            "Limit": self.limit,
        }
        for namespace in self.namespaces:
            facts[namespace.name] = namespace.text
        return [(name, value) for name, value in facts.items() if value]


class MachineSummary(Struct):
    format: int
    kernel: KernelSummary
    fio: FioSummary
    board: str | None
    virtual: bool
    cpu: CpuSummary
    sockets: int | None
    numa_nodes: int | None
    nodes: list[NodeSummary]
    drives: list[DriveSummary]
    notes: list[str]
    bios: str | None = None
    microcode: str | None = None
    #: By vulnerability, for those that the CPU has.
    mitigations: dict[str, str] = {}
    cards: list[CardSummary] = []
    transports: list[Transport] = []
    #: None in a result from before it was recorded.
    power: PowerSummary | None = None

    @property
    def is_laptop(self) -> bool:
        return self.power is not None and self.power.laptop

    def firmware_facts(self) -> list[tuple[str, str]]:
        mitigations = "; ".join(f"{name}: {state}" for name, state in self.mitigations.items())
        facts = {
            "System firmware": self.bios,
            "Microcode": self.microcode,
            "Mitigations": mitigations,
        }
        return [(name, value) for name, value in facts.items() if value]

    def facts(self) -> list[tuple[str, str]]:
        cpu = self.cpu
        kernel = self.kernel
        layout = [
            count(n, noun)
            for n, noun in ((self.sockets, "socket"), (self.numa_nodes, "NUMA node"))
            if n
        ]
        smt = f"{count(cpu.threads or 0, 'thread')} (SMT on)" if cpu.smt else "SMT off"
        abilities = {
            "io_uring": kernel.io_uring,
            "pvsync2 polling": kernel.synchronous_polling,
            "hybrid polling": kernel.hybrid_polling,
        }
        can = ", ".join(name for name, able in abilities.items() if able)
        fio = self.fio.version and f"{self.fio.version} ({', '.join(self.fio.engines)})"
        facts = {
            "Board": "virtual machine" if self.virtual else self.board,
            "CPU": cpu.model,
            "Cores": cpu.cores and f"{cpu.cores:,}, {smt}",
            "Clock": cpu.max_mhz and f"up to {cpu.max_mhz / 1000:.1f} GHz",
            "Layout": ", ".join(layout),
            "Kernel": kernel.release and kernel.release + (f" ({can})" if can else ""),
            "fio": fio or (self.fio.problem and "not usable"),
        }
        rows = [(name, str(value or "unknown")) for name, value in facts.items()]
        if self.power and self.power.text:
            rows.insert(1, ("Kind", self.power.text))
        return rows


def summarise(machine: Machine, system: System, fio: FioSummary) -> MachineSummary:
    kernel = machine.kernel
    cores = machine.core_count
    sockets = {cpu.number: cpu.socket for cpu in machine.cpus}
    cards = [summarise_card(system, card) for card in machine.cards]
    return MachineSummary(
        cards=cards,
        transports=advise(cards),
        format=1,
        kernel=KernelSummary(
            release=kernel.release,
            io_uring=kernel.io_uring,
            synchronous_polling=kernel.polls_synchronously,
            hybrid_polling=kernel.has_hybrid_polling,
        ),
        fio=fio,
        board=machine.board,
        power=PowerSummary(
            laptop=machine.is_laptop,
            battery=machine.power.has_battery,
            chassis=machine.power.chassis,
            suspend=machine.power.suspend,
        ),
        virtual=bool(machine.platform.guest),
        cpu=CpuSummary(
            model=machine.platform.cpu_model or None,
            cores=cores or None,
            threads=len(machine.cpus) or None,
            smt=len(machine.cpus) > cores if cores else None,
            max_mhz=machine.cpu_mhz,
        ),
        sockets=len(set(sockets.values()) - {None}) or None,
        numa_nodes=machine.node_count,
        nodes=[
            NodeSummary(
                number=n.number,
                socket=sockets.get(n.cpus[0]) if n.cpus else None,
                cpus=format_cpu_list(n.cpus),
                has_memory=n.has_memory,
                aliases=list(n.aliases),
            )
            for n in machine.nodes
        ],
        drives=[_drive(machine, system, placed) for placed in machine.drives],
        notes=_hidden_drive_notes(system),
        bios=" ".join(filter(None, map(system.read, _BIOS_FILES))) or None,
        microcode=read_cpuinfo(system).get("microcode"),
        mitigations={
            name: state
            for name in system.names(_VULNERABILITIES)
            if (state := system.read(f"{_VULNERABILITIES}/{name}") or "unknown") != "Not affected"
        },
    )


def _drive(machine: Machine, system: System, placed: PlacedDrive) -> DriveSummary:
    drive = placed.drive
    placement = placed.placement
    path = [
        Hop(device.address, HopKind.VMD, None)
        for device, role in placement.hops
        if role is BridgeRole.VMD
    ]
    path += [Hop(u.key, u.kind, u.rate and describe_rate(u.rate)) for u in placed.uplinks]
    narrowest = bottleneck(placed.link, placed.uplinks)
    return DriveSummary(
        controller=drive.controller,
        pci_address=drive.pci and drive.pci.address,
        model=drive.model,
        serial=drive.serial,
        firmware=drive.firmware,
        transport=drive.transport,
        driver=drive.pci and drive.pci.driver,
        numa_node=drive.numa_node,
        attachment=placement.attachment,
        via=placement.via,
        evidence=placement.evidence,
        link=placed.link and _link(placed.link),
        limit=placed.limit,
        path=path,
        namespaces=[_namespace(machine, system, route) for route in placed.routes],
        state=drive.state,
        problem=_problem(placed.obstacle),
        narrow_uplink_mb_s=usable_mb_s(narrowest.rate) if narrowest and narrowest.rate else None,
    )


def _namespace(machine: Machine, system: System, route: Route) -> NamespaceSummary:
    namespace = route.namespace
    folders = [mount.folder for mount in machine.blocks.mounts_on(namespace.name)]
    return NamespaceSummary(
        name=namespace.name,
        size_bytes=namespace.size_bytes,
        block_size=namespace.block_bytes,
        wwid=namespace.wwid,
        in_use=machine.uses_of(namespace.name),
        write_cache=system.read(f"{namespace.path_folder}/queue/write_cache"),
        zoned=namespace.zoned,
        read_only=namespace.read_only,
        problem=_problem(obstacles.of_route(route)),
        mounts=list(dict.fromkeys(folders)),
    )


def _problem(obstacle: obstacles.Obstacle | None) -> Problem | None:
    if obstacle is None:
        return None
    return Problem(obstacle.brief, obstacle.explanation, obstacle.is_fault)


def _link(link: Link) -> LinkSummary:
    now = link.now
    best = link.best
    own = link.drive_best
    return LinkSummary(
        speed_gts=now.speed_gts if now else None,
        width=now.width if now else None,
        max_speed_gts=best.speed_gts if best else None,
        max_width=best.width if best else None,
        drive_max_speed_gts=own.speed_gts if own else None,
        drive_max_width=own.width if own else None,
        state=link.state,
    )


def _hidden_drive_notes(system: System) -> list[str]:
    return [
        f"The firmware hides {count(hidden, 'NVMe drive')} behind the SATA controller {address} "
        "(Intel RST). Switch the BIOS's storage mode from RAID to AHCI to use them."
        for address in system.names("/sys/bus/pci/drivers/ahci", "[0-9a-f:.]+")
        if (hidden := system.read_int(f"{PCI_DEVICES}/{address}/remapped_nvme"))
    ]
