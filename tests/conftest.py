import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from nvmetune.cli.main import main
from tests.support.machines import MadeUpMachine
from tests.support.private_bus import CHECKOUT, PrivateBus

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# No test may reach the machine's own bus, where a real helper could answer.
os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/nonexistent"
os.environ["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=/nonexistent"


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("COLUMNS", "200")


@pytest.fixture
def on_disk():
    """A folder that takes direct I/O, which /tmp often does not."""
    folder = Path(tempfile.mkdtemp(prefix="nvmetune-test-", dir="/var/tmp"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def machine(on_disk):
    return MadeUpMachine(on_disk / "machine")


@pytest.fixture
def folder(on_disk):
    (on_disk / "target").mkdir()
    return on_disk / "target"


@pytest.fixture
def scripted_fio(machine, tmp_path, monkeypatch):
    """A fio that answers at once, with rates that follow the made-up machine's settings."""
    (tmp_path / "bin").mkdir()
    script = CHECKOUT / "tests/support/scripted_fio.py"
    (tmp_path / "bin/fio").write_text(
        f"#!/bin/sh\nexec '{sys.executable}' -IS '{script}' '{machine.root}' \"$@\"\n"
    )
    (tmp_path / "bin/fio").chmod(0o755)
    machine.write("effects", "")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.fixture
def shared():
    if not (CHECKOUT.parent / "shared").is_dir():
        pytest.skip("The shared test data is not beside the checkout.")
    return CHECKOUT.parent / "shared"


@pytest.fixture
def nvmetune(capsys):
    def run(*arguments, host=None):
        try:
            status = main(list(map(str, arguments)), host)
        except SystemExit as usage:
            status = usage.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def _bus():
    bus = PrivateBus(real_polkit=True)
    yield bus
    bus.close()


@pytest.fixture
def bus(_bus, machine):
    _bus.serve(machine)
    yield _bus
    _bus.kill_helper()


@pytest.fixture
def mock_polkit_bus(machine):
    """For answers that a real polkitd gives only with a person at a prompt."""
    bus = PrivateBus(real_polkit=False)
    bus.serve(machine)
    yield bus
    bus.close()


@pytest.fixture
def tune(nvmetune, bus, machine):
    """The command line, on the made-up machine and with its helper."""
    return lambda *arguments: nvmetune(*arguments, host=bus.host(machine))
