"""One run of an SPDK engine, built from typed values."""

import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from nvmetune_core.errors import InvalidRequest
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.job import Section, load_text, section_on
from nvmetune_core.fio.process import Launch, load_launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import Order
from nvmetune_core.spdk import config, memory
from nvmetune_core.spdk.devices import Device, bdev_names, key_of, on_pcie, remote_of

#: Stand-ins for paths that are known only once the program starts.
CONFIG = "@CONFIG@"
KEY_FILE = "@KEY@"
_NULL = Device("", 1, 1 << 30)
#: For starting and ending, on top of a run's own time. Then it is killed.
_GRACE_S = 120
#: For DPDK's run-time files. The helper has a /tmp of its own, which goes when it does.
_PRIVATE_FOLDER = "/tmp"
#: bdevperf reads a job's offset and length as an int.
_MOST_BLOCKS = 2**31 - 1


def why_not(stream: Stream, devices: int) -> str | None:
    program = stream.traits.program
    drives = stream.drives_of_a_job(devices)
    takes_turns = program is Program.BDEVPERF and stream.drive_groups
    if len(stream.cpus) < (1 if takes_turns else stream.jobs):
        return "SPDK polls, so each of its jobs needs a core of its own."
    if program is not Program.FIO and len(stream.own_cpus) > config.MOST_CORES:
        return f"{program} takes {config.MOST_CORES} cores at most."
    if program is not Program.FIO and stream.iodepth % drives:
        return f"{stream.engine} gives each drive the same depth, and this one does not divide."
    if program is Program.PERF and drives > 1 and 1 < stream.drive_groups < stream.jobs:
        return "perf cannot share each group of drives among several cores."
    if stream.most_bytes:
        return "A run that ends by its bytes needs a kernel engine."
    step_ms = stream.traits.time_step_ms
    if stream.runtime_ms % step_ms or stream.ramp_ms % step_ms:
        return f"{program} counts in whole seconds."
    return None


def spdk_launch(program: str, fio: str, stream: Stream, devices: Sequence[Device]) -> Launch:
    """With no devices, bdevperf runs on a null device, and needs no privilege."""
    traits = stream.traits
    if reason := why_not(stream, len(devices)):
        raise InvalidRequest(reason)
    if not devices and traits.program is not Program.BDEVPERF:
        raise InvalidRequest("Only bdevperf has a null device.")
    if key_of(devices) and not traits.takes_a_key:
        raise InvalidRequest(f"{stream.engine} cannot use a key.")
    key = {KEY_FILE: key_of(devices)}  # Apart from the text, which is logged.
    if traits.program is Program.FIO:
        launch = load_launch(fio, [_plugin_section(stream, devices, CONFIG)], ())
        files = key | {CONFIG: json.dumps(bdev_config(stream, devices))}
        preloading = {"LD_PRELOAD": program, "RUNTIME_DIRECTORY": _PRIVATE_FOLDER}
        return launch._replace(environment=config.ENVIRONMENT | preloading, files=files)
    order: dict[str, Any] = {
        "command": [program, *arguments(stream, devices)],
        "deadline_s": (stream.runtime_ms + stream.ramp_ms) / 1000 + _GRACE_S,
    }
    if traits.program is Program.BDEVPERF:
        order["config"] = bdev_config(stream, devices)
        order["jobs"] = bdevperf_jobs(stream, devices)
        order["ramp_s"] = stream.ramp_ms // 1000
        order["runtime_s"] = stream.runtime_ms // 1000
    order["descriptors"] = [KEY_FILE]
    follower = os.path.join(os.path.dirname(os.path.abspath(__file__)), "follower.py")
    return Launch(
        command=[sys.executable, "-I", follower],
        text=json.dumps(order),
        environment=config.ENVIRONMENT,
        files=key,
        ending=signal.SIGTERM,
    )


def arguments(stream: Stream, devices: Sequence[Device]) -> list[str]:
    pools = memory.for_load(stream, len(devices))
    if stream.traits.program is Program.BDEVPERF:
        return [*config.app_arguments(stream.own_cpus, devices, pools), "-ll"]
    words = ["-c", config.core_map(stream.own_cpus)]
    words += [*config.memory_arguments(devices, pools.memory_mb), "-LL"]
    words += ["-q", str(stream.iodepth // stream.drives_of_a_job(len(devices)))]
    words += ["-o", str(stream.block_bytes), "-w", _pattern(stream)]
    if stream.kind.reads and stream.writes:
        words += ["-M", str(stream.kind.read_percent)]
    words += ["-t", str(stream.runtime_ms // 1000)]
    if stream.ramp_ms:
        words += ["-a", str(stream.ramp_ms // 1000)]
    if stream.drive_groups < 2:
        words.append("--use-every-core")
    return words + _perfs_devices(stream, devices)


def bdevperf_jobs(stream: Stream, devices: Sequence[Device]) -> str:
    """Its job file. Each job is one thread, and has the depth for each of its drives."""
    named = list(zip(bdev_names(devices), devices, strict=True))
    groups = stream.groups_of(named or [(config.null_names(1)[0], _NULL)])
    lines = ["[global]", f"rw={_pattern(stream)}", f"rwmixread={stream.kind.read_percent}"]
    lines += [f"bs={stream.block_bytes}", f"iodepth={stream.iodepth // len(groups[0])}"]
    for job in range(stream.jobs):
        group, place = divmod(job, stream.jobs_of_a_group)
        lines += [f"[job{job}]", f"cpumask=[{job % len(stream.own_cpus)}]"]
        lines.append("filename=" + ":".join(name for name, _ in groups[group]))
        lines += _extent(stream, [device for _, device in groups[group]], place)
    return "\n".join([*lines, ""])


def plugin_job(stream: Stream, devices: Sequence[Device], config_path: str) -> str:
    return load_text([_plugin_section(stream, devices, config_path)])


def bdev_config(stream: Stream, devices: Sequence[Device]) -> dict[str, Any]:
    pools = memory.for_load(stream, len(devices))
    remote = remote_of(devices)
    return config.config_of(
        keyring=config.key_steps(key_of(devices), KEY_FILE),
        iobuf=config.buffer_steps(pools),
        sock=config.socket_steps(remote.sockets, is_target=False) if remote else [],
        bdev=config.bdev_steps(devices, pools, null_devices=1, null_bytes=_NULL.size_bytes),
    )


def _pattern(stream: Stream) -> str:
    kind = stream.kind
    direction = "rw" if kind.reads and kind.writes else kind.directions[0]
    return f"rand{direction}" if kind.order is Order.RANDOM else direction


def _extent(stream: Stream, devices: Sequence[Device], place: int) -> list[str]:
    """Sequential jobs each get a part of their own, or they would read one another's cache."""
    parts = stream.jobs_of_a_group if stream.order is Order.SEQUENTIAL else 1
    blocks = min(device.size_bytes // device.block_bytes for device in devices)
    if parts == 1 and (on_pcie(devices) or blocks > _MOST_BLOCKS):
        return []
    length = min(blocks, _MOST_BLOCKS) // parts
    return [f"offset={place % parts * length}", f"length={length}"]


def _perfs_devices(stream: Stream, devices: Sequence[Device]) -> list[str]:
    """perf deals them to its cores in turn, so each group's come that far apart."""
    words = []
    for turn in zip(*stream.groups_of(devices), strict=True):
        for device in turn:
            if not device.remote:
                words += ["-b", device.address]
            words += ["-r", " ".join(f"{name}:{value}" for name, value in _way(device).items())]
    if remote := remote_of(devices):
        sockets = remote.sockets
        words += ["-S", sockets.implementation]
        if sockets.zero_copy:
            words += ["-Z" if sockets.zero_copy == "on" else "-z", sockets.implementation]
        if remote.portal.key:
            words += ["--dhchap-key", KEY_FILE]
    return words


def _way(device: Device) -> dict[str, str]:
    """fio's NVMe plugin reads only what comes before `ns` as the address."""
    namespace = {"ns": str(device.namespace)}
    if not (remote := device.remote):
        return {"trtype": "PCIe", "traddr": device.address} | namespace
    way = config.address_of(remote.portal) | {"subnqn": remote.portal.nqn}
    return way | {"hostnqn": remote.host_nqn} | namespace


def _plugin_section(stream: Stream, devices: Sequence[Device], config_path: str) -> Section:
    memory_mb = memory.for_load(stream, len(devices)).memory_mb
    if stream.traits.uses_bdevs:
        names = bdev_names(devices)
        options = [f"spdk_json_conf={config_path}", f"spdk_mem={memory_mb}"]
    else:
        ways = (" ".join(f"{name}={value}" for name, value in _way(d).items()) for d in devices)
        colon = "." if on_pcie(devices) else r"\:"  # fio would split a name there.
        names = [way.replace(":", colon) for way in ways]
        options = [f"mem_size_mb={memory_mb}"]
    return section_on(stream, names, options, min(device.size_bytes for device in devices))
