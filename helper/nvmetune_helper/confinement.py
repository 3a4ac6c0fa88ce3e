"""Has the kernel keep a program to its devices, in a systemd scope of its own.

The program stays the helper's child, inside the helper's sandbox. The mode of a descriptor would
not do: fio opens its files anew. The scope's device filter sees each of those opens.
"""

import ctypes
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from nvmetune_core.fio.process import Launch
from nvmetune_core.machine.pci import PCI_DEVICES
from nvmetune_core.spdk.devices import Device
from nvmetune_core.system import System, trusted_program

HELPER_UNIT = "nvmetune-helper.service"
_CAP_IPC_LOCK = 14
_CAP_SYS_ADMIN = 21
_CAPABILITY_VERSION_3 = 0x20080522


class Allowance(NamedTuple):
    #: As systemd's DeviceAllow takes them.
    devices: Sequence[str]
    capabilities: Sequence[int]


def for_blocks(is_written_by_node: Mapping[str, bool]) -> Allowance:
    """With CAP_SYS_ADMIN, a drive that is open for reading would take any NVMe command."""
    devices = [f"{node} {'rw' if written else 'r'}" for node, written in is_written_by_node.items()]
    return Allowance(devices, [_CAP_IPC_LOCK])


def for_spdk(system: System, devices: Sequence[Device]) -> Allowance:
    """SPDK commands its drives itself, so the kernel can limit only which ones it gets."""
    nodes = ["/dev/ptmx", "char-pts"]  # perf prints its figures only to a terminal.
    for device in devices:
        if device.remote:
            continue
        folder = f"{PCI_DEVICES}/{device.address}"
        if names := system.names(f"{folder}/uio"):
            nodes += [f"/dev/{name}" for name in names]
        else:
            nodes += ["/dev/vfio/vfio", f"/dev/vfio/{system.link_name(f'{folder}/iommu_group')}"]
    # DPDK needs CAP_SYS_ADMIN to learn the physical addresses of its buffers.
    return Allowance([f"{node} rw" for node in nodes], [_CAP_IPC_LOCK, _CAP_SYS_ADMIN])


def in_scope(launch: Launch, allowance: Allowance) -> Launch:
    """systemd-run waits until the scope is in force, and then becomes the program."""
    properties = [
        "DevicePolicy=closed",
        *(f"DeviceAllow={device}" for device in allowance.devices),
        f"BindsTo={HELPER_UNIT}",
        "KillSignal=SIGKILL",  # On SIGTERM, fio would report half a run as a whole one.
    ]
    command = [
        trusted_program("systemd-run"),
        "--scope",
        "--quiet",
        "--collect",
        f"--unit=nvmetune-load-{secrets.token_hex(4)}",
        "--description=nvmetune load",
        *(f"--property={each}" for each in properties),
        # Not through systemd-run's own environment, where it would preload SPDK's plugin.
        *(f"--setenv={name}={value}" for name, value in launch.environment.items()),
        "--",
        *launch.command,
    ]
    return launch._replace(
        command=command, environment={}, prepare=_keeping_only(allowance.capabilities)
    )


def _keeping_only(capabilities: Sequence[int]) -> Callable[[], None]:
    """For a child to call. Under the unit's NoNewPrivileges, no program gets the others back."""
    capset = ctypes.CDLL(None, use_errno=True).capset
    mask = sum(1 << capability for capability in capabilities)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    # Effective, permitted and inheritable: first their lower halves, then their upper ones.
    sets = (ctypes.c_uint32 * 6)(mask, mask, 0, 0, 0, 0)

    def drop_the_others() -> None:
        if capset(header, sets):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    return drop_the_others
