"""nvmf_tgt's command line and configuration."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from nvmetune_core.fabric import NULL_BYTES, Export, Portal
from nvmetune_core.spdk import config, memory
from nvmetune_core.spdk.config import Step
from nvmetune_core.spdk.devices import Device, bdev_names
from nvmetune_core.spdk.memory import Pools

_ADQ_ACCEPTS_EACH_US = 10_000


def target_pools(export: Export) -> Pools:
    return memory.for_target(
        len(export.cpus), len(export.wwids), export.connections, export.buffers
    )


def target_arguments(export: Export, devices: Sequence[Device]) -> list[str]:
    return config.app_arguments(export.cpus, devices, target_pools(export))


def target_config(export: Export, devices: Sequence[Device], key_path: str) -> dict[str, Any]:
    """`devices` are the drives of each subsystem in turn."""
    pools = target_pools(export)
    transport: dict[str, Any] = {"trtype": "TCP"}
    if export.sockets.by_receive_queue:
        transport["sock_priority"] = config.NVME_CLASS
        transport["acceptor_poll_rate"] = _ADQ_ACCEPTS_EACH_US
    steps: list[Step] = [
        # As the kernel's target: a random key needs no Diffie-Hellman. SPDK's choice of 8192 bits
        # can take the kernel's initiator so long that the target gives it up.
        ("nvmf_set_config", {"dhchap_dhgroups": ["null"]}),
        ("nvmf_create_transport", transport),
    ]
    names = iter(bdev_names(devices) or config.null_names(len(export.subsystems)))
    for portal, wwids in export.subsystems:
        own = [next(names) for _ in range(len(wwids) or 1)]
        steps += _subsystem_steps(portal, own, export.hosts)
    return config.config_of(
        keyring=config.key_steps(export.portals[0].key, key_path),
        iobuf=config.buffer_steps(pools),
        sock=config.socket_steps(export.sockets, is_target=True),
        bdev=config.bdev_steps(devices, pools, len(export.subsystems), NULL_BYTES),
        nvmf=steps,
    )


def _subsystem_steps(portal: Portal, bdevs: Sequence[str], hosts: int) -> Iterator[Step]:
    named = {"nqn": portal.nqn}
    key = {"dhchap_key": config.KEY_NAME} if portal.key else {}
    yield "nvmf_create_subsystem", named | {"allow_any_host": False}
    for number in range(hosts):
        yield "nvmf_subsystem_add_host", named | {"host": portal.host_nqn(number)} | key
    for name in bdevs:
        # Under the drive's own identity, an initiator on this machine would see the drive twice.
        identity = uuid.uuid4()
        namespace = {"bdev_name": name, "uuid": str(identity), "nguid": identity.hex}
        yield "nvmf_subsystem_add_ns", named | {"namespace": namespace}
    yield "nvmf_subsystem_add_listener", named | {"listen_address": config.address_of(portal)}
