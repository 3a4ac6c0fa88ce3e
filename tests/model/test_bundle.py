"""`doctor --bundle`: nothing personal goes in, and the machine and the answer come out."""

import getpass
import json
import os
import socket

import pytest

from tests.model import surroundings
from tests.model.drives import IN_SLOW_SLOT
from tests.support.made_up_volumes import add_btrfs, add_luks, add_mount, add_partition
from tests.support.private_bus import CHECKOUT

USER = "wilhelmina"
HOST = "kestrel-laptop"
SERIAL = "S6Z2NF0W123456K"
FOLDER = "Divorce papers"
ADDRESS = "a4:83:e7:12:34:56"
PLANTED = (USER, "kestrel", SERIAL, "Divorce", "papers", ADDRESS, "private-dm", "0123-", "eui.")


@pytest.fixture
def personal(model, monkeypatch):
    """A machine that has its owner's names wherever a real one can."""
    monkeypatch.setattr(surroundings.Clock, "sleep", lambda *_: None)
    monkeypatch.setattr(socket, "gethostname", lambda: HOST)
    monkeypatch.setattr(getpass, "getuser", lambda: USER)
    machine = model(IN_SLOW_SLOT)
    machine.set_most_reports(2)
    machine.write(f"{machine.drive.controller}/serial", SERIAL)
    machine.write("proc/sys/kernel/osrelease", f"6.12.9-{USER}")
    machine.write("proc/version", f"Linux version 6.12.9-{USER} ({USER}@{HOST})")
    machine.write("proc/cmdline", f"BOOT_IMAGE=/{USER} root=/dev/mapper/{HOST}-root swiotlb=force")
    machine.write("proc/cpuinfo", f"{machine.read('proc/cpuinfo')}\nSerial : {SERIAL}")
    volume = add_luks(machine, "dm-0", add_partition(machine, "nvme1n1", 2))
    add_mount(machine, f"/home/{USER}", "btrfs", add_btrfs(machine, volume), f"rw,subvol=/{USER}")
    add_mount(machine, f"/mnt/{FOLDER}", f"fuse.{USER}", options=f"rw,addr={HOST}")
    machine.write("etc/fstab", f"# {USER}\n//{HOST}/share /mnt/Divorce\\040papers cifs user={USER}")
    machine.write(f"etc/cron.d/{USER}", f"@weekly root fstrim /home/{USER}")
    machine.write("proc/swaps", f"Filename Type Size Used Priority\n/home/{USER}/swap file 8 0 -2")
    group = f"system.slice/backup-{USER}.service"
    machine.write("proc/self/cgroup", f"0::/{group}")
    machine.write("sys/fs/cgroup/system.slice/io.max", "")
    number = machine.read("sys/block/nvme1n1/dev")
    machine.write(f"sys/fs/cgroup/{group}/io.max", f"{number} rbps=2000000")
    machine.put(f"sys/class/power_supply/hid-{ADDRESS}-battery", type="Battery", scope="Device")
    machine.add_card()
    machine.write(f"proc/irq/90/{HOST}-tunnel", "")
    (machine.folder / FOLDER).mkdir()
    return machine


@pytest.fixture
def bundle(personal, nvmetune, tmp_path):
    """Gives its path."""

    def make():
        path = tmp_path / "bundle.json"
        ran = nvmetune("doctor", "--bundle", path, host=personal.host())
        assert ran.status == 0, ran.err
        return path

    return make


def ids_of(causes):
    return [cause["id"] for cause in causes]


def test_nothing_personal_is_in_it_and_its_result_gets_the_same_answer(personal, bundle, nvmetune):
    target = "--target", personal.folder / FOLDER
    answer = nvmetune("why", *target, "--rated", "7400", "--json", host=personal.host()).json
    nvmetune("results", answer["result"], "--name", FOLDER, "--note", f"For {USER}")

    path = bundle()

    text = path.read_text()
    assert [name for name in (*PLANTED, str(personal.root)) if name in text] == []
    assert any("rw=randread" in line for line in json.loads(text)["log"])
    again = nvmetune("why", path, "--json").json
    assert "link" in ids_of(answer["causes"])
    assert ids_of(again["causes"]) == ids_of(answer["causes"])
    assert (again["headline"], again["ruled_out"]) == (answer["headline"], answer["ruled_out"])


def test_an_imported_result_stays_out(bundle, nvmetune):
    assert (
        nvmetune("import", CHECKOUT / "tests/unit/import_samples/fdatasync-latency.txt").status == 0
    )

    assert json.loads(bundle().read_text())["result"] is None


@pytest.mark.parametrize("profile", ["workstation", "best-known", "throughput", "spdk", "swap"])
def test_its_machine_has_the_same_findings(personal, bundle, nvmetune, profile):
    def statuses(root):
        findings = nvmetune("check", "--profile", profile, "--root", root, "--json").json[
            "findings"
        ]
        return [(each["id"], each["drive"], each["status"]) for each in findings]

    assert statuses(bundle()) == statuses(personal.root)


def test_its_machine_shows_the_same_causes_under_a_folder(personal, bundle, nvmetune):
    path = bundle()
    mounts = json.loads(path.read_text())["capture"]["files"]["/proc/self/mountinfo"].splitlines()
    (home,) = [line.split()[4] for line in mounts if " btrfs " in line]

    def causes(root, folder):
        answer = nvmetune("why", "--no-load", "--root", root, "--target", folder, "--json").json
        return ids_of(answer["causes"]), answer["ruled_out"]

    assert causes(path, home) == causes(personal.root, f"/home/{USER}")
    assert "io-cap" in causes(path, home)[0]
    assert "holds no result" in nvmetune("why", path).err


def test_it_replaces_only_a_bundle(personal, bundle, nvmetune):
    path = bundle()
    assert bundle() == path
    path.write_text("my notes")

    ran = nvmetune("doctor", "--bundle", path, host=personal.host())

    assert (ran.status, path.read_text()) == (2, "my notes")


@pytest.mark.parametrize(
    ("capture", "words"),
    [
        ({"files": {"/../outside": "x"}}, "no plain full path"),
        ({"files": {"outside": "x"}}, "no plain full path"),
        ({"links": {"/sys": "/../.."}}, "no plain full path"),
        ({"links": {"/sys": "/proc"}, "files": {"/sys/x": "x"}}, "cannot be unpacked"),
        ({"folders": 7}, "is damaged"),
    ],
)
def test_a_damaged_bundle_is_refused_and_makes_no_file(
    nvmetune, tmp_path, monkeypatch, capture, words
):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    path = tmp_path / "bundle.json"
    path.write_text(json.dumps({"format": 1, "facts": {}, "log": [], "capture": capture}))

    ran = nvmetune("inspect", "--root", path)

    assert (ran.status, words in ran.err) == (2, True)
    assert os.listdir(tmp_path / "temporary") == []
