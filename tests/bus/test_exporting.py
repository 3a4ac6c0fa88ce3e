"""What the helper asks before it serves a drive."""

import os

import pytest

from nvmetune_core.errors import InvalidRequest, Refused
from nvmetune_core.fabric import OUR_NQN, Export, Portal, Subsystem
from nvmetune_core.records import DriveRequest
from tests.support.machines import DRIVE_BYTES, SPARE

KEY = f"DHHC-1:00:{'A' * 48}:"


def export_of(key):
    return Export(
        "kernel", [Subsystem(Portal("127.0.0.1", 4420, f"{OUR_NQN}a", key), [SPARE])], 1, [0]
    )


@pytest.fixture
def helper(bus):
    with bus.client() as client:
        client.acquire_lease([DriveRequest(SPARE, "nvme0n1", "write")], [], ["export"])
        client.confirm_drive(SPARE, "SERIAL0")
        yield client


def test_a_drive_needs_a_key(helper):
    helper.clear_next(SPARE, DRIVE_BYTES)

    with pytest.raises(InvalidRequest, match="only with a key"):
        helper.export(export_of(key=""))


@pytest.mark.parametrize("cleared_bytes", [0, DRIVE_BYTES - 4096])
def test_a_drive_must_be_cleared_to_its_end(helper, cleared_bytes):
    if cleared_bytes:
        helper.clear_next(SPARE, cleared_bytes)

    with pytest.raises(Refused, match="has not been cleared"):
        helper.export(export_of(KEY))


@pytest.mark.parametrize("habit", ["discards", "no-discard", "ignores-discard"])
def test_clearing_leaves_nothing_whatever_the_drive_makes_of_a_discard(helper, machine, habit):
    machine.write(habit, "")
    with open(machine.root / "dev/nvme0n1", "r+b") as drive:
        drive.seek(DRIVE_BYTES // 3)
        drive.write(os.urandom(512))

    for _ in range(2):
        helper.clear_next(SPARE, DRIVE_BYTES // 2)

    assert (machine.root / "dev/nvme0n1").read_bytes() == bytes(DRIVE_BYTES)
