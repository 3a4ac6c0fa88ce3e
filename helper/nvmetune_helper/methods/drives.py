"""What a lease's owner does to its drives, short of loading them."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence

from nvmetune_core.errors import InvalidRequest, Refused, cause
from nvmetune_core.machine.block_identity import size_bytes_of
from nvmetune_core.machine.cpus import online_cpus
from nvmetune_core.records import Access, DrivePart, SwapOrder
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper import clearing
from nvmetune_helper.blanks import sampling, window_starts
from nvmetune_helper.claims import Claim, Claims
from nvmetune_helper.helper import Caller, Helper
from nvmetune_helper.layers import place_window
from nvmetune_helper.methods.rows import Row
from nvmetune_helper.rebind import POLL_NOW, PollBinding
from nvmetune_helper.restoring import Step
from nvmetune_helper.swapping import step_to_make
from nvmetune_helper.userspace import SPDK_DRIVER, UserspaceBinding, device_of, driver_for

_MOST_DISCARDED_BYTES = 64 << 30


def describe_drive(helper: Helper, caller: Caller, wwid: str) -> list[DrivePart]:
    return helper.lease_of(caller).claims.spare(wwid).parts


def confirm_drive(helper: Helper, caller: Caller, wwid: str, serial: str) -> None:
    helper.lease_of(caller).claims.confirm(wwid, serial)


def sample_blank_share(helper: Helper, caller: Caller, row: Row) -> float:
    claims = helper.lease_of(caller).claims
    device = claims.device_of(claims.get(Subject.parse(*row)))
    with sampling(helper.system, device) as blanks:
        return blanks.share(0, size_bytes_of(helper.system, device))


def choose_window(
    helper: Helper, caller: Caller, row: Row, window_bytes: int, most_blank_share: float
) -> float:
    claims = helper.lease_of(caller).claims
    claim = claims.get(Subject.parse(*row))
    if claim.access is not Access.READ or claim.window:
        raise Refused(f"A window is chosen once, under a lease that only reads {claim.name}.")
    device = claims.device_of(claim)
    starts = window_starts(size_bytes_of(helper.system, device), window_bytes)
    with sampling(helper.system, device) as blanks:
        fullest = min(starts, key=lambda start: blanks.glance(start, window_bytes))
        share = blanks.share(fullest, window_bytes)
    if share <= most_blank_share:
        claim.window = fullest, window_bytes
    return share


def discard(helper: Helper, caller: Caller, wwid: str, offset: int, length: int) -> None:
    with _purging(helper.lease_of(caller).claims, wwid, offset, length) as descriptor:
        helper.system.discard(descriptor, offset, length)


def clear_next(helper: Helper, caller: Caller, wwid: str, length: int) -> None:
    claims = helper.lease_of(caller).claims
    drive = Subject.drive(wwid)
    offset = claims.to_write(drive).cleared_bytes
    with _purging(claims, wwid, offset, length) as descriptor:
        clearing.clear(helper.system, descriptor, offset, length)
    claims.to_write(drive).cleared_bytes = offset + length


@contextlib.contextmanager
def _purging(claims: Claims, wwid: str, offset: int, length: int) -> Iterator[int]:
    namespace = claims.route_of(claims.to_write(Subject.drive(wwid))).namespace
    if not 0 < length <= _MOST_DISCARDED_BYTES or offset + length > (namespace.size_bytes or 0):
        raise InvalidRequest("The range must lie within the drive, and be 64 GiB at most.")
    descriptor = claims.descriptor_for_writing(wwid)
    try:
        yield descriptor
    except OSError as error:
        raise Refused(f"{namespace.name} cannot be purged: {cause(error)}.") from None
    finally:
        os.close(descriptor)


def open_layers(helper: Helper, caller: Caller, wwid: str, top: str, span_bytes: int) -> float:
    claims = helper.lease_of(caller).claims
    claim = claims.get(Subject.drive(wwid))
    if claim.access is not Access.READ:
        raise Refused(f"Layers are read under a lease that only reads {claim.name}.")
    namespace = claims.route_of(claim).namespace
    with sampling(helper.system, claims.device_of(claim)) as blanks:
        glance = functools.partial(blanks.glance, length=span_bytes)
        layers = place_window(helper.system, namespace, top, span_bytes, glance)
        share = blanks.share(layers[-1].offset, span_bytes)
    for block, offset in layers:
        descriptor = helper.system.open_block(block.name, block.folder)
        layer = Claim(
            Access.READ, claim.route, descriptor, window=(offset, span_bytes), block=block
        )
        claims.add(Subject.block(block.name), layer)
    return share


def rebind_for_polling(helper: Helper, caller: Caller, wwid: str, queues: int) -> None:
    claims = helper.lease_of(caller).claims
    most = len(online_cpus(helper.system))
    if not 1 <= queues <= most:
        raise InvalidRequest(f"The number of poll queues must be from 1 to {most}, not {queues}.")
    with helper.tuning(caller.stop) as tuner:
        claim = claims.to_rebind(wwid)
        drive = claims.route_of(claim).drive
        if not drive.pci:
            raise Refused(f"{drive.name} is not on the PCI bus, so it cannot be rebound.")
        claims.hand_over(claim)
        change = Change(POLL_NOW.id, str(queues), Subject.drive(wwid))
        step = Step(change, PollBinding(helper.system, drive), change.value)
        tuner.apply_steps([change], [step], caller.uid, leased=False)


def bind_for_spdk(helper: Helper, caller: Caller, wwids: Sequence[str], allow_uio: bool) -> str:
    claims = helper.lease_of(caller).claims
    system = helper.system
    if not wwids or len(set(wwids)) < len(wwids):
        raise InvalidRequest("Name one or more drives, each once.")
    with helper.tuning(caller.stop) as tuner:
        held = {wwid: claims.to_rebind(wwid) for wwid in wwids}
        helper.fabric.end()  # The kernel's target may be serving them.
        routes = {wwid: claims.route_of(claim) for wwid, claim in held.items()}
        driver = driver_for(system, [route.drive for route in routes.values()], allow_uio)
        devices = {wwid: device_of(system, route) for wwid, route in routes.items()}
        system.load_driver(driver)
        steps = []
        for wwid, claim in held.items():
            claims.hand_over(claim)
            change = Change(SPDK_DRIVER.id, driver, Subject.drive(wwid))
            steps.append(Step(change, UserspaceBinding(system, routes[wwid].drive), driver))
        tuner.apply_steps([step.change for step in steps], steps, caller.uid, leased=True)
        for wwid, claim in held.items():
            claims.take_from_spdk(wwid, claim, devices[wwid])
    return driver


def make_swap(helper: Helper, caller: Caller, order: Sequence[object]) -> None:
    lease = helper.lease_of(caller)
    with helper.tuning(caller.stop) as tuner:
        step = step_to_make(helper.system, lease, SwapOrder._make(order), tuner.journal.entries)
        tuner.apply_steps([step.change], [step], caller.uid, leased=False)
