"""A script plays systemd-run, and reports for the paging load that it would have started."""

import json
import mmap

import pytest

from tests.model.drives import GB, OPTANE
from tests.model.reading import QUALIFIES, VOIDS, caveats_of
from tests.model.stand_in.kernel import FIO

ON_NVME = "/dev/nvme0n1 partition 8000000 0 10"
SLOW_ACCESSES = 50_000


@pytest.fixture
def machine(model):
    made = model(OPTANE, spare=True)
    set_swap(made, ON_NVME)
    return made


@pytest.fixture
def run_paging(machine, nvmetune):
    def run(depths="1", kernel_faults=SLOW_ACCESSES, timing_ns=200, pages_out=SLOW_ACCESSES):
        report = {
            "clock_s": 1,
            "filled": 1,
            "cost_ns": timing_ns,
            "buckets": {90: 50_000, 15_040: SLOW_ACCESSES},
            "pswpin": SLOW_ACCESSES,
            "pswpout": pages_out,
            "rested_s": 0,
            "workers": [{"filled": 1, "seconds": 1, "cpu_s": 0.5, "faults": kernel_faults}],
        }
        script = (machine.root / FIO).with_name("systemd-run")
        script.write_text(f"#!/bin/sh\ncat <<END\n{json.dumps(report, indent=1)}\nEND\n")
        script.chmod(0o755)
        study = "run", "paging", "--size", "32M", "--seconds", "1", "--depths", depths, "--json"
        return nvmetune(*study, host=machine.host())

    return run


def set_swap(machine, *areas):
    machine.write("proc/swaps", "\n".join(["Filename Type Size Used Priority", *areas]))


def test_swap_on_an_nvme_drive_has_no_caveat(run_paging):
    assert caveats_of(run_paging().json) == {}


def test_compressed_memory_in_front_of_the_drive(machine, run_paging):
    set_swap(machine, ON_NVME, "/dev/zram0 partition 8000000 0 100")

    assert caveats_of(run_paging().json) == {"other-swap-first": VOIDS}


def test_swap_on_another_kind_of_disk(machine, run_paging):
    set_swap(machine, "/dev/sda2 partition 8000000 0 10")

    assert caveats_of(run_paging().json) == {"swap-not-nvme": QUALIFIES}


def test_a_count_of_faults_that_the_kernel_does_not_share(run_paging):
    ran = run_paging(kernel_faults=SLOW_ACCESSES * 1.1)

    assert caveats_of(ran.json) == {"fault-counts-differ": QUALIFIES}


def test_a_slow_clock(run_paging):
    assert caveats_of(run_paging(timing_ns=900).json) == {"timing-is-costly": QUALIFIES}


def test_paging_in_a_guest(machine, run_paging):
    machine.write("proc/cpuinfo", "flags : hypervisor")

    assert list(caveats_of(run_paging().json)) == ["virtual-machine"]


def test_no_further_point_begins_once_50_gb_have_gone_to_swap(run_paging):
    stopped = run_paging(depths="1,2", pages_out=51 * GB // mmap.PAGESIZE)

    assert (stopped.status, "wears nvme0" in stopped.err) == (3, True)
    assert len(stopped.json["points"]) == 1
