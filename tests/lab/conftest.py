import shutil
from pathlib import Path

import pytest

from nvmetune_core.spdk.parts import PLACES, find_parts
from tests.lab import building, qemu
from tests.lab.guest import Guest
from tests.support import spdk_builds


def pytest_addoption(parser):
    parser.addoption("--kernels", default="6.1", help="the server's kernels: 6.1, 6.12 or both")
    parser.addoption("--running", type=Path, help="the folder of a guest that is already up")


def pytest_generate_tests(metafunc):
    if "kernel" in metafunc.fixturenames:
        kernels = metafunc.config.getoption("kernels").split(",")
        metafunc.parametrize("kernel", kernels, scope="session")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.timeout(3600))
        # One pytest worker drives each guest.
        name = "desktop" if "booted_desktop" in item.fixturenames else "server"
        item.add_marker(pytest.mark.xdist_group(name))


@pytest.fixture(scope="session")
def booted(kernel, tmp_path_factory, pytestconfig):
    if folder := pytestconfig.getoption("running"):
        yield Guest(folder)
        return
    guest = Guest(tmp_path_factory.mktemp("server"))
    guest.power_on(qemu.server(building.image("server"), kernel, guest.folder))
    guest.install(building.CHECKOUT)
    yield guest
    guest.power_off()


@pytest.fixture(scope="session")
def booted_desktop(tmp_path_factory, pytestconfig):
    if folder := pytestconfig.getoption("running"):
        yield Guest(folder)
        return
    guest = Guest(tmp_path_factory.mktemp("desktop"))
    guest.power_on(qemu.laptop(building.image("desktop"), guest.folder))
    guest.install(building.CHECKOUT)
    yield guest
    guest.power_off()


@pytest.fixture
def desktop(booted_desktop):
    """A Debian 13 laptop on which `admin` needs no password."""
    booted_desktop.allow(admin=".*")
    yield booted_desktop
    booted_desktop.undo_everything()


@pytest.fixture
def guest(booted):
    """`admin` needs no password, and the settings are not the best-known ones."""
    booted.allow(admin=".*")
    booted.run(
        "for file in /sys/class/nvme/*/nvme*/queue/scheduler; do echo mq-deadline > $file; done"
    )
    yield booted
    booted.undo_everything()


@pytest.fixture
def faulty_guest(guest):
    """Its helper can be made to fail at any step."""
    folder = "/etc/systemd/system/nvmetune-helper.service.d"
    start = "ExecStart=\\nExecStart=/usr/bin/python3 /opt/app/in_guest/faulty_helper.py"
    restart = "systemctl daemon-reload; systemctl stop nvmetune-helper"
    guest.run(
        f"mkdir -p {folder}; printf '[Service]\\n{start}\\n' > {folder}/lab.conf; sync; {restart}"
    )
    yield guest
    guest.run(f"rm -r {folder}; {restart}")


@pytest.fixture(scope="module")
def real_spdk(booted):
    """The build that NVMETUNE_SPDK_DIR names, taken as a user would give it."""
    booted.allow(admin=".*")
    _give_spdk(booted)
    yield
    booted.nvmetune("spdk forget", user="root")


def _give_spdk(guest):
    if not spdk_builds.REAL:
        pytest.skip(spdk_builds.WHY_NOT)
    for name, path in find_parts(spdk_builds.REAL).items():
        copy = guest.share / "spdk" / PLACES[name][0]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert guest.nvmetune("spdk use /share/spdk").out.count("ready") == len(PLACES)


@pytest.fixture(scope="module")
def neighbour(booted, kernel, tmp_path_factory):
    """A second machine at 192.0.2.2, which `admin` on the first reaches by ssh as `neighbour`."""
    other = Guest(tmp_path_factory.mktemp("neighbour"))
    other.power_on(qemu.server(building.image("server"), kernel, other.folder, booted.folder))
    other.install(building.CHECKOUT)
    other.allow(admin=".*")
    for number, guest in enumerate((booted, other), 1):
        guest.run(f"ip address replace 192.0.2.{number}/24 dev {guest.card}")
        guest.run(f"ip link set {guest.card} up")
    booted.run(
        "rm -rf .ssh; mkdir -m 700 .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519", "admin"
    )
    key = booted.run("cat .ssh/id_ed25519.pub", "admin").out
    other.run(f"mkdir -m 700 .ssh; echo '{key}' > .ssh/authorized_keys", "admin")
    environment = "SetEnv PYTHONPATH=/opt/app PATH=/opt/app/bin:/usr/bin"
    other.run(f"echo '{environment}' >> /etc/ssh/sshd_config; systemctl start ssh")
    host_key = other.run("cat /etc/ssh/ssh_host_ed25519_key.pub").out
    booted.run(
        f"echo '192.0.2.2 {host_key}' > .ssh/known_hosts; "
        "printf 'Host neighbour\\nHostName 192.0.2.2\\n' > .ssh/config",
        "admin",
    )
    yield other
    other.power_off()


@pytest.fixture
def spdk_on_both(real_spdk, neighbour):
    _give_spdk(neighbour)
