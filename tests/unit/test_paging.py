import pytest

from nvmetune.results.histogram import slow_hump

HEADER = "Filename Type Size Used Priority"


def findings(nvmetune, machine, profile="swap"):
    listed = nvmetune("check", "--profile", profile, "--json", host=machine.host()).json["findings"]
    return {finding["id"]: finding for finding in listed}


def run_memory_drive(machine):
    machine.add_bridge("pci0000:00/0000:00:1f.0", 0x1010, "2.5", 1, vendor=0x8686)


@pytest.mark.parametrize(
    ("areas", "finding", "status", "words"),
    [
        ("", "swap-devices", "manual", "no swap"),
        ("nvme0n1 10", "swap-devices", "manual", "1 socket without one"),
        ("nvme1n1p1 10", "swap-devices", "manual", "behind the chipset"),
        ("nvme0n1 10,nvme1n1p1 -2", "swap-priority", "manual", "-2, 10"),
        ("nvme0n1 10,zram0 100", "swap-front", "manual", "zram0"),
        ("nvme0n1 10,zram0 5", "swap-front", "ok", "nothing"),
    ],
)
def test_where_swap_lies(nvmetune, machine, areas, finding, status, words):
    lines = ["/dev/{} partition 1024 0 {}".format(*a.split()) for a in areas.split(",") if a]
    machine.write("proc/swaps", "\n".join([HEADER, *lines]))

    found = findings(nvmetune, machine)[finding]

    assert (found["status"], words in found["current"]) == (status, True)


@pytest.mark.parametrize(
    ("config", "argument", "status"),
    [
        ("CONFIG_SMP=y", "", "not-applicable"),
        ("CONFIG_RCU_NOCB_CPU=y", "rcu_nocbs=2-3", "fix"),
        ("CONFIG_RCU_NOCB_CPU=y", "rcu_nocbs=0-3", "ok"),
        ("CONFIG_RCU_NOCB_CPU=y\nCONFIG_RCU_NOCB_CPU_DEFAULT_ALL=y", "", "ok"),
        ("", "", "unknown"),
    ],
)
def test_rcu_nocbs_needs_a_kernel_built_for_it(nvmetune, machine, config, argument, status):
    machine.write("boot/config-6.12.9", config)
    machine.write("proc/cmdline", f"BOOT_IMAGE=/vmlinuz {argument}")

    assert findings(nvmetune, machine)["rcu-nocbs"]["status"] == status


def test_memory_drive_is_recognised_and_its_wish_shown_as_a_conflict(nvmetune, machine):
    assert not findings(nvmetune, machine)["thp"]["conflict"]
    run_memory_drive(machine)

    assert {f["status"] for f in findings(nvmetune, machine, "memory-drive").values()} == {"ok"}
    assert "memory-drive" in findings(nvmetune, machine)["thp"]["conflict"]


@pytest.mark.parametrize(
    ("latencies", "slow"),
    [
        ({90: 500, 1500: 200, 9000: 300, 14_000: 200, 4_000_000: 2}, 502),  # Optane.
        ({90: 500, 2500: 200, 80_000: 480, 900_000: 20}, 500),  # Flash, with minor faults.
        ({90: 1000}, 0),
        ({90: 500, 9000: 200, 150_000: 90, 200_000: 110, 280_000: 150, 1_000_000: 600}, 950),
    ],
)
def test_the_slow_hump_leaves_out_minor_faults(latencies, slow):
    assert slow_hump(latencies) == slow


def test_the_load_runs_with_no_swap_and_no_limit_on_a_memory_drive(nvmetune, machine, tmp_path):
    run_memory_drive(machine)
    machine.put("sys/devices/system/node/node0", cpulist="0-3")
    machine.put("sys/devices/system/node/node1", cpulist="")
    study = "run", "paging", "--size", "32M", "--seconds", "0.5", "--depths", "1,2"

    result = nvmetune(*study, "--json", "--pdf", tmp_path / "r.pdf", host=machine.host()).json

    assert (result["profile"], [p["jobs"] for p in result["points"]]) == ("memory-drive", [1, 2])
    for point in result["points"]:
        assert point["mixed"]["samples"] == sum(point["mixed"]["histogram_ns"].values()) > 10_000
        assert point["figures"]["faults"] < point["mixed"]["samples"] / 20
        assert point["figures"]["timing_ns"] > 0


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("paging",), 3, "1 GiB of free swap"),
        (("paging", "--size", "30G"), 3, "of memory are free"),
        (("paging", "--write-share", "101"), 2, "from 0 to 100"),
        (("sweep", "--workload", "paging"), 2, "no workload 'paging'"),
    ],
)
def test_paging_is_refused(nvmetune, machine, options, status, words):
    refused = nvmetune("run", *options, host=machine.host())

    assert (refused.status, words in refused.err) == (status, True)


def test_paging_over_the_whole_memory_needs_a_yes(nvmetune, machine):
    machine.write("proc/swaps", f"{HEADER}\n/dev/nvme0n1 partition 99000000 0 10")

    refused = nvmetune("run", "paging", "--whole-memory", host=machine.host())

    assert (refused.status, "can freeze the desktop" in refused.err) == (3, True)
