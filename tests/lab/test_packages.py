"""The Debian packages, in a guest that has nothing else of nvmetune."""

import os
import subprocess

import pytest

from nvmetune_core import __version__
from tests.support.private_bus import CHECKOUT

pytestmark = pytest.mark.full
NVMETUNE = "env -u PYTHONPATH /usr/bin/nvmetune"
FIRST_RELEASE = "36eabea"


def build_the_first_release(folder, packages):
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    (folder / ".venv").symlink_to(CHECKOUT / ".venv")
    own_code = {"PYTHONPATH": f"{folder}/app:{folder}/helper"}
    build = [folder / "packaging/deb/build", packages]
    subprocess.run(build, env=os.environ | own_code, check=True)


@pytest.mark.parametrize("ending", ["undo", "purge"])
def test_the_first_releases_packages_upgrade_with_their_changes_kept(guest, tmp_path, ending):
    if not (guest.share / "old").exists():
        build_the_first_release(tmp_path, guest.share / "old")
        subprocess.run([CHECKOUT / "packaging/deb/build", guest.share / "new"], check=True)
    assert "from a checkout" in guest.run("dpkg -i /share/new/nvmetune-helper*", status=1).err
    guest.nvmetune("helper remove", user="root")

    def everything():
        names = guest.run("find /usr /etc /var/lib -xdev -iname '*nvmetune*'").out
        return guest.settings(), guest.files("/etc"), names

    before = everything()
    try:
        guest.run("dpkg -i /share/old/*.deb")
        assert guest.run(f"{NVMETUNE} --version").out == "nvmetune 0.1.0"
        guest.run(f"{NVMETUNE} apply --profile workstation --persist --yes", "admin")
        sweep = f"run sweep --target {guest.disk('NODE1')} --seconds 1 --depths 1"
        guest.run(f"rm -f before.* after.*; {NVMETUNE} {sweep} -o before.json", "admin")
        tuned = guest.settings()
        assert tuned != before[0]

        guest.run("dpkg -i /share/new/*.deb")

        status = guest.run(f"{NVMETUNE} status --json", "admin").json
        assert (guest.settings(), status["drifted"], bool(status["kept"])) == (tuned, False, True)
        assert status["version"] == status["helper_version"] == __version__
        guest.run(f"{NVMETUNE} report before.json -o after.pdf", "admin")
        if ending == "undo":
            guest.run(f"{NVMETUNE} undo", "admin")
            assert guest.settings() == before[0]
            assert guest.run(f"{NVMETUNE} status --json", "admin").json["kept"] == []
        guest.run("dpkg --purge nvmetune nvmetune-helper")
        assert everything() == before
    finally:
        guest.run("dpkg --purge nvmetune nvmetune-helper")
        guest.nvmetune("helper install", user="root")
