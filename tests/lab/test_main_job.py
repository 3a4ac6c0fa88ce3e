"""Inspect, apply, sweep, report and undo, on a real kernel and through real polkit."""

import json
import re

import pypdf
import pytest

from tests.lab.descriptors import passes_no_descriptor

PASSWORD = "lab-password"


def at_terminal(guest, password, command, user="admin"):
    return guest.script("at_terminal", password, "nvmetune", *command.split(), user=user).json


def test_inspect_places_each_drive(guest):
    machine = guest.nvmetune("inspect --json", user="visitor").json

    assert machine["kernel"]["release"].startswith(f"{guest.kernel}.")
    assert (machine["sockets"], machine["numa_nodes"]) == (2, 2)
    drives = {drive["serial"]: drive for drive in machine["drives"]}
    assert {serial: drive["numa_node"] for serial, drive in drives.items()} == {
        "NODE0": 0, "NODE1": 1, "SWITCH": None, "LBA4K": None,
    }  # fmt: skip
    assert {drive["attachment"] for drive in drives.values()} == {"virtual"}
    assert drives["LBA4K"]["namespaces"][0]["block_size"] == 4096
    assert f"/dev/{drives['SWITCH']['namespaces'][0]['name']}" == guest.disk("SWITCH")


def test_a_user_with_the_password_tunes_measures_reports_and_undoes(guest):
    guest.allow()
    guest.run(f"blkdiscard -f {guest.disk('NODE1')}; udevadm settle")  # Other tests write it.
    before = guest.settings()
    checksum = guest.checksum("NODE1")

    applied = at_terminal(guest, PASSWORD, "apply --yes")
    assert (applied["status"], applied["prompts"]) == (0, 1), applied["screen"]
    tuned = guest.settings()
    assert tuned["cpufreq/policy0/scaling_governor"] == "performance"
    assert tuned["cpufreq/policy0/scaling_min_freq"] == "3000000"
    assert tuned["cpu0/power/pm_qos_resume_latency_us"] == "n/a"
    assert (tuned["online"], tuned["irqbalance"]) == ("0,2", "inactive")
    assert all(tuned[f"{serial}/scheduler"].startswith("[none]") for serial in ("NODE0", "SWITCH"))
    findings = guest.nvmetune("check --json", status=1).json["findings"]
    assert {finding["id"] for finding in findings if finding["status"] == "fix"} == {"polling"}

    sweep = f"run sweep --target {guest.disk('NODE1')} --seconds 1 --depths 1,8"
    with passes_no_descriptor(guest, "StartLoad", "ReadJob"):
        measured = at_terminal(guest, PASSWORD, f"{sweep} -o /share/r.json --pdf /share/r.pdf")
    assert (measured["status"], measured["prompts"]) == (0, 1), measured["screen"]
    result = json.loads((guest.share / "r.json").read_text())
    assert result["complete"]
    assert [(p["engine"], p["iodepth"], p["cpus"]) for p in result["points"]] == [
        ("io_uring", 1, "2"),
        ("io_uring", 8, "2"),
    ]
    assert all(point["read"]["samples"] > 50 for point in result["points"])
    assert any("never" in warning for warning in result["points"][0]["voided_by"])
    report = " ".join(page.extract_text() for page in pypdf.PdfReader(guest.share / "r.pdf").pages)
    assert "QEMU NVMe Ctrl" in report
    assert "CPU governor" in report
    assert "labhost" not in report
    assert "NODE1" not in report
    assert guest.checksum("NODE1") == checksum

    undone = at_terminal(guest, PASSWORD, "undo")
    assert (undone["status"], undone["prompts"]) == (0, 0), undone["screen"]
    assert guest.settings() == before
    assert guest.run("ls -A /var/lib/nvmetune").out == ""


def test_a_user_whom_polkit_refuses_changes_nothing(guest):
    before = guest.settings()

    unasked = guest.nvmetune("apply --yes", user="visitor", status=3)
    wrong = at_terminal(guest, "not the password", "apply --yes", user="visitor")

    assert "password is needed" in unasked.err
    assert wrong["status"] == 3
    assert "Permission was refused" in wrong["screen"]
    assert guest.settings() == before


def test_the_drives_own_logs_are_read(guest):
    findings = guest.nvmetune("check --logs --drive NODE0 --json", status=1).json["findings"]

    by_id = {finding["id"]: finding for finding in findings}
    assert "50 °C" in by_id["temperature"]["current"]
    assert by_id["health"]["status"] != "unknown"
    assert "512" in by_id["block-format"]["current"]


def test_the_throughput_profile_and_drift(guest):
    before = guest.settings()
    guest.nvmetune("apply --profile throughput --yes")
    tuned = guest.settings()
    for serial in ("NODE0", "SWITCH"):
        assert (tuned[f"{serial}/iostats"], tuned[f"{serial}/nomerges"]) == ("0", "2")

    merges = f"/sys/block/{guest.disk('NODE0')[5:]}/queue/nomerges"
    guest.run(f"echo 1 > {merges}")
    assert guest.nvmetune("status --json").json["drifted"]
    outcomes = guest.nvmetune("undo --json").json["changes"]

    assert [each["id"] for each in outcomes if each["outcome"] != "restored"] == ["nomerges"]
    assert guest.settings() == before | {"NODE0/nomerges": "1"}
    guest.run(f"echo 0 > {merges}")


def test_the_sandbox_is_as_tight_as_the_docs_say(guest, request):
    verdict = guest.run("systemd-analyze security nvmetune-helper.service | tail -n 1").out

    score = re.search(r": ([0-9.]+) ", verdict)[1]
    assert f"**{score}**" in (request.config.rootpath / "docs/security.md").read_text(), verdict


@pytest.mark.full
def test_removing_the_helper_undoes_everything_and_leaves_nothing(guest):
    places = "/etc", "/usr/local", "/usr/share/polkit-1"
    guest.nvmetune("helper remove", user="root")
    before = guest.settings(), guest.files(*places)
    assert "not installed" in guest.nvmetune("apply --yes", status=3).err
    try:
        installed = at_terminal(guest, PASSWORD, "helper install")
        assert (installed["status"], installed["prompts"]) == (0, 1), installed["screen"]
        assert guest.run("find /usr/local/lib/nvmetune ! -user root -o -perm /022").out == ""
        guest.nvmetune("apply --profile workstation --persist --yes")
        assert guest.settings() != before[0]

        assert at_terminal(guest, PASSWORD, "helper remove")["status"] == 0

        assert (guest.settings(), guest.files(*places)) == before
        guest.run("test ! -e /var/lib/nvmetune -a ! -e /run/nvmetune")
    finally:
        guest.nvmetune("helper install", user="root")
