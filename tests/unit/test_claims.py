"""The lease's hold on its drives, at the moments that a call over the bus cannot be timed to."""

import os
from dataclasses import replace

import pytest

from nvmetune_core.errors import Busy, Error, ErrorId
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.records import Access, DriveRequest
from nvmetune_core.spdk.launch import Device
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change
from nvmetune_helper.claims import Claim
from nvmetune_helper.lease import Lease
from nvmetune_helper.loads import start_load
from nvmetune_helper.terms import Terms
from tests.support.loads import on_drives
from tests.support.machines import SPARE, SYSTEM
from tests.support.made_up_kernel import MadeUpKernel

DRIVE = Subject.drive(SPARE)
DEVICE = Device("0000:17:00.0", 1, 1 << 20)


@pytest.fixture
def system(machine):
    kernel = MadeUpKernel(str(machine.root))
    kernel.confine = lambda launch, _: launch
    return kernel


@pytest.fixture
def lease(system):
    """Its spare drive is confirmed, to be written and rebound."""
    request = DriveRequest(SPARE, "nvme0n1", Access.REBIND_WRITE)
    terms = Terms([request], ["randread"], ["governor", "scheduler", "mtu", "export"])
    held = Lease(system, ":1.1", 1000, terms)
    held.claims.take(request)
    held.claims.confirm(SPARE, "SERIAL0")
    yield held
    held.claims.stop()
    held.claims.end()


def refusal(call, *arguments):
    with pytest.raises(Error) as raised:
        call(*arguments)
    return raised.value


def another_like(claim, **changes):
    return replace(claim, descriptor=os.dup(claim.descriptor), **changes)


def test_a_lease_that_is_ending_takes_nothing_more(system, lease):
    claims = lease.claims
    claim = claims.get(DRIVE)
    claims.stop()

    refusals = [
        refusal(claims.add, Subject.drive(SYSTEM), another_like(claim)),
        refusal(claims.take_from_spdk, SPARE, claim, DEVICE),
        refusal(claims.hand_over, claim),
        refusal(lease.require_role, "export"),
        refusal(lease.check_changes, [], False),
        refusal(start_load, system, None, lease, [on_drives(SPARE)]),
    ]

    assert {each.id for each in refusals} == {ErrorId.NO_LEASE}


def test_a_target_cannot_pass_its_namespace_off_as_a_leased_drive(lease):
    impostor = another_like(lease.claims.get(DRIVE), connected=True)

    assert "already holds" in str(refusal(lease.claims.add, DRIVE, impostor))


def test_a_connected_drive_is_neither_confirmed_anew_nor_handed_over(lease):
    held = lease.claims.get(DRIVE)
    connected = Claim(Access.WRITE, held.route, os.dup(held.descriptor), connected=True)
    lease.claims.hand_over(held)
    lease.claims.add(DRIVE, connected)

    assert "only for the length" in str(refusal(lease.claims.hand_over, connected))
    assert refusal(lease.claims.confirm, SPARE, "SERIAL0").id is ErrorId.WRONG_SERIAL


def test_a_drive_is_not_let_go_of_twice(lease):
    claim = lease.claims.get(DRIVE)
    lease.claims.hand_over(claim)

    assert "has left the lease" in str(refusal(lease.claims.hand_over, claim))


def test_no_load_starts_on_a_drive_that_left_while_it_was_prepared(system, lease):
    def hand_over_meanwhile(launch, _):
        lease.claims.hand_over(lease.claims.get(DRIVE))
        return launch

    system.confine = hand_over_meanwhile

    assert "has left the lease" in str(refusal(start_load, system, None, lease, [on_drives(SPARE)]))


def test_nothing_is_discarded_on_a_drive_that_left_meanwhile(lease, monkeypatch):
    claims = lease.claims
    add = claims.add

    def add_and_hand_over(subject, claim):
        add(subject, claim)
        claims.hand_over(claim)

    monkeypatch.setattr(claims, "add", add_and_hand_over)

    assert "has left the lease" in str(refusal(claims.descriptor_for_writing, SPARE))


def test_a_running_load_keeps_its_drives(system, lease):
    start_load(system, None, lease, [on_drives(SPARE, runtime_ms=99_000)])

    assert isinstance(refusal(lease.claims.hand_over, lease.claims.get(DRIVE)), Busy)
    assert isinstance(refusal(lease.claims.drop_connected), Busy)


def test_a_drive_is_used_only_through_the_driver_that_has_it(system, lease):
    by_spdk = [on_drives(SPARE, engine="spdk-perf", runtime_ms=1000, cpus=(0,))]
    assert "bound for them" in str(refusal(start_load, system, None, lease, by_spdk))

    claim = lease.claims.get(DRIVE)
    lease.claims.hand_over(claim)
    lease.claims.take_from_spdk(SPARE, claim, DEVICE)

    assert "bound for them" in str(refusal(start_load, system, None, lease, [on_drives(SPARE)]))
    assert "is with SPDK" in str(refusal(lease.claims.namespace_of, SPARE))


def test_a_layer_is_only_read_and_by_itself(system, lease):
    layer = Subject.block("nvme0n1")
    window = another_like(lease.claims.get(DRIVE), access=Access.READ, window=(0, 1 << 20))
    lease.claims.add(layer, window)
    both = [PlacedStream(on_drives().stream, [DRIVE, layer])]

    assert "the same window" in str(refusal(start_load, system, None, lease, both))
    assert refusal(lease.claims.to_write, layer).id is ErrorId.OUTSIDE_LEASE


@pytest.mark.parametrize(
    ("wwid", "name", "why"),
    [("eui.gone", "nvme0n1", ErrorId.DRIVE_GONE), (SYSTEM, "nvme0n1", ErrorId.DRIVE_RENAMED)],
)
def test_a_drive_must_be_where_the_user_saw_it(lease, wwid, name, why):
    assert refusal(lease.claims.take, DriveRequest(wwid, name, Access.READ)).id is why


def test_a_lease_changes_only_its_own_drives_and_keeps_nothing_that_needs_confirming(lease):
    others = [Change("scheduler", "none", Subject.drive(SYSTEM))]
    assert refusal(lease.check_changes, others, False).id is ErrorId.OUTSIDE_LEASE
    assert "must be confirmed" in str(
        refusal(lease.check_changes, [Change("mtu", "1500", Subject.card("eth0"))], True)
    )


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        (Terms([DriveRequest(SPARE, "nvme0n1", Access.READ)] * 2, [], []), "listed twice"),
        (Terms([], ["randread"], []), "needs a drive or a setting"),
        (Terms([], ["trim"], ["governor"]), "no workload"),
        (Terms([], [], ["spdk-driver"]), "no setting called"),
    ],
)
def test_terms_that_make_no_sense_are_refused(terms, words):
    assert words in str(refusal(terms.check))
