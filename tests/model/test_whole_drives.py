"""Whole made-up drives, through the real helper."""

from tests.model.drives import DATA_CENTRE, GB, GEN4, OPTANE
from tests.model.reading import QUALIFIES, VOIDS, caveats_of, close_to
from tests.model.stand_in.world import Fault

DEEP_READS = "sweep", "--depths", "512"


def test_a_whole_drive_gives_its_true_rate_and_is_only_read(model, measure_drive):
    machine = model(GEN4, spare=True)

    result = measure_drive(machine, *DEEP_READS)

    assert result["points"][0]["read"]["iops"] == close_to(GEN4.read_iops)
    assert caveats_of(result) == {}
    assert machine.written_bytes == 0


def test_a_drive_that_was_never_written(model, measure_drive):
    machine = model(GEN4, spare=True, blank=True)

    (point,) = measure_drive(machine, "sweep", "--depths", "1")["points"]

    assert caveats_of({"points": [point]}) == {"blank-blocks": VOIDS}
    assert point["read"]["mean_us"] < GEN4.read_us / 2


def test_after_preconditioning_writes_are_steady_and_no_burst(model, measure_drive):
    drive = DATA_CENTRE._replace(capacity_bytes=240 * GB)
    machine = model(drive, spare=True, blank=True)
    machine.set_most_reports(1)
    writes = "--workload", "randwrite", "--depths", "256", "--erase", machine.drive.serial

    before = measure_drive(machine, "sweep", *writes)
    measure_drive(machine, "precondition", *writes, "--purge")
    after = measure_drive(machine, "sweep", *writes)

    assert before["points"][0]["write"]["iops"] == close_to(drive.write_iops)
    assert caveats_of(before) == {"burst": QUALIFIES}
    assert after["points"][0]["write"]["iops"] == close_to(drive.garbage.steady_write_iops)
    assert caveats_of(after) == {}


def test_a_fabric_whose_ends_are_one_machine(model, measure_drive):
    machine = model(OPTANE, spare=True, cores=4)
    reads = "--workload", "randread", "--depths", "1"

    result = measure_drive(machine, "tcp-connections", *reads, "--erase", machine.drive.serial)

    assert caveats_of(result) == {"ends-share-a-machine": QUALIFIES}


def test_a_fabric_keeps_the_caveats_of_its_writes_and_its_machine(model, measure_drive):
    machine = model(GEN4, spare=True, blank=True, cores=4)
    machine.write("proc/cpuinfo", "flags : hypervisor")
    mix = "--workload", "randrw70", "--depths", "1"

    result = measure_drive(machine, "tcp-connections", *mix, "--erase", machine.drive.serial)

    assert set(caveats_of(result)) == {"burst", "virtual-machine", "ends-share-a-machine"}


def test_an_exported_drive_is_cleared_and_its_reads_keep_to_what_was_filled(model, measure_drive):
    machine = model(GEN4, spare=True, cores=4)
    device = machine.root / "dev" / machine.drive.namespace
    with open(device, "r+b") as old:
        old.seek(20 * GB)
        old.write(b"old secrets")
    reads = "--workload", "randread", "--connections", "1", "--size", "2G"

    result = measure_drive(machine, "tcp-connections", *reads, "--erase", machine.drive.serial)

    with open(device, "rb") as new:
        new.seek(20 * GB)
        assert new.read(11) == bytes(11)
    assert machine.written_bytes == close_to(2 << 30)
    assert f"size={2 << 30}" in result["points"][0]["job"]
    assert "DH-HMAC-CHAP key" in " ".join(result["notes"])


def test_no_drive_is_exported_or_touched_without_a_key(model, nvmetune, host_with_helper):
    machine = model(OPTANE, spare=True, cores=4)
    machine.write("proc/kallsyms", "0 t nvmet_setup_auth")
    target = "--target", machine.drive.namespace, "--erase", machine.drive.serial

    refused = nvmetune("run", "tcp-connections", *target, host=host_with_helper(machine))

    assert (refused.status, "only with a key" in refused.err) == (3, True)
    assert (machine.written_bytes, (machine.root / "exported").exists()) == (0, False)


def test_short_data_over_a_fabric_gives_no_figure(model, nvmetune, host_with_helper):
    machine = model(OPTANE, spare=True, cores=4)
    machine.plant(Fault.SHORT_DATA)
    target = "--target", machine.drive.namespace, "--erase", machine.drive.serial

    failed = nvmetune("run", "tcp-connections", *target, host=host_with_helper(machine))

    assert (failed.status, "less data" in failed.err) == (3, True)
