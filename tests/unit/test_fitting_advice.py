"""Advice on laptops, Arm boards, odd NUMA nodes and unlike cores."""

import json
import re
import shutil

import pytest

from nvmetune.checklist.profiles import PROFILES
from nvmetune.machine.cores import ranked_cpus
from nvmetune.machine.picture import draw_machine
from tests.support.machines import CPU
from tests.support.planning import planned, refusal

NODES = "sys/devices/system/node"
SPARE_FUNCTION = "sys/bus/pci/devices/0000:17:00.0"
SYSTEM_FUNCTION = "sys/bus/pci/devices/0000:02:00.0"


def findings(nvmetune, machine, *options):
    checked = nvmetune("check", "--root", machine.root, "--json", *options).json["findings"]
    return {(finding["id"], finding["drive"] or finding["card"]): finding for finding in checked}


def boxes(machine):
    host = machine.host()
    return draw_machine(host.summary(host.machine()), 40).boxes


def all_that_is_said(nvmetune, machine):
    words = [nvmetune("inspect", "--root", machine.root).out]
    words += [line for box in boxes(machine) for line in box.lines]
    for profile in PROFILES:
        for finding in findings(nvmetune, machine, "--profile", profile).values():
            words += [finding["title"], finding["advice"]]
    return "\n".join(words)


def leave_it_to_the_firmware(machine):
    for folder in ("intel_pstate", "cpufreq", *(f"cpu{n}/cpuidle" for n in range(4))):
        shutil.rmtree(machine.root / CPU / folder)
    shutil.rmtree(machine.root / SPARE_FUNCTION / "link")
    (machine.root / SPARE_FUNCTION / "iommu_group").unlink()
    machine.write(f"{CPU}/smt/control", "notimplemented")
    machine.write(f"{SPARE_FUNCTION}/current_link_width", 2)


@pytest.mark.parametrize(
    ("cpuinfo", "named", "unnamed"),
    [
        ("Features : fp", "SMMU", "BIOS|Turbo Boost|EIST|Hyper-Thr|AMD|VT-d|C-state Control"),
        ("vendor_id : AuthenticAMD\nflags : fpu", "Core Performance Boost", "Turbo Boost|VT-d"),
        ("vendor_id : GenuineIntel\nflags : fpu", "Intel Turbo Boost", "AMD|Cool'n'Quiet"),
    ],
)
def test_firmware_settings_are_the_machines_own(nvmetune, machine, cpuinfo, named, unnamed):
    leave_it_to_the_firmware(machine)
    machine.write("proc/cpuinfo", cpuinfo)

    said = all_that_is_said(nvmetune, machine)

    assert named in said
    assert not re.findall(unnamed, said)


def test_a_laptops_owner_is_not_sent_to_another_slot(nvmetune, machine):
    elsewhere = r"CPU slot|[Mm]ove (it|the drive)|faster (slot|one)|change slot|bifurcation"
    machine.write(f"{SPARE_FUNCTION}/current_link_width", 2)
    machine.write("proc/swaps", "Filename Type Size Used Priority\n/dev/nvme1n1p1 partition 9 0 1")
    machine.link("sys/kernel/iommu_groups/1/devices/0000:00:1f.6/driver", "sys/bus/pci/drivers/e1")
    assert re.findall(elsewhere, all_that_is_said(nvmetune, machine))

    machine.write("sys/class/dmi/id/chassis_type", 10)

    assert not re.findall(elsewhere, all_that_is_said(nvmetune, machine))
    assert findings(nvmetune, machine)["slot", "nvme1"]["status"] == "not-applicable"


def test_the_picture_blames_only_a_slot_that_costs_speed(machine):
    assert [box.drive for box in boxes(machine) if box.trouble] == ["nvme1"]

    behind_the_chipset = "sys/devices/pci0000:00/0000:00:1d.0/0000:02:00.0"
    machine.write(f"{behind_the_chipset}/max_link_speed", "8.0 GT/s PCIe")

    assert not [box for box in boxes(machine) if box.trouble]


def test_a_link_below_both_ends_is_slowed_in_a_slow_slot_too(nvmetune, machine):
    machine.write(f"{SYSTEM_FUNCTION}/current_link_speed", "2.5 GT/s PCIe")

    drive = nvmetune("inspect", "--root", machine.root, "--json").json["drives"][1]

    assert drive["link"]["state"] == "slowed"
    assert "now allows about 950 MB/s" in drive["limit"]
    assert "this slot allows about 3,700 MB/s" in drive["limit"]
    assert findings(nvmetune, machine)["link", "nvme1"]["status"] == "manual"


def test_nodes_that_share_all_their_cpus_count_as_one(nvmetune, machine, folder):
    machine.add_card()
    for node in range(4):
        machine.put(f"{NODES}/node{node}", cpulist="0-3")
    machine.write(f"{SPARE_FUNCTION}/numa_node", -1)
    machine.write(f"{SYSTEM_FUNCTION}/numa_node", 2)

    assert nvmetune("inspect", "--root", machine.root, "--json").json["numa_nodes"] == 1
    assert findings(nvmetune, machine)["numa", "nvme0"]["current"] == "single node"
    assert (
        findings(nvmetune, machine, "--profile", "tcp-host")["nic-numa", "eth0"]["status"] == "ok"
    )
    assert len([box for box in boxes(machine) if box.kind == "cpu"]) == 1
    assert "only one is in reach" in refusal(machine, folder, "locality")


def test_a_drive_on_a_twin_node_belongs_to_its_cpus(machine):
    machine.put(f"{NODES}/node2", cpulist="1,3")
    machine.write(f"{SPARE_FUNCTION}/numa_node", 2)

    assert ranked_cpus(machine.host().machine(), {2}) == [1]
    assert "Node unknown" not in json.dumps([box.lines for box in boxes(machine)])


def test_a_node_without_memory_gets_a_list_of_cpus_and_no_huge_pages(nvmetune, machine):
    machine.write(f"{NODES}/has_memory", 1)

    found = findings(nvmetune, machine, "--profile", "spdk")

    assert found["numa", "nvme0"]["current"] == "node 0, with no memory"
    assert "taskset -c 0,2" in found["numa", "nvme0"]["advice"]
    assert "numactl" not in found["numa", "nvme0"]["advice"]
    assert [edit["value"] for edit in found["hugepages", None]["edits"]] == ["1:512"]


def test_a_node_without_cpus_is_served_by_the_nearest_that_has_them(nvmetune, machine):
    machine.put(f"{NODES}/node2", cpulist="", distance="14 24 10")
    machine.write(f"{SPARE_FUNCTION}/numa_node", 2)

    assert ranked_cpus(machine.host().machine(), {2}) == [0]
    assert "taskset -c 0,2" in findings(nvmetune, machine)["numa", "nvme0"]["advice"]


@pytest.mark.parametrize(
    ("capacities", "clocks_mhz", "order"),
    [
        ((450, 450, 1024, 1024), (1900, 1900, 2000, 2000), [2, 3, 1, 0]),
        ((400, 800, 400, 1024), (2000, 2000, 2000, 2000), [3, 1, 2, 0]),
        ((1024, 1024, 1024, 1024), (4700, 3400, 3400, 4600), [3, 0, 1, 2]),
        ((1024, 1000, 1024, 1010), (2000, 2000, 2000, 2000), [1, 2, 3, 0]),
    ],
)
def test_big_cores_carry_the_load_first(machine, capacities, clocks_mhz, order):
    for cpu in range(4):
        machine.write(f"{CPU}/cpu{cpu}/topology/thread_siblings_list", cpu)
        machine.write(f"{CPU}/cpu{cpu}/cpu_capacity", capacities[cpu])
        machine.write(f"{CPU}/cpu{cpu}/cpufreq/cpuinfo_max_freq", clocks_mhz[cpu] * 1000)

    assert ranked_cpus(machine.host().machine(), ()) == order


def test_locality_takes_no_node_without_cpus_and_tells_of_one_without_memory(machine, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2, 3})
    machine.put(f"{NODES}/node2", cpulist="")
    machine.write(f"{NODES}/has_memory", "0,2")

    schedule = planned(machine, "nvme0n1", "locality")

    assert {job.stream.cpus for job in schedule.jobs} == {(0,), (1,)}
    assert "Node 1 has no memory" in schedule.notes[-1]
