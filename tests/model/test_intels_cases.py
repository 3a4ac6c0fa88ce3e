"""Dry runs on a made-up machine of Intel's size show the reports' own parameters."""

import pytest

from nvmetune.measure import context
from nvmetune_core.spdk.parts import PLACES, Part, Spdk
from tests.model.drives import DATA_CENTRE

MIXES = {"randread": 128, "randwrite": 32, "randrw70": 128}
DEPTHS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
CORES = [1, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40]
ADDRESSES = "--address", "20.0.0.1,20.0.1.1,10.0.0.1,10.0.1.1"
TWO_HOSTS = "--initiator-host", "one", "--initiator-host", "two"
SPDK_ENDS = "--target-stack", "spdk", "--engine", "spdk-fio-bdev"


@pytest.fixture
def plan(model, nvmetune, monkeypatch):
    """Forty cores, SPDK, poll queues, and a fio that keeps to any depth."""
    whole_spdk = Spdk("26.05", [Part(name, "") for name in PLACES])
    monkeypatch.setattr(context, "for_drives", lambda _: whole_spdk)

    def dry_run(study, drives, *options):
        machine = model(DATA_CENTRE, spare=True, cores=40, fio="3.41")
        added = [machine.drive, *(machine.add(DATA_CENTRE) for _ in range(drives - 1))]
        for file in machine.root.glob("sys/class/nvme/*/nvme*n1/queue/io_poll"):
            file.write_text("1\n")
        host = machine.host()
        monkeypatch.setattr(host, "helpers_fio", host.fio)
        targets = [word for each in added[:drives] for word in ("--target", each.namespace)]
        if drives:
            targets += ["--erase", machine.drive.serial]
        ran = nvmetune("run", study, *targets, *options, "--full", "--dry-run", "--json", host=host)
        assert ran.status == 0, ran.err
        return ran.json["points"]

    return dry_run


def of(points, **wanted):
    return [p for p in points if all(p[name] == value for name, value in wanted.items())]


def lengths(points):
    return {(p["runs"], p["seconds"], p["warm_up_seconds"]) for p in points}


def cores_of(point):
    ranges = [[int(end) for end in each.split("-")] for each in point["cpus"].split(",")]
    return sum(ends[-1] - ends[0] + 1 for ends in ranges)


def per_drive(point):
    return point["jobs"] * point["iodepth"] / point["drives"]


def test_bdev_1_adds_drives_to_one_core(plan):
    points = plan("drives", 24, "--engine", "spdk-bdevperf", "--curve", "drives")

    for workload, depth in MIXES.items():
        own = of(points, workload=workload, block_size=4096)
        assert [p["drives"] for p in own] == [1, *range(2, 25, 2)]
        assert {(cores_of(p), per_drive(p)) for p in own} == {(1, depth)}
    assert (len(points), lengths(points)) == (39, {(3, 240, 60)})


def test_bdev_1_holds_the_tools_against_each_other(plan):
    points = plan("spdk-tools", 12)

    assert {(p["workload"], per_drive(p)) for p in points} == set(MIXES.items())
    assert {(cores_of(p), p["drives"]) for p in points} == {(1, 12)}
    assert len(points) == 12


def test_bdev_2_gives_each_core_six_drives(plan):
    points = plan("cores", 24, "--engine", "spdk-bdevperf")

    for workload, depth in MIXES.items():
        own = of(points, workload=workload)
        assert [(cores_of(p), p["drives"]) for p in own] == [
            (1, 6),
            (2, 12),
            (3, 18),
            (4, 24),
            (5, 24),
        ]
        assert {per_drive(p) for p in own} == {depth}
        assert [p["drives_per_job"] for p in own] == [6, 6, 6, 6, 1]


def test_bdev_3_is_one_request_at_a_time(plan):
    points = plan("modes", 1, "--with-spdk")

    for engine in ("libaio", "io_uring-all", "spdk-fio-bdev"):
        own = of(points, engine=engine, jobs=1, iodepth=1, block_size=4096)
        assert [p["workload"] for p in own] == ["randread", "randwrite"]
    assert lengths(points) == {(1, 900, 120)}


def test_bdev_3_then_raises_the_depth(plan):
    points = plan("sweep", 1, "--with-spdk", "--one-core", "--workload", "randwrite")

    for engine in ("libaio", "io_uring-all", "spdk-fio-bdev"):
        assert [p["iodepth"] for p in of(points, engine=engine, jobs=1)] == DEPTHS


def test_bdev_4_has_four_jobs_of_six_drives_at_each_depth(plan):
    points = plan("drives", 24, "--with-spdk", "--curve", "depth")

    for engine in ("libaio", "io_uring-all", "spdk-fio-bdev"):
        for workload in MIXES:
            own = of(points, engine=engine, workload=workload, jobs=4, drives_per_job=6)
            assert [p["iodepth"] for p in own] == [6 * depth for depth in DEPTHS]
    assert (len(points), lengths(points)) == (90, {(3, 240, 60)})


def test_the_chosen_cpus_take_the_drives_in_order(plan):
    points = plan("cores", 4, "--cpus", "30,2", "--drives-per-core", "2", "--workload", "randread")

    assert [(p["cpus"], p["drives"]) for p in points] == [("30", 2), ("2,30", 4)]


def test_tcp_1_adds_cores_to_a_target_of_sixteen_subsystems(plan):
    points = plan("tcp-target-cores", 16, *TWO_HOSTS, *ADDRESSES, *SPDK_ENDS)

    loads = dict.fromkeys(MIXES, (4096, 24, 64, 3072))
    loads |= dict.fromkeys(("read", "write", "rw70"), (131072, 16, 4, 128))
    for workload, load in loads.items():
        own = of(points, workload=workload, drives=8, drives_per_job=1)
        assert [p["network"]["target_cores"] for p in own] == CORES
        shapes = {
            (p["block_size"], p["jobs"], p["iodepth"], p["network"]["in_flight"]) for p in own
        }
        assert shapes == {load}
    assert {(p["network"]["subsystems"], p["network"]["addresses"]) for p in points} == {(16, 4)}
    assert (len(points), lengths(points)) == (66, {(3, 300, 60)})


def test_tcp_1_is_run_again_with_jumbo_frames(plan):
    points = plan("tcp-mtu", 16, *TWO_HOSTS, *ADDRESSES, *SPDK_ENDS)

    for mtu in ("1500", "9000"):
        own = [p for p in points if p["network"]["target_changes"]["mtu"] == mtu]
        assert [p["network"]["target_cores"] for p in of(own, workload="randrw70")] == CORES
    assert {p["network"]["in_flight"] for p in points} == {3072}


def test_tcp_2_adds_cores_to_one_initiator(plan):
    points = plan("tcp-host-cores", 16, *TWO_HOSTS[:2], *ADDRESSES, *SPDK_ENDS)

    for workload in MIXES:
        own = of(points, workload=workload, iodepth=64, drives=16)
        assert [p["jobs"] for p in own] == [cores_of(p) for p in own] == CORES
        assert [p["drives_per_job"] for p in own] == [16, *[4] * 10]
    assert {p["network"]["target_cores"] for p in points} == {20}
    assert (len(points), lengths(points)) == (33, {(3, 300, 60)})


def test_tcp_3_changes_only_the_stacks(plan):
    points = plan("tcp-stacks", 0, "--target", "null", *TWO_HOSTS[:2], "--address", "20.0.0.1")

    ends = {
        (p["network"]["target_stack"], p["network"]["target_cores"], p["engine"]) for p in points
    }
    assert ends == {
        (*target, engine)
        for target in (("kernel", None), ("spdk", 1))
        for engine in ("libaio", "spdk-fio-bdev")
    }
    assert {(p["workload"], p["network"]["in_flight"]) for p in points} == {(w, 1) for w in MIXES}
    assert (len(points), lengths(points)) == (12, {(3, 300, 60)})


def test_tcp_4_adds_connections_to_each_subsystem_of_both_targets(plan):
    points = plan("tcp-connections", 16, *TWO_HOSTS, *ADDRESSES, "--target-stack", "both")

    for stack, cores in (("kernel", None), ("spdk", 30)):
        own = [p for p in points if p["network"]["target_stack"] == stack]
        assert {p["network"]["target_cores"] for p in own} == {cores}
        for workload in MIXES:
            alike = of(own, workload=workload, engine="libaio", iodepth=64, drives_per_job=1)
            assert [p["network"]["in_flight"] for p in alike] == [
                16 * n * 64 for n in (1, 4, 16, 32)
            ]
    assert (len(points), lengths(points)) == (24, {(3, 300, 60)})


def test_the_adq_brief_has_three_connections_a_core_and_adq_at_both_ends(plan):
    points = plan("adq", 6, *TWO_HOSTS[:2], "--address", "13.100.1.11", "--port", "7777")

    off, on = points[::2], points[1::2]
    assert [(p["network"]["target_cores"], p["jobs"]) for p in on] == [
        (n, 3 * n) for n in range(1, 9)
    ]
    assert len(of(points, engine="spdk-fio-bdev-batched", iodepth=32, drives_per_job=6)) == 16
    assert {p["network"]["subsystems"] for p in points} == {1}
    assert {(p["seconds"], p["warm_up_seconds"]) for p in points} == {(90, 10)}
    assert off[4]["network"]["target_changes"] == {"nic-coalescing": "fixed"}
    target, initiator = (on[4]["network"][f"{end}_changes"] for end in ("target", "initiator"))
    assert (target["traffic-classes"], target["adq-filter"]) == ("5", "13.100.1.11:7777")
    assert (initiator["traffic-classes"], initiator["nic-coalescing"]) == ("15", "adq")


def test_with_fewer_cores_the_same_requests_stay_in_flight(plan):
    few = "--initiator-cores", "5", "--target-cores", "4", "--workload", "randread"

    (point,) = plan("tcp-target-cores", 16, *TWO_HOSTS, *ADDRESSES, *SPDK_ENDS, *few)

    assert (point["jobs"], point["drives_per_job"], point["network"]["in_flight"]) == (4, 2, 3072)
