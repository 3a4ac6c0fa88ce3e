"""The commands of docs/walkthroughs.md, typed as they stand there. `-s` shows what they print."""

import re
import shlex

import pytest

from tests.support.private_bus import CHECKOUT

pytestmark = pytest.mark.full
UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)


def follow(guest, heading):
    """Runs that section's commands as a user who is logged in, and gives what each printed."""
    page = (CHECKOUT / "docs/walkthroughs.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    printed = []
    for command in re.findall(r"^\$ (.*)", section, re.MULTILINE):
        if command.startswith("sudo "):
            done = guest.run(command.removeprefix("sudo "))
        else:
            login = "systemd-run -qP --slice=user.slice --uid=admin --working-directory=/home/admin"
            variables = "-E PATH -E PYTHONPATH -E LANG -E COLUMNS=100"
            done = guest.run(f"{login} {variables} bash -c {shlex.quote(command)}", status=None)
        print(f"$ {command}\n{done.out}")
        assert done.status in (0, 1), done  # 1 tells of a finding, or of a limit that was missed.
        printed.append(" ".join(done.out.split()))
    return printed


@pytest.fixture
def disk(guest):
    disk = guest.disk("NODE1")
    guest.run(f"mkfs.ext4 -qF {disk}; mkdir -p /srv/data; mount {disk} /srv/data")
    guest.run("chown admin /srv/data; rm -rf /home/admin/{*.json,*.pdf,.local/share/nvmetune}")
    yield disk
    guest.run(f"umount /srv/data; wipefs -a {disk}")


def test_my_drive_is_slower_than_the_box_says(guest, disk):
    guest.monitor("block_set_io_throttle", device="NODE1", **UNTHROTTLED | {"bps_rd": 310_000_000})
    guest.run(f"systemctl set-property --runtime user.slice IOReadBandwidthMax='{disk} 50M'")
    try:
        capped, _, cured, _ = follow(guest, "My drive is slower than the box says")
    finally:
        guest.monitor("block_set_io_throttle", device="NODE1", **UNTHROTTLED)
        guest.run("systemctl revert user.slice; systemctl daemon-reload")

    assert "1. A control group's cap (measured" in capped
    assert "as fast as its box says" in cured


@pytest.mark.usefixtures("disk")
def test_is_this_drive_fit_for_my_database(guest):
    commits, curve, judged = follow(guest, "Is this drive fit for my database?")

    assert "In that check a flush took" in commits
    assert "Latency at each rate" in curve
    assert "1 writer sync.p99_us <= 10,000" in judged


@pytest.mark.usefixtures("disk")
def test_intels_guide_from_start_to_finish(guest):
    before = guest.settings()

    checked, proved, applied, _, _ = follow(guest, "Intel's guide from start to finish")

    assert "mq-deadline → none" in checked
    assert "Verdicts" in proved
    assert "in force" in applied
    assert guest.run("head -c 5 guide.pdf", "admin").out == "%PDF-"
    assert guest.settings() == before
