"""Which fio root runs, and that it runs nothing for a caller whom it has not authorised."""

import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from nvmetune.flatpak import SandboxedSystem
from nvmetune.host import Host
from nvmetune_core.records import Access, DriveRequest, SettingState
from nvmetune_core.subjects import Subject
from nvmetune_core.system import trusted_program
from nvmetune_core.tunables.tunable import Change
from tests.support import faults
from tests.support.machines import SPARE
from tests.support.spdk_builds import stand_in


@pytest.fixture
def roots_version():
    said = subprocess.check_output([trusted_program("fio"), "--version"], text=True)
    return said.strip().removeprefix("fio-")


def runs(machine, program, call):
    """Whether the helper starts that program during the call. It is let through."""
    fault = machine.root / "fault"
    faults.let_go(fault)
    faults.arm(fault, program, "wait")
    call()
    return faults.disarm(fault)


def test_a_drive_is_credited_to_roots_fio_and_a_folder_to_the_users(
    bus, machine, tmp_path, monkeypatch, roots_version
):
    (tmp_path / "fio").write_text("#!/bin/sh\necho fio-3.99\n")
    (tmp_path / "fio").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    bus.allow()
    host = bus.host(machine)

    assert host.fio_for(SimpleNamespace(is_device=False)).version == "3.99"
    assert host.fio_for(SimpleNamespace(is_device=True)).version == roots_version
    assert "psync" in host.helpers_fio().engines


def test_a_stranger_gets_only_what_a_lease_has_had_recorded_of_fio(bus, machine, roots_version):
    in_flatpak = Host(SandboxedSystem(str(machine.root)))
    in_flatpak.system_bus = bus.connect
    bus.allow()
    assert not runs(machine, "--version", in_flatpak.helpers_fio)
    assert in_flatpak.helpers_fio().version == "unknown"

    bus.allow("read")
    with bus.client() as helper:
        helper.acquire_lease([DriveRequest(SPARE, "nvme0n1", Access.READ)], ["randread"])
    bus.allow()
    bus.kill_helper()

    assert in_flatpak.helpers_fio().version == roots_version


def test_spdks_plugin_is_tried_only_for_an_authorised_caller(tune, bus, machine, tmp_path):
    build = stand_in(tmp_path / "spdk")
    Path(build, "build/fio").mkdir()
    shutil.copy(build / "build/bin/spdk_nvme_perf", build / "build/fio/spdk_nvme")
    assert "This fio does not take it" in tune("spdk", "use", build).out
    bus.allow()
    bus.kill_helper()

    with bus.client() as helper:
        assert "This fio does not take it" in helper.spdk().problem_with("spdk-fio-nvme")
        (machine.root / "var/lib/nvmetune/spdk-1/spdk-fio-nvme").touch()
        assert not runs(machine, "--enghelp", helper.spdk)
        bus.allow("read")
        assert runs(machine, "--enghelp", helper.spdk)


def test_a_boot_tool_is_asked_only_for_an_authorised_caller(bus, machine):
    machine.write("usr/sbin/grubby", "")
    machine.write("boot/arguments", "ro")
    with bus.client() as helper:
        helper.apply([Change("poll-queues", "1")])
        machine.write("boot/arguments", "ro")

        bus.allow()
        assert not runs(machine, "grubby", helper.status)
        assert helper.status().settings[0].state is SettingState.AWAITS_REBOOT

        bus.allow("read")
        assert runs(machine, "grubby", helper.status)

        bus.allow()
        assert not runs(machine, "grubby", helper.status)
        assert helper.status().settings[0].state is SettingState.DRIFTED


def test_a_cards_tool_is_asked_only_for_an_authorised_caller(bus, machine):
    machine.add_card()
    with bus.client() as helper:
        helper.apply([Change("nic-coalescing", "fixed", Subject.card("eth0"), persist=True)])
        machine.write("sys/class/net/eth0/ethtool-c/adaptive-rx", "on")

        bus.allow()
        unasked = helper.status()
        bus.allow("read")
        asked = helper.status()

    assert not unasked.kept[0].problem
    assert unasked.settings[0].reading == unasked.settings[0].written
    assert asked.settings[0].state is SettingState.DRIFTED
    assert "now reads" in asked.kept[0].problem
