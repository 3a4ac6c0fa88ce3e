"""A known load is watched on a real kernel, with the real biolatency."""

import pytest

UNTHROTTLED = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
READS = 200
TRACERS = "systemctl list-units --all --no-legend 'nvmetune-trace-*'; pgrep biolatency || true"


@pytest.fixture
def disk(guest):
    """A multipath drive, whose requests the kernel counts on a hidden disk. It is held to 40/s."""
    guest.monitor("block_set_io_throttle", device="SWITCH", **UNTHROTTLED | {"iops": 40})
    yield guest.disk("SWITCH")
    guest.monitor("block_set_io_throttle", device="SWITCH", **UNTHROTTLED)
    guest.run("systemctl stop lab-load; rm -f /run/read-us", status=None)


def start_watch(guest, options=""):
    guest.start(f"nvmetune watch --json {options}", "watch")
    guest.wait_for("grep -q IOPS /tmp/watch.err")


def end_watch(guest):
    guest.run("kill $(cat /tmp/watch.pid)")
    done = guest.finish("watch")
    assert done.status == 0
    return done.json


def read_as_root(guest, disk):
    """Returns the mean latency that the reader itself saw."""
    reader = f"python3 /opt/app/in_guest/read_and_stay.py {disk} {READS}"
    guest.run(f"systemd-run -q --collect --unit=lab-load {reader}")
    guest.wait_for("test -s /run/read-us")
    return float(guest.run("cat /run/read-us").out)


def test_another_users_load_is_counted_timed_and_named(guest, disk):
    start_watch(guest, f"--target {disk}")
    own_mean_us = read_as_root(guest, disk)
    result = end_watch(guest)

    (point,) = result["points"]
    reads = point["read"]
    traced = {int(most_ns) / 1e3: hits for most_ns, hits in reads["histogram_ns"].items()}
    most_mean_us = sum(most_us * hits for most_us, hits in traced.items()) / READS
    assert result["notes"] == []
    assert (reads["samples"], point["block_size"], point["write"]) == (READS, 8192, None)
    assert own_mean_us / 2 < reads["mean_us"] <= own_mean_us
    assert sum(traced.values()) == pytest.approx(READS, rel=0.05)
    assert 0.45 * most_mean_us < reads["mean_us"] < 1.1 * most_mean_us
    (source,) = [each for each in result["sources"] if each["unit"] == "lab-load.service"]
    assert source["name"] == "python3"
    assert source["read_bytes"] == pytest.approx(8192 * READS, rel=0.25)
    assert guest.run(f"{TRACERS}; ls /run/nvmetune | grep trace || true").out == ""


@pytest.mark.full
def test_a_profile_that_turns_iostats_off_is_applied_and_undone_under_it(guest, disk):
    start_watch(guest, f"--target {disk}")

    guest.nvmetune(f"apply --profile throughput --only iostats --target {disk} --yes")
    guest.wait_for("grep -q 'iostats setting is off' /tmp/watch.err")
    read_as_root(guest, disk)
    guest.nvmetune("undo --only iostats")
    guest.wait_for("tail -1 /tmp/watch.err | grep -q 'IOPS 0'")
    result = end_watch(guest)

    (point,) = result["points"]
    (activity,) = result["watched"]["whole"]["devices"].values()
    assert ([each["id"] for each in point["caveats"]], point["read"]) == (["partly-counted"], None)
    assert sum(activity["traced"]["read"].values()) == pytest.approx(READS, rel=0.05)


@pytest.mark.full
def test_a_crash_at_either_end_leaves_no_tracer(guest):
    for victim in ("cat /tmp/watch.pid", "systemctl show -P MainPID nvmetune-helper"):
        start_watch(guest)
        assert guest.run("ps -o uid= -C biolatency").out not in ("", "0")

        guest.run(f"kill -9 $({victim})")

        guest.wait_for(f'test -z "$({TRACERS})"')
    assert "helper ended" in end_watch(guest)["notes"][0]
