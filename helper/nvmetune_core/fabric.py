"""The two ends of NVMe over TCP, as values that root can check."""

import ipaddress
import re
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.machine.cpus import MOST_CPUS

#: A lease lists these among its tunables, and the journal knows what they set up by them.
EXPORT_ID = "export"
CONNECT_ID = "connect"
KERNEL = "kernel"
SPDK = "spdk"
STACKS = (KERNEL, SPDK)
#: Every name that nvmetune makes up starts so. It never touches a subsystem without it.
OUR_NQN = "nqn.2026-01.org.nvmetune:"
USUAL_PORT = 4420
NULL_BYTES = 16 << 30
NULL_BLOCK_BYTES = 512
MOST_NAMESPACES = 32
MOST_ADDRESSES = 10
MOST_HOSTS = 64
MOST_QUEUES = 512
MOST_BUFFERS = 65536
SOCKET_IMPLEMENTATIONS = ("posix", "uring")
_NQN = re.compile(r"nqn\.[0-9]{4}-[0-9]{2}\.[A-Za-z0-9][A-Za-z0-9._:-]{0,210}")
_KEY = re.compile(r"DHHC-1:00:[A-Za-z0-9+/]{48}:")
_BLOCK_SIZES = tuple(512 << step for step in range(8))


class Portal(NamedTuple):
    """Where one subsystem is reached."""

    address: str
    port: int
    nqn: str
    #: A DH-HMAC-CHAP secret, or empty for none.
    key: str = ""

    @property
    def is_ours(self) -> bool:
        return self.nqn.startswith(OUR_NQN)

    @property
    def family(self) -> str:
        return "ipv6" if ":" in self.address else "ipv4"

    def check(self) -> None:
        check_address(self.address)
        if not 1024 <= self.port <= 65535:
            raise InvalidRequest(f"The port must be from 1024 to 65535, not {self.port}.")
        if not _NQN.fullmatch(self.nqn):
            raise InvalidRequest(f"'{printable(self.nqn)}' is not an NVMe qualified name (NQN).")
        if self.key and not _KEY.fullmatch(self.key):
            raise InvalidRequest("That is not a DH-HMAC-CHAP key.")

    def host_nqn(self, number: int) -> str:
        return f"{self.nqn}:host{number}"


class Sockets(NamedTuple):
    """How an end that is SPDK's uses the network."""

    implementation: str = SOCKET_IMPLEMENTATIONS[0]
    #: `on` or `off`. Left empty, a target sends without copying and an initiator copies.
    zero_copy: str = ""
    #: Whether it keeps to the card's queues for NVMe, as ADQ needs.
    by_receive_queue: bool = False

    def check(self) -> None:
        if self.implementation not in SOCKET_IMPLEMENTATIONS:
            raise InvalidRequest(f"SPDK's sockets are {' or '.join(SOCKET_IMPLEMENTATIONS)}.")
        if self.zero_copy not in ("", "on", "off"):
            raise InvalidRequest("Zero copy is on or off.")


class Subsystem(NamedTuple):
    portal: Portal
    #: With none, a null device.
    wwids: Sequence[str]


class Export(NamedTuple):
    stack: str
    subsystems: Sequence[Subsystem]
    #: How many hosts each subsystem admits, each by its `host_nqn`.
    hosts: int
    #: The rest is for SPDK. It has a poll group for each of these.
    cpus: Sequence[int]
    sockets: Sockets = Sockets()
    #: The most that it must have memory for.
    connections: int = 0
    #: The large buffers that its cores share. With 0, as many as SPDK has by itself.
    buffers: int = 0

    @property
    def portals(self) -> list[Portal]:
        return [subsystem.portal for subsystem in self.subsystems]

    @property
    def wwids(self) -> list[str]:
        return [wwid for subsystem in self.subsystems for wwid in subsystem.wwids]

    def check(self) -> None:
        _check_end(self.stack, self.portals, self.sockets)
        if not all(portal.is_ours for portal in self.portals):
            raise InvalidRequest(f"An export's name must start with {OUR_NQN}")
        wwids = self.wwids
        if not 1 <= self.hosts <= MOST_HOSTS or len(set(wwids)) != len(wwids[:MOST_NAMESPACES]):
            raise InvalidRequest("An export takes 1 to 64 hosts, and up to 32 drives, each once.")
        if wwids and not all(subsystem.wwids for subsystem in self.subsystems):
            raise InvalidRequest("An export has drives or null devices, and not both.")
        if wwids and not self.portals[0].key:
            raise InvalidRequest("A drive is exported only with a key.")
        if not 1 <= len(self.cpus) <= 512 or max(self.cpus) >= MOST_CPUS:
            raise InvalidRequest("An export needs from 1 to 512 of this machine's CPUs.")
        if self.buffers > MOST_BUFFERS or self.connections > MOST_NAMESPACES * MOST_QUEUES:
            raise InvalidRequest("That is more buffers or connections than an export has.")


class Attachment(NamedTuple):
    """A subsystem, as an initiator knows it."""

    portal: Portal
    #: Of each namespace to wait for. With none, it takes as many as the target shows.
    block_sizes: Sequence[int] = ()


class Connection(NamedTuple):
    stack: str
    attachments: Sequence[Attachment]
    host: int
    #: To each subsystem. With 0, one for each CPU.
    queues: int = 0
    poll_queues: int = 0
    #: Loads keep to this much of each namespace. With 0, they use all of it.
    span_bytes: int = 0
    sockets: Sockets = Sockets()
    #: Whether a card was just changed, so that the link may still be down.
    waits_for_link: bool = False

    @property
    def portals(self) -> list[Portal]:
        return [attachment.portal for attachment in self.attachments]

    def check(self) -> None:
        _check_end(self.stack, self.portals, self.sockets)
        sizes = [size for attachment in self.attachments for size in attachment.block_sizes]
        has_too_many = max(self.queues, self.poll_queues) > MOST_QUEUES
        if has_too_many or self.host >= MOST_HOSTS or len(sizes) > MOST_NAMESPACES:
            raise InvalidRequest("That is more hosts, queues or namespaces than an export has.")
        if any(size not in _BLOCK_SIZES for size in sizes) or self.span_bytes > 1 << 60:
            raise InvalidRequest("No namespace has that size, or blocks of that size.")
        is_known = all(each.portal.is_ours and each.block_sizes for each in self.attachments)
        if self.stack == SPDK and not (is_known and self.span_bytes):
            raise InvalidRequest("SPDK's initiator connects only to nvmetune's own targets.")


def check_address(text: str) -> None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        address = None
    if not address or address.is_unspecified or address.is_multicast or "%" in text:
        raise InvalidRequest(
            f"'{printable(text)}' is not one interface's IP address. Give one such as 192.0.2.10."
        )


def _check_end(stack: str, portals: Sequence[Portal], sockets: Sockets) -> None:
    if stack not in STACKS:
        raise InvalidRequest(f"There is no stack '{printable(stack)}'. Choose kernel or spdk.")
    if not 1 <= len(portals) == len({portal.nqn for portal in portals}) <= MOST_NAMESPACES:
        raise InvalidRequest(f"An end has from 1 to {MOST_NAMESPACES} subsystems, each once.")
    for portal in portals:
        portal.check()
    if len({portal.address for portal in portals}) > MOST_ADDRESSES:
        raise InvalidRequest(f"A target listens on {MOST_ADDRESSES} addresses at most.")
    if len({(portal.port, portal.key) for portal in portals}) > 1:
        raise InvalidRequest("An end's subsystems share one port and one key.")
    sockets.check()
