"""The Debian packages, in a guest that has nothing else of nvmetune."""

import subprocess

import pytest

from tests.support.private_bus import CHECKOUT

pytestmark = pytest.mark.full
NVMETUNE = "/usr/bin/nvmetune"


def test_install_use_upgrade_and_purge(guest):
    for revision in "12":
        subprocess.run(
            [CHECKOUT / "packaging/deb/build", guest.share / revision, revision], check=True
        )
    assert "from a checkout" in guest.run("dpkg -i /share/1/nvmetune-helper*", status=1).err
    guest.nvmetune("helper remove", user="root")

    def everything():
        names = guest.run("find /usr /etc /var/lib -xdev -iname '*nvmetune*'").out
        return guest.settings(), guest.files("/etc"), names

    before = everything()
    try:
        guest.run("dpkg -i /share/1/*.deb")
        guest.run(f"{NVMETUNE} apply --profile workstation --persist --yes", "admin")
        sweep = f"run sweep --target {guest.disk('NODE1')} --seconds 1 --depths 1"
        guest.run(f"{NVMETUNE} {sweep} -o before.json --pdf before.pdf", "admin")
        tuned = guest.settings()
        assert tuned != before[0]

        guest.run("dpkg -i /share/2/*.deb")

        status = guest.run(f"{NVMETUNE} status --json", "admin").json
        assert (guest.settings(), status["drifted"], bool(status["kept"])) == (tuned, False, True)
        guest.run(f"{NVMETUNE} report before.json -o after.pdf", "admin")
        guest.run("dpkg --purge nvmetune nvmetune-helper")
        assert everything() == before
    finally:
        guest.run("dpkg --purge nvmetune nvmetune-helper")
        guest.nvmetune("helper install", user="root")
