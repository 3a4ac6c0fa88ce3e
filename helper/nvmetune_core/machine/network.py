"""Wired network cards."""

from typing import NamedTuple

from nvmetune_core.machine.pci import PciDevice, read_pci_path
from nvmetune_core.subjects import Subject
from nvmetune_core.system import System

#: A change names a card by this and its interface, where others have a drive's WWID.
CARD_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}"
_INTERFACES = "/sys/class/net"
_ETHERNET = 1


class Card(NamedTuple):
    name: str
    pci_path: tuple[PciDevice, ...]
    driver: str | None
    numa_node: int | None
    up: bool
    speed_mbit: int | None
    mtu: int | None
    queues: int
    #: iWARP, RoCE or both.
    rdma: tuple[str, ...]
    #: The bond or bridge that it belongs to.
    master: str | None

    @property
    def folder(self) -> str:
        return f"{_INTERFACES}/{self.name}"

    @property
    def subject(self) -> Subject:
        return Subject.card(self.name)


def read_cards(system: System) -> list[Card]:
    folders = {name: f"{_INTERFACES}/{name}" for name in system.names(_INTERFACES, CARD_NAME)}
    return [
        _read_card(system, name, folder)
        for name, folder in folders.items()
        if system.exists(f"{folder}/device")
        and system.read_int(f"{folder}/type") in (_ETHERNET, None)
        and not any(system.exists(f"{folder}/{mark}") for mark in ("wireless", "phy80211"))
    ]


def interfaces_above(system: System, folder: str) -> list[str]:
    """The folders of the VLANs and the like that lie on an interface, the lowest first."""
    names = [name.removeprefix("upper_") for name in system.names(folder, "upper_.+")]
    direct = [f"{_INTERFACES}/{name}" for name in names]
    further = [each for upper in direct for each in interfaces_above(system, upper)]
    return list(dict.fromkeys([*direct, *further]))


def _read_card(system: System, name: str, folder: str) -> Card:
    path = read_pci_path(system, system.resolve(f"{folder}/device") or "")
    node = system.read_int(f"{path[-1].folder}/numa_node" if path else f"{folder}/device/numa_node")
    speed = system.read_int(f"{folder}/speed") or 0
    return Card(
        name=name,
        pci_path=path,
        driver=system.link_name(f"{folder}/device/driver"),
        numa_node=node if node is not None and node >= 0 else None,
        up=system.read(f"{folder}/operstate") in ("up", "unknown", None),
        speed_mbit=speed if 0 < speed < 2**31 else None,  # Unknown is -1, signed or not.
        mtu=system.read_int(f"{folder}/mtu"),
        queues=len(system.names(f"{folder}/queues", "rx-[0-9]+")),
        rdma=_rdma(system, f"{folder}/device/infiniband"),
        master=system.link_name(f"{folder}/master"),
    )


def _rdma(system: System, folder: str) -> tuple[str, ...]:
    types = (system.read(f"{folder}/{name}/node_type") or "" for name in system.names(folder))
    return tuple(dict.fromkeys("iWARP" if "RNIC" in each else "RoCE" for each in types if each))
