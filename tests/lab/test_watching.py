"""A known load is watched on a real kernel, with the real biolatency."""

import pytest

UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
#: QEMU serves this many requests a second, so with one in flight each takes 20 ms.
IOPS = 50
LOAD = "systemd-run -q --unit=lab-load fio --name=load --thread --direct=1 --rw=randread --bs=8k"
TRACERS = "systemctl list-units --all --no-legend 'nvmetune-trace-*'; pgrep biolatency; true"


@pytest.fixture
def loaded(guest):
    """Root reads a multipath drive, whose requests the kernel counts on a hidden disk."""
    disk = guest.disk("SWITCH")
    guest.monitor("block_set_io_throttle", device="SWITCH", **UNTHROTTLED | {"iops": IOPS})
    guest.run(f"{LOAD} --filename={disk} --time_based --runtime=500")
    try:
        guest.wait_for("ls -l /proc/$(pgrep -x fio)/fd | grep -q /dev/nvme")
        yield disk
    finally:
        guest.run("systemctl stop lab-load; systemctl reset-failed", status=None)
        guest.monitor("block_set_io_throttle", device="SWITCH", **UNTHROTTLED)


def test_another_users_load_is_counted_timed_and_named(guest, loaded):
    result = guest.nvmetune(f"watch --target {loaded} --seconds 8 --json").json

    (point,) = result["points"]
    reads = point["read"]
    assert result["notes"] == []
    assert reads["iops"] == pytest.approx(IOPS, rel=0.2)
    assert (point["block_size"], point["write"]) == (8192, None)
    assert reads["mean_us"] == pytest.approx(1e6 / reads["iops"], rel=0.25)
    assert sum(reads["histogram_ns"].values()) == pytest.approx(reads["samples"], rel=0.2)
    assert reads["percentiles_us"]["50"] == 32768
    source = result["sources"][0]
    assert (source["name"], source["unit"]) == ("fio", "lab-load.service")
    assert source["read_bytes"] == pytest.approx(8192 * reads["samples"], rel=0.2)
    assert guest.run(f"{TRACERS}; ls /run/nvmetune | grep trace; true").out == ""


@pytest.mark.full
def test_a_profile_that_turns_iostats_off_is_applied_and_undone_under_it(guest, loaded):
    guest.start(f"nvmetune watch --target {loaded} --json", "watch")
    guest.wait_for("grep -q IOPS /tmp/watch.err")

    guest.nvmetune(f"apply --profile throughput --only iostats --target {loaded} --yes")
    guest.wait_for("grep -q 'iostats setting is off' /tmp/watch.err")
    guest.nvmetune("undo --only iostats")
    guest.wait_for("tail -1 /tmp/watch.err | grep -q 'IOPS [1-9]'")
    guest.run("kill $(cat /tmp/watch.pid)")
    done = guest.finish("watch")

    (point,) = done.json["points"]
    assert (done.status, [each["id"] for each in point["caveats"]]) == (0, ["partly-counted"])
    assert point["read"]["iops"] == pytest.approx(IOPS, rel=0.2)


@pytest.mark.full
@pytest.mark.parametrize("victim", ["$(cat /tmp/watch.pid)", "$HELPER"])
def test_a_crash_at_either_end_leaves_no_tracer(guest, victim):
    guest.start("nvmetune watch", "watch")
    guest.wait_for("grep -q IOPS /tmp/watch.err")
    assert guest.run("ps -o uid= -C biolatency").out not in ("", "0")

    guest.run(f"HELPER=$(systemctl show -P MainPID nvmetune-helper); kill -9 {victim}")

    guest.wait_for(f'test -z "$({TRACERS})"')
    guest.run("kill $(cat /tmp/watch.pid)", status=None)
    guest.finish("watch")
