"""A drive behind an emulated IOMMU goes to SPDK, and comes back unchanged whatever happens."""

import pytest

full = pytest.mark.full
KILL_HELPER = "systemctl kill --kill-whom main -s KILL nvmetune-helper"
PROGRAMS = "spdk-1/spdk-[pb]|/usr/bin/fi[o]"


@pytest.fixture
def disk(guest):
    """Afterwards it must be the kernel's again, with its settings and every byte."""
    guest.run(f"dd if=/dev/urandom of={guest.disk('NODE1')} bs=1M count=4 oflag=direct")
    before = guest.settings(), guest.checksum("NODE1")
    yield guest.disk("NODE1")
    guest.wait_for(f"test ! -e /var/lib/nvmetune/journal.json && ! pgrep -f '{PROGRAMS}'")
    guest.run("udevadm settle")
    assert (guest.settings(), guest.checksum("NODE1")) == before
    guest.run(f"dd if={guest.disk('NODE1')} of=/dev/null bs=4k count=1 iflag=direct")


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(KILL_HELPER, id="helper-killed"),
        pytest.param("kill -9 $(cat /tmp/holder.pid)", id="client-killed", marks=full),
    ],
)
def test_a_bound_drive_returns(guest, disk, fault):
    function = f"/sys/bus/pci/devices/{guest.address('NODE1')}"
    guest.start(f"python3 /opt/app/in_guest/hold_for_spdk.py {disk} NODE1", "holder")
    guest.wait_for("test -s /tmp/holder.out -o -s /tmp/holder.err")
    assert guest.run(f"realpath {function}/driver; cat /tmp/holder.err").out.endswith("/vfio-pci")
    assert guest.settings()["node1/huge pages"] == "16"

    guest.run(fault)

    guest.run("kill $(cat /tmp/holder.pid)", status=None)


@full
@pytest.mark.usefixtures("real_spdk")
def test_all_four_engines_read(guest, disk):
    study = f"run spdk-tools --target {disk} --serial NODE1 --seconds 4 --depths 8"

    result = guest.nvmetune(f"{study} --json -o /share/tools.json --pdf /share/tools.pdf").json

    assert len({point["engine"] for point in result["points"]}) == 4
    for point in result["points"]:
        stats = point["read"]
        assert sum(stats["histogram_ns"].values()) == pytest.approx(stats["samples"], rel=0.05)
        assert stats["iops"] * stats["mean_us"] / 1e6 == pytest.approx(8, rel=0.3)  # Little's law.
        assert len(point["timeline"]) >= 2


@full
@pytest.mark.usefixtures("real_spdk")
@pytest.mark.parametrize(
    ("engine", "fault", "status"),
    [
        ("spdk-fio-nvme", "setpriv --reuid=admin env HOME=/home/admin nvmetune stop", 130),
        ("spdk-bdevperf", "pkill -SEGV -f 'spdk-1/spdk-[b]'", 3),
        ("spdk-perf", "kill -9 $(cat /tmp/sweep.pid)", 137),
        ("spdk-fio-bdev", KILL_HELPER, 3),
    ],
    ids=["stop", "spdk-crash", "client-killed", "helper-killed"],
)
def test_the_drive_returns_from_a_running_engine(guest, disk, engine, fault, status):
    sweep = f"run sweep --target {disk} --serial NODE1 --seconds 300 --depths 2 --engine {engine}"
    guest.start(f"nvmetune {sweep}", "sweep")
    guest.wait_for("grep -qs ^Measuring /tmp/sweep.err || test -s /tmp/sweep.status")
    assert "Measuring" in guest.run("cat /tmp/sweep.err").out

    guest.run(fault)

    assert guest.finish("sweep").status == status


@full
@pytest.mark.usefixtures("real_spdk")
def test_spdk_and_the_kernel_read_and_write_side_by_side(guest):
    before = guest.checksum("LBA4K")
    study = f"run spdk-depths --target {guest.disk('LBA4K')} --erase LBA4K --seconds 1 --depths 4"

    result = guest.nvmetune(f"{study} --json -o /share/depths.json --pdf /share/depths.pdf").json

    assert {(p["series"], p["workload"]) for p in result["points"]} == {
        (series, workload)
        for series in ("kernel", "SPDK")
        for workload in ("randread", "randwrite")
    }
    assert guest.checksum("LBA4K") != before
