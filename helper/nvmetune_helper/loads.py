"""Checks a load against its lease, and starts it where it can open nothing else."""

from collections.abc import Sequence

from nvmetune_core.errors import InvalidRequest, Refused
from nvmetune_core.fio.job import Section, section_on_open
from nvmetune_core.fio.load import PlacedStream, check_load
from nvmetune_core.fio.process import Launch, load_launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.machine.block_identity import size_bytes_of
from nvmetune_core.spdk.devices import Device
from nvmetune_core.spdk.launch import spdk_launch
from nvmetune_core.subjects import Subject
from nvmetune_helper import confinement
from nvmetune_helper.claims import Claim, Claims
from nvmetune_helper.jobs import ProgramJob
from nvmetune_helper.lease import Lease
from nvmetune_helper.root_system import RootSystem
from nvmetune_helper.spdk_store import SpdkStore

_WRONG_DRIVER = "SPDK's engines need a drive that is bound for them, and others cannot use it."


def start_load(
    system: RootSystem, spdk: SpdkStore, lease: Lease, load: Sequence[PlacedStream]
) -> tuple[Launch, ProgramJob]:
    check_load(load)
    for stream, _ in load:
        lease.require_workload(stream.workload)
    claims = lease.claims
    used = _claims_for(claims, load)
    if load[0].stream.uses_spdk:
        stream, subjects = load[0]
        devices = _spdk_devices(claims, subjects, used)
        launch = spdk_launch(spdk.program(stream.engine), system.fio_program(), stream, devices)
        allowed = confinement.for_spdk(system, devices)
    else:
        sections = [
            _section(system, claims, stream, [used[subject] for subject in subjects])
            for stream, subjects in load
        ]
        descriptors = [claim.descriptor for claim in used.values()]
        launch = load_launch(system.fio_program(), sections, descriptors)
        written = {subject for stream, subjects in load if stream.writes for subject in subjects}
        allowed = confinement.for_blocks(
            {f"/dev/{claim.name}": subject in written for subject, claim in used.items()}
        )
    launch = system.confine(launch, allowed)
    with claims.lock:
        claims.refuse_if_busy()
        for subject, claim in used.items():
            claims.refuse_if_gone(subject, claim)
        claims.load = ProgramJob(launch)
        return launch, claims.load


def _claims_for(claims: Claims, load: Sequence[PlacedStream]) -> dict[Subject, Claim]:
    used = {}
    for stream, subjects in load:
        if stream.uses_spdk and list(subjects) == list(claims.remote):
            continue  # Only our own targets get there, and their drives were confirmed at that end.
        for subject in subjects:
            used[subject] = claims.to_write(subject) if stream.writes else claims.get(subject)
    return used


def _spdk_devices(
    claims: Claims, subjects: Sequence[Subject], used: dict[Subject, Claim]
) -> list[Device]:
    devices = [used[each].device if each in used else claims.remote.get(each) for each in subjects]
    if None in devices:
        raise Refused(_WRONG_DRIVER)
    return [device for device in devices if device]


def _section(system: RootSystem, claims: Claims, stream: Stream, used: Sequence[Claim]) -> Section:
    if any(claim.device for claim in used):
        raise Refused(_WRONG_DRIVER)
    if len({claim.window for claim in used}) > 1:
        raise InvalidRequest("Devices that are loaded together must have the same window.")
    sizes = [size_bytes_of(system, claims.device_of(claim)) for claim in used]
    offset, span_bytes = used[0].window or (0, min(sizes))
    descriptors = [claim.descriptor for claim in used]
    # Direct I/O passes the cache by, and dropping a disk's cache takes a capability.
    return section_on_open(stream, descriptors, [f"offset={offset}", "invalidate=0"], span_bytes)
