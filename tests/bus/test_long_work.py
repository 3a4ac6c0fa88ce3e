"""A change that takes long holds up no status, can be stopped, and is announced."""

import contextlib
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from jeepney import DBusAddress, new_method_call

from nvmetune_core import interface
from nvmetune_core.errors import Busy, ErrorId, Failed
from nvmetune_core.records import Access, DriveRequest, SettingState
from nvmetune_core.tunables.tunable import Change
from tests.support import faults
from tests.support.machines import SPARE
from tests.support.private_bus import wait_until

GOVERNOR = Change("governor", "performance")
POLL_QUEUES = Change("poll-queues", "1")


@contextlib.contextmanager
def held_in_a_boot_tool(machine, call, *arguments):
    """The call's future. The tool goes on when the block ends."""
    fault = machine.root / "fault"
    faults.arm(fault, "grub-mkconfig", "wait")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(call, *arguments)
        try:
            wait_until(lambda: not fault.exists())
            yield future
        finally:
            faults.let_go(fault)


def test_status_answers_while_a_boot_tool_runs_and_blames_nobody(bus, machine):
    with bus.client() as helper, bus.client() as other:
        helper.apply([GOVERNOR, POLL_QUEUES])
        with held_in_a_boot_tool(machine, helper.undo):
            meanwhile = other.status()
        afterwards = other.status()

    states = {setting.state for setting in meanwhile.settings}
    assert meanwhile.is_changing
    assert SettingState.CHANGING in states
    assert SettingState.DRIFTED not in states
    assert (afterwards.is_changing, afterwards.settings) == (False, [])


def test_a_stopped_plan_is_put_back_whole(bus, machine):
    before = machine.state()
    stop = threading.Event()
    with bus.client() as helper, bus.client() as other:
        helper.stop_when(stop)
        with held_in_a_boot_tool(machine, helper.apply, [GOVERNOR, POLL_QUEUES]) as applying:
            stop.set()
            other.status()  # It waits a moment for the change, and the stop arrives meanwhile.

    with pytest.raises(Failed, match="Everything was put back") as failure:
        applying.result()
    assert failure.value.id is ErrorId.STOPPED
    assert machine.state() == before


def test_a_caller_stops_nobody_elses_plan(bus, machine):
    with (
        bus.client() as helper,
        bus.client() as other,
        held_in_a_boot_tool(machine, helper.apply, [POLL_QUEUES]) as applying,
    ):
        other.call("StopCalls")

    assert len(applying.result()) == 1


@pytest.fixture
def heard(bus, machine):
    signals = queue.SimpleQueue()
    with contextlib.closing(bus.host(machine).listen_for_changes(lambda: signals.put(1))):
        yield signals


def test_a_listener_hears_of_an_apply_and_an_undo_but_not_of_a_studys_changes(bus, heard):
    with bus.client() as helper:
        helper.acquire_lease([DriveRequest(SPARE, "nvme0n1", Access.READ)], [], ["governor"])
        helper.set_lease_changes([GOVERNOR])
        helper.release_lease()
        helper.status()
        helper.apply([GOVERNOR])
        assert heard.get(timeout=20)
        helper.status()
        assert heard.empty()
    bus.kill_helper()

    with bus.client() as helper:
        helper.undo()

    assert heard.get(timeout=20)


def test_of_two_leases_that_wait_behind_a_change_only_one_begins(bus, machine):
    with (
        bus.client() as helper,
        bus.client() as first,
        bus.client() as second,
        bus.client() as onlooker,
        ThreadPoolExecutor() as pool,
    ):
        with held_in_a_boot_tool(machine, helper.apply, [POLL_QUEUES]):
            leases = [
                pool.submit(each.acquire_lease, [], [], ["governor"]) for each in (first, second)
            ]
            onlooker.status()  # Meanwhile both are authorised.

        assert {type(lease.exception()) for lease in leases} == {type(None), Busy}


def test_a_caller_that_left_while_it_waited_gets_no_lease(bus, machine):
    address = DBusAddress(interface.OBJECT_PATH, interface.BUS_NAME, interface.INTERFACE)
    request = new_method_call(
        address, "AcquireLease", "a(sss)asasa(ss)", ([], [], ["governor"], [])
    )
    with bus.client() as helper, bus.client() as onlooker:
        with held_in_a_boot_tool(machine, helper.apply, [POLL_QUEUES]):
            with bus.connect() as leaver:
                leaver.send(request)
                onlooker.status()  # Meanwhile it is authorised.
            onlooker.status()  # Meanwhile its leaving is noticed.

        def leases():
            with contextlib.suppress(Busy):
                helper.acquire_lease([], [], ["governor"])
                return True

        onlooker.status()
        wait_until(leases)


def test_whoever_saw_a_studys_change_under_way_hears_of_its_end(bus, machine, heard):
    with bus.client() as helper, bus.client() as other:
        helper.acquire_lease([], [], ["governor"])
        fault = machine.root / "fault"
        faults.arm(fault, "scaling_governor", "wait")
        with ThreadPoolExecutor() as pool:
            pool.submit(helper.set_lease_changes, [GOVERNOR])
            wait_until(lambda: not fault.exists())
            is_changing = other.status().is_changing
            faults.let_go(fault)

        assert is_changing
        assert heard.get(timeout=20)
