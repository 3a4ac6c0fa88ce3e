"""The look that the causes judge from: on a capture, in a sandbox, and on a drive that hangs."""

import shutil
import subprocess
import sys
import threading

import pypdf
import pytest

from nvmetune.causes import looking
from nvmetune.causes.case import Case
from nvmetune.causes.catalog import CAUSES
from nvmetune.causes.commands import refreshing
from nvmetune.causes.evidence import Unchecked
from nvmetune.flatpak import SandboxedSystem
from nvmetune.host import Host
from nvmetune.machine.look.log import log_about
from nvmetune.machine.look.model import CryptSetup, Layer
from nvmetune_core.host_view import read_host_view
from nvmetune_core.machine.blocks import BlockKind
from nvmetune_core.machine.crypt_status import parse_crypt_status
from nvmetune_core.machine.kernel_log import KernelLog, events_in
from tests.support.made_up_cases import GROUPS, OWN_GROUP, TIMER_LINK, Patient, grid
from tests.support.made_up_volumes import add_luks


@pytest.fixture
def patient(machine, folder):
    """With a cap, quotas, a strict IOMMU and no TRIM, on btrfs on LUKS."""
    patient = Patient(machine, folder)
    patient.mount(patient.give_a_queue(add_luks(machine, "dm-0", "nvme0n1")), "btrfs")
    machine.write(f"{GROUPS}/{OWN_GROUP}/io.max", "259:0 rbps=2000000")
    machine.put("sys/fs/btrfs/0123-4567/qgroups")
    machine.write("sys/kernel/iommu_groups/0/type", "DMA")
    (machine.root / TIMER_LINK).unlink()
    return patient


PLANTED = {"io-cap", "btrfs-quotas", "iommu-strict", "no-trim"}


def test_a_capture_runs_no_program_and_takes_no_time(patient, monkeypatch):
    patient.host = Host.from_capture(str(patient.machine.root))
    monkeypatch.delattr(subprocess, "run")
    monkeypatch.delattr(Patient, "sleep")

    said = patient.examine()

    assert set(said.found) == {*PLANTED, "copy-on-write"}
    for name in ("other-io", "nearly-full", "write-cache-off"):
        assert isinstance(said[name], Unchecked)
        assert not said[name].needs_root


def test_the_command_names_them_and_its_result_does_so_again(patient, nvmetune, tmp_path):
    stored = tmp_path / "why.json"
    where = ("--root", patient.machine.root, "--target", patient.folder)

    answer = nvmetune("why", "--no-load", *where, "-o", stored, "--json").json
    shutil.rmtree(patient.machine.root)
    again = nvmetune("why", stored, "--json").json

    named = [cause["id"] for cause in answer["causes"]]
    assert named == ["io-cap", "btrfs-quotas", "iommu-strict", "no-trim", "copy-on-write"]
    assert again["causes"] == answer["causes"]


def test_a_report_hides_the_names_in_the_evidence(patient, nvmetune, tmp_path):
    machine = patient.machine
    machine.put("sys/block/dm-0/queue", logical_block_size=512)
    machine.write("proc/self/cgroup", "0::/payroll.slice/secret.scope")
    machine.write(f"{GROUPS}/payroll.slice/io.max", "259:0 rbps=1000000")
    where = ("--root", machine.root, "--target", patient.folder)

    shown = nvmetune("why", "--no-load", *where, "-o", tmp_path / "why.json").out
    nvmetune("report", tmp_path / "why.json", "-o", tmp_path / "why.pdf")

    report = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "why.pdf").pages)
    assert "512 bytes" in " ".join(report.split())
    for name in ("payroll", "private-dm-0", patient.folder.parent.name):
        assert name in shown
        assert name not in report


@pytest.mark.parametrize("text", ["", "-1", "9" * 30, "x y z\n0::/../..\n259:0 rbps=-5", None])
def test_any_file_of_a_capture_may_be_absent_or_nonsense(patient, text):
    root = patient.machine.root
    patient.host = Host.from_capture(str(root))
    kept = ("mountinfo", "dev", "nvme0n1", "nvme1n1")
    files = [path for path in root.rglob("*") if path.is_file() and path.name not in kept]
    for path in files:
        if text is None:
            path.unlink()
        else:
            path.write_text(text)

    assert set(patient.examine().found.values()) <= {"possible"}


def test_no_captured_machine_raises_an_alarm(shared, patient, tmp_path):
    for sample in sorted(shared.glob("machines/*.json"))[::4]:
        root = tmp_path / sample.stem
        subprocess.run([sys.executable, shared / "machines/make-sysfs", sample, root], check=True)
        patient.host = Host.from_capture(str(root))
        drives = patient.host.machine().drives
        for name in ("/", *(route.namespace.name for each in drives for route in each.routes)):
            patient.folder = name
            assert set(patient.examine().found.values()) <= {"possible"}, sample
    assert list(tmp_path.iterdir())


def test_what_flatpak_hides_is_not_ruled_out(patient):
    view = read_host_view(patient.host.system)
    view["/proc/self/mountinfo"] = patient.machine.read("proc/self/mountinfo")
    sandbox = SandboxedSystem(str(patient.machine.root))
    sandbox.use_view(view)
    patient.host = Host(sandbox)
    (patient.machine.root / "sys/kernel/iommu_groups/0/type").unlink()

    said = patient.examine()

    for name in PLANTED:
        assert said[name].reason.startswith("Flatpak hides")


def test_a_part_that_hangs_is_left_as_not_seen(patient, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(looking, "FIRST_WITHIN_S", 0.5)
    monkeypatch.setattr("os.statvfs", lambda _: released.wait() and 1 / 0)
    try:
        said = patient.examine()
    finally:
        released.set()

    assert isinstance(said["nearly-full"], Unchecked)
    assert "iommu-strict" in said.found


def test_a_result_without_a_look_rules_nothing_out(patient):
    said = patient.examine(grid())
    said.result.look = None

    assert all(isinstance(CAUSES[name].judge(Case(said.result)), Unchecked) for name in said)


def test_the_last_boots_troubles_follow_the_slot_and_not_the_name(patient):
    look = patient.examine().result.look

    def troubles(*lines, is_only_drive=False):
        log = KernelLog([], events_in((1, line) for line in lines))
        return [(t.drive, t.ago_s) for t in log_about(look, log, 0, is_only_drive).troubles]

    down = "nvme nvme{}: controller is down; will reset: CSTS=0xffffffff"
    assert troubles("nvme nvme1: pci function 0000:17:00.0", down.format(1)) == [("nvme0", None)]
    assert troubles("nvme nvme0: pci function 0000:02:00.0", down.format(0)) == []
    assert troubles(down.format(0)) == []
    assert troubles(down.format(3), is_only_drive=True) == [("nvme0", None)]


def test_only_switches_and_the_cipher_leave_the_helper():
    line = "target_name=crypt,allow_discards=y,cipher_string=aes-xts-plain64,key_size=64,key=ab12;"

    assert parse_crypt_status(line) == {"allow_discards": "y", "cipher_string": "aes-xts-plain64"}
    assert parse_crypt_status("aes-xts-plain64 ab12 0 259:0 4096") is None


def test_a_refresh_repeats_the_flags_in_force_or_is_not_offered():
    volume = Layer("dm-0", BlockKind.ENCRYPTED, volume_name="-my home", crypt_type="LUKS2")
    assert refreshing(volume, "allow_discards") is None

    volume.crypt = CryptSetup(["same_cpu_crypt", "iv_large_sectors", "no_read_workqueue"])
    assert refreshing(volume, "allow_discards") == (
        "`sudo cryptsetup refresh --allow-discards --perf-same_cpu_crypt "
        "--perf-no_read_workqueue -- '-my home'`"
    )

    volume.crypt_type = "PLAIN"
    assert refreshing(volume, "allow_discards") is None
