"""The catalog of facts that only root can read. A new one is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nvmetune_core.actions import Action
from nvmetune_core.errors import ErrorId, InvalidRequest, Refused, printable
from nvmetune_core.machine.blocks import Block, BlockGraph, BlockKind
from nvmetune_core.machine.crypt_status import read_crypt_status
from nvmetune_core.machine.drives import Namespace, read_drives, routes_to
from nvmetune_core.machine.energy import EnergyCounter, read_energy
from nvmetune_core.machine.kernel_log import Events, KernelLog, Trouble, read_kernel_log
from nvmetune_core.machine.programs_io import Moved, Process, sample_programs
from nvmetune_core.subjects import Subject, SubjectKind
from nvmetune_core.system import System

T = TypeVar("T")
#: Features, by their ids in the NVMe specification.
_WRITE_CACHE = 0x06
_COALESCING = 0x08
FACTS: dict[str, "Fact[Any]"] = {}


@dataclass(frozen=True)
class Fact(Generic[T]):
    id: str
    about: SubjectKind
    #: What a caller needs whose lease does not cover the subject.
    action: Action
    #: Runs as root, and returns what JSON can hold.
    read: Callable[[System, Subject], Any]
    #: Runs in the app, on what `read` returned.
    decode: Callable[[Any], T]


def _listed(fact: Fact[T]) -> Fact[T]:
    FACTS[fact.id] = fact
    return fact


def fact_about(name: str, subject: Subject) -> Fact[Any]:
    if name not in FACTS:
        raise InvalidRequest(f"There is no fact '{printable(name)}'.")
    fact = FACTS[name]
    if subject.kind is not fact.about:
        raise InvalidRequest(f"{name} is a fact about a {fact.about}.")
    return fact


def _namespace_of(system: System, drive: Subject) -> Namespace:
    routes = routes_to(read_drives(system), drive.id)
    if not routes:
        raise Refused(
            f"No drive with the identifier {printable(drive.id)} is present.", ErrorId.DRIVE_GONE
        )
    return routes[0].namespace


def _block_of(system: System, block: Subject) -> Block:
    if not (found := BlockGraph(system).blocks.get(block.id)):
        raise Refused(f"There is no block device {printable(block.id)}.", ErrorId.DRIVE_GONE)
    return found


def _read_drive_logs(system: System, drive: Subject) -> list[str]:
    return [page.hex() for page in system.drive_logs(_namespace_of(system, drive))]


def _read_drive_features(system: System, drive: Subject) -> list[int | None]:
    return system.drive_features(_namespace_of(system, drive), (_WRITE_CACHE, _COALESCING))


def _read_crypt_status(system: System, subject: Subject) -> dict[str, str] | None:
    block = _block_of(system, subject)
    if block.kind is not BlockKind.ENCRYPTED:
        raise InvalidRequest(f"{block.name} is not an encrypted volume.")
    return read_crypt_status(system, block)


def _decode_events(rows: Any) -> list[Events] | None:
    if rows is None:
        return None
    return [Events(Trouble(trouble), *rest) for trouble, *rest in rows]


#: The SMART / Health page and the Identify Namespace page. One that the drive refuses is empty.
DRIVE_LOGS = _listed(
    Fact(
        "drive-logs",
        about=SubjectKind.DRIVE,
        action=Action.READ_HEALTH,
        read=_read_drive_logs,
        decode=lambda pages: (bytes.fromhex(pages[0]), bytes.fromhex(pages[1])),
    )
)
#: The kernel hides these counters because they can give away what other programs compute.
ENERGY = _listed(
    Fact(
        "energy",
        about=SubjectKind.MACHINE,
        action=Action.READ,
        read=lambda system, _: read_energy(system),
        decode=lambda rows: [EnergyCounter(*row) for row in rows],
    )
)
#: The words of the features Volatile Write Cache and Interrupt Coalescing. None where refused.
DRIVE_FEATURES = _listed(
    Fact(
        "drive-features",
        about=SubjectKind.DRIVE,
        action=Action.READ_HEALTH,
        read=_read_drive_features,
        decode=lambda words: (words[0], words[1]),
    )
)
#: Only counts of the troubles that it tells of, and never its lines.
KERNEL_LOG = _listed(
    Fact(
        "kernel-log",
        about=SubjectKind.MACHINE,
        action=Action.READ,
        read=lambda system, _: read_kernel_log(system),
        decode=lambda boots: KernelLog(*map(_decode_events, boots)),
    )
)
CRYPT_STATUS = _listed(
    Fact(
        "crypt-status",
        about=SubjectKind.BLOCK,
        action=Action.READ,
        read=_read_crypt_status,
        decode=lambda fields: dict(fields) if fields else None,
    )
)
#: Of every user. Only bytes on storage count, which tell nothing of what somebody types.
PROGRAMS_IO = _listed(
    Fact(
        "programs-io",
        about=SubjectKind.BLOCK,
        action=Action.READ,
        read=lambda system, disk: sample_programs(system, _block_of(system, disk).name),
        decode=lambda rows: [(Process(*process), Moved(*moved)) for process, moved in rows],
    )
)
