import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nvmetune_core.spdk.parts import PLACES, find_parts
from tests.lab.guest import Guest
from tests.support import spdk_builds

LAB = Path(__file__).parent
CHECKOUT = LAB.parent.parent


def pytest_addoption(parser):
    parser.addoption("--kernels", default="6.1", help="the guest's kernels: 6.1, 6.12 or both")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("kernel", metafunc.config.getoption("kernels").split(","), scope="session")


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.timeout(3600))


@pytest.fixture(scope="session")
def image():
    recipe = LAB / "build-image"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nvmetune-lab"
    folder = cache / hashlib.sha256(recipe.read_bytes()).hexdigest()[:12]
    if not (folder / "base.img").exists():
        folder.mkdir(parents=True, exist_ok=True)
        as_root = ["sudo", "--preserve-env=LAB_APT_SOURCES"] * (os.geteuid() != 0)
        subprocess.run([*as_root, recipe, folder], check=True)
    return folder


@pytest.fixture(scope="session")
def app_disk(tmp_path_factory):
    """nvmetune as its wheel installs it, for the guest's Python, and with no window."""
    folder = tmp_path_factory.mktemp("app")
    app, pip = folder / "app", [sys.executable, "-m", "pip", "install", "-q", "--target"]
    pins = CHECKOUT / "packaging/requirements.txt"
    guests_python = ["--python-version", "3.11", "--only-binary", ":all:", "-c", pins]
    libraries = ["jeepney", "msgspec", "reportlab", "rich"]
    subprocess.run([*pip, app, "--no-deps", "--no-build-isolation", CHECKOUT], check=True)
    subprocess.run([*pip, app, *guests_python, *libraries], check=True, capture_output=True)
    command = app / "bin/nvmetune"
    command.write_text("#!/usr/bin/python3\n" + command.read_text().partition("\n")[2])
    shutil.copytree(LAB / "in_guest", app / "in_guest")
    shutil.copy(CHECKOUT / "tests/support/faults.py", app / "in_guest")
    # By hash, since the copy onto the disk need not keep the times of files.
    compile_all = ["-m", "compileall", "-qq", "-f", "--invalidation-mode", "unchecked-hash", app]
    subprocess.run([sys.executable, *compile_all], check=False)
    subprocess.run(["chmod", "-R", "a+rX", app], check=True)
    disk = folder / "app.img"
    subprocess.run(["/sbin/mke2fs", "-q", "-t", "ext4", "-d", app, disk, "300M"], check=True)
    return disk


@pytest.fixture(scope="session")
def booted(image, app_disk, kernel, tmp_path_factory):
    guest = Guest(image, kernel, tmp_path_factory.mktemp("guest"), app_disk)
    guest.nvmetune("helper install", user="root")
    yield guest
    guest.power_off()


@pytest.fixture
def guest(booted):
    """`admin` needs no password, and the settings are not the best-known ones."""
    booted.allow(admin=".*")
    booted.run(
        "for file in /sys/class/nvme/*/nvme*/queue/scheduler; do echo mq-deadline > $file; done"
    )
    yield booted
    booted.nvmetune("undo", user="root", status=None)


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


@pytest.fixture(scope="session")
def real_spdk(booted):
    """The build that NVMETUNE_SPDK_DIR names, taken as a user would give it."""
    booted.allow(admin=".*")
    _give_spdk(booted)


def _give_spdk(guest):
    if not spdk_builds.REAL:
        pytest.skip(spdk_builds.WHY_NOT)
    for name, path in find_parts(spdk_builds.REAL).items():
        copy = guest.share / "spdk" / PLACES[name][0]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert guest.nvmetune("spdk use /share/spdk").out.count("ready") == len(PLACES)


@pytest.fixture(scope="module")
def neighbour(booted, image, app_disk, kernel, tmp_path_factory):
    """A second machine at 192.0.2.2, which `admin` on the first reaches by ssh as `neighbour`."""
    other = Guest(image, kernel, tmp_path_factory.mktemp("neighbour"), app_disk, booted)
    other.nvmetune("helper install", user="root")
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
