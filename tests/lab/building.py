"""Builds the guests' disk images, and packs a checkout's code for them."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LAB = Path(__file__).parent
CHECKOUT = LAB.parent.parent
_PINS = CHECKOUT / "packaging/requirements.txt"
_PIP = (sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check")
_PYTHONS = {"server": "3.11", "desktop": "3.13"}
_FOR_THE_COMMAND_LINE = ("jeepney", "msgspec", "reportlab", "rich")
_LIBRARIES = {
    "server": _FOR_THE_COMMAND_LINE,
    "desktop": (*_FOR_THE_COMMAND_LINE, "numpy", "pyqtgraph", "pyside6-essentials"),
}
_RECIPES = {"server": ("server", "common.sh"), "desktop": ("desktop", "common.sh", "lab_pstate.c")}


def image_folder(name):
    """It changes with everything that the image is made from."""
    digest = hashlib.sha256(_PINS.read_bytes() + " ".join(_LIBRARIES[name]).encode())
    for file in _RECIPES[name]:
        digest.update((LAB / "images" / file).read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "nvmetune-lab" / f"{name}-{digest.hexdigest()[:12]}"


def is_built(name):
    return (image_folder(name) / "base.img").exists()


def image(name):
    """The folder of the image `server` or `desktop`, which is built at its first use."""
    folder = image_folder(name)
    if is_built(name):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    libraries = folder / "libraries"
    shutil.rmtree(libraries, ignore_errors=True)
    for_the_guest = ["--python-version", _PYTHONS[name], "--only-binary", ":all:", "--no-compile"]
    subprocess.run(
        [*_PIP, "--target", libraries, *for_the_guest, "-c", _PINS, *_LIBRARIES[name]], check=True
    )
    command = [LAB / "images" / name, folder]
    if os.geteuid() != 0:
        command = ["sudo", "--preserve-env=LAB_APT_SOURCES", *command]
    subprocess.run(command, check=True)
    shutil.rmtree(libraries)
    return folder


def pack_app(checkout, archive):
    """nvmetune as its wheel installs it, with the lab's own scripts."""
    with tempfile.TemporaryDirectory() as folder:
        app = Path(folder)
        subprocess.run(
            [*_PIP, "--target", app, "--no-deps", "--no-build-isolation", "--no-compile", checkout],
            check=True,
        )
        command = app / "bin/nvmetune"
        command.write_text("#!/usr/bin/python3\n" + command.read_text().partition("\n")[2])
        shutil.copytree(LAB / "in_guest", app / "in_guest")
        shutil.copy(checkout / "tests/support/faults.py", app / "in_guest")
        # This spares a guest the work, where it has the host's version of Python.
        subprocess.run([sys.executable, "-m", "compileall", "-q", app], check=True)
        owned_by_root = ["--owner=0", "--group=0", "--mode=a+rX"]
        subprocess.run(["tar", "-cf", archive, *owned_by_root, "-C", app, "."], check=True)
