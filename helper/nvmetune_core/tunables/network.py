"""The tunables of NVMe over TCP and of ADQ, in the order of applying."""

from collections.abc import Callable, Container, Mapping, Sequence

from nvmetune_core.machine.network import Card, interfaces_above, read_cards
from nvmetune_core.system import System
from nvmetune_core.tunables.card_controls import (
    FROM,
    CardInterrupt,
    Ethtool,
    FlowerFilter,
    QueueMask,
    TrafficClasses,
)
from nvmetune_core.tunables.controls import AtLeast, Attribute, Control
from nvmetune_core.tunables.scope import Scope
from nvmetune_core.tunables.tunable import CPU_LIST, Finder, Matching, Numbers, Tunable, WriteMode

#: Intel's own driver has this one in every version, and the kernel's in none.
ADQ_MARK = "channel-pkt-inspect-optimize"
#: With the firmware's agent on, the driver takes no filter.
LLDP_AGENT = "fw-lldp-agent"
_ADQ_FLAGS = {"channel-inline-flow-director": "on", ADQ_MARK: "off"}
_FIXED = {"adaptive-rx": "off", "adaptive-tx": "off"}
_COALESCING = {
    "fixed": _FIXED | {"rx-usecs": "50", "tx-usecs": "50"},
    "adq": _FIXED | {"rx-usecs": "0", "tx-usecs": "500"},
}
_BUFFERS = ("core/rmem_max", "core/wmem_max", "ipv4/tcp_rmem", "ipv4/tcp_wmem")
_BACKLOGS = {
    "core/somaxconn": 4096,
    "core/netdev_max_backlog": 8192,
    "ipv4/tcp_max_syn_backlog": 16384,
}


def adq_values(queues: int, address: str, port: int, is_initiator: bool = False) -> dict[str, str]:
    """By tunable, the values that give a port's traffic queues of its own."""
    return {
        "tc-offload": "on",
        "adq-flags": "on",
        "traffic-classes": str(queues),
        "adq-filter": f"{FROM if is_initiator else ''}{address}:{port}",
        "xps-rxqs": "on",
    }


def _at_least(floors: Mapping[str, int | None]) -> Finder:
    return lambda system, _: [AtLeast(system, f"/proc/sys/net/{n}", f) for n, f in floors.items()]


def _each_card(find: Callable[[System, Card], Sequence[Control]]) -> Finder:
    return lambda system, _: [each for card in read_cards(system) for each in find(system, card)]


def _ethtool(option: str, values: Mapping[str, Mapping[str, str]]) -> Finder:
    return _each_card(lambda system, card: [Ethtool(system, card, option, values)])


def _adq_flags(system: System, card: Card) -> list[Control]:
    agent = Ethtool(system, card, "--set-priv-flags", {"on": {LLDP_AGENT: "off"}})
    agent.key = f"{card.subject.label}/{LLDP_AGENT}"
    agent.durable = True  # The card's firmware remembers it.
    return [agent, Ethtool(system, card, "--set-priv-flags", {"on": _ADQ_FLAGS})]


def _interrupts(system: System, card: Card) -> list[Control]:
    numbers = system.names(f"{card.pci_path[-1].folder}/msi_irqs") if card.pci_path else []
    in_use = [number for number in numbers if system.exists(f"/proc/irq/{number}")]
    return [CardInterrupt(system, card, place, number) for place, number in enumerate(in_use)]


def _masks(name: str) -> Finder:
    def find(system: System, card: Card) -> list[Control]:
        queues = len(system.names(f"{card.folder}/queues", "tx-[0-9]+"))
        return [
            QueueMask(system, card, name, queue=queue, queues=queues) for queue in range(queues)
        ]

    return _each_card(find)


def _mtu(system: System, card: Card) -> list[Control]:
    """A lower one drags the card's VLANs down, and a higher one does not bring them back."""
    above = [Attribute(system, f"{folder}/mtu") for folder in interfaces_above(system, card.folder)]
    key = f"{card.subject.label}/mtu"
    return [Attribute(system, f"{card.folder}/mtu", key=key, companions=above)]


def _limit(
    tunable_id: str, title: str, values: Container[str], floors: Mapping[str, int | None]
) -> Tunable:
    return Tunable(tunable_id, title, values, _at_least(floors), write_mode=WriteMode.ONLY_RAISE)


def _adq_step(tunable_id: str, title: str, values: Container[str], controls: Finder) -> Tunable:
    return Tunable(
        tunable_id,
        title,
        values,
        controls,
        scope=Scope.CARD,
        settles=("traffic-classes",),
        may_disconnect=True,
    )


# Traffic classes rebuild the card's queues, so whatever belongs to a queue comes after them.
NETWORK_TUNABLES = (
    _limit("tcp-buffers", "Socket buffers", Numbers(1 << 20, 1 << 28), dict.fromkeys(_BUFFERS)),
    _limit("tcp-backlog", "Network backlogs", {"raised"}, _BACKLOGS),
    _limit("mtu-probing", "MTU probing", {"on"}, {"ipv4/tcp_mtu_probing": 1}),
    _limit("busy-poll", "Busy polling", {"on"}, {"core/busy_read": 1, "core/busy_poll": 1}),
    Tunable(
        "mtu",
        "MTU",
        Numbers(1280, 9216),
        _each_card(_mtu),
        scope=Scope.CARD,
        write_mode=WriteMode.ONLY_LOWER,  # A smaller one is there for a tunnel's sake.
        may_disconnect=True,
    ),
    _adq_step(
        "tc-offload", "Filter offload", {"on"}, _ethtool("-K", {"on": {"hw-tc-offload": "on"}})
    ),
    _adq_step("adq-flags", "ADQ driver flags", {"on"}, _each_card(_adq_flags)),
    _adq_step(
        "traffic-classes",
        "Queues for NVMe",
        Numbers(1, 254),
        _each_card(lambda system, card: [TrafficClasses(system, card)]),
    ),
    _adq_step(
        "adq-filter",
        "Filter for NVMe",
        Matching(f"({FROM})?" + r"\d{1,3}(\.\d{1,3}){3}:\d{1,5}"),
        _each_card(lambda system, card: [FlowerFilter(system, card)]),
    ),
    Tunable(
        "nic-coalescing",
        "Interrupt coalescing",
        _COALESCING,
        _ethtool("-C", _COALESCING),
        scope=Scope.CARD,
    ),
    Tunable(
        "nic-irq-affinity",
        "Card interrupts",
        CPU_LIST,
        _each_card(_interrupts),
        scope=Scope.CARD,
        moves_by_itself=True,
        why_not_exported="Interrupts differ between machines. Steer those of the card there.",
    ),
    Tunable(
        "nic-xps",
        "Transmit steering (XPS)",
        CPU_LIST,
        _masks("xps_cpus"),
        scope=Scope.CARD,
        write_mode=WriteMode.ONLY_IF_EMPTY,
    ),
    Tunable(
        "xps-rxqs",
        "Transmit by receive queue",
        {"on"},
        _masks("xps_rxqs"),
        scope=Scope.CARD,
        settles=("traffic-classes",),
    ),
)
