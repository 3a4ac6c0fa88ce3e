import functools
import os
import random
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from nvmetune.measure import processes, session
from tests.gui.conftest import user  # noqa: F401
from tests.model import surroundings
from tests.model.machine import ModelMachine
from tests.model.stand_in.kernel import FIO


@pytest.fixture
def model(on_disk, monkeypatch):
    """`model(GEN4)` makes the machine, with the stand-in as its fio. One for each test."""

    def make(drive, **options):
        machine = ModelMachine(on_disk, drive, **options)
        monkeypatch.setenv("PATH", f"{(machine.root / FIO).parent}:{os.environ['PATH']}")
        surroundings.use_made_up_time(monkeypatch.setattr, machine.root)
        surroundings.use_made_up_cpus(monkeypatch.setattr, machine.root)
        surroundings.use_made_up_room(monkeypatch.setattr, machine.root)
        # The order of interleaved runs decides which of them gets which noise.
        monkeypatch.setattr(session, "random", SimpleNamespace(Random=lambda: random.Random(0)))
        return machine

    return make


@pytest.fixture
def run(nvmetune):
    """`nvmetune run STUDY --target FOLDER --json` with no helper, on the machine's first drive."""

    def run_study(machine, study, *options):
        target = "--target", machine.folder
        return nvmetune("run", study, *target, *options, "--json", host=machine.host())

    return run_study


@pytest.fixture
def measure(run):
    """As `run`, for a study that must succeed. It gives the result."""

    def result_of(*arguments):
        ran = run(*arguments)
        assert ran.status == 0, ran.err
        return ran.json

    return result_of


@pytest.fixture
def host_with_helper(_bus, monkeypatch):
    """The machine's Host, with the real helper running the stand-in."""

    def serve(machine):
        _bus.serve(machine, Path(__file__).with_name("helper_launcher.py"))
        # The helper reads reports ahead of the app, to which the clock's leaps would be stalls.
        monkeypatch.setattr(processes, "time", time)
        return _bus.host(machine)

    yield functools.cache(serve)
    _bus.kill_helper()


@pytest.fixture
def measure_drive(nvmetune, host_with_helper):
    """As `measure`, on all of the first drive."""

    def result_of(machine, study, *options):
        target = "--target", machine.drive.namespace
        ran = nvmetune("run", study, *target, *options, "--json", host=host_with_helper(machine))
        assert ran.status == 0, ran.err
        return ran.json

    return result_of
