"""What SPDK's programs are pointed at. Left to themselves, they take every drive that they find."""

from collections.abc import Sequence
from typing import NamedTuple

from nvmetune_core.fabric import Portal, Sockets


class Remote(NamedTuple):
    """The way to a subsystem over the network."""

    portal: Portal
    host: int
    sockets: Sockets

    @property
    def host_nqn(self) -> str:
        return self.portal.host_nqn(self.host)


class Device(NamedTuple):
    #: On the PCI bus; empty for one that is `remote`.
    address: str
    namespace: int
    #: What loads may use of it.
    size_bytes: int
    block_bytes: int = 512
    remote: Remote | None = None

    @property
    def controller(self) -> str:
        """What it has in common with its controller's other namespaces."""
        return self.remote.portal.nqn if self.remote else self.address


def on_pcie(devices: Sequence[Device]) -> bool:
    return bool(devices) and not devices[0].remote


def remote_of(devices: Sequence[Device]) -> Remote | None:
    """A load's subsystems share their key and their sockets, so one stands for all."""
    return devices[0].remote if devices else None


def key_of(devices: Sequence[Device]) -> str:
    return remote.portal.key if (remote := remote_of(devices)) else ""


def controllers_of(devices: Sequence[Device]) -> dict[str, Device]:
    """By the name that SPDK's block layer gets for each: its first namespace."""
    firsts: dict[str, Device] = {}
    for device in devices:
        firsts.setdefault(device.controller, device)
    return {f"Nvme{number}": device for number, device in enumerate(firsts.values())}


def bdev_names(devices: Sequence[Device]) -> list[str]:
    names = {device.controller: name for name, device in controllers_of(devices).items()}
    return [f"{names[device.controller]}n{device.namespace}" for device in devices]
