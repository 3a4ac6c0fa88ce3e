"""What SPDK's programs are given. With a real build, they also run it, on null devices."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time

import pytest

from nvmetune.measure.processes import OwnProcess, follow
from nvmetune.measure.streams import parser_for
from nvmetune_core.fabric import OUR_NQN, Export, Portal, Sockets, Subsystem
from nvmetune_core.fio.stream import Stream
from nvmetune_core.spdk import launch, memory, parts, rpc
from nvmetune_core.spdk.devices import Device, Remote
from nvmetune_core.spdk.target import target_arguments, target_config
from tests.support.spdk_builds import REAL, needs_spdk

KEY = "DHHC-1:00:ia6zGodOr4SEG0Zzaw398rpY0wqipUWj4jWjUh4HWUz6aQ2n:"
DRIVES = [Device(f"0000:{number + 1:02x}:00.0", 1, 1 << 40) for number in range(4)]
CPU = min(os.sched_getaffinity(0))


def stream_of(engine, **more):
    usual = {"jobs": 1, "iodepth": 4, "runtime_ms": 1000, "cpus": (CPU,)}
    return Stream(more.pop("workload", "randread"), engine, 4096, **usual | more)


def steps_of(config):
    return [(s["method"], s["params"]) for part in config["subsystems"] for s in part["config"]]


def export_of(port=4420, subsystems=1, wwids=(), **more):
    portals = [Portal("127.0.0.1", port, f"{OUR_NQN}test-{n}", KEY) for n in range(subsystems)]
    return Export("spdk", [Subsystem(p, wwids) for p in portals], 1, **{"cpus": [CPU]} | more)


@pytest.mark.parametrize("threads", [1, 16, 33, 96, 128])
def test_both_pools_hold_every_threads_cache(threads):
    load = memory.for_load(stream_of("spdk-bdevperf", jobs=threads), devices=1)
    target = memory.for_target(threads, drives=0, connections=0, buffers=0)

    assert load.small_buffers >= 256 * threads
    assert load.large_buffers >= 32 * threads
    assert target.small_buffers // 2 >= 256 * threads
    assert target.large_buffers // 2 >= 32 * threads
    for pools in (load, target):
        assert pools.memory_mb << 10 > pools.small_buffers * 8 + pools.large_buffers * 132


def test_bdevperf_gives_each_core_its_own_drives():
    stream = stream_of("spdk-bdevperf", jobs=2, iodepth=256, cpus=(200, 7), drive_groups=2)

    jobs = launch.bdevperf_jobs(stream, DRIVES).splitlines()

    assert "--lcores=0@200,1@7" in launch.arguments(stream, DRIVES)
    assert "iodepth=128" in jobs
    assert jobs[-6:] == [
        *("[job0]", "cpumask=[0]", "filename=Nvme0n1:Nvme1n1"),
        *("[job1]", "cpumask=[1]", "filename=Nvme2n1:Nvme3n1"),
    ]


def test_sequential_jobs_of_bdevperf_read_apart():
    stream = stream_of("spdk-bdevperf", workload="read", jobs=2, cpus=(0, 1))

    jobs = launch.bdevperf_jobs(stream, [Device("0000:01:00.0", 1, 8 << 20, 4096)]).splitlines()

    assert [line for line in jobs if line.startswith(("offset", "length"))] == [
        *("offset=0", "length=1024", "offset=1024", "length=1024")
    ]


def test_perf_gets_the_drives_in_the_order_that_deals_them_to_their_cores():
    stream = stream_of("spdk-perf", jobs=2, cpus=(0, 1), drive_groups=2)

    words = launch.arguments(stream, DRIVES)

    named = [words[place + 1] for place, word in enumerate(words) if word == "-b"]
    assert named == [DRIVES[number].address for number in (0, 2, 1, 3)]
    assert "--use-every-core" not in words


def test_the_target_admits_its_host_by_a_key_and_without_diffie_hellman():
    steps = dict(steps_of(target_config(export_of(), [], "/key")))

    assert steps["nvmf_set_config"] == {"dhchap_dhgroups": ["null"]}
    assert not steps["nvmf_create_subsystem"]["allow_any_host"]
    assert steps["nvmf_subsystem_add_host"]["dhchap_key"] == steps["keyring_file_add_key"]["name"]


def test_the_target_gives_each_drive_an_identity_of_its_own():
    steps = steps_of(target_config(export_of(subsystems=2, wwids="ab"), DRIVES, "/key"))

    added = [params for method, params in steps if method == "nvmf_subsystem_add_ns"]
    assert [each["nqn"][-1] for each in added] == list("0011")
    assert len({each["namespace"]["uuid"] for each in added}) == 4
    assert len({each["namespace"]["nguid"] for each in added}) == 4


def run(stream, devices=()):
    samples = []
    program = parts.find_parts(REAL)[stream.engine]
    process = OwnProcess(launch.spdk_launch(program, "fio", stream, devices))
    return follow(process, threading.Event(), samples.append, parser_for(stream)), samples


@needs_spdk
def test_bdevperf_runs_96_threads_and_counts_no_warm_up():
    stream = stream_of("spdk-bdevperf", jobs=96, drive_groups=1, ramp_ms=2000, runtime_ms=2000)

    last, samples = run(stream)

    reads = last.tallies["read"]
    assert last.raw.count(b"Job: Null0 (Core Mask 0x1, ") == 96
    assert sum(reads.latencies.values()) == pytest.approx(reads.ios, rel=0.1)
    assert any(each.is_warm_up and each.ios for each in samples)
    assert any(each.rate_only for each in samples)


@contextlib.contextmanager
def serving(export, folder):
    (folder / "key").write_text(KEY)
    (folder / "key").chmod(0o600)
    (folder / "config").write_text(json.dumps(target_config(export, [], f"{folder}/key")))
    command = [parts.find_parts(REAL)["nvmf-target"], *target_arguments(export, [])]
    command += ["-r", f"{folder}/rpc", "--json", f"{folder}/config"]
    with subprocess.Popen(command, env={"RUNTIME_DIRECTORY": str(folder)}) as target:
        try:
            while not is_listening(export.portals[0].port):
                assert target.poll() is None
                time.sleep(0.1)
            rpc.call(f"{folder}/rpc", "framework_wait_init")
            yield rpc.call(f"{folder}/rpc", "nvmf_get_stats")["poll_groups"]
        finally:
            target.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def devices_of(export):
    remotes = (Remote(portal, 0, Sockets(zero_copy="off")) for portal in export.portals)
    return [Device("", 1, 1 << 30, remote=remote) for remote in remotes]


@needs_spdk
@pytest.mark.parametrize("engine", ["spdk-bdevperf", "spdk-perf"])
def test_an_initiator_reaches_several_subsystems_by_their_key(engine, tmp_path):
    export = export_of(free_port(), subsystems=2, connections=4, buffers=64)

    with serving(export, tmp_path):
        last, _ = run(stream_of(engine, workload="randrw70"), devices_of(export))

    assert last.tallies["mixed"].ios > 10


@needs_spdk
def test_the_target_listens_with_30_poll_groups(tmp_path):
    """They all spin on the few CPUs there are, which leaves too little for a load."""
    cpus = sorted(os.sched_getaffinity(0))
    export = export_of(free_port(), cpus=[cpus[n % len(cpus)] for n in range(30)])

    with serving(export, tmp_path) as poll_groups:
        assert [len(group["transports"]) for group in poll_groups] == [1] * 30


@needs_spdk
def test_anyone_can_try_the_null_device(nvmetune):
    study = "run", "sweep", "--target", "spdk:null", "--seconds", "2", "--depths", "1", "--json"

    (point,) = nvmetune(*study).json["points"]

    assert sum(point["read"]["histogram_ns"].values()) > 10_000
    assert "null-device" in [each["id"] for each in point["caveats"]]
    assert point["conditions"]["program"].startswith("bdevperf of SPDK 2")
    assert "For spdk:null" in nvmetune("spdk").out
