"""Installs what a checkout needs: system packages, then a virtual environment with pinned versions.

Usage: bootstrap.py run|test|lab|package
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
VENV = CHECKOUT / ".venv"
SYSTEM_PYTHON = "/usr/bin/python3"
LEVELS = {
    "run": ("run",),
    "test": ("run", "test"),
    "lab": ("run", "test", "lab"),
    "package": ("run", "test", "package"),
}


class Manager(NamedTuple):
    program: str
    query: str  # Succeeds for a package that is installed.
    install: tuple[str, ...]
    packages: dict[str, str]


MANAGERS = (
    Manager(
        "apt-get",
        "dpkg-query -W -f='${Status}' \"$1\" | grep -q 'ok installed'",
        ("apt-get update", "apt-get install -y --no-install-recommends"),
        {
            "run": "fio python3 python3-venv python3-dbus python3-gi dbus polkitd pkexec "
            "ca-certificates fontconfig fonts-dejavu-core libegl1 libgl1 libdbus-1-3 "
            "libxkbcommon-x11-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 "
            "libxcb-randr0 libxcb-shape0 libxcb-sync1 libxcb-xfixes0 libwayland-cursor0 "
            "libwayland-egl1",
            "test": "python3-dbusmock git appstream desktop-file-utils bubblewrap xdg-dbus-proxy "
            "xz-utils e2fsprogs xvfb weston",
            "package": "lintian rpm",
            "lab": "mmdebstrap qemu-system-x86 qemu-utils acpica-tools binutils "
            "debian-archive-keyring",
        },
    ),
    Manager(
        "dnf",
        'rpm -q --whatprovides "$1"',
        ("dnf install -y",),
        {
            "run": "fio fio-engine-libaio python3 python3-dbus python3-gobject-base polkit "
            "fontconfig dejavu-sans-fonts libglvnd-egl libglvnd-glx libxkbcommon-x11 libX11-xcb "
            "xcb-util-cursor xcb-util-wm xcb-util-keysyms libwayland-cursor libwayland-egl",
            "test": "python3-dbusmock dbus-daemon git-core appstream desktop-file-utils "
            "bubblewrap xdg-dbus-proxy tar xz e2fsprogs xorg-x11-server-Xvfb weston",
            "package": "rpm-build",
            "lab": "",
        },
    ),
    Manager(
        "pacman",
        'pacman -T "$1"',
        ("pacman -S --needed --noconfirm",),
        {
            "run": "fio python python-dbus python-gobject polkit fontconfig ttf-dejavu libglvnd "
            "libxkbcommon-x11 xcb-util-cursor xcb-util-wm xcb-util-keysyms wayland",
            "test": "python-dbusmock git appstream desktop-file-utils bubblewrap xdg-dbus-proxy "
            "xz e2fsprogs xorg-server-xvfb weston",
            "package": "rpm-tools",
            "lab": "",
        },
    ),
)


def install_system_packages(level: str) -> None:
    manager = next((manager for manager in MANAGERS if shutil.which(manager.program)), None)
    if manager is None:
        print(
            "No apt, dnf or pacman here. Install fio, dbus-python, PyGObject and polkit yourself."
        )
        return
    if level == "lab" and not manager.packages["lab"]:
        sys.exit("The lab builds a Debian guest, so it needs a Debian or Ubuntu host.")
    wanted = " ".join(manager.packages[name] for name in LEVELS[level]).split()
    missing = [package for package in wanted if not _is_installed(manager, package)]
    if not missing:
        return
    script = " && ".join(manager.install) + " " + " ".join(missing)
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", script]
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            sys.exit(f"Some packages are missing. As root, run:\n  {script}")
        if not os.environ.get("CI") and not _agrees(f"Install {', '.join(missing)} with sudo?"):
            sys.exit(f"Nothing was installed. To do it yourself, run as root:\n  {script}")
        command.insert(0, "sudo")
    _run(command, "The packages could not be installed")


def make_virtual_environment(level: str) -> None:
    pins = (
        CHECKOUT / "packaging" / ("requirements.txt" if level == "run" else "requirements-dev.txt")
    )
    python = SYSTEM_PYTHON if os.path.exists(SYSTEM_PYTHON) else sys.executable
    inputs = f"{CHECKOUT} {os.path.realpath(python)} {(CHECKOUT / 'pyproject.toml').read_text()}"
    digest = hashlib.sha256(inputs.encode() + pins.read_bytes()).hexdigest()
    stamp = VENV / f"{pins.name}.done"
    if stamp.exists() and stamp.read_text() == digest:
        return
    _run([python, "-m", "venv", str(VENV)], "The virtual environment could not be made")
    pip = [str(VENV / "bin/python"), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    print("Installing Python packages into .venv ...", flush=True)
    _run([*pip, "-r", str(pins)], "The Python packages could not be installed")
    editable = ["--no-deps", "--no-build-isolation", "-e", str(CHECKOUT)]
    _run([*pip, *editable], "nvmetune could not be installed")
    stamp.write_text(digest)


def _is_installed(manager: Manager, package: str) -> bool:
    query = ["sh", "-c", manager.query, "-", package]
    return subprocess.run(query, capture_output=True, check=False).returncode == 0


def _agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _run(command: list[str], failure: str) -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"{failure}; the messages above say why.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in LEVELS:
        sys.exit(__doc__)
    install_system_packages(sys.argv[1])
    make_virtual_environment(sys.argv[1])
