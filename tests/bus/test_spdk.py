"""Taking an SPDK build, and giving the drive back whatever happens. SPDK itself is not needed."""

import contextlib
import itertools
import os
import shutil

import pytest

from nvmetune_core.errors import Failed, InvalidRequest, Refused
from nvmetune_core.records import DriveRequest
from nvmetune_core.tunables.tunable import Change
from tests.support import faults
from tests.support.loads import on_drives
from tests.support.machines import HUGE_PAGES, SPARE
from tests.support.private_bus import wait_until
from tests.support.spdk_builds import stand_in

FUNCTION = "sys/bus/pci/devices/0000:17:00.0"
SWEEP = ("run", "sweep", "--engine", "spdk-perf", "--depths", "1", "--seconds", "1", "--target")


def driver(machine):
    return (machine.root / FUNCTION / "driver").resolve().name


def everything(machine):
    return driver(machine), machine.state()


def bind(helper, allow_uio=False):
    drive = DriveRequest(SPARE, "nvme0n1", "rebind")
    helper.acquire_lease([drive], ["randread", "randwrite"], ["hugepages"])
    helper.confirm_drive(SPARE, "SERIAL0")
    helper.set_lease_changes([Change("hugepages", "0:256")])
    return helper.bind_for_spdk([SPARE], allow_uio)


@pytest.fixture
def with_spdk(tune, tmp_path):
    assert tune("spdk", "use", stand_in(tmp_path / "spdk")).status == 0


def test_the_helper_keeps_a_copy_of_its_own(tune, machine, tmp_path):
    assert "spdk.io" in tune("spdk").out
    tune("spdk", "use", stand_in(tmp_path / "spdk"))
    shutil.rmtree(tmp_path / "spdk")

    shown = tune("spdk").out

    assert all(words in shown for words in ("26.05", "ready", "does not have it"))
    tune("spdk", "forget")
    assert not list((machine.root / "var/lib/nvmetune").iterdir())


@pytest.mark.usefixtures("with_spdk")
@pytest.mark.parametrize(
    ("version", "edit", "words"),
    [
        ("24.05", lambda program: program, "24.09 or later"),
        ("none", lambda program: program, "not SPDK's programs"),
        ("25.01", lambda _: b"#!/bin/sh\n", "not a program"),
        ("25.01", lambda program: program[:300], "not a program"),
        ("25.01", lambda program: program.replace(b"libc.so.6", b"/tmp/a.so"), "/tmp/a.so"),
        ("25.01", lambda program: program.replace(b"libc.so.6", b"./libc.so"), "./libc.so"),
    ],
)
def test_a_build_is_refused_and_the_earlier_one_stays(tune, tmp_path, version, edit, words):
    refused = tune("spdk", "use", stand_in(tmp_path / "other", version, edit))

    assert (refused.status, words in refused.err) == (3, True)
    assert "26.05" in tune("spdk").out


@pytest.mark.usefixtures("with_spdk")
def test_a_run_without_io_fails_and_the_drive_returns(tune, machine):
    before = everything(machine)

    failed = tune(*SWEEP, "nvme0n1", "--serial", "SERIAL0")

    assert (failed.status, "The load failed" in failed.err) == (3, True)
    assert everything(machine) == before


@pytest.mark.usefixtures("with_spdk")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("nvme0n1",), "--serial"),
        (("nvme0n1", "--serial", "SERIAL1"), "not the serial number"),
        (("nvme0n1", "--serial", "SERIAL0", "--workload", "write"), "--erase"),
        (("nvme1n1", "--serial", "SERIAL1"), "mounted on /"),
        (("/var/tmp",), "whole spare drive"),
    ],
)
def test_a_drive_is_not_handed_over(tune, machine, options, words):
    before = everything(machine)

    refused = tune(*SWEEP, *options)

    assert (refused.status, words in refused.err) == (3, True)
    assert everything(machine) == before


def test_a_neighbour_in_the_iommu_group_protects_the_drive(bus, machine):
    machine.put("sys/kernel/iommu_groups/0/devices/0000:02:00.0")

    with bus.client() as helper, pytest.raises(Refused, match="shares its IOMMU group"):
        bind(helper)

    assert driver(machine) == "nvme"


def test_without_an_iommu_it_takes_a_separate_yes(bus, machine):
    (machine.root / FUNCTION / "iommu_group").unlink()

    with bus.client() as helper:
        with pytest.raises(Refused, match="Without an IOMMU"):
            bind(helper)
        assert helper.bind_for_spdk([SPARE], True) == driver(machine) == "uio_pci_generic"


@pytest.mark.usefixtures("with_spdk")
def test_without_an_iommu_a_study_binds_only_when_that_is_named(tune, machine):
    (machine.root / FUNCTION / "iommu_group").unlink()
    study = *SWEEP, "nvme0n1", "--serial", "SERIAL0"

    refused = tune(*study, "--yes")
    allowed = tune(*study, "--without-iommu")

    assert (refused.status, "add --without-iommu" in refused.err) == (3, True)
    assert "The load failed" in allowed.err  # The stand-in was reached, and does no I/O.


def test_under_lockdown_a_drive_without_an_iommu_keeps_its_driver(bus, machine):
    (machine.root / FUNCTION / "iommu_group").unlink()
    machine.write("sys/kernel/security/lockdown", "none [integrity] confidentiality")

    with bus.client() as helper, pytest.raises(Refused, match="Secure Boot"):
        bind(helper, allow_uio=True)

    assert driver(machine) == "nvme"


@pytest.mark.usefixtures("with_spdk")
def test_a_drive_bound_for_reading_takes_no_write_and_no_kernel_engine(bus):
    with bus.client() as helper:
        bind(helper)
        for pattern, engine in (("randwrite", "spdk-perf"), ("randread", "psync")):
            with pytest.raises(Refused):
                helper.start_load(
                    [on_drives(SPARE, workload=pattern, engine=engine, runtime_ms=1000, cpus=(0,))]
                )


@pytest.mark.parametrize("dies", ["client", "helper"])
def test_the_drive_and_the_huge_pages_return_after_a_death(bus, machine, dies):
    before = everything(machine)
    with bus.client() as helper:
        bind(helper)
        assert (driver(machine), machine.read(f"{HUGE_PAGES}/nr_hugepages")) == ("vfio-pci", "256")
        if dies == "helper":
            bus.kill_helper()

    with bus.client() as helper:
        wait_until(lambda: not helper.status().settings)
    assert everything(machine) == before


@pytest.mark.parametrize("kind", ["kill", "error"])
def test_the_drive_returns_after_a_fault_at_any_step(bus, machine, kind):
    before = everything(machine)

    for step in itertools.count():
        with bus.client() as helper:
            helper.status()
            faults.arm(machine.root / "fault", step, kind)
            with contextlib.suppress(Failed):
                bind(helper)
                helper.release_lease()
        struck = faults.disarm(machine.root / "fault")
        bus.kill_helper()
        with bus.client() as helper:
            helper.undo()
        assert everything(machine) == before, step
        if not struck:
            break

    assert step > 15


def test_only_the_authorised_caller_adds_to_a_copy_and_its_leaving_clears_that(bus, machine):
    state = machine.root / "var/lib/nvmetune"
    with bus.client() as helper, bus.client() as other:
        helper.call("BeginSpdk")
        helper.call("SendSpdkPart", "spdk-perf", b"half")

        with pytest.raises(Refused, match="has not begun"):
            other.call("SendSpdkPart", "spdk-perf", b" and more")
        with pytest.raises(Refused, match="has not begun"):
            other.call("FinishSpdk")
        with pytest.raises(InvalidRequest, match="parts are"):
            helper.call("SendSpdkPart", "../journal.json", b"{}")
        assert [file.read_bytes() for file in state.glob("*/*")] == [b"half"]

    wait_until(lambda: not list(state.iterdir()))


def test_a_program_of_several_pieces_arrives_whole(tune, machine, tmp_path):
    build = stand_in(tmp_path / "spdk", edit=lambda program: program + os.urandom(9 << 20))

    tune("spdk", "use", build)

    copy = machine.root / "var/lib/nvmetune/spdk-1/spdk-perf"
    assert copy.read_bytes() == (build / "build/bin/spdk_nvme_perf").read_bytes()
