"""What bdevperf, fio's bdev plugin and the target share: their JSON, and their command line."""

from collections.abc import Sequence
from typing import Any

from nvmetune_core.fabric import NULL_BLOCK_BYTES, Portal, Sockets
from nvmetune_core.spdk.devices import Device, controllers_of, on_pcie
from nvmetune_core.spdk.memory import Pools

KEY_NAME = "study"
#: The most threads with a core of their own that a usual build of SPDK has.
MOST_CORES = 128
#: SPDK does not start without OpenSSL's configuration file, which a lean system lacks.
ENVIRONMENT = {"OPENSSL_CONF": "/dev/null"}
#: A socket's priority selects the card's traffic class.
NVME_CLASS = 1
_BY_RECEIVE_QUEUE = 1
_LEAST_PLAIN_MEMORY_MB = 1024
Step = tuple[str, dict[str, Any]]


def core_map(cpus: Sequence[int]) -> str:
    """SPDK's cores are counted from 0. A plain mask could not name a CPU above 127."""
    return "--lcores=" + ",".join(f"{core}@{cpu}" for core, cpu in enumerate(cpus))


def memory_arguments(devices: Sequence[Device], megabytes: int) -> list[str]:
    """Only drives on PCIe need huge pages."""
    if on_pcie(devices):
        return ["-s", str(megabytes)]
    return ["--no-huge", "-s", str(max(_LEAST_PLAIN_MEMORY_MB, megabytes))]


def app_arguments(cpus: Sequence[int], devices: Sequence[Device], pools: Pools) -> list[str]:
    drives = ["--no-pci"]
    if on_pcie(devices):
        drives = [word for device in devices for word in ("-A", device.address)]
    return [
        core_map(cpus),
        *memory_arguments(devices, pools.memory_mb),
        *drives,
        "--disable-cpumask-locks",
        *("--num-trace-entries", "0"),
    ]


def config_of(**subsystems: list[Step]) -> dict[str, Any]:
    return {
        "subsystems": [
            {"subsystem": name, "config": [{"method": m, "params": p} for m, p in steps]}
            for name, steps in subsystems.items()
            if steps
        ]
    }


def key_steps(key: str, path: str) -> list[Step]:
    return [("keyring_file_add_key", {"name": KEY_NAME, "path": path})] if key else []


def buffer_steps(pools: Pools) -> list[Step]:
    counts = {"small_pool_count": pools.small_buffers, "large_pool_count": pools.large_buffers}
    return [("iobuf_set_options", counts)]


def socket_steps(sockets: Sockets, is_target: bool) -> list[Step]:
    named = {"impl_name": sockets.implementation}
    options: dict[str, Any] = {
        "enable_placement_id": _BY_RECEIVE_QUEUE if sockets.by_receive_queue else 0
    }
    if sockets.zero_copy:
        side = "server" if is_target else "client"
        options[f"enable_zerocopy_send_{side}"] = sockets.zero_copy == "on"
    return [("sock_set_default_impl", named), ("sock_impl_set_options", named | options)]


def null_names(count: int) -> list[str]:
    return [f"Null{number}" for number in range(count)]


def bdev_steps(
    devices: Sequence[Device], pools: Pools, null_devices: int, null_bytes: int
) -> list[Step]:
    """The null devices stand in where there are no others."""
    options = {
        # Or SPDK would look for volumes on the drive, and might write to those that it finds.
        "bdev_auto_examine": False,
        "bdev_io_pool_size": pools.requests,
        "bdev_io_cache_size": pools.request_cache,
    }
    steps: list[Step] = [("bdev_set_options", options)]
    for name, device in controllers_of(devices).items():
        steps.append(("bdev_nvme_attach_controller", {"name": name} | _way_to(device)))
    if not devices:
        size = {"num_blocks": null_bytes // NULL_BLOCK_BYTES, "block_size": NULL_BLOCK_BYTES}
        steps += [("bdev_null_create", {"name": name} | size) for name in null_names(null_devices)]
    return steps


def address_of(portal: Portal) -> dict[str, str]:
    return {
        "trtype": "TCP",
        "adrfam": portal.family,
        "traddr": portal.address,
        "trsvcid": str(portal.port),
    }


def _way_to(device: Device) -> dict[str, Any]:
    remote = device.remote
    if not remote:
        return {"trtype": "PCIe", "traddr": device.address}
    way = address_of(remote.portal) | {"subnqn": remote.portal.nqn, "hostnqn": remote.host_nqn}
    if remote.portal.key:
        way["dhchap_key"] = KEY_NAME
    if remote.sockets.by_receive_queue:
        way["priority"] = str(NVME_CLASS)
    return way
