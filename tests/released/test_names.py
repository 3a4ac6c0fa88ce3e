"""A program that follows the first release's user docs keeps working."""

import re

import pytest

from tests.support.private_bus import CHECKOUT
from tests.support.released import recorded

NAMES = recorded("names.json")
_STATS = "iops mib_s mean_us min_us max_us stddev_us submission_us samples percentiles_us thin"
#: By document, and then by the way to an object in it: the fields that the docs show.
FIELDS = {
    "inspect": {
        "": "format kernel sockets numa_nodes drives cards transports",
        "kernel": "release",
        "drives": "controller pci_address model serial numa_node attachment via evidence limit",
        "drives.link": "speed_gts width max_speed_gts max_width state",
        "drives.namespaces": "name size_bytes block_size wwid in_use",
        "cards": "name driver numa_node speed_mbit link mtu queues rdma adq limit_iops limit_mb_s",
        "transports": "name needs gives usable here",
    },
    "check": {
        "": "format profile",
        "findings": "id drive status current wanted why cost advice needs_reboot card conflict",
    },
    "apply": {"": "format dry_run", "changes": "id setting from to", "skipped": "id drive reason"},
    "undo": {"": "format notices", "changes": "id setting to outcome reason"},
    "status": {
        "": "format helper needs_reboot drifted notices runs",
        "changes": "id setting from to now lifetime state",
        "kept": "id to wwid problem",
    },
    "compare": {
        "": "format differences warnings",
        "verdicts": "label metric change_percent interval_percent verdict primary before after "
        "remark",
    },
    "studies": {"": "format", "studies": "name title summary needs"},
    "doctor": {"": "format facts"},
    "spdk": {"": "format version parts"},
    "swap": {"": "format", "areas": "path size_bytes used_bytes priority drives for_hibernation"},
    "run": {
        "": "format study title started nvmetune_version host_name complete ended_by machine "
        "profile findings changes axis notes skipped request rated verdicts verdict conclusion "
        "explanation offer limits drop counters awaits_end_of_boot ends address",
        "targets": "kind path span_bytes drives model file_system wwid preconditioning",
        "points": "label series x axis chart target step link_limit_iops own_link_iops knee steady "
        "preconditioning raw engine workload jobs iodepth block_size cpus seconds runs write trim "
        "mixed each_run timeline cpu_percent interrupts_per_io celsius watts figures warnings "
        "voided_by job",
        "points.read": f"{_STATS} histogram_ns percentiles_of_completion",
    },
}


def assert_has_its_fields(command, document):
    for way, fields in FIELDS[command].items():
        part = document
        for key in filter(None, way.split(".")):
            part = part[key][0] if isinstance(part[key], list) else part[key]
        assert set(fields.split()) - set(part) == set(), (command, way)


@pytest.mark.parametrize("command", NAMES["commands"])
def test_a_command_takes_the_flags_and_words_that_it_took(nvmetune, command):
    released = NAMES["commands"][command]
    helps = [nvmetune(command, "--help")]
    if command == "run":
        helps += [nvmetune("run", study, "--help") for study in NAMES["studies"]]

    offered = set(re.findall(r"[\w-]+", " ".join(each.out for each in helps)))

    assert {each.status for each in helps} == {0}
    choices = [choice for each in released["options"].values() for choice in each]
    assert {*released["flags"], *released["options"], *released["words"], *choices} <= offered


def test_every_study_is_listed(nvmetune):
    listed = nvmetune("studies", "--json").json

    assert_has_its_fields("studies", listed)
    assert set(NAMES["studies"]) <= {study["name"] for study in listed["studies"]}


@pytest.mark.parametrize("profile", NAMES["profiles"])
def test_a_profile_has_the_findings_that_it_had(nvmetune, machine, profile):
    machine.add_card()

    checked = nvmetune("check", "--root", machine.root, "--profile", profile, "--json").json

    assert set(NAMES["profiles"][profile]) <= {finding["id"] for finding in checked["findings"]}


def test_the_documents_of_looking_and_changing_have_their_fields(tune, machine):
    machine.add_card()
    machine.write("proc/swaps", "Filename\n/dev/nvme1n1p1 partition 32764 0 -2")

    for command in ("inspect", "check", "doctor", "spdk", "swap"):
        assert_has_its_fields(command, tune(command, "--json").json)
    assert_has_its_fields("apply", tune("apply", "--dry-run", "--json").json)
    assert_has_its_fields("apply", tune("apply", "--yes", "--json").json)
    tune("apply", "--only", "governor", "--persist", "--yes")
    for command in ("status", "undo"):
        assert_has_its_fields(command, tune(command, "--json").json)


@pytest.mark.usefixtures("scripted_fio")
def test_the_documents_of_measuring_have_their_fields(tune, folder, tmp_path):
    result = tmp_path / "r.json"
    sweep = ("run", "sweep", "--target", folder, "--size", "16M", "--depths", "1", "-o", result)

    assert_has_its_fields("run", tune(*sweep, "--json").json)
    assert_has_its_fields("compare", tune("compare", result, result, "--json").json)


@pytest.mark.usefixtures("scripted_fio")
def test_exit_codes_mean_what_they_meant(tune, folder):
    custom = ("run", "custom", "--target", folder, "--size", "16M", "--limit")

    assert tune(*custom, "read.iops >= 1k at 4K random read, QD 1").status == 0
    assert tune(*custom, "read.iops >= 5M").status == 1
    assert tune("check").status == 1
    assert tune("check", "--drive", "nvme9").status == 2
    assert tune("swap", "make", "nvme1n1", "--erase", "SERIAL1").status == 3


@pytest.mark.usefixtures("scripted_fio")
def test_a_proof_takes_any_finding_of_the_guide_by_name(tune, folder):
    proof = tune("run", "prove", "--target", folder, "--size", "16M", "--only", "turbo", "--json")

    assert any("Turbo" in note for note in proof.json["notes"])


def test_polkit_actions_units_packages_and_make_targets_are_there():
    policy = (CHECKOUT / "resources/polkit/org.nvmetune.policy").read_text()
    makefile = (CHECKOUT / "Makefile").read_text()

    assert set(NAMES["polkit_actions"]) <= set(re.findall(r'action id="(.*?)"', policy))
    assert set(NAMES["make_targets"]) <= set(re.findall(r"^([\w-]+):", makefile, re.MULTILINE))
    for unit in NAMES["units"]:
        assert (CHECKOUT / "resources/systemd" / unit).exists()
    for package in NAMES["packages"]:
        control = (CHECKOUT / "packaging/deb" / package / "control").read_text()
        assert f"Package: {package}\n" in control


def test_the_variable_names_the_spdk_for_the_null_device(nvmetune, tmp_path, monkeypatch):
    monkeypatch.setenv("NVMETUNE_SPDK_DIR", str(tmp_path))

    refused = nvmetune("run", "sweep", "--target", "spdk:null")

    assert (refused.status, str(tmp_path) in refused.err) == (2, True)
